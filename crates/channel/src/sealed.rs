//! An open channel: messages of any size, as sealed fragments that must arrive whole, once and in order.

use prost::Message;
use protocol::{ChannelFrame, Reason, Refusal};
use snow::TransportState;
use wording::phrase;

use crate::{malformed, read_frame};

const TAG_BYTES: usize = 16;
/// Far below Noise's 65,535, so that even a slow link shows signs of life while a large message crosses it.
const FRAGMENT_BYTES: usize = 16 << 10;

/// After any error the connection must be closed.
pub struct Channel {
    noise: TransportState,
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

    /// The frames that carry `message`.
    pub fn seal(&mut self, message: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
        let count = message.len().div_ceil(FRAGMENT_BYTES).max(1);
        let frames = (0..count).map(|index| {
            let fragment =
                &message[index * FRAGMENT_BYTES..message.len().min((index + 1) * FRAGMENT_BYTES)];
            let plain = [&[u8::from(index + 1 < count)], fragment].concat();
            let mut noise = vec![0; plain.len() + TAG_BYTES];
            self.noise
                .write_message(&plain, &mut noise)
                .map_err(|_| malformed("the channel is used up"))?;
            Ok(ChannelFrame {
                noise,
                ..ChannelFrame::default()
            }
            .encode_to_vec())
        });
        frames.collect()
    }

    /// The message that `frame` completes, if it does.
    pub fn open(&mut self, frame: &[u8]) -> Result<Option<Vec<u8>>, Refusal> {
        let noise = read_frame(frame)?.noise;
        let mut plain = vec![0; noise.len()];
        let length = self
            .noise
            .read_message(&noise, &mut plain)
            .map_err(|_| malformed(phrase!("it was changed, repeated or reordered")))?;
        let (has_more, fragment) = plain[..length]
            .split_first()
            .ok_or_else(|| malformed("it is empty"))?;
        if self.incoming.len() + fragment.len() > self.incoming_limit {
            let limit = self.incoming_limit >> 20;
            return Err(Refusal::new(
                Reason::TooLarge,
                format!("A message is over the limit of {limit} MB."),
            ));
        }
        self.incoming.extend_from_slice(fragment);
        Ok((*has_more == 0).then(|| std::mem::take(&mut self.incoming)))
    }
}
