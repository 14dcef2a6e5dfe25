//! The text that messages carry.

use std::fmt::Display;

use crate::block::Content;
use crate::command::Action;
use crate::{Attachment, Block, Call, Command, Reply};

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

    /// These go back too.
    pub fn attachments(&self) -> &[Attachment] {
        if let Some(Action::Send(message)) = &self.action {
            &message.attachments
        } else {
            &[]
        }
    }
}

impl From<Content> for Block {
    fn from(content: Content) -> Self {
        Self {
            content: Some(content),
            ..Self::default()
        }
    }
}

impl Call {
    /// Reads the arguments with a JSON parser. An error is worded for the model.
    pub fn parse<'a, T, E: Display>(
        &'a self,
        parser: impl FnOnce(&'a str) -> Result<T, E>,
    ) -> Result<T, String> {
        parser(&self.arguments)
            .map_err(|error| format!("Bad arguments for {}: {error}.", self.name))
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

/// Four characters to a token, and 0.7 tokens to a CJK character.
pub fn estimate_tokens(text: &str) -> usize {
    let hundredths = if text.is_ascii() {
        text.len() * 25
    } else {
        text.chars().map(|c| if is_cjk(c) { 70 } else { 25 }).sum()
    };
    hundredths.div_ceil(100)
}

/// Chinese, Japanese or Korean: scripts in which words are not set apart by spaces.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Whether a character can steer a terminal, or turn the text around it round.
fn is_steering(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each such character replaced, and its line ends as LF.
pub fn sanitize(text: &str) -> String {
    text.replace("\r\n", "\n")
        .chars()
        .map(|c| if is_steering(c) { '\u{fffd}' } else { c })
        .collect()
}
