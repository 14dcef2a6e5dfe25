//! A session keeps its model until the user changes it.
//!
//! Otherwise a change of the host's default would send its whole history to another provider.

use protocol::ModelChoice;
use protocol::event::Kind;

use crate::transaction::Transaction;

/// Before a run starts, a session that has no model yet takes the one that would answer it now.
pub(crate) fn keep(tx: &mut Transaction) {
    let mut choice = current(tx);
    if choice.model.is_empty() && uses_hosts_models(tx) && !tx.facts.model.is_empty() {
        choice.model.clone_from(&tx.facts.model);
        tx.emit(Kind::ModelSet(choice));
    }
}

/// Takes the user's choice. One that says nothing at all goes back to the host's default.
pub(crate) fn set(tx: &mut Transaction, mut choice: ModelChoice) {
    if choice == ModelChoice::default() && uses_hosts_models(tx) {
        choice.model.clone_from(&tx.facts.default_model);
        tx.emit(Kind::ModelSet(choice));
    } else {
        change(tx, choice);
    }
}

/// Takes a choice in which an empty model leaves the session's as it is.
pub(crate) fn change(tx: &mut Transaction, mut choice: ModelChoice) {
    if choice.model.is_empty() && uses_hosts_models(tx) {
        choice.model = current(tx).model;
    }
    tx.emit(Kind::ModelSet(choice));
}

fn current(tx: &Transaction) -> ModelChoice {
    tx.session().shared().models.clone().unwrap_or_default()
}

/// The demo has a scripted model, and an outside agent has its own.
fn uses_hosts_models(tx: &Transaction) -> bool {
    let session = tx.session().shared();
    !session.demo && session.agent.is_none()
}
