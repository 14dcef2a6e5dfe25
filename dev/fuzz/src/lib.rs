//! What must hold for any bytes that a peer sends. The tests feed it seeded input, and libFuzzer its own.
//!
//! This crate is internal, and its interface may change in any release.
#![allow(clippy::unwrap_used, reason = "a check fails by panicking")]

use std::collections::VecDeque;
use std::sync::LazyLock;

use channel::{Channel, Connecting, Link, Opening, PrivateKey, accept, join};
use prost::Message;
use protocol::{ChannelFrame, ClientMessage, HostMessage, RelayFrame, TunnelFrame};

static HOST: LazyLock<PrivateKey> = LazyLock::new(PrivateKey::generate);

/// The first byte picks the check, mostly a quick one.
pub fn check(bytes: &[u8]) {
    match bytes.split_first() {
        Some((0, rest)) => opening(rest),
        Some((1, rest)) => drop(reassembly(rest)),
        Some((_, rest)) => decoding(rest),
        None => {}
    }
}

/// Whatever decodes is stable, and a client can take it.
fn decoding(bytes: &[u8]) {
    fn stable<T: Message + Default + PartialEq + std::fmt::Debug>(bytes: &[u8]) -> Option<T> {
        T::decode(bytes).ok().inspect(|message| {
            assert_eq!(&T::decode(&message.encode_to_vec()[..]).unwrap(), message)
        })
    }
    let _ = (
        stable::<RelayFrame>(bytes),
        stable::<TunnelFrame>(bytes),
        stable::<ChannelFrame>(bytes),
        stable::<ClientMessage>(bytes),
    );
    let _ = Link::from_text(&String::from_utf8_lossy(bytes));
    if let Some(message) = stable::<HostMessage>(bytes) {
        let mut client = client::Client::default();
        client.receive(message);
        let _ = (client.take_outputs(), client.screen());
    }
}

/// Bytes that were made without a key open nothing.
fn opening(bytes: &[u8]) {
    match accept(&HOST, bytes) {
        Ok(Opening::Reconnect(..)) => panic!("a forged reconnection"),
        Ok(Opening::Pair(accepting, _)) => assert!(accepting.finish(&[7; 32], bytes).is_err()),
        Err(_) => {}
    }
    assert!(join::prove(&HOST, "token", bytes).is_err());
    assert!(channels().1.open(bytes).is_err());
}

/// `script` is triples: what the sender or the network does next, and a number. Whatever the network does, the messages
/// that come out are the first ones that went in, whole. Gives how many did, and whether a frame was refused.
fn reassembly(script: &[u8]) -> (usize, bool) {
    let ((mut sender, mut receiver), mut frames, mut sent, mut arrived) =
        (channels(), VecDeque::new(), Vec::new(), 0);
    let mut is_honest = true;
    for &[action, high, low] in script.as_chunks().0.iter().take(16) {
        let number = usize::from(u16::from_be_bytes([high, low]));
        let index = number % frames.len().max(1);
        is_honest &= action < 240 || frames.is_empty();
        match action {
            240.. if frames.is_empty() => {}
            240..244 => drop(frames.remove(index)),
            244..248 => frames.insert(index, Vec::clone(&frames[index])),
            248..252 => frames.swap(0, index),
            252.. => {
                let place = number % frames[index].len();
                frames[index][place] ^= 1 << (action % 4);
            }
            _ => {
                sent.push(
                    (0..number)
                        .map(|place| (place % 251) as u8 ^ action)
                        .collect::<Vec<u8>>(),
                );
                frames.extend(sender.seal(&sent[sent.len() - 1]).unwrap());
            }
        }
    }
    for frame in frames {
        match receiver.open(&frame) {
            Ok(Some(message)) => {
                assert!(message == sent[arrived], "message {arrived} changed");
                arrived += 1;
            }
            Ok(None) => {}
            Err(_) if is_honest => panic!("an honest frame was refused"),
            Err(_) => return (arrived, true),
        }
    }
    assert!(!is_honest || arrived == sent.len());
    (arrived, false)
}

fn channels() -> (Channel, Channel) {
    let (connecting, first) =
        Connecting::reconnect(&PrivateKey([1; 32]), HOST.public(), &[]).unwrap();
    let Ok(Opening::Reconnect(accepted, answer)) = accept(&HOST, &first) else {
        panic!("not a reconnection")
    };
    (connecting.finish(&answer).unwrap().0, accepted.channel)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use protocol::host_message::Body;
    use protocol::{Event, Hello, SessionState, Snapshot, relay_frame, tunnel_frame};

    use super::*;

    #[test]
    fn damaged_frames_decode_stably_or_not_at_all_and_open_nothing() {
        let (hello, events) = (
            Hello {
                version: 1,
                host_id: "host".into(),
            },
            vec![Event {
                sequence: 1,
                ..Event::default()
            }],
        );
        let snapshot = Snapshot {
            state: Some(SessionState::default()),
            events,
            ..Snapshot::default()
        };
        let sound = [
            RelayFrame {
                frame: Some(relay_frame::Frame::Hello(hello.clone())),
            }
            .encode_to_vec(),
            TunnelFrame {
                lane: 7,
                frame: Some(tunnel_frame::Frame::Join(hello)),
            }
            .encode_to_vec(),
            HostMessage {
                body: Some(Body::Snapshot(snapshot)),
            }
            .encode_to_vec(),
            ChannelFrame {
                noise: vec![9; 48],
                link_id: vec![1; 8],
                refusal: None,
            }
            .encode_to_vec(),
        ];
        for seed in 0..20_000 {
            let mut random = Rng::with_seed(seed);
            let mut bytes = sound[random.usize(..sound.len())].clone();
            for _ in 0..random.u8(1..4) {
                let place = random.usize(..bytes.len());
                drop(bytes.splice(place..place + random.usize(..2), [random.u8(..)]));
            }
            if seed % 1000 == 0 {
                opening(&bytes)
            } else {
                decoding(&bytes)
            }
        }
    }

    #[test]
    fn whatever_the_network_does_only_whole_messages_arrive_once_and_in_order() {
        let outcomes = (0..60).map(|seed| {
            let mut random = Rng::with_seed(seed);
            let step = |_| {
                [
                    if random.u8(..4) == 0 {
                        random.u8(240..)
                    } else {
                        0
                    },
                    random.u8(..140),
                    random.u8(..),
                ]
            };
            reassembly(&(0..5).flat_map(step).collect::<Vec<u8>>())
        });
        let (refused, clean): (Vec<_>, Vec<_>) =
            outcomes.partition(|(_, was_refused)| *was_refused);
        assert!(refused.len() > 10 && clean.iter().any(|(arrived, _)| *arrived == 5));
    }
}
