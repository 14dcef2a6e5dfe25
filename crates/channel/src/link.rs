//! A pairing link. It travels in a URL's fragment, which browsers send to no server.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use protocol::{Reason, Refusal};

use crate::keys::{PublicKey, decode, random};

const PREFIX: &str = "#/pair/";

/// Tells the host which secret to try. It is not secret itself.
pub type LinkId = [u8; 8];
pub type Secret = [u8; 32];

#[derive(Clone)]
pub struct Link {
    pub host: PublicKey,
    pub id: LinkId,
    pub secret: Secret,
}

impl Link {
    pub fn generate(host: PublicKey) -> Self {
        Self {
            host,
            id: random(),
            secret: random(),
        }
    }

    pub fn fragment(&self) -> String {
        let [id, secret] =
            [&self.id[..], &self.secret].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
        format!("{PREFIX}{}.{id}.{secret}", self.host)
    }

    /// `None` if the fragment is not meant as a link.
    pub fn from_fragment(fragment: &str) -> Option<Result<Self, Refusal>> {
        let mut parts = fragment.strip_prefix(PREFIX)?.split('.');
        let mut parse = || {
            Some(Self {
                host: parts.next()?.parse().ok()?,
                id: decode(parts.next()?)?,
                secret: decode(parts.next()?)?,
            })
        };
        Some(parse().ok_or_else(Self::refusal))
    }

    /// Finds the link in text that was pasted or scanned.
    pub fn from_text(text: &str) -> Result<Self, Refusal> {
        let fragment = text
            .find(PREFIX)
            .and_then(|start| text[start..].split_whitespace().next());
        let fragment =
            fragment.map(|fragment| fragment.trim_end_matches(['>', ')', '"', '\'', ',']));
        fragment
            .and_then(Self::from_fragment)
            .unwrap_or_else(|| Err(Self::refusal()))
    }

    pub fn refusal() -> Refusal {
        Refusal::new(
            Reason::BadLink,
            "This link is incomplete, used or expired. Run `countersign pair` for a new one.",
        )
    }
}
