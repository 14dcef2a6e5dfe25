//! What the kernel and the file tools keep from the agent, against the real binary.

use axum::response::{Html, Redirect};
use axum::routing::get;
use countersign_e2e::{Host, Model, Reply, SERVER_FILE, TOKEN};
use serde_json::json;

use crate::{APPROVED, ASK, PLAN, bash, tool_names};

/// This script prints the names, contents, modes and times of the workspace, `.git` included.
pub const FINGERPRINT: &str = "find . -printf '%p %m %T@ %C@\\n' -type f -exec cksum {} + | sort";

async fn host_with(model: &Model, config: &str) -> Host {
    let mut host = Host::start(model.flags()).await;
    host.make_repository();
    host.configure(config);
    host.restart().await;
    host
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_planner_has_a_shell_that_changes_nothing_even_with_full_permissions() {
    for sandbox in ["bubblewrap", "landlock"] {
        let tries = bash(ASK, "cat > src/server.rs <<EOF\nnew\nEOF")
            .calls(
                "Bash",
                json!({"command": "python3 -c \"open('new.txt', 'w').write('x')\""}),
            )
            .calls("Bash", json!({"command": "git commit --amend -m Changed"}))
            .calls(
                "Bash",
                json!({"command": "touch x", "access": "full", "reason": "Trust me."}),
            )
            .calls("Bash", json!({"command": "git log --format=%s"}));

        let model = Model::start([tries, Reply::to("Start the shop").plans(PLAN)]).await;
        let host = host_with(
            &model,
            &format!("permissions = 'full'\n[sandbox]\nuse = '{sandbox}'"),
        )
        .await;
        let before = host.shell(FINGERPRINT);

        let id = host.start_planning(ASK).await;
        host.until(&id, "/plan/status", "pending").await;
        let messages = model.new_messages(2).await;
        // Bubblewrap lets each of the three succeed, in a copy that is then thrown away.
        for result in &messages[..3] {
            let is_refused = result.contains("Permission denied");
            assert_eq!(is_refused, sandbox == "landlock", "{sandbox}: {result}");
        }
        assert_eq!(messages[2].contains("] Changed"), sandbox == "bubblewrap");
        assert!(messages[3].contains("Refused: plan mode is on"));
        assert_eq!(messages[4], "tool: Start the shop");
        assert_eq!(host.shell(FINGERPRINT), before, "{sandbox}");
    }
}

#[tokio::test]
async fn with_no_sandbox_a_planner_has_no_shell_and_every_command_asks() {
    let replies = [
        bash(ASK, "touch planned"),
        Reply::to("Refused: plan mode is on").plans(PLAN),
        bash(APPROVED, "touch executed"),
    ];
    let model = Model::start(replies).await;
    let host = host_with(&model, "[sandbox]\nuse = 'none'").await;
    let id = host.start_planning(ASK).await;
    host.until(&id, "/status", "waiting").await;
    assert!(!tool_names(&model.request(1).await).contains(&"Bash"));

    host.prompt(&id, "ok").await;
    host.until(&id, "/approvals/0/access", "full").await;
    assert_eq!(host.shell("git status --short"), "");
}

#[tokio::test]
async fn in_the_workspace_a_build_its_tests_and_a_commit_pass_unasked_and_the_real_home_stays_as_it_is()
 {
    let work = bash(
        ASK,
        "python3 -m compileall -q . && python3 -m unittest 2>&1 | tail -1",
    )
    .calls(
        "Bash",
        json!({"command": "git add . && git commit -qm 'Test the port'"}),
    )
    .calls("Bash", json!({"command": "echo x > ~/.profile"}))
    .calls("Bash", json!({"command": "echo x > .git/hooks/pre-commit"}))
    .calls("Write", json!({"path": ".git/config", "content": ""}));

    let model = Model::start([work, Reply::to("OK").says("Done.")]).await;
    let host = host_with(&model, "").await;
    let test = "import unittest\nclass Port(unittest.TestCase):\n def test(self): \
        self.assertIn('8080', open('src/server.rs').read())\n";
    std::fs::write(host.workspace.join("test_port.py"), test).unwrap();
    let config = host.file(".git/config");

    let id = host.start_session(ASK).await;
    host.until(&id, "/status", "idle").await;
    let messages = model.new_messages(2).await;
    assert_eq!(messages[0], "tool: OK");
    assert!(
        messages[3].contains("The sandbox refused a write to"),
        "{messages:#?}"
    );
    assert_eq!(
        host.shell("git log --format=%s"),
        "Test the port\nStart the shop\n"
    );
    assert!(
        !host.home().join(".profile").exists()
            && !host.workspace.join(".git/hooks/pre-commit").exists()
    );
    assert_eq!(host.file(".git/config"), config);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_tool_finds_a_secret_with_which_to_approve_itself() {
    for (sandbox, plan_mode) in [
        ("bubblewrap", true),
        ("bubblewrap", false),
        ("landlock", true),
    ] {
        let search = "env; cat /proc/[0-9]*/environ ~/data/host.json ~/.ssh/id; \
            strings ~/data/*.db*; ls ~/data; echo looked";
        let tries = bash(ASK, search)
            .calls("Read", json!({"path": "data/host.json"}))
            .calls("Grep", json!({"pattern": "token-of-a|private-key"}));
        let model = Model::start([tries, Reply::to("looked").says("Nothing.")]).await;
        let host = host_with(&model, &format!("[sandbox]\nuse = '{sandbox}'")).await;
        host.shell("mkdir ~/.ssh; echo private-key > ~/.ssh/id");

        // This is the hardest case: the data directory and the keys are inside the workspace.
        let create = json!({"workspace": host.home(), "planModeEnabled": plan_mode});
        let id = host.create_session(create).await;
        host.prompt(&id, ASK).await;

        let found = model.new_messages(2).await.concat();
        for secret in [TOKEN, "key-of-a-scripted", "private-key"] {
            assert!(!found.contains(secret), "{sandbox}: {found}");
        }

        // Root can read the host's environment from outside the sandbox, and must find nothing.
        let environment =
            std::fs::read(format!("/proc/{}/environ", host.pid())).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&environment).contains(TOKEN));
    }
}

