//! A new worktree is ready for work: its branch, submodules, copied files and set-up command.

use countersign_e2e::{Device, Internet, Scenario};
use serde_json::{Value, json};

use crate::tour::audit;
use crate::trust::test_bed::{TWO_STEPS, TestBed, obedient, orders, paths, run, tick_both, write};

const PACKAGES: &str = "packages.example.org";

/// This makes a submodule with one of its own, and one that is not checked out. Their origins are
/// then deleted, so only the user's checkout has them.
const ADD_SUBMODULES: &str = r#"
for name in deep lib unused; do
    git init -q ../$name; echo $name > ../$name/file
    git -C ../$name add file; git -C ../$name commit -qm Start
done
add() { git -c protocol.file.allow=always submodule --quiet add "$@"; }
(cd ../lib; add ../deep deep; git commit -qm Deep)
add ../lib vendor/lib; add ../unused unused
git -c protocol.file.allow=always submodule --quiet update --init --recursive
git commit -qm Submodules; git submodule --quiet deinit unused
rm -rf ../deep ../lib ../unused"#;

async fn open_worktree(bed: &TestBed) -> String {
    bed.open_with(json!({"worktree": true})).await
}

async fn removal_refusal(bed: &TestBed, id: &str) -> String {
    let body = json!({"sessionId": id});
    let refusal = bed.try_call("worktree.remove", &body).await.body;
    refusal["message"].as_str().unwrap().to_owned()
}

