//! Checks on one frame of arbitrary bytes.

use std::fmt::Debug;

use channel::{Link, Opening, accept, join};
use client::Client;
use prost::Message;
use protocol::{ChannelFrame, ClientMessage, HostMessage, RelayFrame, TunnelFrame};

use crate::{ChannelEnds, HOST_KEY};

/// Checks that whatever decodes is stable, and that a client can take it without a panic.
pub(crate) fn check_decoding(bytes: &[u8]) {
    decode_stably::<RelayFrame>(bytes);
    decode_stably::<TunnelFrame>(bytes);
    decode_stably::<ChannelFrame>(bytes);
    decode_stably::<ClientMessage>(bytes);
    let _ = Link::from_text(&String::from_utf8_lossy(bytes));

    if let Some(message) = decode_stably::<HostMessage>(bytes) {
        let mut client = Client::default();
        client.receive(message);
        let _ = client.take_outputs();
        let _ = client.screen();
    }
}

/// Decodes the bytes if it can, and checks that encoding and decoding again changes nothing.
fn decode_stably<T: Message + Default + PartialEq + Debug>(bytes: &[u8]) -> Option<T> {
    let message = T::decode(bytes).ok()?;
    let encoded = message.encode_to_vec();
    assert_eq!(T::decode(&encoded[..]).unwrap(), message);
    Some(message)
}

/// Checks that bytes that were made without a key open nothing.
pub(crate) fn check_opening(bytes: &[u8]) {
    match accept(&HOST_KEY, bytes) {
        Ok(Opening::Reconnect(..)) => panic!("a forged reconnection"),
        Ok(Opening::Pair(accepting, _)) => assert!(accepting.finish(&[7; 32], bytes).is_err()),
        Err(_) => {}
    }
    assert!(join::prove(&HOST_KEY, "token", bytes).is_err());
    assert!(ChannelEnds::connect().host.open(bytes).is_err());
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use protocol::host_message::Body;
    use protocol::{Event, Hello, SessionState, Snapshot, relay_frame, tunnel_frame};

    use super::*;

    /// Returns one well-formed frame of each layer.
    fn valid_frames() -> [Vec<u8>; 4] {
        let hello = Hello {
            version: 1,
            host_id: "host".into(),
        };
        let snapshot = Snapshot {
            state: Some(SessionState::default()),
            events: vec![Event {
                sequence: 1,
                ..Event::default()
            }],
            ..Snapshot::default()
        };

        let relay = RelayFrame {
            frame: Some(relay_frame::Frame::Hello(hello.clone())),
        };
        let tunnel = TunnelFrame {
            lane: 7,
            frame: Some(tunnel_frame::Frame::Join(hello)),
        };
        let host = HostMessage {
            body: Some(Body::Snapshot(snapshot)),
        };
        let channel = ChannelFrame {
            noise: vec![9; 48],
            link_id: vec![1; 8],
            refusal: None,
        };
        [
            relay.encode_to_vec(),
            tunnel.encode_to_vec(),
            host.encode_to_vec(),
            channel.encode_to_vec(),
        ]
    }

    /// Inserts or replaces up to three bytes.
    fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
        for _ in 0..random.u8(1..4) {
            let position = random.usize(..bytes.len());
            let is_insertion = random.usize(..2) == 0;
            let byte = random.u8(..);
            if is_insertion {
                bytes.insert(position, byte);
            } else {
                bytes[position] = byte;
            }
        }
    }

    #[test]
    fn damaged_frames_decode_stably_or_not_at_all_and_open_nothing() {
        let frames = valid_frames();
        for seed in 0..20_000 {
            let mut random = Rng::with_seed(seed);
            let mut bytes = frames[random.usize(..frames.len())].clone();
            damage(&mut bytes, &mut random);

            // A handshake is slow, so few seeds try one.
            if seed % 1000 == 0 {
                check_opening(&bytes);
            } else {
                check_decoding(&bytes);
            }
        }
    }
}
