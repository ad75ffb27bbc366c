//! Turns a plugin's bytes into native code, once: off the async threads, and cached by hash.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail};
use sha2::{Digest, Sha256};
use tokio::sync::{Semaphore, oneshot};
use wasmtime::Engine;
use wasmtime::component::Component;

const MAX_BYTES: usize = 128 << 20;
/// Larger code is mapped from its file, so that only the pages in use take memory.
const WORTH_MAPPING: usize = 16 << 20;
const DEADLINE: Duration = Duration::from_secs(600);
/// Compiled code that has not been loaded for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone)]
pub struct Compiler {
    cache: Option<PathBuf>,
    /// Two, so that one slow plugin does not hold up the rest.
    turns: Arc<Semaphore>,
    /// A running host's jobs come before the compiler. A single command has nothing to do but wait for it.
    gives_way: bool,
}

impl Compiler {
    /// Without a usable folder it still works, and compiles at every start.
    pub fn new(folder: Option<PathBuf>, gives_way: bool) -> Self {
        let cache = folder.filter(|folder| {
            let warn = |error: &io::Error| {
                tracing::warn!("compiled plugins will not be cached in {}: {error}", folder.display());
            };
            make_private(folder).inspect_err(warn).is_ok()
        });
        Self { cache, turns: Arc::new(Semaphore::new(2)), gives_way }
    }

    pub async fn compile(&self, engine: &Engine, bytes: Arc<[u8]>) -> Result<Component> {
        let (engine, compiler) = (engine.clone(), self.clone());
        let work = async {
            let turn = self.turns.clone().acquire_owned().await?;
            let (done, result) = oneshot::channel();
            // Not Tokio's blocking pool: a thread cannot get its priority back.
            proxyhost_os::thread::spawn("wasm-compile", 16 << 20, move || {
                _ = done.send(compiler.load_or_compile(&engine, &bytes));
                drop(turn);
                proxyhost_os::memory::give_back();
            })?;
            result.await.context("the compiler failed on it")?
        };
        let late = |_| anyhow!("it did not compile within {} seconds", DEADLINE.as_secs());
        tokio::time::timeout(DEADLINE, work).await.map_err(late)?
    }

    fn load_or_compile(&self, engine: &Engine, bytes: &[u8]) -> Result<Component> {
        let cache = self.cache.as_deref();
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let name = format!("{}-{:016x}.v1", hex::encode(Sha256::digest(bytes)), settings.finish());
        if let Some(component) = cache.and_then(|folder| read_cached(engine, &folder.join(&name))) {
            return Ok(component);
        }
        if self.gives_way {
            proxyhost_os::thread::Id::current().lower_priority();
        }
        // An engine keeps its compiler's working memory for good, so another one compiles.
        let code = Engine::new(engine.config())?
            .precompile_component(bytes)
            .map_err(|error| anyhow!("it is not a valid WebAssembly component: {}", error.root_cause()))?;
        #[allow(unsafe_code)]
        // SAFETY: this is the compiler's output, for the same settings.
        let component = unsafe { Component::deserialize(engine, &code) }?;
        let Some(folder) = cache else { return Ok(component) };
        if let Err(error) = write_cached(&code, folder, &name) {
            tracing::warn!("a compiled plugin could not be cached in {}: {error:#}", folder.display());
        }
        Ok(component)
    }
}

/// Names the usual ways in which a file is not a component, as the compiler's own errors do not.
pub fn check_shape(bytes: &[u8]) -> Result<()> {
    const CUT: &str = "it is truncated";
    let mut rest = match bytes {
        [] => bail!("it is empty"),
        _ if bytes.len() > MAX_BYTES => bail!("it is larger than {} MiB", MAX_BYTES >> 20),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
            bail!("it is a core WebAssembly module, not a component; build it with `proxyhost plugin build`")
        }
        [0, b'a', b's', b'm', _, _, _, _, rest @ ..] => rest,
        _ if bytes.starts_with(b"\0asm") || b"\0asm".starts_with(bytes) => bail!(CUT),
        _ => bail!("it is not a WebAssembly component"),
    };
    // Each section is an id, a length in LEB128, and that many bytes.
    while let [_, after_id @ ..] = rest {
        let width = 1 + after_id.iter().take(5).position(|byte| byte & 0x80 == 0).context(CUT)?;
        let (digits, content) = after_id.split_at(width);
        let length = digits.iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
        rest = content.get(length..).context(CUT)?;
    }
    Ok(())
}

