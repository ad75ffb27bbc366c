//! Quoting for a POSIX shell.

/// Makes any text one literal word of a POSIX shell command.
///
/// A word that starts with `-` is still an option to the program: put `--` before it.
pub fn quote(word: &str) -> String {
    // `=` is left out, as a first word that holds one is an assignment.
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+./:,@".contains(&byte);
    if !word.is_empty() && word.bytes().all(plain) {
        return word.into();
    }
    ["'", &word.replace('\'', r"'\''"), "'"].concat()
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn a_real_shell_reads_back_every_word() {
        let alphabet: Vec<char> = "a'\"\\$`!*?~#=;&|<>(){}[] \t\né".chars().collect();
        let mut seed = 1_usize;
        let mut next = || {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            alphabet[(seed >> 16) % alphabet.len()]
        };
        let words: Vec<String> = (0..500).map(|n| (0..n % 7).map(|_| next()).collect()).collect();
        let quoted: Vec<_> = words.iter().map(|word| super::quote(word)).collect();
        let script = format!(r"printf '%s\0' {}", quoted.join(" "));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().expect("sh runs");
        assert_eq!(String::from_utf8_lossy(&output.stdout), words.join("\0") + "\0");
    }
}
