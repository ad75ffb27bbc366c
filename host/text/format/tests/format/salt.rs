//! Generated cases, answered by Salt itself (`oracle.py`) and by this crate and the matcher.
//!
//! `PROXYHOST_SEED` and `PROXYHOST_CASES` give other cases, and more of them.

use std::path::PathBuf;
use std::process::Command;

use proxyhost_format::output::{Options, Outputter};
use proxyhost_format::yaml::Style;
use proxyhost_format::{args, json, yaml};
use proxyhost_matcher::{Regex, Subject, Target, glob};
use proxyhost_types::Value;

/// `None` is a refusal.
fn answer(kind: &str, arguments: &[Value]) -> Option<Value> {
    let text = |index: usize| arguments[index].as_str().unwrap();
    let map = |index: usize| arguments[index].as_map().unwrap();
    Some(match kind {
        "yaml" => yaml::load(text(0)).ok()?,
        "json" => json::load(text(0)).ok()?,
        "dump" => {
            let style = arguments[1]
                .as_bool()
                .map_or(Style::Mixed, |flow| if flow { Style::Flow } else { Style::Block });
            yaml::dump_with(&arguments[0], style, true).into()
        }
        "arguments" => {
            let words: Vec<_> = arguments[0].as_list().unwrap().iter().map(Value::to_string).collect();
            args::from_command_line(&words).into()
        }
        "output" => {
            let options = Options { color: arguments[2].is_truthy(), failed: arguments[3].is_truthy() };
            Outputter::from_name(text(0)).unwrap().render(map(1), options).into()
        }
        "glob" => glob(text(1), text(0)).into(),
        "regex" => Regex::new(text(0)).ok()?.matches(text(1)).into(),
        "match" => {
            let part = |name| map(3).get(name).unwrap();
            let (grains, pillar) = (part("grains").as_map().unwrap(), part("pillar").as_map().unwrap());
            let subject = Subject { id: part("id").as_str().unwrap(), grains, pillar };
            let target = Target::compile(&arguments[1], text(0), text(2), map(4));
            target.is_ok_and(|target| target.matches(&subject)).into()
        }
        _ => panic!("unknown kind {kind}"),
    })
}

fn compare(group: &str) {
    let default_cache = || std::env::home_dir().unwrap().join(".cache/proxyhost");
    let python = std::env::var_os("PROXYHOST_CACHE")
        .map_or_else(default_cache, PathBuf::from)
        .join("salt-3007.16/bin/python");
    if !python.exists() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", python.display());
        return eprintln!("skipped the comparison of {group} with Salt: {} is missing", python.display());
    }
    let oracle = Command::new(python).args(["tests/format/oracle.py", group]).output().unwrap();
    assert!(oracle.status.success(), "{}", String::from_utf8_lossy(&oracle.stderr));
    let cases = String::from_utf8(oracle.stdout).unwrap();
    let mut differences = Vec::new();
    for line in cases.lines() {
        let case = json::load_exact(line).unwrap();
        let [Value::Str(kind), arguments, salt] = case.as_list().unwrap() else { panic!("{line}") };
        // By `repr`, so that the order of keys counts.
        let (salt, ours) =
            (salt.repr(), answer(kind, arguments.as_list().unwrap()).unwrap_or("<refused>".into()).repr());
        if ours != salt {
            differences.push(format!("{kind} {arguments}\n  Salt: {salt}\n  ours: {ours}"));
        }
    }
    let (count, total) = (differences.len(), cases.lines().count());
    println!("{total} cases of {group}");
    differences.sort_by_key(String::len);
    differences.truncate(25);
    assert!(total > 1000 && count == 0, "{count} of {total} differ:\n{}", differences.join("\n"));
}

#[test]
fn yaml_json_and_arguments_equal_salts() {
    compare("formats");
}

#[test]
fn outputters_equal_salts() {
    compare("outputters");
}

#[test]
fn matchers_equal_salts() {
    compare("matchers");
}
