//! The answer of `session.get`. Its transcript has the rows that a browser draws.

use std::collections::HashMap;
use std::sync::Arc;

use client::{Body, Row, Transcript};
use protocol::event::Kind;
use protocol::host_message::Body as Message;
use protocol::{
    Access, Approval, Ask, DiffLine, Event, McpServer, Placement, PlanStatus, Refusal, SessionId, SessionStatus,
    Snapshot, ToolKind, Usage,
};
use serde_json::{Map, Value, json};
use session::State;

use super::contract;
use crate::host::Host;
use crate::store::Details;

pub(super) async fn session(host: &Arc<Host>, id: &SessionId) -> Result<Value, Refusal> {
    let Message::Snapshot(Snapshot { state: Some(state), events: page, .. }) = host.subscribe(id, None).await?.first
    else {
        return Err(State::missing(id.as_str()));
    };
    // A call's arguments are stored with its reply, whose step is in the call's key. That may be before the page.
    let first = page.first().map_or(0, |event| event.sequence);
    let start = page.iter().find_map(step_of_result).map_or(first, |step| step.min(first));
    let events = host.store.events(id, start..state.sequence + 1, Details::With).await?;
    let arguments = arguments_by_key(&events);
    let rows = Transcript::new(&events);
    let transcript: Vec<Value> = rows.rows().iter().filter_map(|row| entry(row, &arguments)).collect();

    let inbox = state
        .inbox
        .iter()
        .map(|item| json!({"id": item.id, "text": item.text, "placement": placement(item.placement())}));
    let tasks = state.tasks.iter().flat_map(|list| &list.tasks);
    let tasks = tasks.map(contract::task);
    let mut view = json!({
        "sessionId": state.session_id,
        "title": state.title,
        "workspace": state.workspace,
        "status": status(state.status()),
        "planModeEnabled": state.plan_mode,
        "permissions": state.permissions().name(),
        "approvals": state.asks.iter().filter_map(approval).collect::<Value>(),
        "inbox": inbox.collect::<Value>(),
        "tasks": tasks.collect::<Value>(),
        "jobs": state.jobs.iter().map(|job| json!({"id": job.id, "command": job.command})).collect::<Value>(),
        "transcript": transcript,
    });
    if let Some(plan) = &state.plan {
        view["plan"] = json!({
            "id": plan.id(), "status": plan_status(plan.status()), "markdown": plan.markdown, "revision": plan.revision,
            "files": plan.files, "checks": plan.checks,
        });
    }
    for row in rows.rows() {
        match &row.body {
            Body::Report(report) => view["report"] = contract::report(report),
            Body::Rewind(done) => {
                view["rewind"] =
                    json!({"id": done.sequence, "error": done.restored.as_ref().map(|restored| &restored.error)})
            }
            _ => {}
        }
    }
    if let Some((ask, question)) = state.asks.iter().find_map(|ask| Some((ask, ask.question()?))) {
        let choices: Value = question.choices.iter().map(|choice| choice.label.as_str()).collect();
        view["question"] =
            json!({"id": ask.id(), "text": question.text, "choices": choices, "multiple": question.multiple});
    }
    if let Some(Usage { input, cached, output, context, window, hidden }) = state.usage {
        view["usage"] = json!({"input": input, "cached": cached, "output": output, "context": context, "window": window, "hidden": hidden});
    }
    if let Some(models) = &state.models {
        view["models"] =
            json!({"model": models.model, "planningModel": models.planning_model, "effort": models.effort().name()});
    }
    if let Some(pause) = state.pause.filter(|pause| pause.resets_at != 0) {
        view["limit"] = json!({"resetsAt": pause.resets_at, "scheduled": pause.is_scheduled});
    }
    if let Some(error) = last_error(&events).filter(|_| state.run == 0) {
        view["error"] = error.into();
    }
    Ok(view)
}

pub(super) fn servers(host: &Host) -> Value {
    let entry = |server: &McpServer| {
        let state = ["starting", "ready", "failed", "needsSignIn"][server.state() as usize];
        json!({"name": server.name, "state": state, "error": server.error, "tools": server.tools, "tokens": server.tokens})
    };
    json!({"servers": host.hub.servers.borrow().iter().map(entry).collect::<Value>()})
}

