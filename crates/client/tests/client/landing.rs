//! The form that lands a session's work.

use countersign_client::Screen;
use countersign_client::landing::{Form, Obstacle, current_draft};
use protocol::{LandingDraft, LandingKind, LandingPreview, SharedFiles};

fn on_main() -> LandingPreview {
    LandingPreview {
        files: vec!["a.rs".into()],
        branch: "main".into(),
        base: "main".into(),
        remote: "origin".into(),
        message: "Add a flag".into(),
        new_branch: "countersign/add-flag".into(),
        title: "Add a flag".into(),
        ..LandingPreview::default()
    }
}

#[test]
fn a_commit_stays_on_its_branch_and_a_pull_request_leaves_the_base() {
    let request = |kind| Form::new(kind, &LandingDraft::default(), &on_main()).request();
    assert_eq!(request(LandingKind::Commit).branch, "");
    let proposed = request(LandingKind::PullRequest);
    assert_eq!(proposed.branch, "countersign/add-flag");
    assert_eq!(proposed.message, "Add a flag");
}

#[test]
fn a_pull_request_for_committed_work_gets_a_branch_only_on_the_base() {
    let request = |branch: &str| {
        let preview = LandingPreview {
            files: Vec::new(),
            branch: branch.into(),
            ..on_main()
        };
        Form::new(LandingKind::PullRequest, &LandingDraft::default(), &preview).request()
    };
    assert_eq!(request("main").branch, "countersign/add-flag");
    assert!(!request("main").commits());
    assert_eq!(request("fix").branch, "");
}

#[test]
fn a_shared_file_needs_a_choice_and_an_emptied_message_stays_empty() {
    let preview = LandingPreview {
        shared: vec!["b.rs".into()],
        ..on_main()
    };
    let obstacle = |draft: &LandingDraft| Form::new(LandingKind::Commit, draft, &preview).obstacle;

    let mut draft = LandingDraft::default();
    assert_eq!(obstacle(&draft), Some(Obstacle::Unfilled));
    draft.set_shared_files(SharedFiles::Leave);
    assert_eq!(obstacle(&draft), None);
    draft.message = Some(String::new());
    assert_eq!(obstacle(&draft), Some(Obstacle::Unfilled));
}

#[test]
fn a_description_outlasts_the_commit_before_a_push_that_failed() {
    let typed = LandingDraft {
        message: Some("Mine".into()),
        body: Some("Why".into()),
        ..LandingDraft::default()
    };
    let mut screen = Screen::default();
    assert_eq!(current_draft(typed.clone(), &screen), typed);

    screen.landing.commits = 1;
    let left = current_draft(typed, &screen);
    assert_eq!((left.message, left.body), (None, Some("Why".into())));
}
