//! How a plan comes to be: by `ExitPlanMode`, from a plain reply, or offered again after a question.

use protocol::event::Kind;
use protocol::limits::check_size;
use protocol::{
    Call, GatewayMarker, PauseCause, Plan, PlanMarked, PlanStatus, Reason, Refusal, RunEnded,
    RunOutcome, Sharing, Terms, ToolCall, ToolDefinition, ToolKind,
};
use serde::Deserialize;
use serde_json::json;
use wording::phrase;

use super::terms::tidy;
use crate::change::Change;

#[derive(Deserialize)]
struct Submission {
    plan: String,
    files: Option<List>,
    checks: Option<List>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "files and checks must be arrays of strings")]
enum List {
    Entries(Vec<String>),
    /// Some models send the array's JSON as a string, and some a line for each entry.
    Text(String),
}

impl List {
    fn entries(self) -> Vec<String> {
        match self {
            Self::Entries(entries) => entries,
            Self::Text(text) => {
                serde_json::from_str(&text).unwrap_or(text.lines().map(str::to_owned).collect())
            }
        }
    }
}

pub(crate) fn tool() -> ToolDefinition {
    let plan = json!({"type": "string", "description": "Markdown: a title, a short summary and numbered steps."});
    let list = |description: &str| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let files = list(
        "Every path or glob that will be changed, created or deleted, relative to the workspace.",
    );
    let checks = list(
        "Shell commands that exit with 0 once the work is done. They are run for you at the end.",
    );
    ToolDefinition {
        name: "ExitPlanMode".to_owned(),
        kind: ToolKind::Plan.into(),
        sharing: Sharing::Conversation.into(),
        description: "Submit your plan for the user's approval. This ends your turn; the result is their decision."
            .to_owned(),
        schema: json!({"type": "object", "required": ["plan"], "properties": {"plan": plan, "files": files, "checks": checks}}).to_string(),
    }
}

impl Change {
    /// Registers the plan and ends the run. The call's result waits for the next model request.
    pub(crate) fn submit_plan(&mut self, call: &ToolCall, request: &Call) -> Result<(), String> {
        if !self.state().planning && !self.shared().plan_mode {
            return Err(
                "Plan mode is off, so there is no plan to submit. Carry on with the work."
                    .to_owned(),
            );
        }
        if self.state().calls.len() > 1 {
            return Err("A later plan in the same reply replaced this one.".to_owned());
        }
        let Submission {
            plan,
            files,
            checks,
        } = request.parse(serde_json::from_str)?;
        let [files, checks] =
            [files, checks].map(|list| list.map(List::entries).unwrap_or_default());
        let Terms {
            markdown,
            files,
            checks,
        } = tidy(
            Terms {
                markdown: plan,
                files,
                checks,
            },
            &self.shared().workspace,
        )?;
        self.propose(Plan {
            markdown,
            files,
            checks,
            call: Some(call.clone()),
            ..Plan::default()
        });
        self.emit(Kind::RunEnded(RunEnded::default()));
        Ok(())
    }

    /// Ends the run with the plan of an agent that asks to leave its own plan mode, which it may have entered unasked.
    pub(crate) fn take_plan(&mut self, markdown: String, from_step: u64) {
        match tidy(
            Terms {
                markdown,
                ..Terms::default()
            },
            "",
        ) {
            Err(cause) => self.cut_off(RunOutcome::Failed, "", cause),
            Ok(Terms { markdown, .. }) => {
                self.set_plan_mode(self.shared().plan_mode || !self.state().planning);
                self.propose(Plan {
                    markdown,
                    from_step,
                    ..Plan::default()
                });
                self.emit(Kind::RunEnded(RunEnded::default()));
            }
        }
    }

    /// Ends a planning run whose last reply was plain text.
    pub(crate) fn finish_planning(&mut self) {
        let reply = self.state().last_word.clone().unwrap_or_default();
        if check_size(&reply.text).is_ok() && outline::looks_like_plan(&reply.text) {
            self.propose(Plan {
                markdown: reply.text,
                from_step: reply.step,
                ..Plan::default()
            });
            return self.emit(Kind::RunEnded(RunEnded::default()));
        }
        // The feedback was only a question, so the plan that it closed is still the best there is.
        if let Some(plan) = self.shared().plan.clone().filter(|_| self.state().revising) {
            self.register(
                Plan {
                    from_step: 0,
                    call: None,
                    ..plan
                },
                PlanStatus::SetAside,
            );
        }
        let offered_step = if self.shared().plan_mode {
            reply.step
        } else {
            0
        };
        self.emit(Kind::RunEnded(RunEnded {
            offered_step,
            ..RunEnded::default()
        }));
    }

    pub(crate) fn use_as_plan(&mut self, step: u64) -> Result<(), Refusal> {
        let is_offered = step != 0 && step == self.shared().offered_step;
        let Some(reply) = self.state().last_word.clone().filter(|_| is_offered) else {
            return Err(Refusal::new(
                Reason::NotFound,
                phrase!("Only the newest reply in plan mode can be used as a plan."),
            ));
        };
        check_size(&reply.text)?;
        self.propose(Plan {
            markdown: reply.text,
            from_step: step,
            ..Plan::default()
        });
        Ok(())
    }

    fn propose(&mut self, plan: Plan) {
        let revision = match &self.shared().plan {
            Some(last)
                if !matches!(last.status(), PlanStatus::Approved | PlanStatus::Abandoned) =>
            {
                last.revision + 1
            }
            _ => 1,
        };
        // The user closed the pill while this was being written.
        let status = if self.shared().plan_mode {
            PlanStatus::Pending
        } else {
            PlanStatus::SetAside
        };
        self.register(Plan { revision, ..plan }, status);
    }

    pub(crate) fn supersede_plan(&mut self) {
        if self
            .shared()
            .plan
            .as_ref()
            .is_some_and(|last| !last.status().is_settled())
        {
            self.mark_plan(PlanStatus::Superseded, PlanMarked::default());
        }
    }

    /// A session has one open plan. A new one supersedes it.
    pub(crate) fn register(&mut self, plan: Plan, status: PlanStatus) {
        self.supersede_plan();
        let plan_id = self.next_card_id();
        self.emit(Kind::PlanProposed(Plan {
            marker: Some(GatewayMarker::new(plan_id, status)),
            ..plan
        }));
        if status == PlanStatus::SetAside {
            self.pause(PauseCause::PlanSetAside, false);
        }
    }
}
