//! What the driver of an agent that runs its own tools should be telling it right now.

use std::ops::Range;

use protocol::{Effort, Permissions, PlanStatus};

use crate::checkpoint::Watch;
use crate::state::{Stage, State};

#[derive(Clone, Debug, Default)]
pub struct AgentControl {
    pub settings: Settings,
    /// The agent's id for the conversation to go on with. Empty for a new one.
    pub conversation: String,
    /// The events that it has yet to be told. From 1, they are retold as history.
    pub unheard: Range<u64>,
    /// A request to leave plan mode is granted if it is for this very plan.
    pub approved: Option<String>,
    /// That approval is all that is unheard, so granting a request that still waits says everything.
    pub is_bare_approval: bool,
    pub watch: Option<Watch>,
    /// The agent's id, our key, and the leave of each call that has no result yet.
    calls: Vec<(String, String, PermissionStatus)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub planning: bool,
    pub permissions: Permissions,
    /// Empty leaves the choice to the agent.
    pub model: String,
    pub effort: Effort,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PermissionStatus {
    Awaited,
    Given,
    Refused,
}

impl AgentControl {
    /// For a call whose request the rules have seen.
    pub fn leave(&self, id: &str) -> PermissionStatus {
        self.calls
            .iter()
            .find(|(known, ..)| known == id)
            .map_or(PermissionStatus::Refused, |(.., leave)| *leave)
    }

    pub fn key(&self, id: &str) -> Option<&str> {
        self.calls
            .iter()
            .find(|(known, ..)| known == id)
            .map(|(_, key, _)| key.as_str())
    }
}

impl State {
    pub fn directions(&self) -> AgentControl {
        let (models, planning) = (
            self.shared.models.clone().unwrap_or_default(),
            self.in_plan_mode(),
        );
        let (model, effort) = (models.in_use(planning).to_owned(), models.effort());
        let leave = |stage: Stage| {
            if stage == Stage::Started {
                PermissionStatus::Given
            } else {
                PermissionStatus::Awaited
            }
        };
        AgentControl {
            settings: Settings {
                planning,
                permissions: self.shared.permissions(),
                model,
                effort,
            },
            conversation: self
                .shared
                .agent
                .as_ref()
                .map(|agent| agent.conversation.clone())
                .unwrap_or_default(),
            unheard: self.heard + 1..self.unheard.last().unwrap_or(&self.heard) + 1,
            approved: self.may_carry_out().map(str::to_owned),
            is_bare_approval: self.is_bare_approval,
            watch: self.scan_options(),
            calls: (self.calls.iter())
                .map(|open| {
                    (
                        open.request.id.clone(),
                        open.call.key.clone(),
                        leave(open.stage),
                    )
                })
                .collect(),
        }
    }

    pub(super) fn may_carry_out(&self) -> Option<&str> {
        let (plan, _) = self
            .approved
            .as_ref()
            .filter(|_| self.contract_in_force().is_some() && !self.in_plan_mode())?;
        Some(plan.markdown.trim())
    }

    /// Just before a request.
    pub(crate) fn has_only_an_approval_to_tell(&self) -> bool {
        let [news] = &self.untold[..] else {
            return false;
        };
        self.unheard.len() == 1
            && news.plan.status() == PlanStatus::Approved
            && news.input.is_empty()
            && !news.is_edited
    }
}
