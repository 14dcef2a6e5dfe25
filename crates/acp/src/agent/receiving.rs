//! Taking in what an agent sends, and giving up on one that is silent.

use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{RequestPermissionRequest, SessionUpdate};
use serde_json::Value;
use session::AgentEvent;
use tokio::time::{Instant, timeout, timeout_at};

use super::{Agent, Phase, Steering};
use crate::connection::{Message, Purpose};
use crate::dials::offer;
use crate::narration::{News, Wish};
use crate::request::{Answer, Waiting};

/// For starting, and for setting an option, as a share of the patience at work.
const OPENING_SHARE: u32 = 5;
/// A build or a test suite may print nothing for long.
const CALL_FACTOR: u32 = 6;
const CANCELLATION: Duration = Duration::from_secs(10);
/// After this long with no message, none is left in its pipe.
const LULL: Duration = Duration::from_millis(20);
const COMMANDS: usize = 500;

impl Agent {
    /// Safe to cancel. It waits for as long as the user takes.
    pub async fn next(&mut self) -> Result<News, String> {
        loop {
            if let Some(news) = self.narration.news.pop_front() {
                return Ok(news);
            }
            let patience = self.definition.patience
                * if self.narration.open_calls() > 0 {
                    CALL_FACTOR
                } else {
                    1
                };
            let message = match self.requests.is_empty() {
                true => timeout_at(self.heard_at + patience, self.connection.next()).await,
                false => Ok(self.connection.next().await),
            };
            self.heard_at = Instant::now();
            self.take(message.map_err(|_| self.definition.silent(patience))?)?;
        }
    }

    pub(super) async fn await_answer(
        &mut self,
        purpose: Purpose,
    ) -> Result<Result<Value, Error>, String> {
        let patience = (self.definition.patience / OPENING_SHARE)
            .max(self.definition.patience.min(CANCELLATION));
        let answer = async {
            loop {
                match self.connection.next().await {
                    Message::Answer(answered, answer) if answered == purpose => return Ok(answer),
                    message => self.take(message)?,
                }
            }
        };
        timeout(patience, answer)
            .await
            .unwrap_or_else(|_| Err(self.definition.silent(patience)))
    }

    /// Takes in what it has sent since its last prompt, so that none of that passes for an answer to the next.
    pub(super) async fn catch_up(&mut self) -> Result<(), String> {
        let deadline = Instant::now() + CANCELLATION;
        while self.phase != Phase::Cancelling
            && Instant::now() < deadline
            && let Ok(message) = timeout(LULL, self.connection.next()).await
        {
            self.take(message)?;
        }
        Ok(())
    }

    /// False if it, or a command of its own, may go on with a prompt that was cancelled, or if it has gone.
    pub async fn comes_to_rest(&mut self) -> bool {
        if self.phase != Phase::Cancelling {
            return true;
        }
        let has_stopped = matches!(
            timeout(CANCELLATION, self.await_answer(Purpose::Prompt)).await,
            Ok(Ok(_))
        );
        self.phase = Phase::Idle;
        has_stopped && !self.has_left_a_call
    }

