//! Host keys, kept in OpenSSH's `known_hosts` format. The keys of TLS certificates are pinned in the same way.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use proxyhost_os::fs::{DirBuilderExt, OpenOptionsExt, read_saved};
use proxyhost_types::{Error, Result};
use russh::keys::{HashAlg, PublicKey};
use wildmatch::WildMatch;

use super::quote::quote;
use super::settings::Trust;
use crate::endpoint::Address;

/// It stands where a host key has its type.
const CERTIFICATE_KEY: &str = "spki-sha256";
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Every file in use, each read once and again only when something else has changed it.
pub(crate) struct KnownHosts {
    default_file: Option<PathBuf>,
    files: Mutex<HashMap<PathBuf, Index>>,
}

impl KnownHosts {
    pub fn new(default_file: Option<PathBuf>) -> Self {
        Self { default_file, files: Mutex::default() }
    }

    /// The types of the keys on record, such as `ssh-ed25519`. A server is asked for one of them first.
    pub fn key_types(&self, address: &Address, trust: &Trust) -> Result<Vec<String>> {
        let Trust::Known { consulted, file, .. } = trust else { return Ok(Vec::new()) };
        let name = host_name(address);
        self.with_index(self.first_to_know(consulted, &name, None)?.or(file.as_deref()), |index, _| {
            Ok(index.keys_of(&name).filter_map(|key| key.split(' ').next()).map(String::from).collect())
        })
    }

    pub fn verify(&self, address: &Address, trust: &Trust, key: &PublicKey) -> Result<()> {
        let fingerprint = || key.fingerprint(HashAlg::Sha256).to_string();
        let shown = || format!("{} {}", key.algorithm(), fingerprint());
        let (consulted, file, accept_new, accept_changed) = match trust {
            Trust::Any => return Ok(()),
            Trust::Pinned(pins) if pins.contains(&fingerprint()) => return Ok(()),
            Trust::Pinned(_) => {
                return Err(Error::auth(format!(
                    "the host key is {}, which is not in host_key_fingerprint",
                    shown()
                )));
            }
            Trust::Known { consulted, file, accept_new, accept_changed } => {
                (consulted, file, *accept_new, *accept_changed)
            }
        };
        let name = host_name(address);
        let text = format!("{} {}", key.algorithm(), BASE64.encode(key.to_bytes().map_err(Error::auth)?));
        let file = self.first_to_know(consulted, &name, Some(&text))?.or(file.as_deref());
        self.with_index(file, |index, path| {
            let file = path.display();
            if index.is_revoked(&text) {
                return Err(Error::auth(format!("the host key {} is revoked in {file}", shown())));
            }
            let known: Vec<_> = index.keys_of(&name).collect();
            if known.contains(&text.as_str()) {
                return Ok(());
            }
            let is_new = known.is_empty();
            if is_new {
                index.check_whole(path)?;
            }
            if is_new && accept_new {
                let failed = |error| Error::auth(format!("cannot remember the host key in {file}: {error}"));
                return index.append(path, &name, &text).map_err(failed);
            }
            if is_new {
                return Err(Error::auth(format!(
                    "the host key {} is not in {file} and strict_host_keys is set; add it there, or set \
                     host_key_fingerprint",
                    shown()
                )));
            }
            if accept_changed {
                tracing::warn!("{address}: the host key has changed to {}; ignore_host_keys is set", shown());
                return Ok(());
            }
            Err(Error::auth(format!(
                "the host key has changed, to {}. Someone may be intercepting the connection. If the device \
                 was replaced, forget the old key with: ssh-keygen -R '{name}' -f {}",
                shown(),
                quote(&path.to_string_lossy())
            )))
        })
    }

