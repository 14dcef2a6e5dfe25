//! Takes the sample task from plan to report, in a host of its own, and plays the user.
//!
//! Nobody reads the plan, so it is approved for the sample's one file and check and for no access,
//! whatever it asks for. Nothing is allowed outside the sandbox.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use api::{
    Access, AnswerQuestion, Approval, CreateSession, DecideApproval, DecidePlan, Envelope,
    GetSession, PlanStatus, Prompt, RunOutcome, Session, SessionCall, SessionSettings,
    SessionStatus, SetModel, Stop,
};
use host::McpOptions;
use protocol::{ModelSettings, Permissions};
use serde_json::json;
use tokio::time::timeout;

use super::findings::{self, Ending, Record};
use super::{Check, sample};
use crate::config::Config;
use crate::data_dir::DataDir;
use crate::flags::Flags;
use crate::{api_client, serve};

const HOST_REMEDY: &str = "Mend what it names. The sample task needs room in the temporary folder, \
    which TMPDIR chooses.";

/// The task takes about ten calls, and every further one costs the user money.
const MAX_CALLS: usize = 60;

/// How long one `session.get` waits for news.
const POLL_SECONDS: u64 = 10;

/// What the trial's host is started with.
pub(super) struct Setup {
    pub flags: Flags,
    pub config: Config,
    /// This is `None` if an outside agent does the task.
    pub model: Option<ModelSettings>,
    pub time_limit: Duration,
}

/// Returns a check for each part of the task, up to the first that failed.
pub(super) async fn run(setup: Setup, own_data_dir: &DataDir) -> Vec<Check<'static>> {
    match run_in_temporary_folder(setup, own_data_dir).await {
        Ok(record) => findings::of(&record),
        Err(error) => vec![Check {
            name: "Sample task",
            outcome: Err(error),
            remedy: HOST_REMEDY,
        }],
    }
}

async fn run_in_temporary_folder(setup: Setup, own_data_dir: &DataDir) -> Result<Record> {
    let temporary = tempfile::tempdir().context("no temporary folder can be made")?;
    let folder = temporary.path().canonicalize()?;
    let workspace = folder.join("shop");
    sample::create(&workspace)?;

    let time_limit = setup.time_limit;
    let data_dir = DataDir::new(Some(folder.join("data")))?;
    let _lock = start_host(setup, &workspace, &data_dir, own_data_dir).await?;
    let mut trial = Trial::start(data_dir).await?;

    let ending = tokio::select! {
        ending = timeout(time_limit, trial.follow()) => {
            ending.unwrap_or(Ok(Ending::OutOfTime(time_limit)))
        }
        _ = tokio::signal::ctrl_c() => Ok(Ending::Interrupted),
    };
    let _ = trial.call(Stop {}).await;
    trial.record.is_file_right = sample::is_done(&workspace);
    // The sandbox leaves folders that their owner has to unlock first.
    sandbox::empty_folder(&folder);

    trial.record.ending = ending?;
    Ok(trial.record)
}

/// Starts a host that has the user's model and sandbox, and none of their MCP servers. It returns
/// the data directory's lock.
async fn start_host(
    setup: Setup,
    workspace: &Path,
    data_dir: &DataDir,
    own_data_dir: &DataDir,
) -> Result<Option<File>> {
    let named = setup.flags.mcp_config.as_deref();
    let mut mcp = setup.config.load_mcp(named, &setup.flags.dir)?;
    mcp.options = McpOptions::default();
    // The user's own keys and sessions are hidden just as their MCP file is.
    mcp.files.push(std::path::absolute(own_data_dir.path())?);

    let flags = Flags {
        dir: workspace.to_owned(),
        port: 0,
        permissions: Some(Permissions::Workspace),
        ..setup.flags
    };
    let lock = data_dir.try_lock()?;
    let config = setup.config.for_trial();
    serve::start_with(&flags, data_dir, config, mcp, setup.model).await?;
    Ok(lock)
}

struct Trial {
    data_dir: DataDir,
    session_id: String,
    record: Record,
}

impl Trial {
    async fn start(data_dir: DataDir) -> Result<Self> {
        let create = CreateSession {
            settings: SessionSettings {
                plan_mode_enabled: Some(true),
                worktree: Some(false),
                ..SessionSettings::default()
            },
            models: SetModel::default(),
        };
        let created = api_client::call(&data_dir, &Envelope::for_host(create)).await?;
        let trial = Self {
            data_dir,
            session_id: created.answer.session_id,
            record: Record::default(),
        };
        let prompt = Prompt {
            text: sample::TASK.to_owned(),
            ..Prompt::default()
        };
        trial.call(prompt).await?;
        Ok(trial)
    }

    /// Follows the session, and decides its cards, until it rests.
    async fn follow(&mut self) -> Result<Ending> {
        let mut sequence = 0;
        loop {
            let request = GetSession {
                after: Some(sequence),
                wait_seconds: Some(POLL_SECONDS),
            };
            let mut session = self.call(request).await?;
            sequence = session.sequence;
            self.record.add(&mut session);

            if self.record.calls() > MAX_CALLS {
                return Ok(Ending::Looping);
            }
            match session.status {
                SessionStatus::Running => {}
                SessionStatus::Waiting => self.decide(&session).await?,
                SessionStatus::Idle | SessionStatus::Paused => return Ok(ending_of(session)),
            }
        }
    }

    async fn decide(&mut self, session: &Session) -> Result<()> {
        if let Some(approval) = session.approvals.first() {
            let decision = DecideApproval {
                approval_id: Some(approval.id.clone()),
                allow: is_confined_command(approval),
                ..DecideApproval::default()
            };
            // It may have been withdrawn meanwhile.
            let _ = self.call(decision).await;
        } else if let Some(question) = &session.question {
            let answer = AnswerQuestion {
                question_id: Some(question.id.clone()),
                text: Some("Decide that yourself, and do the task as it was given.".to_owned()),
                ..AnswerQuestion::default()
            };
            self.call(answer).await?;
        } else if let Some(plan) = &session.plan
            && plan.status == PlanStatus::Pending
        {
            let terms = json!({"files": [sample::FILE], "checks": [sample::CHECK], "uses": {}});
            let approval = json!({"planId": plan.id, "kind": "execute", "edited": terms});
            self.call(serde_json::from_value::<DecidePlan>(approval)?)
                .await?;
            self.record.is_approved = true;
        }
        Ok(())
    }

    async fn call<C: SessionCall>(&self, request: C) -> Result<C::Answer> {
        let body = Envelope::for_session(&self.session_id, request);
        Ok(api_client::call(&self.data_dir, &body).await?.answer)
    }
}

/// Says whether an approval is only for a command in the sandbox, as each is under Landlock.
fn is_confined_command(approval: &Approval) -> bool {
    approval.access == Some(Access::Workspace)
        && approval.connection.is_none()
        && approval.amendment.is_none()
        && approval.request.is_none()
}

fn ending_of(session: Session) -> Ending {
    match (session.outcome, session.error) {
        (_, Some(error)) => Ending::Failed(error),
        (Some(RunOutcome::Looping), None) => Ending::Looping,
        _ => Ending::Rested,
    }
}
