//! Starting an agent, and resuming its conversation or opening a new one.

use std::ffi::OsString;
use std::path::Path;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest, Meta,
    NewSessionRequest, ResumeSessionRequest, SessionId,
};
use agent_client_protocol::{Error, ErrorCode, JsonRpcMessage};
use protocol::Abilities;
use sandbox::Sandbox;
use serde_json::{Value, json};
use tokio::time::Instant;
use tools::Workspace;
use wording::say;

use super::{Agent, Phase, Steering};
use crate::connection::{Connection, Purpose};
use crate::definition::Definition;
use crate::narration::Narration;

const ID_BYTES: usize = 1000;

/// Where an agent runs.
pub struct Place<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: &'a Path,
    pub variables: Vec<(String, OsString)>,
    /// To be masked in its last words.
    pub secrets: Vec<String>,
}

impl Agent {
    /// If `conversation` cannot be resumed, [`Self::info`] names another. An error is worded for the user.
    pub async fn start(
        definition: Definition,
        place: Place<'_>,
        conversation: &str,
    ) -> Result<Self, String> {
        let narration = Narration::new(Workspace::open(place.folder, place.sandbox)?);
        let (dials, commands, settings, requests, plan, unconfirmed, injected, ending, turns) =
            Default::default();
        let mut agent = Self {
            connection: Connection::open(&definition, &place).await?,
            conversation: SessionId::new(conversation),
            abilities: Abilities::OUTSIDE,
            phase: Phase::Replaying,
            steering: Steering::Ready,
            has_answered: false,
            has_left_a_call: false,
            heard_at: Instant::now(),
            definition,
            narration,
            dials,
            commands,
            settings,
            requests,
            plan,
            unconfirmed,
            injected,
            ending,
            turns,
        };
        let opened = agent
            .open(place.folder)
            .await?
            .map_err(|error| agent.definition.refused(&error))?;
        agent
            .dials
            .take(serde_json::from_value(opened).unwrap_or_default());
        agent.phase = Phase::Idle;
        Ok(agent)
    }

    /// We offer it neither files nor terminals: it has its own.
    async fn open(&mut self, folder: &Path) -> Result<Result<Value, Error>, String> {
        let ours = Implementation::new("countersign", env!("CARGO_PKG_VERSION"));
        let greeting = match self
            .call(InitializeRequest::new(ProtocolVersion::V1).client_info(ours))
            .await?
        {
            Ok(greeting) => serde_json::from_value::<InitializeResponse>(greeting).ok(),
            refusal => return Ok(refusal),
        };
        let title = self.definition.title.clone();
        let unfit = || {
            say!(
                "{title} does not speak version 1 of the Agent Client Protocol. Check its command and version."
            )
        };
        let greeting = greeting
            .filter(|greeting| greeting.protocol_version == ProtocolVersion::V1)
            .ok_or_else(unfit)?;
        let (able, known) = (greeting.agent_capabilities, self.conversation.clone());
        self.abilities.reads_images = able.prompt_capabilities.image;
        self.abilities.steers = greeting
            .meta
            .and_then(|meta| meta.get("steering")?["supported"].as_bool())
            == Some(true);

        let resumed = match (
            known.0.is_empty(),
            able.session_capabilities.resume.is_some(),
            able.load_session,
        ) {
            (false, true, _) => Some(
                self.call(ResumeSessionRequest::new(known, folder).meta(terms()))
                    .await?,
            ),
            (false, _, true) => Some(
                self.call(LoadSessionRequest::new(known, folder).meta(terms()))
                    .await?,
            ),
            _ => None,
        };
        // A conversation is not given up because a login has lapsed.
        let is_final = |answer: &Result<Value, Error>| {
            answer
                .as_ref()
                .err()
                .is_none_or(|error| error.code == ErrorCode::AUTH_REQUIRED)
        };
        if let Some(answer) = resumed.filter(is_final) {
            return Ok(answer);
        }
        let opened = self
            .call(NewSessionRequest::new(folder).meta(terms()))
            .await?;
        if let Ok(opened) = &opened {
            let id = opened["sessionId"]
                .as_str()
                .filter(|id| (1..=ID_BYTES).contains(&id.len()));
            self.conversation = SessionId::new(id.ok_or_else(unfit)?);
        }
        Ok(opened)
    }

    async fn call(&mut self, request: impl JsonRpcMessage) -> Result<Result<Value, Error>, String> {
        self.connection.ask(Purpose::Opening, request);
        self.await_answer(Purpose::Opening).await
    }
}

/// Claude Code would let a model judge its commands while it plans. It would also put commands in the background, report
/// them as done, and start a turn that nobody watches when they end. Other agents ignore this.
fn terms() -> Meta {
    let options = json!({"settings": {"useAutoModeDuringPlan": false}, "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}});
    Meta::from_iter([("claudeCode".to_owned(), json!({"options": options}))])
}
