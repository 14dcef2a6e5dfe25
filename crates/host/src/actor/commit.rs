//! From an input to a commit. Nothing is applied, published or acknowledged before it is on disk.

use prost::Message;
use protocol::command::Action;
use protocol::event::Kind;
use protocol::{
    Command, Event, Reason, Receipt, Refusal, Rights, SessionList, SessionSummary, TaskList,
};
use session::{Facts, Input, State, decide};
use sha2::{Digest, Sha256};
use wording::phrase;

use super::Actor;
use crate::archive::Wish;
use crate::devices::Sender;
use crate::now;
use crate::store::{Cause, Commit, Details};

impl Actor {
    /// An error here is not stored, so the same command may be tried again.
    pub(super) async fn handle_command(
        &mut self,
        mut command: Command,
        sender: Sender,
    ) -> Result<Receipt, Refusal> {
        let digest = Sha256::digest(command.encode_to_vec()).to_vec();
        match self.host.store.receipt(command.id.clone()).await? {
            Some((first, receipt)) if first == digest => return Ok(receipt),
            Some(_) => {
                return Err(Refusal::new(
                    Reason::Invalid,
                    phrase!("That request id was already used for something else."),
                ));
            }
            None => self.record_outcomes().await?,
        }
        let standing = if self.state.exists() {
            self.state.shared.permissions()
        } else {
            self.host.info.borrow().permissions()
        };
        sender
            .rights
            .require(command.action.as_ref().map_or(Rights::Approve, |action| {
                Rights::needed_for(action, standing, &self.state.shared.asks)
            }))?;
        match &command.action {
            Some(Action::Delete(_)) if self.state.exists() => {
                return self.delete(&command, digest).await;
            }
            Some(Action::Fork(fork)) if !self.state.exists() => {
                return self.fork(&command, fork, digest).await;
            }
            _ => {}
        }
        let mut cause = Cause::default();
        let facts = self.prepare(&mut command, sender, &mut cause).await;
        let input = Input::Command {
            command: command.clone(),
            partial: self.live.text().to_owned(),
        };
        let outcome = facts.and_then(|facts| decide(&self.state, input, facts));
        let receipt = session::receipt(&self.state, &command, &outcome);
        cause.attachments.retain(|_| outcome.is_ok());
        self.commit(
            outcome.unwrap_or_default(),
            Cause {
                receipt: Some((digest, receipt.clone())),
                ..cause
            },
        )
        .await?;
        if matches!(command.action, Some(Action::Create(_))) && self.state.shared.worktree.is_some()
        {
            self.host
                .forget_git_work(&self.host.outfit.worktree_at(&self.state.shared.workspace))
                .await;
        }
        Ok(receipt)
    }

    pub(super) async fn record_outcomes(&mut self) -> Result<(), Refusal> {
        while let Some(mut input) = self.unrecorded.front().map(|(input, _)| input.clone()) {
            if let Input::ModelFailed { partial, .. } = &mut input {
                self.live.text().clone_into(partial);
            }
            self.commit(decide(&self.state, input, self.facts())?, Cause::default())
                .await?;
            self.unrecorded.pop_front();
        }
        Ok(())
    }

    /// Does what only the host can before the rules see a command. Before files are restored there is a checkpoint of
    /// them, so that it can be undone even after a crash.
    async fn prepare(
        &mut self,
        command: &mut Command,
        sender: Sender,
        cause: &mut Cause,
    ) -> Result<Facts, Refusal> {
        let mut facts = Facts {
            sender: sender.name,
            ..self.facts()
        };
        let mut wish = None;
        match &mut command.action {
            Some(Action::Create(create)) if !self.state.exists() => {
                self.host.place(create)?;
                facts.agent = if create.demo {
                    None
                } else {
                    self.host.agent_named(&create.agent)?
                };
                create
                    .models
                    .iter()
                    .try_for_each(|choice| self.host.check_choice(choice, facts.agent.as_ref()))?;
                facts.worktree = self.add_worktree(create).await?;
            }
            _ if !self.state.exists() => {}
            Some(Action::SetModel(choice)) => self
                .host
                .check_choice(choice, self.state.shared.agent.as_ref())?,
            Some(Action::DecidePlan(decision)) => decision
                .launch
                .iter()
                .flat_map(|launch| &launch.models)
                .try_for_each(|choice| {
                    self.host
                        .check_choice(choice, self.state.shared.agent.as_ref())
                })?,
            Some(Action::Send(message)) => {
                cause.attachments = self.detach(&command.id, message).await?;
                facts.expansion = self.expand(&message.text).await?;
            }
            Some(Action::Edit(edit)) => facts.expansion = self.expand(&edit.text).await?,
            Some(Action::ChangeWorktree(request)) => {
                self.change_worktree(&command.id, request).await?
            }
            Some(Action::Rewind(rewind)) if self.state.shared.run == 0 => {
                facts.log = self
                    .host
                    .store
                    .events(&self.id, 0..u64::MAX, Details::Without)
                    .await?;
                let aim = session::rewind::aim(&facts.log, rewind)?;
                wish = Wish::to_rewind(&self.state, facts.log.clone(), &aim, rewind);
            }
            Some(Action::DecideAsk(decision)) => {
                if let Some(ask) = self.state.reverted_by(decision) {
                    let log = self
                        .host
                        .store
                        .events(&self.id, ask.sequence()..u64::MAX, Details::Without)
                        .await?;
                    wish = Wish::to_revert(
                        &self.state,
                        log,
                        &ask,
                        decision.take.clone(),
                        decision.basis.clone(),
                    );
                }
            }
            _ => {}
        }
        if let Some(wish) = wish {
            let prepared = self
                .work
                .archive(&self.host, &self.state)
                .prepare(wish)
                .await?;
            facts.checkpoint.clone_from(&prepared.checkpoint);
            self.work.next_restore = Some(prepared);
        }
        Ok(Facts {
            now: now(),
            ..facts
        })
    }

