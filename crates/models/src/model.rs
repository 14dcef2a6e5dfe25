//! A connection to one model.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use protocol::history_entry::Entry;
use protocol::{Activity, Api, HistoryEntry, ModelSettings, Origin, Reply, is_loopback};
use reqwest::redirect::Policy;
use rig_core::catalog::{Catalog, ModelSpec};
use rig_core::completion::{CacheRetention, FinishReason};
use rig_core::message::StopReason;
use rig_core::operation::Completion;
use rig_core::providers::anthropic::wire::AnthropicConfig;
use rig_core::providers::openai::wire::{
    DEEPSEEK, Dialect, OLLAMA, OPENAI, OPENROUTER, OpenAIConfig,
};
use rig_core::streaming::{Item, StreamEvent};
use rig_core::{DynModel, ProviderError};
use wording::{phrase, say};

use crate::failure::{Failure, is_failure};
use crate::lines::{REPLY_BYTES, WholeLines, too_long};
use crate::presets::{Preset, is_same_origin, preset_for};
use crate::reply;
use crate::request::Request;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A long silence is normal while a model reasons or a local server reads the prompt. There is no total timeout.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// Messages requires a limit. rig knows one for the models that it lists.
const FALLBACK_MAX_TOKENS: u64 = 16_000;

const REDIRECTS: usize = 10;
const USUAL_WINDOW: u32 = 128_000;
/// Our own prompt and tools need about half of this.
const SMALLEST_WINDOW: u32 = 4096;

pub enum Progress {
    Text(String),
    Doing(Activity),
    /// The attempt failed for this cause. Its text is void, and another attempt follows after this wait.
    Retrying(String, Duration),
}

#[derive(Clone)]
pub struct Model {
    /// PROVIDER/MODEL.
    pub id: String,
    settings: ModelSettings,
    url: reqwest::Url,
    preset: Option<&'static Preset>,
    wire: DynModel<Completion>,
    /// The most that a reply may have, where the API wants that said.
    max_tokens: Option<u64>,
    /// Zero until it is first needed. An overflow lowers it.
    window: Arc<AtomicU32>,
}

