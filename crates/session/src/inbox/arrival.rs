//! Where a message goes when it arrives.

use protocol::event::Kind;
use protocol::limits::{QUEUE_ROWS, check_attachments, check_message, check_size};
use protocol::{InboxItem, InjectContext, Organize, Placement, Reason, Refusal, SendMessage};

use super::{can_steer, check_room, check_steered_run, context_item, delivery, size, text_or_name};
use crate::calls::{approvals, questions};
use crate::context::compaction;
use crate::manage;
use crate::plan::decision;
use crate::run::{self, Opening};
use crate::transaction::Transaction;

const SOURCE_CHARS: usize = 100;

/// Takes a user's message. It may answer a question, decide a plan, start a turn, or wait.
pub(crate) fn receive(
    tx: &mut Transaction,
    id: String,
    mut message: SendMessage,
) -> Result<(), Refusal> {
    let has_attachments = !message.attachments.is_empty();
    check_attachments(&message.attachments)?;
    if has_attachments {
        check_size(&message.text)?;
    } else {
        check_message(&message.text)?;
    }

    // A message can only tighten the mode: a sender's `false` never lifts the session's `true`.
    if message.plan_mode {
        decision::set_plan_mode(tx, true);
    }
    let unarchive = Organize {
        archived: Some(false),
        ..Organize::default()
    };
    manage::organize(tx, unarchive)?;

    if !has_attachments && let Some(focus) = compaction::as_request(tx, &message.text) {
        return compaction::ask_for(tx, focus);
    }

    let mut item = InboxItem {
        id: id.clone(),
        text: message.text.clone(),
        attachments: std::mem::take(&mut message.attachments),
        expansion: std::mem::take(&mut tx.facts.expansion),
        ..InboxItem::default()
    };
    message.text = text_or_name(&item).to_owned();
    if let Some(answer) = questions::as_answer(tx, &message) {
        add_attachments(tx, item)?;
        return approvals::decide_ask(tx, id, &answer);
    }
    if let Some(decided) = decision::as_decision(tx, &message)? {
        add_attachments(tx, item)?;
        return decision::decide_plan(tx, id, decided);
    }

    if message.steer {
        check_steered_run(tx, message.run)?;
        if can_steer(tx) {
            item.set_placement(Placement::Steering);
        }
    }
    // This holds in a pause too: the new message goes now, and older rows stay held.
    if delivery::can_start_turn(tx) {
        run::start_turn(tx, Opening::Message(item));
        return Ok(());
    }
    add(tx, item)
}

/// Takes information for the model from anyone but a user.
pub(crate) fn inject(
    tx: &mut Transaction,
    id: String,
    context: InjectContext,
) -> Result<(), Refusal> {
    check_message(&context.text)?;
    let source = context.source.trim();
    if !(1..=SOURCE_CHARS).contains(&source.chars().count()) {
        let message = format!("A context item needs a source of 1 to {SOURCE_CHARS} characters.");
        return Err(Refusal::new(Reason::Invalid, message));
    }
    add(tx, context_item(id, source, context.text))
}

/// An answer or a decision holds only words. Attachments and a slash command's text that came with
/// them reach the model in the same request, as a steer.
fn add_attachments(tx: &mut Transaction, mut item: InboxItem) -> Result<(), Refusal> {
    if item.attachments.is_empty() && item.expansion.is_empty() {
        return Ok(());
    }
    if item.expansion.is_empty() {
        item.text.clear();
    }
    item.id.push('+');
    item.set_placement(Placement::Steering);
    add(tx, item)
}

/// Users' messages and context items each have a limit of their own.
fn add(tx: &mut Transaction, item: InboxItem) -> Result<(), Refusal> {
    let is_from_user = item.is_from_user();
    let inbox = tx.shared().inbox.iter();
    let waiting = inbox
        .filter(|other| other.is_from_user() == is_from_user)
        .count();
    if waiting >= QUEUE_ROWS {
        let what = if is_from_user {
            "messages"
        } else {
            "context items"
        };
        let message =
            format!("{QUEUE_ROWS} {what} are already waiting. Remove some, or let them run.");
        return Err(Refusal::new(Reason::QueueFull, message));
    }
    check_room(tx, size(&item))?;
    tx.emit(Kind::ItemAdded(item));
    Ok(())
}
