//! The proxy's config, which the host's own checks judge, and what the master's says about it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proxyhost_core::Builtin;
use proxyhost_core::opts::{self, Layout};
use proxyhost_format::config;
use proxyhost_options as opt;
use proxyhost_render::Template;
use proxyhost_types::{FromValue, Map, Value, map};

use crate::files::{self, File};
use crate::report::{Level, Place, Report};
use crate::sketch::{self, Node};
use crate::{Request, Survey, settings};

const STOPS: &str = "Change it: proxyhost does not start with it.";

pub struct Site {
    /// The proxy's config, less what the host would refuse.
    pub opts: Map,
    /// The options with which pillar is rendered, if the master does that.
    pub master: Option<Map>,
    pub file_roots: Vec<PathBuf>,
    pub pillar_roots: Vec<PathBuf>,
    pub python_path: Vec<PathBuf>,
}

/// One daemon's files.
#[derive(Default)]
struct Config {
    opts: Map,
    sketches: Vec<(PathBuf, Node)>,
    exists: bool,
}

impl Config {
    fn read(dir: &Path, daemon: &str, report: &mut Report) -> Self {
        match config::read_named(dir, daemon) {
            Ok((opts, paths)) => Self::new(opts, paths, report),
            Err(error) => {
                unreadable(&error, &dir.join(daemon), report);
                Self { exists: true, ..Self::default() }
            }
        }
    }

    fn new(opts: Map, paths: Vec<PathBuf>, report: &mut Report) -> Self {
        let sketch = |path: PathBuf| {
            let text = File { path: path.clone(), name: String::new() }.text(report)?;
            Some((path, sketch::of_text(&text)))
        };
        Self { opts, exists: !paths.is_empty(), sketches: paths.into_iter().filter_map(sketch).collect() }
    }

    /// Where a key is set last, which is the setting that counts.
    fn place(&self, key: &str) -> Place {
        let mut files = self.sketches.iter().rev();
        let found = files.find_map(|(path, root)| Some(Place::new(path, root.all(key).last()?.line)));
        found.unwrap_or_else(|| Place::new(self.sketches.first().map_or("".as_ref(), |it| &it.0), None))
    }

    fn is_on(&self, key: &str) -> bool {
        self.opts.get(key).is_some_and(Value::is_truthy)
    }

    fn roots(&self, option: opt::Opt<Map>, report: &mut Report) -> Vec<PathBuf> {
        let (key, environments) = (option.name, option.get(&self.opts));
        let mut roots = Vec::new();
        for root in
            environments.values().filter_map(|it| Vec::<String>::from_value(it.clone()).ok()).flatten()
        {
            let found = files::expand(&root);
            if found.is_empty() && self.opts.contains(key) {
                let (problem, remedy) = (format!("{root} is not a folder here"), "Run doctor where it is.");
                report.add(Level::Warning, &self.place(key), ("config", key), problem, remedy);
            }
            roots.extend(found);
        }
        roots
    }

    /// Reports and removes each option that would stop the host.
    fn drop_refused(&mut self, dir: &Path, base: &Map, report: &mut Report) {
        let whole = opts::laid_over(base, &self.opts);
        let functions =
            Vec::from_iter(proxyhost_builtins::all().into_iter().chain(proxyhost_states::functions()));
        let states = proxyhost_states::states();
        let mut faults = opt::faults(&self.opts, &whole);
        faults.extend(opt::function_faults(
            &self.opts,
            &whole,
            &Builtin::names(&functions),
            &Builtin::names(&states),
        ));
        for opt::Fault { key, problem, remedy } in faults {
            let remedy = if remedy.is_empty() { STOPS } else { &remedy };
            report.add(Level::Blocker, &self.place(&key), ("config", &key), problem, remedy);
            self.opts.remove(&key);
        }
        self.drop_unusable(dir, base, report);
    }

    /// What is left is judged by the parts of the host that read it. They judge a config as a whole, so a faulty
    /// option is found by building the config up again, one option at a time.
    fn drop_unusable(&mut self, dir: &Path, base: &Map, report: &mut Report) {
        let judge = |opts: &Map| check(opts::laid_over(base, opts), dir);
        let Err(error) = judge(&self.opts) else { return };
        let waiting = std::mem::take(&mut self.opts);
        if judge(&self.opts).is_err() {
            report.add(Level::Blocker, &self.place(""), ("config", ""), format!("{error:#}"), STOPS);
            return;
        }
        for (key, error) in admit(waiting, &mut self.opts, judge) {
            report.add(Level::Blocker, &self.place(&key), ("config", &key), format!("{error:#}"), STOPS);
        }
    }

