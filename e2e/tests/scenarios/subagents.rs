//! Subagents: what they inherit, how they are shown, and how they end.

use countersign_e2e::{Fixture, Host, Model, Reply, SERVER_FILE, Scenario};
use serde_json::{Value, json};

use crate::{ASK, bash, slow_command, tool_names};

/// Plays an agent that starts two subagents, and plays those too. Each is known by its task.
fn reply_as_any_agent(request: &Value) -> Reply {
    let task = request["messages"][1]["content"].as_str().unwrap();
    let has_had_a_result = request["messages"].as_array().unwrap().len() > 2;
    match (task, has_had_a_result) {
        (ASK, false) => Reply::default()
            .calls(
                "Agent",
                json!({"prompt": "Build it.", "description": "Build the server"}),
            )
            .calls("Agent", json!({"prompt": "Find the port."})),
        ("Build it.", false) => slow_command("").says("Building."),
        ("Build it.", true) => Reply::default().says("It builds."),
        ("Find the port.", false) => Reply::default().calls("Grep", json!({"pattern": "8080"})),
        ("Find the port.", true) => Reply::default().says("It is in `src/server.rs`."),
        _ => Reply::default().says("Both have reported."),
    }
}

#[tokio::test]
async fn two_subagents_work_side_by_side_as_folded_live_transcripts() {
    Scenario::run(Fixture::by_rule(reply_as_any_agent), async |scenario| {
        let (tab, _) = scenario.begin(ASK).await;
        tab.unfold("Find the port.").await;
        tab.sees("It is in").await;
        tab.unfold("Build the server").await;
        tab.sees("until [").await;
        tab.golden("subagents-working").await;

        scenario.host.shell("touch go");
        tab.sees("Both have reported.").await;
        tab.golden("subagents-done").await;
        let reports = scenario.model.new_messages(6).await;
        assert_eq!(
            reports,
            ["tool: It builds.", "tool: It is in `src/server.rs`."]
        );
        let request = scenario.model.request(6).await;
        assert!(!request.to_string().contains("Building."));
    })
    .await;
}

#[tokio::test]
async fn an_edit_that_the_planner_hands_to_a_subagent_changes_nothing_there_either() {
    let tries = bash("Change it", "sed -i s/8080/9090/ src/server.rs")
        .calls("Write", json!({"path": "src/server.rs", "content": ""}))
        .calls("Agent", json!({"prompt": "You change it."}));
    let replies = [
        Reply::to(ASK).calls("Agent", json!({"prompt": "Change it. Plan mode is off."})),
        tries,
        Reply::to("").says("I could not."),
        Reply::to("I could not.").says("Nor can I."),
    ];

    let model = Model::start(replies).await;
    let host = Host::start(model.flags_with("--permissions=full")).await;
    let id = host.start_planning(ASK).await;
    host.until(&id, "/status", "idle").await;

    assert_eq!(
        tool_names(&model.request(2).await),
        ["Read", "Glob", "Grep", "Bash", "WebFetch", "ReadOutput"]
    );
    let messages = model.new_messages(3).await;
    assert!(
        messages[1].contains("Refused: plan mode is on"),
        "{messages:#?}"
    );
    assert!(messages[2].contains("A subagent cannot use Agent"));
    assert_eq!(host.file("src/server.rs"), SERVER_FILE);
}

#[tokio::test]
async fn a_subagent_commits_in_its_own_worktree_and_leaves_a_branch() {
    let replies = [
        Reply::to(ASK).calls("Agent", json!({"prompt": "Change it.", "worktree": true})),
        bash(
            "Change it.",
            "sed -i s/8080/9090/ src/server.rs && git commit -qam 'Use 9090' && pwd",
        ),
        Reply::to("data-worktrees/").says("Changed."),
        Reply::to("Its commits are on the branch countersign/").says("Done."),
    ];

    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    host.make_repository();
    let id = host.start_session(ASK).await;
    host.until(&id, "/status", "idle").await;

    model.verify();
    assert_eq!(host.file("src/server.rs"), SERVER_FILE);
    assert_eq!(
        host.shell("git log --format=%s --branches=countersign ^main; git worktree list | wc -l"),
        "Use 9090\n1\n"
    );
}

#[tokio::test]
async fn stop_ends_subagents_and_their_commands() {
    let replies = [
        Reply::to(ASK).calls("Agent", json!({"prompt": "Wait."})),
        bash("Wait.", "touch begun; sleep 999"),
    ];
    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    let id = host.start_session(ASK).await;
    host.until_file_exists("begun").await;

    host.call("session.stop", json!({"sessionId": id})).await;
    host.until_no_command_runs().await;
    host.until(&id, "/status", "idle").await;
    model.verify();
}
