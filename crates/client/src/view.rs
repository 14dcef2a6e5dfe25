//! This client's copy of one session: its state, the events that are loaded, and the reply that is streaming.

use protocol::{Cursor, Delta, Detail, Event, SessionState, Snapshot, standing_events};

use crate::transcript::Transcript;

/// Something was missed, and has to be asked for again.
pub(crate) struct Gap;

pub(crate) struct View {
    epoch: String,
    pub state: SessionState,
    events: Vec<Event>,
    pub transcript: Transcript,
    /// All the text so far, as one delta.
    pub partial: Delta,
}

impl View {
    pub fn new(Snapshot { epoch, state, events, partial }: Snapshot) -> Self {
        let transcript = Transcript::new(&events);
        Self { epoch, state: state.unwrap_or_default(), events, transcript, partial: partial.unwrap_or_default() }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor { epoch: self.epoch.clone(), sequence: self.state.sequence }
    }

    /// The oldest loaded event, if there are older ones.
    pub fn older_than(&self) -> Option<u64> {
        self.events.first().map(|event| event.sequence).filter(|sequence| *sequence > 1)
    }

    /// All that is loaded before a rewind has been taken back, so the page shows none of the conversation.
    pub fn starts_in_rewind(&self) -> bool {
        self.older_than()
            .is_some_and(|oldest| standing_events(&self.events)[0].rewinds_to().is_some_and(|before| before <= oldest))
    }

    pub fn append(&mut self, events: Vec<Event>) -> Result<(), Gap> {
        for event in events {
            if event.sequence > self.state.sequence + 1 {
                return Err(Gap);
            }
            if event.sequence > self.state.sequence {
                self.state.apply(&event);
                self.transcript.apply(&event);
                let is_rewind = event.rewinds_to().is_some();
                self.events.push(event);
                if is_rewind {
                    self.transcript = Transcript::new(&self.events);
                }
            }
        }
        if self.partial.step != self.state.step {
            self.partial = Delta::default();
        }
        Ok(())
    }

    pub fn prepend(&mut self, mut page: Vec<Event>) {
        if page.last().map(|event| event.sequence + 1) == self.older_than() {
            page.append(&mut self.events);
            self.events = page;
            self.transcript = Transcript::new(&self.events);
        }
    }

    pub fn stream(&mut self, delta: Delta) -> Result<(), Gap> {
        if delta.step > self.state.sequence {
            return Err(Gap);
        }
        if delta.step != self.state.step || (delta.step, delta.attempt) < (self.partial.step, self.partial.attempt) {
            return Ok(());
        }
        if (delta.step, delta.attempt) != (self.partial.step, self.partial.attempt) {
            self.partial = Delta {
                step: delta.step,
                attempt: delta.attempt,
                retry_cause: delta.retry_cause,
                retry_in_ms: delta.retry_in_ms,
                ..Delta::default()
            };
        }
        self.partial.activity = delta.activity;
        let known = self.partial.text.len().checked_sub(delta.offset as usize).ok_or(Gap)?;
        self.partial.text.push_str(delta.text.get(known..).unwrap_or_default());
        Ok(())
    }

    pub fn attach(&mut self, sequence: u64, detail: Option<Detail>) {
        let Some(event) = self.events.iter_mut().rfind(|event| event.sequence == sequence) else { return };
        event.detail = detail.or_else(|| Some(Detail::default()));
        self.transcript.attach(event);
    }
}
