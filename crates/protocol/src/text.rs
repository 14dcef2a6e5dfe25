//! The text that messages carry.

use std::fmt::Display;

use crate::block::Content;
use crate::command::Action;
use crate::{Block, Call, Command, Reply};

/// At most `limit` characters of `text`, ending in an ellipsis if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

impl Command {
    /// What the user wrote for this command. It must go back to them if the command is refused.
    pub fn written_text(&self) -> &str {
        match &self.action {
            Some(Action::Send(message)) => &message.text,
            Some(Action::DecidePlan(decision)) => &decision.input,
            Some(Action::DecideAsk(decision)) => &decision.input,
            Some(Action::Edit(edit)) => &edit.text,
            _ => "",
        }
    }
}

impl From<Content> for Block {
    fn from(content: Content) -> Self {
        Self { content: Some(content), ..Self::default() }
    }
}

impl Call {
    /// Reads the arguments with a JSON parser. An error is worded for the model.
    pub fn parse<'a, T, E: Display>(&'a self, parser: impl FnOnce(&'a str) -> Result<T, E>) -> Result<T, String> {
        parser(&self.arguments).map_err(|error| format!("Bad arguments for {}: {error}.", self.name))
    }
}

impl Reply {
    /// The answer, without reasoning or calls.
    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match &block.content {
            Some(Content::Text(text)) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(|block| match &block.content {
            Some(Content::Call(call)) => Some(call),
            _ => None,
        })
    }
}
