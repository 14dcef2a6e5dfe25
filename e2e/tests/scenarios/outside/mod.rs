//! Outside agents: a puppet that a test plays, and the real ones.

#[cfg(target_os = "linux")]
mod confined;
mod faults;
mod gestures;
#[cfg(target_os = "linux")]
mod host_tools;
#[cfg(target_os = "linux")]
mod login_server;
#[cfg(target_os = "linux")]
mod logins;
mod promises;
#[cfg(target_os = "linux")]
mod real;
#[cfg(target_os = "linux")]
mod real_contracts;
#[cfg(target_os = "linux")]
mod real_settings;
#[cfg(target_os = "linux")]
mod real_showing;
#[cfg(target_os = "linux")]
mod showing;

use countersign_e2e::{Host, Puppet, PuppetProcess, SERVER_FILE};
use protocol::event::Kind;
use serde_json::{Value, json};

use crate::ASK;

/// With this in its table, an agent runs outside the sandbox and is only watched.
const UNCONFINED: &str = "sandbox = false\n";

/// Starts a host that has no model, and whose default agent is the puppet. `more` is appended to
/// the agent's table in the config.
async fn host_of(puppet: &Puppet, more: &str) -> Host {
    let mut host = Host::unstarted(Vec::new());
    host.configure(&(puppet.config() + more));
    host.restart().await;
    host
}

/// Starts a session with these options of `session.create` and the usual first message.
async fn start_with(host: &Host, options: Value) -> String {
    let id = host.create_session(options).await;
    host.prompt(&id, ASK).await;
    id
}

/// Returns what the transcript has warned the user of.
fn warnings(host: &Host, id: &str) -> Vec<String> {
    let events = host.logged_events(id).into_iter();
    events
        .filter_map(|event| match event {
            Kind::Warned(warning) => Some(warning.text),
            _ => None,
        })
        .collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} should be in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
}

/// Returns an ACP tool call that runs a command.
fn command(id: &str, command: &str) -> Value {
    json!({
        "toolCallId": id,
        "kind": "execute",
        "title": "Terminal",
        "status": "in_progress",
        "rawInput": {"command": command},
    })
}

/// Returns an ACP tool call that changes the server's port.
fn port_edit(host: &Host) -> Value {
    let change = json!({
        "type": "diff",
        "path": host.workspace.join("src/server.rs"),
        "oldText": SERVER_FILE,
        "newText": SERVER_FILE.replace("8080", "9090"),
    });
    json!({
        "toolCallId": "edit",
        "kind": "edit",
        "title": "Edit",
        "status": "in_progress",
        "content": [change],
    })
}

async fn complete(agent: &mut PuppetProcess, id: &str) {
    agent
        .update(
            "tool_call_update",
            json!({"toolCallId": id, "status": "completed"}),
        )
        .await;
}

async fn change_port(agent: &mut PuppetProcess, host: &Host) {
    agent.update("tool_call", port_edit(host)).await;
    host.shell("sed -i s/8080/9090/ src/server.rs");
    complete(agent, "edit").await;
}

/// Waits until a plan is pending, and decides it.
async fn decide(host: &Host, id: &str, kind: &str, input: &str) {
    host.until(id, "/plan/status", "pending").await;
    let body = json!({"sessionId": id, "kind": kind, "input": input});
    host.call("plan.decide", body).await;
}
