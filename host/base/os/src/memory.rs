//! glibc keeps what is freed in the middle of its heaps, unless it is asked.

/// Gives freed pages back to the system. It takes as long as a walk over the free blocks.
#[cfg_attr(all(unix, target_env = "gnu"), expect(unsafe_code))]
pub fn give_back() {
    // SAFETY: it takes no pointer, and touches only free memory.
    #[cfg(all(unix, target_env = "gnu"))]
    unsafe {
        nix::libc::malloc_trim(0)
    };
}
