//! Rewind: files, the conversation or both go back to before a turn, or to before another rewind.

mod authors;
mod timeline;

use protocol::event::Kind;
use protocol::rewind::Target;
use protocol::{
    Ask, CheckpointCause, Conversation, DecideAsk, Event, Pause, PauseCause, PlanMarked,
    PlanStatus, Reason, Refusal, Restore, Restored, Rewind, RewindCause, Rewound, SetPlanMode,
    Span, Task, Turn, Verdict, standing_events,
};
use wording::phrase;

pub use self::authors::{Author, Start, Stretch, stretches};
pub(crate) use self::timeline::finished;
pub use self::timeline::timeline;
use crate::change::Change;
use crate::checkpoint::CheckpointJob;
use crate::state::State;

/// What a rewind would do.
#[derive(Clone, Debug, Default)]
pub struct Aim {
    /// Its span starts at nothing, until there is a checkpoint of how the files are now.
    pub restore: Option<Restore>,
    /// The event that it goes back to, or undoes.
    pub sequence: u64,
    /// The message that opened the turn.
    pub message: String,
    /// Where the conversation goes back to.
    before: Option<u64>,
    title: String,
    pub cause: RewindCause,
}

/// `log` is all of a session's events.
pub fn aim(log: &[Event], rewind: &Rewind) -> Result<Aim, Refusal> {
    let gone = |message: &str| Refusal::new(Reason::NotFound, message);
    match rewind.target {
        Some(Target::Turn(sequence)) if rewind.files || rewind.conversation => {
            let point = |(turn, message): (Turn, String)| {
                let step = turn
                    .steps
                    .into_iter()
                    .find(|step| step.sequence == sequence && !rewind.conversation);
                let of_turn =
                    (turn.sequence == sequence).then_some((turn.title, turn.span, message));
                of_turn.or(step.map(|step| (step.title, step.span, String::new())))
            };
            let (title, span, message) = timeline::turns(log)
                .into_iter()
                .find_map(point)
                .ok_or_else(|| gone(phrase!("The conversation has no such turn.")))?;
            let checkpoint = span.unwrap_or_default().before;
            if rewind.files && checkpoint.is_empty() {
                return Err(Refusal::new(
                    Reason::NotFound,
                    phrase!("That turn has no checkpoint, so only the conversation can go back."),
                ));
            }
            let restore = Restore {
                span: Some(Span::new("", checkpoint)),
                ..Restore::default()
            };
            let (restore, before) = (
                rewind.files.then_some(restore),
                rewind.conversation.then_some(sequence),
            );
            Ok(Aim {
                restore,
                sequence,
                message,
                before,
                title,
                cause: RewindCause::Turn,
            })
        }
        Some(Target::Undo(sequence)) => {
            let standing = standing_events(log).into_iter();
            let rewinds: Vec<(u64, &Rewound)> = standing
                .filter_map(|event| {
                    if let Some(Kind::Rewound(rewound)) = &event.kind {
                        Some((event.sequence, rewound))
                    } else {
                        None
                    }
                })
                .collect();
            let (_, done) = rewinds
                .iter()
                .find(|(at, _)| *at == sequence)
                .ok_or_else(|| gone(phrase!("The conversation has no such rewind.")))?;
            if rewinds.iter().any(|(_, later)| later.undoes == sequence) {
                return Err(Refusal::new(
                    Reason::AlreadySettled,
                    "That rewind was already undone.",
                ));
            }
            let outcome = log.iter().find_map(|event| match &event.kind {
                Some(Kind::Restored(restored)) if restored.sequence == sequence => {
                    Some(restored.checkpoint.clone())
                }
                _ => None,
            });
            let reverse = |restore: Restore| {
                let done = restore.span.clone().unwrap_or_default();
                let span = Some(Span::new("", &done.before));
                match outcome.filter(|checkpoint| !checkpoint.is_empty()) {
                    Some(outcome) => Restore {
                        span,
                        within: Some(Span::new(done.before, outcome)),
                        spared: None,
                        ..restore
                    },
                    // It was cut off, so all that it could have changed is meant.
                    None => Restore {
                        span,
                        within: restore.within.clone().or(Some(done)),
                        ..restore
                    },
                }
            };
            let (restore, before) = (
                done.restore.clone().map(reverse),
                done.conversation.as_ref().map(|_| done.since),
            );
            Ok(Aim {
                restore,
                sequence,
                before,
                cause: RewindCause::Undo,
                ..Aim::default()
            })
        }
        _ => Err(Refusal::new(
            Reason::Invalid,
            phrase!("A rewind needs a turn, and files, the conversation or both."),
        )),
    }
}

impl State {
    /// The card whose changes this command reverts, if it does. The command then needs `Facts::checkpoint`.
    pub fn reverted_by(&self, decision: &DecideAsk) -> Option<Ask> {
        let ask = self.open_ask(&decision.ask_id, false).ok()?;
        (decision.verdict() == Verdict::Deny && ask.past_span().is_some()).then_some(ask)
    }

    fn conversation(&self, before: u64) -> Conversation {
        let (plan, tasks, contract) = (
            self.shared.plan.clone(),
            self.shared.tasks.clone(),
            self.shared.contract.clone(),
        );
        let (approved, notes) = self.approved.clone().unzip();
        let news = self
            .untold
            .iter()
            .find(|news| news.plan.status().is_settled() && Some(&news.plan) == plan.as_ref());
        let (notes, plan_call, untold) = (
            notes.unwrap_or_default(),
            self.plan_call.clone(),
            news.map(|news| news.input.clone()),
        );
        Conversation {
            before,
            plan,
            tasks,
            contract,
            approved,
            notes,
            plan_call,
            untold,
        }
    }
}

