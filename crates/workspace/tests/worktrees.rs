//! Tests of worktrees in a real repository, with no sandbox.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use countersign_workspace::{MAX_COMMAND_SECONDS, Shell, Worktree};
use i18n::{Language, Message};
use protocol::Access;
use sandbox::Sandbox;
use tempfile::TempDir;

const INIT: &str = "git init -q -b main . && git config user.name test
    git config user.email test && git config commit.gpgSign false
    printf '.env\\n*.log\\n' > .gitignore && git add . && git commit -qm first";

/// An empty folder, and a worktree of it that has not been made yet.
struct Project {
    _home: TempDir,
    repository: Shell,
    worktree: Worktree,
}

impl Project {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().canonicalize().unwrap();
        fs::create_dir(path.join("shop")).unwrap();
        let sandbox = Sandbox::default();
        let space = sandbox.space(path.join("space"));
        Self {
            _home: home,
            repository: Shell::new(path.join("shop"), sandbox.into(), space.into()),
            worktree: Worktree {
                folder: path.join("worktrees"),
                name: "one".to_owned(),
            },
        }
    }

    fn shell_in(&self, folder: impl AsRef<Path>) -> Shell {
        Shell {
            root: folder.as_ref().to_owned(),
            ..self.repository.clone()
        }
    }
}

async fn run(shell: &Shell, script: &str) -> String {
    let process = shell.spawn(script, Access::Unconfined).unwrap();
    let finished = shell.finish(process, MAX_COMMAND_SECONDS, None).await;
    assert!(finished.succeeded(), "{}", finished.output);
    finished.output
}

#[tokio::test]
async fn a_worktree_may_go_only_once_its_work_is_committed_and_its_branch_stays() {
    let project = Project::new();
    let worktree = &project.worktree;
    run(&project.repository, INIT).await;
    let inside = project.shell_in(worktree.add_for_user(&project.repository).await.unwrap());
    run(&inside, "touch new .env build.log").await;

    let refusal = worktree.check_removal(&inside).await.unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "Commit or discard its changes first. ?? new\n!! .env"
    );

    run(&inside, "rm .env").await;
    Worktree::commit(&inside, "It's new", "a1").await.unwrap();
    // The same command, sent again, commits nothing more.
    Worktree::commit(&inside, "It's new", "a1").await.unwrap();
    worktree.check_removal(&inside).await.unwrap();
    worktree.erase(&project.repository).await.unwrap();

    assert!(!worktree.exists());
    let log = run(&project.repository, "git log --format=%s countersign/one").await;
    assert_eq!(log, "It's new\nfirst");
}

#[tokio::test]
async fn a_subagents_worktree_goes_with_its_branch_if_nothing_changed() {
    let project = Project::new();
    let worktree = &project.worktree;
    let repository = &project.repository;
    run(repository, INIT).await;
    let added = worktree.add_for_subagent(repository, Access::Unconfined);
    added.await.unwrap();

    let note = worktree.remove_for_subagent(repository, Access::Unconfined);

    assert_eq!(
        note.await,
        "\n\n[It changed nothing that git tracks, so its worktree and branch are gone.]"
    );
    assert_eq!(run(repository, "git branch --no-color").await, "* main");
}

#[tokio::test]
async fn a_folder_that_is_no_repository_is_refused_in_words_for_the_user_or_the_model() {
    let project = Project::new();
    let worktree = &project.worktree;

    let for_user = worktree.add_for_user(&project.repository).await;
    assert_eq!(
        Message::from(for_user.unwrap_err()).translate(Language::Chinese),
        "无法创建工作树：工作区不是 git 仓库的根目录。"
    );

    let for_model = worktree.add_for_subagent(&project.repository, Access::Unconfined);
    assert_eq!(
        for_model.await.unwrap_err().to_string(),
        "No worktree could be made: the workspace is not the top of a git repository.\n\
         Call Agent without one."
    );
}
