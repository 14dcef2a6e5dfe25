//! Sends a request and streams its reply, with retries.

use std::time::Duration;

use futures::StreamExt;
use i18n::Message;
use protocol::history_entry::Entry;
use protocol::{Activity, Api, HistoryEntry, Reply};
use rig_core::ProviderError;
use rig_core::completion::{CacheRetention, CompletionRequest, CompletionResponse, FinishReason};
use rig_core::message::StopReason;
use rig_core::streaming::{Item, StreamEvent};

use crate::failure::{Failure, is_bad_ending};
use crate::lines::{MAX_REPLY_BYTES, reply_too_long};
use crate::request::{Request, TextAfterResult};
use crate::{Model, reply};

/// A model or a URL that has one of these in its name is Mistral's.
const MISTRAL_NAMES: [&str; 3] = ["stral", "mixtral", "pixtral"];

/// What happens while a reply is on its way.
pub enum Progress {
    /// More of the reply's text has come.
    Text(String),
    /// The model is busy with something other than writing text.
    Activity(Activity),
    /// The attempt failed, so its text is void. Another attempt follows after the wait.
    Retrying { cause: Message, wait: Duration },
}

impl Model {
    /// Streams one reply, and tries again after a transient failure.
    pub async fn complete(
        &self,
        request: &Request,
        mut report: impl FnMut(Progress),
    ) -> Result<Reply, Failure> {
        let mut attempt = 0;
        loop {
            let failure = match self.attempt(request, &mut report).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let Some(wait) = failure.wait_before_retry(attempt) else {
                return Err(failure);
            };

            report(Progress::Retrying {
                cause: failure.message,
                wait,
            });
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Finds out, with one small request, whether the settings work.
    pub async fn check(&self) -> Result<(), Failure> {
        let question = Entry::Text("Reply with the one word OK.".to_owned());
        let request = Request {
            system: "This is a connection test.".to_owned(),
            history: vec![HistoryEntry {
                entry: Some(question),
            }],
            ..Request::default()
        };
        self.attempt(&request, &mut |_| {}).await?;
        Ok(())
    }

    async fn attempt(
        &self,
        request: &Request,
        report: &mut impl FnMut(Progress),
    ) -> Result<Reply, Failure> {
        let failed = |error: ProviderError| Failure::new(&error, &self.settings);
        let mut stream = self
            .client
            .model
            .stream(self.prepare(request))
            .map_err(failed)?;

        let mut bytes = 0;
        while let Some(item) = stream.next().await {
            let Item::Event(event) = item.map_err(failed)? else {
                continue;
            };
            bytes += bytes_in(&event);
            if bytes > MAX_REPLY_BYTES {
                return Err(reply_too_long().into());
            }
            match event {
                StreamEvent::Text { text, .. } => report(Progress::Text(text)),
                StreamEvent::Reasoning { .. } => report(Progress::Activity(Activity::Thinking)),
                _ => {}
            }
        }

        let response = stream.finish().await.map_err(failed)?;
        self.check_ending(&response)?;
        Ok(reply::from_rig(&response))
    }

    /// Puts the request in rig's form, with what this model and its provider need.
    fn prepare(&self, request: &Request) -> CompletionRequest {
        let mut completion = request.to_rig(self.text_after_result());

        // The reply must fit the window too.
        let limits = [request.max_tokens, self.client.max_tokens];
        let lowest = limits.into_iter().flatten().min();
        completion.max_tokens = lowest.map(|limit| limit.min(self.window() as u64 / 4));

        if self
            .preset
            .is_some_and(|preset| preset.name == "OpenRouter")
        {
            completion = completion.cache(CacheRetention::Short);
        }
        if self.settings.api() == Api::Responses {
            // The whole history is sent each time, so the provider need keep none, and must hand
            // its reasoning over.
            completion = completion.additional_params(serde_json::json!({"store": false}));
        }
        completion
    }

    /// Mistral's models refuse a user's turn straight after a tool's result, wherever they are
    /// served.
    fn text_after_result(&self) -> TextAfterResult {
        let names = format!("{} {}", self.settings.base_url, self.name()).to_lowercase();
        let is_mistral = MISTRAL_NAMES.iter().any(|name| names.contains(name));
        if is_mistral && self.settings.api() == Api::Chat {
            TextAfterResult::Separated
        } else {
            TextAfterResult::SameTurn
        }
    }

    /// Fails if a stream that ended in good order says that the reply did not.
    fn check_ending(&self, response: &CompletionResponse) -> Result<(), Failure> {
        if let Some(FinishReason::Other(reason)) = response.finish_reason()
            && is_bad_ending(&reason)
        {
            return Err(Failure::bad_ending(&reason, &self.settings));
        }
        match response.stop() {
            StopReason::Error(cause) | StopReason::Aborted(cause) => Err(Failure::new(
                &ProviderError::Provider(cause),
                &self.settings,
            )),
            _ => Ok(()),
        }
    }
}

/// Returns how much the event adds to the reply.
fn bytes_in(event: &StreamEvent) -> usize {
    match event {
        StreamEvent::Text { text, .. } | StreamEvent::Reasoning { text, .. } => text.len(),
        StreamEvent::Arguments { json, .. } => json.len(),
        _ => 0,
    }
}