fn approval(ask: &Ask) -> Option<Value> {
    let Approval { subject, reason, diff, .. } = ask.approval()?;
    let access = match ask.approval()?.access() {
        Access::Workspace => Some("workspace"),
        Access::Network => Some("network"),
        Access::Unconfined => Some("full"),
        _ => None,
    };
    let line = |line: &DiffLine| format!("{}{}\n", [" ", "+", "-", "…"][line.change() as usize], line.pieces.concat());
    let diff: Option<String> = diff.as_ref().map(|diff| diff.lines.iter().map(line).collect());
    let tool = &ask.call.as_ref()?.name;
    let mut view =
        json!({"id": ask.id(), "tool": tool, "subject": subject, "access": access, "reason": reason, "diff": diff});
    if let Some(amendment) = ask.amendment() {
        view["amendment"] = json!({"paths": amendment.paths, "done": amendment.span.is_some()});
    }
    Some(view)
}

fn entry(row: &Row, arguments: &HashMap<&str, &str>) -> Option<Value> {
    Some(match &row.body {
        Body::Message(message) => {
            json!({"kind": if message.is_steer { "steer" } else { "user" }, "text": &*message.text})
        }
        Body::Context { source, text } => json!({"kind": "context", "text": &**text, "source": &**source}),
        Body::Reply(reply) => json!({"kind": "assistant", "text": reply.text.as_deref()}),
        Body::Plan(card) => json!({"kind": "plan", "text": card.terms.markdown}),
        Body::Tools(tools) => {
            let tool = tools.first()?;
            let arguments: Option<Map<String, Value>> =
                arguments.get(&*tool.call.key).and_then(|json| serde_json::from_str(json).ok());
            let of_check = || {
                (tool.call.kind() == ToolKind::Check)
                    .then(|| Map::from_iter([("command".to_owned(), json!(tool.call.subject))]))
            };
            let arguments = arguments.or_else(of_check);
            let output = tool.detail.as_ref().map_or("", |detail| &detail.output);
            json!({"kind": "tool", "text": output, "name": tool.call.name, "arguments": arguments.unwrap_or_default()})
        }
        Body::Aside(_) | Body::Ask(_) | Body::Tasks(_) | Body::CutOff { .. } | Body::Unknown => return None,
        Body::Report(_) | Body::Rewind(_) | Body::Strayed(_) | Body::Uncovered(_) | Body::Cleared => return None,
    })
}

fn step_of_result(event: &Event) -> Option<u64> {
    let Some(Kind::ToolFinished(finished)) = &event.kind else { return None };
    finished.call.as_ref()?.key.split_once('.')?.0.parse().ok()
}

fn arguments_by_key(events: &[Event]) -> HashMap<&str, &str> {
    let replies = events.iter().filter_map(|event| match &event.kind {
        Some(Kind::Replied(replied)) => Some(replied.calls.iter().zip(event.detail.as_ref()?.reply.as_ref()?.calls())),
        _ => None,
    });
    replies.flatten().map(|(call, request)| (call.key.as_str(), request.arguments.as_str())).collect()
}

fn last_error(events: &[Event]) -> Option<&str> {
    let error = events.iter().rev().find_map(|event| match &event.kind {
        Some(Kind::RunEnded(ended)) => Some(ended.error.as_str()),
        _ => None,
    });
    error.filter(|error| !error.is_empty())
}

fn status(status: SessionStatus) -> &'static str {
    match status {
        SessionStatus::Idle => "idle",
        SessionStatus::Running => "running",
        SessionStatus::Waiting => "waiting",
        SessionStatus::Paused => "paused",
    }
}

fn placement(placement: Placement) -> &'static str {
    match placement {
        Placement::Queued => "queued",
        Placement::Steering => "steering",
        Placement::Context => "context",
    }
}

fn plan_status(status: PlanStatus) -> &'static str {
    match status {
        PlanStatus::Pending => "pending",
        PlanStatus::SetAside => "setAside",
        PlanStatus::Approved => "approved",
        PlanStatus::Revised => "revised",
        PlanStatus::Rejected => "rejected",
        PlanStatus::Abandoned => "abandoned",
        PlanStatus::Superseded => "superseded",
    }
}
