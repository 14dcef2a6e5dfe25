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
use protocol::{Event, SessionId};
use session::{Directions, Effect, Input, State, ToolReport, effects};
use tokio::sync::watch;
use tools::{Fence, Jobs, Outcome, Permit};

use crate::agent::Assignment;
use crate::archive::Archive;
use crate::driver::{Driver, Report, Reporter, driver_for};
use crate::host::Host;

#[derive(Default)]
pub(super) struct Work {
    /// An effect stays here after it has finished, until its outcome is stored, so that it is never started twice.
    /// Dropping its stream cancels it.
    running: Vec<(Effect, BoxStream<'static, Report>)>,
    /// By subagent.
    drivers: HashMap<Option<String>, Arc<dyn Driver>>,
    directions: watch::Sender<Directions>,
    /// Held, so that it remembers the workspace between two checkpoints.
    archive: Option<Arc<Archive>>,
    jobs: Jobs,
    job_endings: FuturesUnordered<BoxFuture<'static, Input>>,
}

impl Work {
    /// Call this after every commit.
    pub fn follow(&mut self, host: &Arc<Host>, id: &SessionId, state: &State, events: &[Event]) {
        if events.iter().any(|event| event.rewinds_to().is_some()) {
            self.drivers.clear();
        }
        if state.shared.abilities().runs_tools {
            self.directions.send_replace(state.directions());
        }
        let effects = effects(state);
        self.running.retain(|(effect, _)| effects.contains(effect));
        for effect in effects {
            if !self.running.iter().any(|(running, _)| *running == effect) {
                let reports = self.start(host, id, state, effect.clone());
                self.running.push((effect, reports));
            }
        }
        for event in events {
            match &event.of_subagent().map_or(event.kind.clone(), |(_, event)| event.kind) {
                Some(Kind::JobStarted(job)) => {
                    let job_id = job.id.clone();
                    self.job_endings
                        .push(self.jobs.ending(&job.id).map(|report| Input::JobExited { job_id, report }).boxed());
                }
                Some(Kind::ToolFinished(finished)) => {
                    self.drivers.remove(&Some(finished.call.clone().unwrap_or_default().key));
                }
                _ => {}
            }
        }
        let is_starting =
            |id: &str| self.running.iter().any(|(effect, _)| matches!(effect, Effect::RunTool(run) if run.key == id));
        self.jobs.end_all_but(|id| is_starting(id) || state.job_ids().any(|job| job == id));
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

    fn start(&mut self, host: &Arc<Host>, id: &SessionId, state: &State, effect: Effect) -> BoxStream<'static, Report> {
        let ((sender, reports), session) = (mpsc::unbounded(), &state.shared);
        let reporter = Reporter { reports: sender, directions: self.directions.subscribe() };
        let archive = self.archive.get_or_insert_with(|| host.outfit.archives.of(&session.workspace)).clone();
        let toolbox = |folder: &str| host.outfit.toolbox(id, folder, self.jobs.clone());
        let outcome = match effect {
            Effect::CallModel(step) => {
                let driver = self.drivers.entry(step.subagent.clone()).or_insert_with(|| driver_for(session)).clone();
                driver.answer(host.clone(), Assignment::new(id, session, step), reporter.clone())
            }
            Effect::RunTool(run) => {
                let (tail, lines) = watch::channel(String::new());
                let key = run.key.clone();
                let showing = reporter.clone().show_output(lines, move |lines| (key.clone(), lines));
                let permit = Permit {
                    tail: Some(tail),
                    access: run.access,
                    grants: host.grants(session.home()),
                    approved: run.approved.clone(),
                    fence: state.fence().map(|files| Arc::new(move |path: &str| files.contains(path)) as Fence),
                };
                let watch = state.is_watched(&run).then(|| state.watch());
                let (toolbox, host, id) = (toolbox(&run.folder), host.clone(), id.clone());
                let window = self.drivers.values().filter_map(|driver| driver.window()).min_by_key(|window| window.0);
                Box::pin(async move {
                    let call = async {
                        match host.run_own_tool(&id, &run, window).await {
                            Some(outcome) => outcome,
                            None => tokio::select! {
                                outcome = toolbox.run(&run.key, &run.call, permit) => outcome,
                                never = showing => match never {},
                            },
                        }
                    };
                    let (outcome, sighting) = match watch {
                        Some(watch) => archive.around(watch, call).map(|(outcome, seen)| (outcome, Some(seen))).await,
                        None => (call.await, None),
                    };
                    match outcome {
                        Outcome { needs: Some(approval), .. } => Input::ToolAsked { key: run.key, approval },
                        Outcome { summary, detail, .. } => {
                            Input::ToolReturned { key: run.key, report: ToolReport { summary, detail, sighting } }
                        }
                    }
                })
            }
            Effect::DoChore(chore) => archive.do_chore(chore, state.watch()).boxed(),
            Effect::AwaitReset(time) => Box::pin(async move {
                // A timer stands still while the machine sleeps, and the clock does not.
                while let Ok(left @ 1..) = u64::try_from(time - crate::now()) {
                    tokio::time::sleep(Duration::from_millis(left.min(60_000))).await;
                }
                Input::LimitReset
            }),
            Effect::AddWorktree { key, access } => {
                let (toolbox, worktree) = (toolbox(&session.workspace), host.outfit.worktree(id, &key));
                Box::pin(async move { Input::WorktreeAdded { key, result: worktree.add(&toolbox, access).await } })
            }
            Effect::RemoveWorktree { key, access } => {
                let (toolbox, worktree) = (toolbox(&session.workspace), host.outfit.worktree(id, &key));
                Box::pin(async move { Input::WorktreeRemoved { key, note: worktree.remove(&toolbox, access).await } })
            }
        };
        // The outcome takes the same way as the progress, so that it comes last.
        let outcome = outcome.map(move |input| reporter.send(Report::Outcome(input, None)));
        stream::select(outcome.into_stream().filter_map(async |()| None), reports).fuse().boxed()
    }
}
