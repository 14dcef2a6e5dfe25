//! The tools that act on a workspace: files, search, the shell and the web. They know nothing of sessions or models.
//!
//! This crate is internal, and its interface may change in any release.

mod catalog;
mod commands;
mod diff;
mod edit;
mod fetch;
mod jobs;
mod output;
mod read;
mod save;
mod search;
mod shell;
mod syntax;
mod terminal;
mod toolbox;
mod workspace;
mod worktree;

pub use catalog::{SUBJECT_CHARS, definitions, subject};
pub use commands::Commands;
pub use diff::{Comparison, describe_change};
pub use fetch::NetworkPolicy;
pub use jobs::Jobs;
pub use output::Output;
pub use syntax::highlight_code;
pub use terminal::styled;
pub use toolbox::{Fence, Permit, Toolbox};
pub use workspace::Workspace;
pub use worktree::Worktree;

use masks::Masks;
use protocol::{Approval, Detail, ToolFinished, ToolOutcome};

/// How a call went. `detail.output` is for the model, and says what to do about a failure.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub summary: ToolFinished,
    pub detail: Detail,
    /// If this is set, the call stopped before it changed anything, and can be made again once this is allowed.
    pub needs: Option<Approval>,
}

impl Outcome {
    pub fn new(outcome: ToolOutcome, output: String) -> Self {
        let summary = ToolFinished {
            outcome: outcome.into(),
            ..ToolFinished::default()
        };
        Self {
            summary,
            detail: Detail {
                output,
                ..Detail::default()
            },
            needs: None,
        }
    }

    /// The user sees a terminal's colours, and the model no escapes.
    pub fn printed(outcome: ToolOutcome, output: String) -> Self {
        let styled = output.contains('\x1b').then(|| styled(&output));
        let mut outcome = Self::new(
            outcome,
            styled.as_ref().map_or(output, |styled| styled.text.clone()),
        );
        outcome.detail.styled = styled;
        outcome
    }

    /// Hides secrets that were not known when the call began, or that only show once a terminal's escapes are gone.
    pub fn mask(&mut self, masks: &Masks) {
        let masked = masks.apply(&self.detail.output);
        if masked != self.detail.output {
            self.detail.output = masked;
            self.detail.styled = None;
        }
    }

    pub fn needing(approval: Approval) -> Self {
        Self {
            needs: Some(approval),
            ..Self::default()
        }
    }

    pub fn success(output: String) -> Self {
        Self::new(ToolOutcome::Succeeded, output)
    }
}

/// Refuses a command or a call that would pass a mask on as if it were the secret. The error is worded for the model.
pub fn refuse_masks(text: &str) -> Result<(), String> {
    match masks::first_mask(text) {
        Some(mask) => Err(format!(
            "Refused: {mask} stands for a secret that you are not shown, and would be used in its place. Have the command \
             read the value from the file that holds it, or ask the user to fill it in."
        )),
        None => Ok(()),
    }
}
