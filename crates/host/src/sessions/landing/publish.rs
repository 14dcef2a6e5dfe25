//! A landing's push, and its pull request.

use i18n::message;
use landing::{PullRequest, Pushed};
use protocol::event::Kind;
use protocol::{Land, Landed};

use super::{Setback, Work, name_some};

impl Work {
    pub(super) async fn push(&self, request: &Land, landed: &mut Landed) -> Result<(), Setback> {
        self.check_branch(request, landed).await?;
        let pushed = self.repository.push(own_commit(landed)).await?;
        note_push(landed, pushed);
        Ok(())
    }

    pub(super) async fn open_pull_request(
        &self,
        request: &Land,
        landed: &mut Landed,
    ) -> Result<(), Setback> {
        self.check_branch(request, landed).await?;
        if landed.is_automatic {
            let foreign = self.foreign_commits(&landed.commit).await?;
            if !foreign.is_empty() {
                let commits = name_some(&foreign);
                let cause = message!("landing-held-foreign-commits", commits = commits);
                return Err(Setback::held(cause));
            }
        } else if !request.commits() && !request.branch.trim().is_empty() {
            self.start_branch(request.branch.trim(), landed).await?;
        }

        let mut base = Some(landed.base.clone()).filter(|base| !base.is_empty());
        if base.is_none() {
            let branch = self.repository.position().await?.branch;
            base = branch.and_then(|branch| self.base_of(&branch));
        }
        let pull_request = PullRequest {
            title: request.title().to_owned(),
            body: request.body().to_owned(),
            base,
        };
        let opened = self
            .repository
            .open_pull_request(pull_request, own_commit(landed))
            .await?;

        note_push(landed, opened.pushed);
        landed.url = opened.url;
        landed.is_only_a_link = opened.is_only_a_link;
        Ok(())
    }

    /// Gives work that is already committed a branch of its own to be proposed from.
    async fn start_branch(&self, branch: &str, landed: &mut Landed) -> Result<(), Setback> {
        let position = self.repository.position().await?;
        if position.branch.as_deref() == Some(branch) {
            return Ok(());
        }
        if position.remote.is_none() {
            return Err(Setback::failed(message!("landing-no-remote")));
        }
        if self.repository.unpushed().await?.is_empty() {
            return Err(Setback::failed(message!("landing-all-pushed")));
        }

        self.repository.start_branch(branch).await?;
        branch.clone_into(&mut landed.branch);
        landed.base = position.branch.unwrap_or_default();
        Ok(())
    }

    /// Refuses to publish another branch than the one that has the session's commits, unless the
    /// request names it. The user may have switched since, and the session's work would stay behind.
    async fn check_branch(&self, request: &Land, landed: &Landed) -> Result<(), Setback> {
        // All that is in a worktree is its session's, on whichever branch.
        if own_commit(landed).is_some() || self.state.shared().worktree.is_some() {
            return Ok(());
        }
        let since_first_commit = self.landings().skip_while(|it| own_commit(it).is_none());
        let newest = since_first_commit.filter(|it| !it.branch.is_empty()).last();
        if let Some(committed) = newest
            && let Some(current) = self.repository.position().await?.branch
            && current != committed.branch
            && current != request.branch.trim()
        {
            let cause = message!(
                "landing-other-branch",
                current = current,
                branch = &committed.branch
            );
            return Err(Setback::failed(cause));
        }
        Ok(())
    }

    /// Returns the subjects of the unpushed commits that the host did not make for this session.
    /// Git cannot tell the agent's own commits from the user's, so those count too.
    pub(super) async fn foreign_commits(&self, new_commit: &str) -> Result<Vec<String>, Setback> {
        let mut unpushed = self.repository.unpushed().await?;
        unpushed.retain(|found| {
            let mut earlier = self.landings();
            found.commit != new_commit && !earlier.any(|landed| landed.commit == found.commit)
        });
        Ok(unpushed.into_iter().map(|found| found.subject).collect())
    }

    /// Returns the branch that `branch` was made from, if the host made it for this session.
    pub(super) fn base_of(&self, branch: &str) -> Option<String> {
        let base = match &self.state.shared().worktree {
            Some(worktree) => &worktree.base,
            None => {
                let mut earlier = self.landings();
                let made = earlier.find(|it| it.branch == branch && !it.base.is_empty());
                &made?.base
            }
        };
        Some(base.clone()).filter(|base| !base.is_empty())
    }

    fn landings(&self) -> impl Iterator<Item = &Landed> {
        self.log.iter().filter_map(|event| match &event.kind {
            Some(Kind::Landed(landed)) => Some(landed),
            _ => None,
        })
    }
}

/// What is pushed after a commit is that very commit, and none that came on top of it meanwhile.
fn own_commit(landed: &Landed) -> Option<&str> {
    Some(landed.commit.as_str()).filter(|commit| !commit.is_empty())
}

fn note_push(landed: &mut Landed, pushed: Pushed) {
    landed.remote = pushed.remote;
    landed.branch = pushed.branch;
}
