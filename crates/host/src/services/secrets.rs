//! The keys and tokens that the host holds, which tools, agents and exports must mask.

use std::path::Path;
use std::sync::Arc;

use logins::Logins;
use masks::{Secret, is_plainly_public, secrets_in_urls};
use store::StoreError;

use crate::services::mcp::McpServers;
use crate::services::models::Models;

/// Gathers the host's secrets from the services that hold them.
pub(crate) struct Secrets {
    /// The keys that the host was started with, besides those of models and MCP servers.
    configured: Vec<String>,
    api_token: String,
    models: Arc<Models>,
    mcp: Arc<McpServers>,
    logins: Arc<Logins>,
}

impl Secrets {
    pub fn new(
        configured: Vec<String>,
        api_token: String,
        models: Arc<Models>,
        mcp: Arc<McpServers>,
        logins: Arc<Logins>,
    ) -> Self {
        Self {
            configured,
            api_token,
            models,
            mcp,
            logins,
        }
    }

    /// Returns the token that the JSON API asks for.
    pub fn api_token(&self) -> &str {
        &self.api_token
    }

    /// Returns every key and token that the host holds.
    pub async fn keys(&self) -> Result<Vec<String>, StoreError> {
        let mut keys = self.keys_in_memory();
        keys.extend(self.mcp.oauth_tokens().await?);
        Ok(keys)
    }

    /// Returns what to mask in a tool's output: the host's keys, and the credentials in its
    /// environment.
    pub async fn to_mask(&self) -> Vec<Secret> {
        let keys = self.keys().await.unwrap_or_else(|_| self.keys_in_memory());

        let mut secrets = Vec::new();
        for key in keys {
            add_secret(&mut secrets, "HOST_KEY", &key);
        }
        for (name, value) in sandbox::credentials() {
            add_secret(&mut secrets, &name.to_string_lossy(), &value);
        }
        secrets
    }

    fn keys_in_memory(&self) -> Vec<String> {
        let mut keys = self.configured.clone();
        keys.extend(self.models.keys());
        keys.extend(self.mcp.hub.secrets());
        keys.extend(self.logins.secrets());
        keys.push(self.api_token.clone());
        keys
    }
}

/// Adds a value, and any password in it if it is a URL, unless it is only a setting such as a path.
fn add_secret(secrets: &mut Vec<Secret>, name: &str, value: &str) {
    let is_setting =
        is_plainly_public(value) || (value.starts_with('/') && Path::new(value).exists());
    if !is_setting {
        secrets.extend(Secret::new(name, value));
        secrets.extend(secrets_in_urls(&format!("{name}.password"), value));
    }
}
