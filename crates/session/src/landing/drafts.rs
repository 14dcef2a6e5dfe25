//! The commit message, the branch name and the pull request, drafted from the plan and from what
//! became of it.

use protocol::{Check, CheckOutcome, Contract, Plan, TaskList, TaskStatus, shorten};

use super::BODY_CHARS;
use crate::branch_name;
use crate::state::State;

/// Git's own advice for the first line of a message.
const SUBJECT_CHARS: usize = 72;

/// The checks' results get the rest of a pull request's room.
const PLAN_CHARS: usize = BODY_CHARS * 2 / 3;
const CHECK_CHARS: usize = 200;

/// The texts that a landing has unless the user edits them.
#[derive(Clone, Debug, PartialEq)]
pub struct Drafts {
    pub message: String,
    pub branch: String,
    pub title: String,
    pub body: String,
}

impl Drafts {
    /// Drafts the texts from the plan that was approved last, or else from the session's title.
    pub fn of(state: &State) -> Self {
        let session = state.shared();
        let Some(approved) = &state.plans.approved else {
            let title = shorten(&session.title, SUBJECT_CHARS);
            return Self {
                message: title.clone(),
                branch: branch_name(&title),
                title,
                body: String::new(),
            };
        };

        let plan = &approved.plan;
        let heading = outline::heading(&plan.markdown);
        let title = shorten(heading.as_ref().unwrap_or(&session.title), SUBJECT_CHARS);
        let steps = session.tasks.as_ref().filter(|list| list.id == plan.id());
        let checks = session.contract.as_ref().map(describe_checks);
        Self {
            message: paragraphs(&[&title, &steps.map(finished_steps).unwrap_or_default()]),
            branch: branch_name(&title),
            body: paragraphs(&[
                &without_title(plan),
                &steps.map(skipped_steps).unwrap_or_default(),
                &checks.unwrap_or_default(),
            ]),
            title,
        }
    }
}

fn finished_steps(list: &TaskList) -> String {
    let lines: Vec<String> = list
        .tasks
        .iter()
        .filter(|task| task.status() == TaskStatus::Completed)
        .map(|task| format!("- {}", task.title.replace("**", "")))
        .collect();
    lines.join("\n")
}

fn skipped_steps(list: &TaskList) -> String {
    let lines: Vec<String> = list
        .skipped()
        .map(|task| format!("- {}", task.title))
        .collect();
    if lines.is_empty() {
        return String::new();
    }
    format!("## Skipped\n\n{}", lines.join("\n"))
}

fn without_title(plan: &Plan) -> String {
    let text = plan.markdown.trim();
    let rest = match text.split_once('\n') {
        Some((first_line, rest)) if first_line.starts_with('#') => rest,
        _ => text,
    };
    shorten(rest.trim(), PLAN_CHARS)
}

fn describe_checks(contract: &Contract) -> String {
    if contract.checks.is_empty() {
        return String::new();
    }
    let lines: Vec<String> = contract
        .checks
        .iter()
        .map(|check| describe_check(check, contract.is_out_of_date))
        .collect();
    format!("## Checks\n\n{}", lines.join("\n"))
}

fn describe_check(check: &Check, is_out_of_date: bool) -> String {
    let result = match check.outcome() {
        CheckOutcome::Waived => "was waived",
        CheckOutcome::Passed if !is_out_of_date => "passed",
        CheckOutcome::Failed if !is_out_of_date => "failed",
        _ => "has not run on these files",
    };

    // Code in Markdown ends at the first run of backticks that is as long as its opening one.
    let command = shorten(&check.command, CHECK_CHARS).replace('\n', " ");
    if command.contains('`') {
        let ticks = "`".repeat(command.matches('`').count() + 1);
        return format!("- {ticks} {command} {ticks} {result}");
    }
    format!("- `{command}` {result}")
}

fn paragraphs(texts: &[&str]) -> String {
    let texts: Vec<&str> = texts
        .iter()
        .copied()
        .filter(|text| !text.is_empty())
        .collect();
    texts.join("\n\n")
}
