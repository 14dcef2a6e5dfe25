//! What the model is told about its plans, just before the next request.

use protocol::{PlanStatus, ToolOutcome};

use super::text::steps;
use crate::change::Change;
use crate::state::News;

const NOT_APPROVED: &str = "The plan is not approved yet. Do not carry it out unless you are told that it is approved.";

impl Change {
    /// The `ExitPlanMode` call gets its one result here. Any other news becomes a notice.
    pub(crate) fn tell_plan_news(&mut self) {
        let mut untold = self.state().untold.clone();
        if let Some(call) = self.state().plan_call.clone() {
            let index = untold.iter().position(|news| news.plan.call.as_ref() == Some(&call));
            let result = index.and_then(|index| describe(&untold.remove(index)));
            self.answer(call, ToolOutcome::Succeeded, result.unwrap_or_else(|| NOT_APPROVED.to_owned()));
        }
        untold.iter().filter_map(describe).for_each(|text| self.notice(text));
    }
}

fn describe(News { plan, input }: &News) -> Option<String> {
    let (verdict, label) = match plan.status() {
        PlanStatus::Pending | PlanStatus::Superseded => return None,
        PlanStatus::SetAside => (NOT_APPROVED.to_owned(), ""),
        PlanStatus::Approved => (approval(&plan.markdown), "The user's notes, which override the plan"),
        PlanStatus::Revised => (
            "The user did not approve the plan, and sent feedback. Plan mode is on. If they want changes, submit the \
             whole revised plan with ExitPlanMode. If they only ask a question, just answer it."
                .to_owned(),
            "The user's feedback",
        ),
        PlanStatus::Rejected => (
            "The user rejected the plan. Plan mode is on. Propose a different approach with ExitPlanMode.".to_owned(),
            "The user's reason",
        ),
        PlanStatus::Abandoned => {
            ("The user abandoned the plan and left plan mode. Never carry out that plan.".to_owned(), "The user said")
        }
    };
    Some(if input.is_empty() { verdict } else { format!("{verdict}\n\n{label}:\n{input}") })
}

fn approval(markdown: &str) -> String {
    let tasks = match steps(markdown).len() {
        0 => String::new(),
        count => format!(" Its numbered steps are your tasks 1 to {count}."),
    };
    format!(
        "The user approved the plan. Plan mode is off. Carry it out now.{tasks}\n\n<approved_plan>\n{markdown}\n</approved_plan>"
    )
}
