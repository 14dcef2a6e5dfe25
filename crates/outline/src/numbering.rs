//! Finds whatever is numbered or has a checkbox, in all the ways that models write those.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::Step;

/// A line that starts with one of these opens a block, and so ends an item's title.
const BLOCK_MARKS: [&str; 5] = ["- ", "* ", "+ ", "```", "> "];
const CHECKBOXES: [&str; 4] = ["[ ] ", "[x] ", "[X] ", "[] "];

/// Returns the items of top-level numbered lists and checklists, and the lines that are numbered
/// in a way that Markdown does not know.
pub(crate) fn listed_items(markdown: &str) -> Vec<Step> {
    let mut finder = ItemFinder {
        markdown,
        items: Vec::new(),
        next_number: None,
        is_in_checklist: false,
    };

    let mut depth = 0_usize;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                match (depth, tag) {
                    (0, Tag::List(first_number)) => finder.start_list(first_number, range.start),
                    (0, Tag::Paragraph | Tag::Heading { .. }) => finder.add_numbered_lines(range),
                    (1, Tag::Item) => finder.add_list_item(range),
                    _ => {}
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }

    finder.items.retain(|item| !item.title.is_empty());
    finder.items
}

struct ItemFinder<'a> {
    markdown: &'a str,
    items: Vec<Step>,
    /// The number of the open list's next item, or `None` if the list has bullets.
    next_number: Option<u64>,
    /// Whether the next item with a checkbox continues a checklist.
    is_in_checklist: bool,
}

impl ItemFinder<'_> {
    fn start_list(&mut self, first_number: Option<u64>, start: usize) {
        self.next_number = first_number;
        // Another kind of bullet starts a new list for Markdown, but not for a reader.
        self.is_in_checklist = self
            .items
            .last()
            .is_some_and(|last| !last.is_numbered && last.range.end == start);
    }

    fn add_list_item(&mut self, range: Range<usize>) {
        let source = &self.markdown[range.clone()];

        if let Some(number) = self.next_number {
            self.items.push(Step {
                range,
                title: item_title(source),
                starts_list: number == 1,
                is_numbered: true,
            });
            self.next_number = Some(number + 1);
        } else if has_checkbox(source) {
            self.items.push(Step {
                range,
                title: item_title(source),
                starts_list: !self.is_in_checklist,
                is_numbered: false,
            });
            self.is_in_checklist = true;
        }
    }

    /// Adds the numbered lines of a paragraph or a heading.
    fn add_numbered_lines(&mut self, range: Range<usize>) {
        let mut start = range.start;
        for line in self.markdown[range].split_inclusive('\n') {
            let end = start + line.len();
            if let Some(numbered) = numbered_line(line) {
                self.items.push(Step {
                    range: start..end,
                    title: numbered.title,
                    starts_list: numbered.number == 1,
                    is_numbered: true,
                });
            }
            start = end;
        }
    }
}

/// Returns a list item's first paragraph on one line. Sub-lists and code under it are detail.
fn item_title(source: &str) -> String {
    let mut lines = source.lines().map(str::trim);
    let mut title = without_marker(lines.next().unwrap_or_default());

    for line in lines {
        let opens_block = BLOCK_MARKS.iter().any(|mark| line.starts_with(mark));
        if line.is_empty() || opens_block || numbered_line(line).is_some() {
            break;
        }
        title.push(' ');
        title.push_str(line);
    }
    title.trim().to_owned()
}

/// Returns an item's first line, without its number, bullet or checkbox.
pub(crate) fn without_marker(line: &str) -> String {
    let title = match numbered_line(line) {
        Some(numbered) => numbered.title,
        None => {
            // The marker is a bullet, or digits and the one character after them.
            let after_digits = line.trim().trim_start_matches(|c: char| c.is_ascii_digit());
            after_digits.get(1..).unwrap_or_default().trim().to_owned()
        }
    };
    after_checkbox(&title).unwrap_or(&title).to_owned()
}

fn has_checkbox(item: &str) -> bool {
    let Some(after_bullet) = item.trim_start().strip_prefix(['-', '*', '+']) else {
        return false;
    };
    after_checkbox(after_bullet.trim_start()).is_some()
}

fn after_checkbox(text: &str) -> Option<&str> {
    let rest = CHECKBOXES
        .into_iter()
        .find_map(|checkbox| text.strip_prefix(checkbox))?;
    Some(rest.trim_start())
}

pub(crate) struct NumberedLine {
    number: u8,
    title: String,
}

/// Reads a line such as "1、改文件", "1.改文件", "**1. Edit**", "## 1. Edit" or "## Step 1: Edit".
pub(crate) fn numbered_line(line: &str) -> Option<NumberedLine> {
    let line = line.trim().trim_start_matches(['#', ' ']);
    let bold = if line.starts_with("**") { "**" } else { "" };
    let line = &line[bold.len()..];

    let after_word = line
        .strip_prefix("Step ")
        .or_else(|| line.strip_prefix("步骤"));
    let (number, title) = match after_word {
        Some(rest) => rest.trim_start().split_once([':', '：', '.'])?,
        None => line.split_once(['.', ')', '、', '．', '）'])?,
    };

    // "1.5 seconds" is a number, not an item.
    if title.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let number = number.parse().ok()?;

    // The bold opens again for the title. If only the number was bold, that leaves an empty pair.
    let title = format!("{bold}{}", title.trim());
    let title = title.trim_start_matches("****").trim().to_owned();
    Some(NumberedLine { number, title })
}
