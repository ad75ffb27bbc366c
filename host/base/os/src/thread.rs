//! Starting threads, and their priority. Only Linux gives each thread a priority of its own.

use std::io;

/// Starts a thread, or says why the process cannot have another.
pub fn spawn(name: &str, stack_bytes: usize, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    linux::check_room_for_mappings()?;
    std::thread::Builder::new().name(name.into()).stack_size(stack_bytes).spawn(work).map(drop)
}

/// A thread of this process, as the system knows it. It means nothing once the thread has ended.
#[derive(Clone, Copy, Debug)]
pub struct Id {
    #[cfg(target_os = "linux")]
    number: nix::unistd::Pid,
}

impl Id {
    pub fn current() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            number: nix::unistd::gettid(),
        }
    }

    /// Makes the thread give way to the others, for good. Threads and programs that it starts inherit this.
    pub fn lower_priority(self) {
        #[cfg(target_os = "linux")]
        {
            linux::lower_priority(self.number);
            linux::keep_off_one_core(self.number);
        }
    }

    /// Whether it has a lower priority than the process's first thread.
    pub fn is_lowered(self) -> bool {
        #[cfg(target_os = "linux")]
        return linux::niceness(self.number) > linux::niceness(nix::unistd::getpid());
        #[cfg(not(target_os = "linux"))]
        false
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
mod linux {
    use std::io;

    use nix::libc;
    use nix::unistd::{Pid, getpid};

    /// This leaves a thread a tenth of the usual weight, so it still gets on while the machine is busy.
    const NICER_BY: i32 = 10;
    /// Since Linux 6.6, niceness alone does not let a thread that wakes go ahead of one that computes. From 6.12
    /// on, a thread does go ahead of one that has asked for longer slices of time. Older kernels ignore this.
    const SLICE_NANOSECONDS: u64 = 10_000_000;

    pub fn niceness(thread: Pid) -> i32 {
        // SAFETY: it takes numbers, and touches no memory.
        unsafe { libc::getpriority(libc::PRIO_PROCESS, thread.as_raw().cast_unsigned()) }
    }

    pub fn lower_priority(thread: Pid) {
        let nice = (niceness(getpid()) + NICER_BY).min(19);
        let attributes = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: 0,
            sched_flags: libc::SCHED_FLAG_KEEP_POLICY as u64,
            sched_nice: nice,
            sched_priority: 0,
            sched_runtime: SLICE_NANOSECONDS,
            sched_deadline: 0,
            sched_period: 0,
        };
        // SAFETY: the first call only reads `attributes`, whose size it is told. The second takes numbers.
        unsafe {
            if libc::syscall(libc::SYS_sched_setattr, thread.as_raw(), &raw const attributes, 0) != 0 {
                libc::setpriority(libc::PRIO_PROCESS, thread.as_raw().cast_unsigned(), nice);
            }
        }
    }

    /// Priority alone is not enough: once the kernel has given a core to a thread that computes, the others may
    /// wait for the next tick of its clock. With one core that such threads never use, they do not have to.
    pub fn keep_off_one_core(thread: Pid) {
        let mut cores = cores_of(getpid());
        if cores.len() < 2 {
            return;
        }
        // Several hosts on one machine should not all spare the same core.
        cores.remove(std::process::id() as usize % cores.len());
        // SAFETY: zeroes are an empty set, each core is within it, and the call is told its size.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            for core in cores {
                libc::CPU_SET(core, &mut set);
            }
            libc::sched_setaffinity(thread.as_raw(), size_of_val(&set), &raw const set);
        }
    }

    /// The cores that a thread may run on. None, if the system does not say.
    pub fn cores_of(thread: Pid) -> Vec<usize> {
        // SAFETY: as above.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(thread.as_raw(), size_of_val(&set), &raw mut set);
            (0..8 * size_of_val(&set)).filter(|core| libc::CPU_ISSET(*core, &set)).collect()
        }
    }

    /// A new thread maps a stack for signals after `spawn` has returned, and aborts the process if it cannot. So this
    /// first makes, and removes, more mappings than a thread needs.
    pub fn check_room_for_mappings() -> io::Result<()> {
        const PIECES: usize = 17;
        /// A multiple of every size of page.
        const PIECE_BYTES: usize = 64 << 10;
        let (bytes, flags) = (PIECES * PIECE_BYTES, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the region is new, nothing else knows of it, and each piece lies within it.
        let has_room = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
            start != libc::MAP_FAILED && {
                let split =
                    |piece| libc::mprotect(start.byte_add(piece * PIECE_BYTES), PIECE_BYTES, libc::PROT_READ);
                let is_split = (1..PIECES).step_by(2).all(|piece| split(piece) == 0);
                libc::munmap(start, bytes);
                is_split
            }
        };
        if !has_room {
            let why = "the process is at its limit of memory or of mappings (vm.max_map_count)";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, why));
        }
        Ok(())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_lowered_thread_leaves_one_core_to_the_others() {
        let cores = || linux::cores_of(nix::unistd::gettid()).len();
        let lowered = std::thread::spawn(move || {
            Id::current().lower_priority();
            Id::current().lower_priority();
            cores()
        });
        assert_eq!(lowered.join().unwrap(), (cores() - 1).max(1));
    }
}
