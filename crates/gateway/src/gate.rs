//! How many connections are let in, and how fast: in all, and from one address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use protocol::{Reason, Refusal};
use tokio::time::Instant;
use wording::say;

use crate::lock;

const FROM_ONE_ADDRESS: usize = 200;
const NEW_PER_SECOND: f64 = 20.0;
const NEW_AT_ONCE: f64 = 400.0;

/// A token bucket.
pub(crate) struct Allowance {
    per_second: f64,
    most: f64,
    left: f64,
    at: Instant,
}

impl Allowance {
    pub fn new(per_second: f64, most: f64) -> Self {
        Self {
            per_second,
            most,
            left: most,
            at: Instant::now(),
        }
    }

    pub fn take(&mut self) -> bool {
        (self.left, self.at) = (self.now(), Instant::now());
        let has_one = self.left >= 1.0;
        self.left -= f64::from(u8::from(has_one));
        has_one
    }

    fn now(&self) -> f64 {
        self.most
            .min(self.left + self.at.elapsed().as_secs_f64() * self.per_second)
    }
}

pub(crate) struct Gate {
    capacity: usize,
    crowd: Mutex<Crowd>,
}

#[derive(Default)]
struct Crowd {
    inside: usize,
    /// How many each has inside, and how fast it may bring more.
    visitors: HashMap<IpAddr, (usize, Allowance)>,
    /// Those with nothing to remember are forgotten when there are this many.
    sweep_at: usize,
}

pub(crate) struct Seat(Arc<Gate>, Option<IpAddr>);

impl Gate {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            crowd: Mutex::default(),
        })
    }

    /// With no address, only the total counts.
    pub fn enter(self: &Arc<Self>, address: Option<IpAddr>) -> Result<Seat, Refusal> {
        let refuse = |cause: String| {
            Err(Refusal::new(
                Reason::Overloaded,
                say!("{cause}. Try again shortly."),
            ))
        };
        let (address, mut crowd) = (address.map(subscriber), lock(&self.crowd));
        if crowd.inside >= self.capacity {
            return refuse(say!(
                "This server has its limit of {} connections",
                self.capacity
            ));
        }
        if crowd.visitors.len() >= crowd.sweep_at {
            crowd
                .visitors
                .retain(|_, (inside, allowance)| *inside > 0 || allowance.now() < NEW_AT_ONCE);
            crowd.sweep_at = 1000 + 2 * crowd.visitors.len();
        }
        if let Some(address) = address {
            let (inside, allowance) = crowd
                .visitors
                .entry(address)
                .or_insert_with(|| (0, Allowance::new(NEW_PER_SECOND, NEW_AT_ONCE)));
            if *inside >= FROM_ONE_ADDRESS || !allowance.take() {
                return refuse(say!(
                    "An address may have {FROM_ONE_ADDRESS} connections, and open {NEW_PER_SECOND} a second"
                ));
            }
            *inside += 1;
        }
        crowd.inside += 1;
        Ok(Seat(self.clone(), address))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut crowd = lock(&self.0.crowd);
        crowd.inside -= 1;
        if let Some((inside, _)) = self.1.and_then(|address| crowd.visitors.get_mut(&address)) {
            *inside -= 1;
        }
    }
}

/// One subscriber has a whole IPv6 /64.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_address_is_held_to_its_share_and_its_rate() {
        let (gate, address) = (Gate::new(202), |text: &str| text.parse().ok());
        let seats: Vec<Seat> = (0..)
            .map_while(|host| gate.enter(address(&format!("2001:db8::{host}"))).ok())
            .collect();
        let others: Vec<Seat> = (0..)
            .map_while(|_| gate.enter(address("192.0.2.1")).ok())
            .collect();
        assert_eq!((seats.len(), others.len()), (200, 2));

        drop(seats);
        let come_and_go = || {
            (0..)
                .take_while(|_| gate.enter(address("2001:db8::1")).is_ok())
                .count()
        };
        assert_eq!(come_and_go(), 200);
        tokio::time::advance(std::time::Duration::from_secs(1)).await;
        assert_eq!(come_and_go(), 20);
    }
}
