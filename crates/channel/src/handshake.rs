//! The Noise handshakes: pairing with a link's secret, and reconnecting with stored keys.

use prost::Message;
use protocol::limits::{CLIENT_MESSAGE_BYTES, GREETING_BYTES, HOST_MESSAGE_BYTES};
use protocol::{ChannelFrame, Reason, Refusal};
use snow::{Builder, HandshakeState};
use wording::phrase;

use crate::keys::{PrivateKey, PublicKey};
use crate::link::{Link, LinkId, Secret};
use crate::sealed::Channel;
use crate::{malformed, read_frame};

const PAIR: &str = "Noise_XXpsk3_25519_ChaChaPoly_BLAKE2s";
const RECONNECT: &str = "Noise_IK_25519_ChaChaPoly_BLAKE2s";
const PROLOGUE: &[u8] = b"countersign/1";
/// Two keys, a greeting, and their tags.
const HANDSHAKE_BYTES: usize = 128 + GREETING_BYTES;

/// A device that has sent its first frame.
pub struct Connecting {
    noise: HandshakeState,
    host: PublicKey,
}

impl Connecting {
    pub fn pair(device: &PrivateKey, link: &Link) -> Result<(Self, Vec<u8>), Refusal> {
        let noise = builder(PAIR, device)
            .and_then(|builder| builder.psk(3, &link.secret)?.build_initiator());
        Self::open(noise.map_err(failed)?, link.host, &link.id, &[])
    }

    /// The host gets `greeting` with the first frame.
    pub fn reconnect(
        device: &PrivateKey,
        host: PublicKey,
        greeting: &[u8],
    ) -> Result<(Self, Vec<u8>), Refusal> {
        let noise = builder(RECONNECT, device)
            .and_then(|builder| builder.remote_public_key(&host.0)?.build_initiator());
        Self::open(noise.map_err(failed)?, host, &[], greeting)
    }

    fn open(
        mut noise: HandshakeState,
        host: PublicKey,
        link_id: &[u8],
        greeting: &[u8],
    ) -> Result<(Self, Vec<u8>), Refusal> {
        let frame = write(&mut noise, link_id, greeting)?;
        Ok((Self { noise, host }, frame))
    }

    /// Takes the host's answer. When pairing, one more frame has to be sent.
    pub fn finish(mut self, frame: &[u8]) -> Result<(Channel, Option<Vec<u8>>), Refusal> {
        read(&mut self.noise, &read_frame(frame)?).map_err(failed)?;
        if peer(&self.noise)? != self.host {
            return Err(Refusal::new(
                Reason::Unauthorized,
                phrase!("Another host answered than the one in the link."),
            ));
        }
        let last = (!self.noise.is_handshake_finished())
            .then(|| write(&mut self.noise, &[], &[]))
            .transpose()?;
        Ok((
            Channel::new(
                self.noise.into_transport_mode().map_err(failed)?,
                HOST_MESSAGE_BYTES,
            ),
            last,
        ))
    }
}

/// What a device's first frame asks for. Each comes with the frame to answer it with.
pub enum Opening {
    /// Answer only if the device is known. The frame may be a replay, but then nobody can use the channel.
    Reconnect(Accepted, Vec<u8>),
    Pair(Accepting, Vec<u8>),
}

pub struct Accepted {
    pub device: PublicKey,
    pub channel: Channel,
    /// It may be a replay, so it must change nothing.
    pub greeting: Vec<u8>,
}

/// A host that waits for a new device to prove that it holds a link.
pub struct Accepting {
    noise: HandshakeState,
    pub link_id: LinkId,
}

pub fn accept(host: &PrivateKey, frame: &[u8]) -> Result<Opening, Refusal> {
    let frame = read_frame(frame)?;
    let pattern = if frame.link_id.is_empty() {
        RECONNECT
    } else {
        PAIR
    };
    let mut noise = builder(pattern, host)
        .and_then(Builder::build_responder)
        .map_err(failed)?;
    let greeting = read(&mut noise, &frame).map_err(failed)?;
    let answer = write(&mut noise, &[], &[])?;
    if frame.link_id.is_empty() {
        return Ok(Opening::Reconnect(accepted(noise, greeting)?, answer));
    }
    let link_id = frame.link_id.try_into().map_err(|_| Link::refusal())?;
    Ok(Opening::Pair(Accepting { noise, link_id }, answer))
}

impl Accepting {
    pub fn finish(mut self, secret: &Secret, frame: &[u8]) -> Result<Accepted, Refusal> {
        self.noise.set_psk(3, secret).map_err(failed)?;
        read(&mut self.noise, &read_frame(frame)?).map_err(|_| Link::refusal())?;
        accepted(self.noise, Vec::new())
    }
}

fn accepted(noise: HandshakeState, greeting: Vec<u8>) -> Result<Accepted, Refusal> {
    let device = peer(&noise)?;
    let channel = Channel::new(
        noise.into_transport_mode().map_err(failed)?,
        CLIENT_MESSAGE_BYTES,
    );
    Ok(Accepted {
        device,
        channel,
        greeting,
    })
}

fn builder<'a>(pattern: &str, key: &'a PrivateKey) -> Result<Builder<'a>, snow::Error> {
    Builder::new(pattern.parse()?)
        .prologue(PROLOGUE)?
        .local_private_key(&key.0)
}

fn peer(noise: &HandshakeState) -> Result<PublicKey, Refusal> {
    let key = noise
        .get_remote_static()
        .and_then(|key| key.try_into().ok());
    key.map(PublicKey)
        .ok_or_else(|| malformed("it names no key"))
}

fn write(noise: &mut HandshakeState, link_id: &[u8], payload: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut message = vec![0; HANDSHAKE_BYTES];
    let length = noise.write_message(payload, &mut message).map_err(failed)?;
    message.truncate(length);
    Ok(ChannelFrame {
        noise: message,
        link_id: link_id.to_vec(),
        refusal: None,
    }
    .encode_to_vec())
}

fn read(noise: &mut HandshakeState, frame: &ChannelFrame) -> Result<Vec<u8>, snow::Error> {
    let mut payload = [0; GREETING_BYTES];
    noise
        .read_message(&frame.noise, &mut payload)
        .map(|length| payload[..length].to_vec())
}

fn failed(_: snow::Error) -> Refusal {
    Refusal::new(
        Reason::Unauthorized,
        phrase!("The handshake failed: a frame was damaged, or a key is wrong."),
    )
}
