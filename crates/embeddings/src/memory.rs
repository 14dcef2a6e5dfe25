//! Hands memory back to the system after a large job, such as running a model.

/// By itself, glibc gives back only what is free at the very end of its heap.
#[allow(unsafe_code, reason = "only the C library offers it")]
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes an integer, locks the heap itself, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
