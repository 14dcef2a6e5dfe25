//! The git worktree of a subagent or a session. Git reads a config that the agent's repository supplies, so it runs like any command.

use std::path::{Path, PathBuf};

use protocol::{Access, SandboxKind, ToolOutcome};
use wording::say;

use crate::shell::{MAX_SECONDS, finish, spawn};
use crate::toolbox::Toolbox;

const HOOKLESS: &str =
    r#"git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }; "#;
const DELETE_BRANCH: &str = r#"git branch --delete "$branch""#;
/// The user's settings may hide new files from `git status`, and so from git's own check before it removes a worktree.
const SEEING_GIT: &str = "git -c status.showUntrackedFiles=normal -c core.quotePath=false";
/// Removes whatever there is of a worktree, also one that git has only begun to make or to remove. The branch goes unless it
/// has commits that no other has.
const ERASE: &str = r#"common=$(git rev-parse --git-common-dir) && rm -rf "$path" && rm -f "$common/refs/heads/$branch.lock" &&
{ [ "$(cat "$common/worktrees/$name/gitdir" 2>/dev/null || echo "$path/.git")" != "$path/.git" ] || rm -rf "$common/worktrees/$name"; } &&
{ [ "$(git for-each-ref --contains "$branch" refs/heads 2>/dev/null | wc -l)" -lt 2 ] || git branch -D "$branch"; }"#;
/// Nothing else works in a session's worktree while it commits, so these can only be left from a commit that was cut off.
const UNLOCK: &str = r#"for name in index HEAD "$(git symbolic-ref --quiet HEAD || echo HEAD)"; do
rm -f "$(git rev-parse --git-path "$name").lock"; done"#;
const PRECIOUS_ENDINGS: [&str; 3] = [".db", ".sqlite", ".sqlite3"];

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
        if self
            .manage(
                git,
                r#"[ "$(git -C "$path" branch --show-current)" = "$branch" ]"#,
            )
            .await
            .is_err()
        {
            return format!(
                "\n\n[It left the branch {branch}, so its worktree is still at {path}.]"
            );
        }
        if self
            .manage(git, &format!(r#"{SEEING_GIT} worktree remove "$path""#))
            .await
            .is_err()
        {
            return format!("\n\n[It left uncommitted changes in {path}, on the branch {branch}.]");
        }
        match self.manage(git, DELETE_BRANCH).await {
            Ok(()) => {
                "\n\n[It changed nothing that git tracks, so its worktree and branch are gone.]"
                    .to_owned()
            }
            Err(_) => {
                format!("\n\n[Its commits are on the branch {branch}. Review and merge them.]")
            }
        }
    }

    /// Its path. Whatever an earlier attempt left of it goes first.
    pub async fn add_for_user(&self, repository: &Toolbox) -> Result<String, String> {
        if self.folder.exists() {
            self.erase(repository).await?;
        }
        self.create(Git::for_user(repository)).await
    }

    /// What removing it would lose, as `git status --short` lists it. `own` is rooted in the worktree, as it is for `commit`.
    pub async fn changes(own: &Toolbox) -> Result<String, String> {
        let mut git = Git::for_user(own);
        if git.access == Access::Workspace {
            git.access = Access::ReadOnly;
        }
        // The dot tells no changes from no output.
        let script = format!(
            "{SEEING_GIT} status --short --ignored=matching --ignore-submodules=none && echo ."
        );
        let listed = git.run(&script, None).await?;
        let is_worth_keeping = |line: &&str| match line.strip_prefix("!! ") {
            Some(ignored) => {
                let name = ignored
                    .trim_matches('"')
                    .rsplit('/')
                    .next()
                    .unwrap_or_default();
                masks::is_env_file(name)
                    || PRECIOUS_ENDINGS.iter().any(|ending| name.ends_with(ending))
            }
            None => *line != ".",
        };
        Ok(listed
            .lines()
            .filter(is_worth_keeping)
            .collect::<Vec<&str>>()
            .join("\n"))
    }

    /// Commits everything, unless the request with this `mark` has already done so. The mark goes in the reflog.
    pub async fn commit(own: &Toolbox, message: &str, mark: &str) -> Result<(), String> {
        check_branch(own).await?;
        let script = format!(
            r#"export GIT_REFLOG_ACTION={}
            made=$(git reflog --format='%H %gs' HEAD | grep -F -m 1 " $GIT_REFLOG_ACTION:" | cut -d ' ' -f 1)
            [ "$made" ] && git merge-base --is-ancestor "$made" HEAD ||
            {{ git add --all && git -c core.logAllRefUpdates=true commit --quiet --message {}; }}"#,
            quoted(&format!("commit (countersign {mark})")),
            quoted(message)
        );
        Git::for_user(own).run(&script, None).await.map(drop)
    }

    /// Removes the locks that a commit left when it was cut off.
    pub async fn unlock(own: &Toolbox) -> Result<(), String> {
        Git::for_user(own).run(UNLOCK, None).await.map(drop)
    }

    /// Refuses if removing it would lose work.
    pub async fn check_removal(&self, own: &Toolbox) -> Result<(), String> {
        if !self.exists() {
            return Ok(());
        }
        check_branch(own).await?;
        match Self::changes(own).await {
            Ok(changes) if changes.is_empty() => Ok(()),
            Ok(cause) | Err(cause) => Err(say!("Commit or discard its changes first. {cause}")),
        }
    }

    /// Removes it with all that it holds. The branch stays if it has commits of its own.
    pub async fn erase(&self, repository: &Toolbox) -> Result<(), String> {
        // Its repository may have moved, and a build may have left read-only folders in it.
        sandbox::empty_folder(&self.folder);
        let _ = self.manage(Git::for_user(repository), ERASE).await;
        if self.exists() {
            Err(say!("Some of its files could not be deleted."))
        } else {
            Ok(())
        }
    }

    pub fn exists(&self) -> bool {
        self.folder.join(&self.name).is_dir()
    }

    pub fn branch(&self) -> String {
        format!("countersign/{}", self.name)
    }

    pub fn path(&self) -> String {
        self.folder.join(&self.name).to_string_lossy().into_owned()
    }

    async fn create(&self, git: Git<'_>) -> Result<String, String> {
        let added = match git.toolbox.root.join(".git").exists() {
            true => {
                self.manage(git, r#"git worktree add --quiet -b "$branch" "$path" HEAD"#)
                    .await
            }
            false => Err(say!("the workspace is not the top of a git repository.")),
        };
        added
            .map(|()| self.path())
            .map_err(|cause| say!("No worktree could be made: {cause}"))
    }

    /// Runs a script that knows its `$path`, `$name` and `$branch`, and may write to its folder.
    async fn manage(&self, git: Git<'_>, script: &str) -> Result<(), String> {
        let script = format!(
            "path={} name={} branch={}; {script}",
            quoted(&self.path()),
            quoted(&self.name),
            quoted(&self.branch())
        );
        std::fs::create_dir_all(&self.folder).map_err(|error| error.to_string())?;
        let outcome = git.run(&script, Some(&self.folder)).await;
        // It goes only if it is empty.
        let _ = std::fs::remove_dir(&self.folder);
        outcome.map(drop)
    }
}

impl<'a> Git<'a> {
    fn for_agent(toolbox: &'a Toolbox, access: Access) -> Self {
        Self {
            toolbox,
            access,
            prelude: "",
        }
    }

    /// A hook may be a script that the agent wrote, so it runs only where the sandbox would let the agent's own
    /// commands run unasked.
    fn for_user(toolbox: &'a Toolbox) -> Self {
        let (access, prelude) = match toolbox.sandbox.info().kind() {
            SandboxKind::None => (Access::Unconfined, HOOKLESS),
            SandboxKind::Landlock => (Access::Workspace, HOOKLESS),
            _ => (Access::Workspace, ""),
        };
        Self {
            toolbox,
            access,
            prelude,
        }
    }

    async fn run(self, script: &str, worktree_folder: Option<&Path>) -> Result<String, String> {
        let script = format!("{}{script}", self.prelude);
        let process = spawn(self.toolbox, &script, self.access, worktree_folder)?;
        let outcome = finish(process, MAX_SECONDS, &self.toolbox.masks, None).await;
        if outcome.summary.outcome() == ToolOutcome::Succeeded {
            Ok(outcome.detail.output)
        } else {
            Err(outcome.detail.output)
        }
    }
}

async fn check_branch(own: &Toolbox) -> Result<(), String> {
    match &*Git::for_user(own)
        .run("git rev-parse --symbolic-full-name HEAD", None)
        .await?
    {
        "HEAD" => Err(say!(
            "It is on no branch, so its commits would be lost. Ask the agent to go back to its branch."
        )),
        _ => Ok(()),
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
