//! Works out from the log what a request to rewind would do. The preview and the rewind share this.

use i18n::message;
use protocol::event::Kind;
use protocol::rewind::Target;
use protocol::{
    Event, Reason, Refusal, Restore, Rewind, RewindCause, Rewound, Span, standing_events,
};

use super::timeline;

/// What a rewind would do.
#[derive(Clone, Debug, Default)]
pub struct RewindTarget {
    /// How the files go back, if they do. Its span starts at nothing until there is a checkpoint of
    /// how they are now.
    pub restore: Option<Restore>,
    /// The sequence number of the event that it goes back to, or undoes.
    pub sequence: u64,
    /// The message that opened the turn.
    pub message: String,
    pub cause: RewindCause,
    /// If the conversation goes back: to just before which event.
    pub(super) conversation_before: Option<u64>,
    pub(super) title: String,
}

/// The start of a turn, or of a plan's step.
struct Point {
    title: String,
    span: Option<Span>,
    message: String,
}

/// Returns what `rewind` would do. `log` is all of a session's events.
pub fn resolve(log: &[Event], rewind: &Rewind) -> Result<RewindTarget, Refusal> {
    match rewind.target {
        Some(Target::Turn(sequence)) if rewind.files || rewind.conversation => {
            resolve_turn(log, rewind, sequence)
        }
        Some(Target::Undo(sequence)) => resolve_undo(log, sequence),
        _ => Err(Refusal::new(
            Reason::Invalid,
            message!("session-rewind-needs-target"),
        )),
    }
}

fn resolve_turn(log: &[Event], rewind: &Rewind, sequence: u64) -> Result<RewindTarget, Refusal> {
    let Some(point) = find_point(log, rewind, sequence) else {
        return Err(Refusal::new(
            Reason::NotFound,
            message!("session-no-such-turn"),
        ));
    };
    let mut target = RewindTarget {
        sequence,
        message: point.message,
        title: point.title,
        cause: RewindCause::Turn,
        ..RewindTarget::default()
    };

    if rewind.files {
        let checkpoint = point.span.unwrap_or_default().before;
        if checkpoint.is_empty() {
            return Err(Refusal::new(
                Reason::NotFound,
                message!("session-turn-has-no-checkpoint"),
            ));
        }
        target.restore = Some(Restore {
            span: Some(Span::new("", checkpoint)),
            ..Restore::default()
        });
    }
    if rewind.conversation {
        target.conversation_before = Some(sequence);
    }
    Ok(target)
}

/// Only files can go back to a step, since that is in the middle of a turn.
fn find_point(log: &[Event], rewind: &Rewind, sequence: u64) -> Option<Point> {
    for opened in timeline::turns(log) {
        let turn = opened.turn;
        if turn.sequence == sequence {
            return Some(Point {
                title: turn.title,
                span: turn.span,
                message: opened.message,
            });
        }
        if !rewind.conversation
            && let Some(step) = turn
                .steps
                .into_iter()
                .find(|step| step.sequence == sequence)
        {
            return Some(Point {
                title: step.title,
                span: step.span,
                message: String::new(),
            });
        }
    }
    None
}

fn resolve_undo(log: &[Event], sequence: u64) -> Result<RewindTarget, Refusal> {
    let standing = standing_events(log);
    let event = standing.iter().find(|event| event.sequence == sequence);
    let Some(done) = event.and_then(|event| as_rewound(event)) else {
        return Err(Refusal::new(
            Reason::NotFound,
            message!("session-no-such-rewind"),
        ));
    };
    let mut rewinds = standing.iter().filter_map(|event| as_rewound(event));
    if rewinds.any(|later| later.undoes == sequence) {
        return Err(Refusal::new(
            Reason::AlreadySettled,
            "That rewind was already undone.",
        ));
    }

    let outcome = checkpoint_after_restore(log, sequence);
    Ok(RewindTarget {
        restore: done
            .restore
            .clone()
            .map(|restore| reverse(restore, outcome)),
        sequence,
        conversation_before: done.conversation.as_ref().map(|_| done.since),
        cause: RewindCause::Undo,
        ..RewindTarget::default()
    })
}

/// Returns the restore that undoes `restore`. `outcome` is the checkpoint of how it left the files.
fn reverse(mut restore: Restore, outcome: Option<&str>) -> Restore {
    let done = restore.span.take().unwrap_or_default();
    restore.span = Some(Span::new("", &done.before));
    match outcome {
        Some(outcome) => {
            restore.within = Some(Span::new(done.before, outcome));
            restore.spared = None;
        }
        // The restore was cut off, so all that it could have changed is meant.
        None => {
            restore.within.get_or_insert(done);
        }
    }
    restore
}

fn checkpoint_after_restore(log: &[Event], sequence: u64) -> Option<&str> {
    let checkpoint = log.iter().find_map(|event| match &event.kind {
        Some(Kind::Restored(restored)) if restored.sequence == sequence => {
            Some(restored.checkpoint.as_str())
        }
        _ => None,
    });
    checkpoint.filter(|checkpoint| !checkpoint.is_empty())
}

fn as_rewound(event: &Event) -> Option<&Rewound> {
    match &event.kind {
        Some(Kind::Rewound(rewound)) => Some(rewound),
        _ => None,
    }
}
