//! What the model is told about its plans, just before the next request.

use protocol::{Plan, PlanStatus, ToolOutcome};

use crate::change::Change;
use crate::state::News;

const NOT_APPROVED: &str =
    "The plan is not approved yet. Do not carry it out unless you are told that it is approved.";

impl Change {
    /// The `ExitPlanMode` call gets its one result here. Any other news becomes a notice.
    pub(crate) fn tell_plan_news(&mut self) {
        let mut untold = self.state().untold.clone();
        let means = if self.shared().abilities().runs_tools {
            ""
        } else {
            " with ExitPlanMode"
        };
        if let Some(call) = self.state().plan_call.clone() {
            let index = untold
                .iter()
                .rposition(|news| news.plan.call.as_ref() == Some(&call));
            let result = index.and_then(|index| describe(&untold.remove(index), means));
            self.answer(
                call,
                ToolOutcome::Succeeded,
                result.unwrap_or_else(|| NOT_APPROVED.to_owned()),
            );
        }
        untold
            .iter()
            .filter_map(|news| describe(news, means))
            .for_each(|text| self.notice(text));
        self.tell_notes();
    }

    pub(crate) fn tell_notes(&mut self) {
        self.state()
            .notes
            .clone()
            .into_iter()
            .for_each(|note| self.notice(note.text));
    }
}

/// `means` is how a plan is submitted, if the host has a tool for that.
fn describe(
    News {
        plan,
        input,
        is_edited,
    }: &News,
    means: &str,
) -> Option<String> {
    let (verdict, label) = match plan.status() {
        PlanStatus::Pending | PlanStatus::Superseded => return None,
        PlanStatus::SetAside => (NOT_APPROVED.to_owned(), ""),
        PlanStatus::Approved => (
            approval(plan, *is_edited),
            "The user's notes, which override the plan",
        ),
        PlanStatus::Revised => (
            format!(
                "The user did not approve the plan, and sent feedback. Plan mode is on. If they want changes, submit \
                 the whole revised plan{means}. If they only ask a question, just answer it."
            ),
            "The user's feedback",
        ),
        PlanStatus::Rejected => (
            format!(
                "The user rejected the plan. Plan mode is on. Propose a different approach{means}."
            ),
            "The user's reason",
        ),
        PlanStatus::Abandoned => (
            "The user abandoned the plan and left plan mode. Never carry out that plan.".to_owned(),
            "The user said",
        ),
    };
    let verdict = match *is_edited && plan.status() != PlanStatus::Approved {
        true => {
            format!(
                "{verdict}\n\nThe user edited the plan to this:\n<plan>\n{}\n</plan>",
                plan.terms().to_markdown()
            )
        }
        false => verdict,
    };
    Some(if input.is_empty() {
        verdict
    } else {
        format!("{verdict}\n\n{label}:\n{input}")
    })
}

fn approval(plan: &Plan, is_edited: bool) -> String {
    let tasks = match outline::steps(&plan.markdown).len() {
        0 => " It is your task 1.".to_owned(),
        count => format!(" Its numbered steps are your tasks 1 to {count}."),
    };
    let edits = if is_edited {
        " The user edited it first, so only this text counts."
    } else {
        ""
    };
    format!(
        "The user approved the plan. Plan mode is off. Carry it out now.{edits}{tasks}\n\n{}",
        obligations(plan)
    )
}

/// An approved plan, with what it will be held to.
pub(crate) fn obligations(plan: &Plan) -> String {
    let list = |lead: &str, entries: &[String]| match entries {
        [] => String::new(),
        entries => format!("\n\n{lead}\n- {}", entries.join("\n- ")),
    };
    let files = list(
        "Change only these files. A change to any other goes to the user, who may refuse it:",
        &plan.files,
    );
    let checks = list(
        "When you end your turn, these are run for you, and you are told if one fails:",
        &plan.checks,
    );
    format!(
        "<approved_plan>\n{}\n</approved_plan>{files}{checks}",
        plan.markdown
    )
}
