//! A host with a disk that survives crashes and a memory that does not.
//!
//! The rules are the real ones. All that stands in for the real host here is its order of work:
//! look up, decide, commit, publish, acknowledge.

use std::collections::HashMap;

use protocol::command::Action;
use protocol::event::Kind;
use protocol::host_message::Body;
use protocol::{
    Command, Consent, Contact, Cursor, Delta, Event, Grant, Receipt, SandboxKind, Snapshot,
    ToolEffect, Update,
};
use session::{
    ConnectionStatus, Effect, Facts, Input, NetworkAccess, State, decide, effects, receipt,
};

use crate::operation::{Behaviour, CrashPoint, picked_by};
use crate::workers::{self, Progress};

/// The id of the only session.
pub(crate) const SESSION: &str = "s";

/// Faults that the simulation must be able to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// A command that is sent again is carried out again.
    NoDeduplication,
    AcknowledgesBeforeCommit,
    RerunsToolAfterCrash,
    /// A client that subscribes with a cursor misses one event.
    ResumesOneEventLate,
    /// An app that sends no consent passes for a script.
    TakesAppForApi,
    /// The proxy goes by the last snapshot in which a plan had ports.
    KeepsEndedAccess,
}

/// The host died. What it had not written is gone, and so are its connections.
pub(crate) struct Crash;

/// A tool call that began to run.
pub(crate) struct StartedCall {
    pub key: String,
    /// How many events had been stored at that time.
    pub log_length: usize,
}

/// One write to the log, and what the proxy did before the next.
#[derive(Default)]
pub(crate) struct Commit {
    /// How many events were stored after it.
    pub log_length: usize,
    /// The command that it accepted, if a command caused it.
    pub command: Option<Command>,
    /// It was the first after a crash.
    pub is_recovery: bool,
    /// A rehearsal was running after it.
    pub is_rehearsing: bool,
    /// These ports were open after it.
    pub ports: Vec<u16>,
    /// These commands, by their keys, were then let through to these domains.
    pub connections: Vec<(String, &'static str)>,
}

impl Commit {
    pub fn action(&self) -> Option<&Action> {
        self.command.as_ref()?.action.as_ref()
    }

