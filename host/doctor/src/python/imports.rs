//! Whether a module can be imported in the sandbox, and why not.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::scan::Import;
use crate::files;

const MODULES: &str = include_str!("../../../../plugins/python/modules.txt");
/// They import, for their constants, exceptions and locks.
const HOLLOW: [&str; 3] = ["socket", "threading", "_thread"];
/// Whatever `from` takes out of one of these is a module.
const NAMESPACES: [&str; 6] =
    ["salt", "salt.utils", "salt.proxy", "salt.modules", "salt.states", "salt.grains"];

/// What the sandbox has none of.
pub struct Lack {
    pub what: &'static str,
    pub remedy: &'static str,
    /// Modules that are of no use without it.
    modules: &'static [&'static str],
    /// Functions and classes of modules that do import.
    calls: &'static [&'static str],
}

const LACKS: [Lack; 4] = [
    Lack {
        what: "sockets",
        remedy: "Use requests or salt.utils.http for an API, or a bundled driver such as netmiko, netconf or snmp.",
        modules: &[
            "aiohttp",
            "asyncio",
            "ftplib",
            "grpc",
            "httpx",
            "imaplib",
            "jnpr",
            "napalm",
            "ncclient",
            "netmiko",
            "paramiko",
            "poplib",
            "pyeapi",
            "pysnmp",
            "scp",
            "scrapli",
            "select",
            "selectors",
            "smtplib",
            "socketserver",
            "telnetlib",
            "tornado",
            "wsgiref",
            "zmq",
        ],
        calls: &[
            "socket.socket",
            "socket.socketpair",
            "socket.create_connection",
            "socket.create_server",
            "socket.getaddrinfo",
            "socket.gethostbyname",
            "socket.gethostbyaddr",
        ],
    },
    Lack {
        what: "threads",
        remedy: "Do the work in the function itself, or schedule it.",
        modules: &["concurrent"],
        calls: &["threading.Thread", "threading.Timer", "_thread.start_new_thread"],
    },
    Lack {
        what: "processes",
        remedy: "Call __salt__['cmd.run'], and grant it in plugin_grants.",
        modules: &["multiprocessing", "pexpect", "pty", "subprocess", "webbrowser"],
        calls: &["os.system", "os.popen", "os.fork", "os.execv", "os.execvp", "os.spawnv", "os.posix_spawn"],
    },
    Lack {
        what: "C extensions",
        remedy: "Use the standard library or a pure-Python package, or keep its devices on salt-proxy.",
        modules: &[
            "Crypto",
            "Cryptodome",
            "OpenSSL",
            "cffi",
            "cryptography",
            "ctypes",
            "lxml",
            "numpy",
            "pandas",
            "bz2",
            "curses",
            "dbm",
            "fcntl",
            "grp",
            "lzma",
            "mmap",
            "pwd",
            "resource",
            "syslog",
            "termios",
            "tkinter",
        ],
        calls: &[],
    },
];

/// What a call, named in full, needs that the sandbox lacks.
pub fn lack_of_call(name: &str) -> Option<&'static Lack> {
    LACKS.iter().find(|lack| lack.calls.contains(&name))
}

/// A module that cannot be imported.
pub struct Refusal {
    pub module: String,
    pub problem: String,
    pub remedy: String,
}

pub struct Importer {
    /// The runtime's modules, and the site's own under Salt's names.
    names: HashSet<String>,
    /// The folders of `python_path`.
    packages: Vec<PathBuf>,
}

impl Importer {
    pub fn new(own: impl Iterator<Item = String>, packages: Vec<PathBuf>) -> Self {
        let listed = MODULES.lines().filter_map(|line| line.split('#').next()?.split_whitespace().next());
        Self { names: listed.chain(HOLLOW).chain(NAMESPACES).map(Into::into).chain(own).collect(), packages }
    }

    pub fn has(&self, module: &str) -> bool {
        self.names.contains(module)
    }

    /// The source files that an import in `from` runs. `near` are the site's folders that it searches first.
    pub fn resolve(
        &self,
        import: &Import,
        from: &Path,
        near: &[PathBuf],
    ) -> Result<Vec<PathBuf>, Vec<Refusal>> {
        let module = import.module.trim_start_matches('.');
        let dots = import.module.len() - module.len();
        if dots == 0 && self.has(module) {
            let below = import.names.iter().filter(|name| NAMESPACES.contains(&module) && *name != "*");
            let missing = below.map(|name| format!("{module}.{name}")).filter(|name| !self.has(name));
            let refusals: Vec<_> = missing.map(|name| self.refusal(&name, false)).collect();
            return if refusals.is_empty() { Ok(Vec::new()) } else { Err(refusals) };
        }
        let folders: Vec<&Path> = match dots {
            0 => near.iter().chain(&self.packages).map(PathBuf::as_path).collect(),
            _ => from.ancestors().nth(dots).into_iter().collect(),
        };
        // A package that is no use without sockets is named as that, even if it is there.
        if dots > 0 || lack_of_module(module).is_none() || near.iter().any(|it| sources(it, module).is_some())
        {
            for folder in &folders {
                if let Some(mut found) = sources(folder, module) {
                    let below =
                        import.names.iter().filter_map(|name| sources(folder, &format!("{module}.{name}")));
                    found.extend(below.flatten());
                    return Ok(found);
                }
            }
        }
        Err(vec![self.refusal(&import.module, folders.iter().any(|folder| is_extension(folder, module)))])
    }

    fn refusal(&self, module: &str, is_extension: bool) -> Refusal {
        let top = module.split('.').next().unwrap_or_default();
        let (problem, remedy) = match lack_of_module(module).or(LACKS.last().filter(|_| is_extension)) {
            Some(lack) => (format!("{module} needs {}, and the sandbox has none", lack.what), lack.remedy),
            None if top == "salt" => (
                format!("{module} is a part of Salt that the Python runtime does not have"),
                "Call __salt__ in its place, or copy what you need of it to _utils. See python.md in the manual.",
            ),
            None if self.has(top) => (
                format!("{module} is a part of {top} that the Python runtime does not have"),
                "Do without it. python.md in the manual says what can be imported.",
            ),
            None => (
                format!("There is no module {module}"),
                "If it is a pure-Python package, put it in the folder that python_path names. See python.md in the manual.",
            ),
        };
        Refusal { module: module.into(), problem, remedy: remedy.into() }
    }
}

fn lack_of_module(module: &str) -> Option<&'static Lack> {
    LACKS.iter().find(|lack| lack.modules.contains(&module.split('.').next().unwrap_or_default()))
}

/// The file of a module under a folder, after those of the packages that hold it.
fn sources(folder: &Path, module: &str) -> Option<Vec<PathBuf>> {
    let (mut path, mut found) = (folder.to_owned(), Vec::new());
    for part in module.split('.').filter(|part| !part.is_empty()) {
        path.push(part);
        match [path.join("__init__.py"), path.with_extension("py")].into_iter().find(|it| it.is_file()) {
            // A plain module may make up modules below itself, as `six` does.
            Some(file) if !path.is_dir() => return Some([found, vec![file]].concat()),
            Some(file) => found.push(file),
            None if path.is_dir() => {}
            None => return None,
        }
    }
    Some(found)
}

fn is_extension(folder: &Path, module: &str) -> bool {
    let (package, name) = module.rsplit_once('.').unwrap_or(("", module));
    files::in_folder(&folder.join(package.replace('.', "/"))).iter().any(|file| {
        file.name.split('.').next() == Some(name)
            && [".so", ".pyd"].iter().any(|end| file.name.ends_with(end))
    })
}