impl Model {
    /// Checks all that can be checked with no request, and gives the base URL.
    pub fn vet(settings: &ModelSettings) -> Result<reqwest::Url, String> {
        let ModelSettings {
            base_url,
            model,
            api_key,
            ..
        } = settings;
        let url = reqwest::Url::parse(base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            say!("The base URL \"{base_url}\" must start with http:// or https://.")
        })?;
        if (1..SMALLEST_WINDOW).contains(&settings.context_window) {
            return Err(say!(
                "The context window must be at least {SMALLEST_WINDOW} tokens."
            ));
        }
        if model.trim().is_empty() {
            return Err(phrase!("The model needs a name.").to_owned());
        }
        if !api_key.chars().all(|c| c.is_ascii_graphic()) {
            return Err(phrase!(
                "The API key has a space or a character that is not ASCII. Copy it again."
            )
            .to_owned());
        }
        Ok(url)
    }

    pub fn new(settings: ModelSettings) -> Result<Self, String> {
        let (
            url,
            ModelSettings {
                base_url,
                model,
                api_key,
                ..
            },
        ) = (Self::vet(&settings)?, &settings);
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT);
        if url.scheme() == "http" {
            // No certificate is needed, so a machine that has none can still use a local model.
            http = http.tls_certs_only([]);
        }
        if url.host_str().is_some_and(is_loopback) {
            // A proxy could not reach it, and would be given the key and the whole history.
            http = http.no_proxy();
        }
        let http = http.redirect(within_origin(url.clone()));
        let http = WholeLines(
            http.build()
                .map_err(|error| format!("HTTPS is not available: {error}"))?
                .into(),
        );
        let base_url = base_url.trim_end_matches('/');
        let preset = preset_for(base_url);
        let openai = || {
            OpenAIConfig::with_key(dialect(preset), api_key.as_str())
                .with_base_url(base_url)
                .connect(http.clone())
        };
        let mut max_tokens = None;
        let wire = match settings.api() {
            Api::Chat => openai().chat(model).erase(),
            Api::Responses => openai().responses(model).erase(),
            Api::Messages => {
                let mut model = AnthropicConfig::new(api_key.as_str())
                    .with_base_url(base_url)
                    .connect(http)
                    .completion(model);
                max_tokens = Some(model.wire.default_max_tokens.unwrap_or(FALLBACK_MAX_TOKENS));
                model.wire = model.wire.with_prompt_caching();
                model.erase()
            }
        };
        let address = || {
            format!(
                "{}{}",
                url.host_str().unwrap_or_default(),
                url.port()
                    .map(|port| format!(":{port}"))
                    .unwrap_or_default()
            )
        };
        let id = format!("{}/{model}", preset.map_or_else(address, Preset::id));
        let usual = preset.map_or(0, |preset| preset.context_window);
        let window = if settings.context_window == 0 {
            usual
        } else {
            settings.context_window
        };
        Ok(Self {
            id,
            url,
            window: Arc::new(window.into()),
            settings,
            preset,
            wire,
            max_tokens,
        })
    }

    pub fn name(&self) -> &str {
        &self.settings.model
    }

    /// What tells its URL from another at the same address. A final `/v1` does not, since one API has it and another not.
    pub fn path(&self) -> String {
        self.url
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/v1")
            .to_owned()
    }

    pub fn is_at_url_of(&self, other: &Self) -> bool {
        is_same_origin(&self.settings.base_url, &other.settings.base_url)
            && self.path() == other.path()
    }

    /// An id for when its usual one stands for a model at another URL.
    pub fn id_with_path(&self) -> String {
        let port = self
            .url
            .port()
            .map(|port| format!(":{port}"))
            .unwrap_or_default();
        let path = Some(self.path())
            .filter(|path| !path.is_empty())
            .unwrap_or("/".to_owned());
        format!(
            "{}{port}{}/{}",
            self.url.host_str().unwrap_or_default(),
            path.replace('/', "~"),
            self.name()
        )
    }

    /// A reply names its model and the kind of its provider, but not the server.
    pub fn could_have_written(&self, origin: &Origin) -> bool {
        let provider = match self.settings.api() {
            Api::Messages => "anthropic",
            Api::Chat | Api::Responses => dialect(self.preset).name,
        };
        origin.model == self.name() && origin.provider == provider
    }

    /// Its key, for another model at the very same URL.
    pub fn key_for(&self, base_url: &str) -> Option<&str> {
        (self.settings.base_url == base_url)
            .then_some(self.settings.api_key.as_str())
            .filter(|key| !key.is_empty())
    }

    /// In tokens.
    pub fn window(&self) -> usize {
        if self.window.load(Relaxed) == 0 {
            self.window.store(
                self.listing()
                    .and_then(|spec| spec.context_window)
                    .unwrap_or(USUAL_WINDOW),
                Relaxed,
            );
        }
        self.window.load(Relaxed) as usize
    }

    /// True unless it is known not to.
    pub fn reads_images(&self) -> bool {
        self.listing().is_none_or(|spec| spec.input.image)
    }

    pub fn key(&self) -> &str {
        &self.settings.api_key
    }

    /// rig's catalogue takes a while to read, and has no use for a server that it does not list.
    fn listing(&self) -> Option<&'static ModelSpec> {
        let preset = self.preset?;
        Catalog::builtin().resolve(&format!("{}/{}", preset.id(), self.name()))
    }

    /// Learns from an overflow that a request of about this many tokens does not fit.
    pub fn narrow(&self, tokens: usize) {
        self.window.store(
            tokens
                .min(self.window() * 9 / 10)
                .max(SMALLEST_WINDOW as usize) as u32,
            Relaxed,
        );
    }

    /// Streams one reply, and tries again after a passing failure.
    pub async fn step(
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
            let Some(wait) = failure.wait(attempt) else {
                return Err(failure);
            };
            report(Progress::Retrying(failure.message, wait));
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Finds out, with one small request, whether the settings work.
    pub async fn check(&self) -> Result<(), String> {
        let history = vec![HistoryEntry {
            entry: Some(Entry::Text("Reply with the one word OK.".to_owned())),
        }];
        let request = Request {
            system: "This is a connection test.".to_owned(),
            history,
            ..Request::default()
        };
        self.attempt(&request, &mut |_| {})
            .await
            .map(drop)
            .map_err(|failure| failure.message)
    }

    /// Mistral's models refuse a user's turn straight after a tool's result, wherever they are served.
    fn wants_bridges(&self) -> bool {
        let names = format!("{} {}", self.settings.base_url, self.name()).to_lowercase();
        self.settings.api() == Api::Chat
            && ["stral", "mixtral", "pixtral"]
                .iter()
                .any(|sign| names.contains(sign))
    }

    async fn attempt(
        &self,
        request: &Request,
        report: &mut impl FnMut(Progress),
    ) -> Result<Reply, Failure> {
        let failed = |error: ProviderError| Failure::new(&error, &self.settings);
        let mut completion = request.to_rig(self.wants_bridges());
        // The reply must fit the window too.
        completion.max_tokens = request
            .max_tokens
            .into_iter()
            .chain(self.max_tokens)
            .min()
            .map(|most| most.min(self.window() as u64 / 4));
        if self
            .preset
            .is_some_and(|preset| preset.name == "OpenRouter")
        {
            completion = completion.cache(CacheRetention::Short);
        }
        if self.settings.api() == Api::Responses {
            // The whole history is sent each time, so the provider need keep none, and must hand its reasoning over.
            completion = completion.additional_params(serde_json::json!({"store": false}));
        }
        let mut stream = self.wire.stream(completion).map_err(failed)?;
        let mut size = 0;
        while let Some(item) = stream.next().await {
            let (length, progress) = match item.map_err(failed)? {
                Item::Event(StreamEvent::Text { text, .. }) => {
                    (text.len(), Some(Progress::Text(text)))
                }
                Item::Event(StreamEvent::Reasoning { text, .. }) => {
                    (text.len(), Some(Progress::Doing(Activity::Thinking)))
                }
                Item::Event(StreamEvent::Arguments { json, .. }) => (json.len(), None),
                _ => (0, None),
            };
            size += length;
            if size > REPLY_BYTES {
                return Err(too_long().to_owned().into());
            }
            progress.into_iter().for_each(&mut *report);
        }
        let response = stream.finish().await.map_err(failed)?;
        if let Some(FinishReason::Other(reason)) = response.finish_reason()
            && is_failure(&reason)
        {
            return Err(Failure::broken_off(&reason, &self.settings));
        }
        match response.stop() {
            StopReason::Error(cause) | StopReason::Aborted(cause) => {
                Err(failed(ProviderError::Provider(cause)))
            }
            _ => Ok(reply::from_rig(&response)),
        }
    }
}

fn dialect(preset: Option<&Preset>) -> &'static Dialect {
    match preset.map(|preset| preset.name) {
        Some("Ollama") => &OLLAMA,
        Some("DeepSeek") => &DEEPSEEK,
        Some("OpenRouter") => &OPENROUTER,
        _ => &OPENAI,
    }
}

/// A redirect to another origin would take the key and the whole history there, so it is an error instead.
fn within_origin(base: reqwest::Url) -> Policy {
    Policy::custom(move |attempt| {
        if attempt.url().origin() == base.origin() && attempt.previous().len() <= REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}
