//! Questions about the host and the open session, as signals.

use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Changes, Inspect, Inspected};

use super::App;
use crate::reactive::effect;

#[derive(Clone, Copy, Default)]
pub struct Inspection {
    /// The last one stays until the next comes, so that nothing flickers.
    pub answer: RwSignal<Option<Answer>>,
    /// It is the answer to the question as it now stands.
    pub is_fresh: RwSignal<bool>,
}

impl Inspection {
    pub fn changes(self) -> Option<Changes> {
        if let Some(Answer::Changes(changes)) = self.answer.get() {
            Some(changes)
        } else {
            None
        }
    }

    pub fn paths(self) -> Vec<String> {
        if let Some(Answer::Paths(found)) = self.answer.get() {
            found.paths
        } else {
            Vec::new()
        }
    }
}

impl App {
    /// Asks again whenever a signal that `query` reads changes, and when the host comes back.
    pub fn inspect(self, query: impl Fn() -> Option<Query> + 'static) -> Inspection {
        self.inspect_boxed(Box::new(query))
    }

    fn inspect_boxed(self, query: Box<dyn Fn() -> Option<Query>>) -> Inspection {
        let inspection = Inspection::default();
        effect(move || {
            let (session_id, query) = (self.session_id.get(), query());
            inspection.is_fresh.set(false);
            if query.is_none() {
                inspection.answer.set(None);
            } else if self.is_online() {
                let mut waiting = self.inspections.write_value();
                waiting.0 += 1;
                let id = waiting.0;
                waiting.1.insert(id, inspection);
                drop(waiting);
                on_cleanup(move || {
                    self.inspections
                        .try_update_value(|waiting| waiting.1.remove(&id));
                });
                untrack(|| {
                    self.ask(Body::Inspect(Inspect {
                        id,
                        session_id,
                        query,
                        workspace: self.workspace.get(),
                    }))
                });
            }
        });
        inspection
    }

    pub(super) fn inspected(self, Inspected { id, answer }: Inspected) {
        let waiting = self.inspections.write_value().1.remove(&id);
        if let Some(inspection) = waiting {
            inspection.answer.try_set(answer);
            inspection.is_fresh.try_set(true);
        }
    }
}
