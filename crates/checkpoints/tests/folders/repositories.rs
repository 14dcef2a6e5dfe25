//! Tests of putting back commits, branches, tags and stashes.

use crate::project::Project;

/// Makes a repository with a tag, a second branch, two stashes, and both packed and loose objects.
fn project_with_history() -> Project {
    Project::repository(
        "echo 1 > a && git add . && git commit -qm first && git tag -a v1 -m v1 && git gc -q
        git switch -qc feature && echo 2 > a && git commit -qam second && git switch -q main
        echo 3 > a && GIT_COMMITTER_DATE='2020-01-01 00:00' git stash -q
        echo 4 > a && git stash -q",
    )
}

/// Prints all that [`project_with_history`] made, and fails if any of it is damaged.
const SHOW_HISTORY: &str = "git fsck --no-dangling; git log --format=%s feature; git describe
    git show stash@{0}:a stash@{1}:a";

#[test]
fn branches_tags_and_the_stash_come_back_with_their_objects() {
    let destructions = [
        "git branch -qD feature && git tag -d v1 && git stash clear
        git reflog expire --expire=now --all && git gc -q --prune=now",
        "rm -rf .git/objects/* .git/refs/* .git/logs .git/packed-refs",
        "git branch -f feature main && git stash drop -q stash@{1}",
    ];
    for destruction in destructions {
        let project = project_with_history();
        let start = project.take();
        let history = project.sh(SHOW_HISTORY);
        project.sh(destruction);
        let changed = project.changed_since(&start);
        assert!(
            changed
                .iter()
                .any(|path| path.ends_with("refs/heads/feature")),
            "{destruction}"
        );

        project.rewind_whole(&start);

        assert_eq!(project.sh(SHOW_HISTORY), history, "{destruction}");
    }
}

#[test]
fn a_repository_inside_the_workspace_comes_back_whole() {
    let project = Project::repository(
        "git init -q -b main lib && cd lib && echo 1 > a && git add . && git commit -qm first",
    );
    let start = project.take();
    project.sh("rm -rf lib");

    project.rewind_whole(&start);

    assert_eq!(
        project.sh("cd lib && git log --format=%s && git status --short"),
        "first\n"
    );
}

#[test]
fn a_branch_that_has_only_moved_on_or_is_new_is_no_loss_and_stays() {
    let project = project_with_history();
    let start = project.take();
    project.sh("git commit -q --allow-empty -m third && git branch other");
    assert_eq!(project.changed_since(&start), Vec::<String>::new());

    project.rewind_whole(&start);

    assert_eq!(
        project.sh("git log -1 --format=%s main; git log -1 --format=%s other"),
        "third\nthird\n"
    );
}
