//! The answer of `session.get`. Its transcript has the rows that a browser draws.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use client::{Body, Row, Transcript, call_arguments};
use protocol::event::Kind;
use protocol::host_message::Body as Message;
use protocol::{
    Access, Approval, Ask, DiffLine, Event, Placement, PlanStatus, Refusal, RunEnded, SessionId,
    SessionState, SessionStatus, Snapshot, ToolKind, Usage,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use session::State;
use tokio::sync::broadcast::Receiver;
use tokio::time::timeout;

use super::{contract, setup};
use crate::actor::Subscription;
use crate::host::Host;
use crate::store::Details;

const LONGEST_WAIT: u64 = 300;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Since {
    after: Option<u64>,
    wait_seconds: Option<u64>,
}

pub(super) async fn session(
    host: &Arc<Host>,
    id: &SessionId,
    Since {
        after,
        wait_seconds,
    }: Since,
) -> Result<Value, Refusal> {
    host.date_report(id, false).await;
    let (mut state, mut page, mut rest) = snapshot(host, id).await?;
    if after.is_some_and(|after| after >= state.sequence) {
        let next_commit =
            async { while let Ok(Message::Delta(_) | Message::Output(_)) = rest.recv().await {} };
        let _ = timeout(
            Duration::from_secs(wait_seconds.unwrap_or(0).min(LONGEST_WAIT)),
            next_commit,
        )
        .await;
        (state, page, _) = snapshot(host, id).await?;
    }
    let first = after.map_or(page.first().map_or(0, |event| event.sequence), |after| {
        after.saturating_add(1)
    });
    // A call's arguments are stored with its reply, whose step is in the call's key. That may be before the first event.
    let start = page
        .iter()
        .filter(|event| event.sequence >= first)
        .find_map(step_of_result)
        .map_or(first, |step| step.min(first));
    let events = host
        .store
        .events(id, start..state.sequence + 1, Details::With)
        .await?;
    let arguments = call_arguments(&events);
    let rows = Transcript::new(
        &events[events.partition_point(|event| after.is_some() && event.sequence < first)..],
    );
    // A reader that follows gets each call once, with its result.
    let is_due = |row: &&Row| {
        after.is_none() || !matches!(&row.body, Body::Tools(tools) if tools[0].finished.is_none())
    };
    let transcript: Vec<Value> = rows
        .rows()
        .iter()
        .filter(is_due)
        .filter_map(|row| entry(row, &arguments))
        .collect();

    let inbox = state.inbox.iter().map(
        |item| json!({"id": item.id, "text": item.text, "placement": placement(item.placement())}),
    );
    let tasks = state.tasks.iter().flat_map(|list| &list.tasks);
    let tasks = tasks.map(contract::task);
    let mut view = json!({
        "sessionId": state.session_id,
        "title": state.title,
        "sequence": state.sequence,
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
    if let Some(agent) = &state.agent {
        view["agent"] = setup::agent(agent);
        view["agent"]["working"] = (state.step != 0).into();
    }
    if let Some(worktree) = &state.worktree {
        view["worktree"] = json!({"repository": worktree.repository, "branch": worktree.branch, "removed": worktree.is_removed});
    }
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
                let restored = done.restored.as_deref();
                let (error, left) = restored
                    .map(|restored| (&restored.error, &restored.left))
                    .unzip();
                view["rewind"] = json!({"id": done.sequence, "error": error, "left": left});
            }
            _ => {}
        }
    }
    if let Some((ask, question)) = state
        .asks
        .iter()
        .find_map(|ask| Some((ask, ask.question()?)))
    {
        let choices: Value = question
            .choices
            .iter()
            .map(|choice| choice.label.as_str())
            .collect();
        view["question"] = json!({"id": ask.id(), "text": question.text, "choices": choices, "multiple": question.multiple});
    }
    if let Some(Usage {
        input,
        cached,
        output,
        context,
        window,
        hidden,
    }) = state.usage
    {
        view["usage"] = json!({"input": input, "cached": cached, "output": output, "context": context, "window": window, "hidden": hidden});
    }
    if let Some(models) = &state.models {
        view["models"] = json!({"model": models.model, "planningModel": models.planning_model, "effort": models.effort().name()});
    }
    if let Some(pause) = state.pause.filter(|pause| pause.resets_at != 0) {
        view["limit"] = json!({"resetsAt": pause.resets_at, "scheduled": pause.is_scheduled});
    }
    if let Some(ended) = last_ending(&events).filter(|_| state.run == 0) {
        view["outcome"] = ["finished", "stopped", "failed", "interrupted", "looping"]
            [ended.outcome() as usize]
            .into();
        if !ended.error.is_empty() {
            view["error"] = ended.error.as_str().into();
        }
    }
    Ok(view)
}

