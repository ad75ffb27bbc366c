//! Finds what of an existing Salt site will not work under proxyhost, and lists what does.
//!
//! It knows no fleet. Nothing of the site's is rendered or run, no connection is opened and no file is written.
//! Each reader notes what its files use, and `verdict` holds that against what `known` has found to exist.

mod audience;
mod calls;
mod config;
mod consult;
mod files;
mod grants;
mod known;
mod proxy;
mod python;
mod reference;
mod report;
mod settings;
mod sketch;
mod states;
mod templates;
mod verdict;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use proxyhost_types::{Args, Kind, Map};

use known::Known;
pub use reference::reference;
use report::Place;
pub use report::{Finding, Level, Report};

/// What to look at.
#[derive(Debug, Default)]
pub struct Request {
    /// The folder of `proxy`, and perhaps of `master`.
    pub config_dir: PathBuf,
    pub plugins_dir: PathBuf,
    /// If there are any, they replace the config's.
    pub file_roots: Vec<PathBuf>,
    pub pillar_roots: Vec<PathBuf>,
    /// Globs of paths under a root that no proxy uses.
    pub skip: Vec<String>,
    /// A cache of compiled plugins, which is then written to.
    pub compiled_dir: Option<PathBuf>,
}

/// A name in a file, which something must answer to.
#[derive(Debug)]
struct Use {
    place: Place,
    kind: &'static Kind,
    name: String,
    /// How bad it is if nothing does.
    level: Level,
    /// A state's arguments, each with its line and whether it is certainly true.
    arguments: Vec<(usize, String, bool)>,
    /// The arguments that are written out. One that a template computes is left out, with those placed after it.
    given: Args,
    /// The Python module that makes the call, from inside the sandbox.
    caller: Option<String>,
}

/// One device's `proxy` settings.
#[derive(Debug)]
struct Device {
    place: Place,
    proxytype: String,
    /// Where its platform is chosen, and the name of that. Else where its proxytype is.
    choice: (Place, String),
    /// Without credentials. A value that a template computes is nil.
    settings: Map,
}

/// What the readers have found so far.
#[derive(Default)]
struct Survey {
    report: Report,
    uses: Vec<Use>,
    devices: Vec<Device>,
    proxies: Vec<proxy::Block>,
    /// Whether there may be devices whose proxytype cannot be read.
    unseen_devices: bool,
    /// Whether pillar grants anything, which may then be what a plugin lacks.
    pillar_grants: bool,
    /// All that the pillar files may give, merged.
    pillar: Map,
    audience: audience::Audience,
}

impl Survey {
    fn cannot_see_proxytype(&mut self, place: &Place) {
        self.unseen_devices = true;
        let problem = "The proxytype is not written out, so it was not checked";
        let remedy = "See that each value of `salt '*' pillar.get proxy:proxytype` has a driver.";
        self.report.add(Level::Warning, place, ("proxytype", ""), problem, remedy);
    }

    /// A name that a template computes cannot be judged.
    fn uses(&mut self, place: Place, kind: &'static Kind, name: &str, level: Level) -> Option<&mut Use> {
        let plain = !name.is_empty() && name.split('.').all(sketch::is_word);
        if !plain {
            return None;
        }
        self.uses.push(Use {
            place,
            kind,
            name: name.into(),
            level,
            arguments: vec![],
            given: Args::default(),
            caller: None,
        });
        self.uses.last_mut()
    }

    fn calls(&mut self, place: Place, function: &str, level: Level, given: Args) {
        if let Some(used) = self.uses(place, &Kind::Module, function, level) {
            used.given = calls::written_out(given);
        }
    }
}

/// It fails only if there is nothing to look at. A file that cannot be read is a finding.
pub async fn examine(request: &Request) -> Result<Report> {
    for root in request.file_roots.iter().chain(&request.pillar_roots) {
        ensure!(root.is_dir(), "{} is not a folder", root.display());
    }
    let mut survey = Survey::default();
    let site = config::read(request, &mut survey)?;
    let pillar = files::list(&site.pillar_roots, &[], &request.skip, &mut survey.report)?;
    let served = files::list(&site.file_roots, &site.pillar_roots, &request.skip, &mut survey.report)?;
    let mut known = Known::new(runtime_opts(&site.opts, request.compiled_dir.clone())).await?;
    known.add_plugins(&request.plugins_dir, &served, &mut survey.report).await;
    templates::read_pillar(&site, &pillar, &mut survey);
    templates::read_served(&site, &served, &mut survey);
    python::read(&site, &request.plugins_dir, &served, &mut known, &mut survey);
    verdict::judge(&site, &known, &mut survey).await;
    let has_other_pillar = site.master.as_ref().is_some_and(|master| master.contains("ext_pillar"));
    if !survey.unseen_devices && !has_other_pillar {
        survey.audience.excuse(&served, &mut survey.report);
    }
    Ok(survey.report.finish())
}

fn runtime_opts(config: &Map, compiled_dir: Option<PathBuf>) -> Map {
    let mut opts = config.clone();
    opts.insert("compiled_dir", compiled_dir.map(|dir| dir.display().to_string()));
    opts
}
