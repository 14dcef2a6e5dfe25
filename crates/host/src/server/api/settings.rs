//! The calls that list the host's models, agents and MCP servers, and change a session's settings.

use api::{Body, Empty, Handle, parse_name};
use protocol::command::Action;
use protocol::{Effort, ModelChoice, Permissions, Refusal, SetPermissions, SetPlanMode};

use super::handler::Handler;

impl Handle<api::SetPlanMode> for Handler {
    async fn handle(&self, body: Body<'_, api::SetPlanMode>) -> Result<Empty, Refusal> {
        let api::SetPlanMode { enabled } = body.request()?;
        let action = Action::SetPlanMode(SetPlanMode { enabled });
        self.command(&body, action).await
    }
}

impl Handle<api::SetPermissions> for Handler {
    async fn handle(&self, body: Body<'_, api::SetPermissions>) -> Result<Empty, Refusal> {
        let request = body.request()?;
        let permissions = parse_name(request.permissions.as_deref(), Permissions::Unspecified)?;
        let action = Action::SetPermissions(SetPermissions {
            permissions: permissions.into(),
        });
        self.command(&body, action).await
    }
}

impl Handle<api::SetModel> for Handler {
    async fn handle(&self, body: Body<'_, api::SetModel>) -> Result<Empty, Refusal> {
        let choice = model_choice(body.request()?)?;
        self.command(&body, Action::SetModel(choice)).await
    }
}

fn model_choice(request: api::SetModel) -> Result<ModelChoice, Refusal> {
    Ok(ModelChoice {
        model: request.model.unwrap_or_default(),
        planning_model: request.planning_model.unwrap_or_default(),
        effort: parse_name(request.effort.as_deref(), Effort::Default)?.into(),
    })
}

/// Returns `None` if the request leaves the models as they are.
pub(super) fn model_choice_if_any(request: api::SetModel) -> Result<Option<ModelChoice>, Refusal> {
    let choice = model_choice(request)?;
    if choice == ModelChoice::default() {
        return Ok(None);
    }
    Ok(Some(choice))
}

impl Handle<api::ListModels> for Handler {
    async fn handle(&self, _: Body<'_, api::ListModels>) -> Result<api::ModelList, Refusal> {
        let models = self
            .server
            .services
            .info
            .current()
            .models
            .clone()
            .into_iter();
        Ok(api::ModelList {
            models: models.map(|model| api::Model { id: model.id }).collect(),
        })
    }
}

impl Handle<api::ListAgents> for Handler {
    async fn handle(&self, _: Body<'_, api::ListAgents>) -> Result<api::AgentList, Refusal> {
        let agents = self.server.services.info.current().agents.clone();
        Ok(api::AgentList {
            agents: agents.into_iter().map(Into::into).collect(),
        })
    }
}

impl Handle<api::ListMcpServers> for Handler {
    async fn handle(
        &self,
        _: Body<'_, api::ListMcpServers>,
    ) -> Result<api::McpServerList, Refusal> {
        let servers = self.server.services.mcp.hub.servers.borrow();
        Ok(api::McpServerList {
            servers: servers.iter().map(Into::into).collect(),
        })
    }
}
