//! What the model is sent: the system prompt, its history and its tools, fitted to its window.

pub(crate) mod compaction;
mod history;
mod offer;
mod outside_prompt;
mod prompt;
mod summary;
mod window;

pub use history::History;
pub use offer::ToolOffer;
pub use outside_prompt::{ONLY_PLAN, OutsidePrompt};
pub use prompt::{PromptFacts, system_prompt};
pub use summary::{SUMMARY_PROMPT, Split};
pub use window::{Window, read_on, request_tokens};
