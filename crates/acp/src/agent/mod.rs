//! A running agent with its one conversation: prompts, steers, answers and cancelling.
//!
//! This file has what we send to the agent. `opening` starts it, and `receiving` takes in what it
//! sends. A steer is a user's message that is added to a prompt while the agent works on it.

mod opening;
mod receiving;

use std::ops::Range;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, ImageContent, PromptRequest, SessionId,
    SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use protocol::history_entry::Entry;
use protocol::{Abilities, AgentInfo, Call, Offer, Reply};
use serde_json::{Value, json};
use session::context::ONLY_PLAN;
use session::{AgentControl, AgentEvent, AgentSettings, PermissionStatus};
use tokio::time::Instant;

use crate::config_options::{ConfigOptions, OptionChange, check_model};
use crate::connection::{Connection, Purpose};
use crate::request::{Answer, PendingRequest};
use crate::updates::Updates;
use crate::{AgentError, Definition, HostTools};

/// The most options that are set for one choice of settings. An agent that puts an option back as
/// often as it is set is given up on.
const MAX_OPTION_CHANGES: usize = 20;

const REFUSED: &str = "[Countersign refused your last call, and the user did not interrupt you. In plan \
    mode no file may be changed, and the files that make git or an agent start programs never may. Go \
    on without that call.]";

const NO_IMAGE: &str = "[The user attached an image here, which you cannot be given.]";

/// A running agent. Dropping it ends the agent, which should be done after any error from it.
pub struct Agent {
    definition: Definition,
    connection: Connection,
    /// The agent's own id for the conversation.
    conversation: SessionId,
    abilities: Abilities,
    /// The slash commands that the agent offers.
    commands: Vec<Offer>,
    tools: HostTools,
    updates: Updates,
    phase: Phase,
    /// When the agent last sent something, or was last given something to do.
    last_activity: Instant,
    /// Whether the agent waits for the host, and so has a reason to be silent.
    is_held_up: bool,

    options: ConfigOptions,
    /// The settings that the options are kept in line with.
    settings: AgentSettings,
    /// How many options have been set since the settings last changed.
    option_changes: usize,

    /// The calls that wait for permission.
    call_requests: Vec<CallRequest>,
    /// The request to leave plan mode. It stays open while the user decides.
    plan_request: Option<PlanRequest>,
    /// Whether the agent has said nothing since one of its requests was answered.
    is_silent_since_answer: bool,
    /// Whether the last request that was answered was refused by the rules, and not by the user.
    is_refused_by_rules: bool,
    /// Whether a call was running when the prompt was cancelled. Codex lets such a command run on.
    has_abandoned_call: bool,

    steering: Steering,
    /// The last event that the prompt tells of, until the agent shows that it has the prompt.
    prompted_through: Option<u64>,
    /// The last event that steers have told of, until the agent's model is known to have them. A
    /// prompt that is cancelled before then drops them.
    steered_through: Option<u64>,
    /// The response to the prompt, while it waits for the response to a steer.
    prompt_response: Option<Value>,
}

struct CallRequest {
    call_id: String,
    request: PendingRequest,
    /// Whether it has had a card. If not, the rules have decided it.
    has_waited: bool,
}

struct PlanRequest {
    plan: String,
    request: PendingRequest,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The agent is opening its conversation, and may replay its history. What it says is dropped.
    Replaying,
    Idle,
    Prompting,
    /// The agent is ending a prompt that was cancelled. What it says is dropped.
    Cancelling,
}

#[derive(Clone, Copy, PartialEq)]
enum Steering {
    Ready,
    /// A steer waits for its response.
    Sent,
    /// The agent did not take a steer. All else waits for the next prompt, so that nothing
    /// overtakes it.
    Missed,
}

impl Agent {
    /// Returns what is known of the agent now.
    pub fn info(&self) -> AgentInfo {
        self.options.describe(AgentInfo {
            abilities: Some(Abilities {
                has_host_tools: self.tools.is_listed(),
                ..self.abilities
            }),
            is_preset: self.definition.is_preset(),
            conversation: self.conversation.to_string(),
            ..self.definition.info()
        })
    }

    /// Ends what is left of the last prompt, unless `control` grants the request that it waits on.
    /// Returns false if the agent has to be started again.
    pub async fn make_ready(&mut self, control: &AgentControl) -> bool {
        if *self.conversation.0 != control.conversation || self.catch_up().await.is_err() {
            return false;
        }

        // Codex keeps the sandbox that a prompt began with, so other settings need a new prompt.
        let prompt_goes_on = control.is_bare_approval
            && self.may_carry_out_plan(control)
            && self.options.match_except_for_plan_mode(&control.settings);
        if !prompt_goes_on && let Some(PlanRequest { request, .. }) = self.plan_request.take() {
            request.answer(Answer::Reject);
            self.cancel_prompt();
        }
        self.wait_until_idle().await
    }