    fn check_keys(&self, survey: &mut Survey) {
        for (path, root) in &self.sketches {
            settings::read(path, root, Level::Blocker, survey);
        }
        for (key, value) in self.opts.iter() {
            let key = key.to_string();
            if let Some(remedy) = opt::no_effect(&key, value) {
                let problem = format!("{key} has no effect");
                survey.report.add(Level::Warning, &self.place(&key), ("config", &key), problem, remedy);
            }
        }
    }

    /// A pipeline that cannot run is reported here once, and not for each file.
    fn take_renderer(&mut self, report: &mut Report) -> Option<Value> {
        let renderer = self.opts.remove(opt::RENDERER.name)?;
        let template = Template { sls: Some(String::new()), ..Template::default() };
        let Some(flaw) = proxyhost_render::check(&map! { "renderer" => &renderer }, &template).pop() else {
            return Some(renderer);
        };
        let remedy = "Set it to jinja|yaml, and name other renderers on the first line of the pillar files that need them.";
        report.add(Level::Blocker, &self.place("renderer"), ("renderer", "renderer"), flaw.problem, remedy);
        None
    }
}

/// Moves to `accepted` each option with which `judge` still passes it. Returns the others, with why they fail.
fn admit(
    mut waiting: Map,
    accepted: &mut Map,
    judge: impl Fn(&Map) -> Result<()>,
) -> Vec<(String, anyhow::Error)> {
    // An option may need one that comes after it, so those that fail are tried again until no more pass.
    loop {
        let accepted_before = accepted.len();
        let mut refused = Vec::new();
        for (key, value) in std::mem::take(&mut waiting) {
            let mut trial = accepted.clone();
            trial.insert(&key, &value);
            match judge(&trial) {
                Ok(()) => *accepted = trial,
                Err(error) => {
                    refused.push((key.to_string(), error));
                    waiting.insert(key, value);
                }
            }
        }
        if accepted.len() == accepted_before {
            return refused;
        }
    }
}

fn check(config: Map, dir: &Path) -> Result<()> {
    let masterless = opts::is_masterless(&config);
    let opts = opts::resolve(config, dir, "doctor", &Layout::System)?;
    proxyhost_wasm::trust::Trust::from_config(&opts)?;
    if masterless { Ok(()) } else { proxyhost_master::check_options(&opts) }
}

fn unreadable(error: &anyhow::Error, main: &Path, report: &mut Report) {
    let (place, why) = match error.downcast_ref::<config::BadFile>() {
        Some(bad) => (Place::new(&bad.path, bad.line), bad.why.clone()),
        None => (Place::new(main, None), format!("{error:#}")),
    };
    let remedy = "Correct the file, and run doctor again: none of this config has been checked.";
    report.add(Level::Blocker, &place, ("config", ""), why, remedy);
}

pub fn read(request: &Request, survey: &mut Survey) -> Result<Site> {
    let dir = &request.config_dir;
    let mut proxy = Config::read(dir, "proxy", &mut survey.report);
    let masterless = opts::is_masterless(&proxy.opts);
    let mut master =
        if masterless { Config::default() } else { Config::read(dir, "master", &mut survey.report) };
    ensure!(
        proxy.exists || master.exists || !(request.file_roots.is_empty() && request.pillar_roots.is_empty()),
        "{} holds neither `proxy` nor `master`; give Salt's config folder with -c, or a file root",
        dir.display()
    );
    proxy.drop_refused(dir, &Map::new(), &mut survey.report);
    proxy.check_keys(survey);
    read_overlays(dir, &proxy.opts, survey);

    let report = &mut survey.report;
    let server = if masterless { &proxy } else { &master };
    let mut roots = |given: &[PathBuf], option: opt::Opt<Map>, remedy| {
        let key = option.name;
        if given.is_empty() && proxy.exists && !server.exists {
            let problem = format!("The master's config is not beside this one, so its {key} were not read");
            report.add(Level::Warning, &proxy.place("master"), ("config", key), problem, remedy);
        }
        if given.is_empty() && server.exists { server.roots(option, report) } else { given.to_vec() }
    };
    let remedy = "Run doctor on the master, or give copies as FILE_ROOT and --pillar-root.";
    let file_roots = roots(&request.file_roots, opt::FILE_ROOTS, remedy);
    let pillar_roots = roots(&request.pillar_roots, opt::PILLAR_ROOTS, remedy);
    survey.unseen_devices |= server.is_on(opt::EXT_PILLAR.name);
    if masterless {
        check_masterless(&proxy, report);
    } else {
        check_master(&master, &proxy, request, report);
    }
    let (own, masters) = (proxy.take_renderer(report), master.take_renderer(report));
    proxy.opts.extend(masters.or(own).map(|renderer| ("renderer", renderer)));
    let packages = opt::PYTHON_PATH.get(&proxy.opts);
    let python_path = packages.iter().map(|folder| dir.join(folder)).collect();
    let master = (!masterless).then_some(master.opts);
    Ok(Site { opts: proxy.opts, master, file_roots, pillar_roots, python_path })
}

