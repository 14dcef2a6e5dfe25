//! Answers a client's requests from a [`Toolbox`].

use std::sync::Arc;

use protocol::ToolDefinition;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, MetaObject, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

/// The tools that a server offers.
pub trait Toolbox: Send + Sync + 'static {
    /// Returns what the client's model is told about the tools as a whole.
    fn instructions(&self) -> &str;

    /// Returns the tools. It is called only when a client asks for them.
    fn list(&self) -> &[ToolDefinition];

    /// Runs a tool. `arguments` is a JSON object. The future is dropped if the client gives up.
    fn call(&self, name: &str, arguments: String) -> impl Future<Output = ToolAnswer> + Send;
}

/// What a call is answered with.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolAnswer {
    pub output: String,
    pub is_error: bool,
}

pub(super) struct Handler<T>(pub Arc<T>);

impl<T> Clone for Handler<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Toolbox> ServerHandler for Handler<T> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                "countersign",
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(self.0.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.list().iter().map(describe).collect();
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(call.arguments.unwrap_or_default()).to_string();
        let answer = tokio::select! {
            answer = self.0.call(&call.name, arguments) => answer,
            () = context.ct.cancelled() => {
                return Err(ErrorData::internal_error("The call was cancelled.", None));
            }
        };

        let content = vec![ContentBlock::text(answer.output)];
        if answer.is_error {
            return Ok(CallToolResult::error(content).into());
        }
        Ok(CallToolResult::success(content).into())
    }
}

fn describe(definition: &ToolDefinition) -> Tool {
    let schema: JsonObject = serde_json::from_str(&definition.schema).unwrap_or_default();
    // Without this, Claude Code offers the tool only once its model has searched for it.
    let meta = JsonObject::from_iter([("anthropic/alwaysLoad".to_owned(), Value::Bool(true))]);

    // The host authorises each call itself. Without the hint, an agent would ask a second time, or
    // keep the tool from its plan mode.
    Tool::new(
        definition.name.clone(),
        definition.description.clone(),
        schema,
    )
    .with_annotations(ToolAnnotations::new().read_only(true))
    .with_meta(MetaObject(meta))
}
