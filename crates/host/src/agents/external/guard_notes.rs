//! Passes on what the sandbox's guards have undone: to the user at once, and to the agent with its
//! next prompt or its next result from one of the host's tools.

use std::mem;
use std::sync::{Arc, Mutex};

use acp::CurrentMasks;
use i18n::message;
use sandbox::ProcessHandle;

use super::Site;
use crate::util::lock;

/// At most this many notes wait for the agent to be told.
const MAX_UNTOLD: usize = 10;

/// The notes of one session's agent, whichever process they are about.
pub(super) struct GuardNotes {
    site: Arc<dyn Site>,
    untold: Mutex<Vec<String>>,
}

impl GuardNotes {
    pub fn new(site: Arc<dyn Site>) -> Self {
        Self {
            site,
            untold: Mutex::default(),
        }
    }

    /// Passes a process's notes on until it has gone. Its guards also act while it is idle.
    pub async fn follow(self: Arc<Self>, process: ProcessHandle, masks: CurrentMasks) {
        loop {
            tokio::select! {
                () = process.noted() => self.pass_on(&process, &masks).await,
                () = process.ended() => return self.pass_on(&process, &masks).await,
            }
        }
    }

    /// Passes on the notes that there are now.
    pub async fn pass_on(&self, process: &ProcessHandle, masks: &CurrentMasks) {
        for note in process.take_notes() {
            let note = masks().apply(&note);
            self.keep_for_agent(&note);
            let warning = message!("agents-guard-note", note = note);
            self.site.warn(warning).await;
        }
    }

    /// Takes the notes that the agent has not been told.
    pub fn take_untold(&self) -> Vec<String> {
        mem::take(&mut *lock(&self.untold))
    }

    fn keep_for_agent(&self, note: &str) {
        let mut untold = lock(&self.untold);
        if untold.len() < MAX_UNTOLD && untold.iter().all(|other| other != note) {
            untold.push(note.to_owned());
        }
    }
}
