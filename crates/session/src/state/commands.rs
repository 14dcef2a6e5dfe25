//! The commands and jobs that are running in the sandbox, and what the user has said about their
//! connections.

use policy::{ConnectionCards, rules_of};
use protocol::event::Kind;
use protocol::{AGENT_KEY, Access, Event, HeldConnection, ToolCall, ToolEffect, Verdict};
use serde::{Deserialize, Serialize};

use super::State;

/// A command is known from the start of its call to the call's end, or to the end of its job.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct SandboxedCommand {
    pub call: ToolCall,
    pub cards: ConnectionCards,
}

impl State {
    /// Follows an event of any agent, once the rest of the state has it.
    pub(super) fn follow_commands(&mut self, event: &Event) {
        match &event.kind {
            Some(Kind::Delegated(delegated)) => {
                if let Some(event) = &delegated.event {
                    self.follow_commands(event);
                }
            }
            Some(Kind::ToolStarted(call)) if is_sandboxed_command(call) => {
                let command = SandboxedCommand {
                    call: call.clone(),
                    cards: ConnectionCards::default(),
                };
                self.commands.insert(call.key.clone(), command);
            }
            // A subagent's jobs end with its call, and have no event of their own for that.
            Some(Kind::ToolFinished(_) | Kind::JobEnded(_)) => {
                let mut commands = std::mem::take(&mut self.commands);
                commands.retain(|key, _| self.has_call_or_job(key));
                self.commands = commands;
            }
            _ => {}
        }
    }

    /// Records the verdict on a connection's card. What is allowed for the plan or the workspace
    /// is kept there alone, so that it ends there.
    pub(super) fn settle_connection(&mut self, connection: &HeldConnection, verdict: Verdict) {
        if connection.key == AGENT_KEY {
            self.outside.settle_connection(&connection.domain, verdict);
            return;
        }
        let Some(command) = self.commands.get_mut(&connection.key) else {
            return;
        };
        command.cards.settled += 1;
        match verdict {
            Verdict::AllowOnce => command.cards.allowed.push(connection.domain.clone()),
            Verdict::Deny => command.cards.denied = Some(connection.domain.clone()),
            _ => {}
        }
    }

    /// Says whether any agent has a call or a job with this key.
    fn has_call_or_job(&self, key: &str) -> bool {
        self.agents().any(|(_, agent)| agent.has_call_or_job(key))
    }
}

fn is_sandboxed_command(call: &ToolCall) -> bool {
    rules_of(call).effect() == ToolEffect::RunsCommand
        && !matches!(call.access(), Access::Unspecified | Access::Unconfined)
}
