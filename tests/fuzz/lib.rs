//! What the targets share: ways to make several inputs of the fuzzer's one.

/// The sections of a text, which lines of `%%` divide. Those that it lacks are empty, and the last has the rest.
pub fn sections<const N: usize>(text: &str) -> [&str; N] {
    let mut sections = text.splitn(N, DIVIDER);
    std::array::from_fn(|_| sections.next().unwrap_or_default())
}

pub const DIVIDER: &str = "\n%%\n";

/// The bytes as a network might deliver them, in pieces of 1 to 16 bytes.
pub fn pieces(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunks(1 + bytes.len() % 16)
}

/// Whether a text could move the cursor of a terminal, or command it.
pub fn has_controls(text: &str) -> bool {
    text.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
}