    /// Returns the consent that came with its command.
    pub fn consent(&self) -> Option<&Consent> {
        match self.action()? {
            Action::DecidePlan(decision) => decision.review.as_ref()?.consent.as_ref(),
            Action::Send(message) => message.review.as_ref()?.consent.as_ref(),
            Action::DecideAsk(decision) => decision.consent.as_ref(),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Host {
    // These three are on disk.
    grants: Vec<Grant>,
    pub log: Vec<Event>,
    receipts: HashMap<String, Receipt>,

    // These are in memory.
    pub state: State,
    /// The text that the current request has streamed so far.
    partial: Delta,
    running_effects: Vec<Effect>,
    network: NetworkAccess,
    /// The messages that have yet to be put on every subscriber's link.
    pub published: Vec<Body>,

    // These belong to the simulation.
    pub bug: Option<Bug>,
    pub next_crash: Option<CrashPoint>,
    pub started_calls: Vec<StartedCall>,
    pub commits: Vec<Commit>,
}

impl Host {
    /// Carries out a command once, and acknowledges it each time that it comes.
    pub fn handle_command(
        &mut self,
        command: Command,
        mut acknowledge: impl FnMut(Receipt),
    ) -> Result<(), Crash> {
        if let Some(first_receipt) = self.receipts.get(&command.id)
            && !self.has_bug(Bug::NoDeduplication)
        {
            acknowledge(first_receipt.clone());
            return Ok(());
        }

        let mut facts = self.usual_facts();
        if let Some(Action::Rewind(_)) = command.action {
            facts.log = without_details(&self.log);
        }
        let input = Input::Command {
            command: command.clone(),
            partial: self.partial.text.clone(),
        };
        let outcome = decide(&self.state, input, facts);
        let receipt = receipt(&self.state, &command, &outcome);

        if self.has_bug(Bug::AcknowledgesBeforeCommit) {
            acknowledge(receipt.clone());
        }
        let commit = Commit {
            command: outcome.is_ok().then_some(command),
            ..Commit::default()
        };
        self.commit(outcome.unwrap_or_default(), Some(receipt.clone()), commit)?;
        acknowledge(receipt);
        Ok(())
    }

    /// Handles an input that is not a command. One that the rules refuse logs nothing.
    pub fn handle_input(&mut self, input: Input) -> Result<(), Crash> {
        let commit = Commit {
            is_recovery: matches!(input, Input::HostRestarted),
            ..Commit::default()
        };
        let events = decide(&self.state, input, self.usual_facts()).unwrap_or_default();
        self.commit(events, None, commit)
    }

    /// Has the running command or job that `number` picks connect to a domain, through the proxy.
    pub fn connect(&mut self, number: usize, domain: &'static str) -> Result<(), Crash> {
        let mut keys: Vec<String> = self.state.job_ids().map(str::to_owned).collect();
        for effect in &self.running_effects {
            if let Effect::RunTool(run) = effect
                && run.effect == ToolEffect::RunsCommand
            {
                keys.push(run.key.clone());
            }
        }
        let Some(key) = picked_by(&keys, number).cloned() else {
            return Ok(());
        };

        if self.network.connection(&key, domain, &self.grants) != ConnectionStatus::Allowed {
            // The real proxy's snapshot may be a commit behind, so the rules have to cope with a
            // connection that needs no card too.
            return self.handle_input(Input::ConnectionHeld {
                key,
                domain: domain.to_owned(),
                port: 443,
            });
        }
        if let Some(commit) = self.commits.last_mut() {
            commit.connections.push((key, domain));
        }
        self.handle_input(Input::Contacted(Contact::with_domain(domain, 443)))
    }

    /// Returns each commit with the events that it stored.
    pub fn commits_with_events(&self) -> impl Iterator<Item = (&Commit, &[Event])> {
        let mut start = 0;
        self.commits.iter().map(move |commit| {
            let events = &self.log[start..commit.log_length];
            start = commit.log_length;
            (commit, events)
        })
    }

    /// Returns the whole session, or only what follows the cursor if there is one.
    pub fn subscribe(&self, cursor: Option<Cursor>) -> Body {
        let has_request = self.partial.step != 0;
        let partial = if has_request {
            Some(self.partial.clone())
        } else {
            None
        };

        let Some(cursor) = cursor else {
            return Body::Snapshot(Snapshot {
                epoch: String::new(),
                state: Some(self.state.shared().clone()),
                events: without_details(&self.log),
                partial,
            });
        };

        let mut start = cursor.sequence as usize;
        if self.has_bug(Bug::ResumesOneEventLate) {
            start += 1;
        }
        Body::Update(Update {
            session_id: SESSION.to_owned(),
            events: without_details(self.log.get(start..).unwrap_or_default()),
            partial,
        })
    }

    /// Lets the running effect that `number` picks do its next thing.
    pub fn advance_effect(&mut self, number: usize, behaviour: Behaviour) -> Result<(), Crash> {
        let Some(effect) = picked_by(&self.running_effects, number) else {
            return Ok(());
        };
        match workers::advance(&self.state, effect.clone(), behaviour, &self.partial.text) {
            Progress::None => {}
            Progress::Streamed { request } => self.stream_word(request),
            Progress::Finished(input) => self.handle_input(input)?,
        }
        Ok(())
    }

    fn stream_word(&mut self, request: u64) {
        let delta = Delta {
            step: request,
            offset: self.partial.text.len() as u32,
            text: "word ".to_owned(),
            ..Delta::default()
        };
        self.partial.text.push_str(&delta.text);
        self.published.push(Body::Delta(delta));
    }

    /// Starts again after a crash, from what is on disk.
    pub fn restart(&mut self) {
        self.state = load_state(&self.log);
        self.partial = Delta::default();
        self.running_effects.clear();

        if self.has_bug(Bug::RerunsToolAfterCrash) {
            self.start_effects();
        } else {
            // The crash has been used up, so this commit cannot fail.
            let _ = self.handle_input(Input::HostRestarted);
        }
        self.published.clear();
    }

    /// Writes the events and the receipt together, and only then applies and publishes the events.
    fn commit(
        &mut self,
        events: Vec<Event>,
        receipt: Option<Receipt>,
        mut commit: Commit,
    ) -> Result<(), Crash> {
        let crash = self.next_crash.take();
        if crash == Some(CrashPoint::BeforeWriting) {
            return Err(Crash);
        }

        self.log.extend(events.iter().cloned());
        for event in &events {
            if let Some(Kind::AskSettled(settled)) = &event.kind {
                self.grants.extend_from_slice(&settled.granted);
            }
        }
        commit.log_length = self.log.len();
        self.commits.push(commit);
        if let Some(receipt) = receipt {
            self.receipts.insert(receipt.command_id.clone(), receipt);
        }
        if crash == Some(CrashPoint::AfterWriting) {
            return Err(Crash);
        }

        for event in &events {
            self.state.apply(event);
        }
        self.published.push(Body::Update(Update {
            session_id: SESSION.to_owned(),
            events: without_details(&events),
            partial: None,
        }));
        self.start_effects();
        Ok(())
    }

    /// Makes what is running match what the rules say should be.
    fn start_effects(&mut self) {
        let request = self.state.shared().step;
        if self.partial.step != request {
            self.partial = Delta {
                step: request,
                ..Delta::default()
            };
        }

        let wanted = effects(&self.state);
        for effect in &wanted {
            if let Effect::RunTool(run) = effect
                && !self.running_effects.contains(effect)
                && !workers::only_asks(&self.state, run)
            {
                self.started_calls.push(StartedCall {
                    key: run.key.clone(),
                    log_length: self.log.len(),
                });
            }
        }
        self.running_effects = wanted;

        let network = NetworkAccess::of(&self.state, SandboxKind::Bubblewrap);
        let has_ended = network.ports().is_empty() && !self.network.ports().is_empty();
        if !has_ended || !self.has_bug(Bug::KeepsEndedAccess) {
            self.network = network;
        }
        if let Some(commit) = self.commits.last_mut() {
            let mut running = self.running_effects.iter();
            commit.is_rehearsing = running.any(|effect| matches!(effect, Effect::Rehearse(_)));
            commit.ports = self.network.ports().to_vec();
        }
    }

    fn usual_facts(&self) -> Facts {
        Facts {
            sandbox: SandboxKind::Bubblewrap,
            has_overlays: true,
            grants: self.grants.clone(),
            is_from_api: self.has_bug(Bug::TakesAppForApi),
            ..Facts::default()
        }
    }

    fn has_bug(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }
}

/// Replays a log as the real host does, from a state that was saved part of the way through it.
fn load_state(log: &[Event]) -> State {
    let events = without_details(log);
    let (before_saving, after_saving) = events.split_at(events.len() * 3 / 4);

    let mut state = State::default();
    for event in before_saving {
        state.apply(event);
    }
    let mut state = State::from_saved(&state.saved()).expect("a saved state can be read");
    for event in after_saving {
        state.apply(event);
    }

    for sequence in state.details_needed() {
        state.restore(&log[sequence as usize - 1]);
    }
    state
}

/// Returns the events as they are published and replayed. Their details are stored apart.
fn without_details(events: &[Event]) -> Vec<Event> {
    events
        .iter()
        .map(|event| Event {
            detail: None,
            ..event.clone()
        })
        .collect()
}
