//! The other Python files that a module may import. They count as part of its version.

use std::sync::Arc;

use super::folder::File;
use crate::config::Form;
use crate::runtime::{Python, PythonFile, Source};

/// Every Python file that can be read, the best source first.
#[derive(Default)]
pub(super) struct Library(Vec<PythonFile>);

impl Library {
    pub fn read(files: &[File]) -> Self {
        let read = |file: &File| {
            let (form, source) = (file.form, file.read().ok()?);
            let (name, place) = (file.stem.clone(), file.place.clone());
            Some(PythonFile { form, name, place, bytes: source.bytes, signature: source.signature })
        };
        Self(files.iter().filter(|file| file.is_python).filter_map(read).collect())
    }

    /// Gives a Python module the files that it names, directly or through another.
    ///
    /// Taking them all would restart every driver whenever any file changed.
    pub fn complete(&self, file: &File, source: Source) -> Source {
        if !file.is_python {
            return source;
        }
        let form = file.form;
        let (name, place, bytes) = (file.stem.clone(), file.place.clone(), source.bytes.clone());
        let mut files = vec![PythonFile { form, name, place, bytes, signature: source.signature.clone() }];
        let mut next = 0;
        while let Some(user) = files.get(next).cloned() {
            let text = String::from_utf8_lossy(&user.bytes);
            for other in self.0.iter().filter(|other| uses(&user, &text, other)) {
                if !files.iter().any(|known| (known.form, &known.name) == (other.form, &other.name)) {
                    files.push(other.clone());
                }
            }
            next += 1;
        }
        Source { python: Some(Arc::new(Python { files })), ..source }
    }
}

fn uses(user: &PythonFile, text: &str, other: &PythonFile) -> bool {
    let top = |file: &PythonFile| file.name.split('.').next().unwrap_or_default().to_owned();
    let (name, is_word) = (top(other), |c: char| c.is_alphanumeric() || c == '_');
    let names_it = |line: &str| {
        let reachable = other.form == user.form
            || other.form == Some(Form::Utils)
            || line.contains(&format!("salt.{}", other.form.map_or("", Form::as_str)));
        reachable && line.split(|c| !is_word(c)).any(|word| word == name)
    };
    (other.form == user.form && name == top(user))
        || (other.form == Some(Form::Utils) && text.contains("__utils__"))
        || text.lines().filter(|line| line.contains("import")).any(names_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_uses_what_it_imports_and_not_what_it_only_calls() {
        let file = |form, name: &str| PythonFile {
            form: Form::named(form),
            name: name.into(),
            place: String::new(),
            bytes: Arc::default(),
            signature: None,
        };
        let driver = file("proxy", "acme");
        for (text, other, expected) in [
            ("import common", file("proxy", "common"), true),
            ("import commons", file("proxy", "common"), false),
            ("from kit.auth import login", file("utils", "kit.auth"), true),
            ("__utils__['alias.f']()", file("utils", "any"), true),
            ("from salt.modules import acme", file("modules", "acme"), true),
            ("import acme\n__salt__['acme.f']()", file("modules", "acme"), false),
            ("x = 'other'", file("proxy", "other"), false),
        ] {
            assert_eq!(uses(&driver, text, &other), expected, "{text}");
        }
    }
}
