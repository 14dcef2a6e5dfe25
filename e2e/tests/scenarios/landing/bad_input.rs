//! What cannot be landed says what happened and what to do, and leaves the repository as it was.

use serde_json::{Value, json};

use super::forge::PROJECT;
use super::{bed_with_forge, commit_to_fix, install, session_with_work};
use crate::shipping::refusal;
use crate::trust::test_bed::{TestBed, write};

/// This prints all that a user would see of the repository, and of its remote.
const STATE: &str = "git for-each-ref; cat .git/HEAD .git/config; git ls-files --stage
    git status --short; git diff; find .git -name '*.lock'
    [ ! -d ~/forge ] || git -C ~/forge/team/shop.git for-each-ref";

/// Makes a call that must be refused with each of these phrases, and must change nothing.
async fn assert_refused(bed: &TestBed, name: &str, body: Value, phrases: &[&str]) {
    let before = bed.shell(STATE);
    let refused = refusal(bed, name, body).await;
    for phrase in phrases {
        assert!(refused.contains(phrase), "{refused}");
    }
    assert_eq!(bed.shell(STATE), before);
}

#[tokio::test]
async fn no_identity_a_failing_hook_a_detached_head_and_no_remote() {
    let bed = TestBed::with("true").await;
    let id = session_with_work(&bed).await;
    let session = json!({"sessionId": id});

    bed.shell("git config --global --unset user.email");
    let phrases = ["no identity", "git config --global user.email"];
    assert_refused(&bed, "worktree.commit", commit_to_fix(&id), &phrases).await;

    bed.shell("git config user.email test@example.test");
    install(
        &bed,
        ".git/hooks/pre-commit",
        "read -r _ || echo Lint failed.; exit 1",
    );
    let phrases = ["pre-commit hook failed", "try again", "Lint failed."];
    assert_refused(&bed, "worktree.commit", commit_to_fix(&id), &phrases).await;

    bed.shell("rm .git/hooks/pre-commit; git switch -q --detach");
    let commit = json!({"sessionId": id, "message": "Add it"});
    assert_refused(&bed, "worktree.commit", commit, &["detached", "new branch"]).await;
    assert_refused(&bed, "worktree.push", session.clone(), &["detached"]).await;

    bed.call("worktree.commit", commit_to_fix(&id)).await;
    for name in ["worktree.push", "worktree.pullRequest"] {
        assert_refused(
            &bed,
            name,
            session.clone(),
            &["no remote", "git remote add"],
        )
        .await;
    }
}

#[tokio::test]
async fn a_folder_that_has_left_the_sessions_branch_is_not_published() {
    let (bed, _forge) = bed_with_forge().await;
    let id = session_with_work(&bed).await;
    bed.call("worktree.commit", commit_to_fix(&id)).await;
    bed.shell("git switch -q - && git commit -q --no-gpg-sign --allow-empty -m 'Not the session'");

    for name in ["worktree.push", "worktree.pullRequest"] {
        let phrases = ["Nothing was pushed", "Switch back"];
        assert_refused(&bed, name, json!({"sessionId": id}), &phrases).await;
    }
}

