//! SLS files and the templates that they reach: renderers, syntax, filters and calls.

use std::collections::{HashMap, HashSet};

use proxyhost_options as opt;
use proxyhost_render::{Cause, Flaw, Outline, Template, UNKNOWN, normal_path};
use proxyhost_types::{Map, map};

use crate::config::Site;
use crate::files::File;
use crate::report::{Level, Report};
use crate::{Survey, grants, settings, sketch, states};

/// A file with one of these endings is a template even if no state names it: a job may.
const ENDINGS: [&str; 3] = [".jinja", ".jinja2", ".j2"];

fn template(file: &File, text: String) -> Template {
    Template { text, sls: file.name.ends_with(".sls").then(|| "sls".into()), ..Template::default() }
}

/// What a file does, even if its pipeline cannot run here, so that one run of doctor shows all that is wrong.
fn outline(opts: &Map, template: &Template) -> Option<Outline> {
    if let Ok(outline) = proxyhost_render::outline(opts, template) {
        return Some(outline);
    }
    let (first, rest) = template.text.split_once('\n')?;
    let pipe = match first.strip_prefix("#!")?.split('|').next()?.trim() {
        "jinja" => "jinja|yaml",
        "yaml" | "yamlex" | "json" | "gpg" | "nacl" => "yaml",
        _ => return None,
    };
    let runnable = Template { text: format!("#!{pipe}\n{rest}"), ..template.clone() };
    proxyhost_render::outline(opts, &runnable).ok()
}

/// An SLS file that Jinja would leave as it is can be checked as YAML too.
fn flaws(opts: &Map, template: &Template) -> Vec<Flaw> {
    let is_default = ![opt::RENDERER.name, opt::JINJA_ENV.name, opt::JINJA_SLS_ENV.name]
        .iter()
        .any(|key| opts.contains(key));
    if is_default && !["{%", "{{", "{#"].iter().any(|mark| template.text.contains(mark)) {
        return proxyhost_render::check(&map! { "renderer" => "yaml" }, template);
    }
    proxyhost_render::check(opts, template)
}

fn report_flaw(file: &File, flaw: &Flaw, may_quote: bool, report: &mut Report) {
    let (subject, remedy) = match &flaw.cause {
        Cause::Filter(name) => (
            ("filter", name.as_str()),
            "Use a filter from the manual's page on templates, or call a function of your own.",
        ),
        Cause::Test(name) => (("filter", name.as_str()), "Use a test from the manual's page on templates."),
        Cause::Renderer(name) => (
            ("renderer", name.as_str()),
            "Rewrite the file in Jinja and YAML. Pillar that a master renders may use any renderer.",
        ),
        Cause::Syntax => (("syntax", ""), "Correct the file."),
    };
    let problem = if flaw.cause == Cause::Syntax && !may_quote { "It does not parse" } else { &flaw.problem };
    report.add(Level::Blocker, &file.at(flaw.line.unwrap_or(1)), subject, problem, remedy);
}

fn note_calls(file: &File, outline: &Outline, survey: &mut Survey) {
    let probed: HashSet<_> = outline.probed.iter().collect();
    for (line, name, given) in outline.calls.iter().filter(|(_, name, _)| !probed.contains(name)) {
        survey.calls(file.at(*line), name, Level::Blocker, given.clone());
    }
}

fn note_settings(file: &File, outline: &Outline, survey: &mut Survey) {
    for root in outline.text.iter().map(|lines| sketch::of_lines(lines)) {
        // A file that describes no device may well be for other minions.
        let level = if settings::has_proxy(&root) { Level::Blocker } else { Level::Warning };
        survey.pillar_grants |= root.all("plugin_grants").next().is_some();
        survey.pillar.merge(grants::outline(&root).into_map().unwrap_or_default(), false);
        settings::read(&file.path, &root, level, survey);
    }
}

/// A master renders pillar with Salt itself, so then only what comes out matters.
pub fn read_pillar(site: &Site, files: &[File], survey: &mut Survey) {
    let opts = site.master.as_ref().unwrap_or(&site.opts);
    let is_template = |file: &&File| ENDINGS.iter().chain(&[".sls"]).any(|end| file.name.ends_with(end));
    for file in files.iter().filter(is_template) {
        let Some(text) = file.text(&mut survey.report) else { continue };
        let template = template(file, text);
        let outline = outline(opts, &template);
        if site.master.is_none() {
            for flaw in flaws(opts, &template) {
                report_flaw(file, &flaw, false, &mut survey.report);
            }
            if let Some(outline) = &outline {
                note_calls(file, outline, survey);
            }
        }
        for lines in outline.iter().flat_map(|outline| outline.text.first()) {
            survey.audience.note_pillar(file, &sketch::of_lines(lines));
        }
        match outline {
            Some(outline) if file.name != "top.sls" => note_settings(file, &outline, survey),
            Some(_) => {}
            None if template.text.contains("proxytype") => survey.cannot_see_proxytype(&file.at(None)),
            None => {}
        }
    }
}

