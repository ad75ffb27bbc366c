//! Findings, and how they are shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proxyhost_format::output::printable;
use proxyhost_types::{Map, Value, map};

/// Of a problem or a remedy.
const MAX_CHARS: usize = 600;
/// A longer path pushes its own row aside, and no other.
const MAX_COLUMN: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// It will not work.
    Blocker,
    /// It may not work, has no effect, or could not be checked.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: PathBuf,
    pub line: Option<usize>,
}

impl Place {
    pub fn new(file: &Path, line: impl Into<Option<usize>>) -> Self {
        Self { file: file.into(), line: line.into() }
    }
}

/// Its text is safe to print, and quotes names but no other values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub level: Level,
    pub file: String,
    pub line: Option<usize>,
    /// Such as `function`, `filter` or `import`.
    pub kind: &'static str,
    /// The function, key or module that it is about; empty if it is about the file.
    pub name: String,
    pub problem: String,
    pub remedy: String,
}

#[derive(Debug, Default)]
pub struct Report {
    /// Blockers first, then by file and line.
    pub findings: Vec<Finding>,
    pub files_read: usize,
    /// Those that the config and pillar name.
    pub proxytypes: BTreeSet<String>,
    /// What is still to be granted: by plugin, and then by the grant's key.
    grants: BTreeMap<String, BTreeMap<&'static str, BTreeSet<String>>>,
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

impl Report {
    pub(crate) fn add(
        &mut self,
        level: Level,
        place: &Place,
        (kind, name): (&'static str, &str),
        problem: impl AsRef<str>,
        remedy: impl AsRef<str>,
    ) {
        let [name, problem, remedy] =
            [name, problem.as_ref(), remedy.as_ref()].map(|text| one_line(&format!("{text:.MAX_CHARS$}")));
        let file = one_line(&place.file.display().to_string());
        self.findings.push(Finding { level, file, line: place.line, kind, name, problem, remedy });
    }

    pub(crate) fn needs_grant(&mut self, plugin: &str, key: &'static str, item: &str) {
        self.grants.entry(one_line(plugin)).or_default().entry(key).or_default().insert(one_line(item));
    }

    /// In the form of `plugin_grants`.
    fn needed_grants(&self) -> Map {
        let mut all = Map::new();
        for (plugin, grant) in &self.grants {
            let lists = grant.iter().map(|(key, items)| (*key, items.iter().collect::<Value>()));
            all.insert(plugin, lists.collect::<Map>());
        }
        all
    }

    /// The same as YAML, to paste into the config.
    fn grants_to_paste(&self) -> String {
        if self.grants.is_empty() {
            return String::new();
        }
        let quoted = |text: &String| format!("'{}'", text.replace('\'', "''"));
        let mut text = "Add these grants to the config:\n\nplugin_grants:\n".to_owned();
        for (plugin, grant) in &self.grants {
            text += &format!("  {}:\n", quoted(plugin));
            for (key, items) in grant {
                text +=
                    &format!("    {key}: [{}]\n", items.iter().map(quoted).collect::<Vec<_>>().join(", "));
            }
        }
        text + "\n"
    }

    pub(crate) fn finish(mut self) -> Self {
        self.findings.sort();
        self.findings.dedup();
        self
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    pub fn to_map(&self) -> Map {
        let finding = |it: &Finding| {
            map! {
                "level" => it.level.name(),
                "file" => &it.file,
                "line" => it.line,
                "kind" => it.kind,
                "name" => &it.name,
                "problem" => &it.problem,
                "remedy" => &it.remedy,
            }
        };
        map! {
            "blockers" => self.count(Level::Blocker),
            "warnings" => self.count(Level::Warning),
            "files_read" => self.files_read,
            "proxytypes" => self.proxytypes.iter().collect::<Value>(),
            "plugin_grants" => self.needed_grants(),
            "findings" => self.findings.iter().map(finding).collect::<Value>(),
        }
    }

    /// A row for each finding. Rows that follow each other with one remedy share it.
    pub fn to_table(&self) -> String {
        let place =
            |it: &Finding| it.line.map_or_else(|| it.file.clone(), |line| format!("{}:{line}", it.file));
        let widths = self.findings.iter().map(|it| place(it).chars().count());
        let width = widths.max().unwrap_or(0).clamp("WHERE".len(), MAX_COLUMN);
        let row = |level: &str, place: &str, kind: &str, problem: &str| {
            format!("{level:<7}  {place:<width$}  {kind:<9}  {problem}\n")
        };
        let mut table = String::new();
        for same in self.findings.chunk_by(|a, b| (a.level, &a.remedy) == (b.level, &b.remedy)) {
            table.extend(same.iter().map(|it| row(it.level.name(), &place(it), it.kind, &it.problem)));
            table.extend(same.first().map(|it| format!("{:9}Fix: {}\n", "", it.remedy)));
        }
        if !table.is_empty() {
            table = row("LEVEL", "WHERE", "KIND", "PROBLEM") + &table + "\n";
        }
        table += &self.grants_to_paste();
        let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let proxytypes = self.proxytypes.iter().cloned().reduce(|all, next| format!("{all}, {next}"));
        format!(
            "{table}{} and {} in {}. Proxytypes: {}.\n",
            counted(self.count(Level::Blocker), "blocker"),
            counted(self.count(Level::Warning), "warning"),
            counted(self.files_read, "file"),
            proxytypes.as_deref().unwrap_or("none found, so every driver's functions were allowed"),
        )
    }
}

impl Level {
    fn name(self) -> &'static str {
        match self {
            Self::Blocker => "blocker",
            Self::Warning => "warning",
        }
    }
}
