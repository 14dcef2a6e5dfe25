//! The config file's `[providers.NAME]` tables.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use models::{Model, PRESETS, is_same_origin};
use protocol::ModelSettings;
use serde::Deserialize;

use super::{Config, read};
use crate::environment::{usual_models, variable};
use crate::flags::Api;

/// A table that is named for a known provider needs only what differs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Section {
    api: Option<Wire>,
    base_url: Option<String>,
    api_key: Option<String>,
    api_key_env: Option<String>,
    models: Vec<String>,
    context_window: Option<u32>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Wire(Api);

impl TryFrom<String> for Wire {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Api::from_str(name.trim(), true)
            .map(Self)
            .map_err(|_| "the api must be chat, responses or messages")
    }
}

impl Config {
    /// The file's models, each with its provider's name, and then the environment's. The default one is first.
    pub fn models(&self) -> Result<Vec<(Option<String>, ModelSettings)>> {
        let (mut all, path) = (Vec::new(), self.path.clone().unwrap_or_default());
        for (name, section) in &self.providers {
            let models = section.models(name).map_err(|error| {
                let line = line_of(&path, |line| line.contains(&format!("providers.{name}")));
                anyhow!(
                    "The config file {} has a mistake in [providers.{name}]{line}: {error}",
                    path.display()
                )
            })?;
            all.extend(
                models
                    .into_iter()
                    .map(|settings| (Some(name.clone()), settings)),
            );
        }
        all.extend(usual_models(&variable).into_iter().map(|settings| {
            (
                models::preset_for(&settings.base_url).map(|preset| preset.id()),
                settings,
            )
        }));
        if let Some(id) = &self.model {
            let ids: Vec<String> = all
                .iter()
                .map(|(name, settings)| {
                    format!("{}/{}", name.clone().unwrap_or_default(), settings.model)
                })
                .collect();
            let Some(place) = ids
                .iter()
                .position(|known| known.eq_ignore_ascii_case(id.trim()))
            else {
                let line = line_of(&path, |line| {
                    line.split('=')
                        .next()
                        .is_some_and(|key| key.trim() == "model")
                });
                bail!(
                    "The config file {} has a mistake{line}: `model` must be one of: {}.",
                    path.display(),
                    ids.join(", ")
                );
            };
            all[..=place].rotate_right(1);
        }
        Ok(all)
    }

    /// The variables that hold its keys.
    pub fn key_variables(&self) -> Vec<String> {
        self.providers
            .values()
            .filter_map(|section| section.api_key_env.clone())
            .collect()
    }

    pub(super) fn key_warning(&self) -> Option<String> {
        let has_keys = self.remote.gateway_token.is_some()
            || self
                .providers
                .values()
                .any(|section| section.api_key.is_some());
        let path = self.path.as_ref().filter(|path| {
            has_keys
                && path
                    .metadata()
                    .is_ok_and(|file| file.permissions().mode() & 0o044 != 0)
        })?;
        Some(format!(
            "{0} holds a key, and others can read it. Run `chmod 600 {0}`.",
            path.display()
        ))
    }
}

impl Section {
    fn models(&self, name: &str) -> Result<Vec<ModelSettings>> {
        let preset = PRESETS
            .iter()
            .find(|preset| preset.id().eq_ignore_ascii_case(name));
        let base_url = self
            .base_url
            .as_deref()
            .or(preset.map(|preset| preset.base_url))
            .context("it needs a `base_url`.")?
            .trim();
        let named = self.api_key_env.as_deref().map(|name| {
            variable(name).with_context(|| format!("`api_key_env` names {name}, which is not set."))
        });
        // A provider's key goes to that provider alone, whatever the table is named.
        let usual_key = || {
            variable(
                preset
                    .filter(|preset| is_same_origin(preset.base_url, base_url))?
                    .key_variable,
            )
        };
        let api_key = self
            .api_key
            .clone()
            .or(named.transpose()?)
            .or_else(usual_key)
            .unwrap_or_default();
        let usual = preset
            .map(|preset| preset.model.to_owned())
            .filter(|model| self.models.is_empty() && !model.is_empty());
        let api = self
            .api
            .as_ref()
            .map(|wire| wire.0.into())
            .or(preset.map(|preset| preset.api))
            .unwrap_or_default();
        let context_window = self
            .context_window
            .or(preset.map(|preset| preset.context_window))
            .unwrap_or_default();
        let settings = |model: &String| ModelSettings {
            api: api.into(),
            base_url: base_url.to_owned(),
            model: model.trim().to_owned(),
            api_key: api_key.trim().to_owned(),
            context_window,
        };
        let models: Vec<ModelSettings> = self.models.iter().chain(&usual).map(settings).collect();
        ensure!(!models.is_empty(), "it needs `models = [\"NAME\"]`.");
        models
            .iter()
            .try_for_each(|settings| Model::vet(settings).map(drop).map_err(anyhow::Error::msg))?;
        Ok(models)
    }
}

fn line_of(path: &Path, is_it: impl Fn(&str) -> bool) -> String {
    let found = read(path)
        .ok()
        .and_then(|text| text.lines().position(is_it));
    found
        .map(|index| format!(", at line {}", index + 1))
        .unwrap_or_default()
}
