//! An outside agent that is missing, not logged in, silent, or wrong.

use countersign_e2e::{ApiResponse, CliOutput, Host, Puppet};
use serde_json::json;

use super::{UNCONFINED, command, host_of};
use crate::ASK;

/// Waits until the session has paused with an error that has all these parts, and the agent's
/// process is gone.
async fn fails_with(host: &Host, id: &str, parts: &[&str]) {
    let session = host.until(id, "/status", "paused").await;
    let error = session["error"].as_str().unwrap();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    host.until_no_command_runs().await;
}

#[tokio::test]
async fn a_missing_agent_says_how_to_install_it_and_an_unknown_one_is_refused() {
    let mut host = Host::start(Vec::new()).await;
    host.configure("[agents.codex]\ncommand = 'not-installed'");
    for (agent, remedy) in [
        ("Codex", "npm install -g @agentclientprotocol/codex-acp"),
        ("not-installed --acp", "Check its command"),
    ] {
        host.flags = vec!["--agent".to_owned(), agent.to_owned()];
        host.restart().await;
        let id = host.start_session(ASK).await;
        fails_with(&host, &id, &[remedy, "not-installed: not found"]).await;
    }

    let ApiResponse {
        status,
        body: answer,
    } = host
        .try_call("session.create", &json!({"agent": "rm -r ~"}))
        .await;
    assert!(
        status == 404 && answer.to_string().contains("has no agent"),
        "{answer}"
    );
}

#[tokio::test]
async fn after_a_login_resume_sends_the_message_that_never_arrived_and_then_the_queue() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    host.prompt(&id, "Then the docs").await;
    let mut agent = puppet.start().await;
    let prompt = agent.expect("session/prompt").await;
    agent
        .refuse(&prompt, -32000, "Authentication required")
        .await;
    fails_with(&host, &id, &["Puppet is not logged in", "press Resume"]).await;

    host.call("session.resume", json!({"sessionId": id})).await;
    let mut agent = puppet.start().await;
    for text in [ASK, "Then the docs"] {
        assert_eq!(agent.prompt().await, text);
        agent.finish("Done.").await;
    }
}

#[tokio::test]
async fn junk_ends_the_agent_but_what_is_only_unknown_does_not() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent.update("a_later_invention", json!({})).await;
    agent.update("tool_call", json!({"toolCallId": 7})).await;
    agent
        .write("\r\n{\"jsonrpc\": \"2.0\", \"method\": \"_auth/status\", \"params\": {}}\r")
        .await;
    let params = json!({"sessionId": "any", "path": "/"});
    agent
        .write(
            &json!({"jsonrpc": "2.0", "id": 1, "method": "fs/read_text_file", "params": params})
                .to_string(),
        )
        .await;
    assert_eq!(agent.read().await.unwrap()["error"]["code"], -32601);

    agent.finish("Done.").await;
    host.until(&id, "/outcome", "finished").await;

    host.prompt(&id, "Again").await;
    for (junk, cause) in [
        ("Segmentation fault".to_owned(), "Segmentation fault"),
        ("x".repeat(17 << 20), "over 16 MB"),
    ] {
        agent.prompt().await;
        agent.write(&junk).await;
        fails_with(&host, &id, &["not the Agent Client Protocol", cause]).await;
        host.call("session.resume", json!({"sessionId": id})).await;
        agent = puppet.start().await;
    }

    agent.prompt().await;
    for number in 0..201 {
        agent
            .update(
                "tool_call",
                json!({"toolCallId": number.to_string(), "title": "Wait"}),
            )
            .await;
    }
    fails_with(&host, &id, &["200 calls at once"]).await;
}

#[tokio::test]
async fn an_agent_that_is_silent_at_its_start_is_ended() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "timeout_seconds = 1").await;
    let id = host.start_session(ASK).await;
    fails_with(&host, &id, &["said nothing for 1 seconds", "Resume"]).await;
}

#[tokio::test]
async fn an_agent_that_falls_silent_at_work_is_ended() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "timeout_seconds = 8").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    fails_with(&host, &id, &["said nothing for 8 seconds"]).await;
}

#[tokio::test]
async fn the_agent_that_has_been_idle_longest_makes_room_for_a_ninth() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let mut ids = Vec::new();
    let mut agents = Vec::new();
    for number in 0..9 {
        let id = host.start_session(ASK).await;
        let mut agent = puppet.start().await;
        agent.prompt().await;
        if number > 0 {
            agent.finish("Done.").await;
            host.until(&id, "/status", "idle").await;
        }
        ids.push(id);
        agents.push(agent);
    }

    assert_eq!(agents[1].read().await, None);
    agents[0].finish("Still here.").await;
    host.until(&ids[0], "/outcome", "finished").await;
}

#[tokio::test]
async fn the_doctor_starts_the_default_agent_and_asks_for_no_model() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let (CliOutput { printed, .. }, _) = tokio::join!(host.run(&["doctor"]), puppet.start());
    assert!(
        printed.contains("ok       Agent: Puppet starts") && !printed.contains("Model"),
        "{printed}"
    );

    let CliOutput { succeeded, printed } = host.run(&["doctor", "--agent", "not-installed"]).await;
    assert!(
        !succeeded && printed.contains("PROBLEM  Agent: not-installed cannot be started"),
        "{printed}"
    );
}

#[tokio::test]
async fn an_agent_that_ignores_stop_is_ended() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent
        .update("tool_call", command("build", "cargo build"))
        .await;
    host.call("session.stop", json!({"sessionId": id})).await;
    agent.expect("session/cancel").await;
    assert_eq!(agent.read().await, None);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn not_even_a_command_that_left_its_group_and_ignores_signals_outlives_a_killed_host() {
    for setting in ["", UNCONFINED] {
        let puppet = Puppet::new().await;
        let mut host = host_of(&puppet, setting).await;
        host.start_session(ASK).await;
        let mut agent = puppet.start().await;
        agent.prompt().await;
        let _stubborn = agent
            .spawn(r#"setsid sh -c "trap '' TERM HUP; touch started; sleep 600" &"#)
            .await;
        host.until_file_exists("started").await;

        host.kill().await;
        host.until_no_command_runs().await;
    }
}

#[tokio::test]
async fn an_agent_whose_folder_has_gone_is_given_no_turn() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent.finish("Done.").await;
    host.until(&id, "/status", "idle").await;

    std::fs::rename(&host.workspace, host.home().join("moved")).unwrap();
    host.prompt(&id, "Again").await;
    assert_eq!(agent.read().await, None);
    fails_with(&host, &id, &["cannot be opened"]).await;
}
