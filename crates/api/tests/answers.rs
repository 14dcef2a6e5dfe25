//! Pins the JSON of answers: the names and order of keys, and which are null rather than absent.

#![allow(clippy::unwrap_used)]

use countersign_api as api;
use protocol::ask::About;
use protocol::{
    Access, AccessRecord, Amendment, AmendmentRequest, Approval, Ask, Changes, Check, CheckOutcome,
    Contact, Diff, DiffLine, FileChange, FileFate, GatewayMarker, HeldConnection, LineChange, Plan,
    PlanStatus, Reason, Refusal, Rehearsal, RehearsalOutcome, Report, SessionState, Span, Task,
    TaskList, TaskStatus, ToolCall, Uses,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Also checks that a client which reads the answer and prints it again changes nothing.
fn assert_json<T: Serialize + DeserializeOwned>(answer: T, expected: Value) {
    let written = serde_json::to_string(&answer).unwrap();
    assert_eq!(written, expected.to_string());

    let read: T = serde_json::from_str(&written).unwrap();
    assert_eq!(serde_json::to_string(&read).unwrap(), written);
}

fn ask(approval: Approval) -> Ask {
    Ask {
        marker: Some(GatewayMarker::new("ask-1", PlanStatus::Pending)),
        call: Some(ToolCall {
            name: "Bash".to_owned(),
            ..ToolCall::default()
        }),
        about: Some(About::Approval(approval)),
        ..Ask::default()
    }
}

#[test]
fn a_new_session_leaves_out_what_it_does_not_have() {
    assert_json(
        api::Session::from(SessionState::default()),
        json!({
            "sessionId": "", "title": "", "sequence": 0, "workspace": "", "status": "idle",
            "planModeEnabled": false, "permissions": "workspace",
            "approvals": [], "inbox": [], "tasks": [], "jobs": [], "transcript": [],
        }),
    );
}

#[test]
fn an_approval_has_nulls_for_access_and_diff_but_no_key_for_a_job_or_an_amendment() {
    assert_json(
        api::Approval::of(&ask(Approval::default())),
        json!({
            "id": "ask-1", "tool": "Bash", "subject": "", "access": null, "reason": "",
            "diff": null,
        }),
    );
}

#[test]
fn an_amendment_comes_with_its_diff_as_text() {
    let line = |change: LineChange, text: &str| DiffLine {
        change: change.into(),
        pieces: vec![text.to_owned(), "!".to_owned()],
        ..DiffLine::default()
    };
    let approval = Approval {
        access: Access::Unconfined.into(),
        diff: Some(Diff {
            lines: vec![line(LineChange::Removed, "a"), line(LineChange::Added, "b")],
            omitted: 0,
        }),
        amendment: Some(Amendment {
            paths: vec!["a.txt".to_owned()],
            ..Amendment::default()
        }),
        ..Approval::default()
    };

    assert_json(
        api::Approval::of(&ask(approval)),
        json!({
            "id": "ask-1", "tool": "Bash", "subject": "", "access": "full", "reason": "",
            "diff": "-a!\n+b!\n", "amendment": {"paths": ["a.txt"], "done": false},
        }),
    );
}

#[test]
fn a_connection_names_its_domain_and_its_command() {
    let approval = Approval {
        subject: "example.org:8443".to_owned(),
        connection: Some(HeldConnection {
            key: "3.0".to_owned(),
            domain: "example.org".to_owned(),
            port: 8443,
            command: "make".to_owned(),
        }),
        is_for_plan: true,
        ..Approval::default()
    };

    assert_json(
        api::Approval::of(&ask(approval)),
        json!({
            "id": "ask-1", "tool": "Bash", "subject": "example.org", "access": null, "reason": "",
            "diff": null, "connection": {"domain": "example.org", "port": 8443, "command": "make"},
            "forPlan": true,
        }),
    );
}

#[test]
fn a_request_to_amend_has_every_list() {
    let request = AmendmentRequest {
        files: vec!["a.txt".to_owned()],
        waived_checks: vec!["make".to_owned()],
        ..AmendmentRequest::default()
    };

    assert_json(
        api::AmendmentRequest::from(request),
        json!({
            "files": ["a.txt"], "checks": [], "uses": {"domains": [], "ports": [], "commands": []},
            "waive": ["make"],
        }),
    );
}

#[test]
fn a_plan_has_its_access_and_a_rehearsal_for_each_check_that_the_user_kept_or_added() {
    let failed = |command: &str| Rehearsal {
        command: command.to_owned(),
        outcome: RehearsalOutcome::Failed.into(),
    };
    let plan = Plan {
        checks: vec!["kept".to_owned(), "added".to_owned()],
        rehearsals: vec![failed("removed"), failed("kept")],
        ..Plan::default()
    };

    assert_json(
        api::Plan::from(plan),
        json!({
            "id": "", "status": "pending", "markdown": "", "revision": 0, "files": [],
            "checks": ["kept", "added"], "uses": {"domains": [], "ports": [], "commands": []},
            "rehearsals": [
                {"command": "kept", "outcome": "failed"},
                {"command": "added", "outcome": "notTried"},
            ],
        }),
    );
}

#[test]
fn a_check_has_a_result_from_before_only_if_its_rehearsal_came_to_one() {
    let waived = |before: RehearsalOutcome| Check {
        command: "make".to_owned(),
        outcome: CheckOutcome::Waived.into(),
        before: before.into(),
        ..Check::default()
    };
    let report = Report {
        checks: vec![
            waived(RehearsalOutcome::Failed),
            waived(RehearsalOutcome::OverLimit),
        ],
        ..Report::default()
    };

    assert_json(
        api::Report::from(&report).checks,
        json!([
            {"command": "make", "outcome": "waived", "exitCode": null, "before": "failed"},
            {"command": "make", "outcome": "waived", "exitCode": null, "before": null},
        ]),
    );
}

#[test]
fn a_record_of_access_tells_what_was_reached_from_what_was_refused() {
    let refused = Contact {
        is_refused: true,
        ..Contact::with_domain("example.com", 443)
    };
    let record = AccessRecord {
        granted: Some(Uses {
            ports: vec![5432],
            ..Uses::default()
        }),
        contacts: vec![refused, Contact::with_host_port(5432)],
        has_more_contacts: true,
        unconfined: vec!["docker ps".to_owned()],
        has_unconfined_agent: true,
    };

    assert_json(
        api::AccessRecord::from(record),
        json!({
            "granted": {"domains": [], "ports": [5432], "commands": []},
            "contacted": [{"domain": "127.0.0.1", "port": 5432}],
            "refused": [{"domain": "example.com", "port": 443}],
            "truncated": true, "unconfined": ["docker ps"], "unconfinedAgent": true,
        }),
    );
}

#[test]
fn a_report_that_is_out_of_date_vouches_for_no_check() {
    let report = Report {
        tasks: Some(TaskList {
            id: String::new(),
            tasks: vec![Task {
                title: "Rename".to_owned(),
                status: TaskStatus::InProgress.into(),
            }],
        }),
        checks: vec![Check {
            command: "make".to_owned(),
            outcome: CheckOutcome::Passed.into(),
            ..Check::default()
        }],
        changes: Some(Changes {
            span: Some(Span::new("c1", "c2")),
            files: vec![FileChange {
                path: "b".to_owned(),
                fate: FileFate::Renamed.into(),
                renamed_from: "a".to_owned(),
                ..FileChange::default()
            }],
            ..Changes::default()
        }),
        is_out_of_date: true,
        ..Report::default()
    };

    assert_json(
        api::Report::from(&report),
        json!({
            "planId": null,
            "steps": [{"title": "Rename", "status": "in_progress"}],
            "files": [{
                "path": "b", "change": "renamed", "from": "a", "added": 0, "removed": 0,
                "standing": "planned", "foreign": false,
            }],
            "omitted": 0, "complete": false, "unknown": null, "outOfDate": true,
            "untouched": [], "litter": [],
            "checks": [{"command": "make", "outcome": "outOfDate", "exitCode": null, "before": null}],
            "access": {
                "granted": {"domains": [], "ports": [], "commands": []},
                "contacted": [], "refused": [], "truncated": false, "unconfined": [],
            },
        }),
    );
}

#[test]
fn a_tools_arguments_keep_their_order() {
    let entry = api::Entry::Tool {
        text: String::new(),
        outcome: None,
        name: "Read".to_owned(),
        subject: "a".to_owned(),
        arguments: serde_json::from_str(r#"{"path": "a", "limit": 2}"#).unwrap(),
    };

    assert_json(
        entry,
        json!({
            "kind": "tool", "text": "", "outcome": null, "name": "Read", "subject": "a",
            "arguments": {"path": "a", "limit": 2},
        }),
    );
}

#[test]
fn a_refusal_has_a_code_and_a_message() {
    assert_json(
        api::Error::from(Refusal::new(Reason::QueueFull, "Full.")),
        json!({"code": "too_large", "message": "Full."}),
    );
}
