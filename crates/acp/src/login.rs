//! Which of the host's keys an agent gets. One that has a login gets none, since it would bill a key by use in place of the
//! user's subscription.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use crate::definition::Definition;

impl Definition {
    /// Whether it gets the key in this variable. The login is looked for each time, since the user may log in or out.
    pub fn takes_key(&self, variable: &str, home: Option<&Path>) -> bool {
        let home = home.unwrap_or(Path::new("/"));
        let folder = |variable: &str, usual: &str| {
            env::var_os(variable).map_or_else(|| home.join(usual), PathBuf::from)
        };
        let needs_it = match self.name.as_str() {
            "claude" => {
                // On macOS the token is in the keychain, and only the account is in a file.
                let has_login = has_entry(
                    &folder("CLAUDE_CONFIG_DIR", ".claude").join(".credentials.json"),
                    "claudeAiOauth",
                ) || has_entry(
                    &folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
                    "oauthAccount",
                ) || env::var_os("CLAUDE_CODE_OAUTH_TOKEN").is_some();
                variable == "ANTHROPIC_API_KEY" && !has_login
            }
            "codex" => {
                variable == "OPENAI_API_KEY"
                    && !folder("CODEX_HOME", ".codex").join("auth.json").exists()
            }
            "opencode" => {
                // It has a login for each provider, under the name that starts the provider's variable.
                let provider = variable
                    .trim_end_matches("_API_KEY")
                    .to_lowercase()
                    .replace("gemini", "google");
                !has_entry(
                    &folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json"),
                    &provider,
                )
            }
            // Nothing is known of its login, so it gets the keys as it would from the user's shell.
            _ => true,
        };
        needs_it || self.variables.iter().any(|name| name == variable)
    }
}

fn has_entry(file: &Path, name: &str) -> bool {
    let json = fs::read(file)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
    json.is_some_and(|json| !json[name].is_null())
}
