//! The calls to the host's tools whose callers wait for an answer, during one turn.

use std::future::{pending, poll_fn};
use std::task::Poll;
use std::time::Duration;

use mcp::serve::ToolAnswer;
use session::{AgentControl, DEFERRED_ANSWER, HostedStatus};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::tools::refusal;

/// A call is answered without its result after this long. Agents give up after 60 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(45);

const TURN_IS_OVER: &str = "The turn ended before this call had a result.";

#[derive(Default)]
pub(super) struct HostedCalls(Vec<Waiting>);

/// A call that the session has logged.
pub(super) struct Waiting {
    pub id: String,
    deadline: Instant,
    answer: oneshot::Sender<ToolAnswer>,
}

impl Waiting {
    /// Tells the agent that it will get the result later. The session must know that already.
    pub fn defer(self) {
        let _ = self.answer.send(ToolAnswer {
            output: DEFERRED_ANSWER.to_owned(),
            is_error: false,
        });
    }

    /// Answers with what `status` says, and adds notes for the agent.
    pub fn finish(self, status: HostedStatus, notes: &[String]) {
        let mut answer = match status {
            HostedStatus::Finished { output, is_error } => ToolAnswer { output, is_error },
            _ => refusal(TURN_IS_OVER),
        };
        for note in notes {
            answer.output += &format!("\n[{note}]");
        }
        let _ = self.answer.send(answer);
    }

    fn is_overdue(&self) -> bool {
        self.answer.is_closed() || self.deadline <= Instant::now()
    }
}

impl HostedCalls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes that a call waits. The session limits how many can.
    pub fn add(&mut self, id: &str, answer: oneshot::Sender<ToolAnswer>) {
        self.0.push(Waiting {
            id: id.to_owned(),
            deadline: Instant::now() + LONGEST_WAIT,
            answer,
        });
    }

    /// Takes a call that should wait no longer, with how it stands.
    pub fn take_due(&mut self, control: &AgentControl) -> Option<(Waiting, HostedStatus)> {
        let index = self.0.iter().position(|waiting| {
            waiting.is_overdue() || !matches!(control.hosted(&waiting.id), HostedStatus::Running)
        })?;
        let waiting = self.0.remove(index);
        let status = control.hosted(&waiting.id);
        Some((waiting, status))
    }

    pub fn take_all(&mut self) -> Vec<Waiting> {
        std::mem::take(&mut self.0)
    }

    /// Returns when a call has waited too long, or its caller has given up. It is safe to cancel.
    pub async fn until_overdue(&mut self) {
        let Some(deadline) = self.0.first().map(|oldest| oldest.deadline) else {
            return pending().await;
        };
        let given_up = poll_fn(|context| {
            let mut answers = self.0.iter_mut().map(|waiting| &mut waiting.answer);
            if answers.any(|answer| answer.poll_closed(context).is_ready()) {
                return Poll::Ready(());
            }
            Poll::Pending
        });
        tokio::select! {
            () = sleep_until(deadline) => {}
            () = given_up => {}
        }
    }
}
