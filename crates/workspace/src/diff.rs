//! The hunks of a changed file, with the changed words marked. They are shown either in a call's
//! row ([`FileChange`]) or page by page ([`Comparison`]).

use std::ops::Range;
use std::time::{Duration, Instant};

use protocol::limits::DIFF_LINES;
use protocol::{Diff, DiffLine, LineChange, shorten};
use similar::{
    Algorithm, ChangeTag, DiffOp, DiffTag, InlineChange, TextDiff, capture_diff_deadline,
    group_diff_ops,
};

use crate::line_ends::{OtherEnds, are_alike_but_for_line_ends};
use crate::lines::Lines;
use crate::syntax::highlight_diff;

const CONTEXT_LINES: usize = 3;
/// On a page, each line is cut at this length, so that a very long one hides no other.
const MAX_PAGE_LINE_CHARS: usize = 5000;
/// A [`FileChange`] shows at most this many lines.
const MAX_CHANGE_LINES: usize = 1000;
/// A [`FileChange`] shows at most this many characters in all. No line is cut before that, since
/// the user may be approving it.
const MAX_CHANGE_CHARS: usize = 200_000;
/// Words are compared only in a block of at most this many lines, where that is quick and of use.
const MAX_WORD_DIFF_LINES: usize = 1000;
/// The usual algorithm first indexes all lines, at about 80 bytes each. With more than this many, the
/// plain one runs, which needs no index.
const MAX_INDEXED_LINES: usize = 500_000;
/// Past this time the diff is still right, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// One change to a file, as a call's row or an approval's card shows it.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub diff: Diff,
    pub lines_added: u32,
    pub lines_removed: u32,
}

impl FileChange {
    /// Compares a file's text before and after the change.
    pub fn new(old: &str, new: &str) -> Self {
        let comparison = Comparison::new(old.to_owned(), new.to_owned());
        let mut chars_left = MAX_CHANGE_CHARS;
        let lines = comparison.lines(0, MAX_CHANGE_LINES, |change| {
            if chars_left == 0 {
                return None;
            }
            Some(diff_line(change, &mut chars_left))
        });

        let total: usize = comparison
            .blocks
            .iter()
            .filter(|block| !matches!(block, Block::Gap))
            .map(Block::line_count)
            .sum();
        let shown = lines
            .iter()
            .filter(|line| line.change() != LineChange::Gap)
            .count();
        let omitted = (total - shown) as u32;

        let (lines_added, lines_removed) = comparison.counts();
        Self {
            diff: Diff { lines, omitted },
            lines_added,
            lines_removed,
        }
    }

    /// Puts the changes to several files together, each under its heading. The limits on a
    /// change's size hold for them all.
    pub fn join(changes: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut all = Self::new("", "");
        let mut lines_shown = 0;
        let mut chars_shown = 0;
        for (heading, change) in changes {
            all.lines_added += change.lines_added;
            all.lines_removed += change.lines_removed;
            all.diff.omitted += change.diff.omitted;
            all.diff.lines.push(DiffLine {
                change: LineChange::Gap.into(),
                pieces: vec![heading],
                ..DiffLine::default()
            });

            for line in change.diff.lines {
                if lines_shown < MAX_CHANGE_LINES && chars_shown < MAX_CHANGE_CHARS {
                    lines_shown += 1;
                    chars_shown += line.pieces.iter().map(String::len).sum::<usize>();
                    all.diff.lines.push(line);
                } else if line.change() != LineChange::Gap {
                    all.diff.omitted += 1;
                }
            }
        }
        all
    }
}

/// Two texts, and how they differ.
pub struct Comparison {
    old: Lines,
    new: Lines,
    blocks: Vec<Block>,
}

/// Consecutive lines of a diff.
enum Block {
    /// Lines that were all kept, added, removed or replaced.
    Lines(DiffOp),
    /// The one line that stands between two hunks.
    Gap,
}

impl Block {
    fn line_count(&self) -> usize {
        match self {
            Self::Gap => 1,
            Self::Lines(kept) if kept.tag() == DiffTag::Equal => kept.new_range().len(),
            Self::Lines(changed) => changed.old_range().len() + changed.new_range().len(),
        }
    }
}

impl Comparison {
    /// Compares two texts, to show the changed lines with a few lines around them.
    pub fn new(old: String, new: String) -> Self {
        let old = Lines::new(old);
        let new = Lines::new(new);
        let algorithm = if old.range().len() + new.range().len() > MAX_INDEXED_LINES {
            Algorithm::RawMyers
        } else {
            Algorithm::Myers
        };
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        let operations =
            capture_diff_deadline(algorithm, &old, old.range(), &new, new.range(), deadline);

        let mut blocks = Vec::new();
        for hunk in group_diff_ops(operations, CONTEXT_LINES) {
            if !blocks.is_empty() {
                blocks.push(Block::Gap);
            }
            blocks.extend(hunk.into_iter().map(Block::Lines));
        }
        Self { old, new, blocks }
    }

