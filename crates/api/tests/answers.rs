//! Pins the JSON of answers: the names and order of keys, and which are null rather than absent.

#![allow(clippy::unwrap_used)]

use countersign_api as api;
use protocol::ask::About;
use protocol::{
    Access, Amendment, Approval, Ask, Changes, Check, CheckOutcome, Diff, DiffLine, FileChange,
    FileFate, GatewayMarker, LineChange, PlanStatus, Reason, Refusal, Report, SessionState, Span,
    Task, TaskList, TaskStatus, ToolCall,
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
            "checks": [{"command": "make", "outcome": "outOfDate", "exitCode": null}],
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
