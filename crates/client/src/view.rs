//! This client's copy of one session: its state, the events that are loaded, and the reply that is streaming.

use protocol::limits::PAGE_EVENTS;
use protocol::{
    CommandOutput, Cursor, Delta, Detail, Event, SessionState, Snapshot, standing_events,
};

use crate::row::{Body, Row};
use crate::transcript::Transcript;

/// A page that stays open keeps between this many rows and twice as many.
const ROWS_KEPT: usize = 100;

/// Something was missed, and has to be asked for again.
pub(crate) struct Gap;

pub(crate) struct View {
    epoch: String,
    pub state: SessionState,
    pub newest: Stretch,
    /// The pages around a search's hit, while they do not reach the newest ones.
    pub excerpt: Option<Stretch>,
    /// Where the page that was asked for the excerpt ends.
    awaited: u64,
    /// All the text so far, as one delta.
    pub partial: Delta,
    pub outputs: Vec<CommandOutput>,
}

/// Consecutive events.
pub(crate) struct Stretch {
    events: Vec<Event>,
    pub transcript: Transcript,
}

impl Stretch {
    fn new(events: Vec<Event>) -> Self {
        Self {
            transcript: Transcript::new(&events),
            events,
        }
    }

    fn start(&self) -> u64 {
        self.events.first().map_or(0, |event| event.sequence)
    }

    fn end(&self) -> u64 {
        self.start() + self.events.len() as u64
    }

    /// Takes on events that touch or overlap its own. Gives back any others.
    fn join(&mut self, mut page: Vec<Event>) -> Option<Vec<Event>> {
        let (start, end) = (page.first()?.sequence, page.last()?.sequence + 1);
        if start > self.end() || end < self.start() {
            return Some(page);
        }
        let later = page.split_off(page.partition_point(|event| event.sequence < self.end()));
        page.retain(|event| event.sequence < self.start());
        page.extend(self.events.drain(..).chain(later));
        *self = Self::new(page);
        None
    }
}

