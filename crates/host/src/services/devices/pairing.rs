//! Pairing: the one-time links that let a new device in.

use std::collections::VecDeque;
use std::sync::Mutex;

use channel::{Accepted, Accepting, Link, PublicKey};
use i18n::message;
use protocol::{CreateLink, PairingLink, Reason, Refusal, Rights};
use qrcode::{Color, EcLevel, QrCode};
use store::DeviceChange;

use super::{Devices, Sender, checked_rights};
use crate::util::{lock, now};

const LINK_LIFETIME_MS: i64 = 3_600_000;
/// Making one more link than this voids the oldest.
const MAX_OPEN_LINKS: usize = 64;
const MAX_DEVICES: usize = 500;

/// The links that have not been used, newest first. They end with the process.
#[derive(Default)]
pub(super) struct OpenLinks(Mutex<VecDeque<OpenLink>>);

struct OpenLink {
    link: Link,
    /// The rights of the device that uses it.
    rights: Rights,
    /// The device that made it, if one did.
    maker: Option<PublicKey>,
    made_at: i64,
}

/// A handshake in which a device has proved that it holds a link.
struct Redeemed {
    accepted: Accepted,
    rights: Rights,
}

impl OpenLinks {
    pub fn void_those_made_by(&self, device: PublicKey) {
        lock(&self.0).retain(|open| open.maker != Some(device));
    }

    fn add(&self, link: OpenLink) {
        let mut links = lock(&self.0);
        links.push_front(link);
        links.truncate(MAX_OPEN_LINKS);
    }

    /// Uses a link up, if `proof` shows that the device holds it. A wrong guess leaves it open.
    fn redeem(&self, accepting: Accepting, proof: &[u8], now: i64) -> Result<Redeemed, Refusal> {
        let mut links = lock(&self.0);
        links.retain(|open| now - open.made_at < LINK_LIFETIME_MS);
        let (index, open) = links
            .iter()
            .enumerate()
            .find(|(_, open)| open.link.id == accepting.link_id)
            .ok_or_else(Link::refusal)?;

        let redeemed = Redeemed {
            accepted: accepting.finish(&open.link.secret, proof)?,
            rights: open.rights,
        };
        links.remove(index);
        Ok(redeemed)
    }
}

impl Devices {
    /// Makes a link that signs one browser in. Returns it as the fragment of a URL.
    pub fn new_link(&self, rights: Rights, maker: Option<PublicKey>) -> String {
        let link = Link::generate(self.host_key.public());
        let fragment = link.fragment();
        self.links.add(OpenLink {
            link,
            rights,
            maker,
            made_at: now(),
        });
        fragment
    }

    /// Makes a link and its QR code, for one device to show to another.
    pub fn create_link(
        &self,
        sender: &Sender,
        request: CreateLink,
    ) -> Result<PairingLink, Refusal> {
        sender.rights.require(Rights::Full)?;

        let fragment = self.new_link(checked_rights(request.rights)?, sender.key);
        let base_url = self.public_url().unwrap_or(&request.origin);
        let url = format!("{base_url}/{fragment}");
        let code = QrCode::with_error_correction_level(&url, EcLevel::L)
            .map_err(|_| Refusal::new(Reason::Invalid, message!("host-address-too-long")))?;

        Ok(PairingLink {
            url,
            rights: request.rights,
            qr_path: svg_path(&code),
            qr_width: code.width() as u32,
            is_local: self.public_url.is_none(),
        })
    }

    /// Ends the handshake of a device that says that it holds a link, and stores the device.
    pub async fn pair(&self, accepting: Accepting, proof: &[u8]) -> Result<Accepted, Refusal> {
        let Redeemed { accepted, rights } = self.links.redeem(accepting, proof, now())?;

        let is_full = self.all().len() >= MAX_DEVICES;
        if is_full && self.get(accepted.device).is_err() {
            let message = message!("host-too-many-devices", count = MAX_DEVICES);
            return Err(Refusal::new(Reason::Forbidden, message));
        }
        self.save(accepted.device, DeviceChange::Pair(rights))
            .await?;
        Ok(accepted)
    }
}

/// Draws a QR code as an SVG path, with a unit square for each dark module.
fn svg_path(code: &QrCode) -> String {
    let width = code.width();
    let mut path = String::new();
    for (index, color) in code.to_colors().into_iter().enumerate() {
        if color == Color::Dark {
            path += &format!("M{} {}h1v1h-1z", index % width, index / width);
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use channel::{Connecting, Opening, PrivateKey, accept};

    use super::*;

    struct TestHost {
        key: PrivateKey,
        links: OpenLinks,
    }

    impl TestHost {
        fn make_link(&self, maker: Option<PublicKey>) -> Link {
            let link = Link::generate(self.key.public());
            self.links.add(OpenLink {
                link: link.clone(),
                rights: Rights::View,
                maker,
                made_at: 0,
            });
            link
        }

        /// Takes a new device through the whole handshake.
        fn redeem(&self, link: &Link, now: i64) -> Result<Rights, Reason> {
            let (connecting, first) = Connecting::pair(&PrivateKey::generate(), link).unwrap();
            let Opening::Pair(accepting, answer) = accept(&self.key, &first).unwrap() else {
                panic!("not a pairing")
            };
            let proof = connecting.finish(&answer).unwrap().1.unwrap();
            match self.links.redeem(accepting, &proof, now) {
                Ok(redeemed) => Ok(redeemed.rights),
                Err(refusal) => Err(refusal.reason()),
            }
        }
    }

    #[test]
    fn a_link_works_once_within_its_hour_and_not_after_its_maker_has_gone() {
        let host = TestHost {
            key: PrivateKey::generate(),
            links: OpenLinks::default(),
        };
        let maker = PrivateKey::generate().public();
        let used = host.make_link(None);
        let voided = host.make_link(Some(maker));
        let late = host.make_link(None);
        let guessed = Link {
            secret: [0; 32],
            ..used.clone()
        };
        host.links.void_those_made_by(maker);

        assert_eq!(host.redeem(&guessed, 0), Err(Reason::BadLink));
        assert_eq!(host.redeem(&used, LINK_LIFETIME_MS - 1), Ok(Rights::View));
        assert_eq!(host.redeem(&used, 0), Err(Reason::BadLink));
        assert_eq!(host.redeem(&voided, 0), Err(Reason::BadLink));
        assert_eq!(host.redeem(&late, LINK_LIFETIME_MS), Err(Reason::BadLink));
    }
}
