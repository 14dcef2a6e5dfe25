//! Promises tested against the real binary, and gestures in a real browser. Each module tells the
//! stories of one feature, and this file has the texts and replies that they share.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[cfg(target_os = "linux")]
mod access;
#[cfg(target_os = "linux")]
mod access_gestures;
mod api;
mod asks;
mod browsers;
mod budgets;
mod changes;
mod code_search;
mod composer;
mod confinement;
mod context;
mod contract;
mod devices;
mod doctor;
mod export;
mod file_tools;
mod finding_models;
mod first_run;
mod gateway;
mod gestures;
mod guards;
mod install;
mod instructions;
mod intents;
mod keyboard;
#[cfg(target_os = "linux")]
mod landing;
mod layout;
mod long_sessions;
mod mcp;
mod mcp_files;
mod mcp_forms;
mod mcp_http;
mod newcomer;
mod notify;
mod outbox;
mod outside;
#[cfg(target_os = "linux")]
mod partitions;
mod pauses;
mod phone_review;
mod pictures;
#[cfg(target_os = "linux")]
mod pixels;
mod plan;
mod provider_faults;
mod providers;
mod push_services;
mod queue;
#[cfg(target_os = "linux")]
mod real_tasks;
mod recorded;
mod remote;
mod review;
mod script;
mod secrecy;
mod session_management;
mod shipping;
mod soak;
mod states;
mod stub_server;
mod subagents;
mod tool_search;
mod tour;
mod transcript;
mod trust;
mod unused_input;
mod upgrade;
mod workspaces;
mod worktree_set_up;
mod written_text;

use countersign_e2e::{Device, Reply};
use serde_json::{Value, json};

/// The user's usual first message.
const ASK: &str = "Serve on port 9090";
const PLAN: &str = "# Move to port 9090\n\nThe server will listen on 9090.\n\n\
    1. Change the port in `src/server.rs`.\n2. Check that 8080 is gone.";
const SECOND_PLAN: &str =
    "# Read the port from PORT\n\n1. Read `PORT` in `src/server.rs`.\n2. Fall back to 9090.";
/// The model is told this when a plan has been approved.
const APPROVED: &str = "The user approved the plan";

fn plan() -> Reply {
    Reply::to(ASK).plans(PLAN)
}

const CHECK: &str = "grep -q 9090 src/server.rs";
/// Each screen is listed with the end of its goldens' names.
const SCREENS: [(Device, &str); 2] = [(Device::DESKTOP, "desktop"), (Device::PHONE, "phone")];

/// Proposes a plan that names its files and a check.
fn contract() -> Reply {
    Reply::to(ASK).calls(
        "ExitPlanMode",
        json!({"plan": PLAN, "files": ["src/server.rs", "docs/port.md"], "checks": [CHECK]}),
    )
}

fn change_port(expects: &str, from: &str, to: &str) -> Reply {
    Reply::to(expects).calls(
        "Edit",
        json!({"path": "src/server.rs", "old_string": from, "new_string": to}),
    )
}

fn done() -> Reply {
    Reply::to(APPROVED).says("Done.")
}

/// Runs a command that lasts until the file `go` exists in the workspace.
fn slow_command(expects: &str) -> Reply {
    bash(expects, "until [ -e go ]; do sleep 0.02; done; echo built")
}

fn bash(expects: &str, command: &str) -> Reply {
    Reply::to(expects).calls("Bash", json!({"command": command}))
}

/// Returns the names of the tools that a request offers, in any provider's format.
fn tool_names(request: &Value) -> Vec<&str> {
    let Some(tools) = request["tools"].as_array() else {
        return Vec::new();
    };

    let mut names = Vec::new();
    for tool in tools {
        let definition = tool.get("function").unwrap_or(tool);
        names.push(definition["name"].as_str().unwrap());
    }
    names
}
