//! The git that the host runs on worktrees. Each piece of work is stored before it begins, and forgotten once it has ended.
//! What is still stored at start-up was cut off by a crash, and is finished or undone.

use std::sync::Arc;

use protocol::{Access, Reason, Refusal, SessionId};
use serde::{Deserialize, Serialize};
use session::Input;
use tools::{Jobs, Toolbox, Worktree};
use wording::say;

use crate::host::Host;
use crate::store::StoreError;

/// The settings that hold the work start with this, and go on with the worktree's name.
const PREFIX: &str = "git/";

#[derive(Deserialize, Serialize)]
struct GitWork {
    kind: Kind,
    session: String,
    /// The folder that git runs in.
    folder: String,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// It is undone, unless the session that it was for has been stored.
    Add,
    /// Its locks are removed. The commit was either made or not, and sending the request again finds out which.
    Commit,
    /// It is finished, since the worktree had nothing to lose, or the user had discarded that.
    Remove,
}

impl Host {
    /// Gives its path. Call [`Self::forget_git_work`] once the session is stored.
    pub(crate) async fn add_sessions_worktree(
        &self,
        id: &SessionId,
        worktree: &Worktree,
        repository: &Toolbox,
    ) -> Result<String, Refusal> {
        // A fork of a session that once had this id may still work in it.
        if worktree.exists()
            && !self
                .store
                .neighbours(id, &worktree.path())
                .await?
                .is_empty()
        {
            return Ok(worktree.path());
        }
        self.note_git_work(worktree, Kind::Add, id, repository)
            .await?;
        let added = worktree.add_for_user(repository).await;
        if added.is_err() {
            self.forget_git_work(worktree).await;
        }
        added.map_err(|cause| Refusal::new(Reason::Invalid, cause))
    }

    /// Gives its path. An error is worded for the model.
    pub(crate) async fn add_subagents_worktree(
        &self,
        id: &SessionId,
        worktree: &Worktree,
        repository: &Toolbox,
        access: Access,
    ) -> Result<String, String> {
        self.note_git_work(worktree, Kind::Add, id, repository)
            .await
            .map_err(|error| error.to_string())?;
        let added = worktree.add(repository, access).await;
        self.forget_git_work(worktree).await;
        added
    }

    /// `own` is rooted in the worktree. One command makes one commit, however often it is sent.
    pub(crate) async fn commit_worktree(
        &self,
        id: &SessionId,
        own: &Toolbox,
        message: &str,
        command_id: &str,
    ) -> Result<(), Refusal> {
        let worktree = self.outfit.worktree_at(&own.root.to_string_lossy());
        self.note_git_work(&worktree, Kind::Commit, id, own).await?;
        let committed = Worktree::commit(own, message, &crate::name_after(command_id, 6)).await;
        self.forget_git_work(&worktree).await;
        committed
            .map_err(|cause| Refusal::new(Reason::Invalid, say!("Nothing was committed. {cause}")))
    }

    pub(crate) async fn remove_worktree(
        self: &Arc<Self>,
        id: &SessionId,
        own: &Toolbox,
        repository: &Toolbox,
        discards: bool,
    ) -> Result<(), Refusal> {
        let refuse = |cause: String| {
            Refusal::new(
                Reason::Invalid,
                say!("The worktree was not removed. {cause}"),
            )
        };
        let worktree = self.outfit.worktree_at(&own.root.to_string_lossy());
        if !discards {
            worktree.check_removal(own).await.map_err(refuse)?;
        }
        self.note_git_work(&worktree, Kind::Remove, id, repository)
            .await?;
        let erased = worktree.erase(repository).await;
        if erased.is_ok() {
            self.tell_sharers(id, &worktree).await?;
        }
        self.forget_git_work(&worktree).await;
        erased.map_err(refuse)
    }

    /// It calls no model, and reaches no other machine.
    pub(crate) async fn repair_worktrees(self: &Arc<Self>) -> Result<(), StoreError> {
        for (name, json) in self.store.settings(PREFIX.to_owned()).await? {
            let worktree = self.outfit.worktree_at(&name);
            if let Ok(work) = serde_json::from_slice(&json)
                && let Err(refusal) = self.repair(&worktree, work).await
            {
                tracing::error!(
                    "The worktree {} could not be repaired. {refusal}",
                    worktree.path()
                );
            }
            self.forget_git_work(&worktree).await;
        }
        Ok(())
    }

    async fn repair(self: &Arc<Self>, worktree: &Worktree, work: GitWork) -> Result<(), Refusal> {
        let id: SessionId = work.session.parse()?;
        let toolbox = self.outfit.toolbox(&id, &work.folder, Jobs::default());
        let is_in_use = self
            .state(&id)
            .await
            .is_ok_and(|state| state.shared.workspace == worktree.path());
        let repaired = match work.kind {
            Kind::Add if is_in_use => Ok(()),
            Kind::Add => worktree.erase(&toolbox).await,
            Kind::Commit => Worktree::unlock(&toolbox).await,
            Kind::Remove => {
                self.tell(&id, Input::WorktreeGone).await;
                self.tell_sharers(&id, worktree).await?;
                worktree.erase(&toolbox).await
            }
        };
        repaired.map_err(|cause| Refusal::new(Reason::Invalid, cause))
    }

    /// Tells the other sessions that work in a worktree that it is gone.
    async fn tell_sharers(
        self: &Arc<Self>,
        id: &SessionId,
        worktree: &Worktree,
    ) -> Result<(), Refusal> {
        for other in self.store.neighbours(id, &worktree.path()).await? {
            self.tell(&other.session_id.parse()?, Input::WorktreeGone)
                .await;
        }
        Ok(())
    }

    async fn note_git_work(
        &self,
        worktree: &Worktree,
        kind: Kind,
        id: &SessionId,
        toolbox: &Toolbox,
    ) -> Result<(), StoreError> {
        let work = GitWork {
            kind,
            session: id.to_string(),
            folder: toolbox.root.to_string_lossy().into_owned(),
        };
        self.store
            .set_setting(
                format!("{PREFIX}{}", worktree.name),
                serde_json::to_vec(&work).ok(),
            )
            .await
    }

    pub(crate) async fn forget_git_work(&self, worktree: &Worktree) {
        if let Err(error) = self
            .store
            .set_setting(format!("{PREFIX}{}", worktree.name), None)
            .await
        {
            tracing::error!(
                "The work on {} is still stored as unfinished: {error}.",
                worktree.path()
            );
        }
    }
}
