//! The agent and the model of a script's new session.

use anyhow::{Context, Result, ensure};
use protocol::OWN_AGENT;

use super::answers::Model;
use super::line::Line;
use crate::flags::ModelFlags;

/// Their ids. A running host has its own agents and models, so the flags can only choose among them.
pub async fn choose(line: &mut Line, flags: ModelFlags) -> Result<(String, Option<String>)> {
    let (mut agents, wanted) = (
        line.agents().await?.into_iter(),
        flags.agent.filter(|_| !line.is_host()),
    );
    let agent = agents.find(|agent| {
        wanted
            .iter()
            .all(|wanted| wanted.spells(&agent.id) || wanted.spells(&agent.title))
    });
    let agent =
        agent.context("The running host has no such agent. Add it to its config file, or use another --data-dir.")?.id;
    if agent != OWN_AGENT {
        return Ok((agent, flags.model));
    }
    let models = models(line).await?;
    let is_named = |id: &&str, name: &str| {
        *id == name || id.split_once('/').is_some_and(|(_, rest)| rest == name)
    };
    let model = flags.model.filter(|_| !line.is_host()).map(|name| {
        let known = models.iter().map(|model| model.id.as_str()).find(|id| is_named(id, &name));
        known.map(str::to_owned).with_context(|| {
            format!("The running host has no model {name}. Connect it in the app, or use another --data-dir.")
        })
    });
    Ok((agent, model.transpose()?))
}

/// A host of this process's own that had none would spend a decision on a run that cannot start.
pub async fn models(line: &mut Line) -> Result<Vec<Model>> {
    let models = line.models().await?;
    let remedy = "No model is connected, so nothing was done. Set a provider's key, such as ANTHROPIC_API_KEY, or give --base-url and --model.";
    ensure!(!models.is_empty() || !line.is_host(), remedy);
    Ok(models)
}
