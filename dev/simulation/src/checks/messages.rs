//! The promise that nothing a user wrote is lost or repeated.

use protocol::command::Action;
use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{Command, Event, InboxItem};
use session::context::History;

use super::{Checked, HUGE_WINDOW, kinds};
use crate::browser::AnsweredCommand;
use crate::world::World;

/// An accepted message is in exactly one place: with the model, in the inbox, or withdrawn. A
/// refused one is nowhere.
pub(super) fn each_message_is_in_one_place(world: &World) -> Checked {
    let log = &world.host.log;
    let inbox = &world.host.state.shared().inbox;
    let told = text_told_to_models(log);

    let answered = world.browsers.iter().flat_map(|browser| &browser.answered);
    for AnsweredCommand {
        command,
        was_accepted,
    } in answered
    {
        let id = &command.id;
        let text = command.written_text();
        let is_edit = matches!(command.action, Some(Action::Edit(_)));
        if text.is_empty() || is_edit {
            continue;
        }

        let with_model = told.matches(&format!("[{id}]")).count();
        let in_log = kinds(log).filter(|kind| uses_up(kind, command)).count();
        let in_inbox = inbox.iter().filter(|item| carries(item, command)).count();
        let places = with_model + in_log + in_inbox;

        if is_retold_after_rewind(log, text) || (places == 0 && may_be_untold(log, id)) {
            continue;
        }
        promise!(
            places == usize::from(*was_accepted),
            "message {id} (accepted: {was_accepted}) is in {places} places"
        );
    }
    Ok(())
}

/// Joins every message and tool result that the agent or a subagent has been sent.
fn text_told_to_models(log: &[Event]) -> String {
    let mut history = History::default();
    for event in log {
        history.apply(event);
    }

    let mut told = String::new();
    for entry in history.entries(HUGE_WINDOW) {
        match &entry.entry {
            Some(Entry::Text(text)) => told.push_str(text),
            Some(Entry::Result(result)) => told.push_str(&result.output),
            Some(Entry::Reply(_) | Entry::Image(_)) | None => {}
        }
    }

    // A subagent is told why its own call was denied.
    for (_, event) in log.iter().filter_map(Event::of_subagent) {
        if let Some(detail) = event.detail {
            told.push_str(&detail.output);
        }
    }
    told
}

/// Returns whether an event accounts for a message that cannot be found by its text: one that was
/// withdrawn, or an "ok", which does not hold its command's id.
fn uses_up(kind: &Kind, command: &Command) -> bool {
    let is_ok = command.written_text() == "ok";
    match kind {
        Kind::ItemWithdrawn(withdrawn) => withdrawn.item_id == command.id,
        Kind::PlanMarked(marked) => is_ok && marked.command_id == command.id,
        Kind::AskSettled(settled) => is_ok && settled.command_id == command.id,
        Kind::ItemClaimed(item) => is_ok && item.id == command.id,
        _ => false,
    }
}

/// Returns whether an item of the inbox holds a command's message. The reason for ending a job
/// waits in the item that tells of its end.
fn carries(item: &InboxItem, command: &Command) -> bool {
    let is_end_of_job = item.id.starts_with("job-");
    item.id == command.id || (is_end_of_job && item.text.contains(command.written_text()))
}

/// A decision that the model had not heard of is told again after a rewind to that moment.
fn is_retold_after_rewind(log: &[Event], text: &str) -> bool {
    for kind in kinds(log) {
        if let Kind::Rewound(rewound) = kind
            && let Some(conversation) = &rewound.conversation
            && conversation.untold.as_deref() == Some(text)
        {
            return true;
        }
    }
    false
}

/// The reason for a revert, or for denying a connection, waits for the next request, unless a
/// rewind takes its run away first. Returns whether either explains why the words of this command
/// are nowhere.
fn may_be_untold(log: &[Event], command_id: &str) -> bool {
    let is_its_decision =
        |kind: &Kind| matches!(kind, Kind::AskSettled(settled) if settled.command_id == command_id);
    let Some(position) = kinds(log).position(is_its_decision) else {
        return false;
    };
    let since_decision = &log[position..];

    let was_rewound = since_decision
        .iter()
        .any(|event| event.rewinds_to().is_some());
    let is_revert = matches!(kinds(since_decision).nth(1), Some(Kind::Rewound(_)));
    let is_connection = kinds(log).any(|kind| match (kind, &since_decision[0].kind) {
        (Kind::Asked(ask), Some(Kind::AskSettled(settled))) => {
            ask.id() == settled.id() && ask.connection().is_some()
        }
        _ => false,
    });
    let has_request = kinds(since_decision).any(|kind| matches!(kind, Kind::StepStarted(_)));
    was_rewound || ((is_revert || is_connection) && !has_request)
}
