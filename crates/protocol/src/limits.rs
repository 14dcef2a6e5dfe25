//! The sizes that both ends of a connection must agree on.

use crate::{Attachment, Reason, Refusal, Verdict};

/// A message, a decision's input or a context item.
pub const MESSAGE_BYTES: usize = 1 << 20;
/// Queued rows and pending steers in one session.
pub const QUEUE_ROWS: usize = 200;
/// A plan's files, and the files that one list of changes names.
pub const FILES: usize = 1000;
/// A page of a session's log: about a hundred rows.
pub const PAGE_EVENTS: u64 = 400;
/// Of the events in a `Snapshot`, not counting its oldest: a few screens, and a tenth of a second on a poor link.
pub const SNAPSHOT_EVENT_BYTES: usize = 16 << 10;
/// Of the `Subscribe` in a handshake. The first release reads no more.
pub const GREETING_BYTES: usize = 256;
/// A page of a diff or a file.
pub const DIFF_LINES: usize = 300;
/// A plan's checks.
pub const CHECKS: usize = 50;
/// One WebSocket message: a Noise message and its wrappers.
pub const FRAME_BYTES: usize = 66_000;
/// The attachments of one message, and their bytes together.
pub const ATTACHMENTS: usize = 10;
pub const ATTACHMENT_BYTES: usize = 20 << 20;
/// In base64 that is the 5 MB that providers take. The app scales a larger image down.
pub const IMAGE_BYTES: usize = 15 << 18;
/// Of one message. In base64 they must fit a request, or they would be summarised away unseen.
pub const IMAGES_BYTES: usize = 14 << 20;
/// A reassembled `ClientMessage`. The largest is a message with attachments.
pub const CLIENT_MESSAGE_BYTES: usize = 24 << 20;
/// A reassembled `HostMessage`. The largest is a snapshot with a full inbox.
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

/// Checks what the user wrote beside a verdict. An answer must say something, and a reason need not.
pub fn check_verdict_words(verdict: Verdict, text: &str) -> Result<(), Refusal> {
    if verdict == Verdict::Answer {
        check_message(text)
    } else {
        check_size(text)
    }
}

/// Refuses attachments that are too many or too big to go with one message.
pub fn check_attachments(attachments: &[Attachment]) -> Result<(), Refusal> {
    let size = |attachment: &Attachment| attachment.size as usize;
    let images = attachments
        .iter()
        .filter(|attachment| attachment.is_image())
        .map(size);
    let do_images_fit =
        images.clone().all(|size| size <= IMAGE_BYTES) && images.sum::<usize>() <= IMAGES_BYTES;
    if attachments.len() > ATTACHMENTS
        || attachments.iter().map(size).sum::<usize>() > ATTACHMENT_BYTES
        || !do_images_fit
    {
        return Err(Attachment::too_large());
    }
    Ok(())
}
