//! Queries about the host and the open session, whose answers are signals.

use std::collections::BTreeMap;

use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Changes, Inspect, Inspected, Place};

use super::App;
use crate::text::{explain, t};

/// The answer to a query, which [`App::inspect`] keeps up to date.
#[derive(Clone, Copy, Default)]
pub struct Inspection {
    /// The last answer. It stays until the next comes, so that nothing flickers.
    pub answer: RwSignal<Option<Answer>>,
    /// Whether that is the answer to the query as it now stands.
    pub is_fresh: RwSignal<bool>,
}

/// The inspections that wait for the host, by the id of their request.
#[derive(Default)]
pub(super) struct PendingInspections {
    last_id: u32,
    by_id: BTreeMap<u32, Inspection>,
}

impl PendingInspections {
    fn add(&mut self, inspection: Inspection) -> u32 {
        self.last_id += 1;
        self.by_id.insert(self.last_id, inspection);
        self.last_id
    }
}

impl Inspection {
    pub fn changes(self) -> Option<Changes> {
        match self.answer.get() {
            Some(Answer::Changes(changes)) => Some(changes),
            _ => None,
        }
    }

    pub fn place(self) -> Option<Place> {
        match self.answer.get() {
            Some(Answer::Place(place)) => Some(place),
            _ => None,
        }
    }

    pub fn paths(self) -> Vec<String> {
        match self.answer.get() {
            Some(Answer::Paths(found)) => found.paths,
            _ => Vec::new(),
        }
    }
}

impl App {
    /// Sends a query, and again when a signal that `query` reads changes or the host comes back.
    ///
    /// While `query` gives `None`, nothing is sent and there is no answer.
    pub fn inspect(self, query: impl Fn() -> Option<Query> + 'static) -> Inspection {
        let inspection = Inspection::default();
        Effect::new(move || self.start_inspection(inspection, query()));
        inspection
    }

    /// Says what stands in for an answer that cannot be shown: the refusal, or why none has come.
    pub fn explain_missing(self, answer: Option<Answer>) -> String {
        match answer {
            Some(Answer::Refusal(refusal)) => explain(&refusal),
            _ if self.is_online() => t!("loading"),
            _ => t!("unreachable"),
        }
    }

    fn start_inspection(self, inspection: Inspection, query: Option<Query>) {
        let session_id = self.session_id.get();
        inspection.is_fresh.set(false);
        if query.is_none() {
            inspection.answer.set(None);
            return;
        }
        if !self.is_online() {
            return;
        }

        let id = self.inspections.write_value().add(inspection);
        // An answer that comes after the query has changed is dropped.
        on_cleanup(move || {
            self.inspections
                .try_update_value(|pending| pending.by_id.remove(&id));
        });

        let inspect = Inspect {
            id,
            session_id,
            query,
            workspace: self.workspace.get_untracked(),
        };
        untrack(|| self.request(Body::Inspect(inspect)));
    }

    pub(super) fn finish_inspection(self, inspected: Inspected) {
        let pending = self.inspections.write_value().by_id.remove(&inspected.id);
        if let Some(inspection) = pending {
            inspection.answer.try_set(inspected.answer);
            inspection.is_fresh.try_set(true);
        }
    }
}
