//! The allocator, and giving its free pages back to the system.

/// glibc's allocator shares locks between threads. A thread of low priority that was holding one when it lost its
/// core would stop every job for tens of milliseconds. mimalloc needs no lock to allocate or to free.
#[cfg(target_os = "linux")]
pub use mimalloc::MiMalloc as Allocator;
#[cfg(not(target_os = "linux"))]
pub use std::alloc::System as Allocator;

/// Has the allocator keep freed pages for a tenth of a second, and not for four, and spare a limited address space.
/// Call it before any thread starts.
#[cfg_attr(target_os = "linux", expect(unsafe_code))]
pub fn prepare() {
    // SAFETY: it takes numbers, and no other thread is reading the options.
    #[cfg(target_os = "linux")]
    unsafe {
        // In milliseconds, which mimalloc multiplies by four.
        libmimalloc_sys::mi_option_set_default(libmimalloc_sys::mi_option_purge_delay, 25);
    }
    // The C library still allocates a few bytes for each thread, and reserves 64 MiB of addresses to do so.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if crate::capacity::address_space().is_some() {
        // SAFETY: as above.
        unsafe { nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1) };
    }
}

/// Gives freed pages back to the system. The allocator does that by itself only while it is being used.
#[cfg_attr(target_os = "linux", expect(unsafe_code))]
pub fn give_back() {
    // SAFETY: it takes no pointer, and touches only free memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libmimalloc_sys::mi_collect(true);
    }
}
