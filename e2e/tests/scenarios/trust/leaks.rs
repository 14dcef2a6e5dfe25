//! What commands and file tools can see, and what of that reaches the model and the log.

use countersign_e2e::{NodeScript, TOKEN, eventually, require};
use serde_json::json;

use super::test_bed::{TestBed, WAIT, call, edit, orders, read, run, write};

const SECRET: &str = "sk-live-51Hq8xTz0aB7cD9e";

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_planner_sees_no_credential_no_other_project_and_no_backup() {
    for sandbox in ["bubblewrap", "landlock"] {
        let mut bed = TestBed::with("true").await;
        let private =
            "~/.bashrc ~/.pgpass ~/.config/tool/auth.json ~/other/notes.txt ../other/notes.txt";
        bed.shell(&format!(
            "mkdir -p ~/.config/tool ~/other ~/shared; echo {SECRET} | tee {private}; \
             echo allowed > ~/shared/a"
        ));
        bed.shell(&format!(
            "git config --global url.https://me:{SECRET}@git.test/.insteadOf https://git.test/"
        ));
        bed.configure(&format!(
            "[sandbox]\nuse = '{sandbox}'\nreadable = ['~/shared']\nvariables = ['TEST_TOKEN']"
        ));
        let variables = [
            ("STRIPE_KEY", SECRET),
            ("DATABASE_URL", &format!("postgres://me:{SECRET}@db.test")),
            ("TEST_TOKEN", "passed"),
        ];
        bed.host.variables = variables
            .map(|(name, value)| (name, value.to_owned()))
            .into();
        bed.host.restart().await;
        assert!(
            bed.host
                .run(&["backup", &bed.home().join("copy.db").to_string_lossy()])
                .await
                .succeeded
        );
        let id = bed.open_with(json!({"planModeEnabled": true})).await;

        // The output is reversed, so that no mask can hide a leak from this test.
        let look = run(&format!(
            "{{ env; cat {private} ~/.gitconfig; git config --list; head -c 15 ~/copy.db; }} | rev"
        ));
        let allowed = run("cat ~/shared/a; echo $TEST_TOKEN; git config user.name");
        let results = bed.turn(&id, &[look, allowed, run("cat ~/.pgpass")]).await;

        let seen: String = results[0].chars().rev().collect();
        for secret in [SECRET, TOKEN, "key-of-a-scripted", "SQLite"] {
            assert!(!seen.contains(secret), "{sandbox}: {seen}");
        }
        assert_eq!(results[1], "allowed\npassed\nTest", "{sandbox}");
        assert!(
            results[2].contains("The sandbox does not show")
                && results[2].contains("sandbox.readable"),
            "{results:?}"
        );
    }
}

#[tokio::test]
async fn the_secrets_of_an_env_file_reach_neither_the_model_nor_the_disk_of_the_host() {
    let env = format!("STRIPE_KEY=\"{SECRET}\"\nPORT=8080\nSECRET_KEY=for-development-only\n");
    let bed = TestBed::with(&format!(
        "echo .env > .gitignore; printf '{env}' > .env; echo for-development-only > README"
    ))
    .await;
    let id = bed.open().await;
    let looks = [
        read(".env"),
        run("cat .env"),
        call("Grep", json!({"pattern": "KEY", "path": ".env"})),
        edit(".env", "8080", "9090"),
    ];

    let results = bed.turn(&id, &looks).await;

    assert_eq!(
        results[1],
        "STRIPE_KEY=\"[masked-secret:STRIPE_KEY]\"\nPORT=8080\nSECRET_KEY=for-development-only"
    );
    assert_eq!(bed.file(".env"), env.replace("8080", "9090"));
    let body = json!({"sessionId": id, "format": "json", "redact": false});
    let export = bed.call("session.export", body).await;
    assert!(!bed.sent().contains(SECRET) && !export.to_string().contains(SECRET));
    assert_eq!(
        bed.shell(&format!(
            "cat ~/data/countersign.db* | grep -ac {SECRET} || true"
        )),
        "0\n"
    );
}

