//! Who gets in: a device that has paired before, or one that holds an unused link.

use std::time::Duration;

use channel::{Accepted, Opening, accept, refusal_frame};
use i18n::message;
use protocol::{Reason, Refusal};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::services::devices::Devices;

/// How long a device may take over its handshake, or over taking a refusal.
const TIMEOUT: Duration = Duration::from_secs(20);

/// One device's sealed frames, to and from a gateway.
pub(super) struct Wire {
    incoming: mpsc::Receiver<Vec<u8>>,
    outgoing: mpsc::Sender<Vec<u8>>,
}

impl Wire {
    pub fn new(incoming: mpsc::Receiver<Vec<u8>>, outgoing: mpsc::Sender<Vec<u8>>) -> Self {
        Self { incoming, outgoing }
    }

    pub async fn receive(&mut self) -> Result<Vec<u8>, Refusal> {
        self.incoming.recv().await.ok_or_else(closed)
    }

    pub async fn send(&self, frame: Vec<u8>) -> Result<(), Refusal> {
        self.outgoing.send(frame).await.map_err(|_| closed())
    }

    /// Tells the device why the connection ends, if it still listens.
    pub async fn refuse(self, refusal: Refusal) {
        let _ = timeout(TIMEOUT, self.send(refusal_frame(refusal))).await;
    }
}

/// Takes a device through its handshake, and pairs it if it is new.
pub(super) async fn admit(devices: &Devices, wire: &mut Wire) -> Result<Accepted, Refusal> {
    match timeout(TIMEOUT, shake_hands(devices, wire)).await {
        Ok(outcome) => outcome,
        Err(_) => Err(closed()),
    }
}

async fn shake_hands(devices: &Devices, wire: &mut Wire) -> Result<Accepted, Refusal> {
    let first_frame = wire.receive().await?;
    match accept(devices.host_key(), &first_frame)? {
        Opening::Reconnect(accepted, answer) => {
            // A device that is not paired gets no answer.
            devices.get(accepted.device)?;
            wire.send(answer).await?;
            Ok(accepted)
        }
        Opening::Pair(accepting, answer) => {
            wire.send(answer).await?;
            let proof = wire.receive().await?;
            devices.pair(accepting, &proof).await
        }
    }
}

fn closed() -> Refusal {
    Refusal::new(Reason::HostAway, message!("host-connection-closed"))
}
