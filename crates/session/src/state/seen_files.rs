//! Which versions of files an agent has seen whole. `Write` replaces no other.

use std::collections::HashMap;

use policy::rules_of;
use protocol::event::Kind;
use protocol::{Event, Sight, ToolEffect, ToolFinished};
use serde::{Deserialize, Serialize};

/// Past this many files, the one that was seen longest ago has to be read again.
const REMEMBERED: usize = 500;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct SeenFiles {
    /// How much of each file the model has seen, from its first line. The newest is last.
    seen: Vec<Sight>,
    /// These parts have been read, but the model is given them only with its next request.
    on_their_way: Vec<Sight>,
}

impl SeenFiles {
    /// Returns the version of each file that has been seen to its end, by its path.
    pub(super) fn whole_files(&self) -> HashMap<String, u64> {
        self.seen
            .iter()
            .filter(|part| part.is_to_the_end)
            .map(|part| (part.path.clone(), part.version))
            .collect()
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match &event.kind {
            Some(Kind::ToolFinished(finished)) => self.add_from_call(finished),
            Some(Kind::StepStarted(_)) => {
                for part in std::mem::take(&mut self.on_their_way) {
                    self.add(part);
                }
            }
            // The files' texts have left the model's history.
            Some(Kind::ContextCleared(_) | Kind::Compacted(_)) => *self = Self::default(),
            Some(Kind::Rewound(rewound)) if rewound.conversation.is_some() => {
                *self = Self::default();
            }
            _ => {}
        }
    }

    fn add_from_call(&mut self, finished: &ToolFinished) {
        let Some(part) = finished.sight.clone() else {
            return;
        };
        let effect = finished.call.as_ref().map(|call| rules_of(call).effect());
        if effect == Some(ToolEffect::SavesFile) {
            // The model wrote this text itself, so it knows it at once.
            self.on_their_way.retain(|read| read.path != part.path);
            self.add(part);
        } else {
            self.on_their_way.push(part);
        }
    }

    /// A part counts if it starts the file, or goes on from what has been seen of the same version.
    fn add(&mut self, part: Sight) {
        let index = self.seen.iter().position(|known| known.path == part.path);
        let known = index.map(|index| self.seen.remove(index));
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
        self.seen.push(joined);
        if self.seen.len() > REMEMBERED {
            self.seen.remove(0);
        }
    }
}
