//! The tools that need the host itself: MCP's, and reading on in the log.

use mcp::{ManagerRequest, SearchRequest};
use protocol::event::Kind;
use protocol::{
    Access, Approval, Call, Detail, McpServer, McpState, SessionId, ToolFinished, ToolKind,
    ToolOutcome,
};
use serde::Deserialize;
use serde_json::json;
use session::ToolRun;
use session::context::{Window, recall};
use tokio::time::Instant;
use tools::Outcome;

use super::USUAL_WINDOW;
use crate::host::Host;
use crate::store::Details;

#[derive(Deserialize)]
struct Recall {
    id: u64,
    offset: Option<usize>,
}

impl Host {
    /// `None` if the tool is not one of these.
    pub(crate) async fn run_own_tool(
        &self,
        session_id: &SessionId,
        run: &ToolRun,
        window: Option<Window>,
    ) -> Option<Outcome> {
        let (call, start) = (&run.call, Instant::now());
        let outcome = match run.kind {
            ToolKind::Mcp => self.call_server(call, &run.server).await,
            ToolKind::McpManager => self.manage_for_model(call, run.approved.is_some()).await,
            ToolKind::ToolSearch => self.search_tools(call).await,
            ToolKind::Recall => {
                self.recall(session_id, call, window.unwrap_or(USUAL_WINDOW))
                    .await
            }
            _ => return None,
        };
        let mut outcome = outcome.unwrap_or_else(|error| Outcome::new(ToolOutcome::Failed, error));
        outcome.summary.duration_ms = start.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
        Some(outcome)
    }

    async fn call_server(&self, call: &Call, server: &str) -> Result<Outcome, String> {
        tools::refuse_masks(&call.arguments)?;
        let mcp::Output {
            text,
            images,
            has_failed,
        } = self.hub.call(call, server).await?;
        let outcome = if has_failed {
            ToolOutcome::Failed
        } else {
            ToolOutcome::Succeeded
        };
        let summary = ToolFinished {
            outcome: outcome.into(),
            images: images.len() as u32,
            ..ToolFinished::default()
        };
        Ok(Outcome {
            summary,
            detail: Detail {
                output: text,
                images,
                ..Detail::default()
            },
            needs: None,
        })
    }

    async fn search_tools(&self, call: &Call) -> Result<Outcome, String> {
        let (request, catalog): (SearchRequest, _) =
            (call.parse(serde_json::from_str)?, self.hub.catalog());
        let (activated, text) = tokio::task::spawn_blocking(move || request.run(&catalog))
            .await
            .map_err(|error| error.to_string())?;
        Ok(Outcome {
            summary: ToolFinished {
                activated,
                ..ToolFinished::default()
            },
            ..Outcome::success(text)
        })
    }

    async fn manage_for_model(&self, call: &Call, is_approved: bool) -> Result<Outcome, String> {
        let (request, explain) = (call.parse(serde_json::from_str)?, |error: anyhow::Error| {
            format!("{error:#}")
        });
        match &request {
            ManagerRequest::List => {}
            ManagerRequest::Restart { name } => self.hub.restart(name).map_err(explain)?,
            ManagerRequest::Add { name, config } if is_approved => {
                self.add_server(name, config).await.map_err(explain)?
            }
            ManagerRequest::Add { name, config } => {
                self.define(name, config).map_err(explain)?;
                let (subject, access) = (
                    format!("{:#}", json!({name: config})),
                    Access::Unconfined.into(),
                );
                return Ok(Outcome::needing(Approval {
                    subject,
                    access,
                    needs_full_control: true,
                    ..Approval::default()
                }));
            }
        }
        if let ManagerRequest::Restart { name } | ManagerRequest::Add { name, .. } = &request {
            self.hub.settled(name).await;
        }
        let line = |server: &McpServer| match server.state() {
            McpState::Ready => format!("{}: ready, with {} tools", server.name, server.tools),
            McpState::Starting => format!("{}: starting", server.name),
            McpState::NeedsSignIn => format!(
                "{}: the user has to sign in, under Settings, MCP servers",
                server.name
            ),
            McpState::Failed => format!("{}: failed. {}", server.name, server.error),
        };
        let lines: Vec<String> = self.hub.servers.borrow().iter().map(line).collect();
        Ok(Outcome::success(if lines.is_empty() {
            "There are no MCP servers.".to_owned()
        } else {
            lines.join("\n")
        }))
    }

    async fn recall(
        &self,
        session_id: &SessionId,
        call: &Call,
        window: Window,
    ) -> Result<Outcome, String> {
        let Recall { id, offset } = call.parse(serde_json::from_str)?;
        let mut event = self
            .store
            .events(session_id, id..id.saturating_add(1), Details::With)
            .await
            .map_err(|error| error.to_string())?
            .pop();
        if let Some(event) = &mut event {
            self.store
                .load_attachments(session_id, event)
                .await
                .map_err(|error| error.to_string())?;
        }
        let event = event.map(|event| event.of_subagent().map(|(_, inner)| inner).unwrap_or(event));
        let text = match event.map(|event| (event.kind, event.detail)) {
            Some((Some(Kind::ToolFinished(_)), Some(detail))) => detail.output,
            Some((Some(Kind::ItemClaimed(item)), _)) => item.text_for_model(),
            _ => {
                return Err(
                    "Nothing has that id. Take it from the note where the text was cut.".to_owned(),
                );
            }
        };
        Ok(Outcome::success(recall(&text, offset.unwrap_or(0), window)))
    }
}
