//! Holds this client's copy of one session: its state, the events that are loaded, and the reply
//! that is streaming.

use protocol::limits::PAGE_EVENTS;
use protocol::{
    CommandOutput, Cursor, Delta, Detail, Event, SessionState, Snapshot, Update, standing_events,
};

use crate::row::{Body, Row};
use crate::transcript::Transcript;

/// A session that stays open keeps between this many rows and twice as many.
const ROWS_KEPT: usize = 100;

/// An event or a piece of text was missed, so the client has to subscribe again.
pub(crate) struct Gap;

pub(crate) struct View {
    /// Names the log that the events are from. See [`Cursor::epoch`].
    epoch: String,
    pub state: SessionState,
    /// The loaded events that reach up to the state.
    pub newest: EventRange,
    /// The pages around a search's hit, for as long as they do not reach the newest events.
    pub excerpt: Option<EventRange>,
    /// Where the page ends that was last asked for the excerpt.
    awaited_page_end: u64,
    /// All the text of the streaming reply so far, as one delta.
    pub partial: Delta,
    /// The last lines of each shell command that is running.
    pub outputs: Vec<CommandOutput>,
}

/// Consecutive events, and the transcript that they make.
pub(crate) struct EventRange {
    events: Vec<Event>,
    pub transcript: Transcript,
}

impl EventRange {
    fn new(events: Vec<Event>) -> Self {
        Self {
            transcript: Transcript::new(&events),
            events,
        }
    }

    /// Returns the sequence number of the first event, or zero if there is none.
    fn start(&self) -> u64 {
        self.events.first().map_or(0, |event| event.sequence)
    }

    /// Returns the sequence number after the last event.
    fn end(&self) -> u64 {
        self.start() + self.events.len() as u64
    }

    fn contains(&self, sequence: u64) -> bool {
        (self.start()..self.end()).contains(&sequence)
    }

    /// Says whether a page overlaps these events, or is next to them.
    fn touches(&self, page: &[Event]) -> bool {
        let (Some(first), Some(last)) = (page.first(), page.last()) else {
            return false;
        };
        first.sequence <= self.end() && last.sequence + 1 >= self.start()
    }

    /// Takes on a page that touches these events. Where the two overlap, these events stay,
    /// since their details may have been loaded.
    fn merge(&mut self, mut page: Vec<Event>) {
        let first_later = page.partition_point(|event| event.sequence < self.end());
        let later = page.split_off(first_later);
        page.retain(|event| event.sequence < self.start());

        page.append(&mut self.events);
        page.extend(later);
        *self = Self::new(page);
    }

    fn rebuild_transcript(&mut self) {
        self.transcript = Transcript::new(&self.events);
    }
}