impl Change {
    pub(crate) fn rewind(&mut self, rewind: &Rewind) -> Result<(), Refusal> {
        if self.shared().run != 0 || self.shared().restoring > 0 {
            return Err(Refusal::new(
                Reason::Busy,
                "The agent is working. Stop it or wait, then rewind.",
            ));
        }
        let log = std::mem::take(&mut self.facts.log);
        let Aim {
            mut restore,
            sequence,
            before,
            title,
            cause,
            ..
        } = aim(&log, rewind)?;
        restore
            .iter_mut()
            .flat_map(|restore| &mut restore.span)
            .for_each(|span| span.before.clone_from(&self.facts.checkpoint));
        let (since, undoes) = (
            self.next_sequence(),
            if cause == RewindCause::Undo {
                sequence
            } else {
                0
            },
        );
        let rewound = Rewound {
            since,
            restore,
            conversation: None,
            cause: cause.into(),
            title,
            undoes,
        };
        let Some(before) = before else {
            let is_revert = rewound
                .restore
                .as_ref()
                .is_some_and(|restore| !restore.rules.is_empty());
            self.emit(Kind::Rewound(rewound));
            self.correct_report(&log, sequence, is_revert);
            return Ok(());
        };

        let earlier = state_before(&log, before);
        self.supersede_plan();
        self.emit(Kind::Rewound(Rewound {
            conversation: Some(earlier.conversation(before)),
            ..rewound
        }));
        // Going back never lifts plan mode by surprise. Undoing that does.
        let enabled =
            earlier.shared.plan_mode || (self.shared().plan_mode && cause != RewindCause::Undo);
        if enabled != self.shared().plan_mode {
            self.emit(Kind::PlanModeSet(SetPlanMode { enabled }));
            if enabled {
                self.ask_about_jobs();
            }
        }
        // What was queued was written for a conversation that is gone, and so is any turn that was cut off.
        if self.shared().pause.is_some()
            || self.shared().inbox.iter().any(|item| item.is_from_user())
        {
            self.emit(Kind::Paused(Pause {
                cause: PauseCause::Rewound.into(),
                ..Pause::default()
            }));
        }
        // Under a new id, so that a decision that is still on its way to the old card cannot settle it.
        if let Some(mut plan) = earlier
            .shared
            .plan
            .filter(|plan| !plan.status().is_settled())
        {
            let decision = log
                .iter()
                .find(|event| event.sequence == before)
                .and_then(|event| event.kind.as_ref());
            if let Some(Kind::PlanMarked(PlanMarked {
                edited: Some(terms),
                ..
            })) = decision
            {
                plan.set_terms(terms.clone());
            }
            let status = if enabled {
                plan.status()
            } else {
                PlanStatus::SetAside
            };
            // Its call may have had its one result by then.
            let call = plan
                .call
                .clone()
                .filter(|call| earlier.plan_call.as_ref() == Some(call));
            self.register(
                protocol::Plan {
                    from_step: 0,
                    call,
                    ..plan
                },
                status,
            );
        }
        Ok(())
    }

    /// When only files go back to before this event, the steps and checks since then no longer stand.
    fn correct_report(&mut self, log: &[Event], sequence: u64, is_revert: bool) {
        let Some(plan_id) = self
            .shared()
            .contract
            .as_ref()
            .map(|contract| contract.plan_id.clone())
        else {
            return;
        };
        if !log
            .iter()
            .any(|event| event.sequence > sequence && matches!(event.kind, Some(Kind::Reported(_))))
        {
            return;
        }
        if let Some(mut list) = self
            .shared()
            .tasks
            .clone()
            .filter(|list| list.id == plan_id && !is_revert)
        {
            let then = state_before(log, sequence)
                .shared
                .tasks
                .filter(|then| then.id == plan_id)
                .unwrap_or_default();
            for (index, task) in list.tasks.iter_mut().enumerate() {
                task.set_status(
                    then.tasks
                        .get(index)
                        .map(Task::status)
                        .filter(|status| status.is_done())
                        .unwrap_or_default(),
                );
            }
            self.emit(Kind::TasksSet(list));
        }
        self.forget_checks();
        self.ask_for_checkpoint(CheckpointCause::Rewound, 0);
    }

    pub(crate) fn take_restored(&mut self, restored: Restored) {
        if matches!(self.state().chores.first(), Some(CheckpointJob::Restore(due, _)) if *due == restored.sequence)
        {
            self.emit(Kind::Restored(restored));
        }
    }

    /// The user may have changed files since, so it is never picked up again.
    pub(crate) fn give_up_restoring(&mut self) {
        for chore in self.state().chores.clone() {
            if let CheckpointJob::Restore(sequence, _) = chore {
                let error = phrase!(
                    "The host stopped while files were being restored, so some may not have been."
                )
                .to_owned();
                self.emit(Kind::Restored(Restored {
                    sequence,
                    error,
                    ..Restored::default()
                }));
            }
        }
    }
}

fn state_before(log: &[Event], sequence: u64) -> State {
    let mut state = State::default();
    log.iter()
        .take_while(|event| event.sequence < sequence)
        .for_each(|event| state.apply(event));
    state
}
