//! The operator's folder of templates.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use proxyhost_types::{Error, Result};

use crate::Budget;

const MAX_FILE_BYTES: u64 = 1 << 20;
const EXTENSIONS: [&str; 4] = ["textfsm", "template", "tpl", "fsm"];
/// Folders whose subfolders are those of a Python, which may have the package ntc-templates.
const PYTHONS: [&str; 4] = ["/opt/saltstack/salt", "/opt/saltstack/salt/lib", "/usr/local/lib", "/usr/lib"];

/// Where in the folder of plugins `proxyhost plugin setup-textfsm` puts ntc-templates.
pub const INSTALLED: &str = "ntc-templates";

pub struct Folder(PathBuf);

impl Folder {
    /// The folder in `setting`, or else in `NET_TEXTFSM`, or else that of an installed ntc-templates.
    ///
    /// Nothing is remembered, so a running host notices an installation.
    pub fn find(setting: Option<String>, plugins_dir: Option<&Path>) -> Result<Self> {
        let named = match setting {
            Some(path) => Some(("textfsm_path", path)),
            None => match std::env::var("NET_TEXTFSM") {
                Ok(path) if !path.is_empty() => Some(("NET_TEXTFSM", path)),
                _ => None,
            },
        };
        if let Some((source, path)) = named {
            let path = expand_home(&path);
            if !path.is_dir() {
                return Err(Error::invocation(format!("{source}: {} is not a folder", path.display())));
            }
            return Ok(Self::indexed(&path).unwrap_or(Self(path)));
        }
        let mut places = Vec::from_iter(plugins_dir.map(|folder| folder.join(INSTALLED)));
        places.extend(python_sites());
        places.push(expand_home("~/ntc-templates"));
        places.iter().find_map(|place| Self::indexed(place)).ok_or_else(|| none_installed(plugins_dir))
    }

    fn indexed(path: &Path) -> Option<Self> {
        let places = ["", "templates", "ntc_templates/templates"].map(|sub| path.join(sub));
        places.into_iter().find(|place| place.join("index").is_file()).map(Self)
    }

    /// The names and texts of the templates that the index gives for a command.
    pub fn choose(&self, platform: &str, command: &str, budget: &Budget) -> Result<Vec<(String, String)>> {
        let names = super::choose(&self.read("index")?, platform, command, budget)?;
        names.into_iter().map(|name| self.read(&name).map(|text| (name, text))).collect()
    }

    /// One template, by its name or its full path. The caller is not trusted, so no other file is opened.
    pub fn template(&self, path: &str) -> Result<(String, String)> {
        let path = expand_home(path);
        let inside = path.parent().is_some_and(|parent| parent == self.0 || parent == Path::new(""));
        let fitting = path.extension().is_some_and(|found| EXTENSIONS.iter().any(|it| found == *it));
        match path.file_name().and_then(|name| name.to_str()) {
            Some(name) if inside && fitting => Ok((name.to_owned(), self.read(name)?)),
            _ => Err(Error::denied(format!(
                "a template must be a .{} file in {}, the folder that textfsm_path sets",
                EXTENSIONS.join(" or ."),
                self.0.display()
            ))),
        }
    }

    /// Any file of the folder, for a caller that has checked its name.
    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.0.join(name);
        let read = || {
            // Opening a pipe would hold a thread for ever.
            if !fs::metadata(&path).map(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)? {
                return Err(io::Error::other("it is not a regular file of 1 MiB at most"));
            }
            let mut bytes = Vec::new();
            File::open(&path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            Ok(proxyhost_encoding::decode(&bytes)?)
        };
        read().map_err(|error| Error::execution(format!("cannot read {}: {error}", path.display())))
    }
}

fn none_installed(plugins_dir: Option<&Path>) -> Error {
    let mut command = "proxyhost plugin setup-textfsm".to_owned();
    if let Some(folder) = plugins_dir.map(Path::to_string_lossy) {
        command += &format!(" --plugins-dir {}", shlex::try_quote(&folder).unwrap_or_default());
    }
    Error::invocation(format!(
        "there are no TextFSM templates: run `{command}` on the proxy's machine, or set textfsm_path to the folder \
         of their index"
    ))
}

/// The folders where an installed Python may keep its packages.
fn python_sites() -> Vec<PathBuf> {
    let mut sites = Vec::new();
    for parent in PYTHONS {
        let Ok(entries) = fs::read_dir(parent) else { continue };
        for entry in entries.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("python3") || name.starts_with("extras-") {
                sites.extend(["", "site-packages", "dist-packages"].map(|sub| entry.path().join(sub)));
            }
        }
    }
    sites
}

fn expand_home(path: &str) -> PathBuf {
    shellexpand::tilde(path).into_owned().into()
}