async fn snapshot(
    host: &Arc<Host>,
    id: &SessionId,
) -> Result<(SessionState, Vec<Event>, Receiver<Message>), Refusal> {
    match host.subscribe(id, None).await? {
        Subscription {
            first:
                Message::Snapshot(Snapshot {
                    state: Some(state), ..
                }),
            rest,
        } => {
            let page = host.store.page(id, state.sequence + 1).await?;
            Ok((state, page, rest))
        }
        _ => Err(State::missing(id.as_str())),
    }
}

fn approval(ask: &Ask) -> Option<Value> {
    let Approval {
        subject,
        reason,
        diff,
        ..
    } = ask.approval()?;
    let access = match ask.approval()?.access() {
        Access::Workspace => Some("workspace"),
        Access::Network => Some("network"),
        Access::Unconfined => Some("full"),
        _ => None,
    };
    let line = |line: &DiffLine| {
        format!(
            "{}{}\n",
            [" ", "+", "-", "…"][line.change() as usize],
            line.pieces.concat()
        )
    };
    let diff: Option<String> = diff
        .as_ref()
        .map(|diff| diff.lines.iter().map(line).collect());
    let tool = &ask.call.as_ref()?.name;
    let mut view = json!({"id": ask.id(), "tool": tool, "subject": subject, "access": access, "reason": reason, "diff": diff});
    if let Some(job_id) = ask.job_id() {
        view["job"] = job_id.into();
    }
    if let Some(amendment) = ask.amendment() {
        view["amendment"] = json!({"paths": amendment.paths, "done": amendment.span.is_some()});
        if amendment.while_planning {
            view["amendment"]["whilePlanning"] = true.into();
        }
    }
    Some(view)
}

fn entry(row: &Row, arguments: &HashMap<&str, &str>) -> Option<Value> {
    Some(match &row.body {
        Body::Message(message) => {
            json!({"kind": if message.is_steer { "steer" } else { "user" }, "text": &*message.text})
        }
        Body::Context { source, text } => {
            json!({"kind": "context", "text": &**text, "source": &**source})
        }
        Body::Reply(reply) => json!({"kind": "assistant", "text": reply.text.as_deref()}),
        Body::Plan(card) => json!({"kind": "plan", "text": card.terms.markdown}),
        Body::Tools(tools) => {
            let tool = tools.first()?;
            let arguments: Option<Map<String, Value>> = arguments
                .get(&*tool.call.key)
                .and_then(|json| serde_json::from_str(json).ok());
            let of_check = || {
                (tool.call.kind() == ToolKind::Check)
                    .then(|| Map::from_iter([("command".to_owned(), json!(tool.call.subject))]))
            };
            let arguments = arguments.or_else(of_check);
            let output = tool.detail.as_ref().map_or("", |detail| &detail.output);
            let outcomes = [
                "succeeded",
                "failed",
                "refused",
                "cancelled",
                "unknown",
                "backgrounded",
                "denied",
            ];
            let outcome = tool
                .finished
                .as_ref()
                .map(|finished| outcomes[finished.outcome() as usize]);
            json!({"kind": "tool", "text": output, "outcome": outcome, "name": tool.call.name, "subject": tool.call.subject, "arguments": arguments.unwrap_or_default()})
        }
        Body::Aside(_) | Body::Ask(_) | Body::Tasks(_) | Body::CutOff { .. } | Body::Unknown => {
            return None;
        }
        Body::Report(_)
        | Body::Rewind(_)
        | Body::Strayed(_)
        | Body::Uncovered(_)
        | Body::Cleared => return None,
        Body::Hit | Body::Gap => return None,
    })
}

fn step_of_result(event: &Event) -> Option<u64> {
    let Some(Kind::ToolFinished(finished)) = &event.kind else {
        return None;
    };
    finished.call.as_ref()?.key.split_once('.')?.0.parse().ok()
}

fn last_ending(events: &[Event]) -> Option<&RunEnded> {
    events.iter().rev().find_map(|event| {
        if let Some(Kind::RunEnded(ended)) = &event.kind {
            Some(ended)
        } else {
            None
        }
    })
}

pub(super) fn status(status: SessionStatus) -> &'static str {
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
