//! A real client with its storage and its link, and a user who acts on what the screen shows.

use std::collections::VecDeque;

use client::composer::{Gesture, compose, move_row, steer_rows};
use client::{Body, Client, Delivery, Output, Screen};
use protocol::command::Action;
use protocol::{
    ClientMessage, Command, ContinuePlan, DecidePlan, Decision, EditItem, HostMessage, OutboxEntry,
    Resume, SetPermissions, SetPlanMode, Stop, UseAsPlan, Verdict, WithdrawItem, host_message,
};

use crate::host::SESSION;
use crate::step::Act;

/// A command, and whether its sender was told that it was accepted.
pub(crate) type Answered = (Command, bool);

#[derive(Default)]
pub(crate) struct Browser {
    pub client: Client,
    pub answered: Vec<Answered>,
    pub upstream: VecDeque<ClientMessage>,
    pub downstream: VecDeque<host_message::Body>,
    /// Whether the host's end of the link exists.
    pub is_linked: bool,
    pub is_subscribed: bool,
    storage: Vec<OutboxEntry>,
}

impl Browser {
    pub fn reload(&mut self) {
        self.client = Client::default();
        self.client.open(SESSION);
        self.client.adopt(self.storage.clone());
        self.reconnect();
    }

    pub fn reconnect(&mut self) {
        (
            self.upstream,
            self.downstream,
            self.is_linked,
            self.is_subscribed,
        ) = (VecDeque::new(), VecDeque::new(), true, false);
        self.client.disconnected();
        self.client.connected();
        self.carry_out();
    }

    pub fn receive(&mut self, body: host_message::Body) {
        self.client.receive(HostMessage { body: Some(body) });
        self.carry_out();
    }

    /// A message's text is its command's id in brackets, so that it can be found wherever it ends up.
    pub fn act(&mut self, act: Act, id: String) {
        let Some(action) = action(act, &format!("[{id}]"), &self.client.screen()) else {
            return;
        };
        self.storage.push(self.client.submit(
            Command {
                id: id.clone(),
                session_id: SESSION.to_owned(),
                action: Some(action),
            },
            self.next_order(),
        ));
        self.client.saved(&id);
        self.carry_out();
    }

    fn next_order(&self) -> u64 {
        (self.answered.len() + self.storage.len()) as u64
    }

    fn carry_out(&mut self) {
        for output in self.client.take_outputs() {
            match output {
                Output::Send(message) => self.upstream.push_back(message),
                Output::Answered { command, refusal } => {
                    self.storage
                        .retain(|entry| entry.command.as_ref() != Some(&command));
                    self.answered.push((command, refusal.is_none()));
                }
                Output::ModelConnected(_)
                | Output::Linked(_)
                | Output::Mcp(_)
                | Output::Inspected(_)
                | Output::Refused(_) => {}
            }
        }
    }
}

fn action(act: Act, text: &str, screen: &Screen) -> Option<Action> {
    let steers = screen.rows.iter().filter_map(|row| match &row.body {
        Body::Message(message) if message.is_steer && message.delivery != Delivery::WithModel => {
            Some(message)
        }
        _ => None,
    });
    let waiting: Vec<_> = screen.queue.iter().chain(steers).collect();
    let row = |index: usize| waiting.get(index % waiting.len().max(1));
    Some(match act {
        Act::Write(gesture) => compose(text, Vec::new(), gesture, screen).ok()?,
        Act::SayOk => compose("ok", Vec::new(), Gesture::Queue, screen).ok()?,
        Act::SteerAll => compose("", Vec::new(), Gesture::Steer, screen).ok()?,
        Act::SetPlanMode(enabled) => Action::SetPlanMode(SetPlanMode { enabled }),
        Act::Decide(decision) => {
            let input = if decision == Decision::Revise {
                text.to_owned()
            } else {
                String::new()
            };
            Action::DecidePlan(DecidePlan {
                plan_id: screen.open_plan.as_ref()?.id.to_string(),
                decision: decision.into(),
                input,
                ..DecidePlan::default()
            })
        }
        Act::DecideAsk(index, verdict) => {
            let card = screen
                .open_asks
                .get(index % screen.open_asks.len().max(1))?;
            let verdict = if card.ask.question().is_some() {
                Verdict::Answer
            } else {
                verdict
            };
            client::ask::decide(
                card.ask.id(),
                verdict,
                if verdict == Verdict::AllowOnce {
                    ""
                } else {
                    text
                },
            )
        }
        Act::SetPermissions(permissions) => Action::SetPermissions(SetPermissions {
            permissions: permissions.into(),
        }),
        Act::UseAsPlan => screen.rows.iter().find_map(|row| match &row.body {
            Body::Reply(reply) if reply.can_become_plan => {
                Some(Action::UseAsPlan(UseAsPlan { step: reply.step }))
            }
            _ => None,
        })?,
        Act::Edit(index) => Action::Edit(EditItem {
            item_id: row(index)?.id.to_string(),
            text: format!("{} edited", row(index)?.text),
            ..EditItem::default()
        }),
        Act::Move(index, by) => move_row(&row(index)?.id, by, screen)?,
        Act::Withdraw(index) => Action::Withdraw(WithdrawItem {
            item_id: row(index)?.id.to_string(),
        }),
        Act::SteerNow(index) => steer_rows([&*row(index)?.id], screen),
        Act::Stop => Action::Stop(Stop {
            run: Some(screen.run).filter(|run| *run != 0)?,
        }),
        Act::Continue => Action::ContinuePlan(ContinuePlan {
            plan_id: screen.contract.clone()?.plan_id,
            end: false,
        }),
        Act::Resume => Action::Resume(Resume {}),
    })
}
