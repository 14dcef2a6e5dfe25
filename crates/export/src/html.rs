//! An export as one page that has no script and fetches nothing.

use client::markdown::to_html;
use pulldown_cmark_escape::escape_html;

use crate::document::{Document, Entry};

pub(crate) fn render(
    Document {
        title,
        note,
        language,
        transcript,
        ..
    }: &Document,
) -> String {
    let (title, note, entries) = (
        escaped(title),
        escaped(note),
        transcript.iter().map(entry).collect::<String>(),
    );
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        language = language,
        title = title,
        note = note,
        entries = entries
    )
}

fn entry(entry: &Entry) -> String {
    let (kind, heading) = (entry.kind, escaped(&entry.heading));
    let part = |text: String| {
        if entry.is_markdown() {
            to_html(&text)
        } else {
            format!("<pre>{}</pre>", escaped(&text))
        }
    };
    match (kind, entry.parts().map(part).collect::<String>()) {
        ("tool" | "context", parts) if !parts.is_empty() => {
            format!("<details><summary>{heading}</summary>{parts}</details>\n")
        }
        (_, parts) => {
            format!("<section class=\"{kind}\"><small>{heading}</small>{parts}</section>\n")
        }
    }
}

fn escaped(text: &str) -> String {
    let mut html = String::new();
    let _ = escape_html(&mut html, text);
    html
}
