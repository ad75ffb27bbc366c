//! The modules that a file seems to define, as far as that shows without loading it.
//!
//! If the file then fails to load, nothing else may answer for those modules.

use proxyhost_types::Kind;

use crate::config::Form;

/// The name under which a component exports the lifecycle.
pub(super) const LIFECYCLE: &[u8] = b"proxyhost:plugin/lifecycle@";

/// The kind of function and the module's name, such as `module` and `cmd`.
pub(super) type Claim = (Kind, String);

/// `bytes` is empty if the file cannot be read.
pub(super) fn claims(form: Option<Form>, name: &str, is_python: bool, bytes: &[u8]) -> Vec<Claim> {
    let kinds: &[Kind] = match form {
        Some(Form::Modules) => &[Kind::Module],
        Some(Form::States) => &[Kind::State],
        None if !contains(bytes, LIFECYCLE) => &[Kind::Module, Kind::State],
        _ => &[],
    };
    // Salt's `cmd` is in the file `cmdmod.py`, and a site's replacement follows that.
    let mut names = vec![name.to_owned(), name.trim_end_matches("mod").to_owned()];
    if is_python {
        names.extend(virtual_names(&String::from_utf8_lossy(bytes)));
    } else if contains(bytes, b"cmd.run") {
        // It may only call that. But if it defines it, the built-in one would run on the wrong machine.
        names.push("cmd".to_owned());
    }
    names.sort();
    names.dedup();
    kinds.iter().flat_map(|kind| names.iter().map(|name| (kind.clone(), name.clone()))).collect()
}

pub(super) fn contains(bytes: &[u8], wanted: &[u8]) -> bool {
    memchr::memmem::find(bytes, wanted).is_some()
}

/// The names in `__virtualname__ = "cmd"`, `__virtual_aliases__ = ("cmd",)`, or `return "cmd"` in `__virtual__`.
fn virtual_names(source: &str) -> Vec<String> {
    let (mut names, mut in_virtual) = (Vec::new(), false);
    for line in source.lines() {
        if line.starts_with(|first: char| !first.is_whitespace() && first != '#') {
            in_virtual = line.starts_with("def __virtual__");
        }
        let words = line.trim_start();
        let naming = if words.starts_with("__virtualname__") || words.starts_with("__virtual_aliases__") {
            Some(words)
        } else if in_virtual && let Some((_, value)) = words.split_once("return ") {
            // The condition of `return "cmd" if "proxy" in __opts__ else False` names no module.
            value.split(" if ").next()
        } else {
            None
        };
        let quoted = naming.into_iter().flat_map(|text| text.split(['"', '\'']).skip(1).step_by(2));
        let is_name = |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        names.extend(quoted.filter(is_name).map(str::to_owned));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_python_file_shows_its_names_without_being_run() {
        for (source, expected) in [
            ("__virtualname__ = 'cmd'\ndef run(: pass", &["cmd"][..]),
            ("__virtual_aliases__ = (\"pkg\", \"service\")", &["pkg", "service"]),
            ("def __virtual__():\n\n    if x:\n        return False, 'not here'\n    return 'cmd'", &["cmd"]),
            ("def __virtual__(): return 'file' if 'grains' in __opts__ else False", &["file"]),
            ("def __virtual__():\n    return True\ndef name():\n    return 'cmd'", &[]),
        ] {
            assert_eq!(virtual_names(source), expected, "{source}");
        }
    }
}
