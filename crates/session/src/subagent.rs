//! `Agent`: a subagent has a history of its own, and its parent's plan mode and permissions.

use protocol::event::Kind;
use protocol::{
    Access, Call, InboxItem, RunOutcome, RunStarted, SessionCreated, Sharing, ToolCall,
    ToolDefinition, ToolKind, ToolOutcome, shorten,
};
use serde::Deserialize;
use serde_json::json;

use crate::change::Change;
use crate::permission::Clearance;
use crate::state::OpenCall;

/// Further calls wait for their turn.
pub(crate) const AT_ONCE: usize = 4;
const IN_ONE_RUN: usize = 50;
const SUBJECT_CHARS: usize = 80;
const REPORT_CHARS: usize = 30_000;

#[derive(Deserialize)]
struct Request {
    prompt: String,
    description: Option<String>,
    worktree: Option<bool>,
    /// How some models are used to asking for one.
    isolation: Option<String>,
}

pub(crate) fn tool() -> ToolDefinition {
    ToolDefinition {
        name: "Agent".to_owned(),
        kind: ToolKind::Agent.into(),
        sharing: Sharing::Redacted.into(),
        description: format!(
            "Hand a self-contained job, such as a wide search, to a subagent, and get its report. It sees only your \
             prompt, and may do only what you may. Up to {AT_ONCE} consecutive calls in one reply run side by side."
        ),
        schema: json!({"type": "object", "required": ["prompt"], "properties": {
            "prompt": {"type": "string", "description": "The whole job, and what to report."},
            "description": {"type": "string", "description": "A few words for the user."},
            "worktree": {"type": "boolean", "description":
                "Work on a new branch from HEAD, in a git worktree of its own. Not in plan mode."},
        }})
        .to_string(),
    }
}

pub(crate) fn subject(call: &Call) -> Option<String> {
    let Request {
        prompt,
        description,
        ..
    } = call.parse(serde_json::from_str).ok()?;
    let text = description
        .filter(|text| !text.trim().is_empty())
        .unwrap_or(prompt);
    Some(shorten(text.trim().lines().next()?, SUBJECT_CHARS))
}

/// Subagents go one level deep, and only the session's own agent talks to the user.
pub(crate) fn may_use(kind: ToolKind) -> bool {
    !matches!(
        kind,
        ToolKind::Agent
            | ToolKind::Question
            | ToolKind::Plan
            | ToolKind::Task
            | ToolKind::McpManager
    )
}

impl Change {
    pub(crate) fn delegate(&mut self, open: &OpenCall) -> Result<(), String> {
        let Request {
            prompt,
            worktree,
            isolation,
            ..
        } = open.request.parse(serde_json::from_str)?;
        if prompt.trim().is_empty() {
            return Err("A subagent needs a prompt.".to_owned());
        }
        if self.state().subagents_started >= IN_ONE_RUN {
            return Err(format!(
                "A turn can start {IN_ONE_RUN} subagents. Do the rest yourself."
            ));
        }
        if worktree != Some(true) && isolation.as_deref() != Some("worktree") {
            self.proceed(open, Clearance::Run(Access::Unspecified));
            self.start_subagent(&open.call.key, String::new());
        } else if self.in_plan_mode() {
            return Err(
                "Bad arguments for Agent: there can be no worktree in plan mode. Leave it out."
                    .to_owned(),
            );
        } else {
            self.proceed(open, self.clear_worktree(open));
        }
        Ok(())
    }

    pub(crate) fn enter_worktree(&mut self, call: ToolCall, worktree: Result<String, String>) {
        match worktree {
            _ if self.state().subagents.contains_key(&call.key) => {}
            Ok(path) => self.start_subagent(&call.key, path),
            Err(error) => self.answer(call, ToolOutcome::Failed, error),
        }
    }

    /// Gives their results to the calls whose subagents have ended. One with a worktree waits until that is tidied.
    pub(crate) fn collect_reports(&mut self) {
        for open in self.state().calls.clone() {
            let Some(subagent) = self.state().subagents.get(&open.call.key) else {
                continue;
            };
            if subagent.ending.is_some()
                && (subagent.shared.workspace.is_empty() || !self.may_remove_worktree(&open))
            {
                self.report_back(open.call, &worktree_note(&subagent.shared.workspace));
            }
        }
    }

    pub(crate) fn report_back(&mut self, call: ToolCall, note: &str) {
        let Some(subagent) = self.state().subagents.get(&call.key) else {
            return;
        };
        let ending = subagent.ending.clone().unwrap_or_default();
        let last_word = subagent
            .last_word
            .as_ref()
            .map_or("The subagent finished with no report.", |reply| &reply.text);
        let (outcome, report) = match ending.outcome() {
            RunOutcome::Finished => (ToolOutcome::Succeeded, shorten(last_word, REPORT_CHARS)),
            RunOutcome::Looping => (
                ToolOutcome::Failed,
                "The subagent went round in circles, and was stopped.".to_owned(),
            ),
            _ => (
                ToolOutcome::Failed,
                format!(
                    "The subagent failed, maybe with its job partly done: {}",
                    ending.error
                ),
            ),
        };
        self.answer(call, outcome, format!("{report}{note}"));
    }

    /// Ends the call's subagent, if it has one. Gives what the model must know about its worktree.
    pub(crate) fn cut_off_subagent(&mut self, key: &str, cause: RunOutcome) -> String {
        let Some(subagent) = self.state().subagents.get(key) else {
            return String::new();
        };
        let note = worktree_note(&subagent.shared.workspace);
        match subagent
            .last_word
            .as_ref()
            .filter(|_| subagent.ending.is_some())
        {
            Some(report) => {
                return format!(
                    "\n\nThe subagent had already reported:\n{}{note}",
                    shorten(&report.text, REPORT_CHARS)
                );
            }
            None if subagent.ending.is_some() => {}
            None => self.acting_for(Some(key.to_owned()), |change| {
                change.cut_off(cause, "", String::new())
            }),
        }
        note
    }

    fn start_subagent(&mut self, key: &str, worktree: String) {
        let request = self
            .state()
            .open_call(key)
            .and_then(|open| open.request.parse(serde_json::from_str).ok());
        let text = request
            .map(|request: Request| request.prompt)
            .unwrap_or_default();
        let planning = self.in_plan_mode();
        self.acting_for(Some(key.to_owned()), |change| {
            change.emit(Kind::Created(SessionCreated {
                workspace: worktree,
                ..SessionCreated::default()
            }));
            change.emit(Kind::RunStarted(RunStarted {
                planning,
                compacting: false,
            }));
            change.emit(Kind::ItemClaimed(InboxItem {
                id: key.to_owned(),
                text,
                ..InboxItem::default()
            }));
            change.start_step();
        });
    }
}

fn worktree_note(path: &str) -> String {
    if path.is_empty() {
        String::new()
    } else {
        format!("\n\n[Its worktree is still at {path}.]")
    }
}
