//! Cisco's "type 7", in which a config may show a secret. It is no hash: a fixed key turns it back.

const KEY: &[u8] = b"dsfd;kfoA,.iyewrkldJKDHSUBsgvca69834ncxv9873254k;fg87";

/// Two decimal digits say where in the key to start, and each further pair is a byte in hexadecimal.
pub fn decode(shown: &str) -> Option<String> {
    let (start, pairs) = shown.split_at_checked(2)?;
    let key = KEY.iter().cycle().skip(start.parse().ok()?);
    let mut plain = String::new();
    for (at, mask) in (0..pairs.len()).step_by(2).zip(key) {
        let byte = u8::from_str_radix(pairs.get(at..at + 2)?, 16).ok()? ^ mask;
        if !byte.is_ascii_graphic() && byte != b' ' {
            return None;
        }
        plain.push(byte.into());
    }
    Some(plain).filter(|plain| !plain.is_empty())
}
