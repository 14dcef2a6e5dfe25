//! The text of what waits for the user: in full, and with nothing invisible in it.

use api::{Approval, Plan, PlanStatus, Question, RehearsalOutcome, Session};
use client::ask::reveal;
use protocol::Terms;

use super::form::form_card;

/// A terminal has no box to tick for each command, so approving there grants none of them.
const COMMANDS_WILL_ASK: &str = "Approving here does not grant the commands that run outside the \
                                 sandbox. Each will ask when it runs.";

const TERMS_ARE_PROPOSED: &str = "The agent listed no files or checks, so these are proposed from \
    the plan's text. Look at them before you approve.";

/// Returns the oldest approval that waits, or else the question, or else the pending plan.
pub(super) fn waiting_card(session: &Session) -> Option<String> {
    if let Some(approval) = session.approvals.first() {
        return Some(approval_card(approval));
    }
    if let Some(question) = &session.question {
        return Some(question_card(question));
    }
    match &session.plan {
        Some(plan) if plan.status == PlanStatus::Pending => Some(plan_card(plan)),
        _ => None,
    }
}

pub(super) fn approval_card(approval: &Approval) -> String {
    let mut parts = vec![approval_title(approval)];
    if let Some(amendment) = &approval.amendment {
        parts.extend_from_slice(&amendment.paths);
    }
    match &approval.connection {
        Some(connection) => {
            parts.push(format!("{}:{}", connection.domain, connection.port));
            // The title already names an agent that has no call open.
            if connection.command != approval.tool || !connection.agent {
                parts.push(format!("$ {}", indent(&connection.command)));
            }
        }
        // The subject of an amendment may be its one path.
        None if parts.contains(&approval.subject) => {}
        None => parts.push(approval.subject.clone()),
    }
    parts.push(approval.reason.clone());
    parts.extend(approval.diff.clone());
    if let Some(request) = &approval.request
        && !request.uses.commands.is_empty()
    {
        parts.push(COMMANDS_WILL_ASK.to_owned());
    }
    join_parts(parts)
}

fn approval_title(approval: &Approval) -> String {
    if let Some(connection) = &approval.connection {
        if connection.agent {
            return format!("{} waits to connect to:", approval.tool);
        }
        return "A running command waits to connect to:".to_owned();
    }
    if approval.request.is_some() {
        return "The agent asks to amend the plan:".to_owned();
    }
    if approval.job.is_some() {
        return "A job has more access than the session now gives. Denying ends it:".to_owned();
    }
    if let Some(amendment) = &approval.amendment {
        let title = if amendment.while_planning {
            "Changed while the agent was planning. Denying reverts it:"
        } else if amendment.done {
            "Changed outside the plan. Denying reverts it:"
        } else {
            "A change outside the plan:"
        };
        return title.to_owned();
    }
    match approval.access {
        Some(access) => format!("{}, with {access} access:", approval.tool),
        None => format!("{}:", approval.tool),
    }
}

fn question_card(question: &Question) -> String {
    if let Some(form) = &question.form {
        return form_card(question, form);
    }
    let mut parts = vec![question.text.clone()];
    for choice in &question.choices {
        parts.push(format!("- {choice}"));
    }
    join_parts(parts)
}

fn plan_card(plan: &Plan) -> String {
    let terms = Terms {
        markdown: plan.markdown.clone(),
        files: plan.files.clone(),
        checks: plan.checks.clone(),
        uses: Some((&plan.uses).into()),
    };
    let mut text = terms.to_markdown();
    if plan.terms_proposed {
        text.push_str(&format!("\n\n{TERMS_ARE_PROPOSED}"));
    }
    if !plan.uses.commands.is_empty() {
        text.push_str(&format!("\n\n{COMMANDS_WILL_ASK}"));
    }

    let mut results = String::new();
    for rehearsal in &plan.rehearsals {
        if let Some(result) = rehearsal_result(rehearsal.outcome) {
            let command = rehearsal.command.replace('\n', "\n        ");
            results.push_str(&format!("\n    {result}: {command}"));
        }
    }
    if !results.is_empty() {
        text.push_str(&format!("\n\n## Before any change\n{results}"));
    }
    reveal(&text)
}

/// Returns `None` if there is nothing to say yet. A script never waits for a rehearsal.
fn rehearsal_result(outcome: RehearsalOutcome) -> Option<&'static str> {
    match outcome {
        RehearsalOutcome::Passed => Some("passes today"),
        RehearsalOutcome::Failed => Some("fails today"),
        RehearsalOutcome::NeedsAccess => Some("not tried, since it needs access"),
        RehearsalOutcome::NoCopy => Some("not tried, since the workspace cannot be copied"),
        RehearsalOutcome::OverLimit => Some("not finished, since it passed a limit"),
        RehearsalOutcome::Pending | RehearsalOutcome::NotTried => None,
    }
}

/// Indents all lines but the first, so that none of them can pass for a line of the program's.
pub(super) fn indent(text: &str) -> String {
    text.replace('\n', "\n    ")
}

fn join_parts(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    reveal(&parts.join("\n"))
}

#[cfg(test)]
mod tests {
    use protocol::{Rehearsal, RehearsalOutcome, Uses};

    use super::*;

    #[test]
    fn a_plan_shows_its_access_and_the_rehearsals_that_have_ended() {
        let rehearsal = |command: &str, outcome: RehearsalOutcome| Rehearsal {
            command: command.to_owned(),
            outcome: outcome.into(),
        };
        let plan = protocol::Plan {
            markdown: "Fix it.".to_owned(),
            checks: vec!["lint".to_owned(), "test".to_owned()],
            uses: Some(Uses {
                commands: vec!["docker\u{1b}[2K ps".to_owned()],
                ..Uses::default()
            }),
            rehearsals: vec![
                rehearsal("lint", RehearsalOutcome::Failed),
                rehearsal("test", RehearsalOutcome::Pending),
            ],
            ..protocol::Plan::default()
        };

        assert_eq!(
            plan_card(&plan.into()),
            format!(
                "Fix it.\n\n## Must pass\n\n    lint\n    test\n\n\
                 ## May use\n\n    outside the sandbox: docker‹U+001B›[2K ps\n\n\
                 {COMMANDS_WILL_ASK}\n\n## Before any change\n\n    fails today: lint"
            )
        );
    }
}