/// `proxy.d/ID/*.conf`.
fn read_overlays(dir: &Path, common: &Map, survey: &mut Survey) {
    let mut folders: Vec<_> = dir.join("proxy.d").read_dir().into_iter().flatten().flatten().collect();
    folders.retain(|entry| entry.path().is_dir() && !entry.file_name().to_string_lossy().starts_with('.'));
    for folder in folders {
        let files = files::in_folder(&folder.path()).into_iter();
        let paths = files.filter(|file| file.name.ends_with(".conf")).map(|file| file.path).collect();
        match config::read_overlay(dir, common, &folder.file_name().to_string_lossy()) {
            Ok(opts) => {
                let mut overlay = Config::new(opts, paths, &mut survey.report);
                overlay.drop_refused(dir, common, &mut survey.report);
                overlay.check_keys(survey);
            }
            Err(error) => unreadable(&error, &folder.path(), &mut survey.report),
        }
    }
}

fn check_masterless(proxy: &Config, report: &mut Report) {
    for key in [opt::EXT_PILLAR.name, opt::DECRYPT_PILLAR.name, "gitfs_remotes"]
        .into_iter()
        .filter(|key| proxy.is_on(key))
    {
        let problem = format!("{key} is not supported without a master");
        let remedy = "Use a master, or put plain files under file_roots and pillar_roots.";
        report.add(Level::Blocker, &proxy.place(key), ("config", key), problem, remedy);
    }
}

fn check_master(master: &Config, proxy: &Config, request: &Request, report: &mut Report) {
    let key = opt::SIGN_PUB_MESSAGES.name;
    if master.opts.read(key) == Ok(Some(false)) && opt::SIGN_PUB_MESSAGES.get(&proxy.opts) {
        let level = if proxy.exists { Level::Blocker } else { Level::Warning };
        let problem = "The master does not sign its jobs, so proxyhost would drop them";
        let remedy = "Remove this line, or set sign_pub_messages: False in the proxy's config too.";
        report.add(level, &master.place(key), ("config", key), problem, remedy);
    }
    for (key, given, flag) in [
        ("gitfs_remotes", &request.file_roots, "FILE_ROOT"),
        ("ext_pillar", &request.pillar_roots, "--pillar-root"),
    ] {
        if master.is_on(key) && given.is_empty() {
            let problem = format!("What {key} serves works as before, but was not checked");
            let remedy = format!("If it is a tree of files, give a copy as {flag}.");
            report.add(Level::Warning, &master.place(key), ("config", key), problem, remedy);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_faulty_options_are_refused() {
        let judge = |opts: &Map| {
            ensure!(!opts.contains("bad") && !opts.contains("worse"), "it is wrong");
            ensure!(!opts.contains("early") || opts.contains("late"), "it lacks something");
            Ok(())
        };
        let mut accepted = Map::new();
        let given = map! { "early" => 1, "bad" => 2, "late" => 3, "worse" => 4 };
        let refused: Vec<_> = admit(given, &mut accepted, judge).into_iter().map(|(key, _)| key).collect();
        assert_eq!(refused, ["bad", "worse"]);
        assert_eq!(accepted, map! { "late" => 3, "early" => 1 });
    }
}
