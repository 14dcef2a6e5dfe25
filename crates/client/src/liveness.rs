//! Decides when to ping a host, when to give it up, and when to try again.
//! All times are in milliseconds.

/// The host is pinged this often, however much it says, because a ping also tells it that
/// somebody is watching.
const PING_INTERVAL: f64 = 10_000.0;
/// The host has this long to show any sign of life, once it has been sent something.
const ANSWER_TIMEOUT: f64 = 6_000.0;
const FIRST_RETRY: f64 = 250.0;
const LONGEST_RETRY: f64 = 10_000.0;

/// What a connection needs next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    /// Nothing is needed for this long.
    Wait(f64),
    Ping,
    GiveUp,
}

/// The timers of one connection.
pub struct Liveness {
    pinged_at: f64,
    /// When the host was first sent something since it was last heard from.
    asked_at: Option<f64>,
}

impl Liveness {
    /// Starts the timers for a connection that has just been asked to open.
    pub fn new(now: f64) -> Self {
        Self {
            pinged_at: now,
            asked_at: Some(now),
        }
    }

    /// Notes that the host was sent something that it must answer.
    pub fn asked(&mut self, now: f64) {
        self.asked_at.get_or_insert(now);
    }

    /// Notes that the host was pinged.
    pub fn pinged(&mut self, now: f64) {
        self.pinged_at = now;
    }

    /// Notes that something came from the host.
    pub fn heard(&mut self) {
        self.asked_at = None;
    }

    /// Returns what the connection needs now.
    pub fn due(&self, now: f64) -> Due {
        let deadline = match self.asked_at {
            Some(asked_at) => asked_at + ANSWER_TIMEOUT,
            None => self.pinged_at + PING_INTERVAL,
        };

        if now < deadline {
            Due::Wait(deadline - now)
        } else if self.asked_at.is_some() {
            Due::GiveUp
        } else {
            Due::Ping
        }
    }
}

/// Returns how long to wait after `failures` failed tries in a row.
/// `jitter`, from 0 to 1, keeps clients from all returning at once.
pub fn backoff(failures: u32, jitter: f64) -> f64 {
    let doubled = FIRST_RETRY * f64::from(1 << failures.min(10));
    doubled.min(LONGEST_RETRY) * (0.5 + jitter / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_host_is_pinged_and_then_given_up() {
        let mut liveness = Liveness::new(0.0);
        liveness.heard();
        liveness.pinged(1_000.0);
        assert_eq!(liveness.due(2_000.0), Due::Wait(9_000.0));
        assert_eq!(liveness.due(11_000.0), Due::Ping);

        liveness.asked(11_000.0);
        liveness.asked(16_000.0);
        assert_eq!(liveness.due(16_000.0), Due::Wait(1_000.0));
        assert_eq!(liveness.due(17_000.0), Due::GiveUp);
    }

    #[test]
    fn retries_back_off_to_a_ceiling_with_jitter() {
        let waits = [0, 1, 2, 99].map(|failures| backoff(failures, 1.0));

        assert_eq!(waits, [250.0, 500.0, 1_000.0, 10_000.0]);
        assert_eq!(backoff(99, 0.0), 5_000.0);
    }
}
