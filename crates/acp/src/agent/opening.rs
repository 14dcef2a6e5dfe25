//! Starts an agent, and resumes its conversation or opens a new one.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, ElicitationCapabilities, ElicitationFormCapabilities, Implementation,
    InitializeRequest, InitializeResponse, LoadSessionRequest, McpServer, NewSessionRequest,
    ResumeSessionRequest, SessionId,
};
use agent_client_protocol::{ErrorCode, JsonRpcMessage};
use protocol::Abilities;
use sandbox::Process;
use serde_json::Value;
use session::AgentSettings;
use tokio::time::{Instant, timeout};
use workspace::Workspace;

use super::{Agent, Phase, Steering};
use crate::adapters::claude_code_options;
use crate::config_options::ConfigOptions;
use crate::connection::{Connection, Purpose, Response};
use crate::updates::Updates;
use crate::{AgentError, Definition, Environment};

const MAX_ID_BYTES: usize = 1000;

const LISTING_TIMEOUT: Duration = Duration::from_secs(5);

impl Agent {
    /// Talks to the process that [`Definition::spawn`] has started, and resumes `conversation`, which is empty for a new one.
    ///
    /// If the conversation cannot be resumed, a new one is opened, and [`Self::info`] names that.
    pub async fn start(
        definition: Definition,
        process: Process,
        environment: Environment<'_>,
        conversation: &str,
    ) -> Result<Self, AgentError> {
        let workspace = Workspace::open(environment.folder, environment.sandbox)
            .map_err(AgentError::Workspace)?;
        let connection = Connection::open(&definition, process, &environment).await?;
        let mut agent = Self {
            definition,
            connection,
            conversation: SessionId::new(conversation),
            abilities: Abilities {
                is_confined: environment.is_confined,
                ..Abilities::OUTSIDE
            },
            commands: Vec::new(),
            updates: Updates::new(workspace, environment.tools.clone(), environment.masks),
            tools: environment.tools,
            is_held_up: false,
            phase: Phase::Replaying,
            last_activity: Instant::now(),
            options: ConfigOptions::default(),
            settings: AgentSettings::default(),
            option_changes: 0,
            call_requests: Vec::new(),
            plan_request: None,
            is_silent_since_answer: false,
            is_refused_by_rules: false,
            has_abandoned_call: false,
            steering: Steering::Ready,
            prompted_through: None,
            steered_through: None,
            prompt_response: None,
        };

        let capabilities = agent.initialize().await?;
        let answer = match agent
            .resume_conversation(&capabilities, environment.folder)
            .await?
        {
            Some(answer) => answer,
            None => {
                agent
                    .open_conversation(&capabilities, environment.folder)
                    .await?
            }
        };
        agent.options.read_answer(answer);
        agent.phase = Phase::Idle;
        agent.wait_for_listing().await;
        Ok(agent)
    }

    /// Agrees on the protocol's version, and learns what the agent can do. We offer it neither
    /// files nor terminals, since it has its own.
    async fn initialize(&mut self) -> Result<AgentCapabilities, AgentError> {
        let client = Implementation::new("countersign", env!("CARGO_PKG_VERSION"));
        let mut request = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        // Without this, Codex drops its model's questions. With it, Claude Code would also send
        // forms that cannot be answered later.
        if self.definition.is_codex() {
            let forms = ElicitationCapabilities::new().form(ElicitationFormCapabilities::new());
            request.client_capabilities.elicitation = Some(forms);
        }
        let response = self.request(request).await?;
        let answer = response.map_err(|error| self.definition.answer_error(&error))?;

        let answer = match serde_json::from_value::<InitializeResponse>(answer) {
            Ok(answer) if answer.protocol_version == ProtocolVersion::V1 => answer,
            _ => return Err(self.wrong_version()),
        };
        let steering = answer.meta.as_ref().and_then(|meta| meta.get("steering"));
        self.abilities.steers = steering.is_some_and(|steering| steering["supported"] == true);
        self.abilities.reads_images = answer.agent_capabilities.prompt_capabilities.image;
        Ok(answer.agent_capabilities)
    }

    /// Returns the agent's answer, or `None` if there is no conversation that it can resume.
    async fn resume_conversation(
        &mut self,
        capabilities: &AgentCapabilities,
        folder: &Path,
    ) -> Result<Option<Value>, AgentError> {
        let id = self.conversation.clone();
        if id.0.is_empty() {
            return Ok(None);
        }

        let servers = self.servers(capabilities);
        let options = claude_code_options(self.abilities.is_confined);
        let response = if capabilities.session_capabilities.resume.is_some() {
            let request = ResumeSessionRequest::new(id, folder);
            self.request(request.mcp_servers(servers).meta(options))
                .await?
        } else if capabilities.load_session {
            let request = LoadSessionRequest::new(id, folder);
            self.request(request.mcp_servers(servers).meta(options))
                .await?
        } else {
            return Ok(None);
        };

        match response {
            Ok(answer) => Ok(Some(answer)),
            // A conversation is not given up because a login has lapsed.
            Err(error) if error.code == ErrorCode::AUTH_REQUIRED => {
                Err(self.definition.answer_error(&error))
            }
            Err(_) => Ok(None),
        }
    }

    /// Opens a new conversation, and returns the agent's answer.
    async fn open_conversation(
        &mut self,
        capabilities: &AgentCapabilities,
        folder: &Path,
    ) -> Result<Value, AgentError> {
        let request = NewSessionRequest::new(folder)
            .mcp_servers(self.servers(capabilities))
            .meta(claude_code_options(self.abilities.is_confined));
        let response = self.request(request).await?;
        let answer = response.map_err(|error| self.definition.answer_error(&error))?;

        let id = answer["sessionId"].as_str().unwrap_or_default();
        if id.is_empty() || id.len() > MAX_ID_BYTES {
            return Err(self.wrong_version());
        }
        self.conversation = SessionId::new(id);
        Ok(answer)
    }

    fn servers(&self, capabilities: &AgentCapabilities) -> Vec<McpServer> {
        vec![self.tools.server(capabilities.mcp_capabilities.http)]
    }

    /// Gives a preset time to list our tools. It does that in the background, and would not wait
    /// for it before its first request. Any other agent may never do it.
    async fn wait_for_listing(&mut self) {
        if self.definition.is_preset() {
            let listed = self.tools.is_listed.wait_for(|is_listed| *is_listed);
            let _ = timeout(LISTING_TIMEOUT, listed).await;
        }
    }

    async fn request(&mut self, request: impl JsonRpcMessage) -> Result<Response, AgentError> {
        self.connection.send_request(Purpose::Opening, request);
        self.await_response(Purpose::Opening).await
    }

    fn wrong_version(&self) -> AgentError {
        AgentError::WrongVersion {
            title: self.definition.title.clone(),
        }
    }
}
