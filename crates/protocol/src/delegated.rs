//! A subagent's events, which lie wrapped in its parent's log.

use crate::event::Kind;
use crate::{Delegated, Event};

impl Delegated {
    pub fn wrap(key: &str, kind: Kind) -> Kind {
        let event = Event {
            kind: Some(kind),
            ..Event::default()
        };
        Kind::Delegated(Box::new(Self {
            key: key.to_owned(),
            event: Some(Box::new(event)),
        }))
    }
}

impl Event {
    /// Whether it is the result of the call with this key, which may be a subagent's.
    pub fn ends_call(&self, key: &str) -> bool {
        match &self.kind {
            Some(Kind::ToolFinished(finished)) => finished.call.iter().any(|call| call.key == key),
            Some(Kind::Delegated(delegated)) => {
                delegated.event.iter().any(|event| event.ends_call(key))
            }
            _ => false,
        }
    }

    /// If this is a subagent's event: the key of its `Agent` call, and the event as the subagent sees it.
    pub fn of_subagent(&self) -> Option<(&str, Self)> {
        let Some(Kind::Delegated(delegated)) = &self.kind else {
            return None;
        };
        let kind = delegated
            .event
            .as_ref()
            .and_then(|event| event.kind.clone());
        Some((
            &delegated.key,
            Self {
                sequence: self.sequence,
                at: self.at,
                detail: self.detail.clone(),
                kind,
            },
        ))
    }
}
