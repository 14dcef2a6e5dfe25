//! A connection to one model.

use std::time::Duration;

use futures::StreamExt;
use protocol::history_entry::Entry;
use protocol::{Api, HistoryEntry, ModelSettings, Reply};
use rig_core::message::StopReason;
use rig_core::operation::Completion;
use rig_core::providers::anthropic::wire::AnthropicConfig;
use rig_core::providers::openai::wire::{DEEPSEEK, OPENAI, OPENROUTER, OpenAIConfig};
use rig_core::streaming::{Item, StreamEvent};
use rig_core::{DynModel, ProviderError};
use rig_reqwest::ReqwestClient;

use crate::failure::Failure;
use crate::presets::preset_for;
use crate::reply;
use crate::request::Request;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A long silence is normal while a model reasons or a local server reads the prompt. There is no total timeout.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const REPLY_BYTES: usize = 8 << 20;
/// Messages requires a limit. rig knows one for the models that it lists.
const FALLBACK_MAX_TOKENS: u64 = 16_000;

pub enum Progress {
    Text(String),
    /// The attempt failed for this cause. Its text is void, and another attempt follows.
    Retrying(String),
}

#[derive(Clone)]
pub struct Model {
    settings: ModelSettings,
    wire: DynModel<Completion>,
}

impl Model {
    pub fn new(settings: ModelSettings) -> Result<Self, String> {
        let ModelSettings { base_url, model, api_key, .. } = &settings;
        let url = reqwest::Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        if url.is_none() {
            return Err(format!("The base URL \"{base_url}\" must start with http:// or https://."));
        }
        if model.trim().is_empty() {
            return Err("The model needs a name.".to_owned());
        }
        if !api_key.chars().all(|c| c.is_ascii_graphic()) {
            return Err("The API key has a space or a character that is not ASCII. Copy it again.".to_owned());
        }
        let mut http = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(IDLE_TIMEOUT);
        if url.is_some_and(|url| url.scheme() == "http") {
            // No certificate is needed, so a machine that has none can still use a local model.
            http = http.tls_certs_only([]);
        }
        let http = ReqwestClient::from(http.build().map_err(|error| format!("HTTPS is not available: {error}"))?);
        let base_url = base_url.trim_end_matches('/');
        let dialect = match preset_for(base_url).map(|preset| preset.name) {
            Some("DeepSeek") => &DEEPSEEK,
            Some("OpenRouter") => &OPENROUTER,
            _ => &OPENAI,
        };
        let openai = || OpenAIConfig::with_key(dialect, api_key.as_str()).with_base_url(base_url).connect(http.clone());
        let wire = match settings.api() {
            Api::Chat => openai().chat(model).erase(),
            Api::Responses => openai().responses(model).erase(),
            Api::Messages => {
                let mut model =
                    AnthropicConfig::new(api_key.as_str()).with_base_url(base_url).connect(http).completion(model);
                model.wire.default_max_tokens.get_or_insert(FALLBACK_MAX_TOKENS);
                model.erase()
            }
        };
        Ok(Self { settings, wire })
    }

    pub fn name(&self) -> &str {
        &self.settings.model
    }

    /// Streams one reply, and tries again after a passing failure. An error is worded for the user.
    pub async fn step(&self, request: &Request, mut report: impl FnMut(Progress)) -> Result<Reply, String> {
        let mut attempt = 0;
        loop {
            let failure = match self.attempt(request, &mut report).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let Some(wait) = failure.wait(attempt) else { return Err(failure.message) };
            report(Progress::Retrying(failure.message));
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Finds out, with one small request, whether the settings work.
    pub async fn check(&self) -> Result<(), String> {
        let history = vec![HistoryEntry { entry: Some(Entry::Text("Reply with the one word OK.".to_owned())) }];
        let request = Request { system: "This is a connection test.".to_owned(), tools: Vec::new(), history };
        self.attempt(&request, &mut |_| {}).await.map(drop).map_err(|failure| failure.message)
    }

    async fn attempt(&self, request: &Request, report: &mut impl FnMut(Progress)) -> Result<Reply, Failure> {
        let failed = |error: ProviderError| Failure::new(&error, &self.settings);
        let mut stream = self.wire.stream(request.to_rig()).map_err(failed)?;
        let mut size = 0;
        while let Some(item) = stream.next().await {
            match item.map_err(failed)? {
                Item::Event(StreamEvent::Text { text, .. }) => {
                    size += text.len();
                    report(Progress::Text(text));
                }
                Item::Event(StreamEvent::Reasoning { text, .. } | StreamEvent::Arguments { json: text, .. }) => {
                    size += text.len();
                }
                _ => {}
            }
            if size > REPLY_BYTES {
                return Err(Failure::fatal("The model's reply went past the limit of 8 MB."));
            }
        }
        let response = stream.finish().await.map_err(failed)?;
        match response.stop() {
            StopReason::Error(cause) | StopReason::Aborted(cause) => Err(failed(ProviderError::Provider(cause))),
            _ => Ok(reply::from_rig(&response)),
        }
    }
}
