//! Nothing keeps such an agent from changing files, so the workspace is watched while it works.

use protocol::event::Kind;
use protocol::{Amendment, Approval, Ask, Checkpointed, Fence, ToolCall};

use crate::change::Change;
use crate::checkpoint::{Watch, WorkspaceScan};
use crate::state::State;

/// Of changes while planning. A program that writes all the time would otherwise fill the page with them.
const OPEN_CARDS: usize = 10;

impl State {
    /// From the newest checkpoint. `None` if there are none.
    pub(crate) fn scan_options(&self) -> Option<Watch> {
        let since = self
            .shared
            .span
            .as_ref()
            .filter(|_| self.uncovered.error.is_empty())?
            .after
            .clone();
        let watch = match self.in_plan_mode() {
            true => Watch {
                baseline: Some(since.clone()),
                ..Watch::default()
            },
            false => self.watch_of_work(),
        };
        Some(Watch {
            since: Some(since),
            ..watch
        })
    }

    /// No run waits for these, and they outlast the run that raised them.
    pub(crate) fn breaches(&self) -> impl Iterator<Item = &Ask> {
        self.shared.asks.iter().filter(|ask| ask.is_breach())
    }
}

impl Change {
    /// A revert has come in between, and would pass for the agent's work.
    pub(super) fn is_stale(&self, sighting: &WorkspaceScan) -> bool {
        let newest = self.shared().span.as_ref().map_or("", |span| &span.after);
        !sighting.span.after.is_empty()
            && (sighting.watched.before != newest || self.shared().restoring > 0)
    }

    pub(super) fn take_sighting(&mut self, sighting: WorkspaceScan) {
        if self.is_stale(&sighting) {
            return;
        }
        self.note_sighting(&sighting);
        if !sighting.span.is_empty() {
            let (id, during_call) = (sighting.span.after.clone(), !self.state().calls.is_empty());
            let overlaps = sighting.overlaps.clone();
            self.emit(Kind::Checkpointed(Checkpointed {
                asked: None,
                id,
                during_call,
                overlaps,
            }));
            if !sighting.is_trivial {
                self.forget_checks();
            }
            self.raise_strays(ToolCall::default(), &sighting);
        }
    }

    pub(crate) fn raise_breach(&mut self, call: ToolCall, sighting: &WorkspaceScan) {
        let open: Vec<&Amendment> = self.state().breaches().filter_map(Ask::amendment).collect();
        let known = Fence {
            paths: open.iter().flat_map(|open| open.paths.clone()).collect(),
            patterns: Vec::new(),
        };
        if let Some(found) = sighting.outside(&known).filter(|_| open.len() < OPEN_CARDS) {
            self.seek_approval(
                call,
                Approval::of(Amendment {
                    while_planning: true,
                    ..found
                }),
            );
        }
    }

    /// Reverting later would take along whatever work has been done on those files since.
    pub(crate) fn withdraw_breaches(&mut self) {
        for ask in self.state().breaches().cloned().collect::<Vec<Ask>>() {
            self.withdraw(&ask);
        }
    }
}
