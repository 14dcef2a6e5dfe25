//! From what the user typed and pressed to a command.

use protocol::command::Action;
use protocol::limits::check_message;
use protocol::send_message::Answers;
use protocol::{
    Command, DiffLine, LineChange, MoveItem, Refusal, SendMessage, SetPlanMode, SteerItems, Verdict, shorten,
};

use crate::ask::decide;
use crate::screen::Screen;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    Queue,
    Steer,
}

impl Gesture {
    /// Enter queues and Ctrl+Enter steers, unless the user has swapped them.
    pub fn of_enter(has_modifier: bool, is_swapped: bool) -> Self {
        if has_modifier == is_swapped { Self::Queue } else { Self::Steer }
    }
}

/// With no run active, both gestures simply send. While a question waits, both answer it.
pub fn compose(draft: &str, gesture: Gesture, screen: &Screen) -> Result<Action, Refusal> {
    let steer = gesture == Gesture::Steer && screen.run != 0;
    if steer && draft.trim().is_empty() && !screen.queue.is_empty() {
        return Ok(steer_rows(screen.queue.iter().map(|row| &*row.id), screen));
    }
    let (plan_mode, text) = match after_plan_command(draft) {
        Some("") => return Ok(Action::SetPlanMode(SetPlanMode { enabled: true })),
        Some(text) => (true, text),
        None => (false, draft.trim_end().trim_start_matches(['\r', '\n'])),
    };
    check_message(text)?;
    if let Some(id) = screen.answerable_question.as_ref().filter(|_| !plan_mode) {
        return Ok(decide(id, Verdict::Answer, text));
    }
    let answers = screen.answerable_plan.as_ref().map(|id| Answers::PlanId(id.to_string()));
    let run = if steer { screen.run } else { 0 };
    Ok(Action::Send(SendMessage { text: text.to_owned(), steer, run, plan_mode, answers, review: None }))
}

pub fn steer_rows<'a>(ids: impl IntoIterator<Item = &'a str>, screen: &Screen) -> Action {
    Action::Steer(SteerItems { item_ids: ids.into_iter().map(str::to_owned).collect(), run: screen.run })
}

/// Moves a queued row one place up (-1) or down (1). `None` at that end of the queue.
pub fn move_row(id: &str, by: isize, screen: &Screen) -> Option<Action> {
    let place = screen.queue.iter().position(|row| &*row.id == id)?.checked_add_signed(by)?;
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
    let commands = [("/todos", Opens::Tasks), ("/changes", Opens::Changes), ("/rewind", Opens::Changes)];
    commands.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(draft.trim())).map(|(_, opens)| opens)
}

/// It answers no card, and queues like any other message.
pub fn comment_on_line(path: &str, line: &DiffLine, text: &str) -> Result<Action, Refusal> {
    check_message(text)?;
    let (side, code) = (
        if line.change() == LineChange::Removed { " (removed)" } else { "" },
        shorten(line.pieces.concat().trim(), 300),
    );
    let text = format!("{path}:{}{side}\n> {code}\n{}", line.number, text.trim());
    Ok(Action::Send(SendMessage { text, ..SendMessage::default() }))
}

/// All that the user wrote for a command, to give back if it is refused. Edits stay on a card that is still open.
pub fn returned_text(command: &Command, is_plan_open: bool) -> String {
    let review = command.action.as_ref().and_then(Action::review).cloned().unwrap_or_default();
    let parts = [
        command.written_text().to_owned(),
        review.comments,
        review.edited.filter(|_| !is_plan_open).map(|terms| terms.to_markdown()).unwrap_or_default(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<String>>().join("\n\n")
}

/// Text that comes back goes in front of whatever has been typed since. Another tab may have put it there already.
pub fn restore(returned: &str, draft: &str) -> String {
    let is_there = draft.strip_prefix(returned).is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"));
    match draft {
        _ if is_there || returned.is_empty() => draft.to_owned(),
        "" => returned.to_owned(),
        _ => format!("{returned}\n\n{draft}"),
    }
}

fn after_plan_command(draft: &str) -> Option<&str> {
    let (word, rest) = draft.trim().split_once(char::is_whitespace).unwrap_or((draft.trim(), ""));
    word.eq_ignore_ascii_case("/plan").then(|| rest.trim_start())
}
