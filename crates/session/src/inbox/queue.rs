//! What the user can do to messages that are still waiting.

use i18n::message;
use protocol::event::Kind;
use protocol::limits::{QUEUE_ROWS, check_message};
use protocol::{
    EditItem, InboxItem, MoveItem, Placement, Reason, Refusal, SteerItems, WithdrawItem,
};

use super::{can_steer, check_room, check_steered_run, size};
use crate::transaction::Transaction;

pub(crate) fn edit(tx: &mut Transaction, mut edit: EditItem) -> Result<(), Refusal> {
    check_message(&edit.text)?;
    edit.expansion = std::mem::take(&mut tx.facts.expansion);

    let old_size = size(users_item(tx, &edit.item_id)?);
    let new_size = edit.text.len() + edit.expansion.len();
    check_room(tx, new_size.saturating_sub(old_size))?;
    tx.emit(Kind::ItemEdited(edit));
    Ok(())
}

pub(crate) fn reorder(tx: &mut Transaction, moved: MoveItem) -> Result<(), Refusal> {
    if !is_queued(tx, &moved.item_id) {
        return Err(gone());
    }
    if moved.before_id == moved.item_id {
        return Ok(());
    }
    if !moved.before_id.is_empty() && !is_queued(tx, &moved.before_id) {
        return Err(gone());
    }
    tx.emit(Kind::ItemMoved(moved));
    Ok(())
}

pub(crate) fn withdraw(tx: &mut Transaction, withdrawn: WithdrawItem) -> Result<(), Refusal> {
    users_item(tx, &withdrawn.item_id)?;
    tx.emit(Kind::ItemWithdrawn(withdrawn));
    Ok(())
}

/// Turns queued rows into steers. Rows that have gone meanwhile are passed over, unless all have.
pub(crate) fn steer(tx: &mut Transaction, mut steered: SteerItems) -> Result<(), Refusal> {
    check_steered_run(tx, steered.run)?;
    if !can_steer(tx) {
        return Err(Refusal::new(Reason::Busy, message!("session-cannot-steer")));
    }

    steered.item_ids.truncate(QUEUE_ROWS);
    steered.item_ids.retain(|id| is_queued(tx, id));
    if steered.item_ids.is_empty() {
        return Err(gone());
    }
    tx.emit(Kind::ItemsSteered(steered));
    Ok(())
}

fn users_item<'a>(tx: &'a Transaction, id: &str) -> Result<&'a InboxItem, Refusal> {
    let item = tx.shared().item(id);
    item.filter(|item| item.is_from_user()).ok_or_else(gone)
}

fn is_queued(tx: &Transaction, id: &str) -> bool {
    let item = tx.shared().item(id);
    item.is_some_and(|item| item.placement() == Placement::Queued)
}

fn gone() -> Refusal {
    Refusal::new(
        Reason::ItemGone,
        "That message is no longer waiting: it was sent or removed.",
    )
}
