//! A subagent's events, which lie wrapped in its parent's log.

use crate::event::Kind;
use crate::{Delegated, Event};

impl Delegated {
    pub fn wrap(key: &str, kind: Kind) -> Kind {
        let event = Event { kind: Some(kind), ..Event::default() };
        Kind::Delegated(Box::new(Self { key: key.to_owned(), event: Some(Box::new(event)) }))
    }
}

impl Event {
    /// If this is a subagent's event: the key of its `Agent` call, and the event as the subagent sees it.
    pub fn of_subagent(&self) -> Option<(&str, Self)> {
        let Some(Kind::Delegated(delegated)) = &self.kind else { return None };
        let kind = delegated.event.as_ref().and_then(|event| event.kind.clone());
        Some((&delegated.key, Self { sequence: self.sequence, at: self.at, detail: self.detail.clone(), kind }))
    }
}
