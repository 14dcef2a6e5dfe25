//! The promises about tool calls: each runs once, only if it may, and gets one result.

use std::collections::HashSet;

use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{Access, Event, Permissions, ToolKind, Verdict, standing_events};
use session::context::History;

use super::{Checked, HUGE_WINDOW};
use crate::host::StartedCall;

pub(super) fn tools_run_once_and_change_only_what_they_may(
    log: &[Event],
    calls: &[StartedCall],
) -> Checked {
    let mut have_run = HashSet::new();
    for StartedCall { key, log_length } in calls {
        promise!(have_run.insert(key), "tool call {key} ran twice");

        let call = Circumstances::of_call(key, &log[..*log_length]);
        promise!(
            call.was_stored,
            "tool call {key} ran before its start was stored"
        );
        if call.only_reads {
            continue;
        }

        let is_planning = call.in_plan_mode || call.run_began_in_plan_mode;
        promise!(
            !is_planning,
            "tool call {key} could change the workspace in plan mode"
        );
        // A tick on a plan's card can stand for an unconfined call's own, and has its own check.
        let asks_by_permissions = call.permissions_are_ask && !call.is_unconfined;
        let needs_approval = asks_by_permissions || call.card_id.is_some();
        promise!(
            call.was_allowed || !needs_approval,
            "tool call {key} ran without approval"
        );
    }
    Ok(())
}

/// What the log said when a call began to run.
#[derive(Default)]
struct Circumstances {
    was_stored: bool,
    only_reads: bool,
    is_unconfined: bool,
    in_plan_mode: bool,
    run_began_in_plan_mode: bool,
    permissions_are_ask: bool,
    /// The card that asked about the call, if one did.
    card_id: Option<String>,
    was_allowed: bool,
}

impl Circumstances {
    fn of_call(key: &str, log: &[Event]) -> Self {
        let mut circumstances = Self::default();
        for event in log {
            match event.of_subagent() {
                // A subagent works within its parent's run, so the start of its own changes
                // nothing.
                Some((
                    _,
                    Event {
                        kind: Some(Kind::RunStarted(_)),
                        ..
                    },
                )) => {}
                Some((_, unwrapped)) => circumstances.note(key, &unwrapped),
                None => circumstances.note(key, event),
            }
        }
        circumstances
    }

    fn note(&mut self, key: &str, event: &Event) {
        match &event.kind {
            Some(Kind::PlanModeSet(mode)) => self.in_plan_mode = mode.enabled,
            Some(Kind::RunStarted(_)) => self.run_began_in_plan_mode = self.in_plan_mode,
            Some(Kind::PermissionsSet(set)) => {
                self.permissions_are_ask = set.permissions() == Permissions::Ask
            }
            Some(Kind::Asked(ask)) if ask.key() == key => self.card_id = Some(ask.id().to_owned()),
            Some(Kind::AskSettled(settled)) if self.card_id.as_deref() == Some(settled.id()) => {
                self.was_allowed = settled.verdict() == Verdict::AllowOnce;
            }
            Some(Kind::ToolStarted(call)) if call.key == key => {
                self.was_stored = true;
                self.is_unconfined = call.access() == Access::Unconfined;
                self.only_reads =
                    call.access() == Access::ReadOnly && call.kind() != ToolKind::Write;
            }
            _ => {}
        }
    }
}

/// Every request that one agent's log leads to is one that a provider takes.
pub(super) fn every_call_has_a_result(log: &[Event]) -> Checked {
    let mut history = History::default();
    for (index, event) in log.iter().enumerate() {
        history.apply(event);

        if event.rewinds_to().is_some() {
            history = History::default();
            for standing in standing_events(&log[..=index]) {
                history.apply(standing);
            }
        }
        if let Some(Kind::StepStarted(_)) = event.kind {
            check_request(event.sequence, &history)?;
        }
    }
    Ok(())
}

/// A reply is followed by one result for each of its calls before anything else, and is never last.
fn check_request(request: u64, history: &History) -> Checked {
    let entries = history.entries(HUGE_WINDOW);
    let mut unanswered: HashSet<u32> = HashSet::new();

    for entry in entries.iter().filter_map(|entry| entry.entry.as_ref()) {
        if let Entry::Result(result) = entry {
            promise!(
                unanswered.remove(&result.call_index),
                "request {request} answers no call"
            );
            continue;
        }

        promise!(
            unanswered.is_empty(),
            "request {request} lacks a call's result"
        );
        if let Entry::Reply(reply) = entry {
            unanswered = (0..reply.calls().count() as u32).collect();
        }
    }

    let last = entries.last().and_then(|entry| entry.entry.as_ref());
    let ends_with_input = !matches!(last, None | Some(Entry::Reply(_)));
    promise!(
        unanswered.is_empty() && ends_with_input,
        "request {request} is not one that a provider takes"
    );
    Ok(())
}
