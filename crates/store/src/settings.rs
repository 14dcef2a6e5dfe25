//! What the database holds about the host itself: its keys, workspaces, models and MCP servers.
//!
//! The first migration names four settings. These are the others:
//!
//! | Name | Value |
//! |---|---|
//! | `model/ID` | A `ModelSettings` |
//! | `endpoint/ID` | The path of the URL that a model's id stands for |
//! | `mcp/NAME` | The JSON of a server that gets none of the host's variables |
//! | `mcp-of-user/NAME` | The JSON of a server that the user added, which does |
//! | `oauth/URL` | rmcp's JSON credentials |
//! | `git/NAME` | The JSON of work on a worktree that has not ended |
//! | `worktrees/PATH` | The `WorktreeSettings` of a workspace |
//! | `index/PATH` | `on` or `off`, once the user has set that workspace's code index |
//! | `host_name` | The name that the user gave the host. If it is empty, the machine's applies |
//! | `browser` | Present while the browser server is on |
//! | `deleting/ID` | Present while a long session's rows are deleted, step by step |
//! | `unscrubbed` | Present from a session's deletion until no trace of it is left |
//! | `grants_bound` | Present once every tool that is always allowed names its server |

use prost::Message;
use protocol::ModelSettings;
use rusqlite::{Connection, OptionalExtension};

use crate::{Store, StoreError};

/// A setting that was found by the start of its name.
pub struct Setting {
    /// The rest of its name.
    pub suffix: String,
    pub value: Vec<u8>,
}

/// A model that was connected in the app.
pub struct StoredModel {
    /// The name of the setting that holds it.
    pub setting_name: String,
    pub settings: ModelSettings,
}

impl Store {
    /// Returns the value of a setting, if it has one.
    pub async fn setting(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let name = name.to_owned();
        self.with_connection(move |connection| Ok(read_setting(connection, &name).optional()?))
            .await
    }

    /// Returns the value of a setting, which becomes `first_value` if it has none.
    pub async fn setting_or_insert(
        &self,
        name: &str,
        first_value: Vec<u8>,
    ) -> Result<Vec<u8>, StoreError> {
        let name = name.to_owned();
        self.with_connection(move |connection| {
            connection.execute(
                "INSERT OR IGNORE INTO settings VALUES (?, ?)",
                (&name, first_value),
            )?;
            Ok(read_setting(connection, &name)?)
        })
        .await
    }

    /// Returns the settings whose names start with `prefix`, oldest first.
    pub async fn settings_with_prefix(&self, prefix: &str) -> Result<Vec<Setting>, StoreError> {
        let prefix = prefix.to_owned();
        self.with_connection(|connection| {
            let mut statement = connection.prepare(
                "SELECT substr(name, length(?1) + 1), value FROM settings
                 WHERE substr(name, 1, length(?1)) = ?1 ORDER BY rowid",
            )?;
            let settings = statement.query_and_then([prefix], |row| {
                Ok(Setting {
                    suffix: row.get(0)?,
                    value: row.get(1)?,
                })
            })?;
            settings.collect()
        })
        .await
    }

    /// Stores a setting, which makes it the newest.
    pub async fn set_setting(&self, name: &str, value: Vec<u8>) -> Result<(), StoreError> {
        let name = name.to_owned();
        self.with_connection(|connection| {
            connection.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))?;
            Ok(())
        })
        .await
    }

    /// Deletes a setting, if it exists.
    pub async fn delete_setting(&self, name: &str) -> Result<(), StoreError> {
        let name = name.to_owned();
        self.with_connection(|connection| {
            connection.execute("DELETE FROM settings WHERE name = ?", [name])?;
            Ok(())
        })
        .await
    }

    /// Returns the models that were connected in the app, newest first.
    pub async fn models(&self) -> Result<Vec<StoredModel>, StoreError> {
        // The prefix has no slash, since an old database's only model is named just `model`.
        let settings = self.settings_with_prefix("model").await?;

        let mut models = Vec::new();
        for Setting { suffix, value } in settings.into_iter().rev() {
            models.push(StoredModel {
                setting_name: format!("model{suffix}"),
                settings: ModelSettings::decode(value.as_slice())?,
            });
        }
        Ok(models)
    }

    /// Puts a workspace first in the list. Returns the list.
    pub async fn add_workspace(&self, path: String) -> Result<Vec<String>, StoreError> {
        self.with_connection(move |connection| {
            connection.execute("REPLACE INTO workspaces VALUES (?)", [path])?;
            read_workspaces(connection)
        })
        .await
    }

    /// Takes a workspace off the list. Returns the list.
    pub async fn remove_workspace(&self, path: String) -> Result<Vec<String>, StoreError> {
        self.with_connection(move |connection| {
            connection.execute("DELETE FROM workspaces WHERE path = ?", [path])?;
            read_workspaces(connection)
        })
        .await
    }
}

fn read_setting(connection: &Connection, name: &str) -> rusqlite::Result<Vec<u8>> {
    let query = "SELECT value FROM settings WHERE name = ?";
    connection.query_row(query, [name], |row| row.get(0))
}

fn read_workspaces(connection: &Connection) -> Result<Vec<String>, StoreError> {
    connection
        .prepare("SELECT path FROM workspaces ORDER BY rowid DESC")?
        .query_and_then([], |row| Ok(row.get(0)?))?
        .collect()
}
