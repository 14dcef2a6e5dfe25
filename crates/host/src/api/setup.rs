//! The host's models, agents and MCP servers, and a session's choice among the models.

use protocol::{AgentInfo, Effort, McpServer, ModelChoice, Offer, Refusal};
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::named;
use crate::host::Host;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Choice {
    model: Option<String>,
    planning_model: Option<String>,
    effort: Option<String>,
}

pub(super) fn choice(
    Choice {
        model,
        planning_model,
        effort,
    }: Choice,
) -> Result<ModelChoice, Refusal> {
    Ok(ModelChoice {
        model: model.unwrap_or_default(),
        planning_model: planning_model.unwrap_or_default(),
        effort: named(effort.as_deref(), Effort::Default)?.into(),
    })
}

/// `None` if the request leaves the models as they are.
pub(super) fn choice_if_any(request: Choice) -> Result<Option<ModelChoice>, Refusal> {
    Ok(Some(choice(request)?).filter(|models| *models != ModelChoice::default()))
}

pub(super) fn models(host: &Host) -> Value {
    json!({"models": host.info().models.iter().map(|model| json!({"id": model.id})).collect::<Value>()})
}

pub(super) fn agents(host: &Host) -> Value {
    json!({"agents": offers(&host.info().agents)})
}

pub(super) fn agent(agent: &AgentInfo) -> Value {
    let AgentInfo {
        name,
        title,
        abilities,
        models,
        model,
        mode,
        ..
    } = agent;
    json!({"id": name, "title": title, "steers": abilities.unwrap_or_default().steers, "models": offers(models), "model": model, "mode": mode})
}

fn offers(offers: &[Offer]) -> Value {
    offers
        .iter()
        .map(|offer| json!({"id": offer.id, "title": offer.title}))
        .collect()
}

pub(super) fn servers(host: &Host) -> Value {
    let entry = |server: &McpServer| {
        let state = ["starting", "ready", "failed", "needsSignIn"][server.state() as usize];
        json!({"name": server.name, "state": state, "error": server.error, "tools": server.tools, "tokens": server.tokens})
    };
    json!({"servers": host.hub.servers.borrow().iter().map(entry).collect::<Value>()})
}
