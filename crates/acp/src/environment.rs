//! What the host gives an agent whose process it has started.

use std::path::Path;
use std::sync::Arc;

use masks::Masks;
use sandbox::Sandbox;

use crate::HostTools;

/// Returns the masks as they are now. An agent may refresh its login at any time.
pub type CurrentMasks = Arc<dyn Fn() -> Masks + Send + Sync>;

/// Where an agent runs, and what it is given.
pub struct Environment<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: &'a Path,
    /// Whether its process is in the sandbox.
    pub is_confined: bool,
    pub tools: HostTools,
    /// The values to mask in the errors that it prints.
    pub secrets: Vec<String>,
    /// The tokens that it can read, which are masked in all that it sends.
    pub masks: CurrentMasks,
}
