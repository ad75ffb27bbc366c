//! Takes what may be a password out of the command line that `ps` shows.

use std::collections::HashSet;

/// Hides the value of every `--set`, since any key may hold a secret, and all of a function's arguments.
/// No thread may have been started yet.
pub fn command_line(settings: &[String], function_arguments: &[String]) {
    if settings.is_empty() && function_arguments.is_empty() {
        return;
    }
    let settings: HashSet<_> = settings.iter().map(String::as_bytes).collect();
    let arguments: HashSet<_> = function_arguments.iter().map(String::as_bytes).collect();
    let kept = |word: &[u8]| {
        if arguments.contains(word) {
            return 0;
        }
        // The flag may be joined to its value, and cut short: `--se=password=x`.
        let is_joined = word.starts_with(b"--") && !settings.contains(word);
        let (flag, setting) = word.split_at(if is_joined { key_length(word) } else { 0 });
        if settings.contains(setting) { flag.len() + key_length(setting) } else { word.len() }
    };
    if let Err(error) = proxyhost_os::mask_arguments(kept) {
        eprintln!("proxyhost: other users may be able to read the command line: {error}");
    }
}

/// With the `=`. A word that has none is all value.
fn key_length(word: &[u8]) -> usize {
    word.iter().position(|byte| *byte == b'=').map_or(0, |index| index + 1)
}