impl View {
    pub fn new(
        Snapshot {
            epoch,
            state,
            events,
            partial,
        }: Snapshot,
    ) -> Self {
        let (state, partial) = (state.unwrap_or_default(), partial.unwrap_or_default());
        Self {
            epoch,
            state,
            newest: Stretch::new(events),
            excerpt: None,
            awaited: 0,
            partial,
            outputs: Vec::new(),
        }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            epoch: self.epoch.clone(),
            sequence: self.state.sequence,
        }
    }

    /// The oldest loaded event, if there are older ones.
    pub fn older_than(&self) -> Option<u64> {
        Some(self.excerpt.as_ref().unwrap_or(&self.newest).start()).filter(|sequence| *sequence > 1)
    }

    /// Where the page ends that follows the excerpt.
    pub fn ask_for_later(&mut self) -> Option<u64> {
        self.awaited = (self.excerpt.as_ref()?.end() + PAGE_EVENTS).min(self.newest.start());
        Some(self.awaited)
    }

    /// Where the page ends that would bring an event nearer, unless it is loaded.
    pub fn ask_for(&mut self, sequence: u64) -> Option<u64> {
        let around = sequence
            .saturating_add(PAGE_EVENTS / 2)
            .min(self.newest.start());
        self.awaited = match &self.excerpt {
            _ if sequence == 0 || sequence >= self.newest.start() => return None,
            Some(excerpt) if (excerpt.start()..excerpt.end()).contains(&sequence) => return None,
            // A page of long messages has fewer events.
            Some(excerpt) if (sequence..around).contains(&excerpt.start()) => excerpt.start(),
            _ => around,
        };
        Some(self.awaited)
    }

    /// All that is loaded before a rewind has been taken back, so the page shows none of the conversation.
    pub fn starts_in_rewind(&self) -> bool {
        let is_taken_back = |oldest: u64| {
            standing_events(&self.newest.events)[0]
                .rewinds_to()
                .is_some_and(|before| before <= oldest)
        };
        self.excerpt.is_none() && self.older_than().is_some_and(is_taken_back)
    }

    /// The plan that waits is shown beside its last revision, which is not loaded.
    pub fn lacks_earlier_revision(&self) -> bool {
        let waiting = self
            .state
            .plan
            .as_ref()
            .filter(|plan| plan.revision > 1 && !plan.status().is_settled());
        let cards = self
            .newest
            .transcript
            .rows()
            .iter()
            .filter(|row| matches!(row.body, Body::Plan(_)));
        waiting.is_some() && cards.count() < 2
    }

    /// Lets the oldest rows go. They can be loaded again.
    pub fn shed(&mut self) {
        let rows = self.newest.transcript.folded_rows();
        let start_of = |row: &Row| {
            if let Body::Tools(tools) = &row.body {
                tools[0].sequence
            } else {
                row.body.sequence()
            }
        };
        if rows.len() > 2 * ROWS_KEPT && self.excerpt.is_none() {
            let old = &rows[ROWS_KEPT / 2..=rows.len() - ROWS_KEPT];
            if let Some(start) = old
                .iter()
                .rev()
                .map(start_of)
                .find(|sequence| *sequence != 0)
            {
                self.newest.events.retain(|event| event.sequence >= start);
                self.newest.transcript = Transcript::new(&self.newest.events);
            }
        }
    }

    pub fn append(&mut self, events: Vec<Event>) -> Result<(), Gap> {
        for event in events {
            if event.sequence > self.state.sequence + 1 {
                return Err(Gap);
            }
            if event.sequence > self.state.sequence {
                self.state.apply(&event);
                self.newest.transcript.apply(&event);
                self.outputs.retain(|output| !event.ends_call(&output.key));
                let is_rewind = event.rewinds_to().is_some();
                self.newest.events.push(event);
                if is_rewind {
                    (self.newest.transcript, self.excerpt) =
                        (Transcript::new(&self.newest.events), None);
                }
            }
        }
        if self.partial.step != self.state.step {
            self.partial = Delta::default();
        }
        Ok(())
    }

    /// A page that fits nowhere and was not asked for is dropped.
    pub fn take_page(&mut self, page: Vec<Event>) {
        let is_awaited = page
            .last()
            .is_some_and(|event| event.sequence + 1 == self.awaited);
        let rest = match &mut self.excerpt {
            Some(excerpt) => excerpt.join(page),
            None => Some(page),
        };
        if let Some(page) = rest
            .and_then(|page| self.newest.join(page))
            .filter(|_| is_awaited)
        {
            self.excerpt = Some(Stretch::new(page));
        }
        if let Some(excerpt) = self
            .excerpt
            .take_if(|excerpt| excerpt.end() >= self.newest.start())
        {
            self.newest.join(excerpt.events);
        }
    }

    pub fn show(&mut self, output: CommandOutput) {
        self.outputs.retain(|known| known.key != output.key);
        self.outputs.push(output);
    }

    pub fn stream(&mut self, delta: Delta) -> Result<(), Gap> {
        if delta.step > self.state.sequence {
            return Err(Gap);
        }
        if delta.step != self.state.step
            || (delta.step, delta.attempt) < (self.partial.step, self.partial.attempt)
        {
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
        let known = self
            .partial
            .text
            .len()
            .checked_sub(delta.offset as usize)
            .ok_or(Gap)?;
        self.partial
            .text
            .push_str(delta.text.get(known..).unwrap_or_default());
        Ok(())
    }

    pub fn attach(&mut self, sequence: u64, detail: Option<Detail>) {
        for Stretch { events, transcript } in self.excerpt.iter_mut().chain([&mut self.newest]) {
            if let Some(event) = events.iter_mut().rfind(|event| event.sequence == sequence) {
                event.detail = Some(detail.unwrap_or_default());
                return transcript.attach(event);
            }
        }
    }
}
