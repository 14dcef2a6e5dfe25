//! The outside agents that are running. Each takes hundreds of megabytes, and an idle one can be
//! ended and resumed later.

use std::sync::{Arc, Mutex, Weak};

use super::running::RunningAgent;
use crate::util::lock;

/// Past this many agents, idle ones are ended.
const MAX_RUNNING: usize = 8;

/// Where a session keeps its agent's process. It is locked for as long as the agent is at work.
pub(super) type Slot = tokio::sync::Mutex<Option<RunningAgent>>;

/// The slots that may hold a process. The one that was used last comes last.
#[derive(Default)]
pub(super) struct Processes(Mutex<Vec<Weak<Slot>>>);

impl Processes {
    /// Notes that a slot is being used. If that makes too many, those idle the longest are ended.
    pub fn make_room_for(&self, slot: &Arc<Slot>) {
        let mut slots = lock(&self.0);
        slots.retain(|other| {
            other
                .upgrade()
                .is_some_and(|other| !Arc::ptr_eq(&other, slot))
        });

        let mut excess = (slots.len() + 1).saturating_sub(MAX_RUNNING);
        for other in std::mem::take(&mut *slots) {
            if excess > 0 && end_if_idle(&other) {
                excess -= 1;
            } else {
                slots.push(other);
            }
        }
        slots.push(Arc::downgrade(slot));
    }
}

/// Ends a slot's agent, unless it is at work. Returns whether the slot now has none.
fn end_if_idle(slot: &Weak<Slot>) -> bool {
    let Some(slot) = slot.upgrade() else {
        return true;
    };
    let Ok(mut agent) = slot.try_lock() else {
        return false;
    };
    *agent = None;
    true
}
