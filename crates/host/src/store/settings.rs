//! What the database holds about the host itself: its keys, workspaces and model.

use prost::Message;
use protocol::ModelSettings;

use super::{Store, StoreError, decode};

impl Store {
    /// The stored value of a setting, which becomes `first_value` if it has none.
    pub async fn setting_or(&self, name: &'static str, first_value: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        self.with(move |connection| {
            connection.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (name, first_value))?;
            Ok(connection.query_row("SELECT value FROM settings WHERE name = ?", [name], |row| row.get(0))?)
        })
        .await
    }

    pub async fn model(&self) -> Result<Option<ModelSettings>, StoreError> {
        self.with(|connection| {
            let mut statement = connection.prepare("SELECT value FROM settings WHERE name = 'model'")?;
            statement.query_and_then([], |row| decode(row, 0))?.next().transpose()
        })
        .await
    }

    pub async fn set_model(&self, settings: &ModelSettings) -> Result<(), StoreError> {
        let value = settings.encode_to_vec();
        self.with(|connection| {
            Ok(connection.execute("REPLACE INTO settings VALUES ('model', ?)", [value]).map(drop)?)
        })
        .await
    }

    /// Returns all workspaces, with this one first.
    pub async fn open_workspace(&self, path: String) -> Result<Vec<String>, StoreError> {
        self.with(|connection| {
            connection.execute("REPLACE INTO workspaces VALUES (?)", [path])?;
            let mut statement = connection.prepare("SELECT path FROM workspaces ORDER BY rowid DESC")?;
            Ok(statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
        .await
    }
}
