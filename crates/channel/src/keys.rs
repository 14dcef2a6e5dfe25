//! The long-lived keys of hosts and devices, and the randomness that they come from.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use protocol::{Reason, Refusal};
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};
use wording::phrase;

#[derive(Clone)]
pub struct PrivateKey(pub [u8; 32]);

/// Written out, a host's public key is its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey(pub [u8; 32]);

impl PrivateKey {
    pub fn generate() -> Self {
        Self(random())
    }

    pub fn public(&self) -> PublicKey {
        let mut curve = DefaultResolver
            .resolve_dh(&DHChoice::Curve25519)
            .expect("Curve25519 is compiled in");
        curve.set(&self.0);
        PublicKey(
            curve
                .pubkey()
                .try_into()
                .expect("a Curve25519 key has 32 bytes"),
        )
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
        decode(text)
            .map(Self)
            .ok_or_else(|| Refusal::new(Reason::Invalid, phrase!("That is not a host id.")))
    }
}

/// 128 random bits in hexadecimal: an id that nobody else will pick, or a token that nobody can guess.
pub fn random_id() -> String {
    let (high, low) = (u64::from_le_bytes(random()), u64::from_le_bytes(random()));
    format!("{high:016x}{low:016x}")
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a random number generator");
    bytes
}

pub(crate) fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok()
}
