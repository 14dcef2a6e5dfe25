//! When the user should be told about a session. Times are in milliseconds since the Unix epoch.

use protocol::event::Kind;
use protocol::{
    Event, Landed, LandingKind, LandingOutcome, LandingStage, Need, Notice, RunOutcome,
    SessionOutcome, SessionState, SessionStatus,
};

/// A page pings every ten seconds, so one that has been silent this long is gone.
const PAGE_SILENCE: i64 = 25_000;
/// A page may be left open on a desk, so its user counts as away after this long.
const USER_ABSENCE: i64 = 120_000;

/// A page that has the session on screen.
#[derive(Clone, Copy)]
pub struct Watcher {
    /// When the host last heard from the page.
    pub heard_at: i64,
    /// When its user last touched it.
    pub touched_at: i64,
}

impl Watcher {
    fn may_be_there(&self, now: i64) -> bool {
        now - self.heard_at < PAGE_SILENCE && now - self.touched_at < USER_ABSENCE
    }
}

/// What to do with a notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Send,
    /// Ask again in a while.
    Hold,
    Skip,
}

/// Returns the notice that a commit's events call for, given the state that they led to.
pub fn notice(events: &[Event], state: &SessionState) -> Option<Notice> {
    let mut kinds = events.iter().filter_map(|event| event.kind.as_ref());
    let verdict = kinds.clone().find_map(verdict);
    if let Some(notice) = landed_in(events).and_then(landing_notice) {
        // A failed check says more than that it has held the landing back.
        if verdict == Some(SessionOutcome::Failed) {
            return Some(Notice::CheckFailed);
        }
        return Some(notice);
    }

    match state.status() {
        SessionStatus::Waiting => {
            if !kinds.any(|kind| matches!(kind, Kind::Asked(_) | Kind::PlanProposed(_))) {
                return None;
            }
            Some(match state.need() {
                Need::Plan => Notice::Plan,
                Need::Question => Notice::Question,
                Need::Approval => Notice::Approval,
            })
        }
        // A run may have ended, but with more in the queue the work has not.
        SessionStatus::Running => None,
        SessionStatus::Idle | SessionStatus::Paused => match kinds.find_map(run_outcome)? {
            RunOutcome::Finished => Some(match verdict {
                Some(SessionOutcome::Passed) => Notice::ChecksPassed,
                Some(SessionOutcome::Failed) => Notice::CheckFailed,
                _ => Notice::Finished,
            }),
            // Whoever pressed Stop knows.
            RunOutcome::Stopped => None,
            RunOutcome::Failed | RunOutcome::Interrupted | RunOutcome::Looping => {
                Some(Notice::Failed)
            }
        },
    }
}

/// Returns what a landing among these events has made, in words that need no translation: the address
/// of its pull request, or else the start of its commit's id. It is empty if there is nothing.
pub fn landing_result(events: &[Event]) -> String {
    match landed_in(events) {
        Some(landed) if !landed.url.is_empty() => landed.url.clone(),
        Some(landed) => landed.short_commit().to_owned(),
        None => String::new(),
    }
}

/// Decides whether to send a notice that was raised at `raised_at`.
///
/// A notice is skipped while a device is watching. But that device may turn out to be in a tunnel,
/// or its user to have walked away, so the notice is held until a touch shows that somebody was
/// there.
pub fn delivery(watchers: &[Watcher], raised_at: i64, now: i64) -> Delivery {
    if watchers
        .iter()
        .any(|watcher| watcher.touched_at > raised_at)
    {
        Delivery::Skip
    } else if watchers.iter().any(|watcher| watcher.may_be_there(now)) {
        Delivery::Hold
    } else {
        Delivery::Send
    }
}

fn landed_in(events: &[Event]) -> Option<&Landed> {
    events.iter().find_map(|event| match &event.kind {
        Some(Kind::Landed(landed)) => Some(landed),
        _ => None,
    })
}

fn landing_notice(landed: &Landed) -> Option<Notice> {
    // Whoever asks for a commit, a push or a pull request sees it done. A merge waits for its checks.
    let is_unattended = landed.is_automatic || landed.kind() == LandingKind::Merge;
    match landed.outcome() {
        LandingOutcome::Stopped => None,
        LandingOutcome::Done if !is_unattended => None,
        LandingOutcome::Done => Some(match landed.stage() {
            LandingStage::None => Notice::Finished,
            LandingStage::Committed => Notice::Committed,
            LandingStage::Pushed => Notice::Pushed,
            LandingStage::PullRequest => Notice::PullRequest,
            LandingStage::Merged => Notice::Merged,
        }),
        _ => Some(Notice::NotLanded),
    }
}

fn verdict(kind: &Kind) -> Option<SessionOutcome> {
    match kind {
        Kind::Reported(report) => Some(report.verdict()),
        _ => None,
    }
}

fn run_outcome(kind: &Kind) -> Option<RunOutcome> {
    match kind {
        Kind::RunEnded(ended) => Some(ended.outcome()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use protocol::{Ask, Pause, RunEnded};

    use super::*;

    fn ended(outcome: RunOutcome) -> Kind {
        Kind::RunEnded(RunEnded {
            outcome: outcome.into(),
            ..RunEnded::default()
        })
    }

    fn watcher(heard_second: i64, touched_second: i64) -> [Watcher; 1] {
        [Watcher {
            heard_at: heard_second * 1000,
            touched_at: touched_second * 1000,
        }]
    }

    fn delivery_after(watchers: &[Watcher], seconds: i64) -> Delivery {
        delivery(watchers, 0, seconds * 1000)
    }

    #[test]
    fn only_a_new_card_or_the_end_of_the_work_is_worth_a_notice() {
        let idle = SessionState::default();
        let running = SessionState {
            run: 9,
            ..SessionState::default()
        };
        let paused = SessionState {
            pause: Some(Pause::default()),
            ..idle.clone()
        };
        let asking = SessionState {
            asks: vec![Ask::default()],
            ..running.clone()
        };

        for (kind, state, expected) in [
            (ended(RunOutcome::Finished), &idle, Some(Notice::Finished)),
            (ended(RunOutcome::Finished), &running, None),
            (ended(RunOutcome::Stopped), &idle, None),
            (
                ended(RunOutcome::Interrupted),
                &paused,
                Some(Notice::Failed),
            ),
            (Kind::Asked(Ask::default()), &asking, Some(Notice::Approval)),
            (Kind::ItemAdded(Default::default()), &asking, None),
        ] {
            let event = Event {
                kind: Some(kind),
                ..Event::default()
            };
            assert_eq!(notice(&[event], state), expected);
        }
    }

    #[test]
    fn a_watcher_holds_a_notice_back_only_for_as_long_as_somebody_may_be_there() {
        assert_eq!(delivery_after(&[], 0), Delivery::Send);
        assert_eq!(delivery_after(&watcher(-5, -5), 0), Delivery::Hold);
        assert_eq!(delivery_after(&watcher(-5, -600), 0), Delivery::Send);
        assert_eq!(
            delivery_after(&watcher(4, 3), 5),
            Delivery::Skip,
            "the user saw it"
        );

        assert_eq!(
            delivery_after(&[], 5),
            Delivery::Send,
            "the page has closed"
        );
        assert_eq!(
            delivery_after(&watcher(-5, -5), 25),
            Delivery::Send,
            "the page is silent"
        );
        assert_eq!(
            delivery_after(&watcher(115, -5), 120),
            Delivery::Send,
            "the user is gone"
        );
    }
}
