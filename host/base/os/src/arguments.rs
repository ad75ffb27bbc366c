//! This process's command line, as every user of the machine can read it.

use std::io;

/// Writes stars over each argument, past the number of bytes that `kept` gives for it. Forks inherit that, and
/// `std::env::args_os` shows it too. The process must have no other thread.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the kernel shows the process's own memory, and nothing safe writes there")]
pub fn mask_arguments(kept: impl Fn(&[u8]) -> usize) -> io::Result<()> {
    let stat = std::fs::read(std::path::Path::new("/proc/self/stat"))?;
    let place = place_of_arguments(&String::from_utf8_lossy(&stat));
    let (start, length) =
        place.ok_or_else(|| io::Error::other("/proc/self/stat does not say where it is"))?;
    // SAFETY: the kernel put the arguments in this range of the first stack, which stays mapped and writable.
    // The standard library only copies them on request, and no other thread exists that could ask.
    let arguments =
        unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut::<u8>(start), length) };
    for word in arguments.split_mut(|byte| *byte == 0).skip(1) {
        let kept = kept(word).min(word.len());
        word[kept..].fill(b'*');
    }
    Ok(())
}

/// Other systems keep a copy of their own.
#[cfg(not(target_os = "linux"))]
pub fn mask_arguments(_kept: impl Fn(&[u8]) -> usize) -> io::Result<()> {
    Ok(())
}

/// The address and the length, from the fields `arg_start` and `arg_end` of proc_pid_stat(5).
#[cfg(target_os = "linux")]
fn place_of_arguments(stat: &str) -> Option<(usize, usize)> {
    const ARG_START: usize = 48;
    // The second field is the program's name in brackets, which may hold anything.
    let from_third = stat.rsplit_once(')')?.1.split_whitespace();
    let mut addresses = from_third.skip(ARG_START - 3).map(|field| field.parse::<usize>().ok());
    let (start, end) = (addresses.next()??, addresses.next()??);
    (start != 0 && end > start).then(|| (start, end - start))
}
