//! How a call ends.

use std::error::Error;

use masks::Masks;
use protocol::{Approval, Detail, ToolFinished, ToolOutcome};
use workspace::styled;

/// How a call has ended.
#[derive(Debug)]
pub enum Ending {
    Finished(Outcome),
    /// The call has stopped before it changed anything. It can be made again once the user has
    /// allowed this.
    NeedsApproval(Approval),
}

/// A call's result.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The part that is logged as an event, and that every client gets.
    pub summary: ToolFinished,
    /// The bulky part. Its `output` is what the model reads.
    pub detail: Detail,
}

impl Outcome {
    pub fn new(outcome: ToolOutcome, output: String) -> Self {
        Self {
            summary: ToolFinished {
                outcome: outcome.into(),
                ..ToolFinished::default()
            },
            detail: Detail {
                output,
                ..Detail::default()
            },
        }
    }

    pub fn success(output: String) -> Self {
        Self::new(ToolOutcome::Succeeded, output)
    }

    /// Makes the result of a program's output. The user sees its colours, and the model no escapes.
    pub fn printed(outcome: ToolOutcome, output: String) -> Self {
        if !output.contains('\x1b') {
            return Self::new(outcome, output);
        }
        let styled = styled(&output);
        let mut outcome = Self::new(outcome, styled.text.clone());
        outcome.detail.styled = Some(styled);
        outcome
    }

    /// Hides secrets that were not known when the call began, or that only show once a terminal's
    /// escapes are gone.
    pub fn mask(&mut self, masks: &Masks) {
        let masked = masks.apply(&self.detail.output);
        if masked != self.detail.output {
            self.detail.output = masked;
            self.detail.styled = None;
        }
    }
}

/// Why a tool has stopped short. `?` makes one of any error.
#[derive(Debug)]
pub enum ToolError {
    /// The error's text is the call's result, so it should tell the model what to do instead.
    Failed(Box<dyn Error + Send + Sync>),
    NeedsApproval(Box<Approval>),
}

impl<E: Error + Send + Sync + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::Failed(Box::new(error))
    }
}

/// The model has used a mask as if it were the secret that it stands for.
#[derive(Debug, thiserror::Error)]
#[error(
    "Refused: {0} stands for a secret that you are not shown, and would be used in its place. Have \
     the command read the value from the file that holds it, or ask the user to fill it in."
)]
pub(crate) struct MaskUsed(String);

/// Refuses a command or a call that would pass a mask on to a program.
pub(crate) fn refuse_masks(text: &str) -> Result<(), MaskUsed> {
    match masks::first_mask(text) {
        Some(mask) => Err(MaskUsed(mask.to_string())),
        None => Ok(()),
    }
}
