//! Keeps what is running in line with what the state says should be: model requests, tools, jobs and checkpoints.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, FuturesUnordered, StreamExt};
use protocol::event::Kind;
use protocol::{CheckpointCause, Event, SessionId, ToolKind};
use session::{AgentControl, CheckpointJob, Effect, Input, State, effects};
use tokio::sync::watch;
use tools::{Fence, Jobs, Permit};

use super::tool_call::{CheckFolders, ToolCall};
use crate::agent::Assignment;
use crate::archive::{Activity, Archive, Prepared};
use crate::driver::{Driver, Report, Reporter, driver_for};
use crate::host::Host;
use crate::store::Details;

#[derive(Default)]
pub(super) struct Work {
    /// An effect stays here after it has finished, until its outcome is stored, so that it is never started twice.
    /// Dropping its stream cancels it.
    running: Vec<(Effect, BoxStream<'static, Report>)>,
    /// By subagent.
    drivers: HashMap<Option<String>, Arc<dyn Driver>>,
    directions: watch::Sender<AgentControl>,
    /// Held, so that it remembers the workspace between two checkpoints.
    archive: Option<Arc<Archive>>,
    /// What the restore of the command that is being committed will do.
    pub next_restore: Option<Prepared>,
    /// The same for those that wait for their turn, by their `Rewound` events.
    restores: HashMap<u64, Prepared>,
    check_folders: CheckFolders,
    jobs: Jobs,
    /// Tells other sessions that a job could be changing the workspace.
    job_activity: Option<Activity>,
    job_endings: FuturesUnordered<BoxFuture<'static, Input>>,
}

impl Work {
    pub fn archive(&mut self, host: &Host, state: &State) -> Arc<Archive> {
        self.archive
            .get_or_insert_with(|| host.outfit.archives.of(&state.shared.workspace))
            .clone()
    }

