//! The git worktree of a subagent or a session. Git reads a config that the agent's repository supplies, so it runs like any command.

use std::path::{Path, PathBuf};

use protocol::{Access, SandboxKind, ToolOutcome};
use wording::say;

use crate::shell::{MAX_SECONDS, finish, spawn};
use crate::toolbox::Toolbox;

const HOOKLESS: &str = r#"git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }; "#;
const DELETE_BRANCH: &str = r#"git branch --delete "$branch""#;

pub struct Worktree {
    /// Holds the worktree and nothing else.
    pub folder: PathBuf,
    /// Letters, digits and hyphens.
    pub name: String,
}

/// Where git runs, and how far it may reach.
#[derive(Clone, Copy)]
struct Git<'a> {
    toolbox: &'a Toolbox,
    access: Access,
    /// Goes in front of every script.
    prelude: &'static str,
}

impl Worktree {
    /// Its path. An error is worded for the model.
    pub async fn add(&self, toolbox: &Toolbox, access: Access) -> Result<String, String> {
        self.create(Git::for_agent(toolbox, access))
            .await
            .map_err(|refusal| format!("{refusal}\nCall Agent without one."))
    }

    /// Git itself refuses to remove uncommitted files or unmerged commits. Gives a note on what is left.
    pub async fn remove(&self, toolbox: &Toolbox, access: Access) -> String {
        let (git, path, branch) = (Git::for_agent(toolbox, access), self.path(), self.branch());
        if self.manage(git, r#"[ "$(git -C "$path" branch --show-current)" = "$branch" ]"#).await.is_err() {
            return format!("\n\n[It left the branch {branch}, so its worktree is still at {path}.]");
        }
        if self.manage(git, r#"git worktree remove "$path""#).await.is_err() {
            return format!("\n\n[It left uncommitted changes in {path}, on the branch {branch}.]");
        }
        match self.manage(git, DELETE_BRANCH).await {
            Ok(()) => "\n\n[It changed nothing that git tracks, so its worktree and branch are gone.]".to_owned(),
            Err(_) => format!("\n\n[Its commits are on the branch {branch}. Review and merge them.]"),
        }
    }

    /// Its path. One that a crash left behind is used as it is.
    pub async fn add_for_user(&self, repository: &Toolbox) -> Result<String, String> {
        if self.exists() { Ok(self.path()) } else { self.create(Git::for_user(repository)).await }
    }

    /// As `git status --short` lists them. `own` is rooted in the worktree, as it is for `commit`.
    pub async fn changes(own: &Toolbox) -> Result<String, String> {
        let mut git = Git::for_user(own);
        if git.access == Access::Workspace {
            git.access = Access::ReadOnly;
        }
        // The dot tells no changes from no output.
        let listed = git.run("git -c core.quotePath=false status --short && echo .", None).await?;
        Ok(listed.trim_end_matches('.').trim_end().to_owned())
    }

    pub async fn commit(own: &Toolbox, message: &str) -> Result<(), String> {
        check_branch(own).await?;
        let script = format!("git add --all && git commit --quiet --message {}", quoted(message));
        Git::for_user(own).run(&script, None).await.map(drop)
    }

    /// The branch stays if it has commits of its own.
    pub async fn remove_for_user(&self, own: &Toolbox, repository: &Toolbox, discards: bool) -> Result<(), String> {
        if self.exists() && !discards {
            check_branch(own).await?;
        }
        let git = Git::for_user(repository);
        let script = format!(r#"git worktree remove {} "$path""#, if discards { "--force" } else { "" });
        match self.manage(git, &script).await {
            Err(_) if !self.exists() => {}
            // Its repository may have moved.
            Err(_) if discards => std::fs::remove_dir_all(&self.folder).map_err(|error| error.to_string())?,
            removed => removed.map_err(|cause| say!("Commit or discard its changes first. {cause}"))?,
        }
        let _ = self.manage(git, DELETE_BRANCH).await;
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.folder.join(&self.name).is_dir()
    }

    pub fn branch(&self) -> String {
        format!("countersign/{}", self.name)
    }

    fn path(&self) -> String {
        self.folder.join(&self.name).to_string_lossy().into_owned()
    }

    async fn create(&self, git: Git<'_>) -> Result<String, String> {
        let added = match git.toolbox.root.join(".git").exists() {
            true => self.manage(git, r#"git worktree add --quiet -b "$branch" "$path" HEAD"#).await,
            false => Err(say!("the workspace is not the top of a git repository.")),
        };
        added.map(|()| self.path()).map_err(|cause| say!("No worktree could be made: {cause}"))
    }

    /// Runs a script that knows its `$path` and `$branch`, and may write to its folder.
    async fn manage(&self, git: Git<'_>, script: &str) -> Result<(), String> {
        let script = format!("path={} branch={}; {script}", quoted(&self.path()), quoted(&self.branch()));
        std::fs::create_dir_all(&self.folder).map_err(|error| error.to_string())?;
        let outcome = git.run(&script, Some(&self.folder)).await;
        // It goes only if it is empty.
        let _ = std::fs::remove_dir(&self.folder);
        outcome.map(drop)
    }
}

impl<'a> Git<'a> {
    fn for_agent(toolbox: &'a Toolbox, access: Access) -> Self {
        Self { toolbox, access, prelude: "" }
    }

    /// A hook may be a script that the agent wrote, so it runs only where the sandbox would let the agent's own
    /// commands run unasked.
    fn for_user(toolbox: &'a Toolbox) -> Self {
        let (access, prelude) = match toolbox.sandbox.info().kind() {
            SandboxKind::None => (Access::Unconfined, HOOKLESS),
            SandboxKind::Landlock => (Access::Workspace, HOOKLESS),
            _ => (Access::Workspace, ""),
        };
        Self { toolbox, access, prelude }
    }

    async fn run(self, script: &str, worktree_folder: Option<&Path>) -> Result<String, String> {
        let script = format!("{}{script}", self.prelude);
        let outcome = finish(spawn(self.toolbox, &script, self.access, worktree_folder)?, MAX_SECONDS, None).await;
        if outcome.summary.outcome() == ToolOutcome::Succeeded {
            Ok(outcome.detail.output)
        } else {
            Err(outcome.detail.output)
        }
    }
}

async fn check_branch(own: &Toolbox) -> Result<(), String> {
    match &*Git::for_user(own).run("git rev-parse --symbolic-full-name HEAD", None).await? {
        "HEAD" => {
            Err(say!("It is on no branch, so its commits would be lost. Ask the agent to go back to its branch."))
        }
        _ => Ok(()),
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
