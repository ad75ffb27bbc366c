//! The allocator, and giving its free pages back to the system.

/// glibc's allocator shares locks between threads. A thread of low priority that was holding one when it lost its
/// core would stop every job for tens of milliseconds. mimalloc needs no lock to allocate or to free.
#[cfg(target_os = "linux")]
pub use mimalloc::MiMalloc as Allocator;
#[cfg(not(target_os = "linux"))]
pub use std::alloc::System as Allocator;

/// Rust allocates before `main`, and the first allocation already maps an arena. So the loader runs this.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
#[unsafe(link_section = ".init_array")]
#[used]
static PREPARE: extern "C" fn() = prepare;

/// Has the allocator keep freed pages for a tenth of a second, and not for four, and reserve little under a limit.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
extern "C" fn prepare() {
    use libmimalloc_sys::{mi_option_arena_reserve, mi_option_purge_delay, mi_option_set_default};

    use crate::capacity;

    // SAFETY: they take numbers, and there is no other thread yet.
    unsafe {
        // In milliseconds, which mimalloc multiplies by four.
        mi_option_set_default(mi_option_purge_delay, 25);
        if capacity::address_space().or(capacity::data()).is_some() {
            // In KiB. It would map a gigabyte at a time, all of which counts against either limit.
            mi_option_set_default(mi_option_arena_reserve, 64 << 10);
        }
        // The C library still allocates a few bytes for each thread, and reserves 64 MiB of addresses to do so.
        #[cfg(target_env = "gnu")]
        if capacity::address_space().is_some() {
            nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
        }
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
