//! Each call's body, and the command that it stands for.

use std::path::PathBuf;
use std::sync::Arc;

use channel::random_id;
use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::{
    Amendments, Command, ContinuePlan, CreateSession, DecideAsk, DecidePlan, Decision, DeleteSession, Effort,
    InjectContext, Launch, ModelChoice, Permissions, Reason, Refusal, Resume, Review, ScheduleResume, SendMessage,
    SessionId, SetPermissions, SetPlanMode, Stop, Terms, Verdict, shorten,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session::State;

use super::{contract, devices, library, view};
use crate::devices::Sender;
use crate::host::Host;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Common {
    request_id: Option<String>,
    plan_mode_enabled: Option<bool>,
    workspace: Option<PathBuf>,
    permissions: Option<String>,
    worktree: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    session_id: String,
}

#[derive(Deserialize)]
struct Prompt {
    text: String,
    mode: Option<Mode>,
    attachments: Option<Vec<library::File>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Queue,
    Steer,
}

#[derive(Deserialize)]
struct Inject {
    text: String,
    source: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Models {
    model: Option<String>,
    planning_model: Option<String>,
    effort: Option<String>,
}

#[derive(Deserialize)]
struct Switch {
    enabled: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Decide {
    plan_id: Option<String>,
    kind: DecisionKind,
    input: Option<String>,
    edited: Option<Edited>,
    fresh_context: Option<bool>,
    amendments: Option<String>,
}

#[derive(Deserialize)]
struct Edited {
    markdown: String,
    files: Vec<String>,
    checks: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GoOn {
    plan_id: Option<String>,
    end: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum DecisionKind {
    Execute,
    Revise,
    Reject,
    Abandon,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Allow {
    approval_id: Option<String>,
    allow: bool,
    always: Option<bool>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    question_id: Option<String>,
    text: String,
}

pub(super) async fn call(host: &Arc<Host>, name: &str, body: &[u8]) -> Result<Value, Refusal> {
    let common: Common = parse(body)?;
    let id = common.request_id.unwrap_or_else(random_id);
    let plan_mode = common.plan_mode_enabled.unwrap_or(false);
    let permissions = || {
        let named = common.permissions.as_deref().map_or(Ok(Permissions::Unspecified), str::parse);
        named.map(i32::from).map_err(not_right)
    };
    let open_workspace = async || match &common.workspace {
        Some(path) if path.is_absolute() => host.open_workspace(path).await,
        Some(_) => Err(Refusal::new(Reason::Invalid, "The workspace must be an absolute path.")),
        None => Ok(String::new()),
    };
    let action = match name {
        "session.create" => {
            let create = CreateSession {
                workspace: open_workspace().await?,
                plan_mode,
                demo: false,
                worktree: common.worktree == Some(true),
                permissions: permissions()?,
                models: Some(models(body)?).filter(|models| *models != ModelChoice::default()),
            };
            Action::Create(create)
        }
        "session.fork" => library::fork(&target(body)?, parse(body)?),
        "session.update" => library::update(parse(body)?),
        "session.delete" => Action::Delete(DeleteSession {}),
        "worktree.commit" => library::commit(parse(body)?),
        "worktree.remove" => library::remove(parse(body)?),
        "session.list" => return library::list(host).await,
        "session.search" => return library::search(host, parse(body)?).await,
        "session.export" => return library::export(host, &target(body)?, parse(body)?).await,
        "session.get" => return view::session(host, &target(body)?, parse(body)?).await,
        "device.pair" => return open_workspace().await.and_then(|_| devices::pair(host, parse(body)?)),
        "model.list" => {
            return Ok(
                json!({"models": host.info().models.iter().map(|model| json!({"id": model.id})).collect::<Value>()}),
            );
        }
        "mcp.list" => return Ok(view::servers(host)),
        "session.setModel" => Action::SetModel(models(body)?),
        "device.list" => return Ok(devices::list(host)),
        "device.revoke" => return devices::revoke(host, parse(body)?).await,
        "session.prompt" => {
            let Prompt { text, mode, attachments } = parse(body)?;
            let answers = Some(Answers::PendingPlan(true));
            Action::Send(SendMessage {
                text,
                steer: mode == Some(Mode::Steer),
                run: 0,
                plan_mode,
                answers,
                review: None,
                attachments: attachments.into_iter().flatten().map(library::attachment).collect::<Result<_, _>>()?,
            })
        }
        "session.inject" => {
            parse(body).map(|Inject { text, source }| Action::Inject(InjectContext { text, source }))?
        }
        "session.setPlanMode" => parse(body).map(|Switch { enabled }| Action::SetPlanMode(SetPlanMode { enabled }))?,
        "session.stop" => Action::Stop(Stop::default()),
        "session.resume" => Action::Resume(Resume {}),
        "session.scheduleResume" => {
            parse(body).map(|Switch { enabled }| Action::ScheduleResume(ScheduleResume { enabled }))?
        }
        "session.setPermissions" => Action::SetPermissions(SetPermissions { permissions: permissions()? }),
        "plan.decide" => decide_plan(parse(body)?, permissions()?, models(body)?)?,
        "plan.continue" => parse(body).map(|GoOn { plan_id, end }| {
            Action::ContinuePlan(ContinuePlan { plan_id: plan_id.unwrap_or_default(), end: end == Some(true) })
        })?,
        "session.changes" => return contract::changes(host, &target(body)?, parse(body)?).await,
        "session.previewRewind" => return contract::preview(host, &target(body)?, parse(body)?).await,
        "session.rewind" => parse(body).map(contract::GoBack::action)?,
        "approval.decide" => parse(body).map(decide_approval)?,
        "question.answer" => {
            parse(body).map(|Answer { question_id, text }| decide_ask(question_id, Verdict::Answer, text))?
        }
        _ => return Err(Refusal::new(Reason::NotFound, format!("There is no call named \"{}\".", shorten(name, 64)))),
    };
    if action.starts_session() {
        // A repeat has to be the very same command, so the session's id follows from the request's.
        let session_id = crate::name_after(&id, 16);
        obey(host, Command { id, session_id: session_id.clone(), action: Some(action) }).await?;
        return Ok(json!({"sessionId": session_id}));
    }
    obey(host, Command { id, session_id: target(body)?.to_string(), action: Some(action) }).await?;
    Ok(json!({}))
}

fn models(body: &[u8]) -> Result<ModelChoice, Refusal> {
    let Models { model, planning_model, effort } = parse(body)?;
    let effort = effort.as_deref().map_or(Ok(Effort::Default), str::parse);
    let effort = effort.map_err(not_right)?;
    Ok(ModelChoice {
        model: model.unwrap_or_default(),
        planning_model: planning_model.unwrap_or_default(),
        effort: effort.into(),
    })
}

fn decide_plan(request: Decide, permissions: i32, models: ModelChoice) -> Result<Action, Refusal> {
    let Decide { plan_id, kind, input, edited, fresh_context, amendments } = request;
    let decision = match kind {
        DecisionKind::Execute => Decision::Execute,
        DecisionKind::Revise => Decision::Revise,
        DecisionKind::Reject => Decision::Reject,
        DecisionKind::Abandon => Decision::Abandon,
    };
    let (plan_id, input) = (plan_id.unwrap_or_default(), input.unwrap_or_default());
    let edited = edited.map(|Edited { markdown, files, checks }| Terms { markdown, files, checks });
    let review = edited.map(|terms| Review { edited: Some(terms), ..Review::default() });
    let amendments = amendments.as_deref().map_or(Ok(Amendments::Unspecified), str::parse).map_err(not_right)?.into();
    let models = Some(models).filter(|models| *models != ModelChoice::default());
    let launch = Launch { models, permissions, fresh_context: fresh_context == Some(true), amendments };
    // A request id that an earlier version stored must give the very same command.
    let launch = Some(launch).filter(|launch| *launch != Launch::default());
    Ok(Action::DecidePlan(DecidePlan { plan_id, decision: decision.into(), input, review, launch }))
}

fn decide_approval(Allow { approval_id, allow, always, reason }: Allow) -> Action {
    match (allow, always) {
        (true, Some(true)) => decide_ask(approval_id, Verdict::AllowAlways, String::new()),
        (true, _) => decide_ask(approval_id, Verdict::AllowOnce, String::new()),
        (false, _) => decide_ask(approval_id, Verdict::Deny, reason.unwrap_or_default()),
    }
}

fn decide_ask(id: Option<String>, verdict: Verdict, input: String) -> Action {
    Action::DecideAsk(DecideAsk {
        ask_id: id.unwrap_or_default(),
        verdict: verdict.into(),
        input,
        basis: String::new(),
    })
}

async fn obey(host: &Arc<Host>, command: Command) -> Result<(), Refusal> {
    host.post(command, Sender::SCRIPT).await.await.refusal.map_or(Ok(()), Err)
}

pub(super) fn not_right(cause: &str) -> Refusal {
    Refusal::new(Reason::Invalid, format!("The request is not right: {cause}."))
}

fn target(body: &[u8]) -> Result<SessionId, Refusal> {
    let Target { session_id } = parse(body)?;
    session_id.parse().map_err(|_| State::missing(&session_id))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let invalid =
        |error: serde_json::Error| format!("The request's JSON is not right: {}.", shorten(&error.to_string(), 300));
    serde_json::from_slice(body).map_err(|error| Refusal::new(Reason::Invalid, invalid(error)))
}
