//! The call `session.get`. Its transcript has the rows that a browser draws.

use std::collections::HashMap;
use std::time::Duration;

use api::{Body, Entry, Handle};
use client::{Body as RowBody, Row, ToolRow, Transcript, call_arguments};
use protocol::event::Kind;
use protocol::host_message::Body as HostMessage;
use protocol::{
    Check, Event, Refusal, Report, RunEnded, SessionId, SessionState, Snapshot, ToolKind,
};
use serde_json::{Map, Value};
use session::State;
use store::Details;
use tokio::sync::broadcast::Receiver;
use tokio::time::timeout;

use super::handler::{Handler, session_id};

const LONGEST_WAIT_SECONDS: u64 = 300;

/// The JSON text of each tool call's arguments, by the call's key.
type Arguments<'a> = HashMap<&'a str, &'a str>;

/// A session at one instant.
struct Current {
    state: SessionState,
    /// The newest page of its log.
    page: Vec<Event>,
    /// What the session publishes after that instant.
    updates: Receiver<Box<HostMessage>>,
}

impl Handle<api::GetSession> for Handler {
    async fn handle(&self, body: Body<'_, api::GetSession>) -> Result<api::Session, Refusal> {
        let id = session_id(&body)?;
        let request = body.request()?;

        self.server.sessions.refresh_report(&id).await;
        let mut current = self.current(&id).await?;
        if let Some(after) = request.after
            && after >= current.state.sequence
        {
            let seconds = request.wait_seconds.unwrap_or(0).min(LONGEST_WAIT_SECONDS);
            let commit = next_commit(&mut current.updates);
            // A wait that runs out is answered like one that a commit ends.
            let _ = timeout(Duration::from_secs(seconds), commit).await;
            current = self.current(&id).await?;
        }

        let first = match request.after {
            Some(after) => after.saturating_add(1),
            None => current.page.first().map_or(0, |event| event.sequence),
        };
        let range = first_needed(&current.page, first)..current.state.sequence + 1;
        let events = self
            .server
            .services
            .store
            .events(&id, range, Details::With)
            .await?;
        let mut session = session_view(current.state, &events, request.after);
        if let Some(after) = request.after
            && session.report.is_none()
        {
            session.report = report_with_new_waiver(&current.page, after);
        }
        Ok(session)
    }
}

impl Handler {
    async fn current(&self, id: &SessionId) -> Result<Current, Refusal> {
        let subscription = self.server.sessions.subscribe(id, None).await?;
        let HostMessage::Snapshot(Snapshot {
            state: Some(state), ..
        }) = subscription.first
        else {
            return Err(State::missing(id.as_str()));
        };
        let page = self
            .server
            .services
            .store
            .page(id, state.sequence + 1)
            .await?;
        Ok(Current {
            state,
            page,
            updates: subscription.rest,
        })
    }
}

/// Waits for anything but streamed text and a running command's output, which are not durable.
async fn next_commit(updates: &mut Receiver<Box<HostMessage>>) {
    while let Ok(HostMessage::Delta(_) | HostMessage::Output(_)) = updates.recv().await.as_deref() {
    }
}

/// Returns the sequence number to load events from, to show those from `first` on.
///
/// A tool call's arguments are stored with the reply that made it, which may be before `first`.
fn first_needed(page: &[Event], first: u64) -> u64 {
    let mut shown = page.iter().filter(|event| event.sequence >= first);
    match shown.find_map(request_of_result) {
        Some(request) => request.min(first),
        None => first,
    }
}

/// If the event is a tool's result, returns the sequence number of the model request that made
/// the call. The call's key starts with it.
fn request_of_result(event: &Event) -> Option<u64> {
    let Some(Kind::ToolFinished(finished)) = &event.kind else {
        return None;
    };
    let (request, _) = finished.call.as_ref()?.key.split_once('.')?;
    request.parse().ok()
}

fn session_view(state: SessionState, events: &[Event], after: Option<u64>) -> api::Session {
    let is_running = state.run != 0;
    let mut session = api::Session::from(state);

    let already_seen = match after {
        Some(after) => events.partition_point(|event| event.sequence <= after),
        None => 0,
    };
    let transcript = Transcript::new(&events[already_seen..]);
    let arguments = call_arguments(events);
    for row in transcript.rows() {
        match &row.body {
            RowBody::Report(report) => session.report = Some(api::Report::from(&**report)),
            RowBody::Rewind(rewind) => {
                let restored = rewind.restored.as_deref();
                session.rewind = Some(api::RewindStatus {
                    id: rewind.sequence,
                    error: restored.map(|restored| restored.error.clone()),
                    left: restored.map(|restored| restored.left.clone()),
                });
            }
            // A reader that follows the session gets each call once, with its result.
            _ if after.is_some() && is_running_call(row) => {}
            _ => session.transcript.extend(entry(row, &arguments)),
        }
    }

    if !is_running && let Some(ended) = last_run_end(events) {
        session.outcome = Some(ended.outcome().into());
        if !ended.error.is_empty() {
            session.error = Some(ended.error.clone());
        }
    }
    session
}