    /// Call this after every commit.
    pub fn follow(&mut self, host: &Arc<Host>, id: &SessionId, state: &State, events: &[Event]) {
        if events.iter().any(|event| event.rewinds_to().is_some()) {
            self.drivers.clear();
        }
        if state.shared.abilities().runs_tools {
            self.directions.send_replace(state.directions());
        }
        let rewound = events
            .iter()
            .find(|event| matches!(&event.kind, Some(Kind::Rewound(rewound)) if rewound.restore.is_some()));
        self.restores.extend(
            rewound
                .map(|event| event.sequence)
                .zip(self.next_restore.take()),
        );
        let effects = effects(state);
        self.running.retain(|(effect, _)| effects.contains(effect));
        for effect in effects {
            if !self.running.iter().any(|(running, _)| *running == effect) {
                let reports = self.start(host, id, state, effect.clone());
                self.running.push((effect, reports));
            }
        }
        for event in events {
            match &event
                .of_subagent()
                .map_or(event.kind.clone(), |(_, event)| event.kind)
            {
                Some(Kind::JobStarted(job)) => {
                    let (job_id, ending) = (job.id.clone(), self.jobs.ending(&job.id));
                    let (host, archive, folder) = (
                        host.clone(),
                        self.archive(host, state),
                        state.shared.workspace.clone(),
                    );
                    self.job_endings.push(Box::pin(async move {
                        let report = ending.await;
                        let masks = archive
                            .masks(host.own_secrets().await, folder.into(), None)
                            .await;
                        Input::JobExited {
                            job_id,
                            report: masks.apply(&report),
                        }
                    }));
                }
                Some(Kind::ToolFinished(finished)) => {
                    self.drivers
                        .remove(&Some(finished.call.clone().unwrap_or_default().key));
                }
                _ => {}
            }
        }
        let is_starting = |id: &str| {
            self.running
                .iter()
                .any(|(effect, _)| matches!(effect, Effect::RunTool(run) if run.key == id))
        };
        self.jobs
            .end_all_but(|id| is_starting(id) || state.job_ids().any(|job| job == id));
        if state.job_ids().next().is_none() {
            self.job_activity = None;
        } else if self.job_activity.is_none() {
            self.job_activity = Some(self.archive(host, state).note_running(id));
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Report {
        poll_fn(|context| {
            for (_, reports) in &mut self.running {
                if let Poll::Ready(Some(report)) = reports.poll_next_unpin(context) {
                    return Poll::Ready(report);
                }
            }
            match self.job_endings.poll_next_unpin(context) {
                Poll::Ready(Some(input)) => Poll::Ready(Report::Outcome(input, None)),
                _ => Poll::Pending,
            }
        })
        .await
    }

    fn start(
        &mut self,
        host: &Arc<Host>,
        id: &SessionId,
        state: &State,
        effect: Effect,
    ) -> BoxStream<'static, Report> {
        let ((sender, reports), session) = (mpsc::unbounded(), &state.shared);
        let reporter = Reporter {
            reports: sender,
            directions: self.directions.subscribe(),
        };
        let archive = self.archive(host, state);
        let toolbox = |folder: &str| host.outfit.toolbox(id, folder, self.jobs.clone());
        let outcome = match effect {
            Effect::CallModel(step) => {
                let driver = self
                    .drivers
                    .entry(step.subagent.clone())
                    .or_insert_with(|| driver_for(session))
                    .clone();
                driver.answer(
                    host.clone(),
                    Assignment::new(id, session, step),
                    reporter.clone(),
                )
            }
            Effect::RunTool(run) => {
                let (tail, lines) = watch::channel(String::new());
                let key = run.key.clone();
                let showing = reporter
                    .clone()
                    .show_output(lines, move |lines| (key.clone(), lines));
                let permit = Permit {
                    tail: Some(tail),
                    access: run.access,
                    grants: host.grants(session.home()),
                    approved: run.approved.clone(),
                    fence: state
                        .fence()
                        .map(|files| Arc::new(move |path: &str| files.contains(path)) as Fence),
                    seen: match run.kind {
                        ToolKind::Write | ToolKind::Edit => state.seen_by_caller(&run.key),
                        _ => HashMap::new(),
                    },
                };
                let call = ToolCall {
                    host: host.clone(),
                    session_id: id.clone(),
                    archive,
                    toolbox: toolbox(&run.folder),
                    permit,
                    watch: state.is_watched(&run).then(|| state.watch()),
                    window: self
                        .drivers
                        .values()
                        .filter_map(|driver| driver.window())
                        .min_by_key(|window| window.0),
                    check_folders: self.check_folders.clone(),
                };
                Box::pin(async move {
                    tokio::select! {
                        input = call.run(run) => input,
                        never = showing => match never {},
                    }
                })
            }
            Effect::DoChore(CheckpointJob::Restore(sequence, restore)) => {
                let prepared = self.restores.remove(&sequence).unwrap_or_default();
                archive
                    .restore(id.clone(), sequence, restore, prepared)
                    .map(Input::Restored)
                    .boxed()
            }
            Effect::DoChore(CheckpointJob::Checkpoint(sequence, asked)) => {
                let (host, id, watch) = (host.clone(), id.clone(), state.watch());
                let is_for_report =
                    !matches!(asked.cause(), CheckpointCause::Turn | CheckpointCause::Job);
                let approval = watch
                    .contract
                    .as_ref()
                    .filter(|_| is_for_report)
                    .map(|contract| contract.since);
                let is_outside_agent = session.agent.is_some();
                Box::pin(async move {
                    let mut sighting = archive.look_now(&id, watch.clone()).await;
                    if let Some(approval) = approval {
                        // Without the log, every change counts as the session's own.
                        let log = host
                            .store
                            .events(&id, approval..u64::MAX, Details::Without)
                            .await
                            .ok();
                        sighting = archive
                            .complete_for_report(sighting, watch, log, is_outside_agent)
                            .await;
                    }
                    Input::Checkpointed { sequence, sighting }
                })
            }
            Effect::AwaitReset(time) => Box::pin(async move {
                // A timer stands still while the machine sleeps, and the clock does not.
                while let Ok(left @ 1..) = u64::try_from(time - crate::now()) {
                    tokio::time::sleep(Duration::from_millis(left.min(60_000))).await;
                }
                Input::LimitReset
            }),
            Effect::AddWorktree { key, access } => {
                let (toolbox, worktree) =
                    (toolbox(&session.workspace), host.outfit.worktree(id, &key));
                let (host, id) = (host.clone(), id.clone());
                Box::pin(async move {
                    Input::WorktreeAdded {
                        key,
                        result: host
                            .add_subagents_worktree(&id, &worktree, &toolbox, access)
                            .await,
                    }
                })
            }
            Effect::RemoveWorktree { key, access } => {
                let (toolbox, worktree) =
                    (toolbox(&session.workspace), host.outfit.worktree(id, &key));
                Box::pin(async move {
                    Input::WorktreeRemoved {
                        key,
                        note: worktree.remove(&toolbox, access).await,
                    }
                })
            }
        };
        // The outcome takes the same way as the progress, so that it comes last.
        let outcome = outcome.map(move |input| reporter.send(Report::Outcome(input, None)));
        stream::select(outcome.into_stream().filter_map(async |()| None), reports)
            .fuse()
            .boxed()
    }
}