    /// Remembers the digest of a certificate's key on first use, and refuses any other after that.
    pub fn verify_certificate(&self, address: &Address, digest: &str) -> Result<()> {
        if self.default_file.is_none() {
            return Err(Error::invocation("there is nowhere to remember a certificate's key: set pki_dir"));
        }
        let (name, text) = (host_name(address), format!("{CERTIFICATE_KEY} {digest}"));
        self.with_index(None, |index, path| {
            let file = path.display();
            if index.is_revoked(&text) {
                return Err(Error::auth(format!("the certificate's key {digest} is revoked in {file}")));
            }
            if index.keys_of(&name).any(|known| known == text) {
                return Ok(());
            }
            if index.keys_of(&name).next().is_some() {
                return Err(Error::auth(format!(
                    "the certificate's key has changed, to {text}. Someone may be intercepting the connection. If the \
                     device has a new key, delete the line for {name} from {file}"
                )));
            }
            index.check_whole(path)?;
            let failed = |error| Error::auth(format!("cannot remember the certificate's key in {file}: {error}"));
            index.append(path, &name, &text).map_err(failed)
        })
    }

    /// The first of the files that has a key for this host, or that revokes `key`.
    fn first_to_know<'a>(
        &self,
        files: &'a [PathBuf],
        name: &str,
        key: Option<&String>,
    ) -> Result<Option<&'a Path>> {
        for file in files {
            let knows = |index: &mut Index, path: &Path| {
                if index.keys_of(name).next().is_some() || key.is_some_and(|key| index.is_revoked(key)) {
                    return Ok(true);
                }
                index.check_whole(path).map(|()| false)
            };
            if self.with_index(Some(file), knows)? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    fn with_index<T>(
        &self,
        file: Option<&Path>,
        work: impl FnOnce(&mut Index, &Path) -> Result<T>,
    ) -> Result<T> {
        let Some(path) = file.or(self.default_file.as_deref()) else {
            return Err(Error::invocation(
                "there is nowhere to remember host keys: set pki_dir or known_hosts_file",
            ));
        };
        let mut files = self.files.lock();
        let index = files.entry(path.into()).or_default();
        index
            .refresh(path)
            .map_err(|error| Error::auth(format!("cannot read {}: {error}", path.display())))?;
        work(index, path)
    }
}

fn host_name(Address { host, port }: &Address) -> String {
    if *port == 22 { host.clone() } else { format!("[{host}]:{port}") }
}