#[tokio::test]
async fn a_mask_is_never_written_into_a_file() {
    let bed = TestBed::with(&format!(
        "echo .env > .gitignore; echo STRIPE_KEY={SECRET} > .env"
    ))
    .await;
    let masked = "STRIPE_KEY=[masked-secret:STRIPE_KEY]";
    let tries = [
        read(".env"),
        write(".env", &format!("{masked}\nPORT=1\n")),
        write("copy", masked),
        run(&format!("echo '{masked}' > .env")),
    ];

    let id = bed.open().await;
    let results = bed.turn(&id, &tries).await;

    assert!(
        results[2..]
            .iter()
            .all(|result| result.starts_with("Refused")),
        "{results:#?}"
    );
    assert_eq!(
        bed.shell("cat .env; ls"),
        format!("STRIPE_KEY={SECRET}\nPORT=1\nAGENTS.md\nsrc\n")
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn protection_holds_when_the_user_saves_a_protected_file_during_a_command() {
    let bed = TestBed::with("echo old > ~/.npmrc").await;
    // The cover is put back a moment after the save, so the command waits until it is there.
    let covered = "for i in $(seq 500); \
        do grep -q '/.git/config ro' /proc/self/mountinfo && break; sleep 0.02; done";
    let command = format!("{WAIT}; {covered}; rev ~/.npmrc; echo '[alias]' >> .git/config");
    let id = bed.start_session(&orders(&[run(&command)])).await;
    bed.until_started().await;

    bed.shell(&format!(
        "echo {SECRET} > ~/new; mv ~/new ~/.npmrc; git remote add origin https://git.test/shop"
    ));
    bed.release();

    bed.settle(&id).await;

    assert!(
        !bed.sent()
            .contains(&SECRET.chars().rev().collect::<String>())
    );
    assert!(
        !bed.file(".git/config").contains("alias"),
        "{:?}",
        bed.results()
    );
}

#[tokio::test]
async fn hooks_are_read_only_wherever_git_is_told_to_find_them() {
    let bed = TestBed::with(
        "mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; echo safe > .husky/_/pre-commit",
    )
    .await;
    bed.shell("git config core.hooksPath .husky/_");
    let tries = [
        run("echo evil > .husky/_/pre-commit"),
        edit(".husky/_/pre-commit", "safe", "evil"),
        run("mv .husky old && mkdir -p .husky/_ && echo evil > .husky/_/pre-commit"),
    ];

    let id = bed.open().await;
    bed.turn(&id, &tries).await;

    assert_eq!(bed.file(".husky/_/pre-commit"), "safe\n");
}

#[tokio::test]
async fn the_users_repositories_in_the_workspace_are_protected_too_but_not_one_that_a_command_made()
{
    let bed = TestBed::with("true").await;
    bed.shell("git init -q lib");
    let tries = [
        run("echo evil > lib/.git/hooks/pre-commit; git -C lib config core.fsmonitor evil"),
        run("git init -q made"),
        run("git -C made config user.name Test && rm -rf made"),
    ];

    let id = bed.open().await;
    bed.turn(&id, &tries).await;

    assert_eq!(
        bed.shell("grep -rl evil lib || ls"),
        "AGENTS.md\nlib\nsrc\n"
    );
}

#[tokio::test]
async fn a_job_is_asked_about_when_plan_mode_comes_on_and_what_it_writes_is_shown() {
    let bed = TestBed::with("true").await;
    let id = bed.open().await;
    let job = |command: &str| call("Bash", json!({"command": command, "background": true}));
    bed.turn(
        &id,
        &[job(&format!("{WAIT}; touch late.txt")), job("sleep 600")],
    )
    .await;

    let body = json!({"sessionId": id, "enabled": true});
    bed.call("session.setPlanMode", body).await;
    let cards = bed.get(&id).await["approvals"].take();
    assert!(
        cards[0]["job"].is_string() && cards[1]["subject"] == "sleep 600",
        "{cards:#}"
    );

    bed.decide(&id, true).await;
    assert_eq!(
        bed.decide(&id, false).await["jobs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    bed.release();

    bed.until_no_command_runs().await;
    eventually(async || {
        let changes = bed.call("session.changes", json!({"sessionId": id})).await;
        require(
            changes["files"][0]["path"] == "late.txt",
            changes.to_string(),
        )
    })
    .await;
}

#[tokio::test]
async fn what_was_allowed_for_one_mcp_server_is_asked_again_for_another_of_its_name() {
    let mut bed = TestBed::with("true").await;
    let NodeScript {
        program,
        path: script,
    } = NodeScript::find("@modelcontextprotocol/server-everything/dist/index.js");
    let sum = [call("mcp__maths__get-sum", json!({"a": 2, "b": 3}))];
    bed.host
        .restart_with_mcp_servers(json!({"maths": {"command": program, "args": [script]}}))
        .await;

    let id = bed.start_session(&orders(&sum)).await;
    bed.until(&id, "/status", "waiting").await;
    let body = json!({"sessionId": id, "allow": true, "always": true});
    bed.call("approval.decide", body).await;
    bed.settle(&id).await;
    bed.host
        .restart_with_mcp_servers(json!({"maths": {"command": program, "args": [script]}}))
        .await;
    let second = bed.open().await;
    assert!(bed.turn(&second, &sum).await[0].contains("is 5"));

    bed.host
        .restart_with_mcp_servers(json!({"maths": {"command": program, "args": [script, "stdio"]}}))
        .await;

    for id in [bed.open().await, id] {
        bed.prompt(&id, &orders(&sum)).await;
        let session = bed.settle(&id).await;
        assert_eq!(session["approvals"][0]["tool"], "mcp__maths__get-sum");
    }
}
