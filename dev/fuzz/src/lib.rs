//! What must hold for any bytes that a peer sends. The tests feed these checks seeded input, and
//! libFuzzer feeds them its own.
//!
//! This crate is internal, and its interface may change in any release.

#![allow(clippy::unwrap_used, reason = "a check fails by panicking")]

mod frames;
mod reassembly;

use std::sync::LazyLock;

use channel::{Channel, Connecting, Opening, PrivateKey, accept};

static HOST_KEY: LazyLock<PrivateKey> = LazyLock::new(PrivateKey::generate);

/// Runs one check, and panics if it fails. The first byte picks the check, and most of its values
/// pick the quickest.
pub fn check(bytes: &[u8]) {
    let Some((selector, input)) = bytes.split_first() else {
        return;
    };
    match selector {
        0 => frames::check_opening(input),
        1 => {
            reassembly::check_reassembly(input);
        }
        _ => frames::check_decoding(input),
    }
}

/// Both ends of a sealed channel whose handshake is done.
struct ChannelEnds {
    device: Channel,
    host: Channel,
}

impl ChannelEnds {
    fn connect() -> Self {
        let device_key = PrivateKey([1; 32]);
        let (connecting, first_frame) =
            Connecting::reconnect(&device_key, HOST_KEY.public(), &[]).unwrap();
        let Ok(Opening::Reconnect(accepted, answer)) = accept(&HOST_KEY, &first_frame) else {
            panic!("not a reconnection")
        };
        let (device, _) = connecting.finish(&answer).unwrap();
        Self {
            device,
            host: accepted.channel,
        }
    }
}
