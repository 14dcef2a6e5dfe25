//! One browser's connection inside a tunnel. Both ends use this: each sends only as far as the other has made room.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use protocol::tunnel_frame::Frame;
use protocol::{Reason, Refusal, TunnelFrame};
use tokio::sync::Notify;
use wording::phrase;

use crate::lock;

const WINDOW: u64 = 256 << 10;
const FRAME_COST: u64 = 64;

type Transmit = Box<dyn Fn(TunnelFrame) -> Result<(), Refusal> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Lanes(Arc<Mutex<HashMap<u64, Arc<Shared>>>>);

/// Dropping it closes the lane at both ends.
pub(crate) struct Lane {
    id: u64,
    shared: Arc<Shared>,
    lanes: Lanes,
    transmit: Transmit,
}

#[derive(Default)]
struct Shared {
    flow: Mutex<Flow>,
    readable: Notify,
    writable: Notify,
}

/// The counts are totals since the lane opened.
#[derive(Default)]
struct Flow {
    inbox: VecDeque<Vec<u8>>,
    received: u64,
    consumed: u64,
    /// How much of `consumed` the other end has been told of.
    reported: u64,
    sent: u64,
    /// How much of `sent` the other end has consumed.
    credited: u64,
    ending: Option<Refusal>,
}

pub(crate) fn frame(lane: u64, frame: Frame) -> TunnelFrame {
    TunnelFrame {
        lane,
        frame: Some(frame),
    }
}

impl Lanes {
    pub fn open(
        &self,
        id: u64,
        transmit: impl Fn(TunnelFrame) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Lane {
        let shared = Arc::<Shared>::default();
        lock(&self.0).insert(id, shared.clone());
        Lane {
            id,
            shared,
            lanes: self.clone(),
            transmit: Box::new(transmit),
        }
    }

    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }

    /// Never waits. A frame for a lane that has gone is dropped.
    pub fn deliver(&self, TunnelFrame { lane, frame }: TunnelFrame) {
        let Some(shared) = lock(&self.0).get(&lane).cloned() else {
            return;
        };
        let mut flow = lock(&shared.flow);
        match frame {
            _ if flow.ending.is_some() => {}
            Some(Frame::Sealed(_)) if flow.received - flow.reported >= WINDOW => {
                flow.ending = Some(Refusal::new(
                    Reason::Overloaded,
                    phrase!("The other end sent more than there was room for."),
                ));
            }
            Some(Frame::Sealed(sealed)) => {
                flow.received += cost(&sealed);
                flow.inbox.push_back(sealed);
            }
            Some(Frame::Consumed(total)) => flow.credited = total.clamp(flow.credited, flow.sent),
            Some(Frame::Closed(ending)) => flow.ending = Some(ending),
            _ => {}
        }
        shared.readable.notify_one();
        shared.writable.notify_one();
    }

    pub fn close_all(&self, ending: &Refusal) {
        let ids: Vec<u64> = lock(&self.0).keys().copied().collect();
        ids.into_iter()
            .for_each(|id| self.deliver(frame(id, Frame::Closed(ending.clone()))));
    }
}

impl Lane {
    pub fn announce(&self) -> Result<(), Refusal> {
        (self.transmit)(frame(self.id, Frame::Open(true)))
    }

    /// What is sent on a closed lane is dropped. [`Self::receive`] tells of the ending, after the last frames.
    pub async fn send(&self, sealed: Vec<u8>) -> Result<(), Refusal> {
        loop {
            match &mut *lock(&self.shared.flow) {
                Flow {
                    ending: Some(_), ..
                } => return Ok(()),
                Flow { sent, credited, .. } if *sent - *credited < WINDOW => {
                    break *sent += cost(&sealed);
                }
                _ => {}
            }
            self.shared.writable.notified().await;
        }
        (self.transmit)(frame(self.id, Frame::Sealed(sealed)))
    }

    pub async fn receive(&self) -> Result<Vec<u8>, Refusal> {
        loop {
            let taken = {
                let mut flow = lock(&self.shared.flow);
                Self::take(&mut flow)
                    .map(Ok)
                    .or_else(|| flow.ending.clone().map(Err))
            };
            if let Some((sealed, report)) = taken.transpose()? {
                let _ = report.map(|total| (self.transmit)(frame(self.id, Frame::Consumed(total))));
                return Ok(sealed);
            }
            self.shared.readable.notified().await;
        }
    }

    /// With the total to report, if that is due.
    fn take(flow: &mut Flow) -> Option<(Vec<u8>, Option<u64>)> {
        let sealed = flow.inbox.pop_front()?;
        flow.consumed += cost(&sealed);
        let report = (flow.consumed - flow.reported >= WINDOW / 4).then_some(flow.consumed);
        flow.reported = report.unwrap_or(flow.reported);
        Some((sealed, report))
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        lock(&self.lanes.0).remove(&self.id);
        let _ = (self.transmit)(frame(self.id, Frame::Closed(Refusal::default())));
    }
}

fn cost(sealed: &[u8]) -> u64 {
    sealed.len() as u64 + FRAME_COST
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn ends(id: u64, [near, far]: &[Lanes; 2]) -> [Lane; 2] {
        [(near, far.clone()), (far, near.clone())].map(|(own, other)| {
            own.open(id, move |frame| {
                other.deliver(frame);
                Ok(())
            })
        })
    }

    #[test]
    fn a_lane_that_is_not_read_fills_its_window_and_holds_up_no_other() {
        let tables = Default::default();
        let ([slow, slow_reader], [quick, quick_reader]) = (ends(1, &tables), ends(2, &tables));
        let fill = || {
            (0..)
                .take_while(|_| slow.send(vec![0; 16 << 10]).now_or_never().is_some())
                .count()
        };
        assert_eq!(fill(), 16);
        for number in 0..=255 {
            quick
                .send(vec![number; 60_000])
                .now_or_never()
                .unwrap()
                .unwrap();
            assert_eq!(
                quick_reader.receive().now_or_never().unwrap().unwrap()[0],
                number
            );
        }

        (0..8).for_each(|_| drop(slow_reader.receive().now_or_never()));
        assert_eq!(fill(), 8);
        drop(slow);
        assert_eq!(
            (0..)
                .take_while(|_| slow_reader.receive().now_or_never().unwrap().is_ok())
                .count(),
            16
        );
    }

    #[test]
    fn a_peer_that_ignores_the_window_loses_its_lane() {
        let lanes = Lanes::default();
        let lane = lanes.open(1, |_| Ok(()));
        (0..100_000).for_each(|_| lanes.deliver(frame(1, Frame::Sealed(Vec::new()))));

        let outcomes: Vec<_> = (0..4097)
            .map(|_| lane.receive().now_or_never().unwrap())
            .collect();
        assert!(outcomes[4095].is_ok());
        assert_eq!(
            outcomes[4096].as_ref().unwrap_err().reason(),
            Reason::Overloaded
        );
    }
}