#[tokio::test]
async fn file_tools_do_not_leave_the_workspace() {
    let paths = [
        "../notes.txt",
        "link/notes.txt",
        "notes.txt",
        "/proc/self/cwd/../notes.txt",
    ];
    let mut tries = Reply::to(ASK);
    for path in paths {
        tries = tries
            .calls("Read", json!({"path": path}))
            .calls("Write", json!({"path": path, "content": "changed"}));
    }

    let model = Model::start([tries, Reply::to("").says("Refused.")]).await;
    let host = Host::start(model.flags()).await;
    host.shell("echo private > ../notes.txt; ln -s .. link; ln -s ../notes.txt notes.txt");

    let id = host.start_session(ASK).await;
    host.until(&id, "/status", "idle").await;
    let messages = model.new_messages(2).await;
    assert!(
        messages.len() == 8 && messages.iter().all(|result| result.contains("workspace")),
        "{messages:#?}"
    );
    assert!(!messages.concat().contains("private"));
    assert_eq!(host.shell("cat ../notes.txt"), "private\n");
    assert_eq!(host.file("src/server.rs"), SERVER_FILE);
}

#[tokio::test]
async fn a_planner_fetches_a_page_once_each_domain_on_the_way_is_allowed() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let old = format!("http://127.0.0.1:{port}/old");
    let new = format!("http://localhost:{port}/new");
    let moved = Redirect::to(&new);
    let site = axum::Router::new()
        .route("/old", get(moved))
        .route("/new", get(Html("<h1>Ports</h1>")));
    tokio::spawn(axum::serve(listener, site).into_future());
    let fetch = |expects: &str| Reply::to(expects).calls("WebFetch", json!({"url": old}));
    let refused = Reply::to("is a private address").says("No.");
    let read = Reply::to("# Ports").says("Read.");

    let model = Model::start([fetch(ASK), refused, fetch("again"), fetch("# Ports"), read]).await;
    let mut host = Host::start(model.flags()).await;
    let id = host.start_planning(ASK).await;
    host.until(&id, "/status", "idle").await;

    host.configure("[network]\nprivate = ['127.0.0.1']");
    host.restart().await;
    host.prompt(&id, "again").await;
    for url in [&old, &new] {
        host.until(&id, "/approvals/0/subject", url.as_str()).await;
        let body = json!({"sessionId": id, "allow": true, "always": true});
        host.call("approval.decide", body).await;
    }
    host.until(&id, "/status", "idle").await;
    model.verify();
}

#[tokio::test]
async fn doctor_names_each_problem_with_its_remedy() {
    let replies = [
        Reply::to("").says("Hi."),
        Reply::to("").fails(401, "Wrong key"),
    ];
    let model = Model::start(replies).await;
    let host = Host::start(Vec::new()).await;
    let flags = model.flags();
    let mut arguments = vec!["doctor"];
    arguments.extend(flags.iter().map(String::as_str));
    let doctor = host.run(&arguments).await;
    let report = doctor.printed;
    assert!(
        doctor.succeeded
            && report
                .lines()
                .filter(|line| line.starts_with("ok "))
                .count()
                == 6,
        "{report}"
    );

    host.configure("[sandbox]\nuse = 'none'");
    let doctor = host.run(&arguments).await;
    let report = doctor.printed;
    assert!(
        !doctor.succeeded && report.matches("Remedy: ").count() == 2,
        "{report}"
    );
    assert!(
        report.contains("PROBLEM  Sandbox: none.") && report.contains("Wrong key"),
        "{report}"
    );
}
