//! What a script prints. As text, replies and plans go to standard output and all else to standard error.

use std::io::{Error, ErrorKind, Write, stdout};

use client::ask::reveal;
use protocol::{Terms, sanitize, shorten};
use serde_json::json;

use super::answers::{Approval, Entry, Plan, Report, Session, Status, Verbatim};

const SUBJECT_CHARS: usize = 200;

pub struct Printer {
    is_json: bool,
    /// It does not stop the work, but the script must hear of it.
    pub failure: Option<Error>,
}

impl Printer {
    pub fn new(is_json: bool) -> Self {
        Self {
            is_json,
            failure: None,
        }
    }

    /// A reader may leave, as `head` does.
    fn out(&mut self, line: &str) {
        let failure = writeln!(stdout(), "{line}")
            .err()
            .filter(|error| error.kind() != ErrorKind::BrokenPipe);
        self.failure = self.failure.take().or(failure);
    }

    pub fn entry(&mut self, entry: &Verbatim<Entry>) {
        match &entry.typed {
            _ if self.is_json => self.out(&entry.json.to_string()),
            Entry::Assistant { text } => self.out(&sanitize(text.as_deref().unwrap_or_default())),
            Entry::Tool {
                name,
                subject,
                outcome,
            } => {
                let subject = shorten(subject, SUBJECT_CHARS).replace('\n', " ");
                let outcome = outcome.as_deref().filter(|outcome| *outcome != "succeeded");
                let outcome = outcome
                    .map(|outcome| format!(" ({outcome})"))
                    .unwrap_or_default();
                eprintln!("· {}{outcome}", reveal(format!("{name} {subject}").trim()));
            }
            Entry::Other => {}
        }
    }

    pub fn result(
        &mut self,
        session: &Verbatim<Session>,
        report: Option<&Verbatim<Report>>,
        code: u8,
    ) {
        if self.is_json {
            let report = report.map(|report| &report.json);
            let mut result = json!({"kind": "result", "exitCode": code, "report": report});
            for key in [
                "sessionId",
                "status",
                "plan",
                "approvals",
                "question",
                "usage",
                "error",
                "worktree",
            ] {
                result[key] = session.json[key].clone();
            }
            return self.out(&result.to_string());
        }
        if let Some(report) = report {
            print_report(&report.typed);
        }
        let session = &session.typed;
        let id = &session.session_id;
        match (card(session), &session.error) {
            (Some(card), _) => {
                self.out(&card);
                eprintln!(
                    "This waits for you. Decide it in the app, or with `countersign approve {id:.8}`."
                );
            }
            (None, Some(error)) => eprintln!("countersign: {}", sanitize(error)),
            (None, None) if session.status == Status::Paused => {
                eprintln!(
                    "countersign: session {id:.8} is paused; its run was {}. Resume it in the app, or with `countersign run --session {id:.8}`.",
                    session.outcome.as_deref().unwrap_or("stopped")
                )
            }
            (None, None) => {}
        }
        if let Some(worktree) = session
            .worktree
            .as_ref()
            .filter(|worktree| !worktree.removed)
        {
            eprintln!(
                "Branch {}, in {}",
                worktree.branch,
                reveal(&session.workspace)
            );
        }
    }
}

fn print_report(report: &Report) {
    for step in &report.steps {
        eprintln!("{}: {}", step.status, reveal(&step.title));
    }
    for file in &report.files {
        eprintln!("{}: {}", file.standing, reveal(&file.path));
    }
    if !report.litter.is_empty() {
        eprintln!("caches: {}", reveal(&report.litter.join(", ")));
    }
    for check in &report.checks {
        eprintln!("{}: {}", check.outcome, reveal(&check.command));
    }
    if let Some(cause) = &report.unknown {
        eprintln!("What has changed is unknown: {}.", sanitize(cause));
    }
    if report.is_out_of_date {
        eprintln!("The report is out of date: files have changed since.");
    }
}

/// What waits for the user, in full and with nothing invisible.
pub fn card(session: &Session) -> Option<String> {
    let mut parts = if let Some(approval) = session.approvals.first() {
        approval_parts(approval)
    } else if let Some(question) = &session.question {
        [question.text.clone()]
            .into_iter()
            .chain(question.choices.iter().map(|choice| format!("- {choice}")))
            .collect()
    } else {
        let Plan {
            markdown,
            files,
            checks,
            ..
        } = session
            .plan
            .as_ref()
            .filter(|plan| plan.status == "pending")?;
        vec![
            Terms {
                markdown: markdown.clone(),
                files: files.clone(),
                checks: checks.clone(),
            }
            .to_markdown(),
        ]
    };
    parts.retain(|part| !part.is_empty());
    Some(reveal(&parts.join("\n")))
}

fn approval_parts(
    Approval {
        tool,
        subject,
        reason,
        access,
        diff,
        amendment,
        job,
        ..
    }: &Approval,
) -> Vec<String> {
    let title = match (amendment, access) {
        _ if job.is_some() => {
            "A job has more access than the session now gives. Denying ends it:".to_owned()
        }
        (Some(amendment), _) if amendment.while_planning => {
            "Changed while the agent was planning. Denying reverts it:".to_owned()
        }
        (Some(amendment), _) if amendment.done => {
            "Changed outside the plan. Denying reverts it:".to_owned()
        }
        (Some(_), _) => "A change outside the plan:".to_owned(),
        (None, Some(access)) => format!("{tool}, with {access} access:"),
        (None, None) => format!("{tool}:"),
    };
    let paths = amendment.iter().flat_map(|amendment| &amendment.paths);
    [&title]
        .into_iter()
        .chain(paths)
        .chain([subject, reason])
        .chain(diff)
        .cloned()
        .collect()
}
