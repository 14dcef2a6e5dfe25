//! Who gets in: a device that holds an unused link, or one that has paired before.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use channel::{Accepted, Accepting, Link, Opening, PublicKey, accept};
use protocol::{CreateLink, PairingLink, Reason, Refusal, Rights};
use qrcode::{Color, EcLevel, QrCode};
use wording::{phrase, say};

use super::{Sender, known_rights};
use crate::connection::Wire;
use crate::host::Host;
use crate::now;
use crate::store::DeviceChange;

const LINK_LIFE_MS: i64 = 3_600_000;
/// Making one more than this voids the oldest.
const OPEN_LINKS: usize = 64;
const DEVICES: usize = 500;

/// Unused links. They end with the process.
#[derive(Default)]
pub(crate) struct Links(Mutex<VecDeque<Offer>>);

struct Offer {
    link: Link,
    rights: Rights,
    /// The device that made it, if one did.
    maker: Option<PublicKey>,
    made_at: i64,
}

impl Links {
    pub fn void_those_of(&self, device: PublicKey) {
        self.lock().retain(|offer| offer.maker != Some(device));
    }

    fn add(&self, offer: Offer) {
        let mut offers = self.lock();
        offers.push_front(offer);
        offers.truncate(OPEN_LINKS);
    }

    /// A wrong guess does not use the link up.
    fn redeem(
        &self,
        accepting: Accepting,
        proof: &[u8],
        now: i64,
    ) -> Result<(Accepted, Rights), Refusal> {
        let mut offers = self.lock();
        offers.retain(|offer| now - offer.made_at < LINK_LIFE_MS);
        let index = offers
            .iter()
            .position(|offer| offer.link.id == accepting.link_id)
            .ok_or_else(Link::refusal)?;
        let redeemed = (
            accepting.finish(&offers[index].link.secret, proof)?,
            offers[index].rights,
        );
        offers.remove(index);
        Ok(redeemed)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Offer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host {
    /// The fragment of a URL that signs one browser in, with full control.
    pub fn new_link(&self) -> String {
        self.offer(Rights::Full, None)
    }

    pub(crate) fn offer(&self, rights: Rights, maker: Option<PublicKey>) -> String {
        let link = Link::generate(self.key.public());
        self.links.add(Offer {
            link: link.clone(),
            rights,
            maker,
            made_at: now(),
        });
        link.fragment()
    }

    pub(crate) fn create_link(
        &self,
        sender: &Sender,
        request: CreateLink,
    ) -> Result<PairingLink, Refusal> {
        sender.rights.require(Rights::Full)?;
        let fragment = self.offer(known_rights(request.rights)?, sender.key);
        let url = format!(
            "{}/{fragment}",
            self.public_url.as_ref().unwrap_or(&request.origin)
        );
        let code = QrCode::with_error_correction_level(&url, EcLevel::L).map_err(|_| {
            Refusal::new(
                Reason::Invalid,
                phrase!("The address is too long for a QR code."),
            )
        })?;
        let (width, colors) = (code.width(), code.to_colors());
        let dark = colors
            .iter()
            .enumerate()
            .filter(|(_, color)| **color == Color::Dark);
        let qr_path = dark
            .map(|(index, _)| format!("M{} {}h1v1h-1z", index % width, index / width))
            .collect();
        Ok(PairingLink {
            url,
            rights: request.rights,
            qr_path,
            qr_width: width as u32,
            is_local: self.public_url.is_none(),
        })
    }

    pub(crate) async fn admit(&self, wire: &mut Wire) -> Result<Accepted, Refusal> {
        match accept(&self.key, &wire.receive().await?)? {
            Opening::Reconnect(accepted, answer) => {
                self.paired(accepted.device)?;
                wire.send(answer).await.map(|()| accepted)
            }
            Opening::Pair(accepting, answer) => {
                wire.send(answer).await?;
                let (accepted, rights) =
                    self.links
                        .redeem(accepting, &wire.receive().await?, now())?;
                if self.devices.borrow().len() >= DEVICES && self.paired(accepted.device).is_err() {
                    let message = say!(
                        "This host has {DEVICES} devices. Revoke some: see `countersign devices`."
                    );
                    return Err(Refusal::new(Reason::Forbidden, message));
                }
                self.store_device(accepted.device, DeviceChange::Pair(rights))
                    .await
                    .map(|()| accepted)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use channel::{Connecting, PrivateKey};

    use super::*;

    #[test]
    fn a_link_works_once_within_its_hour_and_not_after_its_maker_has_gone() {
        let (host, links, maker) = (
            PrivateKey::generate(),
            Links::default(),
            PrivateKey::generate().public(),
        );
        let [used, voided, late] = [None, Some(maker), None].map(|maker| {
            let link = Link::generate(host.public());
            links.add(Offer {
                link: link.clone(),
                rights: Rights::View,
                maker,
                made_at: 0,
            });
            link
        });
        let redeem = |link: &Link, now: i64| {
            let (connecting, first) = Connecting::pair(&PrivateKey::generate(), link).unwrap();
            let Opening::Pair(accepting, answer) = accept(&host, &first).unwrap() else {
                panic!("not a pairing")
            };
            let proof = connecting.finish(&answer).unwrap().1.unwrap();
            links
                .redeem(accepting, &proof, now)
                .map(|(_, rights)| rights)
                .map_err(|refusal| refusal.reason())
        };
        links.void_those_of(maker);

        assert_eq!(
            redeem(
                &Link {
                    secret: [0; 32],
                    ..used.clone()
                },
                0
            ),
            Err(Reason::BadLink)
        );
        assert_eq!(redeem(&used, LINK_LIFE_MS - 1), Ok(Rights::View));
        assert_eq!(
            [
                redeem(&used, 0),
                redeem(&voided, 0),
                redeem(&late, LINK_LIFE_MS)
            ],
            [Err(Reason::BadLink); 3]
        );
    }
}
