//! Turns what the user typed and pressed into a command.

use protocol::command::Action;
use protocol::limits::{check_attachments, check_message, check_size};
use protocol::send_message::Answers;
use protocol::{Attachment, Command, Picks, Refusal, SendMessage, SetPlanMode, Verdict};

use crate::ask::{answer, decide_with_input};
use crate::queue::steer_rows;
use crate::row::Body;
use crate::screen::{Loading, Screen};

/// Pasted text with more characters or more lines than these becomes an attachment.
const PASTE_CHARS: usize = 5000;
const PASTE_LINES: usize = 60;

/// The command that has a message planned first.
const PLAN_COMMAND: &str = "/plan";

/// How the user asked for a message to be sent while a run is active.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    /// The message waits for a turn of its own.
    Queue,
    /// The message goes into the model's next request.
    Steer,
    /// The message waits for a turn of its own, though a question waits for an answer.
    QueuePastQuestion,
}

impl Gesture {
    /// Reads the Enter key. Enter queues and Ctrl+Enter steers, unless the user has swapped them.
    pub fn of_enter(has_modifier: bool, is_swapped: bool) -> Self {
        if has_modifier == is_swapped {
            Self::Queue
        } else {
            Self::Steer
        }
    }
}

/// Makes the command that sending the draft stands for.
///
/// With no run active, Queue and Steer simply send. While a question waits, both answer it, and
/// attachments wait for the next message. Steering with an empty draft steers the whole queue,
/// except for rows that are open for editing.
pub fn compose(
    draft: &str,
    attachments: Vec<Attachment>,
    gesture: Gesture,
    screen: &Screen,
) -> Result<Action, Refusal> {
    let steer = gesture == Gesture::Steer && screen.run != 0 && screen.can_steer();
    let is_empty = draft.trim().is_empty() && attachments.is_empty();
    if steer && is_empty {
        let ready = screen.queue.iter().filter(|row| !row.is_being_edited);
        let ids: Vec<&str> = ready.map(|row| &*row.id).collect();
        if !ids.is_empty() {
            return Ok(steer_rows(ids, screen));
        }
    }

    let planning_request = after_plan_command(draft);
    let plan_mode = planning_request.is_some();
    let text = match planning_request {
        Some("") => return Ok(Action::SetPlanMode(SetPlanMode { enabled: true })),
        Some(text) => text,
        None => draft.trim_end().trim_start_matches(['\r', '\n']),
    };

    if !plan_mode
        && gesture != Gesture::QueuePastQuestion
        && let Some(question_id) = &screen.answerable_question
    {
        return decide_with_input(question_id, Verdict::Answer, text);
    }

    if attachments.is_empty() {
        check_message(text)?;
    } else {
        check_size(text)?;
        check_attachments(&attachments)?;
    }

    let answers = screen
        .answerable_plan
        .as_ref()
        .map(|id| Answers::PlanId(id.to_string()));
    Ok(Action::Send(SendMessage {
        text: text.to_owned(),
        steer,
        run: if steer { screen.run } else { 0 },
        plan_mode,
        answers,
        attachments,
        keeps_place: !steer && expects_to_wait(screen),
        ..SendMessage::default()
    }))
}

/// Says whether a message that is sent now is meant to wait behind other work. Only a user who has
/// seen a pause, or has just asked for one, means to go ahead of it.
pub(crate) fn expects_to_wait(screen: &Screen) -> bool {
    let has_moving_queue = !screen.queue.is_empty() && screen.pause.is_none();
    let is_unseen = screen.loading != Loading::Done;
    !screen.is_stopping && (screen.run != 0 || has_moving_queue || is_unseen)
}

/// Returns the whole answer that the message box would send to the question that waits: what is
/// ticked and written on its card, and then the draft. It is `None` if the draft answers nothing.
pub fn whole_answer(draft: &str, picks: &Picks, on_card: &str, screen: &Screen) -> Option<String> {
    if after_plan_command(draft).is_some() {
        return None;
    }
    let id = screen.answerable_question.as_deref()?;
    let card = screen.open_asks.iter().find(|card| card.ask.id() == id)?;
    let own_words = format!("{}\n{}", on_card.trim(), draft.trim());
    Some(answer(card.ask.question()?, picks, &own_words))
}

/// Returns a message as the user would type it, which is with `/plan` if it is to be planned.
pub fn as_typed(text: &str, plan_mode: bool) -> String {
    if plan_mode {
        format!("{PLAN_COMMAND} {text}")
    } else {
        text.to_owned()
    }
}

/// Returns what follows `/plan`, if the draft starts with that command.
pub(crate) fn after_plan_command(draft: &str) -> Option<&str> {
    let draft = draft.trim();
    let (word, rest) = draft.split_once(char::is_whitespace).unwrap_or((draft, ""));
    if word.eq_ignore_ascii_case(PLAN_COMMAND) {
        Some(rest.trim_start())
    } else {
        None
    }
}

/// The panel that a slash command opens, in place of sending anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opens {
    Tasks,
    Changes,
}

/// Returns the panel that the draft opens, if it is such a command.
pub fn opens(draft: &str) -> Option<Opens> {
    let is = |command: &str| command.eq_ignore_ascii_case(draft.trim());
    if is("/todos") {
        Some(Opens::Tasks)
    } else if is("/changes") || is("/rewind") {
        Some(Opens::Changes)
    } else {
        None
    }
}

/// Returns all that the user wrote for a command, to give back to them if it is refused.
/// Edits to a plan are left out while its card is open, since they stay on that card.
pub fn returned_text(command: &Command, is_plan_open: bool) -> String {
    let plan_mode = match &command.action {
        Some(Action::Send(message)) => message.plan_mode,
        Some(Action::Edit(edit)) => edit.plan_mode(),
        _ => false,
    };
    let mut parts = vec![as_typed(command.written_text(), plan_mode)];
    if let Some(review) = command.action.as_ref().and_then(Action::review) {
        parts.push(review.comments.clone());
        if !is_plan_open && let Some(terms) = &review.edited {
            parts.push(terms.to_markdown());
        }
    }

    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// Puts the text of a refused command in front of whatever has been typed since.
pub fn restore(returned: &str, draft: &str) -> String {
    // Another tab may have put it there already.
    let is_restored = draft
        .strip_prefix(returned)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"));

    if is_restored || returned.is_empty() {
        draft.to_owned()
    } else if draft.is_empty() {
        returned.to_owned()
    } else {
        format!("{returned}\n\n{draft}")
    }
}

/// Says whether pasted text is so long that it becomes an attachment.
pub fn is_long_paste(text: &str, screen: &Screen) -> bool {
    // An answer to a question takes no attachments.
    if screen.answerable_question.is_some() {
        return false;
    }
    text.chars().nth(PASTE_CHARS).is_some() || text.lines().nth(PASTE_LINES).is_some()
}

/// Returns the user's message that is `back` places before their newest. A message that was sent
/// twice in a row counts once.
pub fn earlier_message(screen: &Screen, back: usize) -> Option<&str> {
    let mut texts: Vec<&str> = Vec::new();
    for row in &screen.rows {
        if let Body::Message(message) = &row.body {
            texts.push(&message.text);
        }
    }
    texts.extend(screen.queue.iter().map(|message| &*message.text));

    texts.retain(|text| !text.is_empty());
    texts.dedup();
    texts.into_iter().nth_back(back)
}
