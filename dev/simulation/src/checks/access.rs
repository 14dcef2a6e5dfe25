//! The promise that a domain, a port or an unconfined command is used only while the user's grant
//! of it stands. Grants are read from the user's commands, and never from what the rules logged.

use std::collections::{HashMap, HashSet};

use protocol::command::Action;
use protocol::event::Kind;
use protocol::{Access, Ask, Consent, DecideAsk, Event, PlanStatus, ToolCall, Uses, Verdict};

use super::Checked;
use crate::host::{Commit, Host};

pub(super) fn nothing_is_used_without_a_standing_grant(host: &Host) -> Checked {
    let mut ledger = Ledger::default();
    for (commit, events) in host.commits_with_events() {
        ledger.follow_command(commit);
        for event in events {
            ledger.follow_event(event, commit)?;
        }
        ledger.check_log()?;
        ledger.check_proxy(commit)?;
    }
    Ok(())
}

#[derive(Default)]
struct Ledger<'a> {
    is_plan_mode_on: bool,
    /// What each plan lists, and all that the user has granted to it, by its id.
    listed: HashMap<&'a str, Uses>,
    granted: HashMap<&'a str, Uses>,
    approved_plan: &'a str,
    /// What the approved plan may use now.
    standing: Uses,
    /// What the log says that it may use.
    logged: Option<&'a Uses>,
    always: HashSet<&'a str>,
    /// The keys of commands, each with a domain that was allowed for it once.
    once: HashSet<(&'a str, &'a str)>,
    /// The keys of the calls whose own cards were allowed.
    allowed_calls: HashSet<&'a str>,
    /// The keys of the calls that were started in plan mode.
    planning_calls: HashSet<String>,
    asks: HashMap<&'a str, &'a Ask>,
}

impl<'a> Ledger<'a> {
    fn follow_command(&mut self, commit: &'a Commit) {
        match commit.action() {
            Some(Action::DecideAsk(decision)) => self.follow_verdict(decision),
            Some(Action::ContinuePlan(request)) if !request.end => {
                let granted = self.granted.get(self.approved_plan);
                self.standing = granted.cloned().unwrap_or_default();
            }
            Some(Action::ContinuePlan(_) | Action::Rewind(_)) => self.standing = Uses::default(),
            _ => {}
        }
    }

    fn follow_verdict(&mut self, decision: &DecideAsk) {
        let Some(ask) = self.asks.get(decision.ask_id.as_str()).copied() else {
            return;
        };
        match (ask.connection(), decision.verdict()) {
            (_, Verdict::Deny) => {}
            (Some(held), Verdict::AllowAlways) => {
                self.always.insert(&held.domain);
            }
            (Some(held), Verdict::AllowForPlan) => self.grant(&Uses {
                domains: vec![held.domain.clone()],
                ..Uses::default()
            }),
            (Some(held), _) => {
                self.once.insert((&held.key, &held.domain));
            }
            (None, _) => {
                self.allowed_calls.insert(ask.key());
                let request = ask.approval().and_then(|card| card.request.as_ref());
                let uses = request.and_then(|request| request.uses.clone());
                self.grant(&consented(uses, decision.consent.as_ref()));
            }
        }
    }

    fn follow_event(&mut self, event: &'a Event, commit: &Commit) -> Checked {
        if let Some((_, inner)) = event.of_subagent()
            && let Some(Kind::ToolStarted(call)) = &inner.kind
        {
            return self.check_start(call);
        }

        match &event.kind {
            Some(Kind::PlanModeSet(mode)) => self.is_plan_mode_on = mode.enabled,
            Some(Kind::Asked(ask)) => {
                self.asks.insert(ask.id(), ask);
            }
            Some(Kind::PlanProposed(plan)) => {
                let uses = plan.uses.clone().unwrap_or_default();
                self.listed.insert(plan.id(), uses);
            }
            Some(Kind::PlanMarked(marked)) => {
                if let Some(marker) = &marked.marker
                    && marker.status() == PlanStatus::Approved
                {
                    self.approved_plan = &marker.plan_id;
                    self.standing = Uses::default();
                    let uses = self.listed.get(self.approved_plan).cloned();
                    self.grant(&consented(uses, commit.consent()));
                }
            }
            Some(Kind::Rewound(rewound)) => {
                if let Some(conversation) = &rewound.conversation {
                    let contract = conversation.contract.as_ref();
                    self.approved_plan = contract.map_or("", |contract| &contract.plan_id);
                    self.logged = contract.and_then(|contract| contract.current_grants.as_ref());
                }
            }
            Some(Kind::ContractSet(contract)) => {
                if !contract.is_in_force {
                    self.standing = Uses::default();
                }
                self.logged = contract.current_grants.as_ref();
            }
            Some(Kind::ToolStarted(call)) => return self.check_start(call),
            _ => {}
        }
        Ok(())
    }

    fn check_start(&mut self, call: &ToolCall) -> Checked {
        if call.access() == Access::ReadOnly {
            self.planning_calls.insert(call.key.clone());
        }
        if call.access() == Access::Unconfined {
            let is_ticked = self.standing.commands.contains(&call.subject);
            promise!(
                is_ticked || self.allowed_calls.contains(call.key.as_str()),
                "call {} ran unconfined with neither a tick nor a card",
                call.key
            );
        }
        Ok(())
    }

    fn check_log(&self) -> Checked {
        let standing = self.standing.lines();
        for line in self.logged.map(Uses::lines).unwrap_or_default() {
            promise!(
                standing.contains(&line),
                "a plan has {line} with no consent"
            );
        }
        Ok(())
    }

    fn check_proxy(&self, commit: &Commit) -> Checked {
        for port in &commit.ports {
            promise!(
                self.standing.has_port(*port) && !self.is_plan_mode_on,
                "port {port} was open with no standing grant"
            );
        }
        for (key, domain) in &commit.connections {
            let is_granted = self.standing.domains.iter().any(|known| known == domain)
                || self.always.contains(domain)
                || self.once.contains(&(key, domain));
            let is_planning = self.is_plan_mode_on || self.planning_calls.contains(key);
            promise!(
                is_granted && !is_planning,
                "command {key} reached {domain} with no standing grant"
            );
        }
        Ok(())
    }

    fn grant(&mut self, uses: &Uses) {
        self.standing.extend(uses);
        let all = self.granted.entry(self.approved_plan).or_default();
        all.extend(uses);
    }
}

/// Returns the part of some listed access that a decision grants.
fn consented(listed: Option<Uses>, consent: Option<&Consent>) -> Uses {
    let Some((mut uses, consent)) = listed.zip(consent) else {
        return Uses::default();
    };
    uses.commands.retain(|line| consent.commands.contains(line));
    uses
}
