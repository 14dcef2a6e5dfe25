//! The points that a session can go back to: its turns, and within a turn its plan's steps.

use protocol::event::Kind;
use protocol::{
    CheckpointCause, Checkpointed, Event, InboxItem, PlanMarked, PlanStatus, Span, Task,
    TaskStatus, Timeline, ToolFinished, ToolKind, Turn, TurnStep, shorten, standing_events,
};

use crate::state::finished_call;

const TITLE_CHARS: usize = 100;
const TURNS: usize = 1000;

/// Returns the newest turns of a log.
pub fn timeline(log: &[Event]) -> Timeline {
    let turns = turns(log);
    let older = turns.len().saturating_sub(TURNS);
    Timeline {
        turns: turns
            .into_iter()
            .skip(older)
            .map(|opened| opened.turn)
            .collect(),
    }
}

/// A turn, with the message that opened it.
pub(super) struct OpenedTurn {
    pub turn: Turn,
    pub message: String,
}

pub(super) fn turns(log: &[Event]) -> Vec<OpenedTurn> {
    let mut reader = Reader::default();
    for event in standing_events(log) {
        reader.read(event);
    }
    reader.close_step(reader.current_task);
    reader.turns
}

#[derive(Default)]
struct Reader<'a> {
    turns: Vec<OpenedTurn>,
    plan_title: &'a str,
    newest_decision: Decision<'a>,
    tasks: &'a [Task],
    /// The index of the task that was set in progress last, while it still is.
    current_task: Option<usize>,
    /// What has changed since a task last began or ended.
    work: Option<Work>,
    /// The newest step has its work only because it was the next to be ticked off, and no tool has
    /// run since.
    is_step_a_guess: bool,
}

#[derive(Clone, Copy, Default)]
struct Decision<'a> {
    sequence: u64,
    is_approval: bool,
    /// What the user wrote with it.
    words: &'a str,
}

struct Work {
    /// The sequence number of the event of its first change.
    sequence: u64,
    span: Span,
}

impl<'a> Reader<'a> {
    fn read(&mut self, event: &'a Event) {
        match &event.kind {
            Some(Kind::PlanProposed(plan)) => self.plan_title = outline::title(&plan.markdown),
            Some(Kind::PlanMarked(marked)) => self.read_decision(event.sequence, marked),
            Some(Kind::CheckpointAsked(asked)) if asked.cause() == CheckpointCause::Turn => {
                self.start_turn(asked.turn, event.at);
            }
            Some(Kind::ItemClaimed(item)) if item.is_from_user() => {
                self.read_message(item, event.at)
            }
            Some(Kind::Checkpointed(taken)) => self.read_checkpoint(taken),
            Some(Kind::TasksSet(list)) => self.read_tasks(&list.tasks),
            _ => {
                if let Some(finished) = finished_call(event) {
                    self.read_call(event.sequence, finished);
                }
            }
        }
    }

    fn read_decision(&mut self, sequence: u64, marked: &'a PlanMarked) {
        if let Some(terms) = &marked.edited {
            self.plan_title = outline::title(&terms.markdown);
        }
        let marker = marked.marker.as_ref();
        self.newest_decision = Decision {
            sequence,
            is_approval: marker.is_some_and(|marker| marker.status() == PlanStatus::Approved),
            words: &marked.input,
        };
    }

    fn start_turn(&mut self, sequence: u64, at: i64) {
        self.close_step(self.current_task);
        self.is_step_a_guess = false;

        let mut decision = Decision::default();
        if self.newest_decision.sequence == sequence {
            decision = self.newest_decision;
        }
        let is_named_after_plan = decision.is_approval || decision.words.is_empty();
        let turn = Turn {
            sequence,
            title: title(if is_named_after_plan {
                self.plan_title
            } else {
                decision.words
            }),
            at,
            is_execution: decision.is_approval,
            ..Turn::default()
        };
        self.turns.push(OpenedTurn {
            turn,
            message: decision.words.to_owned(),
        });
    }

    /// All that opens a turn is in its first commit, so a message from a later time did not.
    fn read_message(&mut self, item: &InboxItem, at: i64) {
        if let Some(opened) = self.turns.last_mut()
            && opened.turn.at == at
            && opened.turn.sequence != self.newest_decision.sequence
        {
            opened.turn.title = title(&item.text);
            opened.message.clone_from(&item.text);
        }
    }

