//! One model at one provider: what it is called, and what is known of it.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use protocol::{Api, ModelSettings, Origin};
use reqwest::Url;
use rig_core::catalog::{Catalog, ModelSpec};

use crate::client::{Client, dialect};
use crate::presets::{Preset, is_same_origin, preset_for};
use crate::settings::{SMALLEST_WINDOW, SettingsError};

/// The context window of a model that nothing is known of.
const DEFAULT_WINDOW: u32 = 128_000;

/// A model that requests can be sent to. Its clones share what is learnt of its window.
#[derive(Clone)]
pub struct Model {
    /// The name that users choose it by, in the form `PROVIDER/MODEL`.
    pub id: String,
    pub(crate) settings: ModelSettings,
    pub(crate) preset: Option<&'static Preset>,
    pub(crate) client: Client,
    url: Url,
    /// The context window in tokens. If no setting gives it, it is zero until it is first needed.
    /// An overflow lowers it.
    window: Arc<AtomicU32>,
}

impl Model {
    /// Checks the settings and sets the model up. No request is made.
    pub fn new(settings: ModelSettings) -> Result<Self, SettingsError> {
        let url = Self::validate(&settings)?;
        let preset = preset_for(settings.base_url.trim_end_matches('/'));
        let client = Client::new(&settings, &url, preset)?;

        let provider = match preset {
            Some(preset) => preset.id(),
            None => host_and_port(&url),
        };
        let window = match preset {
            Some(preset) if settings.context_window == 0 => preset.context_window,
            _ => settings.context_window,
        };
        Ok(Self {
            id: format!("{provider}/{}", settings.model),
            settings,
            preset,
            client,
            url,
            window: Arc::new(AtomicU32::new(window)),
        })
    }

    /// Returns the name that the provider knows the model by.
    pub fn name(&self) -> &str {
        &self.settings.model
    }

    /// Returns the API key, which is empty if there is none.
    pub fn key(&self) -> &str {
        &self.settings.api_key
    }

    /// Returns the API key for use with another model, if that one is at the very same URL.
    pub fn key_for(&self, base_url: &str) -> Option<&str> {
        if self.settings.base_url != base_url || self.key().is_empty() {
            return None;
        }
        Some(self.key())
    }

    /// Returns the path that tells the model's URL from another at the same address. A final `/v1`
    /// is left out, since one API has it and another does not.
    pub fn path(&self) -> String {
        self.url
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/v1")
            .to_owned()
    }

    /// Says whether both models are served from the same address and path.
    pub fn is_at_url_of(&self, other: &Self) -> bool {
        is_same_origin(&self.settings.base_url, &other.settings.base_url)
            && self.path() == other.path()
    }

    /// Returns an id for when the usual one already stands for a model at another URL.
    pub fn id_with_path(&self) -> String {
        let mut path = self.path().replace('/', "~");
        if path.is_empty() {
            path.push('~');
        }
        format!("{}{path}/{}", host_and_port(&self.url), self.name())
    }

    /// Says whether a reply may be this model's. A reply names its model and the kind of its
    /// provider, but not the server.
    pub fn could_have_written(&self, origin: &Origin) -> bool {
        let provider = match self.settings.api() {
            Api::Messages => "anthropic",
            Api::Chat | Api::Responses => dialect(self.preset).name,
        };
        origin.model == self.name() && origin.provider == provider
    }

    /// Returns the size of the context window, in tokens.
    pub fn window(&self) -> usize {
        if self.window.load(Relaxed) == 0 {
            let listed = self.listing().and_then(|spec| spec.context_window);
            self.window.store(listed.unwrap_or(DEFAULT_WINDOW), Relaxed);
        }
        self.window.load(Relaxed) as usize
    }

    /// Learns from an overflow that a request of about this many tokens does not fit. The window
    /// shrinks by at least a tenth, down to the smallest that is accepted.
    pub fn shrink_window(&self, tokens: usize) {
        let shrunk = tokens.min(self.window() * 9 / 10) as u32;
        self.window.store(shrunk.max(SMALLEST_WINDOW), Relaxed);
    }

    /// Returns true unless the model is known to read only text.
    pub fn reads_images(&self) -> bool {
        self.listing().is_none_or(|spec| spec.input.image)
    }

    /// Looks the model up in rig's catalogue. That takes a while to read, so it is left alone for
    /// a server that it cannot list.
    fn listing(&self) -> Option<&'static ModelSpec> {
        let preset = self.preset?;
        Catalog::builtin().resolve(&format!("{}/{}", preset.id(), self.name()))
    }
}

fn host_and_port(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}
