//! The site's Python modules: which of them run, what they import and call, and what they define.

mod imports;
mod lex;
mod reads;
mod scan;
mod tags;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proxyhost_core::PYTHON_RUNTIME;
use proxyhost_types::Kind;
use proxyhost_wasm::ALL_PYTHON;

use self::imports::{Importer, Refusal};
use self::scan::{Scan, When};
use crate::Survey;
use crate::config::Site;
use crate::files::{self, File};
use crate::grants::{Read, Secrets};
use crate::known::{Function, Known, Provider};
use crate::report::{Level, Report};
use crate::templates::Index;

/// The folders whose Python runs, after their underscore.
const RUN: [&str; 5] = ["proxy", "modules", "states", "grains", "utils"];
/// Those that only a minion loads.
const MINIONS: [&str; 3] = ["beacons", "executors", "matchers"];
/// Those that a master loads too. Any other folder is the master's alone.
const SHARED: [&str; 6] = ["engines", "log_handlers", "renderers", "returners", "sdb", "serializers"];

struct Module<'a> {
    file: &'a File,
    form: &'a str,
    /// Its dotted path in its folder.
    name: String,
    /// That folder.
    folder: PathBuf,
    scan: Scan,
}

pub fn read(site: &Site, plugins_dir: &Path, served: &[File], known: &mut Known, survey: &mut Survey) {
    let beside = RUN.map(|form| (files::in_folder(&plugins_dir.join(format!("_{form}"))), Some(form)));
    let dropped: Vec<_> = [(files::in_folder(plugins_dir), None)].into_iter().chain(beside).collect();
    let dropped =
        dropped.iter().flat_map(|(files, form)| files.iter().map(|file| (file, *form, &*file.name)));
    let mut modules = Vec::new();
    let synced = served.iter().filter_map(|file| file.form().map(|(form, rest)| (file, Some(form), rest)));
    for (file, form, rest) in dropped.chain(synced) {
        let Some(path) = rest.strip_suffix(".py") else { continue };
        let name = path.trim_end_matches("/__init__").replace('/', ".");
        if let Some(form) = form.filter(|form| !RUN.contains(form)) {
            report_form(file, form, &name, served, &mut survey.report);
        } else if let Some(scan) = scan_file(file, &mut survey.report) {
            let folder = file.path.ancestors().nth(rest.split('/').count()).unwrap_or(plugins_dir).into();
            let defines = |wanted| scan.functions.iter().any(|name| name == wanted);
            let is_driver = scan.has_proxyenabled && defines("init") && defines("shutdown");
            let form = form.unwrap_or(if is_driver { "proxy" } else { "modules" });
            modules.push(Module { file, form, name, folder, scan });
        }
    }
    if let Some(first) = modules.first()
        && !plugins_dir.join(PYTHON_RUNTIME).exists()
    {
        let problem = "Python modules run only where the Python runtime has been set up";
        let remedy = "Run `proxyhost plugin setup-python` once on each proxy's machine.";
        survey.report.add(Level::Warning, &first.file.at(None), ("python", ""), problem, remedy);
    }
    let own = modules.iter().map(|module| format!("salt.{}.{}", module.form, module.name));
    let importer = Importer::new(own, site.python_path.clone());
    check_imports(&modules, &importer, &mut survey.report);
    let (secrets, index) = (Secrets::new(&site.opts, &survey.pillar), Index::new(served));
    for module in &modules {
        check_reads(module, &secrets, &mut survey.report);
        check_templates(module, served, &index, &secrets, &mut survey.report);
    }
    for module in &modules {
        check_calls(module, &mut survey.report);
        note_lookups(module, &modules, &importer, survey);
        if let Some(provider) = provider(module) {
            known.add(provider);
        }
    }
}

