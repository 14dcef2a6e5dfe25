//! The text of what waits for the user: in full, and with nothing invisible in it.

use api::{Approval, Plan, PlanStatus, Question, Session};
use client::ask::reveal;
use protocol::Terms;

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
    parts.push(approval.subject.clone());
    parts.push(approval.reason.clone());
    parts.extend(approval.diff.clone());
    join_parts(parts)
}

fn approval_title(approval: &Approval) -> String {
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
    };
    reveal(&terms.to_markdown())
}

fn join_parts(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    reveal(&parts.join("\n"))
}
