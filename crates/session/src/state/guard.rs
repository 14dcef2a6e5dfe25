//! Notices a model that goes round in circles: it is nudged once, and then stopped.

use policy::rules_of;
use protocol::{ToolCall, ToolEffect};
use serde::{Deserialize, Serialize};

/// The counts at which the model is nudged and stopped.
struct Limit {
    nudge: u32,
    stop: u32,
}

/// The limit on consecutive replies that make exactly the same calls.
const REPEATS: Limit = Limit { nudge: 3, stop: 6 };
/// The limit on the replies of one planning run.
const RESEARCH: Limit = Limit {
    nudge: 40,
    stop: 60,
};
/// The limit on the replies of any other run.
const WORK: Limit = Limit {
    nudge: 950,
    stop: 1000,
};

const REPEAT_NUDGE: &str =
    "You have made the same call three times running. Use its result, or try something else.";
const RESEARCH_NUDGE: &str = "You have researched for a long time. Finish now with your plan or \
    report, and name what is still open.";
const WORK_NUDGE: &str =
    "This turn is nearly out of steps. Finish, and tell the user what is left to do.";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Guard {
    replies: u32,
    repeats: u32,
    /// The fingerprints of the newest reply's calls.
    last_calls: Vec<u64>,
    has_called: bool,
}

pub(crate) enum GuardVerdict {
    Fine,
    /// The model is to be told this.
    Nudge(&'static str),
    Stop,
}

impl Guard {
    /// Counts a reply that made these calls.
    pub(super) fn observe(&mut self, calls: &[ToolCall]) {
        // Waiting on a job is the one call that is worth repeating.
        let fingerprints: Vec<u64> = calls
            .iter()
            .filter(|call| rules_of(call).effect() != ToolEffect::AwaitsJob)
            .map(|call| call.fingerprint)
            .collect();
        if !fingerprints.is_empty() && fingerprints == self.last_calls {
            self.repeats += 1;
        } else {
            self.repeats = 1;
        }
        self.last_calls = fingerprints;
        self.replies += 1;
        self.has_called |= !calls.is_empty();
    }

    /// Returns how many replies the run has had.
    pub(super) fn replies(&self) -> u32 {
        self.replies
    }

    /// Says whether the run has made any call.
    pub fn has_called(&self) -> bool {
        self.has_called
    }

    pub fn verdict(&self, planning: bool) -> GuardVerdict {
        let length = if planning { RESEARCH } else { WORK };
        if self.repeats >= REPEATS.stop || self.replies >= length.stop {
            GuardVerdict::Stop
        } else if self.repeats == REPEATS.nudge {
            GuardVerdict::Nudge(REPEAT_NUDGE)
        } else if self.replies != length.nudge {
            GuardVerdict::Fine
        } else if planning {
            GuardVerdict::Nudge(RESEARCH_NUDGE)
        } else {
            GuardVerdict::Nudge(WORK_NUDGE)
        }
    }
}
