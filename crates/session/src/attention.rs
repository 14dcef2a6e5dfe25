//! When the user should be told about a session. Times are in milliseconds since the Unix epoch.

use protocol::event::Kind;
use protocol::{Event, Need, Notice, RunOutcome, SessionState, SessionStatus};

/// A page pings every ten seconds.
const PAGE_SILENCE: i64 = 25_000;
/// A page may be left open on a desk.
const USER_ABSENCE: i64 = 120_000;

/// A page that has the session on screen.
#[derive(Clone, Copy)]
pub struct Watcher {
    pub heard_at: i64,
    pub touched_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Send,
    /// Ask again in a while.
    Hold,
    Skip,
}

/// What a commit's events call for, given the state that they led to.
pub fn notice(events: &[Event], state: &SessionState) -> Option<Notice> {
    let kinds = || events.iter().filter_map(|event| event.kind.as_ref());
    let has_new_card = kinds().any(|kind| matches!(kind, Kind::Asked(_) | Kind::PlanProposed(_)));
    let outcome = kinds().find_map(|kind| {
        if let Kind::RunEnded(ended) = kind {
            Some(ended.outcome())
        } else {
            None
        }
    });
    match (state.status(), outcome) {
        (SessionStatus::Waiting, _) if has_new_card => Some(match state.need() {
            Need::Plan => Notice::Plan,
            Need::Question => Notice::Question,
            Need::Approval => Notice::Approval,
        }),
        // With more in the queue, the work has not ended. And whoever pressed Stop knows.
        (SessionStatus::Running | SessionStatus::Waiting, _)
        | (_, None | Some(RunOutcome::Stopped)) => None,
        (_, Some(RunOutcome::Finished)) => Some(Notice::Finished),
        (_, Some(_)) => Some(Notice::Failed),
    }
}

/// A notice is skipped while a device is watching. But that device may turn out to be in a tunnel, or its user to have
/// walked away, so the notice is held until a touch shows that somebody was there.
pub fn delivery(watchers: &[Watcher], raised_at: i64, now: i64) -> Delivery {
    let is_there = |watcher: &Watcher| {
        now - watcher.heard_at < PAGE_SILENCE && now - watcher.touched_at < USER_ABSENCE
    };
    if watchers
        .iter()
        .any(|watcher| watcher.touched_at > raised_at)
    {
        Delivery::Skip
    } else if watchers.iter().any(is_there) {
        Delivery::Hold
    } else {
        Delivery::Send
    }
}

#[cfg(test)]
mod tests {
    use protocol::{Ask, Pause, RunEnded};

    use super::*;

    #[test]
    fn only_a_new_card_or_the_end_of_the_work_is_worth_a_notice() {
        let ended = |outcome: RunOutcome| {
            Kind::RunEnded(RunEnded {
                outcome: outcome.into(),
                ..RunEnded::default()
            })
        };
        let (idle, running) = (
            SessionState::default(),
            SessionState {
                run: 9,
                ..SessionState::default()
            },
        );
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
            assert_eq!(
                notice(
                    &[Event {
                        kind: Some(kind),
                        ..Event::default()
                    }],
                    state
                ),
                expected
            );
        }
    }

    #[test]
    fn a_watcher_holds_a_notice_back_only_for_as_long_as_somebody_may_be_there() {
        let at = |heard: i64, touched: i64| {
            [Watcher {
                heard_at: heard * 1000,
                touched_at: touched * 1000,
            }]
        };
        let after = |watchers: &[Watcher], seconds: i64| delivery(watchers, 0, seconds * 1000);
        assert_eq!(
            [
                after(&[], 0),
                after(&at(-5, -5), 0),
                after(&at(-5, -600), 0)
            ],
            [Delivery::Send, Delivery::Hold, Delivery::Send]
        );
        assert_eq!(after(&at(4, 3), 5), Delivery::Skip, "the user saw it");
        assert_eq!(
            [
                after(&[], 5),
                after(&at(-5, -5), 25),
                after(&at(115, -5), 120)
            ],
            [Delivery::Send; 3],
            "the page or the user is gone"
        );
    }
}
