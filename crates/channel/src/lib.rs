//! The sealed channel between a device and a host: pairing links, the Noise handshake and fragmenting.
//! `proto/channel.proto` has the format. It does no I/O, and does not know what the bytes mean.
//!
//! This crate is internal, and its interface may change in any release.

mod handshake;
pub mod join;
mod keys;
mod link;
mod sealed;

pub use handshake::{Accepted, Accepting, Connecting, Opening, accept};
pub use keys::{PrivateKey, PublicKey, random_id};
pub use link::{Link, LinkId, Secret};
pub use sealed::Channel;

use prost::Message;
use protocol::{ChannelFrame, Reason, Refusal};
use wording::say;

/// The frame with which a host turns a device away.
pub fn refusal_frame(refusal: Refusal) -> Vec<u8> {
    ChannelFrame {
        refusal: Some(refusal),
        ..ChannelFrame::default()
    }
    .encode_to_vec()
}

/// A refusal from the other end is an error like any other.
fn read_frame(bytes: &[u8]) -> Result<ChannelFrame, Refusal> {
    let mut frame =
        ChannelFrame::decode(bytes).map_err(|_| malformed("it is not a ChannelFrame"))?;
    frame.refusal.take().map_or(Ok(frame), Err)
}

fn malformed(cause: &str) -> Refusal {
    Refusal::new(
        Reason::Invalid,
        say!("A sealed frame was refused: {cause}."),
    )
}
