//! Outside agents: a puppet that a test plays, and the real ones.

mod faults;
mod gestures;
mod promises;
#[cfg(target_os = "linux")]
mod real;

use countersign_e2e::{Host, Performance, Puppet, SERVER_FILE};
use serde_json::{Value, json};

/// A host whose default agent is this one, and that has no model.
async fn host_of(puppet: &Puppet, more: &str) -> Host {
    let mut host = Host::start(Vec::new()).await;
    host.configure(&(puppet.config() + more));
    host.restart().await;
    host
}

fn command(id: &str, command: &str) -> Value {
    json!({"toolCallId": id, "kind": "execute", "title": "Terminal", "status": "in_progress", "rawInput": {"command": command}})
}

fn port_edit(host: &Host) -> Value {
    let change = json!({"type": "diff", "path": host.workspace.join("src/server.rs"), "oldText": SERVER_FILE, "newText": SERVER_FILE.replace("8080", "9090")});
    json!({"toolCallId": "edit", "kind": "edit", "title": "Edit", "status": "in_progress", "content": [change]})
}

async fn complete(agent: &mut Performance, id: &str) {
    agent
        .update(
            "tool_call_update",
            json!({"toolCallId": id, "status": "completed"}),
        )
        .await;
}

async fn change_port(agent: &mut Performance, host: &Host) {
    agent.update("tool_call", port_edit(host)).await;
    host.shell("sed -i s/8080/9090/ src/server.rs");
    complete(agent, "edit").await;
}

async fn decide(host: &Host, id: &str, kind: &str, input: &str) {
    host.until(id, "/plan/status", "pending").await;
    host.call(
        "plan.decide",
        json!({"sessionId": id, "kind": kind, "input": input}),
    )
    .await;
}
