//! Finds whatever is numbered or has a checkbox, in all the ways that models write those.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::Step;

/// The items of top-level numbered lists and checklists, and lines that are numbered in a way that Markdown does not know.
pub(crate) fn listed_items(markdown: &str) -> Vec<Step> {
    let mut items: Vec<Step> = Vec::new();
    let (mut depth, mut number, mut is_in_checklist) = (0_usize, None::<u64>, false);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                match (depth, tag) {
                    (0, Tag::List(first)) => {
                        // Another kind of bullet starts a new list for Markdown, but not for a reader.
                        is_in_checklist = items
                            .last()
                            .is_some_and(|last| !last.is_numbered && last.range.end == range.start);
                        number = first;
                    }
                    (0, Tag::Paragraph | Tag::Heading { .. }) => {
                        items.extend(numbered_lines(markdown, range))
                    }
                    (1, Tag::Item) if number.is_some() => {
                        items.push(list_item(markdown, range, number == Some(1)));
                        number = number.map(|number| number + 1);
                    }
                    (1, Tag::Item)
                        if after_bullet(&markdown[range.clone()])
                            .and_then(after_checkbox)
                            .is_some() =>
                    {
                        items.push(Step {
                            is_numbered: false,
                            ..list_item(markdown, range, !is_in_checklist)
                        });
                        is_in_checklist = true;
                    }
                    _ => {}
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    items.retain(|item| !item.title.is_empty());
    items
}

/// An item's title is its first paragraph. Sub-lists and code under it are detail.
fn list_item(markdown: &str, range: Range<usize>, starts_list: bool) -> Step {
    let mut lines = markdown[range.clone()].lines().map(str::trim);
    let first = without_marker(lines.next().unwrap_or_default());
    let is_block = |line: &str| {
        ["- ", "* ", "+ ", "```", "> "]
            .iter()
            .any(|mark| line.starts_with(mark))
    };
    let rest = lines
        .take_while(|line| !line.is_empty() && !is_block(line) && after_number(line).is_none());
    let title = std::iter::once(first.as_str())
        .chain(rest)
        .collect::<Vec<&str>>()
        .join(" ");
    Step {
        range,
        title: title.trim().to_owned(),
        starts_list,
        is_numbered: true,
    }
}

/// Finds "1、改文件", "1.改文件", "**1. Edit**", "## 1. Edit" and "## Step 1: Edit".
fn numbered_lines(markdown: &str, range: Range<usize>) -> Vec<Step> {
    let mut start = range.start;
    let lines = markdown[range].split_inclusive('\n').filter_map(|line| {
        let item = after_number(line).map(|(number, title)| Step {
            range: start..start + line.len(),
            title,
            starts_list: number == 1,
            is_numbered: true,
        });
        start += line.len();
        item
    });
    lines.collect()
}

/// An item's first line, with no number, bullet or checkbox.
pub(crate) fn without_marker(line: &str) -> String {
    let of_list_item = || {
        line.trim()
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .get(1..)
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    let title = after_number(line).map_or_else(of_list_item, |(_, title)| title);
    after_checkbox(&title).unwrap_or(&title).to_owned()
}

fn after_bullet(item: &str) -> Option<&str> {
    item.trim_start()
        .strip_prefix(['-', '*', '+'])
        .map(str::trim_start)
}

fn after_checkbox(text: &str) -> Option<&str> {
    ["[ ] ", "[x] ", "[X] ", "[] "]
        .into_iter()
        .find_map(|checkbox| text.strip_prefix(checkbox))
        .map(str::trim_start)
}

/// A line's number, and the rest of it.
pub(crate) fn after_number(line: &str) -> Option<(u8, String)> {
    let line = line.trim().trim_start_matches(['#', ' ']);
    let (bold, line) = line
        .strip_prefix("**")
        .map_or(("", line), |rest| ("**", rest));
    let named = ["Step ", "步骤"]
        .into_iter()
        .find_map(|word| line.strip_prefix(word));
    let (number, title) = match named {
        Some(rest) => rest.trim_start().split_once([':', '：', '.'])?,
        None => line.split_once(['.', ')', '、', '．', '）'])?,
    };
    // "1.5 seconds" is a number, not an item.
    let number = number
        .parse()
        .ok()
        .filter(|_| !title.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((
        number,
        format!("{bold}{}", title.trim())
            .trim_start_matches("****")
            .trim()
            .to_owned(),
    ))
}
