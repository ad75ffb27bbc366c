//! The states that an SLS file declares, and the functions and templates that those name.

use proxyhost_render::UNKNOWN;
use proxyhost_types::Kind;

use crate::Survey;
use crate::files::File;
use crate::report::Level;
use crate::sketch::{Node, is_word};

/// How the states of an orchestration and the reactions of a reactor begin.
const ON_MASTER: [&str; 6] = ["salt.", "local.", "runner.", "wheel.", "caller.", "cmd.cmd."];

/// Each `module.function` or `module` under an ID.
fn declarations(root: &Node) -> impl Iterator<Item = &Node> {
    let plain = root.children.iter().filter(|id| !matches!(id.key(), "include" | "exclude" | "extend"));
    let ids = plain.chain(root.all("extend").flat_map(|extend| &extend.children)).filter(|id| !id.listed);
    ids.flat_map(|id| id.children.iter().chain((id.key.is_some() && !id.value.is_empty()).then_some(id)))
        .filter(|declaration| !declaration.listed)
}

/// `ID: module.function` is short for a state with no arguments.
fn declared(declaration: &Node) -> &str {
    if declaration.value.is_empty() || declaration.value == UNKNOWN {
        declaration.key()
    } else {
        &declaration.value
    }
}

pub fn runs_on_master(root: &Node) -> bool {
    declarations(root).any(|it| ON_MASTER.iter().any(|start| it.key().starts_with(start)))
}

/// The `salt://` names that states render as Jinja.
pub fn templates(root: &Node) -> Vec<&str> {
    let rendered = declarations(root).flat_map(|state| {
        let is_jinja = state.all("template").any(|engine| engine.value == "jinja");
        state.all("source").filter(move |_| is_jinja).chain(state.all("template_name"))
    });
    rendered.flat_map(Node::scalars).map(|it| &*it.value).filter(|url| url.starts_with("salt://")).collect()
}

/// Unless the text is `surely_states`, only what could hardly be data is taken for a state.
pub fn read(file: &File, root: &Node, surely_states: bool, survey: &mut Survey) {
    for state in declarations(root) {
        let name = declared(state);
        let has_arguments = state.children.iter().any(|argument| argument.listed && argument.key.is_some());
        let is_data = state.children.first().is_some_and(|child| !child.listed);
        if is_data || !(surely_states || (has_arguments && name.contains('.'))) {
            continue;
        }
        let functions: Vec<_> = match name.split_once('.') {
            Some(_) => vec![(state.line, name.to_owned())],
            None => {
                let bare = state.children.iter().filter(|it| it.key.is_none() && is_word(&it.value));
                bare.map(|function| (function.line, format!("{name}.{}", function.value))).collect()
            }
        };
        for (line, function) in functions.into_iter().filter(|(_, name)| is_function(name)) {
            read_arguments(file, &function, state, survey);
            if let Some(used) = survey.uses(file.at(line), &Kind::State, &function, Level::Blocker) {
                let named = state.children.iter().filter(|it| it.listed && is_word(it.key()));
                used.arguments = named.map(|it| (it.line, it.key().into(), it.is_on())).collect();
            }
        }
    }
}

fn is_function(name: &str) -> bool {
    let is_name = |part: &str| is_word(part) && !part.starts_with(|c: char| c.is_ascii_digit());
    name.split_once('.').is_some_and(|(module, function)| is_name(module) && is_name(function))
}

fn read_arguments(file: &File, function: &str, state: &Node, survey: &mut Survey) {
    let mut calls = slots(state);
    let conditions = state.all("onlyif").chain(state.all("unless"));
    calls.extend(conditions.flat_map(|it| it.all("fun")).map(|fun| (fun.line, &*fun.value)));
    match function {
        "module.run" | "module.wait" | "module.watch" => {
            // A suffix after a colon lets one function be called twice.
            let labels =
                state.children.iter().map(|it| (it.line, it.label().split(':').next().unwrap_or_default()));
            let newer: Vec<_> = labels.filter(|(_, name)| name.contains('.')).collect();
            if newer.is_empty() {
                calls.extend(state.all("name").map(|name| (name.line, &*name.value)));
            }
            calls.extend(newer);
        }
        "schedule.present" => calls.extend(state.all("function").map(|it| (it.line, &*it.value))),
        _ => {}
    }
    for (line, name) in calls.into_iter().filter(|(_, name)| is_function(name)) {
        survey.uses(file.at(line), &Kind::Module, name, Level::Blocker);
    }
    let mut refuse = |node: &Node, key, problem: String, remedy| {
        survey.report.add(Level::Blocker, &file.at(node.line), ("argument", key), problem, remedy);
    };
    if matches!(function, "file.managed" | "netconfig.managed" | "cmd.script") {
        for engine in state.all("template").chain(state.all("template_engine")) {
            if engine.is_on() && engine.value != "jinja" && is_word(&engine.value) {
                let problem = format!("The template format {} is not supported", engine.value);
                refuse(engine, "template", problem, "Rewrite the template in Jinja.");
            }
        }
        for source in state.all("source").chain(state.all("template_name")).flat_map(Node::scalars) {
            // The rest of the URL may hold a password.
            let scheme = source.value.split_once("://").map(|(scheme, _)| scheme);
            if let Some(scheme) = scheme.filter(|it| is_word(it) && !matches!(*it, "salt" | "file")) {
                let problem = format!("{scheme}:// sources are not supported");
                refuse(source, "source", problem, "Serve the file from salt://.");
            }
        }
    }
}

/// The function of each `__slot__:salt:module.function(...)`, at any depth.
fn slots(node: &Node) -> Vec<(usize, &str)> {
    let call = node.value.strip_prefix("__slot__:salt:").and_then(|call| call.split('(').next());
    call.map(|name| (node.line, name)).into_iter().chain(node.children.iter().flat_map(slots)).collect()
}
