//! Which versions of files an agent has seen whole. `Write` replaces no other.

use std::collections::HashMap;

use protocol::event::Kind;
use protocol::{Event, Sight, ToolKind};
use serde::{Deserialize, Serialize};

use crate::state::State;

/// Past this many files, the one that was seen longest ago has to be read again.
const REMEMBERED: usize = 500;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Sights {
    /// There is one for each file, from its first line. The newest is last.
    seen: Vec<Sight>,
    /// These have been read, but the model is given them only with its next request.
    on_their_way: Vec<Sight>,
}

impl Sights {
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            Some(Kind::ToolFinished(finished)) => {
                let Some(sight) = finished.sight.clone() else {
                    return;
                };
                if finished
                    .call
                    .as_ref()
                    .is_some_and(|call| call.kind() == ToolKind::Read)
                {
                    self.on_their_way.push(sight);
                } else {
                    self.on_their_way.retain(|read| read.path != sight.path);
                    self.add(sight);
                }
            }
            Some(Kind::StepStarted(_)) => {
                for sight in std::mem::take(&mut self.on_their_way) {
                    self.add(sight);
                }
            }
            Some(Kind::ContextCleared(_)) => *self = Self::default(),
            Some(Kind::Rewound(rewound)) if rewound.conversation.is_some() => {
                *self = Self::default()
            }
            _ => {}
        }
    }

    /// A part counts if it starts the file, or goes on from what has been seen of the same version.
    fn add(&mut self, part: Sight) {
        let place = self.seen.iter().position(|known| known.path == part.path);
        let known = place.map(|place| self.seen.remove(place));
        let joined = match known {
            Some(known) if known.version == part.version && part.start <= known.end => Sight {
                end: known.end.max(part.end),
                is_to_the_end: known.is_to_the_end || part.is_to_the_end,
                ..known
            },
            _ if part.start == 0 => part,
            Some(known) => known,
            None => return,
        };
        self.seen
            .drain(..(self.seen.len() + 1).saturating_sub(REMEMBERED));
        self.seen.push(joined);
    }
}

impl State {
    /// The version of each file that the agent which made this call has seen whole.
    pub fn seen_by_caller(&self, key: &str) -> HashMap<String, u64> {
        let callers = self
            .agents()
            .filter(|(_, agent)| agent.open_call(key).is_some());
        let whole = callers
            .flat_map(|(_, agent)| &agent.sights.seen)
            .filter(|sight| sight.is_to_the_end);
        whole
            .map(|sight| (sight.path.clone(), sight.version))
            .collect()
    }
}
