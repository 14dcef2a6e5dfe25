//! The rules for an outside agent, which runs its own tools.
//!
//! One request to it lasts through many calls. The host reports each thing that it does as an
//! [`AgentEvent`], and the rules record it. What the agent should be told in return is read from
//! the state, as an [`AgentControl`].

mod control;
mod scans;

use policy::{Decision, Need, OutsideRequest, authorize};
use protocol::event::Kind;
use protocol::{AgentInfo, CommandsOffered, Heard, Reply, RunOutcome, StepStarted};

pub use self::control::{AgentControl, AgentSettings, PermissionStatus};
pub(crate) use self::scans::{raise_violation, withdraw_violations};
use crate::calls::{self, approvals, results};
use crate::inbox::{context_item, delivery};
use crate::input::{AgentEvent, CallLabel, ToolReport};
use crate::plan::{decision, news, proposal, tasks};
use crate::run::replies;
use crate::state::{CallStage, OpenCall};
use crate::transaction::Transaction;

const RETOLD: &str =
    "The agent could not resume its conversation, so it was given the messages so far.";

pub(crate) fn take_event(tx: &mut Transaction, event: AgentEvent) {
    match event {
        AgentEvent::Said(reply) => record_and_go_on(tx, reply, Vec::new()),
        AgentEvent::Called(reply, label) => {
            record_and_go_on(tx, reply, vec![label]);
            if let Some(open) = tx.agent().calls.last() {
                tx.emit(Kind::ToolStarted(open.call.clone()));
            }
        }
        AgentEvent::Asked(id, request) => take_request(tx, &id, request),
        AgentEvent::Finished(id, label, report) => take_result(tx, &id, label, report),
        AgentEvent::Planned(reply, markdown) => take_plan(tx, reply, markdown),
        AgentEvent::EnteredPlanMode => {
            if !tx.agent().run.is_planning() {
                decision::set_plan_mode(tx, true);
            }
        }
        AgentEvent::Listed(list) => tasks::replace(tx, list),
        AgentEvent::Described(agent) => take_description(tx, agent),
        AgentEvent::Offered(commands) => {
            if commands != tx.session().outside.commands {
                tx.emit(Kind::CommandsOffered(CommandsOffered { commands }));
            }
        }
        AgentEvent::Heard(through) => tx.emit(Kind::Heard(Heard { through })),
        AgentEvent::Seen(scan) => scans::take_scan(tx, &scan),
        AgentEvent::Ended(reply) => end_request(tx, reply),
    }
}

/// Does what the rules have to do while the agent works. It returns false if there is nothing.
pub(crate) fn attend(tx: &mut Transaction) -> bool {
    let session = tx.session();
    let agent = tx.agent();
    // A call is due once the user has allowed it.
    if let Some(open) = agent.calls.iter().find(|open| open.stage == CallStage::Due) {
        let need = Need::AllowedOutsideCall(open.call.kind());
        let call = open.call.clone();
        match authorize(&tx.policy_context(open), need) {
            Decision::Allow(_) => tx.emit(Kind::ToolStarted(call)),
            decision => calls::follow(tx, call, decision),
        }
        return true;
    }

    // While a call runs, no reply is half written, so that is when the agent is steered.
    let is_listening = agent.shared.abilities().steers
        && agent.calls.iter().any(|open| session.is_running(open))
        && session.checkpoints.due.is_empty();
    let has_news = delivery::has_steer(tx) || !agent.notes.is_empty();
    if !is_listening || !has_news {
        return false;
    }
    news::tell_notes(tx);
    delivery::claim_waiting(tx);
    true
}

/// The call was logged as started when it appeared, so one that is allowed needs no event.
fn take_request(tx: &mut Transaction, id: &str, request: OutsideRequest) {
    let Some(open) = call_named(tx, id) else {
        return;
    };
    let mut call = open.call.clone();
    call.set_kind(request.kind);
    match authorize(&tx.policy_context(open), Need::OutsideCall(request)) {
        Decision::Allow(_) => {}
        decision => calls::follow(tx, call, decision),
    }
}

fn take_result(tx: &mut Transaction, id: &str, label: CallLabel, mut report: ToolReport) {
    let Some(open) = call_named(tx, id) else {
        return;
    };
    let mut call = open.call.clone();
    call.set_kind(label.kind);
    call.subject = label.subject;

    report.scan.take_if(|scan| scans::is_stale(tx, scan));
    approvals::withdraw_for_call(tx, &call.key);
    results::take_report(tx, call, report);
}

/// The agent may leave its plan mode for the very plan that is approved. Any other is a new card.
fn take_plan(tx: &mut Transaction, reply: Reply, markdown: String) {
    if control::approved_plan(tx.session()) == Some(markdown.trim()) {
        record_and_go_on(tx, reply, Vec::new());
        return;
    }
    // Some agents say the plan before they ask about it, and the card then stands in for that
    // reply.
    let from_reply = if reply.text().trim() == markdown.trim() {
        tx.shared().step
    } else {
        0
    };
    end_request(tx, reply);
    proposal::take_outside_plan(tx, markdown, from_reply);
}

fn take_description(tx: &mut Transaction, agent: AgentInfo) {
    let Some(known) = tx.shared().agent.as_ref().filter(|known| **known != agent) else {
        return;
    };
    let has_lost_conversation = tx.session().outside.heard != 0
        && !known.conversation.is_empty()
        && known.conversation != agent.conversation;

    tx.emit(Kind::AgentSet(agent));
    if has_lost_conversation {
        let item = context_item(tx.next_card_id(), "Countersign", RETOLD.to_owned());
        delivery::claim(tx, item);
    }
}

/// Logs a reply that does not end the request.
fn record_and_go_on(tx: &mut Transaction, reply: Reply, labels: Vec<CallLabel>) {
    let calls = calls::identify(tx.shared().step, &reply, labels);
    replies::record(tx, reply, calls);
    tx.emit(Kind::StepStarted(StepStarted { continues: true }));
}

fn end_request(tx: &mut Transaction, reply: Reply) {
    // The calls that were left open are closed first, since the reply has to stay the last word.
    results::cancel_calls(tx, RunOutcome::Finished, |_, _| true);
    replies::record(tx, reply, Vec::new());
}

/// Returns the open call that has this id of the agent's own.
fn call_named<'a>(tx: &'a Transaction, id: &str) -> Option<&'a OpenCall> {
    tx.agent().calls.iter().find(|open| open.request.id == id)
}