/// Finds the files that a name in a template may mean, in any environment.
pub struct Index<'a> {
    by_base: HashMap<&'a str, Vec<usize>>,
    files: &'a [File],
}

impl<'a> Index<'a> {
    pub fn new(files: &'a [File]) -> Self {
        let mut by_base: HashMap<_, Vec<_>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            by_base.entry(file.name.rsplit('/').next().unwrap_or_default()).or_default().push(index);
        }
        Self { by_base, files }
    }

    /// A computed start is taken for the folder of the file that names it, or one above, as with `tpldir`.
    pub fn find(&self, from: &File, name: &str) -> Vec<usize> {
        let name = name.trim_start_matches("salt://").split('?').next().unwrap_or_default();
        let top = from.name.split_inclusive('/').next().filter(|top| top.ends_with('/')).unwrap_or_default();
        let whole = if name.starts_with('.') {
            normal_path(&format!("{}/../{name}", from.name))
        } else {
            normal_path(name)
        };
        let fits = |file: &File| match (name.split_once(UNKNOWN), name.rsplit_once(UNKNOWN)) {
            (Some((start, _)), Some((_, end))) => {
                file.name.starts_with(if start.is_empty() { top } else { start }) && file.name.ends_with(end)
            }
            _ => file.name == whole,
        };
        let same_base = self.by_base.get(name.rsplit('/').next().unwrap_or_default());
        same_base.into_iter().flatten().copied().filter(|index| fits(&self.files[*index])).collect()
    }
}

/// What was found in one served file, before it is known whether that counts.
struct Read {
    flaws: Vec<Flaw>,
    outline: Outline,
}

pub fn read_served(site: &Site, files: &[File], survey: &mut Survey) {
    let index = Index::new(files);
    let starts = |file: &File| ENDINGS.iter().chain(&[".sls"]).any(|end| file.name.ends_with(end));
    let mut waiting: Vec<_> = (0..files.len()).filter(|at| starts(&files[*at])).collect();
    let mut seen: HashSet<_> = waiting.iter().copied().collect();
    let (mut read, mut imported) = (Vec::new(), HashSet::new());
    while let Some(at) = waiting.pop() {
        let file = &files[at];
        let Some(text) = file.text(&mut survey.report) else { continue };
        let template = template(file, text);
        let outline = outline(&site.opts, &template).unwrap_or_default();
        let roots: Vec<_> = outline.text.iter().map(|lines| sketch::of_lines(lines)).collect();
        if roots.iter().any(states::runs_on_master) {
            continue;
        }
        if site.master.is_some() && template.sls.is_some() && roots.iter().any(settings::has_proxy) {
            note_settings(file, &outline, survey);
            continue;
        }
        roots.iter().for_each(|root| survey.audience.note_state(file, root));
        let imports: Vec<_> = outline.files.iter().flat_map(|(_, name)| index.find(file, name)).collect();
        let sources = roots.iter().flat_map(states::templates).flat_map(|name| index.find(file, name));
        waiting.extend(imports.iter().copied().chain(sources).filter(|at| seen.insert(*at)));
        imported.extend(imports);
        read.push((at, Read { flaws: flaws(&site.opts, &template), outline }));
    }
    for (at, Read { flaws, outline }) in read {
        let file = &files[at];
        for flaw in &flaws {
            report_flaw(file, flaw, true, &mut survey.report);
        }
        note_calls(file, &outline, survey);
        let is_sls = file.name.ends_with(".sls");
        if file.name.rsplit('/').next() != Some("top.sls") && (is_sls || imported.contains(&at)) {
            for (part, lines) in outline.text.iter().enumerate() {
                // An imported file may be plain data, and a macro may write anything.
                let surely_states = is_sls && part == 0 && !imported.contains(&at);
                states::read(file, &sketch::of_lines(lines), surely_states, survey);
            }
        }
    }
}
