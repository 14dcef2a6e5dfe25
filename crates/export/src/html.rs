//! Draws an export as one page that has no script and fetches nothing.

use client::markdown::to_html;
use i18n::Language;
use pulldown_cmark_escape::escape_html;

use crate::document::{Document, Entry, EntryKind};

pub(crate) fn render(document: &Document) -> String {
    let language = match document.language {
        Language::English => "en",
        Language::Chinese => "zh-Hans",
    };
    let entries: String = document.transcript.iter().map(render_entry).collect();

    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        language = language,
        title = escape(&document.title),
        note = escape(&document.note),
        entries = entries,
    )
}

fn render_entry(entry: &Entry) -> String {
    let mut content = String::new();
    for part in entry.parts() {
        if entry.is_markdown() {
            content.push_str(&to_html(&part));
        } else {
            content.push_str(&format!("<pre>{}</pre>", escape(&part)));
        }
    }

    let kind = entry.kind;
    let heading = escape(&entry.heading);
    let is_folded = matches!(kind, EntryKind::Tool | EntryKind::Context) && !content.is_empty();
    if is_folded {
        format!("<details><summary>{heading}</summary>{content}</details>\n")
    } else {
        format!("<section class=\"{kind}\"><small>{heading}</small>{content}</section>\n")
    }
}

fn escape(text: &str) -> String {
    let mut html = String::new();
    // Writing to a string cannot fail.
    let _ = escape_html(&mut html, text);
    html
}
