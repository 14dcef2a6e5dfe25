//! What each session is doing in a workspace. Checkpoints show only that a file changed, and this tells a session which
//! changes may have been another's.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use protocol::{Overlap, SessionId, Span};

use super::lock;

/// With more than this in one span, any change in it may be another session's.
const OVERLAPS: usize = 200;
const RECORDS_KEPT: usize = 5000;

#[derive(Clone, Default)]
pub(super) struct Ledger(Arc<Mutex<Book>>);

/// A point in the order of a ledger's entries.
pub(super) type Tick = u64;

#[derive(Default)]
struct Book {
    clock: Tick,
    records: VecDeque<Record>,
    /// When each session last began to take a checkpoint.
    looks: HashMap<SessionId, Tick>,
}

struct Record {
    session: SessionId,
    doing: Doing,
    began: Tick,
    ended: Option<Tick>,
    /// The checkpoints around it, as far as they are known.
    span: Span,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Doing {
    /// A file tool changes the file with this path, and no other.
    Saving(String),
    /// A command, a job, an outside agent or a restore could change any file.
    Running,
}

/// The work goes on until this is dropped.
pub(crate) struct Activity {
    ledger: Ledger,
    began: Tick,
}

impl Ledger {
    /// `before` is a checkpoint from just before the work, or empty.
    pub fn begin(&self, session: &SessionId, doing: Doing, before: &str) -> Activity {
        let mut book = lock(&self.0);
        let began = book.tick();
        if book.records.len() >= RECORDS_KEPT
            && let Some(oldest) = book
                .records
                .iter()
                .position(|record| record.ended.is_some())
        {
            book.records.remove(oldest);
        }
        book.records.push_back(Record {
            session: session.clone(),
            doing,
            began,
            ended: None,
            span: Span::new(before, ""),
        });
        Activity {
            ledger: self.clone(),
            began,
        }
    }

    /// Notes that a session is about to take a checkpoint. Gives the time of that, and of the one before it.
    pub fn look(&self, session: &SessionId) -> (Tick, Tick) {
        let mut book = lock(&self.0);
        let now = book.tick();
        (now, book.looks.insert(session.clone(), now).unwrap_or(0))
    }

    /// What other sessions have done since a time, up to the checkpoint `now`.
    pub fn overlaps(&self, session: &SessionId, since: Tick, now: &str) -> Vec<Overlap> {
        let book = lock(&self.0);
        let is_meant = |record: &&Record| {
            record.session != *session && record.ended.is_none_or(|ended| ended > since)
        };
        let mut overlaps = Vec::new();
        for record in book.records.iter().filter(is_meant) {
            let is_within =
                record.began > since && record.ended.is_some() && !record.span.before.is_empty();
            let overlap = match &record.doing {
                Doing::Saving(path) => Overlap {
                    path: path.clone(),
                    span: None,
                },
                Doing::Running if is_within && record.span.is_empty() => continue,
                Doing::Running if is_within => {
                    let after = if record.span.after.is_empty() {
                        now
                    } else {
                        &record.span.after
                    };
                    Overlap {
                        path: String::new(),
                        span: Some(Span::new(&record.span.before, after)),
                    }
                }
                Doing::Running => Overlap::default(),
            };
            if !overlaps.contains(&overlap) {
                overlaps.push(overlap);
            }
        }
        if overlaps.len() > OVERLAPS {
            vec![Overlap::default()]
        } else {
            overlaps
        }
    }
}

impl Book {
    fn tick(&mut self) -> Tick {
        self.clock += 1;
        self.clock
    }

    fn record(&mut self, began: Tick) -> Option<&mut Record> {
        self.records
            .iter_mut()
            .rfind(|record| record.began == began)
    }
}

impl Activity {
    /// Ends it with a checkpoint from just after the work.
    pub fn end(self, after: &str) {
        if let Some(record) = lock(&self.ledger.0).record(self.began) {
            after.clone_into(&mut record.span.after);
        }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        let mut book = lock(&self.ledger.0);
        let now = book.tick();
        if let Some(record) = book.record(self.began) {
            record.ended = Some(now);
        }
    }
}
