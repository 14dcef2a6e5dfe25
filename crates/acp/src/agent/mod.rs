//! A running agent with its one conversation: prompts, steers, answers and cancelling.

mod opening;
mod receiving;

use std::ops::Range;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, ImageContent, PromptRequest, SessionId,
    SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use protocol::history_entry::Entry;
use protocol::{Abilities, AgentInfo, Offer};
use serde_json::{Value, json};
use session::context::ONLY_PLAN;
use session::{AgentControl, AgentEvent, PermissionStatus, Settings};
use tokio::time::Instant;
use wording::say;

pub use self::opening::Place;
use crate::connection::{Connection, Purpose};
use crate::definition::Definition;
use crate::dials::{Dials, check_model};
use crate::narration::Narration;
use crate::request::{Answer, Waiting};

/// An agent that puts an option back as often as it is set is given up on.
const TURNS: usize = 20;
const NO_IMAGE: &str = "[The user attached an image here, which you cannot be given.]";

/// Dropping it ends the agent, and so should any error that it gives.
pub struct Agent {
    definition: Definition,
    connection: Connection,
    conversation: SessionId,
    abilities: Abilities,
    dials: Dials,
    commands: Vec<Offer>,
    settings: Settings,
    narration: Narration,
    phase: Phase,
    /// The requests of calls, by their ids.
    requests: Vec<(String, Waiting)>,
    /// A request to leave plan mode, with its plan. It stays open while the user decides.
    plan: Option<(String, Waiting)>,
    steering: Steering,
    /// It has said nothing since a request of its own was answered.
    has_answered: bool,
    /// A call was running when its prompt was cancelled. Codex lets such a command run on.
    has_left_a_call: bool,
    /// What the prompt tells, until the agent shows that it has it.
    unconfirmed: Option<u64>,
    /// What steers have told, until its model is known to have them. A prompt that is cancelled first drops them.
    injected: Option<u64>,
    /// The prompt's answer, while it waits for a steer's.
    ending: Option<Value>,
    /// How often an option was set since the settings last changed.
    turns: usize,
    heard_at: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    Prompting,
    /// What it says is of no more use: it replays its history, or ends a prompt that was cancelled.
    Replaying,
    Cancelling,
}

#[derive(Clone, Copy, PartialEq)]
enum Steering {
    Ready,
    Sent,
    /// All else waits for the next prompt, so that nothing overtakes it.
    Missed,
}

impl Agent {
    pub fn info(&self) -> AgentInfo {
        let (abilities, conversation) = (Some(self.abilities), self.conversation.to_string());
        self.dials.describe(AgentInfo {
            abilities,
            conversation,
            ..self.definition.info()
        })
    }

    /// Ends what is left of the last prompt, unless `directions` grant the request that it waits on. False if the agent
    /// has to be started again.
    pub async fn make_ready(&mut self, directions: &AgentControl) -> bool {
        if *self.conversation.0 != directions.conversation || self.catch_up().await.is_err() {
            return false;
        }
        // Codex keeps the sandbox that a prompt began with.
        let goes_on = directions.is_bare_approval
            && self.may_carry_out(directions)
            && self.dials.fit_but_for_plan_mode(&directions.settings);
        if let Some((_, waiting)) = self.plan.take_if(|_| !goes_on) {
            waiting.answer(Answer::Reject);
            self.interrupt();
        }
        self.comes_to_rest().await
    }

    /// `entries` are what `directions` have as unheard.
    pub async fn prompt(
        &mut self,
        directions: &AgentControl,
        mut entries: Vec<Entry>,
    ) -> Result<(), String> {
        let Settings {
            planning, model, ..
        } = &directions.settings;
        check_model(&self.info(), model)?;
        (self.settings, self.turns) = (directions.settings.clone(), 0);
        while self.plan.is_none() && self.turn_dial()? {
            let answer = self
                .await_answer(Purpose::Dial)
                .await?
                .map_err(|error| self.definition.refused(&error))?;
            self.dials
                .take(serde_json::from_value(answer).unwrap_or_default());
        }
        self.narration.tell(AgentEvent::Described(self.info()));
        self.narration
            .tell(AgentEvent::Offered(self.commands.clone()));
        if *planning && !self.dials.is_planning() {
            entries.push(Entry::Text(ONLY_PLAN.to_owned()));
        }
        match self.plan.take() {
            Some((_, waiting)) => waiting.answer(Answer::CarryOut),
            None => self.connection.ask(
                Purpose::Prompt,
                PromptRequest::new(self.conversation.clone(), self.blocks(entries)),
            ),
        }
        (self.phase, self.steering, self.heard_at) =
            (Phase::Prompting, Steering::Ready, Instant::now());
        (self.unconfirmed, self.injected) = (Some(directions.unheard.end - 1), None);
        Ok(())
    }

    /// Whether the session has had all its news, so that its directions are an answer to them.
    pub fn is_caught_up(&self) -> bool {
        self.narration.news.is_empty()
    }

