//! Limits how many connections are let in, and how fast: in all, and from one address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use i18n::message;
use protocol::{Reason, Refusal};
use tokio::time::Instant;

use crate::lock;

/// One address may have this many connections, and open new ones at this rate and in this burst.
const CONNECTIONS_PER_ADDRESS: usize = 200;
const NEW_PER_SECOND: u32 = 20;
const NEW_AT_ONCE: u32 = 400;

/// Allows something at a steady rate, and in bursts up to a limit.
pub(crate) struct TokenBucket {
    per_second: f64,
    capacity: f64,
    /// The tokens that were left at `counted_at`.
    tokens: f64,
    counted_at: Instant,
}

impl TokenBucket {
    /// Makes a full bucket.
    pub fn new(per_second: u32, capacity: u32) -> Self {
        Self {
            per_second: per_second.into(),
            capacity: capacity.into(),
            tokens: capacity.into(),
            counted_at: Instant::now(),
        }
    }

    /// Takes a token. Returns false if there is none.
    pub fn try_take(&mut self) -> bool {
        self.tokens = self.tokens_now();
        self.counted_at = Instant::now();

        if self.tokens < 1.0 {
            return false;
        }
        self.tokens -= 1.0;
        true
    }

    fn is_full(&self) -> bool {
        self.tokens_now() >= self.capacity
    }

    fn tokens_now(&self) -> f64 {
        let refilled = self.counted_at.elapsed().as_secs_f64() * self.per_second;
        self.capacity.min(self.tokens + refilled)
    }
}

pub(crate) struct ConnectionLimiter {
    capacity: usize,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    connections: usize,
    by_address: HashMap<IpAddr, AddressUsage>,
    /// Idle addresses are forgotten when this many addresses are known.
    sweep_at: usize,
}

struct AddressUsage {
    connections: usize,
    new_connections: TokenBucket,
}

/// The right to one connection. Dropping it makes room for another.
pub(crate) struct Permit {
    limiter: Arc<ConnectionLimiter>,
    address: Option<IpAddr>,
}

impl ConnectionLimiter {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            usage: Mutex::default(),
        })
    }

    /// Lets a connection in, or refuses it. With no address, only the total counts.
    pub fn admit(self: &Arc<Self>, address: Option<IpAddr>) -> Result<Permit, Refusal> {
        let address = address.map(subscriber_address);
        let mut usage = lock(&self.usage);
        if usage.connections >= self.capacity {
            let message = message!("connection-server-full", connections = self.capacity);
            return Err(Refusal::new(Reason::Overloaded, message));
        }

        usage.sweep_if_due();
        if let Some(address) = address {
            usage.by_address.entry(address).or_default().admit()?;
        }
        usage.connections += 1;

        Ok(Permit {
            limiter: self.clone(),
            address,
        })
    }
}

impl Usage {
    /// Forgets the addresses that have no connection and are held to no rate. Sweeps are spaced
    /// by the table's size, so their cost for each connection stays constant.
    fn sweep_if_due(&mut self) {
        if self.by_address.len() >= self.sweep_at {
            self.by_address
                .retain(|_, usage| usage.connections > 0 || !usage.new_connections.is_full());
            self.sweep_at = 1000 + 2 * self.by_address.len();
        }
    }
}

impl Default for AddressUsage {
    fn default() -> Self {
        Self {
            connections: 0,
            new_connections: TokenBucket::new(NEW_PER_SECOND, NEW_AT_ONCE),
        }
    }
}

impl AddressUsage {
    fn admit(&mut self) -> Result<(), Refusal> {
        if self.connections >= CONNECTIONS_PER_ADDRESS || !self.new_connections.try_take() {
            let message = message!(
                "connection-address-limit",
                connections = CONNECTIONS_PER_ADDRESS,
                per_second = NEW_PER_SECOND
            );
            return Err(Refusal::new(Reason::Overloaded, message));
        }

        self.connections += 1;
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut usage = lock(&self.limiter.usage);
        usage.connections -= 1;
        if let Some(address) = &self.address
            && let Some(address_usage) = usage.by_address.get_mut(address)
        {
            address_usage.connections -= 1;
        }
    }
}

/// Returns the address that the limits count against. One subscriber has a whole IPv6 /64.
fn subscriber_address(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Opens connections, from the address that each one's number gives, until one is refused.
    fn hold_all(limiter: &Arc<ConnectionLimiter>, address: fn(usize) -> String) -> Vec<Permit> {
        let mut permits = Vec::new();
        while let Ok(permit) = limiter.admit(address(permits.len()).parse().ok()) {
            permits.push(permit);
        }
        permits
    }

    /// Counts the connections that an address can open, closing each at once.
    fn come_and_go(limiter: &Arc<ConnectionLimiter>, address: &str) -> usize {
        let mut count = 0;
        while limiter.admit(address.parse().ok()).is_ok() {
            count += 1;
        }
        count
    }

    #[tokio::test(start_paused = true)]
    async fn one_address_is_held_to_its_share_and_its_rate() {
        let limiter = ConnectionLimiter::new(202);
        let of_one_network = hold_all(&limiter, |number| format!("2001:db8::{number}"));
        let of_another = hold_all(&limiter, |_| "192.0.2.1".to_owned());
        assert_eq!(of_one_network.len(), 200);
        assert_eq!(of_another.len(), 2);

        drop(of_one_network);
        assert_eq!(come_and_go(&limiter, "2001:db8::1"), 200);

        tokio::time::advance(Duration::from_secs(1)).await;
        assert_eq!(come_and_go(&limiter, "2001:db8::1"), 20);
    }
}