    /// Sets the agent to work. `entries` retell the events that `control` has as unheard.
    ///
    /// If the agent still waits with a plan, that is approved in place of a new prompt.
    pub async fn prompt(
        &mut self,
        control: &AgentControl,
        mut entries: Vec<Entry>,
    ) -> Result<(), AgentError> {
        check_model(&self.info(), &control.settings.model)?;
        self.settings = control.settings.clone();
        self.option_changes = 0;
        while self.plan_request.is_none() && self.set_next_option()? {
            let response = self.await_response(Purpose::SetOption).await?;
            let answer = response.map_err(|error| self.definition.answer_error(&error))?;
            self.options.read_answer(answer);
        }
        self.updates.push_event(AgentEvent::Described(self.info()));
        self.updates
            .push_event(AgentEvent::Offered(self.commands.clone()));

        // An agent that has no plan mode can only be asked to plan.
        if control.settings.planning && !self.options.in_plan_mode() {
            entries.push(Entry::Text(ONLY_PLAN.to_owned()));
        }
        if let Some(PlanRequest { request, .. }) = self.plan_request.take() {
            request.answer(Answer::CarryOutPlan);
        } else {
            let request = PromptRequest::new(self.conversation.clone(), self.blocks(entries));
            self.connection.send_request(Purpose::Prompt, request);
        }

        self.phase = Phase::Prompting;
        self.is_refused_by_rules = false;
        self.last_activity = Instant::now();
        self.steering = Steering::Ready;
        self.prompted_through = Some(control.unheard.end - 1);
        self.steered_through = None;
        Ok(())
    }

    /// Says whether the session has had every update, so that its control is an answer to them.
    pub fn is_caught_up(&self) -> bool {
        self.updates.is_empty()
    }

    /// Makes the reply for a call to one of the host's tools, with the words that came before it.
    pub fn reply_with(&mut self, call: Call) -> Reply {
        self.updates.reply_with(call)
    }

    /// Says whether the agent waits for one of the host's tools or for a connection. Its time-out
    /// does not run meanwhile.
    pub fn set_held_up(&mut self, is_held_up: bool) {
        if self.is_held_up != is_held_up {
            self.is_held_up = is_held_up;
            self.last_activity = Instant::now();
        }
    }

    /// Returns what the session must record if the agent is ended in the middle of its turn.
    pub fn break_off(&mut self) -> Vec<AgentEvent> {
        self.updates.break_off()
    }

    /// Returns the events to steer the agent with now, if there are any.
    pub fn due_steer(&self, control: &AgentControl) -> Option<Range<u64>> {
        let first = match self.steered_through {
            Some(through) => through + 1,
            None => control.unheard.start,
        };
        let due = first..control.unheard.end;
        if due.is_empty() || !self.can_be_steered_now() {
            return None;
        }
        Some(due)
    }

    /// Sends a steer. `entries` retell the events that [`Self::due_steer`] returned.
    pub fn steer(&mut self, control: &AgentControl, entries: Vec<Entry>) {
        let params = json!({
            "sessionId": self.conversation,
            "prompt": self.blocks(entries),
            // If the turn has just ended, the agent must not start one that nobody watches.
            "_meta": {"steering": {"idleBehavior": "promptRequired"}},
        });
        let request = UntypedMessage {
            method: "_session/steering".to_owned(),
            params,
        };

        let through = control.unheard.end - 1;
        self.connection
            .send_request(Purpose::Steer { through }, request);
        self.steering = Steering::Sent;
    }

    /// Passes on what has been decided. A change of model counts only from the next prompt.
    pub fn apply_control(&mut self, control: &AgentControl) -> Result<(), AgentError> {
        self.answer_decided_calls(control);

        // The rules end the run for any plan but the one that is approved.
        let answer = if self.may_carry_out_plan(control) {
            Answer::CarryOutPlan
        } else {
            Answer::Cancel
        };
        if let Some(PlanRequest { request, .. }) = self.plan_request.take() {
            request.answer(answer);
        }

        let wanted = &control.settings;
        if wanted.planning != self.settings.planning
            || wanted.permissions != self.settings.permissions
        {
            self.settings.planning = wanted.planning;
            self.settings.permissions = wanted.permissions;
            self.option_changes = 0;
            self.set_next_option()?;
        }
        Ok(())
    }

