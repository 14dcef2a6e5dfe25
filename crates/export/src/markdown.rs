//! Draws an export as Markdown.
//!
//! The program that shows it may render anything. So whatever could run, fetch something or spill
//! into the next entry is put in a code block.

use client::markdown::is_safe_url;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::document::{Document, Entry, EntryKind};

const SPECIAL_CHARACTERS: &str = "\\`*_[]<>&#!|~";

pub(crate) fn render(document: &Document) -> String {
    let title = escape(&document.title);
    let note = &document.note;
    let entries: String = document.transcript.iter().map(render_entry).collect();
    format!("# {title}\n\n{note}\n{entries}")
}

fn render_entry(entry: &Entry) -> String {
    let is_prose = entry.is_markdown()
        || matches!(
            entry.kind,
            EntryKind::User | EntryKind::Steer | EntryKind::Question
        );

    let mut markdown = format!("\n**{}**\n", escape(&entry.heading));
    for part in entry.parts() {
        if is_prose && is_harmless(&part) {
            markdown.push_str(&format!("\n{part}\n"));
        } else {
            markdown.push_str(&code_block(&part));
        }
    }
    markdown
}

/// Says whether `text` can be left as Markdown: it runs and fetches nothing, and has no effect on
/// what follows it.
fn is_harmless(text: &str) -> bool {
    // If the text leaves anything open, such as a code block, that swallows this rule.
    let with_rule = format!("{text}\n\n---");
    let parser = Parser::new_ext(&with_rule, Options::ENABLE_TABLES);

    // A link's definition would count in other entries too.
    if parser.reference_definitions().iter().next().is_some() {
        return false;
    }

    let mut last_event = None;
    for event in parser {
        match &event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                return false;
            }
            Event::Start(Tag::Link { dest_url, .. }) if !is_safe_url(dest_url) => return false,
            _ => last_event = Some(event),
        }
    }
    last_event == Some(Event::Rule)
}

/// Puts `text` between fences that are longer than any run of backticks in it.
fn code_block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("\n{fence}\n{}\n{fence}\n", text.trim_end())
}

fn escape(line: &str) -> String {
    let mut escaped = String::new();
    for c in line.chars() {
        if SPECIAL_CHARACTERS.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_markdown_that_stays_in_its_place_is_kept() {
        assert!(is_harmless(
            "# A\n\n[b](https://b.test) `<b>`\n\n```html\n<img>\n```"
        ));

        for hostile in [
            "<img src=x>",
            "a <b>",
            "![a](https://a.test)",
            "[a](javascript:x)",
            "```\nopen",
            "[a]: https://a.test",
            "<!--",
        ] {
            assert!(!is_harmless(hostile), "{hostile}");
        }
    }

    #[test]
    fn text_cannot_close_its_own_code_block() {
        assert_eq!(code_block("````\n<b>"), "\n`````\n````\n<b>\n`````\n");
    }
}
