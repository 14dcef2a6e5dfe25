//! The bookkeeping for contracts, checkpoints and rewinds, as events change it.

use protocol::event::Kind;
use protocol::{
    Ask, AskSettled, Call, Check, Concluding, Event, Restored, RewindCause, Rewound, ToolCall,
    ToolKind, Verdict, shorten,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::checkpoint::CheckpointJob;
use crate::reply::{SAID_NOTHING, WROTE_A_CALL};
use crate::rewind::finished;
use crate::state::{OpenCall, Stage, State};

const CHECK_SECONDS: u32 = 600;
const PATHS_TOLD_CHARS: usize = 2000;

/// Of the newest run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Progress {
    /// No message opened it, or it has changed files or tasks.
    pub is_work: bool,
    /// The model has said that it is done.
    pub is_concluding: bool,
    /// How often it was sent back to a failed check.
    pub returns: u32,
    /// The checks are being run again, because files changed after they had run.
    pub is_rechecking: bool,
    /// The user has denied a check and said why, and the model has made no call since.
    pub is_answering_denial: bool,
    /// How often in a row the model has been told that its reply was no reply.
    pub reminders: u32,
}

/// Something to tell the model before its next request.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Note {
    pub text: String,
    pub has_users_words: bool,
}

impl State {
    pub(crate) fn track(&mut self, event: &Event) {
        if let Some(finished) = finished(event) {
            self.progress.is_work |=
                finished.has_changed_files() || finished.lines_added + finished.lines_removed > 0;
            self.is_unwatched =
                (self.is_unwatched && finished.span.is_none()) || self.job_ids().count() > 0;
            self.has_job_run_in_plan_mode &= finished.span.is_none();
        }
        self.has_job_run_in_plan_mode &= !matches!(event.kind, Some(Kind::Checkpointed(_)));
        self.has_job_run_in_plan_mode |= self.has_job_in_plan_mode();
        match &event.kind {
            Some(Kind::RunStarted(_)) => {
                self.progress = Progress {
                    is_work: true,
                    ..Progress::default()
                }
            }
            Some(Kind::ItemClaimed(item)) if item.is_from_user() && self.guard.is_new() => {
                self.progress.is_work = self
                    .untold
                    .iter()
                    .any(|news| Some(&news.plan) == self.approved.as_ref().map(|(plan, _)| plan));
            }
            Some(Kind::TasksSet(_)) => self.progress.is_work = true,
            Some(Kind::Noticed(notice)) => {
                self.progress.reminders +=
                    u32::from([SAID_NOTHING, WROTE_A_CALL].contains(&notice.text.as_str()));
                self.notes.retain(|note| note.text != notice.text);
            }
            Some(Kind::Replied(replied)) if !replied.calls.is_empty() => {
                self.progress.reminders = 0;
                self.progress.is_answering_denial = false;
            }
            Some(Kind::StepStarted(started)) if !self.is_compacting && !started.continues => {
                let has_failed = self
                    .shared
                    .contract
                    .iter()
                    .flat_map(|contract| &contract.checks)
                    .any(Check::has_failed);
                self.progress.returns +=
                    u32::from(std::mem::take(&mut self.progress.is_concluding) && has_failed);
                self.notes.clear();
            }
            Some(Kind::Concluding(concluding)) => self.open_checks(concluding, event.sequence),
            Some(Kind::CheckpointAsked(asked)) => self
                .chores
                .push(CheckpointJob::Checkpoint(event.sequence, *asked)),
            Some(Kind::Checkpointed(taken)) if taken.asked.is_none() => {
                self.progress.is_work = true
            }
            Some(Kind::Checkpointed(taken)) => {
                self.chores.drain(..self.chores.len().min(1));
                self.is_unwatched = taken.id.is_empty() || self.job_ids().count() > 0;
            }
            Some(Kind::Restored(restored)) => {
                self.note_restored(restored);
                self.chores.retain(
                    |chore| !matches!(chore, CheckpointJob::Restore(due, _) if *due == restored.sequence),
                );
            }
            Some(Kind::Uncovered(uncovered)) => {
                self.is_unwatched |= !uncovered.error.is_empty();
                self.uncovered = uncovered.clone();
            }
            Some(Kind::ContextCleared(_)) => (self.plan_call, self.last_word) = (None, None),
            Some(Kind::Rewound(rewound)) => self.go_back(rewound, event.sequence),
            _ => {}
        }
    }

