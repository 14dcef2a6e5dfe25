//! The tokens and keys that have been lent, for masks.

use std::sync::{Arc, Mutex};

use crate::lock;

/// Beyond this many, the secret that was lent longest ago is forgotten.
const SECRETS: usize = 1000;

/// A list that all copies add to.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<Vec<String>>>);

impl Secrets {
    pub fn add(&self, secrets: Vec<String>) {
        let mut known = lock(&self.0);
        for secret in secrets {
            known.retain(|other| *other != secret);
            known.push(secret);
        }
        let excess = known.len().saturating_sub(SECRETS);
        known.drain(..excess);
    }

    pub fn all(&self) -> Vec<String> {
        lock(&self.0).clone()
    }
}
