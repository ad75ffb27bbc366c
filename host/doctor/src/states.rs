//! The states that an SLS file declares, and the functions and templates that those name.

use proxyhost_render::UNKNOWN;
use proxyhost_types::{Args, Kind, Map, Value};

use crate::files::File;
use crate::report::Level;
use crate::sketch::{Node, is_word};
use crate::{Survey, calls};

/// How the states of an orchestration and the reactions of a reactor begin.
const ON_MASTER: [&str; 6] = ["salt.", "local.", "runner.", "wheel.", "caller.", "cmd.cmd."];

/// Each `module.function` or `module` under an ID.
fn declarations(root: &Node) -> impl Iterator<Item = &Node> {
    with_ids(root).map(|(_, declaration)| declaration)
}

fn with_ids(root: &Node) -> impl Iterator<Item = (&Node, &Node)> {
    let plain = root.children.iter().filter(|id| !matches!(id.key(), "include" | "exclude" | "extend"));
    let ids = plain.chain(root.all("extend").flat_map(|extend| &extend.children)).filter(|id| !id.listed);
    ids.flat_map(|id| {
        let all = id.children.iter().chain((id.key.is_some() && !id.value.is_empty()).then_some(id));
        all.filter(|declaration| !declaration.listed).map(move |declaration| (id, declaration))
    })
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
    for (id, state) in with_ids(root) {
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
            read_arguments(file, &function, id, state, survey);
            if let Some(used) = survey.uses(file.at(line), &Kind::State, &function, Level::Blocker) {
                let named = state.children.iter().filter(|it| it.listed && is_word(it.key()));
                used.arguments = named.map(|it| (it.line, it.key().into(), it.is_on())).collect();
                used.given = calls::written_out(calls::listed(state));
                // The function's own name may be among them.
                used.given.positional.clear();
            }
        }
    }
}

fn is_function(name: &str) -> bool {
    let is_name = |part: &str| is_word(part) && !part.starts_with(|c: char| c.is_ascii_digit());
    name.split_once('.').is_some_and(|(module, function)| is_name(module) && is_name(function))
}

/// The execution functions that a state calls, each with its line and its arguments.
fn calls_of<'a>(function: &str, id: &'a Node, state: &'a Node) -> Vec<(usize, &'a str, Args)> {
    let conditions = state.all("onlyif").chain(state.all("unless"));
    let checks = conditions.flat_map(|it| it.all("fun")).map(|fun| (fun.line, &*fun.value));
    let mut found: Vec<_> =
        slots(state).into_iter().chain(checks).map(|(line, name)| (line, name, Args::default())).collect();
    match function {
        "module.run" | "module.wait" | "module.watch" => {
            // A suffix after a colon lets one function be called twice.
            let named =
                state.children.iter().map(|it| (it, it.label().split(':').next().unwrap_or_default()));
            let newer: Vec<_> = named.filter(|(_, name)| name.contains('.')).collect();
            let is_named = |it: &Node| matches!(it.key(), "name" | "names") || it.label().contains(UNKNOWN);
            // A state with nothing but requisites is one that `extend` adds to.
            let only_extends = !state.children.is_empty() && older_arguments(state).keywords.is_empty();
            if newer.is_empty() && !only_extends && !state.children.iter().any(is_named) {
                found.push((id.line, id.key(), older_arguments(state)));
            } else if newer.is_empty() {
                found.extend(state.all("name").map(|name| (name.line, &*name.value, older_arguments(state))));
            }
            found.extend(newer.into_iter().map(|(node, name)| (node.line, name, calls::listed(node))));
        }
        "schedule.present" => {
            let given = || calls::scheduled(state, "job_args", "job_kwargs");
            found.extend(state.all("function").map(|it| (it.line, &*it.value, given())));
        }
        _ => {}
    }
    found
}

/// In the older syntax of `module.run`, the state's own arguments are the function's.
fn older_arguments(state: &Node) -> Args {
    let steering = proxyhost_states::steering();
    let is_for_state = |key: &str| {
        ["name", "kwargs", "test"].contains(&key)
            || proxyhost_states::RESERVED.contains(&key)
            || steering.contains(&key)
    };
    let own = state.children.iter().filter(|it| it.key.is_some() && !is_for_state(it.key()));
    let mut keywords: Map = own.map(|it| (it.key().trim_start_matches("m_"), calls::value(it))).collect();
    keywords.extend(calls::keywords(state.all("kwargs").flat_map(|kwargs| &kwargs.children)));
    // The state passes over those that ask for nothing, and those that its checks may read.
    let is_for_checks =
        |key: &Value| key.as_str().is_some_and(|key| proxyhost_states::CHECK_OPTIONS.contains(&key));
    keywords.retain(|key, value| !value.is_nil() && !is_for_checks(key));
    Args { positional: Vec::new(), keywords }
}

fn read_arguments(file: &File, function: &str, id: &Node, state: &Node, survey: &mut Survey) {
    for (line, name, given) in
        calls_of(function, id, state).into_iter().filter(|(_, name, _)| is_function(name))
    {
        survey.calls(file.at(line), name, Level::Blocker, given);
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
