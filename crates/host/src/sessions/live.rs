//! What a session's subscribers hear: committed events, the reply that is streaming, and what
//! running commands print.

use std::time::Duration;

use i18n::Message;
use models::Progress;
use protocol::host_message::Body;
use protocol::{Activity, CommandOutput, Delta, Event, Refusal, SessionState, Unavailable, Update};
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep_until};

use crate::util::WireText;

/// A subscriber that falls this far behind is dropped, and resumes by its cursor.
const BACKLOG: usize = 256;
/// Text that comes faster than this goes out together. Each piece costs a page a layout and a paint.
const DELTA_INTERVAL: Duration = Duration::from_millis(100);
/// Those cost more as a reply grows, so a long one goes out in fewer pieces.
const LONG_REPLY_BYTES: usize = 16 << 10;
const LONG_REPLY_DELTA_INTERVAL: Duration = Duration::from_millis(160);

/// A session's subscribers, and what they are shown that is in no log.
pub(super) struct LiveFeed {
    /// The channel sets aside room for its whole backlog, and a `Body` takes kilobytes.
    subscribers: broadcast::Sender<Box<Body>>,
    /// All the text of the current attempt at the current request.
    partial: Delta,
    /// How many bytes of that text have gone out.
    published_bytes: usize,
    /// The last lines of each command that is running.
    outputs: Vec<CommandOutput>,
    next_delta_at: Instant,
    retry_at: Instant,
}

impl Default for LiveFeed {
    fn default() -> Self {
        Self {
            subscribers: broadcast::Sender::new(BACKLOG),
            partial: Delta::default(),
            published_bytes: 0,
            outputs: Vec::new(),
            next_delta_at: Instant::now(),
            retry_at: Instant::now(),
        }
    }
}

impl LiveFeed {
    /// Adds a subscriber. The first that it hears is what running commands have printed.
    pub fn subscribe(&self) -> broadcast::Receiver<Box<Body>> {
        let receiver = self.subscribers.subscribe();
        for output in &self.outputs {
            self.send(Body::Output(output.clone()));
        }
        receiver
    }

    pub fn has_subscribers(&self) -> bool {
        self.subscribers.receiver_count() > 0
    }

    /// Returns all that has streamed so far, if a request is in flight.
    pub fn partial_reply(&self) -> Option<Delta> {
        if !self.has_request() {
            return None;
        }
        let until_retry = self.retry_at.saturating_duration_since(Instant::now());
        Some(Delta {
            retry_in_ms: until_retry.as_millis() as u32,
            ..self.partial.clone()
        })
    }

    /// Returns the text that has streamed so far.
    pub fn partial_text(&self) -> &str {
        &self.partial.text
    }

    /// Publishes the events of a commit, without their details. `state` is the state after them.
    pub fn publish(&mut self, state: &SessionState, mut events: Vec<Event>) {
        if self.partial.step != state.step {
            self.start_afresh(Delta {
                step: state.step,
                ..Delta::default()
            });
        }
        self.outputs
            .retain(|output| !events.iter().any(|event| event.ends_call(&output.key)));

        if events.is_empty() {
            return;
        }
        for event in &mut events {
            event.detail = None;
        }
        self.send(Body::Update(Update {
            session_id: state.session_id.clone(),
            events,
            partial: None,
        }));
    }

    /// Shows a command's last lines, in place of those before.
    pub fn show_output(&mut self, output: CommandOutput) {
        self.outputs.retain(|known| known.key != output.key);
        self.outputs.push(output.clone());
        self.send(Body::Output(output));
    }

    /// Shows how the request is getting on. Its text waits for [`Self::publish_text_when_due`].
    pub fn show_progress(&mut self, progress: Progress) {
        if !self.has_request() {
            return;
        }
        match progress {
            Progress::Text(text) => {
                self.partial.text.push_str(&text);
                self.partial.set_activity(Activity::Writing);
            }
            Progress::Activity(activity) => self.show_activity(activity),
            Progress::Retrying { cause, wait } => self.show_retry(&cause, wait),
            // A warning is shown by its event.
            Progress::Warning(_) => {}
        }
    }

    /// Publishes the new text, once it is time to. It never returns while there is none, and is
    /// safe to cancel.
    pub async fn publish_text_when_due(&mut self) {
        if self.published_bytes == self.partial.text.len() {
            return std::future::pending().await;
        }
        sleep_until(self.next_delta_at).await;

        self.send(Body::Delta(Delta {
            offset: self.published_bytes as u32,
            text: self.partial.text[self.published_bytes..].to_owned(),
            ..self.empty_delta()
        }));
        self.published_bytes = self.partial.text.len();
        let interval = if self.published_bytes < LONG_REPLY_BYTES {
            DELTA_INTERVAL
        } else {
            LONG_REPLY_DELTA_INTERVAL
        };
        self.next_delta_at = Instant::now() + interval;
    }

    /// Tells the subscribers that the session is gone, and drops them.
    pub fn close(&mut self, session_id: String, refusal: Refusal) {
        self.send(Body::Unavailable(Unavailable {
            session_id,
            refusal: Some(refusal),
        }));
        *self = Self::default();
    }

    fn show_activity(&mut self, activity: Activity) {
        if activity == self.partial.activity() {
            return;
        }
        self.partial.set_activity(activity);
        self.send(Body::Delta(Delta {
            activity: activity.into(),
            ..self.empty_delta()
        }));
    }

    /// Voids the text of an attempt that has failed, and says when the next one follows.
    fn show_retry(&mut self, cause: &Message, wait: Duration) {
        let cause = WireText::new(cause);
        self.retry_at = Instant::now() + wait;
        self.start_afresh(Delta {
            step: self.partial.step,
            attempt: self.partial.attempt + 1,
            retry_cause: cause.english,
            retry_cause_translation: cause.translation,
            retry_in_ms: wait.as_millis() as u32,
            ..Delta::default()
        });
        self.send(Body::Delta(self.partial.clone()));
    }

    fn start_afresh(&mut self, partial: Delta) {
        self.partial = partial;
        self.published_bytes = 0;
    }

    fn has_request(&self) -> bool {
        self.partial.step != 0
    }

    /// Returns a delta of the current attempt that says nothing yet.
    fn empty_delta(&self) -> Delta {
        Delta {
            step: self.partial.step,
            attempt: self.partial.attempt,
            ..Delta::default()
        }
    }

    fn send(&self, body: Body) {
        // It fails only if there are no subscribers.
        let _ = self.subscribers.send(Box::new(body));
    }
}
