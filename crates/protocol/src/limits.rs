//! Holds the sizes that both ends of a connection must agree on, and the checks against them.

use crate::{Attachment, Reason, Refusal, Verdict};

/// The largest message, decision's input or context item.
pub const MESSAGE_BYTES: usize = 1 << 20;

/// The most queued rows and pending steers that one session holds.
pub const QUEUE_ROWS: usize = 200;

/// The most files that a plan, or one list of changes, names.
pub const FILES: usize = 1000;

/// The most events in a page of a session's log. They make about a hundred rows.
pub const PAGE_EVENTS: u64 = 400;

/// The largest size of the events in a `Snapshot`, not counting its oldest. That fills a few
/// screens, all of which a page must draw before it shows the last.
pub const SNAPSHOT_EVENT_BYTES: usize = 8 << 10;

/// The largest initial subscription, which is the `Subscribe` inside a handshake.
/// Every release reads this much and no more.
pub const INITIAL_SUBSCRIPTION_BYTES: usize = 256;

/// The most lines in a page of a diff or a file.
pub const DIFF_LINES: usize = 300;

/// The most checks that a plan has.
pub const CHECKS: usize = 50;

/// The most domains that a plan uses.
pub const DOMAINS: usize = 100;

/// The most ports of the host's loopback that a plan uses.
pub const PORTS: usize = 20;

/// The most commands that a plan runs outside the sandbox.
pub const UNCONFINED_COMMANDS: usize = 20;

/// The largest WebSocket message, which is a Noise message and its wrappers.
pub const FRAME_BYTES: usize = 66_000;

/// The most attachments that one message has.
pub const ATTACHMENTS: usize = 10;

/// The largest size of one message's attachments together.
pub const ATTACHMENT_BYTES: usize = 20 << 20;

/// The largest image. In base64 that is the 5 MB that providers take.
/// The app scales a larger image down.
pub const IMAGE_BYTES: usize = 15 << 18;

/// The largest size of one message's images together. In base64 they must fit a request, or they
/// would be summarised away unseen.
pub const IMAGES_BYTES: usize = 14 << 20;

/// The largest reassembled `ClientMessage`. A message with attachments comes nearest to it.
pub const CLIENT_MESSAGE_BYTES: usize = 24 << 20;

/// The largest reassembled `HostMessage`. A snapshot with a full inbox comes nearest to it.
pub const HOST_MESSAGE_BYTES: usize = 64 << 20;

/// Refuses text that is blank or longer than [`MESSAGE_BYTES`].
pub fn check_message(text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        return Err(Refusal::new(
            Reason::EmptyMessage,
            "The message is empty. Write something first.",
        ));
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

/// Checks what the user wrote beside a verdict. An answer must say something; a reason need not.
pub fn check_verdict_input(verdict: Verdict, text: &str) -> Result<(), Refusal> {
    if verdict == Verdict::Answer {
        check_message(text)
    } else {
        check_size(text)
    }
}

/// Refuses attachments that are too many or too big to go with one message.
pub fn check_attachments(attachments: &[Attachment]) -> Result<(), Refusal> {
    if attachments.len() > ATTACHMENTS {
        return Err(Attachment::too_large());
    }

    let mut all_bytes = 0;
    let mut image_bytes = 0;
    for attachment in attachments {
        let size = attachment.size as usize;
        all_bytes += size;
        if attachment.is_image() {
            if size > IMAGE_BYTES {
                return Err(Attachment::too_large());
            }
            image_bytes += size;
        }
    }

    if all_bytes > ATTACHMENT_BYTES || image_bytes > IMAGES_BYTES {
        return Err(Attachment::too_large());
    }
    Ok(())
}
