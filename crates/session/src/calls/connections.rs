//! The cards for connections that a sandboxed command makes to domains that nobody has allowed.
//!
//! Only the connection waits on such a card. Its call stays started and its command goes on, so
//! the card's `call` has no key.

use policy::Decision;
use protocol::{Approval, Ask, ToolCall, ToolKind};

use super::approvals;
use super::network_access::{AGENT_KEY, ConnectionStatus, NetworkAccess};
use crate::transaction::Transaction;

/// Opens the card for a connection, unless it needs none or its command has one open.
pub(crate) fn hold(tx: &mut Transaction, key: &str, domain: &str, port: u16) {
    let network = NetworkAccess::of(tx.session(), tx.facts.sandbox);
    if network.has_card(key) {
        return;
    }
    let Decision::Ask(approval) = network.authorize(key, domain, port, &tx.facts.grants) else {
        return;
    };
    if key == AGENT_KEY {
        ask_for_agent(tx, approval);
        return;
    }
    let Some(command) = tx.session().commands.get(key) else {
        return;
    };

    let call = ToolCall {
        key: String::new(),
        ..command.call.clone()
    };
    tx.for_agent(
        |agent| agent.has_call_or_job(key),
        |tx| approvals::seek(tx, call, approval),
    );
}

/// What the user allows once for an agent that is no preset lasts for the session.
fn ask_for_agent(tx: &mut Transaction, mut approval: Approval) {
    let Some(agent) = &tx.shared().agent else {
        return;
    };
    approval.lasts = !agent.is_preset;
    let call = ToolCall {
        name: agent.title.clone(),
        kind: ToolKind::Shell.into(),
        ..ToolCall::default()
    };
    approvals::seek(tx, call, approval);
}

/// Closes each card that has nothing left to decide: its command has ended, its domain has been
/// granted another way, or plan mode has come on.
pub(crate) fn withdraw_needless_cards(tx: &mut Transaction) {
    let asks = tx.session().shared().asks.iter();
    let cards: Vec<Ask> = asks
        .filter(|ask| ask.connection().is_some())
        .cloned()
        .collect();
    if cards.is_empty() {
        return;
    }

    let network = NetworkAccess::of(tx.session(), tx.facts.sandbox);
    for ask in &cards {
        let is_needed = ask.connection().is_some_and(|held| {
            let status = network.connection(&held.key, &held.domain, &tx.facts.grants);
            status == ConnectionStatus::WaitsForCard
        });
        if !is_needed {
            approvals::withdraw(tx, ask);
        }
    }
}
