//! Keeps what is running in line with what the state says should be: one model request or tool, and the jobs.

use std::future::pending;
use std::sync::Arc;

use futures::FutureExt;
use futures::channel::mpsc;
use futures::future::{BoxFuture, OptionFuture};
use futures::stream::{self, BoxStream, FuturesUnordered, StreamExt};
use models::Progress;
use protocol::event::Kind;
use protocol::{Event, SessionId};
use session::{Effect, Input, State, ToolReport, next_effect};
use tools::{Jobs, Outcome, Toolbox};

use crate::agent::{Agent, Step};
use crate::host::Host;

pub(super) enum Report {
    Progress(u64, Progress),
    Outcome(Input),
}

#[derive(Default)]
pub(super) struct Work {
    /// Stays set after the effect has finished, until its outcome is stored, so that it is never started twice.
    effect: Option<Effect>,
    /// Dropping it cancels the work.
    running: Option<BoxStream<'static, Report>>,
    agent: Agent,
    jobs: Jobs,
    job_endings: FuturesUnordered<BoxFuture<'static, Input>>,
}

impl Work {
    /// Call this after every commit.
    pub fn follow(&mut self, host: &Arc<Host>, id: &SessionId, state: &State, events: &[Event]) {
        let effect = next_effect(state);
        if effect != self.effect {
            self.running = effect.clone().map(|effect| self.start(host, id, state, effect));
            self.effect = effect;
        }
        for event in events {
            if let Some(Kind::JobStarted(job)) = &event.kind {
                let job_id = job.id.clone();
                self.job_endings
                    .push(self.jobs.ending(&job.id).map(|report| Input::JobExited { job_id, report }).boxed());
            }
        }
        let is_starting = |id: &str| matches!(&self.effect, Some(Effect::RunTool { key, .. }) if key == id);
        self.jobs.end_all_but(|id| is_starting(id) || state.shared.jobs.iter().any(|job| job.id == id));
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Report {
        tokio::select! {
            Some(Some(report)) = OptionFuture::from(self.running.as_mut().map(StreamExt::next)) => report,
            Some(input) = self.job_endings.next() => Report::Outcome(input),
            else => pending().await,
        }
    }

    fn start(&self, host: &Arc<Host>, id: &SessionId, state: &State, effect: Effect) -> BoxStream<'static, Report> {
        let (reporter, reports) = mpsc::unbounded();
        let outcome = match effect {
            Effect::CallModel { run, step, planning } => {
                let reporter = reporter.clone();
                let report = move |progress: Progress| drop(reporter.unbounded_send(Report::Progress(step, progress)));
                let (workspace, demo) = (state.shared.workspace.clone(), state.shared.demo);
                let step = Step { session_id: id.clone(), workspace, demo, run, step, planning };
                self.agent.clone().take_step(host.clone(), step, report).boxed()
            }
            Effect::RunTool { key, call } => {
                let root = state.shared.workspace.clone().into();
                let toolbox =
                    Toolbox { root, jobs: self.jobs.clone(), secret_variables: host.secret_variables.clone() };
                Box::pin(async move {
                    let Outcome { summary, detail } = toolbox.run(&key, &call).await;
                    Input::ToolReturned { key, report: ToolReport { summary, detail } }
                })
            }
        };
        // The outcome takes the same way as the progress, so that it comes last.
        let driver = outcome.map(move |input| drop(reporter.unbounded_send(Report::Outcome(input))));
        stream::select(driver.into_stream().filter_map(async |()| None), reports).boxed()
    }
}
