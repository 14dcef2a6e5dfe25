//! Turns a model's Markdown into HTML that is safe to put in the page: it can run nothing and
//! fetch nothing.
//!
//! `source.rs` reads the text, this file splits it into top-level blocks, and `render.rs` makes
//! each of them safe. Formulas and diagrams come out as their source, for `figures` to draw.

mod autolink;
mod direction;
mod emphasis;
mod formulas;
mod render;
mod source;
mod verbatim;

use std::sync::Arc;

use pulldown_cmark::{Event, Tag, TagEnd};

pub use self::render::is_safe_url;
use self::render::render;

/// Browsers give up on very deep trees, so anything deeper than this is flattened.
const MAX_DEPTH: usize = 32;

/// While a reply streams, more text changes only this many of its last blocks.
pub const OPEN_BLOCKS: usize = 2;

/// A top-level block, such as a paragraph or a whole list.
struct Block {
    /// Its offset in the Markdown.
    start: usize,
    html: Arc<str>,
    kind: BlockKind,
}

#[derive(Clone, Copy, PartialEq)]
enum BlockKind {
    Heading,
    Paragraph,
    NumberedList,
    Other,
}

/// The top-level blocks of a streaming reply. Finished blocks are frozen, and only the open tail
/// is parsed again.
#[derive(Default)]
pub struct Blocks {
    frozen: Vec<Arc<str>>,
    /// The Markdown that `frozen` was made from.
    frozen_text: String,
}

impl Blocks {
    /// Takes the whole text so far, and returns the HTML of each of its blocks.
    pub fn update(&mut self, text: &str) -> Vec<Arc<str>> {
        // A retry starts the text again.
        if !text.starts_with(&self.frozen_text) {
            *self = Self::default();
        }
        let tail = &text[self.frozen_text.len()..];
        let mut blocks = parse(tail);

        // Until a block's first line is whole, it may yet turn out to continue the block before it.
        let has_whole_first_line = |block: &Block| tail[block.start..].contains('\n');
        let first_open = blocks.iter().rposition(has_whole_first_line).unwrap_or(0);
        if first_open > 0 {
            let finished_text = &tail[..blocks[first_open].start];
            let line_start = finished_text.rfind('\n').map_or(0, |newline| newline + 1);
            self.frozen_text.push_str(&tail[..line_start]);
            self.frozen
                .extend(blocks.drain(..first_open).map(|block| block.html));
        }

        let open = blocks.into_iter().map(|block| block.html);
        self.frozen.iter().cloned().chain(open).collect()
    }
}

/// Returns the HTML of each top-level block.
pub fn blocks(text: &str) -> Vec<Arc<str>> {
    parse(text).into_iter().map(|block| block.html).collect()
}

/// Returns the HTML of the whole text.
pub fn to_html(text: &str) -> String {
    blocks(text).concat()
}

/// Returns the text's words on one line, with no markup.
pub fn to_text(text: &str) -> String {
    let mut line = String::new();
    source::read(text, &mut |event, _| match event {
        Event::Text(words)
        | Event::Code(words)
        | Event::InlineMath(words)
        | Event::InlineHtml(words)
        | Event::Html(words) => line.push_str(&words),
        Event::DisplayMath(latex) => line.push_str(&latex.replace('\n', " ")),
        Event::Start(_) | Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link) => {}
        _ => line.push(' '),
    });
    line.trim().to_owned()
}

/// Returns the HTML of what a plan says before its steps.
pub fn preface(plan: &str) -> String {
    parse(plan)
        .iter()
        .take_while(|block| block.kind != BlockKind::NumberedList)
        .map(|block| &*block.html)
        .collect()
}

/// Returns the HTML of a plan's title, and of the paragraph that follows it.
pub fn opening(plan: &str) -> String {
    let mut blocks = parse(plan).into_iter().peekable();
    let title = blocks.next_if(|block| block.kind == BlockKind::Heading);
    let paragraph = blocks.next_if(|block| block.kind == BlockKind::Paragraph);
    let opening = title.iter().chain(&paragraph);
    opening.map(|block| &*block.html).collect()
}

