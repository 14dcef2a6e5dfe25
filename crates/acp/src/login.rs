//! Decides which of the host's keys an agent gets. One that has a login gets none, since it would
//! bill a key by use in place of the user's subscription.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::definition::Definition;

impl Definition {
    /// Says whether the agent gets the key in this variable. The login is looked for each time,
    /// since the user may log in or out.
    pub fn takes_key(&self, variable: &str, home: Option<&Path>) -> bool {
        let home = home.unwrap_or(Path::new("/"));
        let needs_key = match self.name.as_str() {
            "claude" => variable == "ANTHROPIC_API_KEY" && !claude_has_login(home),
            "codex" => {
                (variable == "OPENAI_API_KEY" && !codex_has_login(home))
                    || self.codex_provider_takes(variable, home)
            }
            "opencode" => !opencode_has_login(home, variable),
            // Nothing is known of its login, so it gets the keys as it would from the user's shell.
            _ => true,
        };
        needs_key || self.variables.iter().any(|name| name == variable)
    }
}

fn claude_has_login(home: &Path) -> bool {
    let tokens = folder_in("CLAUDE_CONFIG_DIR", home.join(".claude")).join(".credentials.json");
    // On macOS the token is in the keychain, and only the account is in a file.
    let account = folder_in("CLAUDE_CONFIG_DIR", home.to_owned()).join(".claude.json");

    has_entry(&tokens, "claudeAiOauth")
        || has_entry(&account, "oauthAccount")
        || env::var_os("CLAUDE_CODE_OAUTH_TOKEN").is_some()
}

fn codex_has_login(home: &Path) -> bool {
    folder_in("CODEX_HOME", home.join(".codex"))
        .join("auth.json")
        .exists()
}

/// opencode has a login for each provider, under the name that starts the provider's variable.
fn opencode_has_login(home: &Path, variable: &str) -> bool {
    let provider = variable
        .trim_end_matches("_API_KEY")
        .to_lowercase()
        .replace("gemini", "google");
    let logins = folder_in("XDG_DATA_HOME", home.join(".local/share")).join("opencode/auth.json");
    has_entry(&logins, &provider)
}

/// Returns the folder that a variable names, or `default` if it is not set.
fn folder_in(variable: &str, default: PathBuf) -> PathBuf {
    env::var_os(variable).map_or(default, PathBuf::from)
}

/// Says whether the file holds a JSON object that has this key.
fn has_entry(file: &Path, key: &str) -> bool {
    let Ok(bytes) = fs::read(file) else {
        return false;
    };
    serde_json::from_slice::<Value>(&bytes).is_ok_and(|json| !json[key].is_null())
}
