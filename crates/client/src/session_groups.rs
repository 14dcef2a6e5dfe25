//! Sorts sessions into the groups of the session list.

use protocol::{SessionStatus, SessionSummary};

/// A group of the session list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SessionGroup {
    NeedsYou,
    Running,
    Pinned,
    Earlier,
    Archived,
}

impl SessionGroup {
    /// Returns the group that a session is listed in.
    pub fn of(session: &SessionSummary) -> Self {
        match session.status() {
            // Archiving hides neither a card that waits nor work that goes on.
            SessionStatus::Waiting => Self::NeedsYou,
            SessionStatus::Running => Self::Running,
            _ if session.archived => Self::Archived,
            SessionStatus::Paused => Self::NeedsYou,
            SessionStatus::Idle if session.pinned => Self::Pinned,
            SessionStatus::Idle => Self::Earlier,
        }
    }
}
