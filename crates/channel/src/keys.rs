//! Makes the long-lived keys of hosts and devices, and other random values.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use i18n::message;
use protocol::{Reason, Refusal};
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};

/// The Curve25519 key of a host or a device.
#[derive(Clone)]
pub struct PrivateKey(pub [u8; 32]);

/// The public half of a [`PrivateKey`]. Written out, a host's public key is its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey(pub [u8; 32]);

impl PrivateKey {
    /// Makes a new key from the system's random numbers.
    pub fn generate() -> Self {
        Self(random_bytes())
    }

    pub fn public(&self) -> PublicKey {
        let mut curve = DefaultResolver
            .resolve_dh(&DHChoice::Curve25519)
            .expect("Curve25519 is compiled in");
        curve.set(&self.0);

        let bytes = curve
            .pubkey()
            .try_into()
            .expect("a Curve25519 key has 32 bytes");
        PublicKey(bytes)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        match decode_base64(text) {
            Some(bytes) => Ok(Self(bytes)),
            None => Err(Refusal::new(
                Reason::Invalid,
                message!("connection-not-a-host-id"),
            )),
        }
    }
}

/// Returns 128 random bits in hexadecimal. They serve as an id that nobody else will pick, or as
/// a token that nobody can guess.
pub fn random_id() -> String {
    let bits = u128::from_le_bytes(random_bytes());
    format!("{bits:032x}")
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a random number generator");
    bytes
}

/// Decodes URL-safe base64 that holds exactly `N` bytes.
pub(crate) fn decode_base64<const N: usize>(text: &str) -> Option<[u8; N]> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
    bytes.try_into().ok()
}
