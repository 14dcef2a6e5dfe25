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
pub use fetch::Reachable;
pub use jobs::Jobs;
pub use output::Output;
pub use syntax::highlight_code;
pub use terminal::styled;
pub use toolbox::{Fence, Permit, Toolbox};
pub use workspace::Workspace;
pub use worktree::Worktree;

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
        let summary = ToolFinished { outcome: outcome.into(), ..ToolFinished::default() };
        Self { summary, detail: Detail { output, ..Detail::default() }, needs: None }
    }

    /// The user sees a terminal's colours, and the model no escapes.
    pub fn printed(outcome: ToolOutcome, output: String) -> Self {
        let styled = output.contains('\x1b').then(|| styled(&output));
        let mut outcome = Self::new(outcome, styled.as_ref().map_or(output, |styled| styled.text.clone()));
        outcome.detail.styled = styled;
        outcome
    }

    pub fn needing(approval: Approval) -> Self {
        Self { needs: Some(approval), ..Self::default() }
    }

    pub fn success(output: String) -> Self {
        Self::new(ToolOutcome::Succeeded, output)
    }
}
