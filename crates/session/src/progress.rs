//! The bookkeeping for contracts, checkpoints and rewinds, as events change it.

use protocol::event::Kind;
use protocol::{
    Ask, AskSettled, Call, Check, Concluding, Event, RewindCause, Rewound, ToolCall, ToolKind, Verdict, shorten,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::checkpoint::Chore;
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
            let has_changed = finished.span.as_ref().is_some_and(|span| !span.is_empty());
            self.progress.is_work |= has_changed || finished.lines_added + finished.lines_removed > 0;
            self.is_unwatched = (self.is_unwatched && finished.span.is_none()) || self.job_ids().count() > 0;
        }
        match &event.kind {
            Some(Kind::RunStarted(_)) => self.progress = Progress { is_work: true, ..Progress::default() },
            Some(Kind::ItemClaimed(item)) if item.is_from_user() && self.guard.is_new() => {
                self.progress.is_work =
                    self.untold.iter().any(|news| Some(&news.plan) == self.approved.as_ref().map(|(plan, _)| plan));
            }
            Some(Kind::TasksSet(_)) => self.progress.is_work = true,
            Some(Kind::Noticed(notice)) => self.notes.retain(|note| note.text != notice.text),
            Some(Kind::StepStarted(started)) if !self.is_compacting && !started.continues => {
                let has_failed =
                    self.shared.contract.iter().flat_map(|contract| &contract.checks).any(Check::has_failed);
                self.progress.returns += u32::from(std::mem::take(&mut self.progress.is_concluding) && has_failed);
                self.notes.clear();
            }
            Some(Kind::Concluding(concluding)) => self.open_checks(concluding, event.sequence),
            Some(Kind::CheckpointAsked(asked)) => self.chores.push(Chore::Checkpoint(event.sequence, *asked)),
            Some(Kind::Checkpointed(taken)) if taken.asked.is_none() => self.progress.is_work = true,
            Some(Kind::Checkpointed(taken)) => {
                self.chores.drain(..self.chores.len().min(1));
                self.is_unwatched = taken.id.is_empty() || self.job_ids().count() > 0;
            }
            Some(Kind::Restored(restored)) => {
                let text = format!("Not every file could be put back:\n{}", restored.error);
                self.notes.extend((!restored.error.is_empty()).then_some(Note { text, has_users_words: false }));
                self.chores.retain(|chore| !matches!(chore, Chore::Restore(due, _) if *due == restored.sequence));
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
        let Some(amendment) =
            ask.amendment().filter(|_| ask.past_span().is_some() && settled.verdict() == Verdict::Deny)
        else {
            return;
        };
        let cause = match amendment.while_planning {
            true => "changed while plan mode was on",
            false => "are not in the approved plan, and changed while a command ran",
        };
        let until = if amendment.while_planning { " while you plan" } else { "" };
        let mut text = format!(
            "These files {cause}. The user refused that, and they were put back as they were. Do not change them \
             again{until}:\n{}",
            shorten(&amendment.paths.join("\n"), PATHS_TOLD_CHARS)
        );
        let has_users_words = !settled.input.is_empty();
        if has_users_words {
            text += &format!("\n\nThe user's reason:\n{}", settled.input);
        }
        let note = Note { text, has_users_words };
        self.subagents.get_mut(&ask.subagent_key).into_iter().for_each(|subagent| subagent.notes.push(note.clone()));
        self.notes.push(note);
    }

    fn open_checks(&mut self, Concluding { checks }: &Concluding, sequence: u64) {
        let open = |(index, command): (usize, &String)| {
            let (key, name, subject) = (format!("{sequence}.{index}"), "Check".to_owned(), command.clone());
            let arguments = json!({"command": command, "timeout_seconds": CHECK_SECONDS}).to_string();
            OpenCall {
                call: ToolCall { key, name, kind: ToolKind::Check.into(), subject, ..ToolCall::default() },
                request: Call { name: "Bash".to_owned(), arguments, ..Call::default() },
                stage: Stage::Due,
                approved: None,
            }
        };
        (self.calls, self.reply_sequence) = (checks.iter().enumerate().map(open).collect(), sequence);
        self.progress.is_concluding = true;
    }

    fn go_back(&mut self, rewound: &Rewound, sequence: u64) {
        self.chores.extend(rewound.restore.clone().map(|restore| Chore::Restore(sequence, restore)));
        if let Some(conversation) = rewound.conversation.clone() {
            (self.approved, self.plan_call) =
                (conversation.approved.map(|plan| (plan, conversation.notes)), conversation.plan_call);
            (self.last_word, self.revising, self.untold, self.notes) = (None, false, Vec::new(), Vec::new());
            self.unheard.clear();
            conversation.untold.into_iter().for_each(|input| self.tell(input, false));
        }
        let text = match (rewound.cause(), &rewound.restore, &rewound.conversation) {
            (RewindCause::Revert, ..) | (_, Some(_), Some(_)) => return,
            (_, Some(_), None) => "The user took files back to another state. Read a file again before you rely on it.",
            (_, None, _) => {
                "Files may have changed in ways that this conversation does not show. Read a file again before you rely on it."
            }
        };
        self.notes.retain(|note| note.text != text);
        self.notes.push(Note { text: text.to_owned(), has_users_words: false });
    }
}