    fn take(&mut self, message: Message) -> Result<(), String> {
        self.narration
            .news
            .extend(std::mem::take(&mut self.has_answered).then_some(News::Listening));
        match message {
            Message::Ended(cause) => return Err(cause),
            Message::Update(update) => return self.take_update(update),
            Message::Request(
                RequestPermissionRequest {
                    tool_call, options, ..
                },
                responder,
            ) => {
                let waiting = Waiting { options, responder };
                // One answer must not pass for another's.
                let is_repeat = self
                    .requests
                    .iter()
                    .any(|(id, _)| **id == *tool_call.tool_call_id.0);
                if self.phase != Phase::Prompting || self.plan.is_some() || is_repeat {
                    waiting.answer(Answer::Cancel);
                    return Ok(());
                }
                self.confirm();
                match self
                    .narration
                    .take_request(tool_call, self.dials.is_planning())
                {
                    Wish::Call(id) => self.requests.push((id, waiting)),
                    Wish::Plan(plan) => self.plan = Some((plan, waiting)),
                    Wish::Unfit => waiting.answer(Answer::Reject),
                }
                return self.narration.check_limits();
            }
            Message::Answer(Purpose::Opening, _) => {}
            Message::Answer(Purpose::Dial, answer) => {
                let answer = answer.map_err(|error| self.definition.refused(&error))?;
                self.dials
                    .take(serde_json::from_value(answer).unwrap_or_default());
                if self.phase == Phase::Prompting && self.plan.is_none() && !self.turn_dial()? {
                    self.narration.tell(AgentEvent::Described(self.info()));
                }
            }
            Message::Answer(Purpose::Steer(through), answer) if self.steering == Steering::Sent => {
                let is_taken = answer.is_ok_and(|answer| {
                    matches!(
                        answer["outcome"].as_str(),
                        Some("injected" | "startedNewTurn")
                    )
                });
                self.steering = if is_taken {
                    Steering::Ready
                } else {
                    Steering::Missed
                };
                self.injected = is_taken.then_some(through).or(self.injected);
                self.narration
                    .news
                    .extend(is_taken.then_some(News::Listening));
            }
            Message::Answer(Purpose::Steer(_), _) => {}
            // It gave up waiting for the user's decision.
            Message::Answer(Purpose::Prompt, _) if self.plan.is_some() => {
                self.plan
                    .take()
                    .into_iter()
                    .for_each(|(_, waiting)| waiting.answer(Answer::Cancel));
                self.phase = Phase::Idle;
            }
            Message::Answer(Purpose::Prompt, answer) => {
                self.ending = Some(answer.map_err(|error| self.definition.refused(&error))?);
            }
        }
        if let Some(ending) = self.ending.take_if(|_| self.steering != Steering::Sent) {
            self.end(&ending);
        }
        Ok(())
    }

    fn take_update(&mut self, update: SessionUpdate) -> Result<(), String> {
        let (was_planning, is_prompting) =
            (self.dials.is_planning(), self.phase == Phase::Prompting);
        match update {
            SessionUpdate::AvailableCommandsUpdate(update) => {
                let commands = update
                    .available_commands
                    .iter()
                    .map(|command| offer(&command.name, &command.description));
                self.commands = commands.take(COMMANDS).collect();
                self.narration.news.extend(
                    is_prompting.then(|| News::Did(AgentEvent::Offered(self.commands.clone()))),
                );
                return Ok(());
            }
            SessionUpdate::CurrentModeUpdate(update) => {
                self.dials.set_mode(&update.current_mode_id.0)
            }
            SessionUpdate::ConfigOptionUpdate(update) => {
                self.dials.set_options(update.config_options)
            }
            _ if matches!(self.phase, Phase::Replaying | Phase::Cancelling) => return Ok(()),
            SessionUpdate::AgentMessageChunk(_)
            | SessionUpdate::AgentThoughtChunk(_)
            | SessionUpdate::ToolCall(_) => {
                self.confirm();
                return self.narration.take(update);
            }
            _ => return self.narration.take(update),
        }
        if is_prompting {
            self.narration.tell(AgentEvent::Described(self.info()));
            if self.dials.is_planning() && !was_planning && !self.settings.planning {
                self.narration.tell(AgentEvent::EnteredPlanMode);
            } else if !self.dials.is_planning() && self.plan.is_none() {
                self.turn_dial()?;
            }
        }
        Ok(())
    }

    /// For a sign of its model's work. A steer reaches the model once the calls that were running have ended.
    fn confirm(&mut self) {
        let injected = self.injected.take_if(|_| self.narration.open_calls() == 0);
        self.unconfirmed
            .take()
            .max(injected)
            .into_iter()
            .for_each(|through| self.narration.tell(AgentEvent::Heard(through)));
    }

    /// An agent also says "cancelled" when a refusal has ended its turn.
    fn end(&mut self, ending: &Value) {
        self.phase = Phase::Idle;
        let reason = ending["stopReason"].as_str().unwrap_or_default();
        self.unconfirmed = self
            .unconfirmed
            .max(self.injected.take().filter(|_| reason != "cancelled"));
        self.confirm();
        self.narration.end(matches!(
            reason,
            "max_tokens" | "max_turn_requests" | "refusal"
        ));
    }
}
