//! From an input to a commit. Nothing is applied, published or acknowledged before it is on disk.

use prost::Message;
use protocol::command::Action;
use protocol::{Command, Event, Reason, Receipt, Refusal, Rights, SessionSummary, TaskList};
use session::{Facts, Input, State, decide};
use sha2::{Digest, Sha256};

use super::Actor;
use crate::devices::Sender;
use crate::now;
use crate::store::{Commit, Details};

impl Actor {
    /// An error here is not stored, so the same command may be tried again.
    pub(super) async fn obey(&mut self, mut command: Command, sender: Sender) -> Result<Receipt, Refusal> {
        let digest = Sha256::digest(command.encode_to_vec()).to_vec();
        match self.host.store.receipt(command.id.clone()).await? {
            Some((first, receipt)) if first == digest => return Ok(receipt),
            Some(_) => {
                return Err(Refusal::new(Reason::Invalid, "That request id was already used for something else."));
            }
            None => self.record_outcomes().await?,
        }
        let standing =
            if self.state.exists() { self.state.shared.permissions() } else { self.host.info.borrow().permissions() };
        sender.rights.require(
            command
                .action
                .as_ref()
                .map_or(Rights::Approve, |action| Rights::needed_for(action, standing, &self.state.shared.asks)),
        )?;
        let placed = match &mut command.action {
            Some(Action::Create(create)) if !self.state.exists() => self.host.place(create),
            Some(Action::SetModel(choice)) => self.host.check_choice(choice),
            Some(Action::DecidePlan(decision)) => decision
                .launch
                .iter()
                .flat_map(|launch| &launch.models)
                .try_for_each(|choice| self.host.check_choice(choice)),
            _ => Ok(()),
        };
        let facts = self.facts_for(&command, sender).await;
        let input = Input::Command { command: command.clone(), partial: self.live.text().to_owned() };
        let outcome = placed.and_then(|()| decide(&self.state, input, facts?));
        let receipt = session::receipt(&self.state, &command, &outcome);
        self.commit(outcome.unwrap_or_default(), Some((digest, receipt.clone()))).await?;
        Ok(receipt)
    }

    pub(super) async fn record_outcomes(&mut self) -> Result<(), Refusal> {
        while let Some(mut input) = self.unrecorded.front().cloned() {
            if let Input::ModelFailed { partial, .. } = &mut input {
                self.live.text().clone_into(partial);
            }
            self.commit(decide(&self.state, input, self.facts())?, None).await?;
            self.unrecorded.pop_front();
        }
        Ok(())
    }

    /// Before files are restored there is a checkpoint of them, so that it can be undone even after a crash.
    async fn facts_for(&mut self, command: &Command, sender: Sender) -> Result<Facts, Refusal> {
        let (mut log, mut checkpoint) = (Vec::new(), String::new());
        let (restore, basis) = match &command.action {
            Some(Action::Rewind(rewind)) if self.state.exists() && self.state.shared.run == 0 => {
                log = self.host.store.events(&self.id, 0..u64::MAX, Details::Without).await?;
                (session::rewind::aim(&log, rewind)?.restore, rewind.basis.clone())
            }
            Some(Action::DecideAsk(decision)) => (self.state.reverted_by(decision), decision.basis.clone()),
            _ => (None, String::new()),
        };
        if let Some(restore) = restore {
            checkpoint = self.host.outfit.archives.of(&self.state.shared.workspace).prepare(restore, basis).await?;
        }
        Ok(Facts { sender: sender.name, log, checkpoint, ..self.facts() })
    }

    fn facts(&self) -> Facts {
        let (sandbox, amendments) = (self.host.outfit.sandbox.info().kind(), self.host.info.borrow().amendments());
        Facts {
            now: now(),
            sandbox,
            amendments,
            grants: self.host.grants(&self.state.shared.workspace),
            ..Facts::default()
        }
    }

    async fn commit(&mut self, events: Vec<Event>, receipt: Option<(Vec<u8>, Receipt)>) -> Result<(), Refusal> {
        let (mut state, mut summary) = (self.state.clone(), self.summary.clone());
        for event in &events {
            state.apply(event);
            summary = summarize(&state, &summary, event.at);
        }
        let is_changed = summary != self.summary || state.is_active() != self.state.is_active();
        let stored_summary = is_changed.then(|| (summary.clone(), state.is_active()));
        let (host, workspace) = (self.host.clone(), state.shared.workspace.clone());
        let commit =
            Commit { session_id: self.id.clone(), workspace, events: events.clone(), receipt, summary: stored_summary };
        let stored =
            self.host.store.commit(commit, move |grants| host.info.send_modify(|info| info.grants = grants)).await;
        self.host.report_storage(stored.as_ref().err().map(ToString::to_string).unwrap_or_default());
        stored?;

        (self.state, self.summary) = (state, summary);
        self.work.follow(&self.host, &self.id, &self.state, &events);
        if let Some(notice) = session::attention::notice(&events, &self.state.shared) {
            self.host.notify(notice, self.summary.clone());
        }
        self.live.publish(&self.state.shared, events);
        if is_changed {
            let _ = self.host.summaries.send(self.summary.clone());
        }
        Ok(())
    }
}

/// The session's line in the list, after an event at time `at`.
pub(super) fn summarize(State { shared, .. }: &State, before: &SessionSummary, at: i64) -> SessionSummary {
    let status = shared.status();
    SessionSummary {
        session_id: shared.session_id.clone(),
        title: shared.title.clone(),
        status: status.into(),
        changed_at: if status == before.status() && before.changed_at != 0 { before.changed_at } else { at },
        need: shared.need().into(),
        tasks_done: shared.tasks.as_ref().map_or(0, TaskList::done) as u32,
        tasks_total: shared.tasks.as_ref().map_or(0, |list| list.tasks.len()) as u32,
    }
}