fn parse(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut events = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;

    source::read(text, &mut |event, offset| {
        let event = event.into_static();
        if depth == 0 {
            start = offset;
        }

        match event {
            Event::Start(_) => {
                depth += 1;
                if depth <= MAX_DEPTH {
                    events.push(event);
                }
            }
            Event::End(_) => {
                if depth <= MAX_DEPTH {
                    events.push(event);
                }
                depth -= 1;
            }
            _ => events.push(event),
        }

        if depth == 0 {
            let kind = match events.first() {
                Some(Event::Start(Tag::Heading { .. })) => BlockKind::Heading,
                Some(Event::Start(Tag::Paragraph)) => BlockKind::Paragraph,
                Some(Event::Start(Tag::List(Some(_)))) => BlockKind::NumberedList,
                _ => BlockKind::Other,
            };
            let html = render(events.drain(..)).into();
            blocks.push(Block { start, html, kind });
        }
    });
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_markdown_stays_text() {
        let link = "<a target=\"_blank\" rel=\"noopener noreferrer\" href=";
        for (markdown, html) in [
            (
                "a <img src=x onerror=alert(1)>",
                "a &lt;img src=x onerror=alert(1)&gt;".to_owned(),
            ),
            (
                "<script>alert(1)</script>",
                "&lt;script&gt;alert(1)&lt;/script&gt;".to_owned(),
            ),
            (
                "[a](javascript:alert(1)) [b](JaVa&#83;cript:x) [c](data:text/html,x) [d](//x.test)",
                "a b c d".to_owned(),
            ),
            ("<javascript:alert(1)>", "javascript:alert(1)".to_owned()),
            (
                "(见https://x.test/a_b?c&d). `http://y`",
                format!(
                    "(见{link}\"https://x.test/a_b?c&amp;d\">https://x.test/a_b?c&amp;d</a>). <code>http://y</code>"
                ),
            ),
            (
                "![cat](https://x.test/a.png)",
                format!("{link}\"https://x.test/a.png\">cat</a>"),
            ),
            (
                "[![cat](https://x.test/a.png)](http://y.test)",
                format!("{link}\"http://y.test\">cat</a>"),
            ),
        ] {
            assert_eq!(to_html(markdown), format!("<p>{html}</p>\n"));
        }
    }

    #[test]
    fn a_plans_opening_is_its_title_and_first_paragraph() {
        let long = "# Title\n\nWhy.\n\nMore.\n\n## Background\n\n- a\n\n1. Step";
        assert_eq!(opening(long), to_html("# Title\n\nWhy."));
        assert_eq!(opening("# Title\n\n1. Step\n\nEnd."), to_html("# Title"));
        assert_eq!(opening("1. Step"), "");
    }

    #[test]
    fn streaming_in_any_pieces_ends_like_parsing_the_whole() {
        let text = "# T\n\nOne\ntwo\n===\n\n1. a\n\n2. b\n\n   more\n\n```rust\nfn a() {}\n\n```\n\n    code\n\n| a |\n|--:|\n| 好 |\n\n**注意：**先 \\(a*b\\)\n\n$$\na\n=\n- b\n# c\n$$\n\n---\nEnd";
        let mut streaming = Blocks::default();
        for (end, _) in text.char_indices() {
            let so_far = &text[..end];
            let expected = blocks(so_far);
            assert_eq!(streaming.update(so_far), expected, "{so_far}");
            assert!(expected.len() <= streaming.frozen.len() + OPEN_BLOCKS);
        }
        assert!(streaming.frozen.len() >= 5);
        assert_eq!(streaming.update("A retry"), blocks("A retry"));
    }

    #[test]
    fn deep_nesting_is_flattened() {
        let html = to_html(&format!("{} x", ">".repeat(10_000)));
        assert_eq!(html.matches("<blockquote>").count(), MAX_DEPTH);
    }

    #[test]
    fn a_preface_ends_at_the_steps() {
        assert_eq!(
            preface("# T\n\nWhy.\n\n1. a\n\nAfter."),
            "<h2>T</h2>\n<p>Why.</p>\n"
        );
    }
}
