//! Takes in what an agent sends, and gives up on one that is silent.

use std::mem;
use std::time::Duration;

use agent_client_protocol::v1::schema::{AvailableCommand, SessionUpdate, ToolCallUpdate};
use serde_json::Value;
use session::AgentEvent;
use tokio::time::{Instant, timeout, timeout_at};

use super::{Agent, CallRequest, Phase, PlanRequest, Steering};
use crate::AgentError;
use crate::config_options::offer;
use crate::connection::{Incoming, Purpose, Response};
use crate::questions::{Form, question_label};
use crate::request::{Answer, PendingRequest};
use crate::updates::{RequestKind, Update};

/// An agent gets its time-out divided by this for starting, and for setting an option.
const RESPONSE_DIVISOR: u32 = 5;

/// An agent gets its time-out multiplied by this while a call runs. A build or a test suite may
/// print nothing for long.
const CALL_FACTOR: u32 = 6;

/// How long an agent may take over something that needs no work, such as cancelling a prompt.
const SHORT_WAIT: Duration = Duration::from_secs(10);

/// After this long with no message, none is left in the agent's pipe.
const QUIET_TIME: Duration = Duration::from_millis(20);

const MAX_COMMANDS: usize = 500;

impl Agent {
    /// Waits for the next update. It is safe to cancel.
    ///
    /// While a call waits for the user's decision, there is no time-out.
    pub async fn next(&mut self) -> Result<Update, AgentError> {
        loop {
            if let Some(update) = self.updates.pop() {
                return Ok(update);
            }

            let mut limit = self.definition.timeout;
            if self.updates.open_calls() > 0 {
                limit *= CALL_FACTOR;
            }
            let received = if self.call_requests.is_empty() && !self.is_held_up {
                timeout_at(self.last_activity + limit, self.connection.next()).await
            } else {
                Ok(self.connection.next().await)
            };
            self.last_activity = Instant::now();

            let incoming = received.map_err(|_| self.definition.silence_error(limit))?;
            self.handle(incoming)?;
        }
    }

    /// Waits for a prompt that was cancelled to end. Returns false if the agent, or a command of
    /// its own, may go on with that prompt, or if the agent has gone.
    pub async fn wait_until_idle(&mut self) -> bool {
        if self.phase != Phase::Cancelling {
            return true;
        }
        let ended = timeout(SHORT_WAIT, self.await_response(Purpose::Prompt)).await;
        self.phase = Phase::Idle;
        let Ok(Ok(response)) = ended else {
            return false;
        };
        self.count_tokens(&response);
        !self.has_abandoned_call
    }

    /// Waits for the response to a request of ours, and takes in whatever comes before it.
    pub(super) async fn await_response(
        &mut self,
        purpose: Purpose,
    ) -> Result<Response, AgentError> {
        let at_work = self.definition.timeout;
        let at_least = at_work.min(SHORT_WAIT);
        let limit = (at_work / RESPONSE_DIVISOR).max(at_least);

        match timeout(limit, self.receive_until_response(purpose)).await {
            Ok(response) => response,
            Err(_) => Err(self.definition.silence_error(limit)),
        }
    }

    async fn receive_until_response(&mut self, purpose: Purpose) -> Result<Response, AgentError> {
        loop {
            match self.connection.next().await {
                Incoming::Response(answered, response) if answered == purpose => {
                    return Ok(response);
                }
                other => self.handle(other)?,
            }
        }
    }

    /// Takes in what the agent has sent since its last prompt, so that none of that passes for an
    /// answer to the next.
    pub(super) async fn catch_up(&mut self) -> Result<(), AgentError> {
        let deadline = Instant::now() + SHORT_WAIT;
        while self.phase != Phase::Cancelling
            && Instant::now() < deadline
            && let Ok(incoming) = timeout(QUIET_TIME, self.connection.next()).await
        {
            self.handle(incoming)?;
        }
        Ok(())
    }

