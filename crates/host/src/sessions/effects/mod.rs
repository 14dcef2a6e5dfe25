//! Keeps what is running in line with what the state says should be: model requests, tools, jobs,
//! checkpoints and subagents' worktrees.

mod start;

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, FuturesUnordered, StreamExt};
use protocol::event::Kind;
use protocol::{Event, SessionId};
use session::{AgentControl, Effect, Input, State, effects};
use tokio::sync::watch;
use tools::Jobs;

use super::Sessions;
use super::forms::OpenForms;
use super::landing::{self, LandingTurns};
use super::session_sandbox::SessionSandbox;
use super::tool_call::CheckFolders;
use crate::agents::driver::{Driver, Report, Reporter};
use crate::agents::external::ExternalAgents;
use crate::services::Services;
use crate::services::checkpoints::{ActivityGuard, PreparedRestore, WorkspaceCheckpoints};

/// All of one session's work in flight. Dropping it cancels that work.
pub(super) struct EffectRunner {
    services: Arc<Services>,
    external_agents: Arc<ExternalAgents>,
    session_id: SessionId,
    /// An effect stays here after it has finished, until its outcome is stored, so that it is never
    /// started twice.
    running: Vec<RunningEffect>,
    /// The driver of each subagent by its call's key, and under `None` the session's own.
    drivers: HashMap<Option<String>, Arc<dyn Driver>>,
    agent_control: watch::Sender<AgentControl>,
    /// The workspace's checkpoints. They are held so that they remember the files from one
    /// checkpoint to the next.
    checkpoints: Option<Arc<WorkspaceCheckpoints>>,
    /// What the restore of the command that is being committed will do.
    next_restore: Option<PreparedRestore>,
    /// The same for the restores that wait for their turn, by their `Rewound` events.
    queued_restores: HashMap<u64, PreparedRestore>,
    check_folders: CheckFolders,
    landing_turns: Arc<LandingTurns>,
    /// Whether the user has stopped the checks of the landing that is under way.
    is_landing_stopped: watch::Sender<bool>,
    forms: OpenForms,
    /// The sandbox of the session's commands, once it has run a tool or a rehearsal.
    sandbox: Option<SessionSandbox>,
    /// What the connections out of that sandbox report.
    network_reports: BoxStream<'static, Report>,
    jobs: Jobs,
    /// Tells other sessions that a job could be changing the workspace.
    job_activity: Option<ActivityGuard>,
    job_exits: FuturesUnordered<BoxFuture<'static, Input>>,
}

struct RunningEffect {
    effect: Effect,
    /// Polling this is what does the work, and dropping it cancels the work.
    reports: BoxStream<'static, Report>,
}

impl EffectRunner {
    pub fn new(sessions: &Sessions, session_id: SessionId) -> Self {
        Self {
            services: sessions.services.clone(),
            external_agents: sessions.external_agents.clone(),
            session_id,
            running: Vec::new(),
            drivers: HashMap::new(),
            agent_control: watch::Sender::default(),
            checkpoints: None,
            next_restore: None,
            queued_restores: HashMap::new(),
            check_folders: CheckFolders::default(),
            landing_turns: sessions.landing_turns.clone(),
            is_landing_stopped: watch::Sender::default(),
            forms: OpenForms::default(),
            sandbox: None,
            network_reports: stream::pending().boxed(),
            jobs: Jobs::default(),
            job_activity: None,
            job_exits: FuturesUnordered::new(),
        }
    }

    /// Returns the checkpoints of the session's workspace, and holds them from now on.
    pub fn checkpoints(&mut self, state: &State) -> Arc<WorkspaceCheckpoints> {
        let workspace = &state.shared().workspace;
        self.checkpoints
            .get_or_insert_with(|| self.services.checkpoints.of(workspace))
            .clone()
    }

    /// Notes what to restore, if the next commit has a rewind that restores files.
    pub fn expect_restore(&mut self, prepared: PreparedRestore) {
        self.next_restore = Some(prepared);
    }

    /// Starts and cancels work to match `state`. Call it after every commit, with its events.
    pub fn reconcile(&mut self, state: &State, events: &[Event]) {
        // What a driver remembers of the conversation may have been taken back.
        if events.iter().any(|event| event.rewinds_to().is_some()) {
            self.drivers.clear();
        }
        if state.shared().abilities().runs_tools {
            let control = AgentControl::of(state);
            for driver in self.drivers.values() {
                driver.follow(&control);
            }
            self.agent_control.send_replace(control);
        }
        if let Some(sandbox) = &self.sandbox {
            sandbox.follow(state, events);
        }
        let landing = state.shared().landing.as_ref();
        self.is_landing_stopped
            .send_replace(landing.is_some_and(|landing| landing.is_stopping));

        self.queue_restore(events);
        self.reconcile_effects(state);

        for event in events {
            match event.of_subagent() {
                Some((_, inner)) => self.follow_event(state, &inner),
                None => self.follow_event(state, event),
            }
        }
        self.reconcile_jobs(state);
    }

