//! Compares two pieces of rendered HTML word by word, and marks what differs.

use std::ops::Range;

/// The most items that are compared, both sides together. Comparing takes time in the square of
/// this.
pub(super) const MAX_COMPARED: usize = 3000;

/// Neighbouring items that are all the same in two lists, or all different.
pub(super) struct Hunk {
    pub is_same: bool,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Splits both lists, from start to end, into hunks that are the same and hunks that differ.
pub(super) fn hunks(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut old_end = 0;
    let mut new_end = 0;

    for item in diff::slice(old, new) {
        let old_start = old_end;
        let new_start = new_end;
        match item {
            diff::Result::Left(_) => old_end += 1,
            diff::Result::Right(_) => new_end += 1,
            diff::Result::Both(..) => {
                old_end += 1;
                new_end += 1;
            }
        }

        let is_same = matches!(item, diff::Result::Both(..));
        match hunks.last_mut() {
            Some(last) if last.is_same == is_same => {
                last.old.end = old_end;
                last.new.end = new_end;
            }
            _ => hunks.push(Hunk {
                is_same,
                old: old_start..old_end,
                new: new_start..new_end,
            }),
        }
    }
    hunks
}

/// Returns `new` with the words that differ from `old` marked, if it is a rewording of `old`.
///
/// It is one if a third of the shorter text's words are still there. Text that is too long to
/// compare is not. Apart from the marks, the result has the tags of `new` and no others, so it is
/// as well-formed and as safe.
pub(super) fn mark_rewording(old: &str, new: &str) -> Option<String> {
    if old == new {
        return Some(new.to_owned());
    }
    let old_tokens = tokens(old);
    let new_tokens = tokens(new);
    if old_tokens.len() + new_tokens.len() > MAX_COMPARED {
        return None;
    }

    let mut html = String::new();
    let mut change = Change::default();
    let mut same_words = 0;
    for hunk in hunks(&old_tokens, &new_tokens) {
        let before = &old_tokens[hunk.old];
        let after = &new_tokens[hunk.new];

        // A space between two changed words is part of one change.
        let continues_change = after == [" "] && change.is_replacement();
        if hunk.is_same && !continues_change {
            change.move_to(&mut html);
            html.push_str(&after.concat());
            same_words += count_words(after);
        } else {
            change.add(before, after);
        }
    }
    change.move_to(&mut html);

    let fewer_words = count_words(&old_tokens).min(count_words(&new_tokens));
    if same_words * 3 >= fewer_words {
        Some(html)
    } else {
        None
    }
}

/// Text that was removed and added in one place.
#[derive(Default)]
struct Change {
    removed: String,
    added: String,
}

impl Change {
    fn add(&mut self, old_tokens: &[&str], new_tokens: &[&str]) {
        let old_text = old_tokens.iter().copied().filter(|token| !is_tag(token));
        self.removed.extend(old_text);
        self.added.push_str(&new_tokens.concat());
    }

    fn is_replacement(&self) -> bool {
        !self.removed.is_empty() && !self.added.is_empty()
    }

    /// Appends the change to `html`, and starts an empty one.
    fn move_to(&mut self, html: &mut String) {
        html.push_str(&wrap_text(&self.removed, "del"));
        html.push_str(&wrap_text(&self.added, "ins"));
        *self = Self::default();
    }
}

/// Puts each run of text between the tags of `html` in an element with this name.
pub(super) fn wrap_text(html: &str, element: &str) -> String {
    let mut wrapped = String::new();
    for run in tokens(html).chunk_by(|left, right| !is_tag(left) && !is_tag(right)) {
        let run = run.concat();
        if is_tag(&run) || run.trim().is_empty() {
            wrapped.push_str(&run);
        } else {
            wrapped.push_str(&format!("<{element}>{run}</{element}>"));
        }
    }
    wrapped
}

/// Splits HTML into tags, entities, words and single other characters. Each Chinese character is
/// a word. Rendered text never holds a bare `<` or `&`.
fn tokens(html: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() && !protocol::is_cjk(c);

    let mut tokens = Vec::new();
    let mut rest = html;
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '<' => rest.find('>').map(|last| last + 1),
            '&' => rest.find(';').map(|last| last + 1),
            _ if is_in_word(first) => rest.find(|c| !is_in_word(c)),
            _ => Some(first.len_utf8()),
        };
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

fn is_tag(token: &str) -> bool {
    token.starts_with('<')
}

fn count_words(tokens: &[&str]) -> usize {
    tokens
        .iter()
        .filter(|token| token.starts_with(char::is_alphanumeric))
        .count()
}
