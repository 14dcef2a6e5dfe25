//! The models that a host can use: from its flags, the app, the config file and the environment, in that order.

use models::{Model, PRESETS};
use prost::Message;
use protocol::{
    AgentInfo, ModelChoice, ModelInfo, ModelSettings, Provider, Reason, Refusal, shorten,
};
use wording::{phrase, say};

use crate::host::Host;
use crate::model_ids::give_id;

const STORED: usize = 100;

#[derive(Default)]
pub(crate) struct Roster {
    pub chosen: Option<Model>,
    /// Each with the name of its setting. The newest is first.
    pub stored: Vec<(String, Model)>,
    pub configured: Vec<Model>,
    /// A model that was connected in this process beats the flags.
    pub prefers_stored: bool,
}

impl Roster {
    /// The default first.
    pub fn all(&self) -> Vec<&Model> {
        let newest = self
            .stored
            .first()
            .filter(|_| self.prefers_stored)
            .map(|(_, model)| model);
        let mut all: Vec<&Model> = Vec::new();
        for model in newest
            .into_iter()
            .chain(&self.chosen)
            .chain(self.stored.iter().map(|(_, model)| model))
            .chain(&self.configured)
        {
            all.extend(
                all.iter()
                    .all(|known| known.id != model.id)
                    .then_some(model),
            );
        }
        all
    }
}

impl Host {
    /// An empty id means the default. An error is worded for the user.
    pub(crate) fn model(&self, id: &str) -> Result<Model, String> {
        let found = self
            .roster
            .borrow()
            .all()
            .into_iter()
            .find(|model| id.is_empty() || model.id == id)
            .cloned();
        found.ok_or_else(|| match id {
            "" => phrase!("No model is connected. Connect one in the app, then press Resume.")
                .to_owned(),
            id => say!(
                "This host has no model {}. Connect it, or choose another for the session.",
                shorten(id, 200)
            ),
        })
    }

    pub(crate) fn model_keys(&self) -> Vec<String> {
        let roster = self.roster.borrow();
        let stored = roster.stored.iter().map(|(_, model)| model);
        stored
            .chain(&roster.chosen)
            .chain(&roster.configured)
            .map(|model| model.key().to_owned())
            .collect()
    }

    /// An outside agent has models of its own, which are not known until it has started.
    pub(crate) fn check_choice(
        &self,
        choice: &ModelChoice,
        agent: Option<&AgentInfo>,
    ) -> Result<(), Refusal> {
        let mut named = [&choice.model, &choice.planning_model]
            .into_iter()
            .filter(|id| !id.is_empty());
        let check = |id: &String| match agent {
            Some(agent) if agent.conversation.is_empty() && id.len() <= 200 => Ok(()),
            Some(agent) => acp::check_model(agent, id),
            None => self.model(id).map(drop),
        };
        named
            .try_for_each(check)
            .map_err(|error| Refusal::new(Reason::NotFound, error))
    }

    /// Keeps the settings only if the model answers. With no key, it gets that of a known model at the same URL.
    pub(crate) async fn connect_model(&self, mut settings: ModelSettings) -> Result<(), Refusal> {
        let refuse = |error: String| Refusal::new(Reason::Model, error);
        if self.roster.borrow().stored.len() >= STORED {
            return Err(refuse(say!(
                "A host keeps {STORED} models. Remove one first."
            )));
        }
        if settings.api_key.is_empty() {
            let roster = self.roster.borrow();
            settings.api_key = roster
                .all()
                .into_iter()
                .find_map(|model| model.key_for(&settings.base_url))
                .unwrap_or_default()
                .to_owned();
        }
        let mut model = Model::new(settings.clone()).map_err(refuse)?;
        model.check().await.map_err(refuse)?;
        let configured = self.roster.borrow().configured.clone();
        give_id(&mut model, &configured, &self.store).await?;
        let name = format!("model/{}", model.id);
        self.store
            .set_setting(name.clone(), Some(settings.encode_to_vec()))
            .await?;
        self.change_roster(|roster| {
            roster.stored.retain(|(known, _)| *known != name);
            roster.stored.insert(0, (name, model));
            roster.prefers_stored = true;
        });
        Ok(())
    }

    pub(crate) async fn remove_model(&self, id: &str) -> Result<(), Refusal> {
        let stored = self.roster.borrow().stored.clone();
        for (name, _) in stored.into_iter().filter(|(_, model)| model.id == id) {
            self.store.set_setting(name, None).await?;
        }
        self.change_roster(|roster| roster.stored.retain(|(_, model)| model.id != id));
        Ok(())
    }

    pub(crate) fn change_roster(&self, change: impl FnOnce(&mut Roster)) {
        self.roster.send_modify(|roster| {
            change(roster);
            let (all, is_stored) = (roster.all(), |id: &str| {
                roster.stored.iter().any(|(_, model)| model.id == id)
            });
            self.info.send_modify(|info| {
                info.model = all
                    .first()
                    .map(|model| model.name().to_owned())
                    .unwrap_or_default();
                info.models = all
                    .iter()
                    .map(|model| ModelInfo {
                        id: model.id.clone(),
                        is_stored: is_stored(&model.id),
                    })
                    .collect();
            });
        });
    }
}

pub(crate) fn providers() -> Vec<Provider> {
    let providers = PRESETS.iter().map(|preset| Provider {
        name: preset.name.to_owned(),
        api: preset.api.into(),
        base_url: preset.base_url.to_owned(),
        model: preset.model.to_owned(),
        context_window: preset.context_window,
    });
    providers.collect()
}
