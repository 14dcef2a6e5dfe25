//! The git worktree of a subagent or a session. Git reads a config that the agent's repository supplies, so it runs like any command.

use std::path::{Path, PathBuf};

use protocol::{Access, SandboxKind, ToolOutcome};
use wording::say;

use crate::shell::{MAX_SECONDS, finish, spawn};
use crate::toolbox::Toolbox;

pub struct Worktree {
    /// Holds the worktree and nothing else.
    pub folder: PathBuf,
    /// Letters, digits and hyphens.
    pub name: String,
}

impl Worktree {
    /// Its path. An error is worded for the model.
    pub async fn add(&self, toolbox: &Toolbox, access: Access) -> Result<String, String> {
        self.create(toolbox, access, "").await.map_err(|refusal| format!("{refusal}\nCall Agent without one."))
    }

    /// Its path. One that a crash left behind is used as it is.
    pub async fn add_for_user(&self, repository: &Toolbox) -> Result<String, String> {
        let (access, prelude) = for_user(repository);
        if self.exists() { Ok(self.path()) } else { self.create(repository, access, prelude).await }
    }

    /// As `git status --short` lists them. `own` is rooted in the worktree, as it is for `commit`.
    pub async fn changes(own: &Toolbox) -> Result<String, String> {
        let (access, prelude) = for_user(own);
        let access = if access == Access::Workspace { Access::ReadOnly } else { access };
        // The dot tells no changes from no output.
        let listed =
            run(own, access, &format!("{prelude}git -c core.quotePath=false status --short && echo ."), None).await?;
        Ok(listed.trim_end_matches('.').trim_end().to_owned())
    }

    pub async fn commit(own: &Toolbox, message: &str) -> Result<(), String> {
        check_branch(own).await?;
        let (access, prelude) = for_user(own);
        run(own, access, &format!("{prelude}git add --all && git commit --quiet --message {}", quoted(message)), None)
            .await
            .map(drop)
    }

    /// The branch stays if it has commits of its own.
    pub async fn remove_for_user(&self, own: &Toolbox, repository: &Toolbox, discards: bool) -> Result<(), String> {
        if self.exists() && !discards {
            check_branch(own).await?;
        }
        let (access, prelude) = for_user(repository);
        let script = format!(r#"{prelude}git worktree remove {} "$path""#, if discards { "--force" } else { "" });
        match self.git(repository, access, &script).await {
            Err(_) if !self.exists() => {}
            // Its repository may have moved.
            Err(_) if discards => std::fs::remove_dir_all(&self.folder).map_err(|error| error.to_string())?,
            removed => removed.map_err(|cause| say!("Commit or discard its changes first. {cause}"))?,
        }
        let _ = self.git(repository, access, &format!(r#"{prelude}git branch --delete "$branch""#)).await;
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.folder.join(&self.name).is_dir()
    }

    async fn create(&self, toolbox: &Toolbox, access: Access, prelude: &str) -> Result<String, String> {
        let added = match toolbox.root.join(".git").exists() {
            true => {
                self.git(toolbox, access, &format!(r#"{prelude}git worktree add --quiet -b "$branch" "$path" HEAD"#))
                    .await
            }
            false => Err(say!("the workspace is not the top of a git repository.")),
        };
        added.map(|()| self.path()).map_err(|cause| say!("No worktree could be made: {cause}"))
    }

    /// Git itself refuses to remove uncommitted files or unmerged commits. Gives a note on what is left.
    pub async fn remove(&self, toolbox: &Toolbox, access: Access) -> String {
        let (path, branch) = (self.path(), self.branch());
        if self.git(toolbox, access, r#"[ "$(git -C "$path" branch --show-current)" = "$branch" ]"#).await.is_err() {
            return format!("\n\n[It left the branch {branch}, so its worktree is still at {path}.]");
        }
        if self.git(toolbox, access, r#"git worktree remove "$path""#).await.is_err() {
            return format!("\n\n[It left uncommitted changes in {path}, on the branch {branch}.]");
        }
        match self.git(toolbox, access, r#"git branch --delete "$branch""#).await {
            Ok(()) => "\n\n[It changed nothing that git tracks, so its worktree and branch are gone.]".to_owned(),
            Err(_) => format!("\n\n[Its commits are on the branch {branch}. Review and merge them.]"),
        }
    }

    fn path(&self) -> String {
        self.folder.join(&self.name).to_string_lossy().into_owned()
    }

    pub fn branch(&self) -> String {
        format!("countersign/{}", self.name)
    }

    async fn git(&self, toolbox: &Toolbox, access: Access, script: &str) -> Result<(), String> {
        let script = format!("path={} branch={}; {script}", quoted(&self.path()), quoted(&self.branch()));
        std::fs::create_dir_all(&self.folder).map_err(|error| error.to_string())?;
        let outcome = run(toolbox, access, &script, Some(&self.folder)).await;
        // It goes only if it is empty.
        let _ = std::fs::remove_dir(&self.folder);
        outcome.map(drop)
    }
}

/// How git runs when the user asks for it, and what goes in front of it. A hook may be a script that the agent wrote, so
/// it runs only where the sandbox would let the agent's own commands run unasked.
fn for_user(toolbox: &Toolbox) -> (Access, &'static str) {
    let hookless = r#"git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }; "#;
    match toolbox.sandbox.info().kind() {
        SandboxKind::None => (Access::Unconfined, hookless),
        SandboxKind::Landlock => (Access::Workspace, hookless),
        _ => (Access::Workspace, ""),
    }
}

async fn check_branch(own: &Toolbox) -> Result<(), String> {
    let (access, prelude) = for_user(own);
    match &*run(own, access, &format!("{prelude}git rev-parse --symbolic-full-name HEAD"), None).await? {
        "HEAD" => {
            Err(say!("It is on no branch, so its commits would be lost. Ask the agent to go back to its branch."))
        }
        _ => Ok(()),
    }
}

async fn run(toolbox: &Toolbox, access: Access, script: &str, folder: Option<&Path>) -> Result<String, String> {
    let outcome = finish(spawn(toolbox, script, access, folder)?, MAX_SECONDS, None).await;
    if outcome.summary.outcome() == ToolOutcome::Succeeded {
        Ok(outcome.detail.output)
    } else {
        Err(outcome.detail.output)
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