fn report_form(file: &File, form: &str, name: &str, served: &[File], report: &mut Report) {
    let twin = file.path.with_extension("wasm");
    let (level, remedy) = match form {
        _ if served.iter().any(|other| other.path == twin) => return,
        // Whatever uses one is reported by its name.
        "beacons" | "engines" => {
            (Level::Warning, "If a proxy needs it, write it as a WASM plugin, and put that beside it.")
        }
        _ if MINIONS.contains(&form) => {
            (Level::Blocker, "Write it as a WASM plugin, and put that beside it.")
        }
        _ if SHARED.contains(&form) => {
            (Level::Warning, "The master still loads it. Proxies must do without it.")
        }
        _ => return,
    };
    report.add(level, &file.at(None), ("python", name), format!("Python in _{form} does not run"), remedy);
}

fn scan_file(file: &File, report: &mut Report) -> Option<Scan> {
    let scanned = scan::scan(&file.decoded(report, decode)?);
    let problem = "A string or a bracket is never closed";
    scanned
        .map_err(|line| {
            report.add(Level::Blocker, &file.at(line), ("syntax", ""), problem, "Correct the file.")
        })
        .ok()
}

/// Python reads no UTF-16. It reads a code page if the first two lines name one, and only the ASCII matters here.
fn decode(bytes: &[u8]) -> Result<String> {
    ensure!(!bytes.contains(&0), "it has NUL bytes, as UTF-16 does, and Python refuses those");
    let lossy = String::from_utf8_lossy(bytes);
    let is_named = lossy.lines().take(2).any(|line| line.starts_with('#') && line.contains("coding"));
    proxyhost_format::text::decode(if is_named { lossy.as_bytes() } else { bytes })
}

/// Follows imports into `python_path`, where only those count that a package makes as it loads.
fn check_imports(modules: &[Module], importer: &Importer, report: &mut Report) {
    let utils: BTreeSet<_> = modules.iter().filter(|it| it.form == "utils").map(|it| &it.folder).collect();
    let mut seen: HashSet<_> = modules.iter().map(|module| module.file.path.clone()).collect();
    let mut waiting = Vec::new();
    for Module { file, folder, scan, .. } in modules {
        let near: Vec<_> = [folder].into_iter().chain(utils.iter().copied()).cloned().collect();
        let mut failed = HashSet::new();
        for import in &scan.imports {
            if import.fallback.is_some_and(|attempt| !failed.contains(&attempt)) {
                continue;
            }
            match importer.resolve(import, &file.path, &near) {
                Ok(sources) => waiting.extend(sources.into_iter().map(|path| (path, import.when))),
                Err(refusals) => {
                    failed.extend(import.attempt);
                    report_refusals(file, import.line, import.when, refusals, report);
                }
            }
        }
    }
    // A file is read once, so the surest way to it comes first.
    waiting.sort_by_key(|(_, when)| std::cmp::Reverse(*when));
    while let Some((path, when)) = waiting.pop() {
        let file = File { path, name: String::new() };
        if !seen.insert(file.path.clone()) {
            continue;
        }
        let Some(scan) = scan_file(&file, report) else {
            continue;
        };
        for import in scan.imports.iter().filter(|import| import.when == When::Loaded) {
            match importer.resolve(import, &file.path, &[]) {
                Ok(sources) => waiting.extend(sources.into_iter().map(|path| (path, when))),
                Err(refusals) => report_refusals(&file, import.line, when, refusals, report),
            }
        }
    }
}

fn level(when: When) -> Level {
    if when <= When::Called { Level::Blocker } else { Level::Warning }
}

fn report_refusals(file: &File, line: usize, when: When, refusals: Vec<Refusal>, report: &mut Report) {
    let outcome = match when {
        When::Loaded | When::Never => "",
        When::Called => "; a function imports it",
        When::Perhaps => "; it may not be imported",
        When::Tried => "; the ImportError is caught",
    };
    for Refusal { module, problem, remedy } in refusals {
        report.add(level(when), &file.at(line), ("import", &module), problem + outcome, remedy);
    }
}

fn check_calls(module: &Module, report: &mut Report) {
    for (line, name) in &module.scan.mentions {
        if let Some(lack) = imports::lack_of_call(name) {
            let problem = format!("{name} needs {}, and the sandbox has none", lack.what);
            report.add(Level::Blocker, &module.file.at(*line), ("python", name), problem, lack.remedy);
        }
    }
}