    pub(super) fn facts(&self) -> Facts {
        let (sandbox, amendments) = (
            self.host.outfit.sandbox.info().kind(),
            self.host.info.borrow().amendments(),
        );
        Facts {
            now: now(),
            sandbox,
            amendments,
            grants: self.host.grants(self.state.shared.home()),
            default_model: self.host.model_for(None),
            model: self.host.model_for(self.last_answer.as_ref()),
            ..Facts::default()
        }
    }

    pub(super) async fn commit(&mut self, events: Vec<Event>, cause: Cause) -> Result<(), Refusal> {
        let is_fork = cause.copy.is_some();
        let (mut state, mut summary) = (self.state.clone(), self.summary.clone());
        for event in &events {
            state.apply(event);
            summary = summarize(&state, &summary, event.at);
        }
        let is_changed = summary != self.summary || state.is_active() != self.state.is_active();
        let stored_summary = is_changed.then(|| (summary.clone(), state.is_active()));
        let (host, workspace) = (self.host.clone(), state.shared.home().to_owned());
        let saved = state.saved_since(if is_fork {
            0
        } else {
            self.state.shared.sequence
        });
        let commit = Commit {
            session_id: self.id.clone(),
            workspace,
            events: events.clone(),
            cause,
            summary: stored_summary,
            saved,
        };
        let stored = self
            .host
            .store
            .commit(commit, move |grants| {
                host.info.send_modify(|info| info.grants = grants)
            })
            .await;
        self.host.report_storage(
            stored
                .as_ref()
                .err()
                .map(ToString::to_string)
                .unwrap_or_default(),
        );
        stored?;

        let is_new = is_fork || !self.state.exists();
        (self.state, self.summary) = (state, summary);
        if is_new {
            self.settle_in();
        }
        let has = |is_meant: fn(&Kind) -> bool| {
            events
                .iter()
                .filter_map(|event| event.kind.as_ref())
                .any(is_meant)
        };
        let has_restored = has(|kind| matches!(kind, Kind::Restored(_)));
        if has_restored
            || (has(|kind| matches!(kind, Kind::RunEnded(_)))
                && !has(|kind| matches!(kind, Kind::PlanProposed(_))))
        {
            self.host
                .date_reports(&self.state.shared.workspace, has_restored);
        }
        self.work.follow(&self.host, &self.id, &self.state, &events);
        if let Some(notice) =
            session::attention::notice(&events, &self.state.shared).filter(|_| !is_fork)
        {
            self.host.notify(notice, self.summary.clone());
        }
        self.live.publish(&self.state.shared, events);
        if is_changed {
            let _ = self.host.summaries.send(SessionList {
                sessions: vec![self.summary.clone()],
                ..SessionList::default()
            });
        }
        Ok(())
    }
}

/// The session's line in the list, after an event at time `at`.
pub(super) fn summarize(
    State { shared, .. }: &State,
    before: &SessionSummary,
    at: i64,
) -> SessionSummary {
    let status = shared.status();
    SessionSummary {
        session_id: shared.session_id.clone(),
        title: shared.title.clone(),
        status: status.into(),
        changed_at: if status == before.status() && before.changed_at != 0 {
            before.changed_at
        } else {
            at
        },
        pinned: shared.pinned,
        archived: shared.archived,
        unread: shared.unread,
        need: shared.need().into(),
        tasks_done: shared.tasks.as_ref().map_or(0, TaskList::done) as u32,
        tasks_total: shared.tasks.as_ref().map_or(0, |list| list.tasks.len()) as u32,
    }
}
