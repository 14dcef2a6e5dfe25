//! What the host holds while an agent has a copy.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::keeper::{Admission, Keeper};
use crate::lock;

/// How long a connection waits for its turn. The agents give up on a refresh after 30 s.
const TURN_WAIT: Duration = Duration::from_secs(20);
const RETRY_AFTER: Duration = Duration::from_millis(20);

/// A copy that is kept in step with the real login. Dropping the loan saves the copy's tokens, and
/// the copy is kept for another 3 s, in case the agent's process is still ending.
pub struct Loan {
    gate: RefreshGate,
}

/// Lets one process at a time reach the server that refreshes a login.
#[derive(Clone)]
pub struct RefreshGate {
    keeper: Arc<Mutex<Keeper>>,
    servers: Arc<[String]>,
    /// This is read and set only with the keeper locked, so no turn can begin after the closing.
    is_closed: Arc<AtomicBool>,
}

/// Why an agent may not reach its login server now.
#[derive(Debug, thiserror::Error)]
pub enum RefreshRefused {
    #[error("The login has just changed. Read it again, and use its new token.")]
    Outdated,
    #[error("Another program is refreshing this login. Try again in a minute.")]
    Busy,
    #[error("A refreshed login could not be saved, because the login cannot be read: {0}")]
    CannotSave(io::Error),
    #[error("The agent is being ended, so it could not finish a refresh.")]
    Closed,
}

impl Loan {
    pub(crate) fn new(keeper: Arc<Mutex<Keeper>>, servers: Vec<String>) -> Self {
        let servers = servers.into();
        let gate = RefreshGate {
            keeper,
            servers,
            is_closed: Arc::default(),
        };
        Self { gate }
    }

    /// Returns the gate that the agent's proxy must ask.
    pub fn gate(&self) -> RefreshGate {
        self.gate.clone()
    }

    /// Brings the copy and the real login in step now, as happens by itself ten times a second.
    pub fn sync(&self) -> io::Result<()> {
        lock(&self.gate.keeper).sync()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.gate.keeper).take_back();
    }
}

impl RefreshGate {
    /// Says whether a connection to this domain must be admitted first.
    pub fn guards(&self, domain: &str) -> bool {
        self.servers.iter().any(|server| server == domain)
    }

    /// Blocks until the agent may connect. Nobody else may then, until its new tokens are saved.
    ///
    /// An agent reads its token before it connects, so one that had to wait for another's refresh
    /// is refused. It then reads its copy again, and finds the new tokens.
    pub fn admit(&self) -> Result<(), RefreshRefused> {
        let asked_at = Instant::now();
        loop {
            let mut keeper = lock(&self.keeper);
            if self.is_closed.load(Ordering::SeqCst) {
                return Err(RefreshRefused::Closed);
            }
            let admission = keeper.try_turn(asked_at);
            drop(keeper);

            match admission {
                Admission::Admitted => return Ok(()),
                Admission::Outdated => return Err(RefreshRefused::Outdated),
                Admission::Failed(error) => return Err(RefreshRefused::CannotSave(error)),
                Admission::Busy if asked_at.elapsed() > TURN_WAIT => {
                    return Err(RefreshRefused::Busy);
                }
                Admission::Busy => thread::sleep(RETRY_AFTER),
            }
        }
    }

    /// Lets no further refresh begin, and says whether one is still under way. An agent that is
    /// ended in the middle of one has used its token up, and has no new one.
    pub fn close(&self) -> bool {
        let keeper = lock(&self.keeper);
        self.is_closed.store(true, Ordering::SeqCst);
        keeper.has_turn()
    }
}
