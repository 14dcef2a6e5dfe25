//! Keeps a host's memory near what it needs.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// A thread for blocking work ends when it has had none for this long.
const THREAD_PATIENCE: Duration = Duration::from_secs(3);

/// Makes a runtime that hands free memory back to the system when its work has ended. It tells that
/// by a thread that is no longer needed, so an idle host sets no timer for it.
pub fn frugal_runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .enable_all()
        .thread_keep_alive(THREAD_PATIENCE)
        .on_thread_stop(embeddings::return_free_memory)
        .build()
}

/// Makes all threads allocate from one heap. Call this before any thread starts.
///
/// glibc gives each thread a heap of its own, and each keeps the size of its largest request to a
/// model. One heap for all saves 8 MB after a long session, and a host allocates too little for
/// its threads to wait for each other.
#[allow(unsafe_code, reason = "only the C library offers it")]
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes two integers and sets a limit, and no other thread exists.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