#[tokio::test]
async fn a_rejected_push_an_unknown_server_and_a_locked_key() {
    let (mut bed, forge) = bed_with_forge().await;
    install(&bed, "~/ask", "touch ~/asked; echo secret");
    let ask = bed.home().join("ask").display().to_string();
    bed.host
        .variables
        .extend([("SSH_ASKPASS", ask), ("DISPLAY", "none".to_owned())]);
    bed.host.restart().await;
    let id = session_with_work(&bed).await;
    let session = json!({"sessionId": id});
    bed.call("worktree.commit", commit_to_fix(&id)).await;

    install(
        &bed,
        &format!("{PROJECT}/hooks/pre-receive"),
        "echo Protected.; exit 1",
    );
    assert_refused(
        &bed,
        "worktree.push",
        session.clone(),
        &["rejected", "Protected."],
    )
    .await;

    bed.shell(&format!(
        "cd {PROJECT}; git branch fix $(git commit-tree -p main -m Theirs main^{{tree}})"
    ));
    assert_refused(
        &bed,
        "worktree.push",
        session.clone(),
        &["rejected", "Pull"],
    )
    .await;

    bed.shell("mv ~/.ssh/known_hosts ~/.ssh/forgotten");
    assert_refused(
        &bed,
        "worktree.push",
        session.clone(),
        &["Host key verification"],
    )
    .await;

    bed.shell("mv ~/.ssh/forgotten ~/.ssh/known_hosts");
    forge.lock_key(&bed);
    assert_refused(&bed, "worktree.push", session, &["login", "ssh-add"]).await;
    bed.turn(&id, &[write("more", "work\n")]).await;
    let phrases = ["could not be signed", "ssh-add"];
    assert_refused(&bed, "worktree.commit", commit_to_fix(&id), &phrases).await;

    assert!(!bed.home().join("asked").exists());
    assert_eq!(forge.github.pull_requests(), [] as [Value; 0]);
}

#[tokio::test]
async fn a_dirty_base_is_not_merged_into() {
    let bed = TestBed::with("true").await;
    let id = bed.open_with(json!({"worktree": true})).await;
    bed.turn(&id, &[write("new", "work\n")]).await;
    bed.call(
        "worktree.commit",
        json!({"sessionId": id, "message": "Add it"}),
    )
    .await;
    bed.shell("echo Mine. >>AGENTS.md");

    let phrases = ["uncommitted changes in AGENTS.md", "stash"];
    assert_refused(&bed, "worktree.merge", json!({"sessionId": id}), &phrases).await;
}

#[tokio::test]
async fn a_subfolder_commits_its_own_work_and_a_folder_with_no_repository_says_so() {
    let mut bed = TestBed::with("true").await;
    let top = bed.workspace.clone();
    bed.shell("echo Mine. >>AGENTS.md; git add AGENTS.md");
    bed.host.workspace = top.join("src");
    bed.host.restart().await;
    let id = session_with_work(&bed).await;

    bed.call("worktree.commit", commit_to_fix(&id)).await;

    bed.host.workspace = top;
    let seen = bed.shell("git show --format= --name-only; git status --short --branch");
    assert_eq!(seen, "src/new\n## fix\nM  AGENTS.md\n");

    bed.shell("rm -rf .git");
    let refused = refusal(&bed, "worktree.commit", commit_to_fix(&id)).await;
    assert!(refused.contains("not in a git repository"), "{refused}");
}

#[tokio::test]
async fn a_branchs_name_and_a_message_stay_text_all_the_way_to_the_forge() {
    let (bed, forge) = bed_with_forge().await;
    let id = session_with_work(&bed).await;
    let message = "--amend $(touch ~/ran)\n\n# `touch ~/ran`";

    for branch in ["--force", "a:refs/heads/main", "a b"] {
        let body = json!({"sessionId": id, "message": message, "branch": branch});
        assert_refused(&bed, "worktree.commit", body, &["branch's name"]).await;
    }

    let branch = "+main';touch${IFS}$HOME/ran;'";
    let body = json!({"sessionId": id, "message": message, "branch": branch});
    bed.call("worktree.commit", body).await;
    bed.call("worktree.pullRequest", json!({"sessionId": id}))
        .await;

    let pushed = bed.shell(&format!(
        "git -C {PROJECT} for-each-ref --format='%(refname:short) %(contents:subject) %(contents:body)'"
    ));
    assert_eq!(
        pushed,
        format!("{branch} --amend $(touch ~/ran) # `touch ~/ran`\n\nmain Start the shop \n")
    );
    assert_eq!(forge.github.pull_requests()[0]["headRefName"], branch);
    assert!(!bed.home().join("ran").exists());
}
