//! The outside agents that are running. Each takes hundreds of megabytes, and an idle one can be resumed later.

use std::sync::{Arc, PoisonError, Weak};

use acp::Agent;
use tokio::sync::Mutex;

/// Past this many, idle ones are ended.
const KEPT: usize = 8;

/// It is locked for as long as its agent is at work.
pub(super) type Slot = Mutex<Option<Agent>>;

/// The one that was used last comes last.
#[derive(Default)]
pub(crate) struct Processes(std::sync::Mutex<Vec<Weak<Slot>>>);

impl Processes {
    pub(super) fn make_room_for(&self, slot: &Arc<Slot>) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|other| {
            other
                .upgrade()
                .is_some_and(|other| !Arc::ptr_eq(&other, slot))
        });
        let mut excess = (all.len() + 1).saturating_sub(KEPT);
        all.retain(|other| {
            let end = |other: Arc<Slot>| other.try_lock().map(|mut idle| *idle = None).is_ok();
            let is_ended = excess > 0 && other.upgrade().is_none_or(end);
            excess -= usize::from(is_ended);
            !is_ended
        });
        all.push(Arc::downgrade(slot));
    }
}
