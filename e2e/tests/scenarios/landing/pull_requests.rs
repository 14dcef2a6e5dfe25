//! From a plan to a pull request.

use countersign_e2e::{Reply, Scenario, Server};
use serde_json::json;

use super::forge::{Forge, PROJECT};
use super::github::{Opening, PULL_REQUEST_URL};
use super::{bed_with_forge, commit_to_fix, install, session_with_work};
use crate::shipping::refusal;
use crate::trust::test_bed::TestBed;
use crate::{APPROVED, ASK, change_port, contract};

#[tokio::test]
async fn a_phone_goes_through_a_gateway_from_a_plan_to_a_signed_commit_and_a_pull_request() {
    let tick = |id: u32| json!({"id": id, "status": "completed"});
    let replies = [
        contract(),
        change_port(APPROVED, "8080", "9090"),
        Reply::to("Saved")
            .calls("TaskUpdate", tick(1))
            .calls("TaskUpdate", tick(2)),
        Reply::default().says("The server listens on 9090."),
    ];

    Scenario::run(replies, async |scenario| {
        scenario.host.make_repository();
        let forge = Forge::start(&mut scenario.host).await;
        scenario
            .host
            .shell("echo Mine. >>AGENTS.md; git add AGENTS.md");
        let gateway = Server::gateway(&[]).await;
        scenario.dial(&gateway.front.url, &gateway).await;
        let phone = scenario.pair_phone(&gateway, &[]).await;
        let viewer = scenario.pair_phone(&gateway, &["--rights", "view"]).await;

        let id = scenario.host.start_planning(ASK).await;
        scenario.host.until_rehearsed(&id).await;
        for tab in [&phone, &viewer] {
            tab.goto(&format!("/session/{id}")).await;
        }
        phone.approve().await;

        phone.click("Open pull request").await;
        phone.fill("Title", "Serve on 9090").await;
        phone.golden_of("pull-request-form-phone", "dialog").await;
        viewer.sees("The server listens on 9090.").await;
        viewer.sees_no("button \"Commit\"").await;
        viewer.sees_no("button \"Open pull request\"").await;

        phone.click("Commit and open pull request").await;
        let link = format!("!!document.querySelector('a[href={PULL_REQUEST_URL:?}]')");
        phone.until_true(&link).await;
        phone.golden("pull-request-opened-phone").await;

        let [opened] = &forge.github.pull_requests()[..] else {
            panic!("{:?}", forge.github.pull_requests());
        };
        let branch = opened["headRefName"].as_str().unwrap();
        assert_eq!(opened["title"], "Serve on 9090");
        assert_eq!(opened["baseRefName"], "main");
        assert!(opened["body"].as_str().unwrap().contains("grep -q 9090"));
        let pushed = scenario.host.shell(&format!(
            "cd {PROJECT}; git verify-commit {branch}; git show --format=%G? --name-only {branch}"
        ));
        assert_eq!(pushed, "G\n\nsrc/server.rs\n");
        assert_eq!(
            scenario.host.shell("git status --short --branch"),
            format!("## {branch}...origin/{branch}\nM  AGENTS.md\n")
        );
    })
    .await;
}

#[tokio::test]
async fn a_refused_pull_request_can_be_asked_for_again_and_its_texts_stay_text() {
    let (bed, forge) = bed_with_forge().await;
    let id = session_with_work(&bed).await;
    bed.call("worktree.commit", commit_to_fix(&id)).await;
    let title = "--web $(touch ran) \"说明\"";
    let request = json!({"sessionId": id, "title": title, "body": "@/etc/passwd\n`id`"});

    forge.github.set_opening(Opening::Refused);
    let refused = refusal(&bed, "worktree.pullRequest", request.clone()).await;
    assert!(
        refused.contains("https://forge.test/team/shop/compare/main...fix"),
        "{refused}"
    );
    assert!(refused.contains("No permission"), "{refused}");

    forge.github.set_opening(Opening::Answered);
    for _ in 0..2 {
        let opened = bed.call("worktree.pullRequest", request.clone()).await;
        assert_eq!(opened["url"], PULL_REQUEST_URL);
    }
    let opened = forge.github.pull_requests();
    assert_eq!(opened.len(), 1);
    assert_eq!(
        (&opened[0]["title"], &opened[0]["body"]),
        (&request["title"], &request["body"])
    );
}

#[tokio::test]
async fn work_that_was_committed_to_the_base_is_proposed_from_a_new_branch() {
    let (bed, forge) = bed_with_forge().await;
    let id = session_with_work(&bed).await;
    let request = json!({"sessionId": id, "branch": "fix"});
    let refused = refusal(&bed, "worktree.pullRequest", request.clone()).await;
    assert!(refused.contains("would be empty"), "{refused}");
    assert_eq!(bed.shell("git branch --list fix"), "");

    let commit = json!({"sessionId": id, "message": "Add it"});
    bed.call("worktree.commit", commit).await;
    for _ in 0..2 {
        bed.call("worktree.pullRequest", request.clone()).await;
    }

    let [opened] = &forge.github.pull_requests()[..] else {
        panic!("{:?}", forge.github.pull_requests());
    };
    assert_eq!(opened["headRefName"], "fix");
    assert_eq!(opened["baseRefName"], "main");
    let unpublished = bed.shell("git log --format=%s origin/main..origin/fix");
    assert_eq!(unpublished, "Add it\n");

    let pushed = bed.call("worktree.push", json!({"sessionId": id})).await;
    assert_eq!(pushed["branch"], "fix");
    assert_eq!(bed.shell("git rev-parse --abbrev-ref @{-1}"), "main\n");
}

#[tokio::test]
async fn gitlab_gets_a_link_without_glab_and_is_never_sent_a_quick_action() {
    let mut bed = TestBed::with("true").await;
    let path = format!("{}/bin:/usr/bin:/bin", bed.home().display());
    bed.host.variables.push(("PATH", path));
    bed.host.restart().await;
    bed.shell(
        "mkdir ~/bin; git init -q --bare -b main ~/shop.git; url=https://gitlab.test/team/web/shop
        git config url.$HOME/shop.git.insteadOf $url; git remote add origin $url
        git push -q origin main",
    );
    let id = session_with_work(&bed).await;
    bed.call("worktree.commit", commit_to_fix(&id)).await;
    let request = json!({"sessionId": id, "title": "Fix", "body": "/usr/bin\n/merge"});

    let link = bed.call("worktree.pullRequest", request.clone()).await["url"].take();
    let page = "https://gitlab.test/team/web/shop/-/merge_requests/new?";
    assert!(link.as_str().unwrap().starts_with(page), "{link}");

    let glab = r#"echo DEPRECATION WARNING
    case "$*" in
        *POST*) echo "$2" >~/sent; cat >>~/sent; echo '{"web_url": "https://gitlab.test/1"}' ;;
        *) echo '[]' ;;
    esac"#;
    install(&bed, "~/bin/glab", glab);
    let opened = bed.call("worktree.pullRequest", request).await;

    assert_eq!(opened["url"], "https://gitlab.test/1");
    assert_eq!(
        bed.shell("head -n 1 ~/sent; tail -n 1 ~/sent | jq -r '.target_branch, .description'"),
        "projects/team%2Fweb%2Fshop/merge_requests\nmain\n/usr/bin\n\\/merge\n"
    );
}
