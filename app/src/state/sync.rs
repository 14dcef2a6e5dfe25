//! Keeps the drafts and the outbox in step with the storage, which other tabs write to as well.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::database::StorageError;
use super::storage::{KnownHost, Record, Storage};
use super::{App, set_if_changed};

impl App {
    /// Takes on what an earlier visit or another tab has stored.
    pub(super) fn read_storage(self) {
        self.read_storage_then(|| {});
    }

    /// Reads the storage, and calls `then` whether or not that worked.
    ///
    /// Another tab may have sent a draft a moment ago, and only the storage knows.
    pub(super) fn read_storage_then(self, then: impl FnOnce() + 'static) {
        let Some(storage) = self.storage.get_value() else {
            then();
            return;
        };
        spawn_local(async move {
            let _ = self.adopt_stored(&storage).await;
            then();
        });
    }

    /// Takes on the stored outbox and drafts, and returns what else is kept of the host.
    pub(super) async fn adopt_stored(self, storage: &Storage) -> Result<KnownHost, StorageError> {
        loop {
            let writes_before = storage.writes_begun.get();
            let (host, stored) = storage.read().await?;
            self.update_client(|client| client.adopt(stored.outbox));

            // Drafts that were read before the user's last keystroke would undo it.
            if storage.writes_begun.get() != writes_before {
                continue;
            }
            if !storage.is_behind.get() {
                set_if_changed(self.drafts, stored.drafts);
            }
            return Ok(host);
        }
    }

    /// Stores records in one transaction, in the background.
    pub(super) fn store(self, records: Vec<Record>) {
        self.store_then(records, |_| {});
    }

    /// Stores records in one transaction, and tells `then` whether they were saved.
    pub(super) fn store_then(self, records: Vec<Record>, then: impl FnOnce(bool) + 'static) {
        let Some(storage) = self.storage.get_value() else {
            then(false);
            return;
        };
        storage.writes_begun.update(|count| count + 1);
        spawn_local(async move {
            let is_saved = storage.write(records).await.is_ok();
            storage.is_behind.set(!is_saved);
            then(is_saved);
        });
    }
}
