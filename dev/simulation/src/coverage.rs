//! Counts the rarer cases that stories reach, since a promise proves nothing where none does.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use protocol::command::Action;
use protocol::event::Kind;
use protocol::{Access, Ask, Event, PlanStatus, RehearsalOutcome, ToolKind, ToolOutcome, Verdict};

use crate::host::{Commit, Host};

/// What some stories have reached.
#[derive(Default)]
pub struct Coverage {
    pub events: usize,
    /// How often each case happened. One that never did is not listed.
    pub cases: BTreeMap<&'static str, usize>,
}

impl fmt::Display for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (case, count) in &self.cases {
            writeln!(formatter, "{count:>9} {case}")?;
        }
        Ok(())
    }
}

impl Coverage {
    pub(crate) fn of(host: &Host) -> Self {
        let mut coverage = Self {
            events: host.log.len(),
            ..Self::default()
        };

        let mut asks = HashMap::new();
        for (commit, events) in host.commits_with_events() {
            for _ in &commit.connections {
                coverage.count("connections allowed");
            }
            for event in events {
                if let Some(Kind::Asked(ask)) = &event.kind {
                    asks.insert(ask.id(), ask);
                }
                if let Some(case) = case_of(event, commit, &asks) {
                    coverage.count(case);
                }
            }
        }
        coverage
    }

    pub(crate) fn add(&mut self, more: &Self) {
        self.events += more.events;
        for (case, count) in &more.cases {
            *self.cases.entry(case).or_default() += count;
        }
    }

    fn count(&mut self, case: &'static str) {
        *self.cases.entry(case).or_default() += 1;
    }
}

fn case_of(event: &Event, commit: &Commit, asks: &HashMap<&str, &Ask>) -> Option<&'static str> {
    let action = commit.action();
    Some(match event.kind.as_ref()? {
        Kind::PlanMarked(marked) if marked.marker.as_ref()?.status() == PlanStatus::Approved => {
            match commit.consent() {
                Some(_) => "approvals with consent",
                None => "approvals with no consent",
            }
        }
        Kind::Asked(ask) if ask.connection().is_some() && !ask.subagent_key.is_empty() => {
            "connection cards of subagents"
        }
        Kind::AskSettled(settled) => {
            case_of_card(asks.get(settled.id())?, settled.verdict(), commit)?
        }
        Kind::ToolStarted(call) if call.access() == Access::Unconfined => "unconfined runs",
        Kind::ToolFinished(finished)
            if matches!(action, Some(Action::WaiveCheck(_)))
                && finished.call.as_ref()?.kind() == ToolKind::Check
                && finished.outcome() == ToolOutcome::Cancelled =>
        {
            "checks cancelled by a waiver"
        }
        Kind::ContractSet(contract) if !contract.granted().is_empty() => match action? {
            Action::ContinuePlan(request) if request.end => "grants ended by the user",
            Action::ContinuePlan(_) => "grants brought back by the user",
            Action::Rewind(_) => "grants ended by a rewind",
            _ => return None,
        },
        Kind::Rehearsed(rehearsed) => match rehearsed.rehearsal.as_ref()?.outcome() {
            RehearsalOutcome::NotTried => "rehearsals dropped by a crash",
            _ => "rehearsals finished",
        },
        Kind::Reported(report) if !report.access.as_ref()?.contacts.is_empty() => {
            "reports with contacts"
        }
        _ => return None,
    })
}

fn case_of_card(ask: &Ask, verdict: Verdict, commit: &Commit) -> Option<&'static str> {
    if ask.connection().is_some() {
        return Some(match verdict {
            Verdict::AllowOnce => "connection cards allowed once",
            Verdict::AllowForPlan => "connection cards allowed for the plan",
            Verdict::AllowAlways => "connection cards allowed always",
            Verdict::Deny => "connection cards denied",
            _ if commit.is_recovery => "connection cards withdrawn by a crash",
            _ => "connection cards withdrawn otherwise",
        });
    }

    ask.approval()?.request.as_ref()?;
    match verdict {
        Verdict::AllowOnce => Some("amendments allowed"),
        Verdict::Deny => Some("amendments denied"),
        _ => None,
    }
}
