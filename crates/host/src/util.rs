//! Small helpers that every layer uses. They know nothing of the rest of the host.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use i18n::Message;
use protocol::{Reason, Refusal, Translation, shorten};
use sha2::{Digest, Sha256};

/// Returns the time in milliseconds since the Unix epoch.
pub(crate) fn now() -> i64 {
    UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_millis() as i64)
}

/// Returns the first `bytes` of a text's SHA-256, in hexadecimal.
pub(crate) fn short_hash(text: &str, bytes: usize) -> String {
    Sha256::digest(text)[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Says whether a file or folder was last changed more than `age` ago.
pub(crate) fn is_older_than(path: &Path, age: Duration) -> bool {
    let changed_at = path.metadata().and_then(|metadata| metadata.modified());
    changed_at.is_ok_and(|time| time.elapsed().unwrap_or_default() > age)
}

/// Locks a mutex even if a holder has panicked, so that one session's failure harms no other.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on a thread where it may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| crashed())
}

/// Returns the refusal for work that has panicked.
pub(crate) fn crashed() -> Refusal {
    Refusal::new(
        Reason::Storage,
        "The session failed unexpectedly. The host's terminal has the cause.",
    )
}

/// A message as the two fields that carry it on the wire.
#[derive(Default)]
pub(crate) struct WireText {
    pub english: String,
    pub translation: Option<Translation>,
}

impl WireText {
    pub fn new(message: &Message) -> Self {
        Self {
            english: message.to_string(),
            translation: Translation::of(message),
        }
    }

    /// Cuts the English, and each argument of the translation, to `limit` characters.
    pub fn shortened(message: Message, limit: usize) -> Self {
        Self {
            english: shorten(&message.to_string(), limit),
            translation: Translation::of(&message.map_text(&|text| shorten(text, limit))),
        }
    }
}
