//! Finds which events a rewind has taken out of the conversation.

use crate::Event;
use crate::event::Kind;

impl Event {
    /// Returns the first event that this one takes back, if it rewinds the conversation.
    pub fn rewinds_to(&self) -> Option<u64> {
        let Some(Kind::Rewound(rewound)) = &self.kind else {
            return None;
        };
        Some(rewound.conversation.as_ref()?.before)
    }
}

/// Returns those of a log's newest events that are still part of the conversation.
/// A rewind that was itself rewound hides nothing.
pub fn standing_events(events: &[Event]) -> Vec<&Event> {
    let mut standing = Vec::new();
    let mut taken_back_from = u64::MAX;

    for event in events.iter().rev() {
        if event.sequence >= taken_back_from {
            continue;
        }
        if let Some(sequence) = event.rewinds_to() {
            taken_back_from = sequence;
        }
        standing.push(event);
    }

    standing.reverse();
    standing
}
