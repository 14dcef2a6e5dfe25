//! Finds whatever is numbered, in all the ways that models number things.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::Step;

/// The items of top-level numbered lists, and lines that are numbered in a way that Markdown does not know.
pub(crate) fn numbered_items(markdown: &str) -> Vec<Step> {
    let mut items: Vec<Step> = Vec::new();
    let (mut depth, mut number) = (0_usize, None::<u64>);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                match (depth, tag) {
                    (0, Tag::List(first)) => number = first,
                    (0, Tag::Paragraph | Tag::Heading { .. }) => items.extend(numbered_lines(markdown, range)),
                    (1, Tag::Item) if number.is_some() => {
                        items.push(list_item(markdown, range, number == Some(1)));
                        number = number.map(|number| number + 1);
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
    let first = without_number(lines.next().unwrap_or_default());
    let is_block = |line: &str| ["- ", "* ", "+ ", "```", "> "].iter().any(|mark| line.starts_with(mark));
    let rest = lines.take_while(|line| !line.is_empty() && !is_block(line) && after_number(line).is_none());
    let title = std::iter::once(first.as_str()).chain(rest).collect::<Vec<&str>>().join(" ");
    Step { range, title: title.trim().to_owned(), starts_list }
}

/// Finds "1、改文件", "1.改文件", "**1. Edit**", "## 1. Edit" and "## Step 1: Edit".
fn numbered_lines(markdown: &str, range: Range<usize>) -> Vec<Step> {
    let mut start = range.start;
    let lines = markdown[range].split_inclusive('\n').filter_map(|line| {
        let item = after_number(line).map(|(number, title)| Step {
            range: start..start + line.len(),
            title,
            starts_list: number == 1,
        });
        start += line.len();
        item
    });
    lines.collect()
}

pub(crate) fn without_number(line: &str) -> String {
    let of_list_item =
        || line.trim().trim_start_matches(|c: char| c.is_ascii_digit()).get(1..).unwrap_or_default().trim().to_owned();
    after_number(line).map_or_else(of_list_item, |(_, title)| title)
}

/// A line's number, and the rest of it.
pub(crate) fn after_number(line: &str) -> Option<(u8, String)> {
    let line = line.trim().trim_start_matches(['#', ' ']);
    let (bold, line) = line.strip_prefix("**").map_or(("", line), |rest| ("**", rest));
    let named = ["Step ", "步骤"].into_iter().find_map(|word| line.strip_prefix(word));
    let (number, title) = match named {
        Some(rest) => rest.trim_start().split_once([':', '：', '.'])?,
        None => line.split_once(['.', ')', '、', '．', '）'])?,
    };
    // "1.5 seconds" is a number, not an item.
    let number = number.parse().ok().filter(|_| !title.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((number, format!("{bold}{}", title.trim()).trim_start_matches("****").trim().to_owned()))
}
