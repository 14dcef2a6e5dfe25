//! Keeps a host's memory near what it needs.

/// glibc gives each thread a heap of its own, and each keeps the size of its largest request to a model. One heap for all
/// saves 8 MB after a long session, and a host allocates too little to wait for it. Call this before any thread starts.
#[allow(unsafe_code, reason = "only the C library offers it")]
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes two integers and sets a limit, and no other thread exists.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
