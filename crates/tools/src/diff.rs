//! A changed file's hunks, with the changed words marked: for a tool's row, or page by page.

use std::time::Duration;

use protocol::limits::DIFF_LINES;
use protocol::{Diff, DiffLine, LineChange, shorten};
use similar::{ChangeTag, DiffOp, DiffTag, InlineChange, TextDiff};

use crate::Outcome;
use crate::syntax::highlight;

const CONTEXT_LINES: usize = 3;
const LINE_CHARS: usize = 5000;
/// In a tool's row or card.
const LINES: usize = 1000;
/// In all the lines together. No line is cut before that, since the user may be approving it.
const CHARS: usize = 200_000;
/// Past this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Two texts, and how they differ.
pub struct Comparison {
    diff: TextDiff<'static, 'static, str>,
    /// The hunks' operations, with `None` between two hunks.
    rows: Vec<Option<DiffOp>>,
}

impl Comparison {
    pub fn new(old: String, new: String) -> Self {
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
        let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter();
        let rows = hunks
            .flat_map(|hunk| [None].into_iter().chain(hunk.into_iter().map(Some)))
            .skip(1)
            .collect();
        Self { diff, rows }
    }

    /// One text, with every line shown.
    pub fn whole(text: String) -> Self {
        let diff = TextDiff::from_lines(text.clone(), text);
        Self {
            rows: diff.ops().iter().copied().map(Some).collect(),
            diff,
        }
    }

    /// Lines added and removed.
    pub fn counts(&self) -> (u32, u32) {
        let changes = self
            .diff
            .ops()
            .iter()
            .filter(|operation| operation.tag() != DiffTag::Equal);
        changes.fold((0, 0), |(added, removed), change| {
            (
                added + change.new_range().len() as u32,
                removed + change.old_range().len() as u32,
            )
        })
    }

    pub fn pages(&self) -> u32 {
        self.rows
            .iter()
            .map(height)
            .sum::<usize>()
            .div_ceil(DIFF_LINES) as u32
    }

    /// Highlighted as the file's name says. A very long line is cut, so that it hides no other.
    pub fn page(&self, number: u32, path: &str) -> Diff {
        let mut lines = self.lines(number as usize * DIFF_LINES, DIFF_LINES, |change| {
            Some(line(change, &mut { LINE_CHARS }))
        });
        highlight(path, &mut lines);
        Diff { lines, omitted: 0 }
    }

    fn lines(
        &self,
        mut skip: usize,
        most: usize,
        mut draw: impl FnMut(InlineChange<'_, str>) -> Option<DiffLine>,
    ) -> Vec<DiffLine> {
        let mut lines = Vec::new();
        for row in &self.rows {
            let (room, before) = (most - lines.len(), lines.len());
            match row {
                _ if skip >= height(row) => {
                    skip -= height(row);
                    continue;
                }
                None => lines.push(DiffLine {
                    change: LineChange::Gap.into(),
                    ..DiffLine::default()
                }),
                // Words are compared only where that is quick, and can be of use.
                Some(operation) if height(row) > LINES => lines.extend(
                    self.diff
                        .iter_changes(operation)
                        .skip(skip)
                        .take(room)
                        .map_while(|change| draw(change.into())),
                ),
                Some(operation) => lines.extend(
                    self.diff
                        .iter_inline_changes(operation)
                        .skip(skip)
                        .take(room)
                        .map_while(&mut draw),
                ),
            }
            if lines.len() == most || lines.len() - before < height(row) - std::mem::take(&mut skip)
            {
                break;
            }
        }
        lines
    }
}

pub fn describe_change(path: &str, old: &str, new: &str) -> Outcome {
    let (comparison, mut room) = (Comparison::new(old.to_owned(), new.to_owned()), CHARS);
    let lines = comparison.lines(0, LINES, |change| {
        (room > 0).then(|| line(change, &mut room))
    });
    let shown = lines
        .iter()
        .filter(|line| line.change() != LineChange::Gap)
        .count();
    let omitted = (comparison
        .rows
        .iter()
        .filter(|row| row.is_some())
        .map(height)
        .sum::<usize>()
        - shown) as u32;
    let (added, removed) = comparison.counts();
    let mut outcome = Outcome::success(format!(
        "Saved {path}: {added} lines added, {removed} removed."
    ));
    (outcome.summary.lines_added, outcome.summary.lines_removed) = (added, removed);
    outcome.detail.diff = Some(Diff { lines, omitted });
    outcome
}

fn height(row: &Option<DiffOp>) -> usize {
    row.map_or(1, |operation| {
        operation.new_range().len()
            + if operation.tag() == DiffTag::Equal {
                0
            } else {
                operation.old_range().len()
            }
    })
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
    let index = change
        .new_index()
        .or(change.old_index())
        .unwrap_or_default();
    DiffLine {
        change: kind.into(),
        number: index as u32 + 1,
        pieces,
        syntax: Vec::new(),
    }
}