fn check_reads(module: &Module, secrets: &Secrets, report: &mut Report) {
    let (plugin, texts) = (module.grantee(), &module.scan.texts);
    for (line, steps) in &module.scan.reads {
        secrets.check(&Read { place: module.file.at(*line), plugin, steps, texts, is_sure: true }, report);
    }
}

/// Any file that a module names may be a template that it renders, and so may those that this includes.
fn check_templates(module: &Module, served: &[File], index: &Index, secrets: &Secrets, report: &mut Report) {
    let mut waiting: Vec<_> = module.scan.urls.iter().flat_map(|url| index.find(module.file, url)).collect();
    let (mut seen, plugin) = (HashSet::new(), module.grantee());
    while let Some(at) = waiting.pop() {
        if !seen.insert(at) {
            continue;
        }
        let file = &served[at];
        // It may be a firmware image, and then it is no fault that it is not text.
        let Some(text) = file.text(&mut Report::default()) else { continue };
        let tags = tags::scan(&text);
        waiting.extend(tags.files.iter().flat_map(|name| index.find(file, name)));
        for (line, steps) in &tags.reads {
            secrets.check(
                &Read { place: file.at(*line), plugin, steps, texts: &tags.texts, is_sure: false },
                report,
            );
        }
    }
}

fn note_lookups(module: &Module, all: &[Module], importer: &Importer, survey: &mut Survey) {
    for (line, loader, name) in &module.scan.lookups {
        let place = module.file.at(*line);
        let owner = name.split('.').next().unwrap_or_default();
        let is_own = |form| all.iter().any(|it| it.form == form && it.names().contains(&owner));
        match *loader {
            "__salt__" => {
                if let Some(used) = survey.uses(place, &Kind::Module, name, Level::Blocker) {
                    // A helper runs with the grants of whichever module calls it.
                    used.caller = (module.form != "utils").then(|| module.name.clone());
                }
            }
            "__states__" => _ = survey.uses(place, &Kind::State, name, Level::Blocker),
            // The host answers these for any driver.
            "__proxy__" if name.ends_with(".ping") || name.ends_with(".grains") => {}
            "__proxy__" => _ = survey.uses(place, &Kind::Proxy, name, Level::Blocker),
            _ if is_own("utils") || importer.has(&format!("salt.utils.{owner}")) => {}
            _ => {
                let problem = format!("__utils__ has no {name}");
                let remedy = "Copy what you need of Salt's module to _utils. See python.md in the manual.";
                survey.report.add(Level::Blocker, &place, ("function", name), problem, remedy);
            }
        }
    }
}

impl Module<'_> {
    /// The name that its grants go under. A helper runs with those of whichever module calls it.
    fn grantee(&self) -> &str {
        if self.form == "utils" { ALL_PYTHON } else { self.name.split('.').next().unwrap_or_default() }
    }

    /// What it may answer to.
    fn names(&self) -> Vec<&str> {
        let Scan { virtual_names, virtual_aliases, .. } = &self.scan;
        let stem = virtual_names.is_empty().then_some(&self.name);
        stem.into_iter().chain(virtual_names).chain(virtual_aliases).map(String::as_str).collect()
    }
}

fn provider(module: &Module) -> Option<Provider> {
    let kind = match module.form {
        "proxy" => Kind::Proxy,
        "modules" => Kind::Module,
        "states" => Kind::State,
        _ => return None,
    };
    let is_driver = kind == Kind::Proxy;
    let mut provider = Provider { name: module.name.clone(), is_driver, ..Provider::default() };
    for owner in module.names() {
        for name in &module.scan.functions {
            let name = if is_driver { name.clone() } else { format!("{owner}.{name}") };
            provider.functions.insert((kind.clone(), name), Function { signature: None, open: true });
        }
        if is_driver {
            provider.proxytypes.push(owner.into());
        }
    }
    Some(provider)
}
