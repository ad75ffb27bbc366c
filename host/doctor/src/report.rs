//! Findings, and how they are shown.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use proxyhost_format::output::printable;
use proxyhost_types::{Map, Value, map};
use tabwriter::TabWriter;

/// Of a problem or a remedy.
const MAX_CHARS: usize = 600;
/// A longer path pushes its own row aside, and no other.
const MAX_COLUMN: usize = 60;
/// The spaces keep the columns of the levels and the kinds as wide in one report as in the next.
const HEADER: &str = "LEVEL  \tWHERE\tKIND     \tPROBLEM";
/// A remedy starts under the column of places.
const BEFORE_REMEDY: &str = "         Fix: ";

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

    /// The findings, the grants to paste, and a summary.
    pub fn to_table(&self) -> String {
        format!("{}{}{}", self.findings_table(), self.grants_to_paste(), self.summary())
    }

    /// A row for each finding. Rows that follow each other with one remedy share it.
    fn findings_table(&self) -> String {
        if self.findings.is_empty() {
            return String::new();
        }
        // The remedies are put in afterwards, since a line with no columns would end the alignment.
        let mut cells = format!("{HEADER}\n");
        for finding in self.findings.iter().filter(|finding| finding.fits_columns()) {
            cells += &format!("{}\n", finding.cells("\t"));
        }
        let aligned = align(&cells);
        let mut rows = aligned.split_inclusive('\n');
        let mut table = rows.next().unwrap_or_default().to_owned();
        for same in self.findings.chunk_by(|a, b| (a.level, &a.remedy) == (b.level, &b.remedy)) {
            for finding in same {
                if finding.fits_columns() {
                    table += rows.next().unwrap_or_default();
                } else {
                    table += &format!("{}\n", finding.cells("  "));
                }
            }
            table += &format!("{BEFORE_REMEDY}{}\n", same[0].remedy);
        }
        table + "\n"
    }

    fn summary(&self) -> String {
        let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let proxytypes = if self.proxytypes.is_empty() {
            "none found, so every driver's functions were allowed".to_owned()
        } else {
            Vec::from_iter(self.proxytypes.iter().map(String::as_str)).join(", ")
        };
        format!(
            "{} and {} in {}. Proxytypes: {proxytypes}.\n",
            counted(self.count(Level::Blocker), "blocker"),
            counted(self.count(Level::Warning), "warning"),
            counted(self.files_read, "file"),
        )
    }
}

impl Finding {
    fn place(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.file),
            None => self.file.clone(),
        }
    }

    fn fits_columns(&self) -> bool {
        self.place().chars().count() <= MAX_COLUMN
    }

    fn cells(&self, separator: &str) -> String {
        [self.level.name(), &self.place(), self.kind, &self.problem].join(separator)
    }
}

/// Turns the tabs of each line into the spaces that make columns.
fn align(cells: &str) -> String {
    let mut aligned = Vec::new();
    let mut writer = TabWriter::new(&mut aligned);
    // Writing to memory cannot fail.
    _ = writer.write_all(cells.as_bytes()).and_then(|()| writer.flush());
    String::from_utf8_lossy(&aligned).into_owned()
}

impl Level {
    fn name(self) -> &'static str {
        match self {
            Self::Blocker => "blocker",
            Self::Warning => "warning",
        }
    }
}
