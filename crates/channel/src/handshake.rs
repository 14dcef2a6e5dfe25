//! Runs the Noise handshakes between a device and a host.
//!
//! Pairing takes three frames, and proves that the device holds a link's secret. Reconnecting
//! takes two, and uses the keys that both ends stored when they paired.

use i18n::message;
use prost::Message as _;
use protocol::limits::{CLIENT_MESSAGE_BYTES, HOST_MESSAGE_BYTES, INITIAL_SUBSCRIPTION_BYTES};
use protocol::{ChannelFrame, Reason, Refusal};
use snow::{Builder, HandshakeState};

use crate::keys::{PrivateKey, PublicKey};
use crate::link::{Link, LinkId, Secret};
use crate::sealed::Channel;
use crate::{malformed, read_frame};

const PAIR: &str = "Noise_XXpsk3_25519_ChaChaPoly_BLAKE2s";
const RECONNECT: &str = "Noise_IK_25519_ChaChaPoly_BLAKE2s";
const PROLOGUE: &[u8] = b"countersign/1";
/// A link's secret is mixed into the third message, as `psk3` in the pattern says.
const SECRET_POSITION: u8 = 3;
/// The largest handshake message holds two keys, an initial subscription, and their tags.
const HANDSHAKE_BYTES: usize = 128 + INITIAL_SUBSCRIPTION_BYTES;

/// A device that has sent its first frame, and waits for the host's answer.
pub struct Connecting {
    noise: HandshakeState,
    host: PublicKey,
}

impl Connecting {
    /// Starts pairing by `link`. Also returns the first frame to send.
    pub fn pair(device: &PrivateKey, link: &Link) -> Result<(Self, Vec<u8>), Refusal> {
        let mut noise = builder(PAIR, device)
            .and_then(|builder| builder.psk(SECRET_POSITION, &link.secret))
            .and_then(Builder::build_initiator)
            .map_err(handshake_failed)?;

        let frame = write_frame(&mut noise, &link.id, &[])?;
        let host = link.host;
        Ok((Self { noise, host }, frame))
    }

    /// Starts reconnecting to a host that knows this device. Also returns the first frame to
    /// send, inside which the host gets `initial_subscription`.
    pub fn reconnect(
        device: &PrivateKey,
        host: PublicKey,
        initial_subscription: &[u8],
    ) -> Result<(Self, Vec<u8>), Refusal> {
        let mut noise = builder(RECONNECT, device)
            .and_then(|builder| builder.remote_public_key(&host.0))
            .and_then(Builder::build_initiator)
            .map_err(handshake_failed)?;

        let frame = write_frame(&mut noise, &[], initial_subscription)?;
        Ok((Self { noise, host }, frame))
    }

    /// Takes the host's answer, and opens the channel. When pairing, it also returns one more
    /// frame that has to be sent.
    pub fn finish(mut self, frame: &[u8]) -> Result<(Channel, Option<Vec<u8>>), Refusal> {
        let frame = read_frame(frame)?;
        read_payload(&mut self.noise, &frame).map_err(handshake_failed)?;
        if peer_key(&self.noise)? != self.host {
            return Err(Refusal::new(
                Reason::Unauthorized,
                message!("connection-wrong-host"),
            ));
        }

        let last_frame = if self.noise.is_handshake_finished() {
            None
        } else {
            Some(write_frame(&mut self.noise, &[], &[])?)
        };
        let channel = open_channel(self.noise, HOST_MESSAGE_BYTES)?;
        Ok((channel, last_frame))
    }
}

/// What a device's first frame asks for. Each variant comes with the frame to answer it with.
pub enum Opening {
    /// The device wants to reconnect. Answer only if it is known. Its frame may be a replay, but
    /// then nobody can use the channel.
    Reconnect(Accepted, Vec<u8>),
    /// The device wants to pair, and will send one more frame.
    Pair(Accepting, Vec<u8>),
}

