//! The promises about a plan's checks: when they are rehearsed, and that a waiver holds.

use std::collections::HashSet;

use protocol::command::Action;
use protocol::event::Kind;
use protocol::{PlanStatus, ToolKind};

use super::{Checked, kinds};
use crate::host::Host;

/// A rehearsal also has one result for each check, and no crash starts it again.
pub(super) fn a_rehearsal_runs_only_while_its_plan_waits(host: &Host) -> Checked {
    let mut open_plan = None;
    let mut results = HashSet::new();

    for (commit, events) in host.commits_with_events() {
        for kind in kinds(events) {
            match kind {
                Kind::PlanProposed(plan) => open_plan = Some(plan.id()),
                Kind::PlanMarked(marked) => {
                    let marker = marked.marker.as_ref();
                    open_plan
                        .take_if(|_| marker.is_some_and(|marker| marker.status().is_settled()));
                }
                Kind::Rehearsed(rehearsed) => {
                    let id = rehearsed.plan_id.as_str();
                    let check = rehearsed.rehearsal.as_ref().map(|result| &result.command);
                    promise!(open_plan == Some(id), "plan {id} was rehearsed too late");
                    promise!(results.insert((id, check)), "{check:?} was rehearsed twice");
                }
                _ => {}
            }
        }
        promise!(
            !commit.is_rehearsing || (open_plan.is_some() && !commit.is_recovery),
            "a rehearsal ran after a decision or a crash"
        );
    }
    Ok(())
}

/// A waiver is part of the conversation, so it holds until another approval or a rewind.
pub(super) fn a_waived_check_never_starts(host: &Host) -> Checked {
    let mut waived = HashSet::new();

    for (commit, events) in host.commits_with_events() {
        if let Some(Action::WaiveCheck(check)) = commit.action() {
            waived.insert(&check.command);
        }
        for kind in kinds(events) {
            match kind {
                Kind::ToolStarted(call) if call.kind() == ToolKind::Check => {
                    let check = &call.subject;
                    promise!(!waived.contains(check), "the waived check {check} ran");
                }
                Kind::PlanMarked(marked) => {
                    let marker = marked.marker.as_ref();
                    if marker.is_some_and(|marker| marker.status() == PlanStatus::Approved) {
                        waived.clear();
                    }
                }
                Kind::Rewound(rewound) if rewound.conversation.is_some() => waived.clear(),
                _ => {}
            }
        }
    }
    Ok(())
}
