//! A state as bytes, so that a long session opens without a replay of its whole log.
//!
//! A saved state is only a cache. The log is the truth.

use super::State;

/// A hash of the rules' sources. What a log comes to depends on the rules, so only the rules that
/// saved a state may read it.
const RULES: &str = env!("RULES");

/// Opening a session replays fewer events than this.
const INTERVAL: u64 = 200;

impl State {
    /// Returns the state as bytes, if a saving has become due since the event numbered `earlier`.
    pub fn saved_since(&self, earlier: u64) -> Option<Vec<u8>> {
        let is_due = self.shared().sequence / INTERVAL > earlier / INTERVAL;
        is_due.then(|| self.saved())
    }

    /// Returns the state as bytes.
    pub fn saved(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).unwrap_or_default();
        [RULES.as_bytes(), &json].concat()
    }

    /// Reads a state back. It returns `None` if other rules saved it, or if it is damaged.
    pub fn from_saved(saved: &[u8]) -> Option<Self> {
        let json = saved.strip_prefix(RULES.as_bytes())?;
        serde_json::from_slice(json).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_saved_once_an_interval_and_only_the_same_rules_read_it() {
        let mut state = State::default();
        state.main.shared.sequence = 401;
        assert_eq!(state.saved_since(400), None);

        let mut saved = state.saved_since(399).unwrap();
        assert_eq!(State::from_saved(&saved).unwrap().shared().sequence, 401);
        assert!(State::from_saved(&saved[..saved.len() - 1]).is_none());

        saved[0] ^= 1;
        assert!(State::from_saved(&saved).is_none());
    }
}
