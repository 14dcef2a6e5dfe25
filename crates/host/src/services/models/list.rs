//! Where models come from, and which is the default: the flags, the app, and then the config file
//! and the environment.

use i18n::Message;
use models::Model;
use protocol::ModelSettings;
use store::{Store, StoreError};

use super::ids::assign_id;

/// The models that a host is started with.
pub(crate) struct ModelOptions {
    /// The model that the flags name.
    pub chosen: Option<ModelSettings>,
    /// The models of the config file and the environment, each with any name for its provider.
    pub configured: Vec<(Option<String>, ModelSettings)>,
    /// The context window of every model. Zero leaves each its own.
    pub context_window: u32,
}

/// Why a host cannot start with its models.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Settings(Message),
    #[error("The provider {name}")]
    Provider { name: String, source: Message },
}

/// A model that was connected in the app.
#[derive(Clone)]
pub(super) struct ConnectedModel {
    /// The name of the setting that holds it.
    pub setting_name: String,
    pub model: Model,
}

/// Every model, by where it came from.
pub(crate) struct ModelList {
    /// The model that the flags name.
    chosen: Option<Model>,
    /// The models that were connected in the app, newest first.
    pub(super) connected: Vec<ConnectedModel>,
    pub(super) configured: Vec<Model>,
    /// A model has been connected since the host started, and so beats the flags.
    prefers_connected: bool,
}

impl ModelList {
    /// Reads the stored models, and checks all settings. It sends no request.
    pub async fn load(store: &Store, options: ModelOptions) -> Result<Self, LoadError> {
        let window = options.context_window;

        let mut chosen = match options.chosen {
            Some(settings) => Some(new_model(settings, window).map_err(LoadError::Settings)?),
            None => None,
        };

        let mut connected = Vec::new();
        for stored in store.models().await? {
            connected.push(ConnectedModel {
                setting_name: stored.setting_name,
                model: new_model(stored.settings, window).map_err(LoadError::Settings)?,
            });
        }

        let mut configured = Vec::new();
        for (provider, settings) in options.configured {
            let mut model = new_model(settings, window).map_err(|source| LoadError::Provider {
                name: provider.clone().unwrap_or_default(),
                source,
            })?;
            if let Some(provider) = provider {
                model.id = format!("{provider}/{}", model.name());
            }
            configured.push(model);
        }

        for entry in &mut connected {
            assign_id(&mut entry.model, &configured, store).await?;
        }
        if let Some(model) = &mut chosen {
            assign_id(model, &configured, store).await?;
        }

        Ok(Self {
            chosen,
            connected,
            configured,
            prefers_connected: false,
        })
    }

    /// Returns one model for each id, the default first.
    pub(super) fn all(&self) -> Vec<&Model> {
        let mut all: Vec<&Model> = Vec::new();
        if self.prefers_connected {
            all.extend(self.connected_models().next());
        }

        let candidates = self.chosen.iter().chain(self.connected_models());
        for model in candidates.chain(&self.configured) {
            if all.iter().all(|known| known.id != model.id) {
                all.push(model);
            }
        }
        all
    }

    /// Returns every key, also that of a model which another of its id hides.
    pub(super) fn keys(&self) -> Vec<String> {
        self.connected_models()
            .chain(&self.chosen)
            .chain(&self.configured)
            .map(|model| model.key().to_owned())
            .collect()
    }

    pub(super) fn is_connected(&self, id: &str) -> bool {
        self.connected_models().any(|model| model.id == id)
    }

    /// Adds a model as the default, in place of any that the same setting held.
    pub(super) fn connect(&mut self, new: ConnectedModel) {
        self.connected
            .retain(|known| known.setting_name != new.setting_name);
        self.connected.insert(0, new);
        self.prefers_connected = true;
    }

    fn connected_models(&self) -> impl Iterator<Item = &Model> {
        self.connected.iter().map(|entry| &entry.model)
    }
}

fn new_model(mut settings: ModelSettings, context_window: u32) -> Result<Model, Message> {
    if context_window != 0 {
        settings.context_window = context_window;
    }
    Model::new(settings).map_err(Message::from)
}
