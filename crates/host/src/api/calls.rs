//! Each call's name, and the command or the answer that it stands for.

use std::path::PathBuf;
use std::sync::Arc;

use channel::random_id;
use protocol::command::Action;
use protocol::{
    Command, CreateSession, DeleteSession, InjectContext, Permissions, Reason, Refusal, Resume,
    ScheduleResume, SetPermissions, SetPlanMode, Stop, shorten,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{named, parse, target};
use super::{contract, decisions, devices, library, prompt, setup, view};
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
    agent: Option<String>,
}

#[derive(Deserialize)]
struct Inject {
    text: String,
    source: String,
}

#[derive(Deserialize)]
struct Switch {
    enabled: bool,
}

pub(super) async fn call(host: &Arc<Host>, name: &str, body: &[u8]) -> Result<Value, Refusal> {
    let common: Common = parse(body)?;
    let id = common.request_id.unwrap_or_else(random_id);
    let plan_mode = common.plan_mode_enabled.unwrap_or(false);
    let permissions =
        || named(common.permissions.as_deref(), Permissions::Unspecified).map(i32::from);
    let open_workspace = async || match &common.workspace {
        Some(path) if path.is_absolute() => host.open_workspace(path).await,
        Some(_) => Err(Refusal::new(
            Reason::Invalid,
            "The workspace must be an absolute path.",
        )),
        None => Ok(String::new()),
    };
    let action = match name {
        "session.create" => {
            let create = CreateSession {
                workspace: open_workspace().await?,
                plan_mode,
                demo: false,
                agent: common.agent.clone().unwrap_or_default(),
                worktree: common.worktree == Some(true),
                permissions: permissions()?,
                models: setup::choice_if_any(parse(body)?)?,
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
        "device.pair" => {
            return open_workspace()
                .await
                .and_then(|_| devices::pair(host, parse(body)?));
        }
        "model.list" => return Ok(setup::models(host)),
        "agent.list" => return Ok(setup::agents(host)),
        "mcp.list" => return Ok(setup::servers(host)),
        "session.setModel" => Action::SetModel(setup::choice(parse(body)?)?),
        "device.list" => return Ok(devices::list(host)),
        "device.revoke" => return devices::revoke(host, parse(body)?).await,
        "session.prompt" => prompt::send(parse(body)?, plan_mode)?,
        "session.inject" => parse(body)
            .map(|Inject { text, source }| Action::Inject(InjectContext { text, source }))?,
        "session.setPlanMode" => {
            parse(body).map(|Switch { enabled }| Action::SetPlanMode(SetPlanMode { enabled }))?
        }
        "session.stop" => Action::Stop(Stop::default()),
        "session.resume" => Action::Resume(Resume {}),
        "session.scheduleResume" => parse(body)
            .map(|Switch { enabled }| Action::ScheduleResume(ScheduleResume { enabled }))?,
        "session.setPermissions" => Action::SetPermissions(SetPermissions {
            permissions: permissions()?,
        }),
        "plan.decide" => decisions::plan(
            parse(body)?,
            permissions()?,
            setup::choice_if_any(parse(body)?)?,
        )?,
        "plan.continue" => contract::go_on(parse(body)?),
        "session.changes" => return contract::changes(host, &target(body)?, parse(body)?).await,
        "session.previewRewind" => {
            return contract::preview(host, &target(body)?, parse(body)?).await;
        }
        "session.rewind" => parse(body).map(contract::GoBack::action)?,
        "approval.decide" => decisions::approval(parse(body)?),
        "question.answer" => decisions::question(parse(body)?),
        _ => {
            return Err(Refusal::new(
                Reason::NotFound,
                format!("There is no call named \"{}\".", shorten(name, 64)),
            ));
        }
    };
    if action.starts_session() {
        // A repeat has to be the very same command, so the session's id follows from the request's.
        let session_id = crate::name_after(&id, 16);
        handle_command(
            host,
            Command {
                id,
                session_id: session_id.clone(),
                action: Some(action),
            },
        )
        .await?;
        return Ok(json!({"sessionId": session_id}));
    }
    handle_command(
        host,
        Command {
            id,
            session_id: target(body)?.to_string(),
            action: Some(action),
        },
    )
    .await?;
    Ok(json!({}))
}

async fn handle_command(host: &Arc<Host>, command: Command) -> Result<(), Refusal> {
    host.post(command, Sender::SCRIPT)
        .await
        .await
        .refusal
        .map_or(Ok(()), Err)
}
