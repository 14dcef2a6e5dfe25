//! Markdown from a model, as HTML that is safe to put in the page: it can run nothing and fetch nothing.

use std::sync::Arc;

use pulldown_cmark::{
    Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream, html,
};

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);
/// Browsers give up on very deep trees. Anything deeper is flattened.
const DEPTH: usize = 32;
/// More text changes none but this many of the last blocks.
pub const OPEN_BLOCKS: usize = 2;

struct Block {
    start: usize,
    html: Arc<str>,
    is_numbered_list: bool,
}

/// A reply's top-level blocks. While it streams, finished blocks are frozen and only the open tail is parsed again.
#[derive(Default)]
pub struct Blocks {
    frozen: Vec<Arc<str>>,
    frozen_text: String,
}

impl Blocks {
    pub fn update(&mut self, text: &str) -> Vec<Arc<str>> {
        if !text.starts_with(&self.frozen_text) {
            *self = Self::default();
        }
        let tail = &text[self.frozen_text.len()..];
        let mut blocks = parse(tail);
        // Until a block's first line is whole, it may yet turn out to continue the block before it.
        let open = blocks
            .iter()
            .rposition(|block| tail[block.start..].contains('\n'))
            .unwrap_or(0);
        if open > 0 {
            let line_start = tail[..blocks[open].start]
                .rfind('\n')
                .map_or(0, |at| at + 1);
            self.frozen_text.push_str(&tail[..line_start]);
            self.frozen
                .extend(blocks.drain(..open).map(|block| block.html));
        }
        self.frozen
            .iter()
            .cloned()
            .chain(blocks.into_iter().map(|block| block.html))
            .collect()
    }
}

pub fn blocks(text: &str) -> Vec<Arc<str>> {
    parse(text).into_iter().map(|block| block.html).collect()
}

pub fn to_html(text: &str) -> String {
    blocks(text).concat()
}

/// Its words on one line, with no markup.
pub fn to_text(text: &str) -> String {
    let words = Parser::new_ext(text, OPTIONS).map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) | Event::Html(text) => text,
        Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link) | Event::Start(_) => "".into(),
        _ => " ".into(),
    });
    words
        .fold(String::new(), |line, words| line + &words)
        .trim()
        .to_owned()
}

/// What a plan says before its steps.
pub fn preface(plan: &str) -> String {
    let blocks = parse(plan);
    blocks
        .iter()
        .take_while(|block| !block.is_numbered_list)
        .map(|block| &*block.html)
        .collect()
}

fn parse(text: &str) -> Vec<Block> {
    let (mut blocks, mut events, mut start, mut depth) = (Vec::new(), Vec::new(), 0, 0_usize);
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        if depth == 0 {
            start = range.start;
        }
        depth += usize::from(matches!(event, Event::Start(_)));
        let is_too_deep = depth > DEPTH && matches!(event, Event::Start(_) | Event::End(_));
        depth -= usize::from(matches!(event, Event::End(_)));
        if !is_too_deep {
            events.push(event);
        }
        if depth == 0 {
            let is_numbered_list = matches!(events.first(), Some(Event::Start(Tag::List(Some(_)))));
            blocks.push(Block {
                start,
                html: render(events.drain(..)).into(),
                is_numbered_list,
            });
        }
    }
    blocks
}