    fn handle(&mut self, incoming: Incoming) -> Result<(), AgentError> {
        if self.is_silent_since_answer {
            self.is_silent_since_answer = false;
            self.updates.push(Update::ReadyForSteer);
        }

        match incoming {
            Incoming::Update(update) => self.handle_update(update),
            Incoming::Request(request, responder) => {
                let pending = PendingRequest {
                    options: request.options,
                    responder,
                };
                self.handle_request(request.tool_call, pending)
            }
            Incoming::Form(form) => self.handle_form(form),
            Incoming::Response(purpose, response) => self.handle_response(purpose, response),
            Incoming::Ended(cause) => Err(cause),
        }
    }

    fn handle_request(
        &mut self,
        call: ToolCallUpdate,
        request: PendingRequest,
    ) -> Result<(), AgentError> {
        // The answer to one request must not pass for the answer to another.
        let is_repeat = self
            .call_requests
            .iter()
            .any(|waiting| waiting.call_id == *call.tool_call_id.0);
        if self.phase != Phase::Prompting || self.plan_request.is_some() || is_repeat {
            request.answer(Answer::Cancel);
            return Ok(());
        }

        self.confirm_heard();
        match self
            .updates
            .handle_request(call, self.options.in_plan_mode())
        {
            RequestKind::Call(call_id) => self.call_requests.push(CallRequest {
                call_id,
                request,
                has_waited: false,
            }),
            RequestKind::Plan(plan) => self.plan_request = Some(PlanRequest { plan, request }),
            RequestKind::HostTool => {
                request.answer(Answer::Allow);
                self.is_silent_since_answer = true;
            }
            RequestKind::Unreviewable => request.answer(Answer::Reject),
        }
        self.updates.check_limits()
    }

    fn handle_form(&mut self, form: Form) -> Result<(), AgentError> {
        if self.phase != Phase::Prompting || self.plan_request.is_some() {
            form.refuse();
            return Ok(());
        }

        self.confirm_heard();
        for call in form.defer() {
            let id = call.id.clone();
            let reply = self.updates.reply_with(call);
            self.updates
                .push_event(AgentEvent::Hosted(reply, question_label()));
            self.updates.push_event(AgentEvent::Deferred(id));
        }
        self.updates.check_limits()
    }

    fn count_tokens(&mut self, response: &Response) {
        if let Ok(answer) = response
            && self.definition.reports_token_totals()
        {
            self.updates.count_tokens(answer);
        }
    }

    fn handle_response(&mut self, purpose: Purpose, response: Response) -> Result<(), AgentError> {
        match purpose {
            Purpose::Opening => {}
            Purpose::SetOption => self.handle_option_response(response)?,
            Purpose::Steer { through } => self.handle_steer_response(through, response),
            Purpose::Prompt => self.handle_prompt_response(response)?,
        }

        // The turn cannot end until it is known whether the agent took the last steer.
        if self.steering != Steering::Sent
            && let Some(answer) = self.prompt_response.take()
        {
            if mem::take(&mut self.is_refused_by_rules) && answer["stopReason"] == "cancelled" {
                self.go_on_after_refusal();
            } else {
                self.end_turn(&answer);
            }
        }
        Ok(())
    }

    fn handle_option_response(&mut self, response: Response) -> Result<(), AgentError> {
        let answer = response.map_err(|error| self.definition.answer_error(&error))?;
        self.options.read_answer(answer);

        if self.phase == Phase::Prompting && self.plan_request.is_none() {
            let has_more_to_set = self.set_next_option()?;
            if !has_more_to_set {
                self.updates.push_event(AgentEvent::Described(self.info()));
            }
        }
        Ok(())
    }

