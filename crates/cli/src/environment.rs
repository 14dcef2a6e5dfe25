//! From the flags and the environment to a model and a token.

use anyhow::{Context, Result, bail};
use models::{PRESETS, Preset, preset_for};
use protocol::{Api, ModelSettings};

use crate::flags::ModelFlags;

pub const GATEWAY_TOKEN: &str = "COUNTERSIGN_GATEWAY_TOKEN";
pub const KEY: &str = "COUNTERSIGN_API_KEY";
pub const TOKEN: &str = "COUNTERSIGN_TOKEN";

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A variable that is blank counts as unset. One read from a file often ends in a line break.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// The model that the flags ask for, if they ask for one.
pub fn chosen_model(flags: &ModelFlags, variable: Lookup<'_>) -> Result<Option<ModelSettings>> {
    let api = flags.api.map(Api::from);
    let speaks = |api: Api| &PRESETS[usize::from(api != Api::Messages)];
    let (provider, base_url) = match (&flags.base_url, api, &flags.model) {
        (None, None, None) => return Ok(None),
        (Some(url), _, _) => (preset_for(url), url.as_str()),
        (None, Some(api), _) => (Some(speaks(api)), speaks(api).base_url),
        (None, None, Some(_)) => match provider_with_key(variable) {
            Some(provider) => (Some(provider), provider.base_url),
            None => {
                bail!("--model needs --api or --base-url, or a provider's key in the environment.")
            }
        },
    };
    let api = api
        .or(provider.map(|provider| provider.api))
        .unwrap_or(Api::Chat);
    let model = flags
        .model
        .as_deref()
        .or(provider.map(|provider| provider.model))
        .filter(|model| !model.is_empty())
        .context("--base-url needs --model.")?;
    // A provider's key goes to that provider alone.
    let api_key = variable(KEY)
        .or_else(|| variable(provider?.key_variable))
        .unwrap_or_default();
    Ok(Some(ModelSettings {
        api: api.into(),
        base_url: base_url.to_owned(),
        model: model.to_owned(),
        api_key,
        context_window: 0,
    }))
}

/// The usual model of each provider whose key is in the environment.
pub fn usual_models(variable: Lookup<'_>) -> Vec<ModelSettings> {
    let settings = |preset: &Preset| {
        let (base_url, model, api_key) = (
            preset.base_url.to_owned(),
            preset.model.to_owned(),
            variable(preset.key_variable)?,
        );
        Some(ModelSettings {
            api: preset.api.into(),
            base_url,
            model,
            api_key,
            context_window: 0,
        })
    };
    PRESETS.iter().filter_map(settings).collect()
}

fn provider_with_key(variable: Lookup<'_>) -> Option<&'static Preset> {
    PRESETS
        .iter()
        .find(|preset| variable(preset.key_variable).is_some())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::flags::Flags;

    /// Each variable's value is its name.
    fn resolve(arguments: &str, set: &[&str]) -> Result<String> {
        let flags = Flags::parse_from(
            ["countersign"]
                .into_iter()
                .chain(arguments.split_whitespace()),
        );
        let variable = |name: &str| set.contains(&name).then(|| name.to_owned());
        let settings = chosen_model(&flags.model, &variable)?
            .or(usual_models(&variable).into_iter().next())
            .context("no model")?;
        Ok(format!(
            "{:?} {} {}",
            settings.api(),
            settings.base_url,
            settings.api_key
        ))
    }

    #[test]
    fn flags_and_keys_choose_the_model() {
        let (anthropic, openai, deepseek) =
            ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY");
        for (arguments, set, expected) in [
            (
                "",
                &[deepseek][..],
                "Chat https://api.deepseek.com DEEPSEEK_API_KEY",
            ),
            (
                "--model m",
                &[openai],
                "Responses https://api.openai.com/v1 OPENAI_API_KEY",
            ),
            (
                "--api messages",
                &[openai, anthropic],
                "Messages https://api.anthropic.com ANTHROPIC_API_KEY",
            ),
            (
                "--base-url https://api.deepseek.com/v1",
                &[openai, deepseek],
                "Chat https://api.deepseek.com/v1 DEEPSEEK_API_KEY",
            ),
            (
                "--base-url http://localhost/v1 --model m",
                &[openai, anthropic],
                "Chat http://localhost/v1 ",
            ),
            (
                "--base-url http://localhost:11434/v1 --model m",
                &[openai],
                "Chat http://localhost:11434/v1 ",
            ),
            (
                "--api messages --base-url https://a.test --model m",
                &[anthropic],
                "Messages https://a.test ",
            ),
            (
                "--base-url http://localhost/v1 --model m",
                &[openai, KEY],
                "Chat http://localhost/v1 COUNTERSIGN_API_KEY",
            ),
        ] {
            assert_eq!(resolve(arguments, set).unwrap(), expected);
        }
        assert_eq!(
            resolve("--base-url http://localhost", &[])
                .unwrap_err()
                .to_string(),
            "--base-url needs --model."
        );
        assert_eq!(resolve("", &[KEY]).unwrap_err().to_string(), "no model");
    }
}
