//! Keeps MCP servers' OAuth credentials among the database's settings.

use async_trait::async_trait;
use i18n::Message;
use mcp::TokenStore;
use serde_json::Value;
use store::{Store, StoreError};

/// The settings that hold credentials start with this, and go on with the server's URL.
const PREFIX: &str = "oauth/";

/// The database, as the `mcp` crate sees it.
pub(super) struct StoredTokens(pub Store);

#[async_trait]
impl TokenStore for StoredTokens {
    async fn load(&self, key: &str) -> Result<Option<Vec<u8>>, Message> {
        let loaded = self.0.setting(&format!("{PREFIX}{key}")).await;
        loaded.map_err(|error| Message::from(&error))
    }

    async fn save(&self, key: &str, value: Option<Vec<u8>>) -> Result<(), Message> {
        let name = format!("{PREFIX}{key}");
        let saved = match value {
            Some(value) => self.0.set_setting(&name, value).await,
            None => self.0.delete_setting(&name).await,
        };
        saved.map_err(|error| Message::from(&error))
    }
}

/// Returns every stored access token and refresh token.
pub(super) async fn read_all(store: &Store) -> Result<Vec<String>, StoreError> {
    let mut tokens = Vec::new();
    for setting in store.settings_with_prefix(PREFIX).await? {
        let credentials: Value = serde_json::from_slice(&setting.value).unwrap_or_default();
        for name in ["access_token", "refresh_token"] {
            if let Some(token) = credentials["token_response"][name].as_str() {
                tokens.push(token.to_owned());
            }
        }
    }
    Ok(tokens)
}
