//! Who changed the workspace when, as far as one session's log can tell.

use protocol::event::Kind;
use protocol::{Event, Overlap, Restore, Rewound, Span, ToolFinished, ToolKind, ToolOutcome};

use crate::checkpoint::can_change_files;
use crate::subagent::AT_ONCE;

/// A time between two of the session's checkpoints.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// Where calls ran side by side, the log does not say which checkpoint came first. There is then a span for each
    /// that may have, and only what differs in all of them changed in this stretch.
    pub spans: Vec<Span>,
    pub author: Author,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Author {
    /// One of the session's calls or restores ran.
    Session {
        /// For a file tool: the file that it saved. Any other change is then somebody else's.
        file: Option<String>,
        overlaps: Vec<Overlap>,
    },
    /// None of its tools ran, so it was the user or another session.
    Others,
    /// One of its jobs ran, or the host stopped in the middle of a command, and nobody was kept from the files meanwhile.
    Either,
}

/// Where to start reading a log.
#[derive(Clone, Copy, Default)]
pub struct Start<'a> {
    pub sequence: u64,
    /// If this is empty, the first stretch starts at the first checkpoint from that event on.
    pub checkpoint: &'a str,
    /// An outside agent's calls are known only by their times, since a call may change more than it says.
    pub is_outside_agent: bool,
}

#[derive(Default)]
struct Reader {
    is_outside_agent: bool,
    stretches: Vec<Stretch>,
    /// The newest checkpoint, or each that may be.
    last: Vec<String>,
    /// The keys of the calls that are running and can change files.
    running: Vec<String>,
    /// The calls that have ended since none was running.
    ended: Vec<ToolFinished>,
    jobs: usize,
    /// Who may have been at work since the newest checkpoint, if not only others.
    unrecorded: Option<Author>,
}

/// The stretches from `start` up to the checkpoint `now`, in order.
pub fn stretches(log: &[Event], start: Start<'_>, now: &str) -> Vec<Stretch> {
    let mut reader = Reader {
        is_outside_agent: start.is_outside_agent,
        ..Reader::default()
    };
    let (earlier, later) =
        log.split_at(log.partition_point(|event| event.sequence < start.sequence));
    for kind in earlier.iter().filter_map(own_kind) {
        reader.count_jobs(kind);
    }
    reader.unrecorded = None;
    reader.pass(start.checkpoint, None);
    for kind in later.iter().filter_map(own_kind) {
        reader.read(kind);
    }
    reader.pass(now, None);
    reader.stretches
}

impl Author {
    pub fn session(overlaps: Vec<Overlap>) -> Self {
        Self::Session {
            file: None,
            overlaps,
        }
    }
}

impl Reader {
    fn read(&mut self, kind: &Kind) {
        match kind {
            Kind::ToolStarted(call) if can_change_files(call.kind(), call.access()) => {
                self.running.push(call.key.clone())
            }
            // A call that has stopped to ask has changed nothing.
            Kind::Asked(ask) => self.running.retain(|key| key != ask.key()),
            Kind::ToolFinished(finished) => self.read_call(finished),
            Kind::Checkpointed(taken) => {
                let is_own =
                    taken.during_call || matches!(self.unrecorded, Some(Author::Session { .. }));
                self.pass(
                    &taken.id,
                    is_own.then(|| Author::session(taken.overlaps.clone())),
                );
            }
            Kind::Rewound(Rewound {
                restore: Some(Restore {
                    span: Some(span), ..
                }),
                ..
            }) => self.pass(&span.before, None),
            Kind::Restored(restored) if restored.checkpoint.is_empty() => {
                self.unrecorded = Some(Author::session(Vec::new()));
            }
            Kind::Restored(restored) => {
                self.pass(&restored.checkpoint, Some(Author::session(Vec::new())))
            }
            _ => self.count_jobs(kind),
        }
    }

    fn read_call(&mut self, finished: &ToolFinished) {
        let key = finished.call.as_ref().map_or("", |call| &call.key);
        let was_running = self.running.iter().any(|running| running == key);
        self.running.retain(|running| running != key);
        if finished.span.is_some() {
            self.ended.push(finished.clone());
        }
        if self.running.is_empty() {
            self.pass_calls();
        }
        match finished.outcome() {
            ToolOutcome::Cancelled if was_running => {
                self.unrecorded = Some(Author::session(Vec::new()))
            }
            ToolOutcome::Unknown if was_running => self.unrecorded = Some(Author::Either),
            _ => {}
        }
    }

    fn count_jobs(&mut self, kind: &Kind) {
        match kind {
            Kind::JobStarted(_) => self.jobs += 1,
            Kind::JobEnded(_) => {
                self.jobs = self.jobs.saturating_sub(1);
                self.unrecorded.get_or_insert(Author::Either);
            }
            _ => {}
        }
    }

    /// Moves on past the calls that have ended: one alone, or several that ran side by side.
    fn pass_calls(&mut self) {
        let calls = std::mem::take(&mut self.ended);
        let spans: Vec<Span> = calls.iter().filter_map(|call| call.span.clone()).collect();
        if spans.is_empty() {
            return;
        }
        let starts: Vec<&str> = spans.iter().map(|span| span.before.as_str()).collect();
        self.add_stretch_to(&starts, None);
        for (call, span) in calls
            .iter()
            .zip(&spans)
            .filter(|(_, span)| !span.is_empty())
        {
            let is_file_tool = call
                .call
                .as_ref()
                .is_some_and(|call| matches!(call.kind(), ToolKind::Write | ToolKind::Edit));
            let file = (is_file_tool && calls.len() == 1 && !self.is_outside_agent)
                .then(|| call.path.clone());
            let author = Author::Session {
                file,
                overlaps: call.overlaps.clone(),
            };
            self.stretches.push(Stretch {
                spans: vec![span.clone()],
                author,
            });
        }
        self.last = spans
            .into_iter()
            .rev()
            .take(AT_ONCE)
            .map(|span| span.after)
            .collect();
    }

    /// Moves on to a checkpoint. With no author, the session recorded no work up to it.
    fn pass(&mut self, checkpoint: &str, author: Option<Author>) {
        self.pass_calls();
        if !checkpoint.is_empty() {
            self.add_stretch_to(&[checkpoint], author);
            self.last = vec![checkpoint.to_owned()];
        }
    }

    fn add_stretch_to(&mut self, ends: &[&str], author: Option<Author>) {
        let unrecorded = self.unrecorded.take().unwrap_or(if self.jobs > 0 {
            Author::Either
        } else {
            Author::Others
        });
        let spans: Vec<Span> = self
            .last
            .iter()
            .flat_map(|last| ends.iter().map(move |end| Span::new(last, *end)))
            .collect();
        if !spans.is_empty() && !spans.iter().any(Span::is_empty) {
            self.stretches.push(Stretch {
                spans,
                author: author.unwrap_or(unrecorded),
            });
        }
    }
}

/// What happened, whether to the session's own agent or to a subagent.
fn own_kind(event: &Event) -> Option<&Kind> {
    match event.kind.as_ref()? {
        Kind::Delegated(delegated) => own_kind(delegated.event.as_ref()?),
        kind => Some(kind),
    }
}
