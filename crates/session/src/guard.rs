//! Notices a model that goes round in circles: it is nudged once, and then stopped.

use protocol::{ToolCall, ToolKind};
use serde::{Deserialize, Serialize};

struct Limit {
    nudge: u32,
    stop: u32,
}

/// Consecutive steps that make exactly the same calls.
const REPEATS: Limit = Limit { nudge: 3, stop: 6 };
/// Steps in one planning run.
const RESEARCH: Limit = Limit {
    nudge: 40,
    stop: 60,
};
/// Steps in any other run.
const WORK: Limit = Limit {
    nudge: 950,
    stop: 1000,
};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Guard {
    steps: u32,
    repeats: u32,
    last_calls: Vec<u64>,
    has_called: bool,
}

pub(crate) enum Verdict {
    Fine,
    Nudge(&'static str),
    Stop,
}

impl Guard {
    pub fn observe(&mut self, calls: &[ToolCall]) {
        // Waiting on a job is the one call that is worth repeating.
        let counted = calls
            .iter()
            .filter(|call| call.kind() != ToolKind::JobOutput);
        let fingerprints: Vec<u64> = counted.map(|call| call.fingerprint).collect();
        let is_repeat = !fingerprints.is_empty() && fingerprints == self.last_calls;
        self.repeats = if is_repeat { self.repeats + 1 } else { 1 };
        self.last_calls = fingerprints;
        self.steps += 1;
        self.has_called |= !calls.is_empty();
    }

    /// The run has had no reply yet.
    pub fn is_new(&self) -> bool {
        self.steps == 0
    }

    pub fn has_called(&self) -> bool {
        self.has_called
    }

    pub fn verdict(&self, planning: bool) -> Verdict {
        let length = if planning { RESEARCH } else { WORK };
        if self.repeats >= REPEATS.stop || self.steps >= length.stop {
            Verdict::Stop
        } else if self.repeats == REPEATS.nudge {
            Verdict::Nudge(
                "You have made the same call three times running. Use its result, or try something else.",
            )
        } else if self.steps != length.nudge {
            Verdict::Fine
        } else if planning {
            Verdict::Nudge(
                "You have researched for a long time. Finish now with your plan or report, and name what is still open.",
            )
        } else {
            Verdict::Nudge(
                "This turn is nearly out of steps. Finish, and tell the user what is left to do.",
            )
        }
    }
}
