//! Waiting for a condition, which tests do instead of waiting for a time.

use std::time::{Duration, Instant};

use crate::environment::Mode;

/// The longest wait for anything. Only a failing test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(40);

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Polls until `attempt` succeeds, and returns its value. If it never does, its last error is the
/// message with which the test fails.
pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Result<T, String>) -> T {
    // A real model is far slower than a scripted one.
    let timeout = if Mode::current() == Mode::Record {
        TIMEOUT * 10
    } else {
        TIMEOUT
    };
    let deadline = Instant::now() + timeout;

    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(failure) => assert!(Instant::now() < deadline, "{failure}"),
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Turns a condition into the result of an attempt for [`eventually`].
pub fn require(condition: bool, failure: impl Into<String>) -> Result<(), String> {
    if condition {
        Ok(())
    } else {
        Err(failure.into())
    }
}
