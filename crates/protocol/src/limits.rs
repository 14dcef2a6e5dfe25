//! The sizes that both ends of a connection must agree on.

use crate::{Reason, Refusal};

/// A message, a decision's input or a context item.
pub const MESSAGE_BYTES: usize = 1 << 20;
/// Queued rows and pending steers in one session.
pub const QUEUE_ROWS: usize = 200;
/// A plan's files, and the files that one list of changes names.
pub const FILES: usize = 1000;
/// A plan's checks.
pub const CHECKS: usize = 50;
/// One WebSocket message: a Noise message and its wrappers.
pub const FRAME_BYTES: usize = 66_000;
/// A reassembled `ClientMessage`.
pub const CLIENT_MESSAGE_BYTES: usize = 2 << 20;
/// A reassembled `HostMessage`. The largest is a snapshot with a full inbox.
pub const HOST_MESSAGE_BYTES: usize = 64 << 20;

/// Refuses text that is blank or longer than [`MESSAGE_BYTES`].
pub fn check_message(text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        return Err(Refusal::new(Reason::EmptyMessage, "The message is empty. Write something first."));
    }
    check_size(text)
}

/// Refuses text that is longer than [`MESSAGE_BYTES`].
pub fn check_size(text: &str) -> Result<(), Refusal> {
    if text.len() > MESSAGE_BYTES {
        let message = format!(
            "The message is {} bytes, and the limit is 1 MB. Save it as a file in the workspace and name that file.",
            text.len()
        );
        return Err(Refusal::new(Reason::TooLarge, message));
    }
    Ok(())
}
