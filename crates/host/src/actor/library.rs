//! Commands on a session as a whole: forking it, deleting it, and its worktree.

use protocol::change_worktree::Change;
use protocol::{
    ChangeWorktree, Command, CreateSession, ForkSession, Reason, Receipt, Refusal, SessionList,
    SessionStatus, SessionSummary, SessionWorktree,
};
use session::{ForkBase, Input, State, decide, graft};
use tools::{Jobs, Toolbox};
use wording::say;

use super::Actor;
use super::tool_call::check_folder;
use super::work::Work;
use crate::store::{Cause, Copy, Details};

impl Actor {
    pub(super) async fn fork(
        &mut self,
        command: &Command,
        fork: &ForkSession,
        digest: Vec<u8>,
    ) -> Result<Receipt, Refusal> {
        let log = self
            .host
            .store
            .events(&fork.source_id.parse()?, 0..u64::MAX, Details::Without)
            .await?;
        let ForkBase {
            state,
            first,
            attachments,
            source,
        } = graft(&log, self.id.as_str(), fork)?;
        let events = decide(
            &state,
            Input::Forked {
                source,
                title: fork.title.clone(),
            },
            self.facts(),
        )?;
        let receipt = session::receipt(&state, command, &Ok(events.clone()));
        let copy = Some(Copy {
            source_id: fork.source_id.clone(),
            first,
            through: state.shared.sequence,
            attachments,
        });
        self.last_answer = self
            .host
            .last_answer(&fork.source_id.parse()?, &state)
            .await?;
        self.state = state;
        let stored = self
            .commit(
                events,
                Cause {
                    receipt: Some((digest, receipt.clone())),
                    copy,
                    ..Cause::default()
                },
            )
            .await;
        stored
            .map(|()| receipt)
            .inspect_err(|_| self.state = State::default())
    }

    /// Checkpoints and a worktree go with the last session that has them. Work that is not committed is never deleted.
    pub(super) async fn delete(
        &mut self,
        command: &Command,
        digest: Vec<u8>,
    ) -> Result<Receipt, Refusal> {
        let (host, workspace) = (self.host.clone(), self.state.shared.workspace.clone());
        let is_last = host
            .store
            .neighbours(&self.id, &workspace)
            .await?
            .is_empty();
        if is_last
            && self.state.shared.worktree.is_some()
            && host.outfit.worktree_at(&workspace).exists()
        {
            self.remove_worktree(false).await?;
        }
        // With no sequence, no client waits for events.
        let receipt = session::receipt(&State::default(), command, &Ok(Vec::new()));
        host.store
            .delete(self.id.clone(), (digest, receipt.clone()))
            .await?;
        (self.state, self.summary, self.work) =
            (State::default(), SessionSummary::default(), Work::default());
        let _ = host.summaries.send(SessionList {
            deleted: vec![self.id.to_string()],
            ..SessionList::default()
        });
        self.live
            .close(self.id.to_string(), State::missing(self.id.as_str()));
        self.live = Default::default();
        let scratch = self.toolbox(&workspace).scratch;
        host.blocking(move |host| {
            for folder in [check_folder(&scratch), scratch] {
                sandbox::empty_folder(&folder);
                let _ = std::fs::remove_dir(folder);
            }
            is_last.then(|| host.outfit.archives.discard(&workspace))
        })
        .await?;
        host.scrub().await;
        Ok(receipt)
    }

    /// Points the new session at it.
    pub(super) async fn add_worktree(
        &mut self,
        create: &mut CreateSession,
    ) -> Result<Option<SessionWorktree>, Refusal> {
        if !create.worktree {
            return Ok(None);
        }
        let (worktree, repository) = (
            self.host.outfit.worktree(&self.id, ""),
            self.toolbox(&create.workspace),
        );
        let path = self
            .host
            .add_sessions_worktree(&self.id, &worktree, &repository)
            .await?;
        let repository = std::mem::replace(&mut create.workspace, path);
        Ok(Some(SessionWorktree {
            repository,
            branch: worktree.branch(),
            is_removed: false,
        }))
    }

    pub(super) async fn change_worktree(
        &mut self,
        command_id: &str,
        request: &ChangeWorktree,
    ) -> Result<(), Refusal> {
        self.state.check_worktree_change(request)?;
        let neighbours = self
            .host
            .store
            .neighbours(&self.id, &self.state.shared.workspace)
            .await?;
        if neighbours.iter().any(|other| {
            matches!(
                other.status(),
                SessionStatus::Running | SessionStatus::Waiting
            )
        }) {
            return Err(Refusal::new(
                Reason::Invalid,
                say!("A fork of this session is at work in the same worktree. Stop it or wait."),
            ));
        }
        match &request.change {
            Some(Change::Commit(message)) => {
                let own = self.toolbox(&self.state.shared.workspace);
                self.host
                    .commit_worktree(&self.id, &own, message, command_id)
                    .await
            }
            Some(Change::Remove(discards)) => self.remove_worktree(*discards).await,
            None => Ok(()),
        }
    }

    async fn remove_worktree(&mut self, discards: bool) -> Result<(), Refusal> {
        let [own, repository] = [&self.state.shared.workspace, self.state.shared.home()]
            .map(|folder| self.toolbox(folder));
        self.host
            .remove_worktree(&self.id, &own, &repository, discards)
            .await
    }

    fn toolbox(&self, folder: &str) -> Toolbox {
        self.host.outfit.toolbox(&self.id, folder, Jobs::default())
    }
}