/// A cached file is the code followed by its SHA-256. Anything wrong with it only costs a compilation.
#[allow(unsafe_code)]
fn read_cached(engine: &Engine, path: &Path) -> Option<Component> {
    let stored = proxyhost_os::fs::read_saved(path, 1 << 30).ok()?;
    let (code, sum) = stored.split_last_chunk::<32>()?;
    if Sha256::digest(code)[..] != sum[..] {
        return None;
    }
    _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    // SAFETY: this is the compiler's output, undamaged, from a folder that only this user can write.
    // A file there is replaced or removed, and never changed, so it may be mapped.
    let mapped =
        (code.len() > WORTH_MAPPING).then(|| unsafe { Component::deserialize_file(engine, path) }.ok());
    // SAFETY: as above. A folder that is mounted `noexec` cannot be mapped from.
    mapped.flatten().or_else(|| unsafe { Component::deserialize(engine, code) }.ok())
}

fn write_cached(code: &[u8], folder: &Path, name: &str) -> Result<()> {
    // The folder may have been cleared since the start.
    make_private(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(code)?;
    file.write_all(&Sha256::digest(code))?;
    file.persist(folder.join(name))?;
    for entry in fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().and_then(|meta| meta.modified()).ok().and_then(|at| at.elapsed().ok());
        if entry.path().extension().is_some_and(|ending| ending == "v1") && age > Some(KEPT_FOR) {
            _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

/// Loading cached code is running it, so nobody else may have been able to put a file there.
#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let meta = fs::metadata(folder)?;
    if meta.uid() != nix::unistd::geteuid().as_raw() || meta.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write to it; remove it, and it will be made anew"));
    }
    Ok(())
}

#[cfg(not(unix))]
fn make_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    #[test]
    fn each_kind_of_wrong_file_is_named() {
        let why =
            |bytes: &[u8]| check_shape(bytes).map_err(|error| error.to_string()).err().unwrap_or_default();
        assert_eq!(why(b""), "it is empty");
        assert_eq!(why(b"def init(opts): pass"), "it is not a WebAssembly component");
        assert!(why(b"\0asm\x01\0\0\0").contains("core WebAssembly module"));
        for (_, bytes) in crate::bundled() {
            assert_eq!(why(bytes), "");
            for cut in [2, 6, 9, bytes.len() / 2, bytes.len() - 1] {
                assert_eq!(why(&bytes[..cut]), "it is truncated", "cut at {cut}");
            }
        }
    }

    #[test]
    fn no_garbled_file_panics_the_check() {
        use rand::{RngExt, SeedableRng};
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        let accepted = (0..5_000).filter(|round| {
            let tail = (0..round % 12).map(|_| random.random::<u8>());
            check_shape(&EMPTY_COMPONENT.iter().copied().chain(tail).collect::<Vec<_>>()).is_ok()
        });
        assert!(accepted.count() < 1_000);
    }

    #[test]
    fn a_damaged_cache_entry_is_replaced() -> Result<()> {
        let (engine, folder) = (crate::engine::engine()?, tempfile::tempdir()?);
        let compiler = Compiler::new(Some(folder.path().into()), false);
        compiler.load_or_compile(&engine, EMPTY_COMPONENT)?;
        let path = fs::read_dir(folder.path())?.next().context("nothing was cached")??.path();
        let mut stored = fs::read(&path)?;
        assert!(read_cached(&engine, &path).is_some());
        stored[200] ^= 1;
        fs::write(&path, stored)?;
        assert!(read_cached(&engine, &path).is_none());
        compiler.load_or_compile(&engine, EMPTY_COMPONENT)?;
        assert!(read_cached(&engine, &path).is_some());
        Ok(())
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn only_a_compiler_that_gives_way_lowers_its_priority() -> Result<()> {
        let niceness = || -> Result<i32> {
            let stat = fs::read_to_string("/proc/thread-self/stat")?;
            let fields = stat.rsplit_once(") ").context("no thread name")?.1;
            Ok(fields.split(' ').nth(16).context("too few fields")?.parse()?)
        };
        let (engine, before) = (crate::engine::engine()?, niceness()?);
        for (gives_way, expected) in [(false, before), (true, 19.min(before + 10))] {
            let compile = || {
                Compiler::new(None, gives_way).load_or_compile(&engine, EMPTY_COMPONENT)?;
                niceness()
            };
            assert_eq!(std::thread::scope(|scope| scope.spawn(compile).join()).unwrap()?, expected);
        }
        Ok(())
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_others_can_write_is_not_used() -> Result<()> {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir()?;
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777))?;
        assert!(Compiler::new(Some(folder.path().into()), false).cache.is_none());
        Ok(())
    }
}
