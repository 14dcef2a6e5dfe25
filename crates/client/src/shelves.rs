//! Which part of the session list a session is in.

use protocol::{SessionStatus, SessionSummary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shelf {
    NeedsYou,
    Running,
    Pinned,
    Earlier,
    Archived,
}

impl Shelf {
    /// Archiving hides neither a card that waits nor work that goes on.
    pub fn of(session: &SessionSummary) -> Self {
        match session.status() {
            SessionStatus::Waiting => Self::NeedsYou,
            SessionStatus::Running => Self::Running,
            _ if session.archived => Self::Archived,
            SessionStatus::Paused => Self::NeedsYou,
            SessionStatus::Idle if session.pinned => Self::Pinned,
            SessionStatus::Idle => Self::Earlier,
        }
    }
}
