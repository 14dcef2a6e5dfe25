//! From what the user typed and pressed to a command.

use protocol::command::Action;
use protocol::limits::{check_attachments, check_message, check_size};
use protocol::send_message::Answers;
use protocol::{
    Attachment, Command, DiffLine, LineChange, MoveItem, Refusal, SendMessage, SetPlanMode,
    SteerItems, Verdict, shorten,
};

use crate::ask::decide_in_words;
use crate::row::Body;
use crate::screen::Screen;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    Queue,
    Steer,
}

impl Gesture {
    /// Enter queues and Ctrl+Enter steers, unless the user has swapped them.
    pub fn of_enter(has_modifier: bool, is_swapped: bool) -> Self {
        if has_modifier == is_swapped {
            Self::Queue
        } else {
            Self::Steer
        }
    }
}

/// With no run active, both gestures simply send. While a question waits, both answer it, and attachments wait for the next message.
pub fn compose(
    draft: &str,
    attachments: Vec<Attachment>,
    gesture: Gesture,
    screen: &Screen,
) -> Result<Action, Refusal> {
    let steer = gesture == Gesture::Steer && screen.run != 0 && screen.can_steer();
    if steer && draft.trim().is_empty() && attachments.is_empty() && !screen.queue.is_empty() {
        return Ok(steer_rows(screen.queue.iter().map(|row| &*row.id), screen));
    }
    let (plan_mode, text) = match after_plan_command(draft) {
        Some("") => return Ok(Action::SetPlanMode(SetPlanMode { enabled: true })),
        Some(text) => (true, text),
        None => (false, draft.trim_end().trim_start_matches(['\r', '\n'])),
    };
    if let Some(id) = screen.answerable_question.as_ref().filter(|_| !plan_mode) {
        return decide_in_words(id, Verdict::Answer, text);
    }
    if attachments.is_empty() {
        check_message(text)
    } else {
        check_size(text).and(check_attachments(&attachments))
    }?;
    let answers = screen
        .answerable_plan
        .as_ref()
        .map(|id| Answers::PlanId(id.to_string()));
    let run = if steer { screen.run } else { 0 };
    Ok(Action::Send(SendMessage {
        text: text.to_owned(),
        steer,
        run,
        plan_mode,
        answers,
        review: None,
        attachments,
    }))
}

pub fn steer_rows<'a>(ids: impl IntoIterator<Item = &'a str>, screen: &Screen) -> Action {
    Action::Steer(SteerItems {
        item_ids: ids.into_iter().map(str::to_owned).collect(),
        run: screen.run,
    })
}

/// Moves a queued row one place up (-1) or down (1). `None` at that end of the queue.
pub fn move_row(id: &str, by: isize, screen: &Screen) -> Option<Action> {
    let place = screen
        .queue
        .iter()
        .position(|row| &*row.id == id)?
        .checked_add_signed(by)?;
    screen.queue.get(place)?;
    let before = screen.queue.iter().filter(|row| &*row.id != id).nth(place);
    Some(Action::Move(MoveItem {
        item_id: id.to_owned(),
        before_id: before.map(|row| row.id.to_string()).unwrap_or_default(),
    }))
}

/// What a slash command opens, in place of sending anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opens {
    Tasks,
    Changes,
}

pub fn opens(draft: &str) -> Option<Opens> {
    let commands = [
        ("/todos", Opens::Tasks),
        ("/changes", Opens::Changes),
        ("/rewind", Opens::Changes),
    ];
    commands
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(draft.trim()))
        .map(|(_, opens)| opens)
}

/// It answers no card, and queues like any other message.
pub fn comment_on_line(path: &str, line: &DiffLine, text: &str) -> Result<Action, Refusal> {
    check_message(text)?;
    let (side, code) = (
        if line.change() == LineChange::Removed {
            " (removed)"
        } else {
            ""
        },
        shorten(line.pieces.concat().trim(), 300),
    );
    let text = format!("{path}:{}{side}\n> {code}\n{}", line.number, text.trim());
    Ok(Action::Send(SendMessage {
        text,
        ..SendMessage::default()
    }))
}

/// All that the user wrote for a command, to give back if it is refused. Edits stay on a card that is still open.
pub fn returned_text(command: &Command, is_plan_open: bool) -> String {
    let review = command
        .action
        .as_ref()
        .and_then(Action::review)
        .cloned()
        .unwrap_or_default();
    let parts = [
        command.written_text().to_owned(),
        review.comments,
        review
            .edited
            .filter(|_| !is_plan_open)
            .map(|terms| terms.to_markdown())
            .unwrap_or_default(),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<String>>()
        .join("\n\n")
}

/// Text that comes back goes in front of whatever has been typed since. Another tab may have put it there already.
pub fn restore(returned: &str, draft: &str) -> String {
    let is_there = draft
        .strip_prefix(returned)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"));
    match draft {
        _ if is_there || returned.is_empty() => draft.to_owned(),
        "" => returned.to_owned(),
        _ => format!("{returned}\n\n{draft}"),
    }
}

/// Whether pasted text is so long that it becomes an attachment. An answer to a question takes none.
pub fn is_long_paste(text: &str, screen: &Screen) -> bool {
    screen.answerable_question.is_none()
        && (text.chars().nth(5000).is_some() || text.lines().nth(60).is_some())
}

/// The message that is `back` places before the newest. A message that was sent twice running counts once.
pub fn earlier_message(screen: &Screen, back: usize) -> Option<&str> {
    let sent = screen.rows.iter().filter_map(|row| {
        if let Body::Message(message) = &row.body {
            Some(message)
        } else {
            None
        }
    });
    let mut texts: Vec<&str> = sent
        .chain(&screen.queue)
        .map(|message| &*message.text)
        .filter(|text| !text.is_empty())
        .collect();
    texts.dedup();
    texts.into_iter().nth_back(back)
}

fn after_plan_command(draft: &str) -> Option<&str> {
    let (word, rest) = draft
        .trim()
        .split_once(char::is_whitespace)
        .unwrap_or((draft.trim(), ""));
    word.eq_ignore_ascii_case("/plan")
        .then(|| rest.trim_start())
}
