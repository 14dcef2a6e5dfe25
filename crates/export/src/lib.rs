//! Makes a session into a document to share.
//!
//! The session is redacted and masked once, as a `Document`. Each format only draws that.
//!
//! This crate is internal, and its interface may change in any release.

mod builder;
mod document;
mod html;
mod markdown;
mod mask;

use protocol::{Event, Export, ExportFormat, ToolDefinition};

/// The session to export.
pub struct Source<'a> {
    pub title: &'a str,
    /// The whole log, with its details.
    pub events: &'a [Event],
    /// The tools that the host knows. The calls of any other tool are redacted.
    pub tools: &'a [ToolDefinition],
    /// The keys that the host knows, which are masked wherever they appear.
    pub secrets: &'a [String],
}

/// Returns the session in the format and the language that `options` ask for.
pub fn render(source: &Source<'_>, options: Export) -> String {
    let document = builder::build(source, options);
    match options.format() {
        ExportFormat::Markdown => markdown::render(&document),
        ExportFormat::Json => serde_json::to_string_pretty(&document).unwrap_or_default() + "\n",
        ExportFormat::Html => html::render(&document),
    }
}