    /// Does the work until any of it has something to report. It is safe to cancel.
    pub async fn next_report(&mut self) -> Report {
        poll_fn(|context| {
            if let Poll::Ready(Some(report)) = self.network_reports.poll_next_unpin(context) {
                return Poll::Ready(report);
            }
            for running in &mut self.running {
                if let Poll::Ready(Some(report)) = running.reports.poll_next_unpin(context) {
                    return Poll::Ready(report);
                }
            }
            match self.job_exits.poll_next_unpin(context) {
                Poll::Ready(Some(input)) => Poll::Ready(Report::Input(input.into())),
                Poll::Ready(None) | Poll::Pending => Poll::Pending,
            }
        })
        .await
    }

    /// Returns the session's sandbox, and holds it from now on.
    fn sandbox(&mut self, state: &State) -> SessionSandbox {
        if let Some(sandbox) = &self.sandbox {
            return sandbox.clone();
        }
        let (reporter, reports) = self.new_reporter();
        let sandbox = SessionSandbox::new(self.services.clone(), &self.session_id, state, reporter);
        sandbox.follow(state, &[]);
        self.network_reports = reports.boxed();
        self.sandbox.insert(sandbox).clone()
    }

    fn new_reporter(&self) -> (Reporter, mpsc::UnboundedReceiver<Report>) {
        let (sender, reports) = mpsc::unbounded();
        let reporter = Reporter {
            reports: sender,
            control: self.agent_control.subscribe(),
        };
        (reporter, reports)
    }

    fn queue_restore(&mut self, events: &[Event]) {
        let Some(prepared) = self.next_restore.take() else {
            return;
        };
        for event in events {
            if let Some(Kind::Rewound(rewound)) = &event.kind
                && rewound.restore.is_some()
            {
                self.queued_restores.insert(event.sequence, prepared);
                return;
            }
        }
    }

    fn reconcile_effects(&mut self, state: &State) {
        let wanted = effects(state);
        self.running
            .retain(|running| wanted.contains(&running.effect));

        for effect in wanted {
            if !self.running.iter().any(|running| running.effect == effect) {
                let reports = self.start(state, effect.clone());
                self.running.push(RunningEffect { effect, reports });
            }
        }
    }

    fn follow_event(&mut self, state: &State, event: &Event) {
        match &event.kind {
            Some(Kind::AskSettled(settled)) => {
                if let Some(reply) = &settled.form_reply {
                    self.forms.deliver(reply);
                }
            }
            Some(Kind::Landed(landed)) => landing::forget(&self.services, &landed.id),
            Some(Kind::JobStarted(job)) => self.await_job_exit(state, job.id.clone()),
            Some(Kind::ToolFinished(finished)) => {
                // If the call was a subagent's, its driver is no longer needed.
                let key = finished.call.as_ref().map(|call| call.key.clone());
                self.drivers.remove(&Some(key.unwrap_or_default()));
            }
            _ => {}
        }
    }

    fn await_job_exit(&mut self, state: &State, job_id: String) {
        let exit = self.jobs.ending(&job_id);
        let services = self.services.clone();
        let checkpoints = self.checkpoints(state);
        let folder = state.shared().workspace.clone().into();

        self.job_exits.push(Box::pin(async move {
            let report = exit.await;
            let host_secrets = services.secrets.to_mask().await;
            let masks = checkpoints.masks(host_secrets, folder, Vec::new()).await;
            Input::JobExited {
                job_id,
                report: masks.apply(&report),
            }
        }));
    }

    /// Ends each job that the state does not know, unless the call that starts it is still running.
    fn reconcile_jobs(&mut self, state: &State) {
        self.jobs
            .end_all_but(|id| self.is_running_call(id) || state.job_ids().any(|job| job == id));

        if state.job_ids().next().is_none() {
            self.job_activity = None;
        } else if self.job_activity.is_none() {
            self.job_activity = Some(self.checkpoints(state).note_running(&self.session_id));
        }
    }

    fn is_running_call(&self, key: &str) -> bool {
        self.running
            .iter()
            .any(|running| matches!(&running.effect, Effect::RunTool(run) if run.key == key))
    }
}