/// The host's end of a finished handshake.
pub struct Accepted {
    pub device: PublicKey,
    pub channel: Channel,
    /// The encoded initial subscription, which is empty if the device sent none.
    /// It may be a replay, so acting on it must change nothing.
    pub initial_subscription: Vec<u8>,
}

impl Accepted {
    fn new(noise: HandshakeState, initial_subscription: Vec<u8>) -> Result<Self, Refusal> {
        Ok(Self {
            device: peer_key(&noise)?,
            channel: open_channel(noise, CLIENT_MESSAGE_BYTES)?,
            initial_subscription,
        })
    }
}

/// A host that waits for a new device to prove that it holds a link.
pub struct Accepting {
    noise: HandshakeState,
    /// The link that the device claims to hold.
    pub link_id: LinkId,
}

impl Accepting {
    /// Takes the device's last frame, and checks it against the link's `secret`.
    pub fn finish(mut self, secret: &Secret, frame: &[u8]) -> Result<Accepted, Refusal> {
        self.noise
            .set_psk(SECRET_POSITION.into(), secret)
            .map_err(handshake_failed)?;

        let frame = read_frame(frame)?;
        read_payload(&mut self.noise, &frame).map_err(|_| Link::refusal())?;
        Accepted::new(self.noise, Vec::new())
    }
}

/// Reads a device's first frame, as the host with this key.
pub fn accept(host: &PrivateKey, frame: &[u8]) -> Result<Opening, Refusal> {
    let frame = read_frame(frame)?;
    let is_pairing = !frame.link_id.is_empty();
    let pattern = if is_pairing { PAIR } else { RECONNECT };

    let mut noise = builder(pattern, host)
        .and_then(Builder::build_responder)
        .map_err(handshake_failed)?;
    let payload = read_payload(&mut noise, &frame).map_err(handshake_failed)?;
    let answer = write_frame(&mut noise, &[], &[])?;

    if is_pairing {
        let link_id = frame.link_id.try_into().map_err(|_| Link::refusal())?;
        Ok(Opening::Pair(Accepting { noise, link_id }, answer))
    } else {
        Ok(Opening::Reconnect(Accepted::new(noise, payload)?, answer))
    }
}

fn builder<'a>(pattern: &str, key: &'a PrivateKey) -> Result<Builder<'a>, snow::Error> {
    Builder::new(pattern.parse()?)
        .prologue(PROLOGUE)?
        .local_private_key(&key.0)
}

fn open_channel(noise: HandshakeState, incoming_limit: usize) -> Result<Channel, Refusal> {
    let transport = noise.into_transport_mode().map_err(handshake_failed)?;
    Ok(Channel::new(transport, incoming_limit))
}

fn peer_key(noise: &HandshakeState) -> Result<PublicKey, Refusal> {
    let bytes = noise.get_remote_static().unwrap_or_default();
    let key = bytes.try_into().map_err(|_| malformed("it names no key"))?;
    Ok(PublicKey(key))
}

fn write_frame(
    noise: &mut HandshakeState,
    link_id: &[u8],
    payload: &[u8],
) -> Result<Vec<u8>, Refusal> {
    let mut message = vec![0; HANDSHAKE_BYTES];
    let length = noise
        .write_message(payload, &mut message)
        .map_err(handshake_failed)?;
    message.truncate(length);

    let frame = ChannelFrame {
        noise: message,
        link_id: link_id.to_vec(),
        refusal: None,
    };
    Ok(frame.encode_to_vec())
}

fn read_payload(noise: &mut HandshakeState, frame: &ChannelFrame) -> Result<Vec<u8>, snow::Error> {
    let mut payload = [0; INITIAL_SUBSCRIPTION_BYTES];
    let length = noise.read_message(&frame.noise, &mut payload)?;
    Ok(payload[..length].to_vec())
}

fn handshake_failed(_: snow::Error) -> Refusal {
    Refusal::new(
        Reason::Unauthorized,
        message!("connection-handshake-failed"),
    )
}
