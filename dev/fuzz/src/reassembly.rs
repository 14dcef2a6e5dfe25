//! Checks how sealed fragments are put together after a network has tampered with them.

use std::collections::VecDeque;

use crate::ChannelEnds;

const MAX_ACTIONS: usize = 16;

/// An action below this sends a message. From here up, the network tampers with a frame.
const FIRST_TAMPERING: u8 = 240;

/// What the receiver made of the frames.
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "only the test looks at an outcome")
)]
pub(crate) struct Outcome {
    messages_arrived: usize,
    was_refused: bool,
}

/// Checks that, whatever the network does, the messages that come out are the first ones that went
/// in, whole.
///
/// `script` is read three bytes at a time: what the sender or the network does next, and a 16-bit
/// number, which is a message's length or picks a frame.
pub(crate) fn check_reassembly(script: &[u8]) -> Outcome {
    let mut ends = ChannelEnds::connect();
    let mut frames = VecDeque::new();
    let mut sent = Vec::new();
    let mut was_tampered_with = false;

    let (actions, _) = script.as_chunks();
    for &[action, high, low] in actions.iter().take(MAX_ACTIONS) {
        let number = usize::from(u16::from_be_bytes([high, low]));
        if action < FIRST_TAMPERING {
            let message = patterned_message(number, action);
            frames.extend(ends.device.seal(&message).unwrap());
            sent.push(message);
        } else if !frames.is_empty() {
            tamper(&mut frames, action, number);
            was_tampered_with = true;
        }
    }

    let mut messages_arrived = 0;
    for frame in frames {
        match ends.host.open(&frame) {
            Ok(Some(message)) => {
                assert!(
                    message == sent[messages_arrived],
                    "message {messages_arrived} changed"
                );
                messages_arrived += 1;
            }
            Ok(None) => {}
            Err(_) => {
                assert!(was_tampered_with, "an honest frame was refused");
                return Outcome {
                    messages_arrived,
                    was_refused: true,
                };
            }
        }
    }

    assert!(was_tampered_with || messages_arrived == sent.len());
    Outcome {
        messages_arrived,
        was_refused: false,
    }
}

/// Returns bytes in which a fragment that is out of place shows.
fn patterned_message(length: usize, salt: u8) -> Vec<u8> {
    (0..length)
        .map(|position| (position % 251) as u8 ^ salt)
        .collect()
}

/// Drops, repeats, reorders or changes one frame.
fn tamper(frames: &mut VecDeque<Vec<u8>>, action: u8, number: usize) {
    let index = number % frames.len();
    match action {
        ..244 => {
            frames.remove(index);
        }
        244..248 => frames.insert(index, frames[index].clone()),
        248..252 => frames.swap(0, index),
        252.. => {
            let frame = &mut frames[index];
            let position = number % frame.len();
            frame[position] ^= 1 << (action % 4);
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Returns five actions, each of which tampers one time in four.
    fn random_script(seed: u64) -> Vec<u8> {
        let mut random = Rng::with_seed(seed);
        let mut script = Vec::new();
        for _ in 0..5 {
            let tampers = random.u8(..4) == 0;
            let action = if tampers {
                random.u8(FIRST_TAMPERING..)
            } else {
                0
            };
            script.extend([action, random.u8(..140), random.u8(..)]);
        }
        script
    }

    #[test]
    fn whatever_the_network_does_only_whole_messages_arrive_once_and_in_order() {
        let (refused, accepted): (Vec<Outcome>, Vec<Outcome>) = (0..60)
            .map(|seed| check_reassembly(&random_script(seed)))
            .partition(|outcome| outcome.was_refused);

        assert!(refused.len() > 10);
        assert!(accepted.iter().any(|outcome| outcome.messages_arrived == 5));
    }
}
