//! What the database holds about the host itself: its keys, workspaces, models and MCP servers.
//!
//! Besides those that the first migration names, the settings are `model/ID` (a `ModelSettings`), `mcp/NAME` (the
//! server's JSON), `oauth/URL` (rmcp's JSON credentials), `browser` (present while it is on), `unscrubbed` (present from a
//! session's deletion until no trace of it is left), `endpoint/ID` (the path of the URL that a model's id stands for),
//! `git/NAME` (the JSON of work on a worktree that has not ended) and `grants_bound` (present once every tool that is always
//! allowed names its server).

use prost::Message;
use protocol::ModelSettings;

use super::{Store, StoreError};

impl Store {
    /// The stored value of a setting, which becomes `first_value` if it has none.
    pub async fn setting_or(
        &self,
        name: String,
        first_value: Vec<u8>,
    ) -> Result<Vec<u8>, StoreError> {
        self.with(move |connection| {
            connection.execute(
                "INSERT OR IGNORE INTO settings VALUES (?, ?)",
                (&name, first_value),
            )?;
            Ok(connection.query_row(
                "SELECT value FROM settings WHERE name = ?",
                [name],
                |row| row.get(0),
            )?)
        })
        .await
    }

    /// Those that were connected in the app, newest first, each with its setting's name.
    pub async fn models(&self) -> Result<Vec<(String, ModelSettings)>, StoreError> {
        let stored = self.settings("model".to_owned()).await?.into_iter().rev();
        stored
            .map(|(rest, value)| Ok((format!("model{rest}"), ModelSettings::decode(&value[..])?)))
            .collect()
    }

    /// `None` deletes it.
    pub async fn set_setting(
        &self,
        name: String,
        value: Option<Vec<u8>>,
    ) -> Result<(), StoreError> {
        self.with(|connection| match value {
            Some(value) => Ok(connection
                .execute("REPLACE INTO settings VALUES (?, ?)", (name, value))
                .map(drop)?),
            None => Ok(connection
                .execute("DELETE FROM settings WHERE name = ?", [name])
                .map(drop)?),
        })
        .await
    }

    /// Those whose names start with `prefix`, oldest first, each with the rest of its name.
    pub async fn settings(&self, prefix: String) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.with(|connection| {
            let query = "SELECT substr(name, length(?1) + 1), value FROM settings WHERE substr(name, 1, length(?1)) = ?1 ORDER BY rowid";
            Ok(connection.prepare(query)?.query_map([prefix], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Puts a workspace first, or takes it off the list. Returns them all.
    pub async fn list_workspace(
        &self,
        path: String,
        is_listed: bool,
    ) -> Result<Vec<String>, StoreError> {
        self.with(move |connection| {
            let change = if is_listed {
                "REPLACE INTO workspaces VALUES (?)"
            } else {
                "DELETE FROM workspaces WHERE path = ?"
            };
            connection.execute(change, [path])?;
            let mut statement =
                connection.prepare("SELECT path FROM workspaces ORDER BY rowid DESC")?;
            Ok(statement
                .query_map([], |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })
        .await
    }
}
