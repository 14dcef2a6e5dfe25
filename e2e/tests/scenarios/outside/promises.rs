//! What is told to an outside agent, and that nothing is lost or told twice.

use std::fs::File;
use std::io::Write;

use countersign_e2e::{CliOutput, Puppet, SERVER_FILE};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use serde_json::json;

use super::{UNCONFINED, change_port, command, complete, decide, host_of, start_with};
use crate::{APPROVED, ASK, PLAN};

#[tokio::test]
async fn a_pending_plan_outlives_the_host_and_asking_for_it_again_is_granted() {
    let puppet = Puppet::new().await;
    let mut host = host_of(&puppet, "").await;
    let id = host.start_planning(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent.propose(PLAN).await;
    host.until(&id, "/plan/status", "pending").await;

    host.restart().await;
    assert_eq!(agent.read().await, None);

    decide(&host, &id, "execute", "Mind the tests").await;
    let mut agent = puppet.start().await;
    let told = agent.prompt().await;
    assert!(
        told.contains(APPROVED) && told.contains("Mind the tests") && !told.contains(ASK),
        "{told}"
    );
    assert_eq!(
        [&agent.opened_by, &agent.mode],
        ["session/resume", "default"]
    );

    agent.propose(PLAN).await;
    assert_eq!(agent.choice().await, "once");
    change_port(&mut agent, &host).await;
    agent.finish("Done.").await;
    host.until(&id, "/report/files/0/path", "src/server.rs")
        .await;

    let turn =
        host.call("session.changes", json!({"sessionId": id})).await["turns"][1]["turn"].take();
    let body = json!({"sessionId": id, "turn": turn, "conversation": false});
    host.call("session.rewind", body).await;
    host.until(&id, "/rewind/error", "").await;
    assert_eq!(host.file("src/server.rs"), SERVER_FILE);
}

#[tokio::test]
async fn a_steer_reaches_the_running_turn_and_one_that_misses_it_is_sent_as_a_prompt() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent
        .update("tool_call", command("build", "cargo build"))
        .await;
    let body = json!({"sessionId": id, "text": "Use 9091", "mode": "steer"});
    host.call("session.prompt", body).await;
    let first = agent.expect("_session/steering").await;
    assert_eq!(
        first["params"]["prompt"],
        json!([{"type": "text", "text": "Use 9091"}])
    );
    assert_eq!(
        first["params"]["_meta"]["steering"]["idleBehavior"],
        "promptRequired"
    );

    // The second steer waits for the answer to the first, and for nothing else.
    let body = json!({"sessionId": id, "text": "No, 9092", "mode": "steer"});
    host.call("session.prompt", body).await;
    host.call("session.get", json!({"sessionId": id})).await;
    agent.answer(&first, json!({"outcome": "injected"})).await;
    let second = agent.expect("_session/steering").await;
    assert_eq!(
        second["params"]["prompt"],
        json!([{"type": "text", "text": "No, 9092"}])
    );

    complete(&mut agent, "build").await;
    agent.finish("Built.").await;
    agent
        .answer(&second, json!({"outcome": "promptRequired"}))
        .await;
    assert_eq!(agent.prompt().await, "No, 9092");

    agent.finish("Done.").await;
    host.until(&id, "/status", "idle").await;
}

#[tokio::test]
async fn stop_cancels_what_is_asked_and_the_next_message_goes_alone() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = start_with(&host, json!({"permissions": "ask"})).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent.ask(command("clean", "rm -r target")).await;
    host.until(&id, "/approvals/0/subject", "rm -r target")
        .await;

    host.call("session.stop", json!({"sessionId": id})).await;
    agent.expect("session/cancel").await;
    assert_eq!(agent.choice().await, "cancelled");
    agent.say("Too late to be shown.").await;
    agent.end("cancelled").await;

    host.prompt(&id, "Something else").await;
    assert_eq!(agent.prompt().await, "Something else");
    agent.finish("Done.").await;
    let session = host.until(&id, "/status", "idle").await;
    assert!(!session.to_string().contains("Too late"));
}

#[tokio::test]
async fn an_agent_that_loads_its_history_is_not_heard_twice_and_one_that_cannot_is_retold_it() {
    let mut puppet = Puppet::new().await;
    puppet.initialize_result["agentCapabilities"] = json!({"loadSession": true});
    let mut host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent.finish("It is on 9090.").await;
    host.until(&id, "/status", "idle").await;

    host.restart().await;
    host.prompt(&id, "Thanks").await;
    let mut agent = puppet.initialize().await;
    let load = agent.expect("session/load").await;
    let update = json!({
        "sessionUpdate": "agent_message_chunk",
        "content": {"type": "text", "text": "It is on 9090."},
    });
    let params = json!({"sessionId": load["params"]["sessionId"], "update": update});

    for _ in 0..100 {
        agent
            .write(
                &json!({"jsonrpc": "2.0", "method": "session/update", "params": params})
                    .to_string(),
            )
            .await;
    }

    agent.answer(&load, json!({})).await;
    assert_eq!(agent.prompt().await, "Thanks");
    agent.finish("Welcome.").await;
    let session = host.until(&id, "/status", "idle").await;
    assert_eq!(
        session["transcript"]
            .to_string()
            .matches("It is on 9090.")
            .count(),
        1
    );

    host.restart().await;
    host.prompt(&id, "Which port?").await;
    let mut agent = puppet.initialize().await;
    let load = agent.expect("session/load").await;
    agent.refuse(&load, -32002, "No such session").await;
    agent.open().await;
    let told = agent.prompt().await;
    assert!(
        told.contains(&format!(
            "<user>\n{ASK}\n</user>\n<you>\nIt is on 9090.\n</you>"
        )),
        "{told}"
    );
    assert!(told.contains("</you>\n\nWhich port?"), "{told}");

    agent.finish("9090.").await;
    let session = host.until(&id, "/status", "idle").await;
    assert!(
        session
            .to_string()
            .contains("could not resume its conversation")
    );
}

