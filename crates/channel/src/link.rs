//! Writes and reads pairing links.
//!
//! A link travels in a URL's fragment, which browsers send to no server. It has the form
//! `#/pair/HOST.ID.SECRET`.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use protocol::{Reason, Refusal};

use crate::keys::{PublicKey, decode_base64, random_bytes};

const PREFIX: &str = "#/pair/";

/// Tells the host which secret to try. The id is not secret itself.
pub type LinkId = [u8; 8];

/// What a device must hold to pair.
pub type Secret = [u8; 32];

/// An invitation for one device to pair with a host.
#[derive(Clone)]
pub struct Link {
    pub host: PublicKey,
    pub id: LinkId,
    pub secret: Secret,
}

impl Link {
    /// Makes a link to `host` with a new id and a new secret.
    pub fn generate(host: PublicKey) -> Self {
        Self {
            host,
            id: random_bytes(),
            secret: random_bytes(),
        }
    }

    /// Returns the link as a URL's fragment, including the `#`.
    pub fn fragment(&self) -> String {
        let id = BASE64_URL_SAFE_NO_PAD.encode(self.id);
        let secret = BASE64_URL_SAFE_NO_PAD.encode(self.secret);
        format!("{PREFIX}{}.{id}.{secret}", self.host)
    }

    /// Reads a URL's fragment. Returns `None` if the fragment is not meant as a link.
    pub fn from_fragment(fragment: &str) -> Option<Result<Self, Refusal>> {
        let after_prefix = fragment.strip_prefix(PREFIX)?;
        Some(Self::parse(after_prefix).ok_or_else(Self::refusal))
    }

    /// Finds the link in text that was pasted or scanned.
    pub fn from_text(text: &str) -> Result<Self, Refusal> {
        let (_, after_prefix) = text.split_once(PREFIX).ok_or_else(Self::refusal)?;
        let word = after_prefix
            .split(char::is_whitespace)
            .next()
            .unwrap_or_default();
        let word = word.trim_end_matches(['>', ')', '"', '\'', ',']);
        Self::parse(word).ok_or_else(Self::refusal)
    }

    /// Returns the refusal for any link that does not work.
    pub fn refusal() -> Refusal {
        Refusal::new(
            Reason::BadLink,
            "This link is incomplete, used or expired. Run `countersign pair` for a new one.",
        )
    }

    fn parse(after_prefix: &str) -> Option<Self> {
        let mut parts = after_prefix.split('.');
        let host = parts.next()?.parse().ok()?;
        let id = decode_base64(parts.next()?)?;
        let secret = decode_base64(parts.next()?)?;
        Some(Self { host, id, secret })
    }
}