    fn read_checkpoint(&mut self, taken: &Checkpointed) {
        let asked = taken.asked.unwrap_or_default();
        if taken.id.is_empty() || asked.cause() == CheckpointCause::Rewound {
            return;
        }
        if asked.turn == 0 {
            self.extend_turn_to(&taken.id);
        } else if let Some(opened) = self
            .turns
            .iter_mut()
            .rfind(|opened| opened.turn.sequence == asked.turn)
        {
            opened.turn.span = Some(Span::new(&taken.id, &taken.id));
        }
    }

    fn read_call(&mut self, sequence: u64, finished: &ToolFinished) {
        if finished
            .call
            .as_ref()
            .is_none_or(|call| call.kind() != ToolKind::Task)
        {
            self.is_step_a_guess = false;
        }
        let Some(span) = finished.span.as_ref().filter(|span| !span.is_empty()) else {
            return;
        };
        if finished.has_changed_files() {
            match &mut self.work {
                Some(work) => work.span.after.clone_from(&span.after),
                None => {
                    self.work = Some(Work {
                        sequence,
                        span: span.clone(),
                    })
                }
            }
        }
        self.extend_turn_to(&span.after);
    }

    /// Work belongs to the task that was in progress. With none, it belongs to the next that is
    /// ticked off, unless several are ticked off together: then nothing says which it was for.
    fn read_tasks(&mut self, tasks: &'a [Task]) {
        let begun = self.newly(tasks, TaskStatus::InProgress);
        let ended = self.newly(tasks, TaskStatus::Completed);
        let still_current = self.current_task.filter(|index| {
            tasks
                .get(*index)
                .is_some_and(|task| task.status() == TaskStatus::InProgress)
        });

        if self.current_task.is_some() {
            if !begun.is_empty() || still_current.is_none() {
                self.close_step(self.current_task);
            }
        } else if !ended.is_empty() {
            self.guess_step(&ended);
        }

        if !begun.is_empty() {
            self.is_step_a_guess = false;
        }
        self.current_task = begun.first().copied().or(still_current);
        self.tasks = tasks;
    }

    /// Takes tasks that were ticked off without ever being in progress.
    fn guess_step(&mut self, ended: &[usize]) {
        if self.work.is_some() {
            let only = match ended {
                [only] => Some(*only),
                _ => None,
            };
            self.is_step_a_guess = only.is_some();
            self.close_step(only);
        } else if self.is_step_a_guess {
            // The model is ticking its tasks off in a row, so the guess was unfounded.
            self.is_step_a_guess = false;
            if let Some(opened) = self.turns.last_mut() {
                opened.turn.steps.pop();
            }
        }
    }

    /// Returns the indexes of the tasks that have `status` now, and did not have it before.
    fn newly(&self, tasks: &[Task], status: TaskStatus) -> Vec<usize> {
        let mut indexes = Vec::new();
        for (index, task) in tasks.iter().enumerate() {
            let old_status = self.tasks.get(index).map(Task::status);
            if task.status() == status && old_status != Some(status) {
                indexes.push(index);
            }
        }
        indexes
    }

    fn extend_turn_to(&mut self, checkpoint: &str) {
        if let Some(span) = self
            .turns
            .last_mut()
            .and_then(|opened| opened.turn.span.as_mut())
        {
            checkpoint.clone_into(&mut span.after);
        }
    }

    /// Gives the work so far to the task with this index. With no index, it goes to no step.
    fn close_step(&mut self, index: Option<usize>) {
        if let Some(work) = self.work.take()
            && let Some(index) = index
            && let Some(task) = self.tasks.get(index)
            && let Some(opened) = self.turns.last_mut()
        {
            opened.turn.steps.push(TurnStep {
                number: index as u32 + 1,
                title: title(&task.title),
                span: Some(work.span),
                sequence: work.sequence,
            });
        } else {
            self.is_step_a_guess = false;
        }
    }
}

fn title(text: &str) -> String {
    shorten(text.trim().lines().next().unwrap_or_default(), TITLE_CHARS)
}
