//! A log's checkpoints, as turns and steps, and the gaps in which others changed the workspace.

use protocol::event::Kind;
use protocol::{
    CheckpointCause, Event, PlanStatus, Span, Task, TaskStatus, Timeline, ToolFinished, ToolOutcome, Turn, TurnStep,
    shorten, standing_events,
};

use crate::checkpoint::can_change_files;

const TITLE_CHARS: usize = 100;
const TURNS: usize = 1000;

/// The newest turns.
pub fn timeline(log: &[Event]) -> Timeline {
    let turns = turns(log);
    Timeline { turns: turns[turns.len().saturating_sub(TURNS)..].iter().map(|(turn, _)| turn.clone()).collect() }
}

/// Each with the message that opened it.
pub(super) fn turns(log: &[Event]) -> Vec<(Turn, String)> {
    let mut reader = Reader::default();
    standing_events(log).into_iter().for_each(|event| reader.read(event));
    reader.close_step(None);
    reader.turns
}

#[derive(Default)]
struct Reader<'a> {
    turns: Vec<(Turn, String)>,
    plan_title: &'a str,
    /// The newest decision: its event, whether it approved, and the user's words.
    decision: (u64, bool, &'a str),
    tasks: &'a [Task],
    /// What has changed since a task last ended.
    work: Option<(u64, Span)>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, event: &'a Event) {
        match &event.kind {
            Some(Kind::PlanProposed(plan)) => self.plan_title = outline::title(&plan.markdown),
            Some(Kind::PlanMarked(marked)) => {
                let is_approval = marked.marker.as_ref().is_some_and(|marker| marker.status() == PlanStatus::Approved);
                self.plan_title =
                    marked.edited.as_ref().map_or(self.plan_title, |terms| outline::title(&terms.markdown));
                self.decision = (event.sequence, is_approval, &marked.input);
            }
            Some(Kind::CheckpointAsked(asked)) if asked.cause() == CheckpointCause::Turn => {
                self.close_step(None);
                let (_, is_execution, words) =
                    Some(self.decision).filter(|(at, ..)| *at == asked.turn).unwrap_or_default();
                let title = title(if is_execution || words.is_empty() { self.plan_title } else { words });
                let turn = Turn { sequence: asked.turn, title, at: event.at, is_execution, ..Turn::default() };
                self.turns.push((turn, words.to_owned()));
            }
            Some(Kind::ItemClaimed(item)) if item.is_from_user() => {
                // All that opens a turn is in its first commit.
                if let Some((turn, message)) =
                    self.turns.last_mut().filter(|(turn, _)| turn.at == event.at && turn.sequence != self.decision.0)
                {
                    (turn.title, *message) = (title(&item.text), item.text.clone());
                }
            }
            Some(Kind::Checkpointed(taken)) if taken.asked.unwrap_or_default().cause() == CheckpointCause::Rewound => {}
            Some(Kind::Checkpointed(taken)) if !taken.id.is_empty() => match taken.asked.unwrap_or_default().turn {
                0 => self.reach(&taken.id),
                sequence => {
                    let turn = self.turns.iter_mut().rfind(|(turn, _)| turn.sequence == sequence);
                    turn.into_iter().for_each(|(turn, _)| turn.span = Some(Span::new(&taken.id, &taken.id)));
                }
            },
            Some(Kind::TasksSet(list)) => {
                let has_ended =
                    |(old, new): (&Task, &Task)| !old.status().is_done() && new.status() == TaskStatus::Completed;
                if let Some(index) = self.tasks.iter().zip(&list.tasks).position(has_ended) {
                    self.close_step(Some(index));
                }
                self.tasks = &list.tasks;
            }
            _ => {
                if let Some(span) =
                    finished(event).and_then(|finished| finished.span.as_ref()).filter(|span| !span.is_empty())
                {
                    self.work.get_or_insert_with(|| (event.sequence, span.clone())).1.after.clone_from(&span.after);
                    self.reach(&span.after);
                }
            }
        }
    }

    fn reach(&mut self, checkpoint: &str) {
        let span = self.turns.last_mut().and_then(|(turn, _)| turn.span.as_mut());
        span.into_iter().for_each(|span| checkpoint.clone_into(&mut span.after));
    }

    /// With no index, the work goes to the task in progress.
    fn close_step(&mut self, index: Option<usize>) {
        let index = index.or(self.tasks.iter().position(|task| task.status() == TaskStatus::InProgress));
        if let (Some((sequence, span)), Some(index), Some((turn, _))) = (self.work.take(), index, self.turns.last_mut())
        {
            turn.steps.push(TurnStep {
                number: index as u32 + 1,
                title: title(&self.tasks[index].title),
                span: Some(span),
                sequence,
            });
        }
    }
}

/// The spans after an event, up to the checkpoint `now`, in which files changed while none of the session's tools ran.
pub fn foreign_spans(log: &[Event], after: u64, now: &str) -> Vec<Span> {
    let (mut gaps, mut last, mut was_stopped, mut is_after_card) = (Vec::new(), None::<&str>, false, false);
    let mut pass = |last: Option<&str>, next: &str| {
        gaps.extend(last.filter(|last| *last != next).map(|last| Span::new(last, next)))
    };
    for event in log.iter().filter(|event| event.sequence >= after) {
        // A call whose card is withdrawn was waiting, not working.
        let was_asking = std::mem::replace(&mut is_after_card, matches!(event.kind, Some(Kind::AskSettled(_))));
        let (foreign_until, own_until) = match (&event.kind, finished(event)) {
            (_, Some(ToolFinished { span: Some(span), .. })) => (Some(&span.before), &span.after),
            (_, Some(cut @ ToolFinished { call: Some(call), .. })) => {
                was_stopped |= !was_asking
                    && cut.outcome() == ToolOutcome::Cancelled
                    && can_change_files(call.kind(), call.access());
                continue;
            }
            (Some(Kind::Checkpointed(taken)), _) => {
                ((!std::mem::take(&mut was_stopped) && !taken.during_call).then_some(&taken.id), &taken.id)
            }
            (
                Some(Kind::Rewound(protocol::Rewound {
                    restore: Some(protocol::Restore { span: Some(span), .. }),
                    ..
                })),
                _,
            ) => (Some(&span.before), &span.before),
            (Some(Kind::Restored(restored)), _) => (None, &restored.checkpoint),
            _ => continue,
        };
        if !own_until.is_empty() {
            foreign_until.into_iter().for_each(|next| pass(last, next));
            last = Some(own_until);
        }
    }
    pass(last, now);
    gaps
}

/// Of the session's own agent, or of a subagent.
pub(crate) fn finished(event: &Event) -> Option<&ToolFinished> {
    match &event.kind {
        Some(Kind::ToolFinished(finished)) => Some(finished),
        Some(Kind::Delegated(delegated)) => finished(delegated.event.as_ref()?),
        _ => None,
    }
}

fn title(text: &str) -> String {
    shorten(text.trim().lines().next().unwrap_or_default(), TITLE_CHARS)
}