impl View {
    pub fn new(snapshot: Snapshot) -> Self {
        Self {
            epoch: snapshot.epoch,
            state: snapshot.state.unwrap_or_default(),
            newest: EventRange::new(snapshot.events),
            excerpt: None,
            awaited_page_end: 0,
            partial: snapshot.partial.unwrap_or_default(),
            outputs: Vec::new(),
        }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            epoch: self.epoch.clone(),
            sequence: self.state.sequence,
        }
    }

    /// Returns the oldest loaded event, if there are older ones.
    pub fn older_than(&self) -> Option<u64> {
        let oldest = self.excerpt.as_ref().unwrap_or(&self.newest).start();
        if oldest > 1 { Some(oldest) } else { None }
    }

    /// Expects the page that follows the excerpt, and returns where that page ends.
    pub fn await_page_after_excerpt(&mut self) -> Option<u64> {
        let excerpt = self.excerpt.as_ref()?;
        self.awaited_page_end = (excerpt.end() + PAGE_EVENTS).min(self.newest.start());
        Some(self.awaited_page_end)
    }

    /// Expects the page that has an event or comes nearer to it, and returns where that page
    /// ends. Returns `None` if the event is loaded.
    pub fn await_page_around(&mut self, sequence: u64) -> Option<u64> {
        if sequence == 0 || sequence >= self.newest.start() {
            return None;
        }

        let mut end = sequence
            .saturating_add(PAGE_EVENTS / 2)
            .min(self.newest.start());
        if let Some(excerpt) = &self.excerpt {
            if excerpt.contains(sequence) {
                return None;
            }
            // A page of long messages has fewer events, so the last one may have fallen short.
            if (sequence..end).contains(&excerpt.start()) {
                end = excerpt.start();
            }
        }

        self.awaited_page_end = end;
        Some(end)
    }

    /// Says whether a rewind has taken back all that is loaded before it, so that the screen
    /// shows none of the conversation.
    pub fn starts_in_rewind(&self) -> bool {
        if self.excerpt.is_some() {
            return false;
        }
        let Some(oldest) = self.older_than() else {
            return false;
        };

        let standing = standing_events(&self.newest.events);
        let taken_back_from = standing.first().and_then(|event| event.rewinds_to());
        taken_back_from.is_some_and(|sequence| sequence <= oldest)
    }

    /// Says whether the plan that waits should be shown beside an earlier revision that is not
    /// loaded.
    pub fn lacks_earlier_revision(&self) -> bool {
        let Some(plan) = &self.state.plan else {
            return false;
        };
        if plan.revision <= 1 || plan.status().is_settled() {
            return false;
        }

        let rows = self.newest.transcript.rows();
        let loaded_cards = rows.iter().filter(|row| matches!(row.body, Body::Plan(_)));
        loaded_cards.count() < 2
    }

    /// Drops the oldest rows if there are too many. They can be loaded again.
    pub fn drop_old_rows(&mut self) {
        let rows = self.newest.transcript.folded_rows();
        if rows.len() <= 2 * ROWS_KEPT || self.excerpt.is_some() {
            return;
        }

        // The cut must be at a row whose event is known, and must be worth making.
        let candidates = &rows[ROWS_KEPT / 2..=rows.len() - ROWS_KEPT];
        if let Some(start) = candidates.iter().rev().find_map(event_of_row) {
            self.newest.events.retain(|event| event.sequence >= start);
            self.newest.rebuild_transcript();
        }
    }

    /// Takes new events, and then the streaming reply that came with them.
    pub fn update(&mut self, update: Update) -> Result<(), Gap> {
        for event in update.events {
            let expected = self.state.sequence + 1;
            if event.sequence > expected {
                return Err(Gap);
            }
            // Any earlier event is a repeat.
            if event.sequence == expected {
                self.append(event);
            }
        }

        if self.partial.step != self.state.step {
            self.partial = Delta::default();
        }
        match update.partial {
            Some(delta) => self.stream(delta),
            None => Ok(()),
        }
    }

    fn append(&mut self, event: Event) {
        self.state.apply(&event);
        self.newest.transcript.apply(&event);
        self.outputs.retain(|output| !event.ends_call(&output.key));

        let is_rewind = event.rewinds_to().is_some();
        self.newest.events.push(event);
        if is_rewind {
            self.newest.rebuild_transcript();
            self.excerpt = None;
        }
    }

    /// Takes a page of older events. One that fits nowhere and was not asked for is dropped.
    pub fn add_page(&mut self, page: Vec<Event>) {
        let is_awaited = page
            .last()
            .is_some_and(|event| event.sequence + 1 == self.awaited_page_end);
        if let Some(excerpt) = &mut self.excerpt
            && excerpt.touches(&page)
        {
            excerpt.merge(page);
        } else if self.newest.touches(&page) {
            self.newest.merge(page);
        } else if is_awaited {
            self.excerpt = Some(EventRange::new(page));
        }

        // Once the gap has closed, the excerpt is part of the newest events.
        if let Some(excerpt) = self
            .excerpt
            .take_if(|excerpt| excerpt.end() >= self.newest.start())
            && self.newest.touches(&excerpt.events)
        {
            self.newest.merge(excerpt.events);
        }
    }

    /// Replaces the last lines of a running shell command.
    pub fn set_output(&mut self, output: CommandOutput) {
        self.outputs.retain(|known| known.key != output.key);
        self.outputs.push(output);
    }

    /// Takes a piece of the streaming reply. Text that is already here is ignored.
    pub fn stream(&mut self, delta: Delta) -> Result<(), Gap> {
        // The event that started its request has not come.
        if delta.step > self.state.sequence {
            return Err(Gap);
        }

        let attempt = Attempt::of(&delta);
        let current_attempt = Attempt::of(&self.partial);
        if delta.step != self.state.step || attempt < current_attempt {
            return Ok(());
        }
        if attempt > current_attempt {
            self.partial = Delta {
                step: delta.step,
                attempt: delta.attempt,
                retry_cause: delta.retry_cause,
                retry_cause_translation: delta.retry_cause_translation,
                retry_in_ms: delta.retry_in_ms,
                ..Delta::default()
            };
        }
        self.partial.activity = delta.activity;

        let known_bytes = self
            .partial
            .text
            .len()
            .checked_sub(delta.offset as usize)
            .ok_or(Gap)?;
        let new_text = delta.text.get(known_bytes..).unwrap_or_default();
        self.partial.text.push_str(new_text);
        Ok(())
    }

    /// Stores an event's detail, and shows it in that event's row.
    pub fn attach_detail(&mut self, sequence: u64, detail: Option<Detail>) {
        for range in self.excerpt.iter_mut().chain([&mut self.newest]) {
            if let Some(event) = range
                .events
                .iter_mut()
                .rfind(|event| event.sequence == sequence)
            {
                event.detail = Some(detail.unwrap_or_default());
                range.transcript.attach_detail(event);
                return;
            }
        }
    }
}

/// One try at one request to the model. A later try compares as greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    request: u64,
    number: u32,
}

impl Attempt {
    fn of(delta: &Delta) -> Self {
        Self {
            request: delta.step,
            number: delta.attempt,
        }
    }
}

/// Returns the sequence number of a row's event, if the row records it.
fn event_of_row(row: &Row) -> Option<u64> {
    let sequence = match &row.body {
        Body::Tools(tools) => tools[0].sequence,
        body => body.sequence(),
    };
    if sequence == 0 { None } else { Some(sequence) }
}