fn warnings(session: &Value) -> Vec<&str> {
    let entries = session["transcript"].as_array().unwrap().iter();
    entries
        .filter(|entry| entry["kind"] == "warning")
        .map(|entry| entry["text"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn branches_are_named_after_their_tasks_and_cleaned_up_under_those_names() {
    let bed = TestBed::with("true").await;
    let mut ids = Vec::new();
    for (message, branch) in [
        ("Please fix the login", "countersign/fix-login"),
        ("Fix the login!", "countersign/fix-login-2"),
        ("修复登录", "countersign/修复登录"),
    ] {
        let id = open_worktree(&bed).await;
        let look = orders(&[run("git branch --show-current")]);
        bed.prompt(&id, &format!("{message}\n{look}")).await;
        let worktree = bed.settle(&id).await["worktree"].take();
        assert_eq!(bed.results(), [branch]);
        assert_eq!(worktree["branch"], branch);
        assert_eq!(worktree["base"], "main");
        ids.push(id);
    }

    bed.turn(&ids[1], &[run("git commit --allow-empty -m Work")])
        .await;
    for id in &ids {
        bed.call("worktree.remove", json!({"sessionId": id})).await;
    }
    assert_eq!(
        bed.shell("git branch"),
        "  countersign/fix-login-2\n* main\n"
    );
}

#[tokio::test]
async fn submodules_come_from_the_users_checkout_and_their_commits_keep_the_worktree() {
    let bed = TestBed::with("true").await;
    bed.shell(ADD_SUBMODULES);
    let config = bed.file(".git/config");

    let id = open_worktree(&bed).await;

    let look = run("cat vendor/lib/file vendor/lib/deep/file; git status --short");
    assert_eq!(bed.turn(&id, &[look]).await, ["lib\ndeep"]);
    assert_eq!(bed.file(".git/config"), config);
    let session = bed.get(&id).await;
    assert!(warnings(&session)[0].contains(": unused."), "{session:#}");

    let commit = "git -C vendor/lib commit --allow-empty -qm Work && git commit -qam Bump";
    bed.turn(&id, &[run(commit)]).await;
    assert!(removal_refusal(&bed, &id).await.ends_with("Sm vendor/lib"));

    let untouched = open_worktree(&bed).await;
    bed.call("worktree.remove", json!({"sessionId": untouched}))
        .await;
    assert_eq!(bed.file("vendor/lib/deep/file"), "deep\n");
}

#[tokio::test]
async fn the_set_up_reaches_only_its_domains_and_what_it_makes_is_no_change_of_the_plan() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("echo .env > .gitignore; echo API_TOKEN=open-sesame-1234 > .env").await;
    let command = format!(
        "cat .env; curl -fsS http://{PACKAGES}/a > fetched; echo x > ~/outside
        ! curl -fsS http://other.example.org/b"
    );
    let settings = json!({"copy": [".env"], "command": command, "domains": [PACKAGES]});
    bed.call("worktree.setSettings", settings).await;

    let id = open_worktree(&bed).await;
    let terms = json!({"plan": TWO_STEPS, "files": ["new"], "checks": ["grep Hello fetched"]});
    let work = [write("new", "work"), run("git add --all"), tick_both()];
    bed.approve(&id, terms, &work).await;
    let session = bed.settle(&id).await;

    assert_eq!(session["report"]["complete"], true, "{session:#}");
    assert_eq!(paths(&session["report"]["files"]), ["new"]);
    assert_eq!(session["worktree"]["setUp"]["outcome"], "succeeded");
    assert_eq!(session["worktree"]["branch"], "countersign/work");
    assert_eq!(session["worktree"]["copied"], json!([".env"]));
    assert_eq!(internet.visits().len(), 1, "{:?}", internet.visits());
    assert!(!bed.home().join("outside").exists());
    assert!(!format!("{session}{}", bed.sent()).contains("open-sesame"));

    let in_worktree = format!("cd {}", session["workspace"]);
    let commit = "git commit -qm Work; git ls-files .env; cat .env; echo B=1 >> .env";
    assert_eq!(
        bed.shell(&format!("{in_worktree}; {commit}")),
        "API_TOKEN=open-sesame-1234\n"
    );
    assert!(removal_refusal(&bed, &id).await.ends_with("!! .env"));
    bed.shell(&format!("cp .env {}", session["workspace"]));
    bed.call("worktree.remove", json!({"sessionId": id})).await;
}

#[tokio::test]
async fn a_link_to_something_hidden_is_not_copied() {
    let mut bed = TestBed::with("printf '.env\\nvault\\n' > .gitignore").await;
    bed.shell("mkdir vault; echo KEY=1 > vault/key; ln -s vault/key .env");
    let vault = bed.workspace.join("vault");
    bed.configure(&format!("[sandbox]\nhidden = [{}]", json!(vault)));
    bed.host.restart().await;
    bed.call("worktree.setSettings", json!({"copy": [".env", "vault"]}))
        .await;

    let session = bed.get(&open_worktree(&bed).await).await;

    assert_eq!(session["worktree"]["copied"], json!([]));
    assert!(warnings(&session).concat().contains(".env was not copied"));
    let listing = bed.shell(&format!("ls -A {}", session["workspace"]));
    assert!(!listing.contains(".env") && !listing.contains("vault"));
}

#[tokio::test]
async fn a_set_up_that_a_crash_cut_off_runs_again_on_resume_and_no_message_is_lost() {
    let mut bed = TestBed::with("true").await;
    let mark = bed.workspace.join(".git/started");
    let command = format!(
        "[ -e {0} ] || {{ touch {0}; sleep 600; }}; echo ready > made",
        mark.display()
    );
    bed.call("worktree.setSettings", json!({"command": command}))
        .await;
    let id = open_worktree(&bed).await;
    bed.prompt(&id, &orders(&[run("cat made")])).await;
    bed.until_started().await;

    bed.host.restart().await;
    bed.until(&id, "/worktree/setUp/outcome", "interrupted")
        .await;
    assert!(bed.model.requests().is_empty());
    bed.call("session.resume", json!({"sessionId": id})).await;

    bed.until(&id, "/status", "idle").await;
    assert_eq!(bed.results(), ["ready"]);
}

#[tokio::test]
async fn the_terminal_says_what_the_worktree_lacks_and_why_its_set_up_failed() {
    let bed = TestBed::with("true").await;
    let settings = json!({"copy": [".env"], "command": "echo No such package.; exit 3"});
    bed.call("worktree.setSettings", settings).await;

    let output = bed.run(&["run", "--worktree", "Say hello"]).await;

    for said in [
        "Nothing was copied for “.env”",
        "(failed)\n    No such package.\n    [Exit code 3.]",
        "Branch countersign/say-hello",
    ] {
        assert_eq!(
            output.printed.matches(said).count(),
            1,
            "{}",
            output.printed
        );
    }
    assert!(bed.sent().contains("[Exit code 3.]"));
}

#[tokio::test]
async fn commands_run_in_a_repository_with_hundreds_of_worktrees_and_cannot_touch_their_configs() {
    let bed = TestBed::with("true").await;
    bed.shell("for n in $(seq 210); do git worktree add -q --detach --no-checkout ../w$n; done");
    let id = open_worktree(&bed).await;

    let work = run("touch new && git add new && git commit -qm Work && git log -1 --format=%s");
    let meddling = run("cd $(git rev-parse --git-dir); touch commondir ../w1/config.worktree");
    let results = bed.turn(&id, &[work, meddling]).await;

    assert_eq!(results[0], "Work");
    let refusals = results[1].matches("touch: ").count();
    assert_eq!(refusals, 2, "{results:?}");
    let in_checkout = bed.open().await;
    assert_eq!(bed.turn(&in_checkout, &[run("echo hi")]).await, ["hi"]);
}

#[tokio::test]
async fn a_phone_takes_the_offer_mends_a_failed_set_up_and_keeps_its_text_after_clean_up() {
    Scenario::run(obedient(), async |scenario| {
        let host = &scenario.host;
        host.shell("echo .env > .gitignore; echo A=1 > .env; echo '{}' > package-lock.json");
        host.shell(&format!("echo registry=http://{PACKAGES}/ > ~/.npmrc"));
        // The workspace's own settings have no say in the offer.
        host.shell("echo registry=http://other.example.org/ > .npmrc");
        host.make_repository();
        let go = host.workspace.join(".git/go");

        let tab = scenario.sign_in(Device::PHONE).await;
        tab.click_selector(".places .option").await;
        tab.click("Worktree set-up").await;
        tab.click("Use the suggestion").await;
        tab.golden_of("worktree-settings", "dialog").await;
        audit(&tab, "worktree-settings").await;

        tab.fill("Ignored files to copy", "../secrets").await;
        tab.click("Save").await;
        tab.sees("cannot be copied").await;
        tab.fill("Ignored files to copy", ".env").await;
        let command = format!(
            "echo Fetching $((1 + 1)).; until [ -e {} ]; do sleep 0.02; done
            curl -fsS http://third.example.org/",
            go.display()
        );
        tab.fill("Set-up command", &command).await;
        tab.click("Save").await;
        tab.sees_no("dialog").await;

        tab.send("Say hello").await;
        tab.sees("Setting up the worktree").await;
        tab.sees("Fetching 2.").await;
        std::fs::write(go, "").unwrap();
        tab.sees("The sandbox refused third.example.org").await;
        tab.sees("Done.").await;
        audit(&tab, "set-up-failed").await;

        tab.click("Change the set-up").await;
        tab.sees("was refused them: third.example.org").await;
        tab.fill("Set-up command", "cat .env").await;
        tab.click("Save and run").await;
        tab.sees("Worktree set up").await;
        tab.sees_no("Run it again").await;
        let stored = scenario.host.call("worktree.getSettings", json!({})).await;
        let domains = &stored["settings"]["domains"];
        assert_eq!(*domains, json!([PACKAGES, "third.example.org"]));

        let id = tab.session_id().await;
        let body = json!({"sessionId": id});
        scenario.host.call("worktree.remove", body).await;
        tab.sees("Any commits that were not merged are on the branch")
            .await;
        tab.send("One more thing").await;
        tab.sees("the agent has nowhere to work").await;
        tab.has_draft("One more thing").await;
    })
    .await;
}
