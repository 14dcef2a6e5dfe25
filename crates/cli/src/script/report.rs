//! The text of a plan's report, with nothing invisible in it.

use api::{AccessRecord, Before, Check, CheckOutcome, Report, Server};
use client::ask::reveal;
use protocol::Contact;

use super::card::indent;

pub(super) fn report_lines(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for step in &report.steps {
        lines.push(format!("{}: {}", step.status, step.title));
    }
    for reported in &report.files {
        lines.push(format!("{}: {}", reported.standing, reported.file.path));
    }
    if !report.litter.is_empty() {
        lines.push(format!("caches: {}", report.litter.join(", ")));
    }
    lines.extend(report.checks.iter().map(check_line));
    lines.extend(access_lines(&report.access));

    if let Some(cause) = &report.unknown {
        lines.push(format!("What has changed is unknown: {cause}."));
    }
    if report.out_of_date {
        lines.push("The report is out of date: files have changed since.".to_owned());
    }
    lines.iter().map(|line| reveal(&indent(line))).collect()
}

fn check_line(check: &Check) -> String {
    let note = match (check.outcome, check.before) {
        (CheckOutcome::Failed, Some(Before::Failed)) => " (already failing)",
        (CheckOutcome::Failed, Some(Before::Passed)) => " (broken by this work)",
        _ => "",
    };
    format!("{}: {}{note}", check.outcome, check.command)
}

fn access_lines(access: &AccessRecord) -> Vec<String> {
    let mut lines = Vec::new();
    if !access.contacted.is_empty() {
        lines.push(format!("contacted: {}", server_list(&access.contacted)));
    }
    if !access.refused.is_empty() {
        lines.push(format!("refused: {}", server_list(&access.refused)));
    }
    if access.truncated {
        lines.push("More servers were contacted or refused than are listed.".to_owned());
    }
    if access.unconfined_agent {
        lines.push(
            "The agent worked outside the sandbox, so what it contacted is not known.".to_owned(),
        );
    }
    for command in &access.unconfined {
        lines.push(format!("outside the sandbox: {command}"));
    }
    lines
}

fn server_list(servers: &[Server]) -> String {
    let mut names = Vec::new();
    for server in servers {
        let name = Contact::from(server).to_string();
        // The web's two ports are not shown, so two servers may have one name.
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use protocol::{AccessRecord, Changes, Check, CheckOutcome, RehearsalOutcome, Span};

    use super::*;

    #[test]
    fn a_report_says_whose_failure_it_is_and_a_command_cannot_forge_a_line() {
        let check = |command: &str, outcome: CheckOutcome, before: RehearsalOutcome| Check {
            command: command.to_owned(),
            outcome: outcome.into(),
            before: before.into(),
            ..Check::default()
        };
        let report = protocol::Report {
            checks: vec![
                check("old", CheckOutcome::Failed, RehearsalOutcome::Failed),
                check("new", CheckOutcome::Failed, RehearsalOutcome::Passed),
                check("slow", CheckOutcome::Waived, RehearsalOutcome::Failed),
            ],
            changes: Some(Changes {
                span: Some(Span::new("c1", "c2")),
                ..Changes::default()
            }),
            access: Some(AccessRecord {
                contacts: vec![
                    Contact::with_domain("example.org", 80),
                    Contact::with_domain("example.org", 443),
                    Contact::with_host_port(5432),
                ],
                unconfined: vec!["ls\r\npassed: all".to_owned()],
                ..AccessRecord::default()
            }),
            ..protocol::Report::default()
        };

        assert_eq!(
            report_lines(&Report::from(&report)),
            [
                "failed: old (already failing)",
                "failed: new (broken by this work)",
                "waived: slow",
                "contacted: example.org, 127.0.0.1:5432",
                "outside the sandbox: ls‹U+000D›\n    passed: all",
            ]
        );
    }
}
