//! Carries messages of any size over an open channel, as sealed fragments that must arrive whole,
//! once and in order.

use i18n::message;
use prost::Message as _;
use protocol::{ChannelFrame, Reason, Refusal};
use snow::TransportState;

use crate::{malformed, read_frame};

const TAG_BYTES: usize = 16;
/// This is far below Noise's 65,535, so that even a slow link shows signs of life while a large
/// message crosses it.
const FRAGMENT_BYTES: usize = 16 << 10;

/// The byte before a message's last fragment.
const LAST_FRAGMENT: u8 = 0;
/// The byte before any other fragment.
const MORE_FRAGMENTS: u8 = 1;

/// One end of an open channel. After any error the connection must be closed.
pub struct Channel {
    noise: TransportState,
    /// The fragments of the message that is arriving.
    incoming: Vec<u8>,
    incoming_limit: usize,
}

impl Channel {
    pub(crate) fn new(noise: TransportState, incoming_limit: usize) -> Self {
        Self {
            noise,
            incoming: Vec::new(),
            incoming_limit,
        }
    }

    /// Returns the frames that carry `message`. Even an empty message takes one.
    pub fn seal(&mut self, message: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
        let mut frames = Vec::new();
        let mut rest = message;
        while rest.len() > FRAGMENT_BYTES {
            let (fragment, after) = rest.split_at(FRAGMENT_BYTES);
            frames.push(self.seal_fragment(MORE_FRAGMENTS, fragment)?);
            rest = after;
        }
        frames.push(self.seal_fragment(LAST_FRAGMENT, rest)?);
        Ok(frames)
    }

    fn seal_fragment(&mut self, flag: u8, fragment: &[u8]) -> Result<Vec<u8>, Refusal> {
        let plain = [&[flag], fragment].concat();
        let mut sealed = vec![0; plain.len() + TAG_BYTES];
        self.noise
            .write_message(&plain, &mut sealed)
            .map_err(|_| malformed("the channel is used up"))?;

        let frame = ChannelFrame {
            noise: sealed,
            ..ChannelFrame::default()
        };
        Ok(frame.encode_to_vec())
    }

    /// Takes the next frame. Returns the message that it completes, if it completes one.
    pub fn open(&mut self, frame: &[u8]) -> Result<Option<Vec<u8>>, Refusal> {
        let sealed = read_frame(frame)?.noise;
        let mut plain = vec![0; sealed.len()];
        let length = self
            .noise
            .read_message(&sealed, &mut plain)
            .map_err(|_| malformed(message!("connection-frame-changed")))?;
        let Some((&flag, fragment)) = plain[..length].split_first() else {
            return Err(malformed("it is empty"));
        };

        if self.incoming.len() + fragment.len() > self.incoming_limit {
            let megabytes = self.incoming_limit >> 20;
            return Err(Refusal::new(
                Reason::TooLarge,
                format!("A message is over the limit of {megabytes} MB."),
            ));
        }
        self.incoming.extend_from_slice(fragment);

        if flag == LAST_FRAGMENT {
            Ok(Some(std::mem::take(&mut self.incoming)))
        } else {
            Ok(None)
        }
    }
}
