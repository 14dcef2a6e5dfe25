//! Keeping a session: its title and marks, and its worktree.

use protocol::change_worktree::Change as WorktreeChange;
use protocol::event::Kind;
use protocol::limits::check_message;
use protocol::{ChangeWorktree, Organize, Reason, Refusal, Titled, sanitize, shorten};
use wording::phrase;

use crate::change::Change;
use crate::state::State;

/// Of a title that is taken from the first message, and of one that the user gives.
const OWN_TITLE_CHARS: usize = 60;
const GIVEN_TITLE_CHARS: usize = 200;

impl Change {
    pub(crate) fn organize(&mut self, mut request: Organize) -> Result<(), Refusal> {
        if let Some(text) = request.title.take() {
            let title = title(&text, GIVEN_TITLE_CHARS);
            if title.is_empty() {
                return Err(Refusal::new(
                    Reason::Invalid,
                    phrase!("A title needs at least one character."),
                ));
            }
            self.emit(Kind::Titled(Titled { title }));
        }
        let session = self.shared();
        let marks = [
            (request.pinned, session.pinned),
            (request.archived, session.archived),
            (request.unread, session.unread),
        ];
        if marks.into_iter().any(|(wanted, now)| wanted == Some(!now)) {
            self.emit(Kind::Organized(request));
        }
        Ok(())
    }

    /// For a worktree that another session has removed.
    pub(crate) fn lose_worktree(&mut self) {
        if self
            .shared()
            .worktree
            .as_ref()
            .is_some_and(|worktree| !worktree.is_removed)
        {
            self.emit(Kind::WorktreeChanged(ChangeWorktree {
                change: Some(WorktreeChange::Remove(false)),
            }));
        }
    }

    pub(crate) fn title_after(&mut self, text: &str) {
        self.emit(Kind::Titled(Titled {
            title: title(text, OWN_TITLE_CHARS),
        }));
    }
}

impl State {
    /// The host runs git only if this allows it, and then gives the command to [`crate::decide`].
    pub fn check_worktree_change(&self, request: &ChangeWorktree) -> Result<(), Refusal> {
        if self
            .shared
            .worktree
            .as_ref()
            .is_none_or(|worktree| worktree.is_removed)
        {
            return Err(Refusal::new(
                Reason::NotFound,
                phrase!("This session has no worktree."),
            ));
        } else if self.shared.run != 0 || self.is_active() {
            return Err(Refusal::new(
                Reason::Busy,
                phrase!("The agent is working. Stop it or wait."),
            ));
        }
        match &request.change {
            Some(WorktreeChange::Commit(message)) => check_message(message),
            Some(WorktreeChange::Remove(_)) => Ok(()),
            None => Err(Refusal::new(
                Reason::Invalid,
                phrase!("That request changes nothing."),
            )),
        }
    }
}

/// The first line that says anything, without a heading's or a quote's mark.
fn title(text: &str, chars: usize) -> String {
    let mut lines = text
        .lines()
        .map(|line| line.trim().trim_start_matches('\u{feff}'))
        .filter(|line| !line.is_empty());
    let line = lines
        .clone()
        .find(|line| !line.starts_with("```"))
        .or(lines.next())
        .unwrap_or_default();
    let words = line
        .split_whitespace()
        .skip_while(|word| word.chars().all(|c| c == '#' || c == '>'));
    let title = words.take(chars).collect::<Vec<&str>>().join(" ");
    sanitize(&shorten(
        if title.is_empty() { line } else { &title },
        chars,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_one_plain_line() {
        for (text, expected) in [
            ("\n## Add  a flag\r\nmore", "Add a flag"),
            ("```rust\nfn a()", "fn a()"),
            ("a\u{1b}[2J\u{202e}b", "a\u{fffd}[2J\u{fffd}b"),
            ("#", "#"),
        ] {
            assert_eq!(title(text, 60), expected);
        }
    }
}