    /// Compares a text with itself, to show every line of it.
    pub fn whole(text: String) -> Self {
        let old = Lines::new(text.clone());
        let new = Lines::new(text);
        let all = DiffOp::Equal {
            old_index: 0,
            new_index: 0,
            len: new.range().len(),
        };
        let blocks = vec![Block::Lines(all)];
        Self { old, new, blocks }
    }

    /// Returns how many lines were added, and how many were removed.
    pub fn counts(&self) -> (u32, u32) {
        let mut added = 0;
        let mut removed = 0;
        for block in &self.blocks {
            if let Block::Lines(operation) = block
                && operation.tag() != DiffTag::Equal
            {
                added += operation.new_range().len() as u32;
                removed += operation.old_range().len() as u32;
            }
        }
        (added, removed)
    }

    /// Says whether the texts differ, but only in how their lines end.
    pub fn has_only_new_line_ends(&self) -> bool {
        self.counts() != (0, 0) && are_alike_but_for_line_ends(&self.old, &self.new)
    }

    /// Returns how many pages the diff fills.
    pub fn pages(&self) -> u32 {
        let lines: usize = self.blocks.iter().map(Block::line_count).sum();
        lines.div_ceil(DIFF_LINES) as u32
    }

    /// Returns one page, counted from 0. It is highlighted in the language that `path` suggests.
    pub fn page(&self, number: u32, path: &str) -> Diff {
        let mut lines = self.lines(number as usize * DIFF_LINES, DIFF_LINES, |change| {
            let mut chars_left = MAX_PAGE_LINE_CHARS;
            Some(diff_line(change, &mut chars_left))
        });
        highlight_diff(path, &mut lines);
        Diff { lines, omitted: 0 }
    }

    /// Returns up to `limit` lines, after the first `skip`. It stops early if `render` gives
    /// `None`.
    fn lines(
        &self,
        mut skip: usize,
        limit: usize,
        mut render: impl FnMut(InlineChange<'_, str>) -> Option<DiffLine>,
    ) -> Vec<DiffLine> {
        let mut lines = Vec::new();
        for block in &self.blocks {
            if skip >= block.line_count() {
                skip -= block.line_count();
                continue;
            }

            let room = limit - lines.len();
            let length_with_block = lines.len() + block.line_count() - skip;
            match block {
                Block::Gap => lines.push(DiffLine {
                    change: LineChange::Gap.into(),
                    ..DiffLine::default()
                }),
                Block::Lines(operation) => {
                    let wanted = skip..block.line_count().min(skip + room);
                    self.render_block(operation, wanted, &mut render, &mut lines);
                }
            }
            if lines.len() == limit || lines.len() < length_with_block {
                break;
            }
            skip = 0;
        }
        lines
    }

    /// Adds the `wanted` ones of a block's lines to `lines`, until `render` gives `None`.
    fn render_block(
        &self,
        operation: &DiffOp,
        wanted: Range<usize>,
        render: &mut impl FnMut(InlineChange<'_, str>) -> Option<DiffLine>,
        lines: &mut Vec<DiffLine>,
    ) {
        let (tag, all_old, all_new) = operation.as_tag_tuple();
        // Comparing words takes the whole block. Of a large one, only what is wanted is looked at.
        let compares_words = all_old.len() + all_new.len() <= MAX_WORD_DIFF_LINES;
        let (old_range, new_range, skip) = if compares_words {
            (all_old.clone(), all_new.clone(), wanted.start)
        } else {
            let lines_before_new = if tag == DiffTag::Equal {
                0
            } else {
                all_old.len()
            };
            let new_range = part_of(&all_new, &wanted, lines_before_new);
            (part_of(&all_old, &wanted, 0), new_range, 0)
        };

        let old = Vec::from_iter(self.old.within(old_range.clone()));
        let new = Vec::from_iter(self.new.within(new_range.clone()));
        let mut ends_in_new = OtherEnds::default();
        let mut ends_in_old = OtherEnds::default();
        if tag == DiffTag::Replace {
            ends_in_new = OtherEnds::find(&old, self.new.within(all_new));
            ends_in_old = OtherEnds::find(&new, self.old.within(all_old));
        }

        let diff = TextDiff::from_slices(&old, &new);
        let operation = operation_on_all(tag, old.len(), new.len());
        let changes: Vec<InlineChange<'_, str>> = if compares_words {
            diff.iter_inline_changes(&operation).collect()
        } else {
            diff.iter_changes(&operation).map(Into::into).collect()
        };

        for change in changes.into_iter().skip(skip).take(wanted.len()) {
            let (index, end) = match (change.old_index(), change.new_index()) {
                (_, Some(at)) => (new_range.start + at, ends_in_old.changed_end_of(new[at])),
                (Some(at), None) => (old_range.start + at, ends_in_new.changed_end_of(old[at])),
                (None, None) => continue,
            };
            let Some(mut line) = render(change) else {
                return;
            };
            line.number = index as u32 + 1;
            line.set_end(end);
            lines.push(line);
        }
    }
}

/// Returns those lines of one side of a block that are `wanted`. The block shows `lines_before`
/// others before that side.
fn part_of(side: &Range<usize>, wanted: &Range<usize>, lines_before: usize) -> Range<usize> {
    let index_of = |position: usize| {
        side.end
            .min(side.start + position.saturating_sub(lines_before))
    };
    index_of(wanted.start)..index_of(wanted.end)
}

/// Makes the operation that keeps all of some old lines, or else puts the new ones in their place.
fn operation_on_all(tag: DiffTag, old_len: usize, new_len: usize) -> DiffOp {
    let old_index = 0;
    let new_index = 0;
    match tag {
        DiffTag::Equal => DiffOp::Equal {
            old_index,
            new_index,
            len: new_len,
        },
        DiffTag::Delete => DiffOp::Delete {
            old_index,
            old_len,
            new_index,
        },
        DiffTag::Insert => DiffOp::Insert {
            old_index,
            new_index,
            new_len,
        },
        DiffTag::Replace => DiffOp::Replace {
            old_index,
            old_len,
            new_index,
            new_len,
        },
    }
}

/// Renders one line, cut to `chars_left` characters, and takes its length from `chars_left`.
fn diff_line(change: InlineChange<'_, str>, chars_left: &mut usize) -> DiffLine {
    let mut pieces = Vec::<String>::new();
    for (is_changed, text) in change.iter_strings_lossy() {
        // Changed words stand at odd indexes, and an empty piece keeps it so.
        let is_at_odd_index = !pieces.len().is_multiple_of(2);
        if is_changed != is_at_odd_index {
            pieces.push(String::new());
        }
        pieces.push(shorten(text.trim_end_matches(['\r', '\n']), *chars_left));
        *chars_left = chars_left.saturating_sub(text.chars().count());
        if *chars_left == 0 {
            break;
        }
    }

    let kind = match change.tag() {
        ChangeTag::Equal => LineChange::Same,
        ChangeTag::Insert => LineChange::Added,
        ChangeTag::Delete => LineChange::Removed,
    };
    DiffLine {
        change: kind.into(),
        pieces,
        ..DiffLine::default()
    }
}

#[cfg(test)]
mod tests {
    use protocol::LineEnd;

