//! Keeps a host's memory near what it needs.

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
