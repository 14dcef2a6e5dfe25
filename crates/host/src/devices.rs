//! Who gets in: a device that holds an unused link, or one that has paired before.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use channel::{Channel, Link, Opening, accept};
use protocol::{Reason, Refusal};

use crate::connection::Wire;
use crate::host::Host;

const LINK_LIFE: Duration = Duration::from_secs(3600);
/// Making one more than this voids the oldest.
const OPEN_LINKS: usize = 64;

/// Unused links, with the time when each was made. They end with the process.
#[derive(Default)]
pub(crate) struct Links(Mutex<VecDeque<(Link, SystemTime)>>);

impl Links {
    fn unexpired(&self) -> MutexGuard<'_, VecDeque<(Link, SystemTime)>> {
        let mut links = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        links.retain(|(_, made_at)| made_at.elapsed().unwrap_or_default() < LINK_LIFE);
        links
    }
}

impl Host {
    /// The fragment of a URL that signs one browser in.
    pub fn new_link(&self) -> String {
        let (link, mut links) = (Link::generate(self.key.public()), self.links.unexpired());
        links.push_front((link.clone(), SystemTime::now()));
        links.truncate(OPEN_LINKS);
        link.fragment()
    }

    pub(crate) async fn admit(&self, wire: &mut Wire) -> Result<Channel, Refusal> {
        match accept(&self.key, &wire.receive().await?)? {
            Opening::Reconnect(accepted, answer) => {
                if !self.store.has_device(accepted.device).await? {
                    let message =
                        "This browser is not signed in to this host. Run `countersign pair` and open the link.";
                    return Err(Refusal::new(Reason::UnknownDevice, message));
                }
                wire.send(answer).await?;
                Ok(accepted.channel)
            }
            Opening::Pair(accepting, answer) => {
                wire.send(answer).await?;
                let proof = wire.receive().await?;
                let accepted = {
                    let mut links = self.links.unexpired();
                    let index =
                        links.iter().position(|(link, _)| link.id == accepting.link_id).ok_or_else(Link::refusal)?;
                    // A wrong guess does not use the link up.
                    let accepted = accepting.finish(&links[index].0.secret, &proof)?;
                    links.remove(index);
                    accepted
                };
                self.store.add_device(accepted.device).await?;
                Ok(accepted.channel)
            }
        }
    }
}