/// Returns a report from `after` or before, if one of its checks has been waived since. A waiver
/// logs no new report, so a reader that follows the session would not hear of it otherwise.
fn report_with_new_waiver(page: &[Event], after: u64) -> Option<api::Report> {
    let (seen, news) = page.split_at(page.partition_point(|event| event.sequence <= after));
    let contract = news.iter().rev().find_map(|event| match &event.kind {
        Some(Kind::ContractSet(contract)) => Some(contract),
        _ => None,
    })?;
    if !contract.checks.iter().any(Check::is_waived) {
        return None;
    }

    let report = newest_report(page)?;
    let has_changed = report.checks != newest_report(seen)?.checks;
    has_changed.then(|| api::Report::from(&report))
}

/// Returns the newest report among the events, as their later contracts have left it.
fn newest_report(events: &[Event]) -> Option<Report> {
    let transcript = Transcript::new(events);
    let mut newest_first = transcript.rows().iter().rev();
    newest_first.find_map(|row| match &row.body {
        RowBody::Report(report) => Some(Report::clone(report)),
        _ => None,
    })
}

fn is_running_call(row: &Row) -> bool {
    let RowBody::Tools(tools) = &row.body else {
        return false;
    };
    tools.first().is_some_and(|tool| tool.finished.is_none())
}

/// Returns `None` for a row that the API's transcript does not have.
fn entry(row: &Row, arguments: &Arguments<'_>) -> Option<Entry> {
    match &row.body {
        RowBody::Message(message) if message.is_steer => Some(Entry::Steer {
            text: message.text.to_string(),
        }),
        RowBody::Message(message) => Some(Entry::User {
            text: message.text.to_string(),
        }),
        RowBody::Context { source, text } => Some(Entry::Context {
            text: text.to_string(),
            source: source.to_string(),
        }),
        RowBody::Reply(reply) => Some(Entry::Assistant {
            text: reply.text.as_deref().map(str::to_owned),
        }),
        RowBody::Plan(card) => Some(Entry::Plan {
            text: card.terms.markdown.clone(),
        }),
        RowBody::Warning(warned) => Some(Entry::Warning {
            text: warned.text.clone(),
        }),
        RowBody::SetUp(set_up) => set_up_entry(set_up),
        RowBody::Tools(tools) => tools.first().map(|tool| tool_entry(tool, arguments)),
        RowBody::Aside(_)
        | RowBody::Ask(_)
        | RowBody::Tasks(_)
        | RowBody::CutOff { .. }
        | RowBody::Unknown
        | RowBody::Report(_)
        | RowBody::Landed(_)
        | RowBody::Rewind(_)
        | RowBody::Strayed(_)
        | RowBody::Uncovered(_)
        | RowBody::Cleared
        | RowBody::Hit
        | RowBody::Gap => None,
    }
}

/// A set-up command is shown like a call of a tool, once it has ended.
fn set_up_entry(set_up: &protocol::SetUp) -> Option<Entry> {
    use protocol::{SetUpOutcome, ToolOutcome};

    let outcome = match set_up.outcome() {
        SetUpOutcome::Running => return None,
        SetUpOutcome::Succeeded => ToolOutcome::Succeeded,
        SetUpOutcome::Failed => ToolOutcome::Failed,
        SetUpOutcome::Stopped => ToolOutcome::Cancelled,
        SetUpOutcome::Interrupted => ToolOutcome::Unknown,
    };
    Some(Entry::Tool {
        text: set_up.output.clone(),
        outcome: Some(outcome.into()),
        name: api::SET_UP_TOOL.to_owned(),
        subject: set_up.command.clone(),
        arguments: Map::from_iter([("command".to_owned(), set_up.command.clone().into())]),
    })
}

fn tool_entry(tool: &ToolRow, arguments: &Arguments<'_>) -> Entry {
    let output = tool.detail.as_ref().map(|detail| detail.output.clone());
    let outcome = tool.finished.as_ref().map(|finished| finished.outcome());
    Entry::Tool {
        text: output.unwrap_or_default(),
        outcome: outcome.map(Into::into),
        name: tool.call.name.clone(),
        subject: tool.call.subject.clone(),
        arguments: tool_arguments(tool, arguments),
    }
}

fn tool_arguments(tool: &ToolRow, arguments: &Arguments<'_>) -> Map<String, Value> {
    if let Some(json) = arguments.get(tool.call.key.as_str())
        && let Ok(object) = serde_json::from_str(json)
    {
        return object;
    }

    // The host makes the call of a plan's check itself, so no reply has its arguments.
    let mut object = Map::new();
    if tool.call.kind() == ToolKind::Check {
        object.insert("command".to_owned(), tool.call.subject.clone().into());
    }
    object
}

fn last_run_end(events: &[Event]) -> Option<&RunEnded> {
    events.iter().rev().find_map(|event| match &event.kind {
        Some(Kind::RunEnded(ended)) => Some(ended),
        _ => None,
    })
}