#[tokio::test]
async fn a_script_plans_with_an_agent_and_no_model_and_the_agent_gets_no_token_of_the_hosts() {
    let puppet = Puppet::new().await;
    let mut host = host_of(&puppet, "").await;
    host.configure(&puppet.config().replacen("agent = 'puppet'", "", 1));
    host.variables
        .push(("OPENAI_API_KEY", "key-of-the-user".to_owned()));
    host.kill().await;
    let play = async {
        let mut agent = puppet.start().await;
        agent.prompt().await;
        let variables = agent.shell("env").await;
        agent.propose(PLAN).await;
        (agent, variables)
    };
    let (CliOutput { succeeded, printed }, (_agent, variables)) =
        tokio::join!(host.run(&["run", "--plan", "--agent", "Puppet", ASK]), play);
    assert!(
        succeeded && printed.contains("Move to port 9090"),
        "{printed}"
    );

    assert!(
        variables.contains("OPENAI_API_KEY=key-of-the-user"),
        "{variables}"
    );
    assert!(
        !variables.contains("_TOKEN=") && !variables.contains("COUNTERSIGN_API_KEY"),
        "{variables}"
    );
}

#[tokio::test]
async fn a_steer_that_the_agent_took_but_that_stop_overtook_is_told_again() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;

    // The row before the first call warns that the puppet has not listed the host's tools.
    for (row, call, text) in [(2, "first", "Use 9091"), (4, "second", "No, 9092")] {
        agent.update("tool_call", command(call, call)).await;
        host.until(&id, &format!("/transcript/{row}/subject"), call)
            .await;
        let body = json!({"sessionId": id, "text": text, "mode": "steer"});
        host.call("session.prompt", body).await;
        let steer = agent.expect("_session/steering").await;
        agent.answer(&steer, json!({"outcome": "injected"})).await;
        complete(&mut agent, call).await;
    }

    host.until(&id, "/transcript/4/outcome", "succeeded").await;
    host.call("session.stop", json!({"sessionId": id})).await;
    agent.expect("session/cancel").await;
    agent.end("cancelled").await;
    host.prompt(&id, "Go on").await;
    assert_eq!(agent.prompt().await, "No, 9092\nGo on");
}

#[tokio::test]
async fn an_approval_is_sent_as_a_message_if_the_agent_gave_up_waiting_for_it() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_planning(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent.propose(PLAN).await;
    host.until(&id, "/plan/status", "pending").await;

    agent.end("end_turn").await;
    // The answer to this request shows that the host has read the turn's end too.
    agent
        .write(r#"{"jsonrpc": "2.0", "id": 1, "method": "_ping", "params": {}}"#)
        .await;
    agent.read().await;
    decide(&host, &id, "execute", "").await;
    assert_eq!(agent.choice().await, "cancelled");
    assert!(agent.prompt().await.contains(APPROVED));
}

#[tokio::test]
async fn a_change_just_before_stop_ends_a_planning_turn_is_raised_and_can_be_reverted() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, UNCONFINED).await;
    let id = host.start_planning(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;
    host.shell("rm src/server.rs");
    host.call("session.stop", json!({"sessionId": id})).await;
    host.until(
        &id,
        "/approvals/0/amendment",
        json!({"paths": ["src/server.rs"], "done": true, "whilePlanning": true}),
    )
    .await;

    let body = json!({"sessionId": id, "allow": false});
    host.call("approval.decide", body).await;
    host.until(&id, "/rewind/error", "").await;
    assert_eq!(host.file("src/server.rs"), SERVER_FILE);
}

#[tokio::test]
async fn a_script_that_is_the_host_and_has_no_terminal_says_why_a_request_cannot_wait() {
    let puppet = Puppet::new().await;
    let mut host = host_of(&puppet, UNCONFINED).await;
    host.kill().await;
    let play = async {
        let mut agent = puppet.start().await;
        agent.prompt().await;
        agent.ask(command("test", "cargo test")).await;
        agent
    };
    let (CliOutput { succeeded, printed }, _) = tokio::join!(host.run(&["run", ASK]), play);
    assert!(
        !succeeded && printed.contains("cargo test") && printed.contains("--permissions full"),
        "{printed}"
    );
}

#[tokio::test]
async fn a_script_that_is_the_host_asks_on_its_terminal() {
    let puppet = Puppet::new().await;
    let mut host = host_of(&puppet, "").await;
    host.kill().await;
    let mut keyboard = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    pty::grantpt(&keyboard).unwrap();
    pty::unlockpt(&keyboard).unwrap();
    let name = pty::ptsname(&keyboard, []).unwrap();
    let terminal = rustix::fs::open(name, OFlags::RDONLY | OFlags::NOCTTY, Mode::empty()).unwrap();
    let play = async {
        let mut agent = puppet.start().await;
        agent.prompt().await;
        for (id, typed, choice) in [("test", " Yes\n", "once"), ("publish", "\n", "no")] {
            agent.ask(command(id, &format!("cargo {id}"))).await;
            keyboard.write_all(typed.as_bytes()).unwrap();
            assert_eq!(agent.choice().await, choice);
        }
        agent.finish("Done.").await;
        agent
    };
    let (output, _) = tokio::join!(
        host.cli_command(&["run", "--permissions", "ask", ASK])
            .stdin(terminal)
            .output(),
        play
    );
    let asked = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(
        asked.matches("Approve this? [y/N]").count() == 2 && asked.contains("cargo publish"),
        "{asked}"
    );
}