    fn handle_steer_response(&mut self, through: u64, response: Response) {
        if self.steering != Steering::Sent {
            return;
        }

        let answer = response.unwrap_or_default();
        if matches!(
            answer["outcome"].as_str(),
            Some("injected" | "startedNewTurn")
        ) {
            self.steering = Steering::Ready;
            self.steered_through = Some(through);
            self.updates.push(Update::ReadyForSteer);
        } else {
            self.steering = Steering::Missed;
        }
    }

    fn handle_prompt_response(&mut self, response: Response) -> Result<(), AgentError> {
        self.count_tokens(&response);
        if let Some(PlanRequest { request, .. }) = self.plan_request.take() {
            // The agent gave up waiting for the user's decision.
            request.answer(Answer::Cancel);
            self.phase = Phase::Idle;
            return Ok(());
        }

        let answer = response.map_err(|error| self.definition.answer_error(&error))?;
        self.prompt_response = Some(answer);
        Ok(())
    }

    fn handle_update(&mut self, update: SessionUpdate) -> Result<(), AgentError> {
        let was_in_plan_mode = self.options.in_plan_mode();
        match update {
            SessionUpdate::AvailableCommandsUpdate(update) => {
                self.set_commands(&update.available_commands);
                Ok(())
            }
            SessionUpdate::CurrentModeUpdate(update) => {
                self.options.set_mode(&update.current_mode_id.0);
                self.handle_changed_options(was_in_plan_mode)
            }
            SessionUpdate::ConfigOptionUpdate(update) => {
                self.options.set_options(update.config_options);
                self.handle_changed_options(was_in_plan_mode)
            }
            _ if matches!(self.phase, Phase::Replaying | Phase::Cancelling) => Ok(()),
            SessionUpdate::AgentMessageChunk(_)
            | SessionUpdate::AgentThoughtChunk(_)
            | SessionUpdate::ToolCall(_) => {
                self.confirm_heard();
                self.updates.handle_update(update)
            }
            _ => self.updates.handle_update(update),
        }
    }

    fn set_commands(&mut self, commands: &[AvailableCommand]) {
        let offers = commands
            .iter()
            .map(|command| offer(&command.name, &command.description));
        self.commands = offers.take(MAX_COMMANDS).collect();
        if self.phase == Phase::Prompting {
            self.updates
                .push_event(AgentEvent::Offered(self.commands.clone()));
        }
    }

    /// Reacts to an agent that changes its own options during a prompt. It may go into plan mode.
    /// Outside plan mode, whatever goes against the settings is put back.
    fn handle_changed_options(&mut self, was_in_plan_mode: bool) -> Result<(), AgentError> {
        if self.phase != Phase::Prompting {
            return Ok(());
        }
        self.updates.push_event(AgentEvent::Described(self.info()));

        if self.options.in_plan_mode() {
            if !was_in_plan_mode && !self.settings.planning {
                self.updates.push_event(AgentEvent::EnteredPlanMode);
            }
        } else if self.plan_request.is_none() {
            self.set_next_option()?;
        }
        Ok(())
    }

    /// Tells the session which events the agent's model now has, after a sign that it is at work.
    fn confirm_heard(&mut self) {
        let mut heard = self.prompted_through.take();
        // A steer reaches the model only once the calls that were running have ended.
        if self.steered_through.is_some() && !self.updates.has_running_call() {
            heard = heard.max(self.steered_through.take());
        }
        if let Some(through) = heard {
            self.updates.push_event(AgentEvent::Heard(through));
        }
    }

    fn end_turn(&mut self, answer: &Value) {
        self.phase = Phase::Idle;
        let reason = answer["stopReason"].as_str().unwrap_or_default();

        // A cancelled turn drops its steers. An agent also says "cancelled" when a refusal has
        // ended its turn.
        let steered_through = self.steered_through.take();
        if reason != "cancelled" {
            self.prompted_through = self.prompted_through.max(steered_through);
        }
        self.confirm_heard();

        let is_truncated = matches!(reason, "max_tokens" | "max_turn_requests" | "refusal");
        self.updates.end_turn(is_truncated);
    }
}