    use super::*;

    #[test]
    fn a_page_is_highlighted_and_the_pages_add_up_to_the_whole_diff() {
        let new: String = (1..=700)
            .map(|number| format!("let a = {number}; // 好\n"))
            .collect();
        let comparison = Comparison::new("gone\n".to_owned(), new);
        assert_eq!(comparison.pages(), 3);
        assert_eq!(comparison.counts(), (700, 1));

        let mut lines = comparison.page(0, "a.rs").lines;
        for number in 1..4 {
            lines.extend(comparison.page(number, "a").lines);
        }
        let added = &lines[1..];
        assert!(added.iter().map(|line| line.number).eq(1..=700));

        let lengths_and_classes: Vec<(u32, u32)> = added[0]
            .syntax
            .iter()
            .map(|run| (run / 8, run % 8))
            .collect();
        assert_eq!(
            lengths_and_classes,
            [(3, 4), (5, 0), (1, 3), (2, 0), (6, 1)]
        );
    }

    #[test]
    fn the_pages_of_a_large_block_have_each_line_once_with_its_number_and_its_end() {
        let old: String = (1..=800).map(|number| format!("{number}\n")).collect();
        let new = format!("same\n{}", old.replace('\n', "\r\n"));
        let comparison = Comparison::new(format!("same\n{old}"), new);
        assert!(comparison.has_only_new_line_ends());

        let shown: Vec<_> = (0..comparison.pages())
            .flat_map(|page| comparison.page(page, "a").lines)
            .map(|line| (line.change(), line.number, line.end(), line.pieces.concat()))
            .collect();
        let side =
            |change, end| (1..=800).map(move |it: u32| (change, it + 1, end, it.to_string()));
        let mut expected = vec![(LineChange::Same, 1, LineEnd::default(), "same".to_owned())];
        expected.extend(side(LineChange::Removed, LineEnd::Lf));
        expected.extend(side(LineChange::Added, LineEnd::Crlf));
        assert_eq!(shown, expected);
    }

    #[test]
    fn a_long_change_counts_the_lines_that_it_leaves_out() {
        let change = FileChange::new("", &"line\n".repeat(MAX_CHANGE_LINES + 7));
        assert_eq!(change.diff.lines.len(), MAX_CHANGE_LINES);
        assert_eq!(change.diff.omitted, 7);
        assert_eq!(change.lines_added as usize, MAX_CHANGE_LINES + 7);
    }
}
