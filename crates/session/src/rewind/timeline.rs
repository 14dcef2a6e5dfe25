//! A log's checkpoints, as turns and steps.

use protocol::event::Kind;
use protocol::{
    CheckpointCause, Event, PlanStatus, Span, Task, TaskStatus, Timeline, ToolFinished, ToolKind,
    Turn, TurnStep, shorten, standing_events,
};

const TITLE_CHARS: usize = 100;
const TURNS: usize = 1000;

/// The newest turns.
pub fn timeline(log: &[Event]) -> Timeline {
    let turns = turns(log);
    Timeline {
        turns: turns[turns.len().saturating_sub(TURNS)..]
            .iter()
            .map(|(turn, _)| turn.clone())
            .collect(),
    }
}

/// Each with the message that opened it.
pub(super) fn turns(log: &[Event]) -> Vec<(Turn, String)> {
    let mut reader = Reader::default();
    standing_events(log)
        .into_iter()
        .for_each(|event| reader.read(event));
    reader.close_step(reader.current);
    reader.turns
}

#[derive(Default)]
struct Reader<'a> {
    turns: Vec<(Turn, String)>,
    plan_title: &'a str,
    /// The newest decision: its event, whether it approved, and the user's words.
    decision: (u64, bool, &'a str),
    tasks: &'a [Task],
    /// The task that was set in progress last, while it is.
    current: Option<usize>,
    /// What has changed since a task last began or ended.
    work: Option<(u64, Span)>,
    /// The newest step has its work only because it was the next to be ticked off, and no tool has run since.
    is_step_a_guess: bool,
}

impl<'a> Reader<'a> {
    fn read(&mut self, event: &'a Event) {
        match &event.kind {
            Some(Kind::PlanProposed(plan)) => self.plan_title = outline::title(&plan.markdown),
            Some(Kind::PlanMarked(marked)) => {
                let is_approval = marked
                    .marker
                    .as_ref()
                    .is_some_and(|marker| marker.status() == PlanStatus::Approved);
                self.plan_title = marked
                    .edited
                    .as_ref()
                    .map_or(self.plan_title, |terms| outline::title(&terms.markdown));
                self.decision = (event.sequence, is_approval, &marked.input);
            }
            Some(Kind::CheckpointAsked(asked)) if asked.cause() == CheckpointCause::Turn => {
                self.close_step(self.current);
                self.is_step_a_guess = false;
                let (_, is_execution, words) = Some(self.decision)
                    .filter(|(at, ..)| *at == asked.turn)
                    .unwrap_or_default();
                let title = title(if is_execution || words.is_empty() {
                    self.plan_title
                } else {
                    words
                });
                let turn = Turn {
                    sequence: asked.turn,
                    title,
                    at: event.at,
                    is_execution,
                    ..Turn::default()
                };
                self.turns.push((turn, words.to_owned()));
            }
            Some(Kind::ItemClaimed(item)) if item.is_from_user() => {
                // All that opens a turn is in its first commit.
                if let Some((turn, message)) = self
                    .turns
                    .last_mut()
                    .filter(|(turn, _)| turn.at == event.at && turn.sequence != self.decision.0)
                {
                    (turn.title, *message) = (title(&item.text), item.text.clone());
                }
            }
            Some(Kind::Checkpointed(taken))
                if taken.asked.unwrap_or_default().cause() == CheckpointCause::Rewound => {}
            Some(Kind::Checkpointed(taken)) if !taken.id.is_empty() => {
                match taken.asked.unwrap_or_default().turn {
                    0 => self.reach(&taken.id),
                    sequence => {
                        let turn = self
                            .turns
                            .iter_mut()
                            .rfind(|(turn, _)| turn.sequence == sequence);
                        turn.into_iter().for_each(|(turn, _)| {
                            turn.span = Some(Span::new(&taken.id, &taken.id))
                        });
                    }
                }
            }
            Some(Kind::TasksSet(list)) => self.read_tasks(&list.tasks),
            _ => {
                let Some(finished) = finished(event) else {
                    return;
                };
                self.is_step_a_guess &= finished
                    .call
                    .as_ref()
                    .is_some_and(|call| call.kind() == ToolKind::Task);
                let Some(span) = finished.span.as_ref().filter(|span| !span.is_empty()) else {
                    return;
                };
                if finished.has_changed_files() {
                    self.work
                        .get_or_insert_with(|| (event.sequence, span.clone()))
                        .1
                        .after
                        .clone_from(&span.after);
                }
                self.reach(&span.after);
            }
        }
    }

    /// Work belongs to the task that was in progress. With none, it belongs to the next that is ticked off, unless several
    /// are ticked off together: then nothing says which of them it was for.
    fn read_tasks(&mut self, tasks: &'a [Task]) {
        let became = |status: TaskStatus| -> Vec<usize> {
            let is_new = |index: &usize| {
                self.tasks
                    .get(*index)
                    .is_none_or(|old| old.status() != status)
            };
            (0..tasks.len())
                .filter(|index| tasks[*index].status() == status)
                .filter(is_new)
                .collect()
        };
        let (begun, ended) = (
            became(TaskStatus::InProgress),
            became(TaskStatus::Completed),
        );
        let goes_on = |index: &usize| {
            tasks
                .get(*index)
                .is_some_and(|task| task.status() == TaskStatus::InProgress)
        };
        if self.current.is_some() {
            if !begun.is_empty() || !self.current.as_ref().is_some_and(goes_on) {
                self.close_step(self.current);
            }
        } else if self.work.is_some() && !ended.is_empty() {
            self.is_step_a_guess = ended.len() == 1;
            self.close_step(ended.first().copied().filter(|_| ended.len() == 1));
        } else if !ended.is_empty() && std::mem::take(&mut self.is_step_a_guess) {
            self.turns.last_mut().and_then(|(turn, _)| turn.steps.pop());
        }
        self.is_step_a_guess &= begun.is_empty();
        self.current = begun.first().copied().or(self.current.filter(goes_on));
        self.tasks = tasks;
    }

    fn reach(&mut self, checkpoint: &str) {
        let span = self
            .turns
            .last_mut()
            .and_then(|(turn, _)| turn.span.as_mut());
        span.into_iter()
            .for_each(|span| checkpoint.clone_into(&mut span.after));
    }

    /// With no index, the work goes to no step.
    fn close_step(&mut self, index: Option<usize>) {
        let task = index.and_then(|index| Some((index, self.tasks.get(index)?)));
        match (self.work.take(), task, self.turns.last_mut()) {
            (Some((sequence, span)), Some((index, task)), Some((turn, _))) => {
                turn.steps.push(TurnStep {
                    number: index as u32 + 1,
                    title: title(&task.title),
                    span: Some(span),
                    sequence,
                });
            }
            _ => self.is_step_a_guess = false,
        }
    }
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
