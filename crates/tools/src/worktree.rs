//! A subagent's git worktree. Git reads a config that the agent's repository supplies, so it runs like any command.

use std::path::PathBuf;

use protocol::{Access, ToolOutcome};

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
        let refusal = |cause: &str| format!("No worktree could be made: {cause}\nCall Agent without one.");
        if !toolbox.root.join(".git").exists() {
            return Err(refusal("the workspace is not the top of a git repository."));
        }
        let added = self.git(toolbox, access, r#"git worktree add --quiet -b "$branch" "$path" HEAD"#).await;
        added.map(|()| self.path()).map_err(|output| refusal(&output))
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

    fn branch(&self) -> String {
        format!("countersign/{}", self.name)
    }

    async fn git(&self, toolbox: &Toolbox, access: Access, script: &str) -> Result<(), String> {
        let [path, branch] = [self.path(), self.branch()].map(|text| text.replace('\'', r"'\''"));
        std::fs::create_dir_all(&self.folder).map_err(|error| error.to_string())?;
        let process =
            spawn(toolbox, &format!("path='{path}' branch='{branch}'; {script}"), access, Some(&self.folder))?;
        let outcome = finish(process, MAX_SECONDS).await;
        // It goes only if it is empty.
        let _ = std::fs::remove_dir(&self.folder);
        if outcome.summary.outcome() == ToolOutcome::Succeeded { Ok(()) } else { Err(outcome.detail.output) }
    }
}
