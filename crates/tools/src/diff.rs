//! What a tool row shows for a changed file: the hunks, with the changed words marked.

use std::time::Duration;

use protocol::{Diff, DiffLine, LineChange, shorten};
use similar::{ChangeTag, InlineChange, TextDiff};

use crate::Outcome;

const CONTEXT_LINES: usize = 3;
const LINES: usize = 1000;
/// In all the lines together. No line is cut before that, since the user may be approving it.
const CHARS: usize = 200_000;
/// Past this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn describe_change(path: &str, old: &str, new: &str) -> Outcome {
    let text_diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let (mut diff, mut added, mut removed) = (Diff::default(), 0, 0);
    let mut room = CHARS;
    for hunk in text_diff.grouped_ops(CONTEXT_LINES) {
        if (1..LINES).contains(&diff.lines.len()) && room > 0 {
            diff.lines.push(DiffLine { change: LineChange::Gap.into(), ..DiffLine::default() });
        }
        for operation in &hunk {
            let count =
                |tag: ChangeTag| text_diff.iter_changes(operation).filter(|line| line.tag() == tag).count() as u32;
            let (same, inserted, deleted) =
                (count(ChangeTag::Equal), count(ChangeTag::Insert), count(ChangeTag::Delete));
            let before = diff.lines.len();
            if before < LINES && room > 0 {
                let changes = text_diff.iter_inline_changes(operation).take(LINES - before);
                diff.lines.extend(changes.map_while(|change| (room > 0).then(|| line(change, &mut room))));
            }
            diff.omitted += same + inserted + deleted - (diff.lines.len() - before) as u32;
            (added, removed) = (added + inserted, removed + deleted);
        }
    }
    let mut outcome = Outcome::success(format!("Saved {path}: {added} lines added, {removed} removed."));
    (outcome.summary.lines_added, outcome.summary.lines_removed, outcome.detail.diff) = (added, removed, Some(diff));
    outcome
}

fn line(change: InlineChange<'_, str>, room: &mut usize) -> DiffLine {
    let kind = match change.tag() {
        ChangeTag::Equal => LineChange::Same,
        ChangeTag::Insert => LineChange::Added,
        ChangeTag::Delete => LineChange::Removed,
    };
    let mut pieces = Vec::<String>::new();
    for (is_changed, text) in change.iter_strings_lossy() {
        // Changed words stand at odd indexes.
        if is_changed == pieces.len().is_multiple_of(2) {
            pieces.push(String::new());
        }
        pieces.push(shorten(text.trim_end_matches(['\r', '\n']), *room));
        *room = room.saturating_sub(text.chars().count());
        if *room == 0 {
            break;
        }
    }
    let index = change.new_index().or(change.old_index()).unwrap_or_default();
    DiffLine { change: kind.into(), number: index as u32 + 1, pieces }
}
