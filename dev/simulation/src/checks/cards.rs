//! The promises that plans, approvals and questions are each settled once.

use std::collections::HashSet;

use protocol::event::Kind;
use protocol::{Event, PlanStatus};

use super::{BrokenPromise, Checked, kinds};

/// A plan that is pending or set aside.
#[derive(Clone, Copy)]
struct OpenPlan<'a> {
    id: &'a str,
    status: PlanStatus,
}

/// At most one plan is open, only that one can be settled, and no request is made while it is
/// pending.
pub(super) fn a_plan_is_settled_once(log: &[Event]) -> Checked {
    let mut open: Option<OpenPlan> = None;
    for kind in kinds(log) {
        match kind {
            Kind::PlanProposed(plan) => {
                promise!(open.is_none(), "two plans are open");
                open = Some(OpenPlan {
                    id: plan.id(),
                    status: plan.status(),
                });
            }
            Kind::PlanMarked(marked) => {
                let Some(marker) = &marked.marker else {
                    return Err(BrokenPromise::new("a marker is missing"));
                };
                let id = marker.plan_id.as_str();
                promise!(
                    open.is_some_and(|plan| plan.id == id),
                    "plan {id} was settled twice"
                );
                open = match marker.status() {
                    status @ PlanStatus::SetAside => Some(OpenPlan { id, status }),
                    _ => None,
                };
            }
            Kind::Rewound(rewound) => {
                let Some(conversation) = &rewound.conversation else {
                    continue;
                };
                promise!(open.is_none(), "a rewind left a plan open");
                if let Some(plan) = &conversation.plan
                    && !plan.status().is_settled()
                {
                    open = Some(OpenPlan {
                        id: plan.id(),
                        status: plan.status(),
                    });
                }
            }
            Kind::StepStarted(_) => {
                let is_pending = open.is_some_and(|plan| plan.status == PlanStatus::Pending);
                promise!(!is_pending, "a pending plan held nothing");
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn a_card_is_settled_once_and_before_its_run_ends(log: &[Event]) -> Checked {
    let mut open = HashSet::new();
    // No run waits for a card about a job or a connection.
    let mut open_beside_runs = HashSet::new();

    for kind in kinds(log) {
        match kind {
            Kind::Asked(ask) if ask.job_id().is_some() || ask.connection().is_some() => {
                open_beside_runs.insert(ask.id());
            }
            Kind::Asked(ask) => {
                open.insert(ask.id());
            }
            Kind::AskSettled(settled) => {
                let was_open = open.remove(settled.id()) || open_beside_runs.remove(settled.id());
                promise!(was_open, "card {} was settled twice", settled.id());
            }
            Kind::RunEnded(_) => promise!(open.is_empty(), "cards {open:?} outlived their run"),
            _ => {}
        }
    }
    Ok(())
}