/// Tells one version of a file from the next.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl From<fs::Metadata> for Stamp {
    #[cfg(windows)]
    fn from(file: fs::Metadata) -> Self {
        use std::os::windows::fs::MetadataExt;
        Self {
            inode: file.creation_time(),
            size: file.len(),
            changed: (file.last_write_time().cast_signed(), 0),
        }
    }

    #[cfg(unix)]
    fn from(file: fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { inode: file.ino(), size: file.size(), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

/// A key is its type and its Base64, as in the file, so one of a type that we cannot use still counts as known.
#[derive(Default)]
struct Index {
    stamp: Option<Stamp>,
    named: HashMap<String, Vec<String>>,
    /// Hashed names and wildcards, which have to be tried in turn.
    patterns: Vec<(String, String)>,
    revoked: Vec<String>,
    /// The number of the first line that is not text, comments apart.
    damaged_line: Option<usize>,
    lacks_final_newline: bool,
    /// As PowerShell saves what `ssh-keyscan` prints. A line of ours would spoil the file.
    is_utf16: bool,
}

impl Index {
    fn refresh(&mut self, path: &Path) -> io::Result<()> {
        match fs::metadata(path).map(Stamp::from) {
            Ok(stamp) if self.stamp.as_ref() == Some(&stamp) => {}
            Ok(stamp) => {
                let bytes = read_saved(path, MAX_FILE_BYTES)?;
                let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
                let text = match proxyhost_encoding::decode(&bytes) {
                    Err(_) if !is_utf16 => {
                        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
                    }
                    text => text?,
                };
                *self = Self { stamp: Some(stamp), is_utf16, ..Self::parse(&text) };
                if let Some(line) = self.damaged_line {
                    tracing::warn!("Line {line} of {} is damaged, so it takes no new host", path.display());
                }
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                *self = Self::default()
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn parse(text: &str) -> Self {
        let mut index =
            Self { lacks_final_newline: !text.is_empty() && !text.ends_with('\n'), ..Self::default() };
        for (line, number) in text.lines().zip(1..) {
            let words: Vec<_> = line.split_whitespace().collect();
            if let ["@revoked", _, kind, data, ..] = words[..] {
                // Of a damaged key, the start that is left still revokes.
                let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/=".contains(letter);
                let sound = data.split(|letter| !is_base64(letter)).next().unwrap_or_default();
                index.revoked.push(format!("{kind} {sound}"));
            }
            if is_damaged(line, &words) {
                index.damaged_line.get_or_insert(number);
                continue;
            }
            match words[..] {
                // The line was cut short, so its host is known, and no key is right for it.
                [names, kind] if !names.starts_with(['#', '@']) => index.add(names, kind.into()),
                [names, kind, data, ..] if !names.starts_with(['#', '@']) => {
                    index.add(names, format!("{kind} {data}"))
                }
                _ => {}
            }
        }
        index
    }

    fn is_revoked(&self, key: &str) -> bool {
        self.revoked.iter().any(|start| key.starts_with(start))
    }

    /// Fails if a host that seems new may only have lost its line. Any key would then be taken for it.
    fn check_whole(&self, path: &Path) -> Result<()> {
        let Some(line) = self.damaged_line else { return Ok(()) };
        Err(Error::auth(format!(
            "line {line} of {} is damaged, and may have held this host's key; mend or delete that line",
            path.display()
        )))
    }

    fn add(&mut self, names: &str, key: String) {
        if names.contains(['|', '*', '?', '!']) {
            return self.patterns.push((names.into(), key));
        }
        for name in names.split(',') {
            self.named
                .entry(name.to_ascii_lowercase())
                .or_insert_with(|| Vec::with_capacity(1))
                .push(key.clone());
        }
    }

    fn keys_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let by_pattern = self.patterns.iter().filter(|(names, _)| covers(names, name)).map(|(_, key)| key);
        self.named.get(name).into_iter().flatten().chain(by_pattern).map(String::as_str)
    }

    fn append(&mut self, path: &Path, name: &str, key: &str) -> io::Result<()> {
        if self.is_utf16 {
            return Err(io::Error::other("it is UTF-16; save the file as UTF-8"));
        }
        if let Some(dir) = path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        }
        let line = format!("{}{name} {key}\n", if self.lacks_final_newline { "\n" } else { "" });
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        file.write_all(line.as_bytes())?;
        // Any other size means that another process wrote too, and the next lookup has to read the file.
        let expected = self.stamp.take().map_or(0, |stamp| stamp.size) + line.len() as u64;
        self.stamp = Some(Stamp::from(file.metadata()?)).filter(|stamp| stamp.size == expected);
        self.lacks_final_newline = false;
        self.add(name, key.into());
        Ok(())
    }
}

/// A comment may be in any encoding. NULs are what a crash leaves, in place of any number of lines.
fn is_damaged(line: &str, words: &[&str]) -> bool {
    let fields = match words.first() {
        Some(first) if first.starts_with('#') => 0,
        Some(first) if first.starts_with('@') => 4,
        _ => 3,
    };
    line.contains('\0') || words.iter().take(fields).any(|word| word.contains(char::REPLACEMENT_CHARACTER))
}

fn covers(names: &str, name: &str) -> bool {
    if let Some(hashed) = names.strip_prefix("|1|") {
        return hash_matches(hashed, name).is_some();
    }
    let matching =
        |pattern: &&str| WildMatch::new_case_insensitive(pattern.trim_start_matches('!')).matches(name);
    let mut hits = names.split(',').filter(matching).peekable();
    hits.peek().is_some() && hits.all(|pattern| !pattern.starts_with('!'))
}

fn hash_matches(hashed: &str, name: &str) -> Option<()> {
    let (salt, hash) = hashed.split_once('|')?;
    let mac = Hmac::<sha1::Sha1>::new_from_slice(&BASE64.decode(salt).ok()?).ok()?;
    mac.chain_update(name).verify_slice(&BASE64.decode(hash).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it() {
        let text = "SW1,[sw2]:830 t A note\r\n\r\n# sw1 t X\n*.lab,!bad.lab\tt B\n@revoked * t C\n\
                    @cert-authority * t D\nbroken\n";
        let index = Index::parse(text);
        let keys = |name| index.keys_of(name).collect::<Vec<_>>();
        assert_eq!([keys("sw1"), keys("[sw2]:830"), keys("a.lab")], [["t A"], ["t A"], ["t B"]]);
        assert!(keys("sw2").is_empty() && keys("bad.lab").is_empty());
        assert_eq!(index.revoked, ["t C"]);
    }

    #[test]
    fn damage_lifts_no_revocation_and_makes_no_host_new() {
        let index = Index::parse("@revoked * t AAAA old\0\0\n@revoked * t BB\0\0\nsw1 ssh-ed2");
        assert_eq!(["t AAAA", "t BBBB", "t CCCC"].map(|key| index.is_revoked(key)), [true, true, false]);
        assert_eq!(index.keys_of("sw1").count(), 1);
    }

    #[test]
    fn a_file_in_utf_16_is_read_and_never_spoiled() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes: Vec<u8> = "\u{feff}sw1 t A\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(&file, &bytes).unwrap();
        let mut index = Index::default();
        index.refresh(file.path()).unwrap();
        assert_eq!(index.keys_of("sw1").collect::<Vec<_>>(), ["t A"]);
        assert!(index.append(file.path(), "sw2", "t B").is_err());
        assert_eq!(fs::read(&file).unwrap(), bytes);
    }

    #[test]
    fn a_damaged_line_spares_the_hosts_on_other_lines_and_lets_no_new_one_in() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (middle, is_whole) in [
            (&b"# Z\xfcrich"[..], true),
            (b"b t B Z\xfcrich", true),
            (b"b t \xfc", false),
            (b"\0\0\0", false),
        ] {
            fs::write(&file, [b"a t A\n", middle, b"\nc t C\n"].concat()).unwrap();
            let mut index = Index::default();
            index.refresh(file.path()).unwrap();
            assert_eq!(["a", "c"].map(|name| index.keys_of(name).collect::<String>()), ["t A", "t C"]);
            assert_eq!(index.check_whole(file.path()).is_ok(), is_whole);
        }
    }

    #[test]
    fn appending_keeps_an_unfinished_line_and_what_another_process_wrote() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("known_hosts");
        let mut index = Index::default();
        fs::write(&path, "a t A").unwrap();
        index.refresh(&path).unwrap();
        fs::write(&path, "a t A\nb t B").unwrap();
        index.append(&path, "c", "t C").unwrap();
        index.refresh(&path).unwrap();
        assert_eq!(
            ["a", "b", "c"].map(|name| index.keys_of(name).collect::<String>()),
            ["t A", "t B", "t C"]
        );
    }

    #[test]
    fn wildcards_are_those_of_openssh() {
        for (names, name, expected) in [
            ("SW?.*", "sw1.lab.example", true),
            ("sw?", "sw", false),
            ("sw?", "sw12", false),
            ("sw*1", "sw1", true),
            ("*ab", "aab", true),
            ("[sw*]:830", "[sw1]:830", true),
            ("sw[12]*", "sw1", false),
        ] {
            assert_eq!(covers(names, name), expected, "{names} {name}");
        }
    }
}
