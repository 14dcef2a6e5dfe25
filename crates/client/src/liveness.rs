//! When to ping a host, when to give it up, and when to try again. Times are in milliseconds.

/// The host is pinged this often, however much it says: a ping also tells it that somebody is watching.
const QUIET: f64 = 10_000.0;
/// How long the host has to show any sign of life, once it has been sent something.
const PATIENCE: f64 = 6_000.0;
const FIRST_RETRY: f64 = 250.0;
const LONGEST_RETRY: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    Wait(f64),
    Ping,
    GiveUp,
}

pub struct Liveness {
    pinged_at: f64,
    asked_at: Option<f64>,
}

impl Liveness {
    /// A connection that has just been asked to open.
    pub fn new(now: f64) -> Self {
        Self {
            pinged_at: now,
            asked_at: Some(now),
        }
    }

    pub fn asked(&mut self, now: f64) {
        self.asked_at.get_or_insert(now);
    }

    pub fn pinged(&mut self, now: f64) {
        self.pinged_at = now;
    }

    pub fn heard(&mut self) {
        self.asked_at = None;
    }

    pub fn due(&self, now: f64) -> Due {
        let (deadline, then) = self
            .asked_at
            .map_or((self.pinged_at + QUIET, Due::Ping), |at| {
                (at + PATIENCE, Due::GiveUp)
            });
        if now < deadline {
            Due::Wait(deadline - now)
        } else {
            then
        }
    }
}

/// The wait after `failures` failed tries in a row. `jitter`, from 0 to 1, keeps clients from returning all at once.
pub fn backoff(failures: u32, jitter: f64) -> f64 {
    (FIRST_RETRY * f64::from(1 << failures.min(10))).min(LONGEST_RETRY) * (0.5 + jitter / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_host_is_pinged_and_then_given_up() {
        let mut liveness = Liveness::new(0.0);
        liveness.heard();
        liveness.pinged(1_000.0);
        assert_eq!(
            (liveness.due(2_000.0), liveness.due(11_000.0)),
            (Due::Wait(9_000.0), Due::Ping)
        );

        liveness.asked(11_000.0);
        liveness.asked(16_000.0);
        assert_eq!(
            (liveness.due(16_000.0), liveness.due(17_000.0)),
            (Due::Wait(1_000.0), Due::GiveUp)
        );
    }

    #[test]
    fn retries_back_off_to_a_ceiling_with_jitter() {
        assert_eq!(
            [0, 1, 2, 99].map(|failures| backoff(failures, 1.0)),
            [250.0, 500.0, 1_000.0, 10_000.0]
        );
        assert_eq!(backoff(99, 0.0), 5_000.0);
    }
}
