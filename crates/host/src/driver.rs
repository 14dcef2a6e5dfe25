//! The one way in which a session's requests are answered: by our own loop, or by an outside agent.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::future::BoxFuture;
use models::Progress;
use protocol::{CommandOutput, SessionState};
use session::context::Window;
use session::{AgentControl, AgentEvent, Input};
use tokio::sync::{oneshot, watch};

use crate::agent::{Agent, Assignment};
use crate::host::Host;
use crate::outside::Supervisor;

/// A command that prints faster than this is shown this often.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(150);

/// It lasts from one request to the next.
pub(crate) trait Driver: Send + Sync {
    /// Gives what ends the request. Dropping the future cancels it.
    fn answer(
        self: Arc<Self>,
        host: Arc<Host>,
        assignment: Assignment,
        reporter: Reporter,
    ) -> BoxFuture<'static, Input>;

    /// What results have to fit, if the host knows.
    fn window(&self) -> Option<Window> {
        None
    }
}

pub(crate) fn driver_for(session: &SessionState) -> Arc<dyn Driver> {
    match &session.agent {
        Some(agent) => Arc::new(Supervisor::new(agent.name.clone())),
        None => Arc::new(Agent::default()),
    }
}

pub(crate) enum Report {
    /// Of the request that this step sent.
    Progress(u64, Progress),
    Output(CommandOutput),
    /// The sender is dropped once it is stored.
    Outcome(Input, Option<oneshot::Sender<Infallible>>),
}

/// The way from work in flight to its session's actor, and back.
#[derive(Clone)]
pub(crate) struct Reporter {
    pub reports: mpsc::UnboundedSender<Report>,
    pub directions: watch::Receiver<AgentControl>,
}

impl Reporter {
    pub fn send(&self, report: Report) {
        let _ = self.reports.unbounded_send(report);
    }

    /// When this returns, the directions are those that follow from it.
    pub async fn record(&self, step: u64, deed: AgentEvent) {
        let (receipt, stored) = oneshot::channel();
        self.send(Report::Outcome(Input::Acted { step, deed }, Some(receipt)));
        let _ = stored.await;
    }

    /// `describe` gives a call's key, and the last lines that it has printed.
    pub async fn show_output<T>(
        self,
        mut tail: watch::Receiver<T>,
        describe: impl Fn(&T) -> (String, &str),
    ) -> Infallible {
        while tail.changed().await.is_ok() {
            let output = {
                let newest = tail.borrow_and_update();
                let (key, lines) = describe(&newest);
                CommandOutput {
                    key,
                    tail: Some(tools::styled(lines)),
                }
            };
            self.send(Report::Output(output));
            tokio::time::sleep(OUTPUT_INTERVAL).await;
        }
        std::future::pending().await
    }
}
