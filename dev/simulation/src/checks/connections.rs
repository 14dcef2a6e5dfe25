//! The promise about the cards that a running command's connections raise.

use std::collections::{HashMap, HashSet};

use protocol::Event;
use protocol::event::Kind;

use super::Checked;
use crate::host::Host;

pub(super) fn a_command_has_one_card_at_most_and_none_once_it_ends(host: &Host) -> Checked {
    let mut running = Running::default();
    // The id of each open card, with its command's key.
    let mut cards: HashMap<&str, &str> = HashMap::new();

    for (commit, events) in host.commits_with_events() {
        for event in events {
            match event.of_subagent() {
                Some((subagent, inner)) => running.follow(subagent, &inner),
                None => running.follow("", event),
            }
            match &event.kind {
                Some(Kind::Asked(ask)) => {
                    if let Some(held) = ask.connection() {
                        let has_card = cards.values().any(|key| *key == held.key);
                        promise!(!has_card, "command {} has two cards", held.key);
                        cards.insert(ask.id(), &held.key);
                    }
                }
                Some(Kind::AskSettled(settled)) => {
                    cards.remove(settled.id());
                }
                _ => {}
            }
        }

        for (id, key) in &cards {
            let is_running = running.calls.contains(*key) || running.jobs.contains_key(*key);
            promise!(
                is_running && !commit.is_recovery,
                "card {id} outlived command {key}"
            );
        }
    }
    Ok(())
}

#[derive(Default)]
struct Running {
    calls: HashSet<String>,
    /// The id of each job, with the key of its subagent if it has one.
    jobs: HashMap<String, String>,
}

impl Running {
    fn follow(&mut self, subagent: &str, event: &Event) {
        match &event.kind {
            Some(Kind::ToolStarted(call)) => {
                self.calls.insert(call.key.clone());
            }
            Some(Kind::ToolFinished(finished)) => {
                if let Some(call) = &finished.call {
                    self.calls.remove(&call.key);
                    self.jobs.retain(|_, subagent| *subagent != call.key);
                }
            }
            Some(Kind::JobStarted(job)) => {
                self.jobs.insert(job.id.clone(), subagent.to_owned());
            }
            Some(Kind::JobEnded(ended)) => {
                self.jobs.remove(&ended.job_id);
            }
            _ => {}
        }
    }
}
