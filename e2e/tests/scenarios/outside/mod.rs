//! Outside agents: a puppet that a test plays, and the real ones.

mod faults;
mod gestures;
mod promises;
#[cfg(target_os = "linux")]
mod real;

use countersign_e2e::{Host, Puppet, PuppetProcess, SERVER_FILE};
use serde_json::{Value, json};

/// Starts a host that has no model, and whose default agent is the puppet. `more` is appended to
/// the agent's table in the config.
async fn host_of(puppet: &Puppet, more: &str) -> Host {
    let mut host = Host::start(Vec::new()).await;
    host.configure(&(puppet.config() + more));
    host.restart().await;
    host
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