    /// Lets the agent go when the session's request is over, by Stop or otherwise. Only a request
    /// to leave plan mode stays open.
    pub fn release(&mut self) {
        self.steering = Steering::Ready;
        self.prompted_through = None;
        self.steered_through = None;

        if self.phase == Phase::Prompting && self.plan_request.is_none() {
            self.has_abandoned_call = self.updates.open_calls() > self.call_requests.len();
            self.cancel_prompt();
        }
        self.updates.discard_turn();
        for CallRequest { request, .. } in self.call_requests.drain(..) {
            request.answer(Answer::Cancel);
        }
    }

    fn can_be_steered_now(&self) -> bool {
        let is_at_work = self.phase == Phase::Prompting && self.prompted_through.is_none();
        // Claude Code keeps a steer for the end of its turn if it has a request open.
        let may_have_open_request = self.plan_request.is_some()
            || !self.call_requests.is_empty()
            || self.is_silent_since_answer;

        self.abilities.steers
            && self.steering == Steering::Ready
            && is_at_work
            && !may_have_open_request
    }

    fn answer_decided_calls(&mut self, control: &AgentControl) {
        let decided = self.call_requests.extract_if(.., |waiting| {
            control.permission(&waiting.call_id) != PermissionStatus::Awaited
        });

        for CallRequest {
            call_id,
            request,
            has_waited,
        } in decided
        {
            self.is_refused_by_rules =
                !has_waited && control.permission(&call_id) == PermissionStatus::Refused;
            if control.permission(&call_id) == PermissionStatus::Given {
                request.answer(Answer::Allow);
                self.updates.call_allowed(&call_id);
            } else {
                request.answer(Answer::Reject);
                self.updates.call_refused(&call_id);
            }
            self.last_activity = Instant::now();
            self.is_silent_since_answer = true;
        }
        for waiting in &mut self.call_requests {
            waiting.has_waited = true;
        }
    }

    /// Prompts an agent again that has ended its turn because the rules refused a call. Codex takes
    /// any refusal for the user's, and would wait for them to say more.
    fn go_on_after_refusal(&mut self) {
        let request = PromptRequest::new(self.conversation.clone(), vec![REFUSED.into()]);
        self.connection.send_request(Purpose::Prompt, request);
        self.steering = Steering::Ready;
        self.steered_through = None;
    }

    /// Asks the agent to stop working on the prompt, unless it has already answered that.
    fn cancel_prompt(&mut self) {
        if self.phase == Phase::Prompting && self.prompt_response.take().is_none() {
            self.connection
                .send_notification(CancelNotification::new(self.conversation.clone()));
            self.phase = Phase::Cancelling;
        } else {
            self.phase = Phase::Idle;
        }
    }

    /// Says whether the agent waits with the very plan that is approved, and can be told so safely.
    fn may_carry_out_plan(&self, control: &AgentControl) -> bool {
        let Some(PlanRequest { plan, request }) = &self.plan_request else {
            return false;
        };
        control.approved.as_deref() == Some(plan.trim()) && request.offers(Answer::CarryOutPlan)
    }

    /// Asks the agent to set one option as the settings want it. Returns false if all already are.
    fn set_next_option(&mut self) -> Result<bool, AgentError> {
        let Some(OptionChange { id, value }) = self.options.next_change(&self.settings) else {
            return Ok(false);
        };
        self.option_changes += 1;
        if self.option_changes > MAX_OPTION_CHANGES {
            let title = self.definition.title.clone();
            return Err(AgentError::OptionDoesNotStay { title, value });
        }

        let conversation = self.conversation.clone();
        if let Some(id) = id {
            let request = SetSessionConfigOptionRequest::new(conversation, id, value.as_str());
            self.connection.send_request(Purpose::SetOption, request);
        } else {
            let request = SetSessionModeRequest::new(conversation, value);
            self.connection.send_request(Purpose::SetOption, request);
        }
        Ok(true)
    }

    /// Turns the user's texts and images into the content of a prompt.
    fn blocks(&self, entries: Vec<Entry>) -> Vec<ContentBlock> {
        let mut blocks = Vec::new();
        for entry in entries {
            match entry {
                Entry::Text(text) => blocks.push(text.into()),
                Entry::Image(image) if self.abilities.reads_images => {
                    let image = ImageContent::new(image.base64, image.media_type);
                    blocks.push(ContentBlock::Image(image));
                }
                Entry::Image(_) => blocks.push(NO_IMAGE.into()),
                Entry::Reply(_) | Entry::Result(_) => {}
            }
        }
        blocks
    }
}
