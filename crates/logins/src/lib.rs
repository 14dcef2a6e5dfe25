//! Lends an outside agent a copy of its login, and saves the tokens that it refreshes.
//!
//! A confined agent cannot write to the user's login, so [`Logins::lend`] gives it a copy. A refresh
//! token is good for one use, and a server that sees it twice may end the whole login. So:
//!
//! - New tokens in the copy go to the real file at once. Only tokens do, and only if they are for
//!   the same account and the real ones have not changed since they were lent.
//! - In every other case the real file wins, and the copy is made like it. That is how a refresh
//!   reaches other sessions, and how they follow the user's own refresh, login or logout.
//! - The [`RefreshGate`] keeps two sessions from sending the same token.
//! - A record of each copy lets [`Logins::recover`] finish what a crash interrupted.
//!
//! Everything here blocks. This crate is internal, and its interface may change in any release.

mod copy;
mod files;
mod format;
mod keeper;
mod loan;
mod locks;
mod record;
mod secrets;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::copy::LentCopy;
pub use crate::format::LoginFormat;
use crate::keeper::Keeper;
pub use crate::loan::{Loan, RefreshGate, RefreshRefused};
use crate::record::Record;
use crate::secrets::Secrets;

/// A login of the user's, and where an agent gets its copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub format: LoginFormat,
    /// The user's file. It need not exist.
    pub real: PathBuf,
    /// The host's path of the copy. The agent may control its folder, but no folder above that.
    pub private: PathBuf,
    /// The domains that the agent contacts to refresh this login, and for little else.
    pub servers: Vec<String>,
    /// The members of the file that the agent does not need.
    pub left_out: Vec<String>,
}

/// The logins that one host has lent. Dropping it is like [`close`](Self::close).
pub struct Logins {
    folder: PathBuf,
    /// The copies' keepers, by the paths of their records.
    keepers: Mutex<HashMap<PathBuf, Arc<Mutex<Keeper>>>>,
    secrets: Secrets,
}

impl Logins {
    /// `folder` is for the records, and is made when it is needed. No other process may use it.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            keepers: Mutex::default(),
            secrets: Secrets::default(),
        }
    }

    /// Saves what a crash has left unsaved, and deletes the copies that it has left. Call this
    /// before anything else deletes them.
    pub fn recover(&self) {
        let keepers = self.live_keepers();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let is_record = path.extension().is_some_and(|it| it == record::EXTENSION);
            if is_record
                && !keepers.contains_key(&path)
                && let Err(error) = LentCopy::recover(&path, &self.secrets)
            {
                tracing::error!(%error, "could not save the login that an agent had refreshed");
            }
        }
    }

    /// Makes the copy, and keeps it in step with the real file until the loan is dropped.
    pub fn lend(&self, login: Login) -> io::Result<Loan> {
        let servers = login.servers.clone();
        let key = Record::path(&self.folder, &login.private);
        let mut keepers = self.live_keepers();

        if let Some(keeper) = keepers.get(&key) {
            if lock(keeper).lend_again(&login) {
                return Ok(Loan::new(Arc::clone(keeper), servers));
            }
            lock(keeper).close();
        }
        let copy = LentCopy::make(login, &self.folder, self.secrets.clone())?;
        let keeper = Keeper::start(copy)?;
        keepers.insert(key, Arc::clone(&keeper));
        Ok(Loan::new(keeper, servers))
    }

    /// Returns every token and key that is or was lent.
    pub fn secrets(&self) -> Vec<String> {
        self.secrets.all()
    }

    /// Saves each copy's tokens a last time, and deletes it. Call this once the agents have ended.
    pub fn close(&self) {
        for (_, keeper) in lock(&self.keepers).drain() {
            lock(&keeper).close();
        }
    }

    fn live_keepers(&self) -> MutexGuard<'_, HashMap<PathBuf, Arc<Mutex<Keeper>>>> {
        let mut keepers = lock(&self.keepers);
        keepers.retain(|_, keeper| lock(keeper).is_live());
        keepers
    }
}

impl Drop for Logins {
    fn drop(&mut self) {
        self.close();
    }
}

/// A panic elsewhere is no reason to stop saving tokens.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