    pub(crate) fn note_revert(&mut self, ask: &Ask, settled: &AskSettled) {
        let Some(amendment) = ask
            .amendment()
            .filter(|_| ask.past_span().is_some() && settled.verdict() == Verdict::Deny)
        else {
            return;
        };
        let cause = match amendment.while_planning {
            true => "changed while plan mode was on",
            false => "are not in the approved plan, and changed while a command ran",
        };
        let until = if amendment.while_planning {
            " while you plan"
        } else {
            ""
        };
        let mut text = format!(
            "These files {cause}. The user refused that, and they were put back as they were. Do not change them \
             again{until}:\n{}",
            shorten(&amendment.paths.join("\n"), PATHS_TOLD_CHARS)
        );
        let has_users_words = !settled.input.is_empty();
        if has_users_words {
            text += &format!("\n\nThe user's reason:\n{}", settled.input);
        }
        let note = Note {
            text,
            has_users_words,
        };
        self.subagents
            .get_mut(&ask.subagent_key)
            .into_iter()
            .for_each(|subagent| subagent.notes.push(note.clone()));
        self.notes.push(note);
    }

    /// The reason is in the history, but the model made no call for a check, so nothing else would lead to a request.
    pub(crate) fn note_denied_check(&mut self, ask: &Ask, settled: &AskSettled) {
        let is_check = ask
            .call
            .as_ref()
            .is_some_and(|call| call.kind() == ToolKind::Check);
        let Some(approval) = ask
            .approval()
            .filter(|_| is_check && ask.past_span().is_none())
        else {
            return;
        };
        if settled.verdict() == Verdict::Deny && !settled.input.is_empty() {
            let text = format!(
                "The user gave a reason for denying the check `{}`. Take it into account.",
                approval.subject
            );
            self.notes.push(Note {
                text,
                has_users_words: true,
            });
            self.progress.is_answering_denial = true;
        }
    }

    fn note_restored(&mut self, restored: &Restored) {
        if !restored.error.is_empty() {
            let text = format!("Not every file could be put back:\n{}", restored.error);
            self.notes.push(Note {
                text,
                has_users_words: false,
            });
        }
        if !restored.left.is_empty() {
            let more = restored.left_count as usize - restored.left.len();
            let text = format!(
                "These files were not put back, and stay as they were just before. They hold work that this conversation may \
                 not show, so read them before you rely on them:\n{}{}",
                restored.left.join("\n"),
                if more > 0 {
                    format!("\nand {more} more")
                } else {
                    String::new()
                }
            );
            self.notes.push(Note {
                text,
                has_users_words: false,
            });
        }
    }

    fn open_checks(&mut self, Concluding { checks }: &Concluding, sequence: u64) {
        let open = |(index, command): (usize, &String)| {
            let (key, name, subject) = (
                format!("{sequence}.{index}"),
                "Check".to_owned(),
                command.clone(),
            );
            let arguments =
                json!({"command": command, "timeout_seconds": CHECK_SECONDS}).to_string();
            OpenCall {
                call: ToolCall {
                    key,
                    name,
                    kind: ToolKind::Check.into(),
                    subject,
                    ..ToolCall::default()
                },
                request: Call {
                    name: "Bash".to_owned(),
                    arguments,
                    ..Call::default()
                },
                stage: Stage::Due,
                approved: None,
            }
        };
        (self.calls, self.reply_sequence) =
            (checks.iter().enumerate().map(open).collect(), sequence);
        self.progress.is_rechecking = std::mem::replace(&mut self.progress.is_concluding, true);
    }

    fn go_back(&mut self, rewound: &Rewound, sequence: u64) {
        self.chores.extend(
            rewound
                .restore
                .clone()
                .map(|restore| CheckpointJob::Restore(sequence, restore)),
        );
        if let Some(conversation) = rewound.conversation.clone() {
            (self.approved, self.plan_call) = (
                conversation.approved.map(|plan| (plan, conversation.notes)),
                conversation.plan_call,
            );
            (self.last_word, self.revising, self.untold, self.notes) =
                (None, false, Vec::new(), Vec::new());
            self.unheard.clear();
            conversation
                .untold
                .into_iter()
                .for_each(|input| self.tell(input, false));
        }
        let text = match (rewound.cause(), &rewound.restore, &rewound.conversation) {
            (RewindCause::Revert, ..) | (_, Some(_), Some(_)) => return,
            (_, Some(_), None) => {
                "The user took files back to another state. Read a file again before you rely on it."
            }
            (_, None, _) => {
                "Files may have changed in ways that this conversation does not show. Read a file again before you rely on it."
            }
        };
        self.notes.retain(|note| note.text != text);
        self.notes.push(Note {
            text: text.to_owned(),
            has_users_words: false,
        });
    }
}