fn render<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    // For each open link or image: whether it was kept as a link.
    let mut links: Vec<bool> = Vec::new();
    let safe = with_bare_links(events)
        .into_iter()
        .filter_map(|event| match event {
            Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
            Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
            // An image would be fetched unasked, which can leak what the model has read. It becomes a link.
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    title,
                    id,
                },
            ) => {
                let is_kept = !links.contains(&true)
                    && (link_type == LinkType::Email || is_safe_url(&dest_url));
                links.push(is_kept);
                is_kept.then_some(Event::Start(Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                links.pop()?.then_some(Event::End(TagEnd::Link))
            }
            Event::Start(Tag::Heading { level, .. }) => Some(Event::Start(Tag::Heading {
                level: below_page_title(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            })),
            Event::End(TagEnd::Heading(level)) => {
                Some(Event::End(TagEnd::Heading(below_page_title(level))))
            }
            event => Some(event),
        });
    let mut output = String::new();
    html::push_html(&mut output, safe);
    // Text never holds a bare `<`, so these can only match markup. The page's policy forbids inline styles.
    output
        .replace(
            "<a href=",
            "<a target=\"_blank\" rel=\"noopener noreferrer\" href=",
        )
        // What scrolls must be reachable by keyboard, and a box to tick needs a name.
        .replace("<pre>", "<pre tabindex=\"0\">")
        .replace("<table>", "<table tabindex=\"0\">")
        .replace(
            "<input disabled=\"\" type=\"checkbox\" checked",
            "<input aria-label=\"[x]\" disabled type=\"checkbox\" checked",
        )
        .replace("<input disabled=\"\"", "<input aria-label=\"[ ]\" disabled")
        .replace("<th style=\"text-align: ", "<th class=\"align-")
        .replace("<td style=\"text-align: ", "<td class=\"align-")
}

/// As on GitHub, an address in running text is a link.
fn with_bare_links<'a>(events: impl Iterator<Item = Event<'a>>) -> Vec<Event<'a>> {
    let (mut linked, mut is_code) = (Vec::new(), false);
    for event in TextMergeStream::new(events) {
        is_code = matches!(event, Event::Start(Tag::CodeBlock(_)))
            || (is_code && matches!(event, Event::Text(_)));
        let (Event::Text(text), false) = (&event, is_code) else {
            linked.push(event);
            continue;
        };
        let (mut done, own) = (0, |text: &str| text.to_owned().into());
        for (start, _) in text.match_indices("http").filter(|(at, _)| {
            ["http://", "https://"]
                .iter()
                .any(|it| text[*at..].starts_with(it))
        }) {
            if start >= done {
                let word = text[start..]
                    .split(|c: char| !c.is_ascii_graphic() || "<>\"".contains(c))
                    .next()
                    .unwrap_or_default();
                let url = word.trim_end_matches(|c: char| {
                    ".,;:!?'".contains(c) || (c == ')' && !word.contains('('))
                });
                let link = Tag::Link {
                    link_type: LinkType::Autolink,
                    dest_url: own(url),
                    title: "".into(),
                    id: "".into(),
                };
                linked.extend([
                    Event::Text(own(&text[done..start])),
                    Event::Start(link),
                    Event::Text(own(url)),
                    Event::End(TagEnd::Link),
                ]);
                done = start + url.len();
            }
        }
        linked.push(Event::Text(own(&text[done..])));
    }
    linked
}

pub fn is_safe_url(url: &str) -> bool {
    url.split_once(':').is_some_and(|(scheme, _)| {
        ["http", "https", "mailto"]
            .iter()
            .any(|safe| scheme.eq_ignore_ascii_case(safe))
    })
}

fn below_page_title(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 1).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn g2_hostile_markdown_stays_text() {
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
    fn streaming_in_any_pieces_ends_like_parsing_the_whole() {
        let text = "# T\n\nOne\ntwo\n===\n\n1. a\n\n2. b\n\n   more\n\n```rust\nfn a() {}\n\n```\n\n    code\n\n| a |\n|--:|\n| 好 |\n\n---\nEnd";
        let mut streaming = Blocks::default();
        for (end, _) in text.char_indices() {
            assert_eq!(
                streaming.update(&text[..end]),
                blocks(&text[..end]),
                "{}",
                &text[..end]
            );
            assert!(blocks(&text[..end]).len() <= streaming.frozen.len() + OPEN_BLOCKS);
        }
        assert!(streaming.frozen.len() >= 5);
        assert_eq!(streaming.update("A retry"), blocks("A retry"));
    }

    #[test]
    fn deep_nesting_is_flattened() {
        assert_eq!(
            to_html(&format!("{} x", ">".repeat(10_000)))
                .matches("<blockquote>")
                .count(),
            DEPTH
        );
    }

    #[test]
    fn a_preface_ends_at_the_steps() {
        assert_eq!(
            preface("# T\n\nWhy.\n\n1. a\n\nAfter."),
            "<h2>T</h2>\n<p>Why.</p>\n"
        );
    }
}
