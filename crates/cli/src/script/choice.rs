//! Chooses the agent and the model of a script's new session.
//!
//! A host in this process was started with the script's flags, so its defaults are the right ones.
//! A running host has its own agents and models, and the flags can only choose among them.

use anyhow::{Context, Result, bail, ensure};
use api::{ListAgents, ListModels, Model};
use protocol::OWN_AGENT;

use super::connection::Connection;
use crate::flags::ModelFlags;

pub(super) struct Choice {
    pub agent_id: String,
    /// `None` leaves the model to the host or the agent.
    pub model_id: Option<String>,
}

pub(super) async fn choose_agent_and_model(
    connection: &mut Connection,
    flags: &ModelFlags,
) -> Result<Choice> {
    let agent_id = choose_agent(connection, flags).await?;
    let model_id = if agent_id == OWN_AGENT {
        choose_model(connection, flags).await?
    } else {
        flags.model.clone()
    };
    Ok(Choice { agent_id, model_id })
}

async fn choose_agent(connection: &mut Connection, flags: &ModelFlags) -> Result<String> {
    let agents = connection.call_host(ListAgents {}).await?.agents;
    let chosen = match &flags.agent {
        Some(wanted) if !connection.is_host() => agents
            .into_iter()
            .find(|agent| wanted.spells(&agent.id) || wanted.spells(&agent.title)),
        // The default agent is the first.
        _ => agents.into_iter().next(),
    };
    let agent = chosen.context(
        "The running host has no such agent. Add it to its config file, or use another --data-dir.",
    )?;
    Ok(agent.id)
}

async fn choose_model(connection: &mut Connection, flags: &ModelFlags) -> Result<Option<String>> {
    let models = require_models(connection).await?;
    let Some(name) = &flags.model else {
        return Ok(None);
    };
    if connection.is_host() {
        return Ok(None);
    }

    match models.into_iter().find(|model| is_named(model, name)) {
        Some(model) => Ok(Some(model.id)),
        None => bail!(
            "The running host has no model {name}. Connect it in the app, or use another --data-dir."
        ),
    }
}

/// A model is named by its id, with or without the provider.
fn is_named(model: &Model, name: &str) -> bool {
    let without_provider = model.id.split_once('/').map(|(_, rest)| rest);
    model.id == name || without_provider == Some(name)
}

/// Returns the host's models, and fails if the host is this process's own and has none. Such a
/// host would spend a decision on a run that cannot start.
pub(super) async fn require_models(connection: &mut Connection) -> Result<Vec<Model>> {
    let models = connection.call_host(ListModels {}).await?.models;
    ensure!(
        !models.is_empty() || !connection.is_host(),
        "No model is connected, so nothing was done. \
         Set a provider's key, such as ANTHROPIC_API_KEY, or give --base-url and --model."
    );
    Ok(models)
}
