//! Keeps one copy in step from a thread of its own, and holds its turn at the login server.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::copy::LentCopy;
use crate::locks::Locks;
use crate::{Login, lock};

/// How often the two files are compared, and how often while a refresh is under way.
const USUAL_INTERVAL: Duration = Duration::from_millis(100);
const TURN_INTERVAL: Duration = Duration::from_millis(5);

/// How long a copy is kept after its last loan, for a process that is still ending.
const ENDING_TIME: Duration = Duration::from_secs(3);

/// How long a turn lasts if no tokens come of it. Claude Code gives its request 30 s.
const TURN_TIME: Duration = Duration::from_secs(45);

/// How long an agent may take from reading its token to connecting to the login server.
const READING_TIME: Duration = Duration::from_secs(10);

/// What became of asking for a turn.
pub(crate) enum Admission {
    Admitted,
    /// Another process has its turn.
    Busy,
    /// The agent may have read a token that has been used up since.
    Outdated,
    /// The copy cannot be kept in step, so new tokens would be lost.
    Failed(io::Error),
}

/// The right to send the refresh token to the login server.
struct Turn {
    locks: Locks,
    ends_at: Instant,
}

/// A copy and all that goes on around it.
pub(crate) struct Keeper {
    /// It is `None` once it has been deleted.
    copy: Option<LentCopy>,
    loans: usize,
    returned_at: Instant,
    replaced_at: Option<Instant>,
    turn: Option<Turn>,
    is_failing: bool,
}

impl Keeper {
    /// Starts to keep a copy, which has one loan.
    pub fn start(copy: LentCopy) -> io::Result<Arc<Mutex<Self>>> {
        let keeper = Arc::new(Mutex::new(Self {
            copy: Some(copy),
            loans: 1,
            returned_at: Instant::now(),
            replaced_at: None,
            turn: None,
            is_failing: false,
        }));

        let shared = Arc::clone(&keeper);
        let builder = thread::Builder::new().name("login".to_owned());
        builder.spawn(move || {
            loop {
                let interval = lock(&shared).tick();
                match interval {
                    Some(interval) => thread::sleep(interval),
                    None => break,
                }
            }
        })?;
        Ok(keeper)
    }

    /// Says whether the copy still exists.
    pub fn is_live(&self) -> bool {
        self.copy.is_some()
    }

    /// Says whether the agent has reached its login server, and no tokens have come of that yet.
    pub fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// Adds a loan of the same login, and says whether that was possible.
    pub fn lend_again(&mut self, login: &Login) -> bool {
        let is_same = self.copy.as_ref().is_some_and(|it| it.login() == login);
        if !is_same || self.sync().is_err() {
            return false;
        }
        self.loans += 1;
        true
    }

    /// Ends a loan.
    pub fn take_back(&mut self) {
        let synced = self.sync();
        self.report(synced);
        self.loans = self.loans.saturating_sub(1);
        self.returned_at = Instant::now();
    }

    /// Runs a round now.
    pub fn sync(&mut self) -> io::Result<()> {
        let Some(copy) = &mut self.copy else {
            return Ok(());
        };
        let outcome = copy.sync()?;
        if outcome.is_replaced {
            self.replaced_at = Some(Instant::now());
        }
        if outcome.is_saved || outcome.is_replaced {
            self.turn = None;
        }
        Ok(())
    }

    /// Tries once to get a turn, for a connection that was asked for at `asked_at`.
    pub fn try_turn(&mut self, asked_at: Instant) -> Admission {
        let Some(copy) = &self.copy else {
            return Admission::Outdated;
        };
        let turn = self.turn.take().map(|turn| turn.locks);
        let locks = turn.or_else(|| Locks::try_for_refresh(copy.login()).ok());

        // With the locks held, this sees what the last turn brought.
        if let Err(error) = self.sync() {
            return Admission::Failed(error);
        }
        let is_replaced_within = |time: Duration| {
            let replaced_at = self.replaced_at;
            replaced_at.is_some_and(|replaced_at| replaced_at + time > asked_at)
        };
        // While another has its turn, waiting may bring the tokens that this agent is after.
        let doubt = if locks.is_some() {
            READING_TIME
        } else {
            Duration::ZERO
        };
        if is_replaced_within(doubt) {
            return Admission::Outdated;
        }
        let (Some(locks), Some(copy)) = (locks, &mut self.copy) else {
            return Admission::Busy;
        };

        copy.note_visit(locks.renew());
        let ends_at = Instant::now() + TURN_TIME;
        self.turn = Some(Turn { locks, ends_at });
        Admission::Admitted
    }

    /// Saves a last time, and deletes the copy. If that fails, the copy stays for recovery.
    pub fn close(&mut self) {
        let ended = self.end();
        self.report(ended);
        self.copy = None;
        self.turn = None;
    }

    fn end(&mut self) -> io::Result<()> {
        if let Some(copy) = &mut self.copy {
            copy.end()?;
        }
        self.copy = None;
        self.turn = None;
        Ok(())
    }

    /// Does what is due, and returns how long to wait. It is `None` once the copy has gone.
    fn tick(&mut self) -> Option<Duration> {
        let is_over = self.loans == 0 && self.returned_at.elapsed() > ENDING_TIME;
        let result = if is_over { self.end() } else { self.sync() };
        self.report(result);
        self.turn.take_if(|turn| Instant::now() > turn.ends_at);

        match (&self.copy, &self.turn) {
            (None, _) => None,
            (_, Some(_)) if !self.is_failing => Some(TURN_INTERVAL),
            _ => Some(USUAL_INTERVAL),
        }
    }

    /// Logs the first of a row of failures.
    fn report(&mut self, result: io::Result<()>) {
        if let (Err(error), Some(copy)) = (&result, &self.copy)
            && !self.is_failing
            // The copy's folder goes when its session is deleted.
            && error.kind() != io::ErrorKind::NotFound
        {
            let login = copy.login().real.display();
            tracing::error!(%error, %login, "could not keep an agent's login in step");
        }
        self.is_failing = result.is_err();
    }
}
