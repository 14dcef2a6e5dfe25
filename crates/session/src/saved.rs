//! A state as bytes, so that a long session opens without a replay of its log. It is only a cache: the log is the truth.

use crate::state::State;

/// What a log comes to depends on the rules, so only the rules that saved a state may read it.
const RULES: &str = env!("RULES");
/// Opening a session replays fewer events than this.
const INTERVAL: u64 = 200;

impl State {
    /// `None` until it is far enough past `earlier`, a sequence at which no saving was due.
    pub fn saved_since(&self, earlier: u64) -> Option<Vec<u8>> {
        (self.shared.sequence / INTERVAL > earlier / INTERVAL).then(|| self.saved())
    }

    pub fn saved(&self) -> Vec<u8> {
        [
            RULES.as_bytes(),
            &serde_json::to_vec(self).unwrap_or_default(),
        ]
        .concat()
    }

    /// `None` if other rules saved it, or it is damaged.
    pub fn from_saved(saved: &[u8]) -> Option<Self> {
        serde_json::from_slice(saved.strip_prefix(RULES.as_bytes())?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_saved_once_an_interval_and_only_the_same_rules_read_it() {
        let mut state = State::default();
        state.shared.sequence = 401;
        assert_eq!(state.saved_since(400), None);
        let mut saved = state.saved_since(399).unwrap();
        assert_eq!(State::from_saved(&saved).unwrap().shared.sequence, 401);

        assert!(State::from_saved(&saved[..saved.len() - 1]).is_none());
        saved[0] ^= 1;
        assert!(State::from_saved(&saved).is_none());
    }
}
