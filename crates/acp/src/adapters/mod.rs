//! Starts an agent's process, with the settings that keep Claude Code and Codex supervised and put
//! the host's tools before their models.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use agent_client_protocol::v1::schema::Meta;
use sandbox::{Policy, PrivateFile, Process, Sandbox, Stdio};
use serde_json::{Map, Value, json};
use workspace::Workspace;

use crate::definition::Kind;
use crate::host_tools::SERVER;
use crate::{AgentError, Definition};

/// The scripts that the adapters load in the sandbox, each of which says why. Each comes after its
/// name in the agent's private home folder.
const CLAUDE_SCRIPT: (&str, &str) = (".countersign-claude.cjs", include_str!("claude.cjs"));
const CODEX_SCRIPT: (&str, &str) = (".countersign-codex.cjs", include_str!("codex.cjs"));

/// Codex's adapter takes settings from this variable, as JSON.
const CODEX_CONFIG: &str = "CODEX_CONFIG";

impl Definition {
    /// Starts the agent's process, for [`crate::Agent::start`] to talk to.
    pub fn spawn(&self, sandbox: &Sandbox, policy: Policy<'_>) -> Result<Process, AgentError> {
        // A folder that has gone must not be blamed on the sandbox.
        Workspace::open(policy.workspace, sandbox).map_err(AgentError::Workspace)?;

        let mut variables = policy.variables.to_vec();
        let mut view = policy.agent.cloned();

        if self.is_codex() {
            let users_config = env::var(CODEX_CONFIG).unwrap_or_default();
            variables.push((CODEX_CONFIG.to_owned(), codex_config(&users_config).into()));
        }

        let script = match self.kind() {
            Some(Kind::ClaudeCode) => Some(CLAUDE_SCRIPT),
            _ => self.is_codex().then_some(CODEX_SCRIPT),
        };
        if let (Some(view), Some((name, text))) = (&mut view, script) {
            let place = sandbox.home().unwrap_or(Path::new("/tmp")).join(name);
            variables.push(("NODE_OPTIONS".to_owned(), node_options_loading(&place)));
            let text = text.into();
            view.files.push(PrivateFile { place, text });
        }

        let policy = Policy {
            variables: &variables,
            agent: view.as_ref(),
            ..policy
        };
        sandbox
            .spawn(&self.command, policy, Stdio::Piped)
            .map_err(|error| match view {
                Some(_) => AgentError::CannotConfine {
                    title: self.title.clone(),
                    cause: (&error).into(),
                },
                None => self.start_error(error.to_string()),
            })
    }

    /// Says whether the tokens in the response to a prompt are those of the whole prompt. opencode
    /// gives only its last request's, which would make a total that is far too low.
    pub(crate) fn reports_token_totals(&self) -> bool {
        let runs_opencode = self.command.iter().any(|word| word.ends_with("opencode"));
        self.name != "opencode" && !runs_opencode
    }

    pub(crate) fn is_codex(&self) -> bool {
        self.name == "codex" || self.command.iter().any(|word| word.contains("codex-acp"))
    }
}

/// Returns the user's settings for Codex, with our tools offered directly and not from its code.
fn codex_config(users_config: &str) -> String {
    let mut config: Map<String, Value> = serde_json::from_str(users_config).unwrap_or_default();
    let features = config.get("features").and_then(Value::as_object);
    let mut features = features.cloned().unwrap_or_default();
    let mut code_mode = match features.get("code_mode").cloned() {
        Some(Value::Object(table)) => table,
        Some(Value::Bool(is_enabled)) => Map::from_iter([("enabled".into(), is_enabled.into())]),
        _ => Map::new(),
    };

    let key = "direct_only_tool_namespaces";
    let listed = code_mode.get(key).and_then(Value::as_array);
    let mut namespaces = listed.cloned().unwrap_or_default();
    namespaces.push(format!("mcp__{SERVER}").into());
    code_mode.insert(key.to_owned(), namespaces.into());

    features.insert("code_mode".to_owned(), code_mode.into());
    config.insert("features".to_owned(), features.into());
    Value::Object(config).to_string()
}

fn node_options_loading(script: &Path) -> OsString {
    let users_options = env::var("NODE_OPTIONS").unwrap_or_default();
    // Node reads a quoted option as JSON writes it.
    let quoted = Value::from(script.to_string_lossy());
    format!("{users_options} --require {quoted}").trim().into()
}

/// Returns the options that keep Claude Code supervised. Other agents ignore them.
///
/// Without them, it would let a model judge its commands while it plans. It would also put commands
/// in the background, report them as done, and start a turn that nobody watches when they end.
pub(crate) fn claude_code_options(is_confined: bool) -> Meta {
    let mut options = json!({
        "settings": {"useAutoModeDuringPlan": false},
        "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"},
        // Its own tool takes no files and no checks, and its model would prefer it to ours.
        "disallowedTools": ["ExitPlanMode"],
        "forwardSubagentText": true,
    });
    if is_confined {
        // A sandbox of its own cannot start inside ours.
        options["settings"]["sandbox"] = json!({"enabled": false});
    }
    Meta::from_iter([("claudeCode".to_owned(), json!({"options": options}))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_settings_for_codex_stay() {
        let users = json!({"model": "m", "features": {"hooks": true, "code_mode": true}});
        let merged: Value = codex_config(&users.to_string()).parse().unwrap();
        let code_mode =
            json!({"enabled": true, "direct_only_tool_namespaces": ["mcp__countersign"]});
        assert_eq!(
            merged,
            json!({"model": "m", "features": {"hooks": true, "code_mode": code_mode}})
        );
    }
}
