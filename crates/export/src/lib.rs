//! A session as a document to share. It is redacted and masked once, as a `Document`, and each format only draws that.
//!
//! This crate is internal, and its interface may change in any release.

mod document;
mod html;
mod markdown;
mod mask;

use protocol::{Event, Export, ExportFormat, ToolDefinition};

use crate::document::Document;

pub struct Source<'a> {
    pub title: &'a str,
    /// The whole log, with its details.
    pub events: &'a [Event],
    /// A tool that is not among these is redacted.
    pub tools: &'a [ToolDefinition],
    pub secrets: &'a [String],
}

pub fn render(source: &Source<'_>, export: Export) -> String {
    let document = Document::new(source, export);
    match export.format() {
        ExportFormat::Markdown => markdown::render(&document),
        ExportFormat::Json => serde_json::to_string_pretty(&document).unwrap_or_default() + "\n",
        ExportFormat::Html => html::render(&document),
    }
}
