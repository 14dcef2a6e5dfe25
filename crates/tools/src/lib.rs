//! The tools that act on a workspace: files, search and the shell. They know nothing of sessions or models.
//!
//! This crate is internal, and its interface may change in any release.

mod catalog;
mod diff;
mod edit;
mod jobs;
mod output;
mod process;
mod read;
mod search;
mod shell;
mod workspace;

pub use catalog::{Toolbox, definitions, subject};
pub use jobs::Jobs;
pub use workspace::Workspace;

use protocol::{Detail, ToolFinished, ToolOutcome};

/// How a call went. `detail.output` is for the model, and says what to do about a failure.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub summary: ToolFinished,
    pub detail: Detail,
}

impl Outcome {
    fn new(outcome: ToolOutcome, output: String) -> Self {
        let summary = ToolFinished { outcome: outcome.into(), ..ToolFinished::default() };
        Self { summary, detail: Detail { output, ..Detail::default() } }
    }

    fn success(output: String) -> Self {
        Self::new(ToolOutcome::Succeeded, output)
    }
}
