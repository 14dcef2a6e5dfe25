//! An export as Markdown. Its reader may render anything, so whatever could run, fetch or spill over is fenced.

use client::markdown::is_safe_url;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::document::{Document, Entry};

pub(crate) fn render(document: &Document) -> String {
    let entries: String = document.transcript.iter().map(entry).collect();
    format!(
        "# {}\n\n{}\n{entries}",
        escaped(&document.title),
        document.note
    )
}

fn entry(entry: &Entry) -> String {
    let may_be_prose = entry.is_markdown() || matches!(entry.kind, "user" | "steer" | "question");
    let part = |text: String| {
        if may_be_prose && is_harmless(&text) {
            format!("\n{text}\n")
        } else {
            fenced(&text)
        }
    };
    format!(
        "\n**{}**\n{}",
        escaped(&entry.heading),
        entry.parts().map(part).collect::<String>()
    )
}

fn is_harmless(text: &str) -> bool {
    // An open fence would swallow the rule, and a definition would count in other messages too.
    let closed = format!("{text}\n\n---");
    let parser = Parser::new_ext(&closed, Options::ENABLE_TABLES);
    let has_definitions = parser.reference_definitions().iter().next().is_some();
    let mut last = None;
    for event in parser {
        match &event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                return false;
            }
            Event::Start(Tag::Link { dest_url, .. }) if !is_safe_url(dest_url) => return false,
            _ => last = Some(event),
        }
    }
    !has_definitions && last == Some(Event::Rule)
}

fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n{fence}\n{}\n{fence}\n", text.trim_end())
}

fn escaped(line: &str) -> String {
    line.chars()
        .flat_map(|c| {
            "\\`*_[]<>&#!|~"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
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
        assert_eq!(fenced("````\n<b>"), "\n`````\n````\n<b>\n`````\n");
    }
}