    /// The events to steer it with now, if any. Claude Code keeps a steer for the end of its turn if it has a request open.
    pub fn due_steer(&self, directions: &AgentControl) -> Option<Range<u64>> {
        let is_at_work =
            self.phase == Phase::Prompting && self.unconfirmed.is_none() && self.plan.is_none();
        let is_at_work = is_at_work && self.requests.is_empty() && !self.has_answered;
        let due = self
            .injected
            .map_or(directions.unheard.start, |through| through + 1)
            ..directions.unheard.end;
        Some(due).filter(|due| {
            self.abilities.steers
                && self.steering == Steering::Ready
                && is_at_work
                && !due.is_empty()
        })
    }

    /// If the turn has just ended, the agent must not start one that nobody watches.
    pub fn steer(&mut self, directions: &AgentControl, entries: Vec<Entry>) {
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let params =
            json!({"sessionId": self.conversation, "prompt": self.blocks(entries), "_meta": meta});
        let request = UntypedMessage {
            method: "_session/steering".to_owned(),
            params,
        };
        self.connection
            .ask(Purpose::Steer(directions.unheard.end - 1), request);
        self.steering = Steering::Sent;
    }

    /// Passes on what has been decided. A change of model counts from the next prompt.
    pub fn follow(&mut self, directions: &AgentControl) -> Result<(), String> {
        let is_decided =
            |(id, _): &mut (String, Waiting)| directions.leave(id) != PermissionStatus::Awaited;
        for (id, waiting) in self.requests.extract_if(.., is_decided) {
            let is_allowed = directions.leave(&id) == PermissionStatus::Given;
            waiting.answer(if is_allowed {
                Answer::Allow
            } else {
                Answer::Reject
            });
            self.narration.settle(&id, is_allowed);
            (self.heard_at, self.has_answered) = (Instant::now(), true);
        }
        // The rules end the run for any plan but the one that is approved.
        let answer = if self.may_carry_out(directions) {
            Answer::CarryOut
        } else {
            Answer::Cancel
        };
        if let Some((_, waiting)) = self.plan.take() {
            waiting.answer(answer);
        }
        let Settings {
            planning,
            permissions,
            ..
        } = directions.settings;
        if (planning, permissions) != (self.settings.planning, self.settings.permissions) {
            (
                self.settings.planning,
                self.settings.permissions,
                self.turns,
            ) = (planning, permissions, 0);
            self.turn_dial()?;
        }
        Ok(())
    }

    /// The session's request is over, by Stop or otherwise. Only a plan stays open.
    pub fn release(&mut self) {
        (self.unconfirmed, self.injected, self.steering) = (None, None, Steering::Ready);
        if self.phase == Phase::Prompting && self.plan.is_none() {
            self.has_left_a_call = self.narration.open_calls() > self.requests.len();
            self.interrupt();
        }
        self.narration.forget();
        self.requests
            .drain(..)
            .for_each(|(_, waiting)| waiting.answer(Answer::Cancel));
    }

    fn interrupt(&mut self) {
        if self.phase == Phase::Prompting && self.ending.take().is_none() {
            self.connection
                .tell(CancelNotification::new(self.conversation.clone()));
            self.phase = Phase::Cancelling;
        } else {
            self.phase = Phase::Idle;
        }
    }

    fn may_carry_out(&self, directions: &AgentControl) -> bool {
        let is_approved = |plan: &str| directions.approved.as_deref() == Some(plan.trim());
        self.plan
            .as_ref()
            .is_some_and(|(plan, waiting)| is_approved(plan) && waiting.offers(Answer::CarryOut))
    }

    /// False if all are as the settings want them.
    fn turn_dial(&mut self) -> Result<bool, String> {
        let Some((id, value)) = self.dials.turn(&self.settings) else {
            return Ok(false);
        };
        self.turns += 1;
        if self.turns > TURNS {
            let title = &self.definition.title;
            return Err(say!(
                "{title} does not stay in the setting \"{value}\", so it was ended. Check its own settings."
            ));
        }
        let conversation = self.conversation.clone();
        match id {
            Some(id) => self.connection.ask(
                Purpose::Dial,
                SetSessionConfigOptionRequest::new(conversation, id, value.as_str()),
            ),
            None => self.connection.ask(
                Purpose::Dial,
                SetSessionModeRequest::new(conversation, value),
            ),
        }
        Ok(true)
    }

    fn blocks(&self, entries: Vec<Entry>) -> Vec<ContentBlock> {
        let block = |entry: Entry| match entry {
            Entry::Text(text) => Some(text.into()),
            Entry::Image(image) if self.abilities.reads_images => Some(ContentBlock::Image(
                ImageContent::new(image.base64, image.media_type),
            )),
            Entry::Image(_) => Some(NO_IMAGE.into()),
            Entry::Reply(_) | Entry::Result(_) => None,
        };
        entries.into_iter().filter_map(block).collect()
    }
}
