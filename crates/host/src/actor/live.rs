//! What subscribers hear: committed events, the reply that is streaming, and what running commands print.

use std::time::Duration;

use models::Progress;
use protocol::host_message::Body;
use protocol::{Activity, CommandOutput, Delta, Event, Refusal, SessionState, Unavailable, Update};
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep_until};

/// A subscriber that falls this far behind is dropped, and resumes by its cursor.
const BACKLOG: usize = 256;
/// Text that comes faster than this goes out together.
const DELTA_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Live {
    subscribers: broadcast::Sender<Body>,
    /// All the text of the current attempt.
    partial: Delta,
    published: usize,
    outputs: Vec<CommandOutput>,
    next_delta_at: Instant,
    retry_at: Instant,
}

impl Default for Live {
    fn default() -> Self {
        Self {
            subscribers: broadcast::Sender::new(BACKLOG),
            partial: Delta::default(),
            published: 0,
            outputs: Vec::new(),
            next_delta_at: Instant::now(),
            retry_at: Instant::now(),
        }
    }
}

impl Live {
    pub fn subscribe(&self) -> (Option<Delta>, broadcast::Receiver<Body>) {
        let retry_in_ms = self
            .retry_at
            .saturating_duration_since(Instant::now())
            .as_millis() as u32;
        let rest = self.subscribers.subscribe();
        self.outputs
            .iter()
            .for_each(|output| drop(self.subscribers.send(Body::Output(output.clone()))));
        (
            (self.partial.step != 0).then(|| Delta {
                retry_in_ms,
                ..self.partial.clone()
            }),
            rest,
        )
    }

    pub fn show(&mut self, output: CommandOutput) {
        self.outputs.retain(|known| known.key != output.key);
        self.outputs.push(output.clone());
        let _ = self.subscribers.send(Body::Output(output));
    }

    pub fn close(&self, session_id: String, refusal: Refusal) {
        let _ = self.subscribers.send(Body::Unavailable(Unavailable {
            session_id,
            refusal: Some(refusal),
        }));
    }

    pub fn is_watched(&self) -> bool {
        self.subscribers.receiver_count() > 0
    }

    pub fn text(&self) -> &str {
        &self.partial.text
    }

    pub fn publish(&mut self, state: &SessionState, mut events: Vec<Event>) {
        if self.partial.step != state.step {
            (self.partial, self.published) = (
                Delta {
                    step: state.step,
                    ..Delta::default()
                },
                0,
            );
        }
        self.outputs
            .retain(|output| !events.iter().any(|event| event.ends_call(&output.key)));
        if !events.is_empty() {
            events.iter_mut().for_each(|event| event.detail = None);
            let _ = self.subscribers.send(Body::Update(Update {
                session_id: state.session_id.clone(),
                events,
                partial: None,
            }));
        }
    }

    pub fn progress(&mut self, progress: Progress) {
        let step = self.partial.step;
        match progress {
            _ if step == 0 => {}
            Progress::Text(text) => {
                self.partial.text.push_str(&text);
                self.partial.set_activity(Activity::Writing);
            }
            Progress::Doing(activity) if activity == self.partial.activity() => {}
            Progress::Doing(activity) => {
                self.partial.set_activity(activity);
                let Delta {
                    step,
                    attempt,
                    activity,
                    ..
                } = self.partial;
                let _ = self.subscribers.send(Body::Delta(Delta {
                    step,
                    attempt,
                    activity,
                    ..Delta::default()
                }));
            }
            Progress::Retrying(retry_cause, wait) => {
                let retry_in_ms = wait.as_millis() as u32;
                self.retry_at = Instant::now() + wait;
                self.partial = Delta {
                    step,
                    attempt: self.partial.attempt + 1,
                    retry_cause,
                    retry_in_ms,
                    ..Delta::default()
                };
                self.published = 0;
                let _ = self.subscribers.send(Body::Delta(self.partial.clone()));
            }
        }
    }

    /// Never returns while there is no new text.
    pub async fn publish_text_when_due(&mut self) {
        if self.published == self.partial.text.len() {
            return std::future::pending().await;
        }
        sleep_until(self.next_delta_at).await;
        let Delta { step, attempt, .. } = self.partial;
        let (offset, text) = (
            self.published as u32,
            self.partial.text[self.published..].to_owned(),
        );
        let _ = self.subscribers.send(Body::Delta(Delta {
            step,
            attempt,
            offset,
            text,
            ..Delta::default()
        }));
        (self.published, self.next_delta_at) =
            (self.partial.text.len(), Instant::now() + DELTA_INTERVAL);
    }
}
