//! The sealed channel between a device and a host: pairing links, the Noise handshakes, and
//! splitting messages into fragments.
//!
//! A device starts with [`Connecting`] and a host answers with [`accept`]. Each then has a
//! [`Channel`]. `proto/channel.proto` has the format. This crate does no I/O, and does not know
//! what the bytes mean.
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

use i18n::{Message, message};
use prost::Message as _;
use protocol::{ChannelFrame, Reason, Refusal};

/// Returns the frame with which a host turns a device away.
pub fn refusal_frame(refusal: Refusal) -> Vec<u8> {
    let frame = ChannelFrame {
        refusal: Some(refusal),
        ..ChannelFrame::default()
    };
    frame.encode_to_vec()
}

/// Decodes a frame. A refusal from the other end is an error like any other.
fn read_frame(bytes: &[u8]) -> Result<ChannelFrame, Refusal> {
    let frame = ChannelFrame::decode(bytes).map_err(|_| malformed("it is not a ChannelFrame"))?;
    match frame.refusal {
        Some(refusal) => Err(refusal),
        None => Ok(frame),
    }
}

fn malformed(cause: impl Into<Message>) -> Refusal {
    let message = message!("connection-sealed-frame-refused", cause = cause.into());
    Refusal::new(Reason::Invalid, message)
}
