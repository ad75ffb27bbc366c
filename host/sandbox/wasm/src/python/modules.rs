//! Finds the source behind an `import`: among the site's files, or in `python_path`.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use proxyhost_core::{Form, MAX_PYTHON_BYTES, Python, PythonFile};
use proxyhost_types::{Error, Result, Value, map};

use crate::trust::Trust;

/// Where Salt's loader puts a site's modules.
const LOADED: &str = "salt.loaded.ext.";
const MOST_KEPT_BYTES: usize = 64 << 20;

/// What one plugin may import.
pub struct Modules {
    pub name: String,
    /// The plugin's own file comes first. Each has the reason why it is not trusted, if there is one.
    files: Vec<(PythonFile, Option<String>)>,
    path: Vec<PathBuf>,
    /// What was compiled as the plugin loaded, so that no instance has to do it again.
    kept: Mutex<HashMap<String, Arc<Module>>>,
}

#[derive(Clone, Default)]
struct Module {
    /// Nothing for a package that is only a folder.
    file: Option<String>,
    source: Arc<[u8]>,
    code: Option<Vec<u8>>,
    is_package: bool,
    is_site: bool,
}

impl Module {
    fn folder() -> Self {
        Self { is_package: true, ..Self::default() }
    }
}

impl Modules {
    pub fn new(name: &str, python: &Python, path: Vec<PathBuf>, trust: &Trust) -> anyhow::Result<Self> {
        let check = |file: &PythonFile| trust.check(&file.bytes, file.signature.as_deref());
        check(python.files.first().context("it has no source")?)?;
        let files =
            python.files.iter().map(|file| (file.clone(), check(file).err().map(|why| why.to_string())));
        Ok(Self { name: name.to_owned(), files: files.collect(), path, kept: Mutex::default() })
    }

    /// The folder that the plugin's file came from, if it has one.
    pub fn form(&self) -> Option<Form> {
        self.files.first()?.0.form
    }

    /// The name by which the plugin's own file is imported.
    pub fn own(&self) -> String {
        format!("{LOADED}{}.{}", self.form().unwrap_or(Form::Modules), self.name)
    }

    pub fn utils(&self) -> Value {
        let utils = self.files.iter().filter(|(file, _)| file.form == Some(Form::Utils));
        let names = utils.map(|(file, _)| file.name.strip_suffix(".__init__").unwrap_or(&file.name));
        names.filter(|name| !name.contains('.')).collect()
    }

    pub fn find(&self, name: &str) -> Result<Value> {
        let Some(module) = self.module(name)? else { return Ok(Value::Nil) };
        let mut found = map! { "package" => module.is_package, "site" => module.is_site };
        found.extend(module.file.as_ref().map(|file| ("file", file)));
        found.extend(module.code.clone().map(|code| ("code", Value::Bytes(code))));
        Ok(found.into())
    }

    pub fn source(&self, name: &str) -> Result<Value> {
        Ok(self.module(name)?.map(|module| Value::Bytes(module.source.to_vec())).unwrap_or_default())
    }

    pub fn keep(&self, name: &str, code: Vec<u8>) -> Result<()> {
        let Some(module) = self.module(name)? else { return Ok(()) };
        let mut kept = self.kept.lock();
        let size = |module: &Arc<Module>| module.source.len() + module.code.as_ref().map_or(0, Vec::len);
        if kept.values().map(size).sum::<usize>() + code.len() <= MOST_KEPT_BYTES {
            kept.insert(name.to_owned(), Arc::new(Module { code: Some(code), ..Module::clone(&module) }));
        }
        Ok(())
    }

    fn module(&self, name: &str) -> Result<Option<Arc<Module>>> {
        if let Some(kept) = self.kept.lock().get(name) {
            return Ok(Some(kept.clone()));
        }
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if !name.split('.').all(is_word) {
            return Ok(None);
        }
        let Some(within_salt) = name.strip_prefix(LOADED).or(name.strip_prefix("salt.")) else {
            return Ok(self.bare(name)?.map(Arc::new));
        };
        let Some((form, rest)) = within_salt.split_once('.') else { return Ok(None) };
        Ok(self.of_site(form, rest)?.map(Arc::new))
    }

    /// As under Salt, an installed package comes before a file of the same name, and no module imports itself.
    fn bare(&self, name: &str) -> Result<Option<Module>> {
        for folder in &self.path {
            if let Some(module) = installed(folder, name)? {
                return Ok(Some(module));
            }
        }
        if name != self.name
            && let Some(beside) = self.of_site(self.form().map_or("", Form::as_str), name)?
        {
            return Ok(Some(beside));
        }
        self.of_site("utils", name)
    }

    fn of_site(&self, form: &str, name: &str) -> Result<Option<Module>> {
        let is_of_form = |file: &PythonFile| match file.form {
            Some(own) => own.as_str() == form,
            // A loose file is found by its neighbours, and among the execution modules.
            None => form.is_empty() || form == Form::Modules.as_str(),
        };
        let files = || self.files.iter().filter(|(file, _)| is_of_form(file));
        let (package, inside) = (format!("{name}.__init__"), format!("{name}."));
        let Some((file, distrust)) = files().find(|(file, _)| file.name == name || file.name == package)
        else {
            let is_folder = files().any(|(file, _)| file.name.starts_with(&inside));
            return Ok(if is_folder { Some(Module::folder()) } else { None });
        };
        if let Some(why) = distrust {
            return Err(Error::denied(format!("{}: {why}", file.place)));
        }
        let (place, source) = (Some(file.place.clone()), file.bytes.clone());
        Ok(Some(Module { file: place, source, code: None, is_package: file.name == package, is_site: true }))
    }
}

fn installed(root: &Path, name: &str) -> Result<Option<Module>> {
    let base = root.join(name.replace('.', "/"));
    for (path, is_package) in [(base.join("__init__.py"), true), (base.with_added_extension("py"), false)] {
        let Ok(file) = fs::File::open(&path) else { continue };
        let (place, mut source) = (path.display().to_string(), Vec::new());
        let read = file.take(MAX_PYTHON_BYTES + 1).read_to_end(&mut source);
        if read.map_err(|error| Error::denied(format!("cannot read {place}: {error}")))? as u64
            > MAX_PYTHON_BYTES
        {
            return Err(Error::denied(format!("{place} is larger than {} MiB", MAX_PYTHON_BYTES >> 20)));
        }
        return Ok(Some(Module {
            file: Some(place),
            source: source.into(),
            is_package,
            ..Module::default()
        }));
    }
    let start = format!("{}.", name.rsplit('.').next().unwrap_or_default());
    let is_native =
        |file: &str| file.starts_with(&start) && [".so", ".pyd"].iter().any(|end| file.ends_with(end));
    let mut beside = fs::read_dir(base.parent().unwrap_or(root)).into_iter().flatten().flatten();
    if beside.any(|entry| is_native(&entry.file_name().to_string_lossy())) {
        return Err(Error::denied(format!("{name} is a C extension, which cannot run in the sandbox")));
    }
    Ok(if base.is_dir() { Some(Module::folder()) } else { None })
}
