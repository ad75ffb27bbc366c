//! What a platform's data file says about its config lines. docs/drivers/changes.md describes each field.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use proxyhost_types::{Error, FromValue, Map, Result, Value};

use crate::pattern::{Patterns, Table};

/// How a block of text, inside which a device shows no prompt, comes to its end.
#[derive(Debug)]
pub(crate) enum BlockEnd {
    /// At the next use of the character that follows the command.
    Delimiter,
    /// At a line that is one of these.
    Line(Vec<String>),
}

#[derive(Debug)]
pub struct Rules {
    pub(crate) noise: Patterns,
    pub(crate) headers: Patterns,
    pub(crate) comments: Patterns,
    pub(crate) sections: Patterns,
    pub(crate) subsections: Patterns,
    pub(crate) global: Patterns,
    pub(crate) blocks: Table<BlockEnd>,
    pub(crate) single: Patterns,
    pub(crate) multiple: Patterns,
    pub(crate) exclusive: Patterns,
    pub(crate) negations: Table<Vec<String>>,
    pub(crate) subjects: Patterns,
    pub(crate) owners: Patterns,
    pub(crate) clears: Table<Patterns>,
    pub(crate) takes: Table<Patterns>,
    pub(crate) brings: Table<Patterns>,
    pub(crate) inert: Patterns,
    pub(crate) implicit: Patterns,
    pub(crate) jobs: Patterns,
    pub(crate) units: Patterns,
    pub(crate) hashed: Patterns,
    pub(crate) ordered: Patterns,
    pub(crate) guards: Table<String>,
    pub(crate) uses: Table<Patterns>,
    pub(crate) defaults: Patterns,
    pub(crate) varying: Table<Patterns>,
    pub(crate) filled: Patterns,
    pub(crate) named: Patterns,
    pub(crate) always_shown: Patterns,
    pub(crate) rewritten: Patterns,
    pub(crate) hidden: Patterns,
    pub(crate) transient: Patterns,
    pub(crate) masked: Patterns,
    pub(crate) first: Patterns,
    pub(crate) definitions: Patterns,
    pub(crate) disables: Patterns,
    pub(crate) permanent: Patterns,
    pub(crate) ports: Patterns,
    pub(crate) access_lists: Patterns,
    pub(crate) line_lists: Patterns,
    pub(crate) sequenced: Patterns,
    pub(crate) folded: Patterns,
    pub(crate) spans: Patterns,
    pub(crate) members: Patterns,
    pub(crate) word_lists: Patterns,
    pub(crate) routes: Patterns,
    pub(crate) discards: Patterns,
    pub(crate) twins: Patterns,
    pub(crate) accounts: Patterns,
    pub(crate) actions: Vec<String>,
    pub(crate) interfaces: Vec<String>,
    pub(crate) naming: Vec<String>,
    /// The number of each port that an access list shows by its name.
    pub(crate) services: HashMap<String, String>,
    /// Every plain word of the rules. Only these are taken to be meant by an abbreviation.
    pub(crate) keywords: BTreeSet<String>,
}

/// A platform's fields, followed by those of the platforms that it is like.
struct Layers(Vec<Map>);

impl Layers {
    fn load(name: &str) -> Result<Self> {
        let (mut layers, mut next) = (Vec::new(), Some(name.to_owned()));
        while let Some(name) = next {
            let missing = || Error::invocation(format!("there are no line rules for '{name}'"));
            let mut fields = platforms::config(&name).ok_or_else(missing)?;
            next = fields.take("like")?;
            layers.push(fields);
        }
        Ok(Self(layers))
    }

    fn list(&self, field: &str) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for layer in &self.0 {
            all.extend(layer.read::<Vec<String>>(field)?.unwrap_or_default());
        }
        Ok(all)
    }

    fn table<T>(&self, field: &str, read: impl Fn(Vec<String>) -> T) -> Result<Table<T>> {
        let mut rows = Vec::new();
        for layer in &self.0 {
            for (pattern, value) in layer.read::<Map>(field)?.unwrap_or_default() {
                rows.push((pattern.to_string(), read(Vec::from_value(value)?)));
            }
        }
        Ok(Table::new(rows))
    }

    fn keywords(&self) -> BTreeSet<String> {
        let lists = self.0.iter().flat_map(Map::values).filter_map(Value::as_list);
        let words =
            lists.flatten().filter_map(Value::as_str).flat_map(|text| text.split([' ', '|', '[', ']']));
        let is_plain =
            |word: &&str| word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.ends_with('*');
        words.filter(is_plain).map(str::to_owned).collect()
    }
}

impl Rules {
    /// The rules of a platform, such as `cisco_ios`.
    pub fn load(platform: &str) -> Result<Self> {
        let layers = Layers::load(platform)?;
        let block_end = |end: Vec<String>| match end.concat().as_str() {
            "delimiter" => BlockEnd::Delimiter,
            _ => BlockEnd::Line(end),
        };
        let service = |pair: &String| pair.split_once('=').map(|(name, port)| (name.into(), port.into()));
        macro_rules! with_patterns {
            ($($field:ident)*) => {
                Self {
                    blocks: layers.table("blocks", block_end)?,
                    negations: layers.table("negations", |spellings| spellings)?,
                    clears: layers.table("clears", |victims| Patterns::new(&victims))?,
                    varying: layers.table("varying", |causes| Patterns::new(&causes))?,
                    takes: layers.table("takes", |lines| Patterns::new(&lines))?,
brings: layers.table("brings", |lines| Patterns::new(&lines))?,
                    uses: layers.table("uses", |users| Patterns::new(&users))?,
                    guards: layers.table("guards", |entry| entry.concat())?,
                    naming: layers.list("naming")?,
                    services: layers.list("services")?.iter().filter_map(service).collect(),
                    actions: layers.list("actions")?,
                    interfaces: layers.list("interfaces")?,
                    keywords: layers.keywords(),
                    $($field: Patterns::new(&layers.list(stringify!($field))?)),*
                }
            };
        }
        Ok(with_patterns! {
            noise headers comments sections subsections global single multiple exclusive subjects owners defaults
            filled named always_shown rewritten hidden transient masked first definitions disables permanent ports
            access_lists line_lists sequenced folded spans members word_lists routes discards twins accounts
            inert implicit jobs units hashed ordered
        })
    }

    /// Whether this command is known to open a section at the top level.
    pub fn opens_section(&self, line: &str) -> bool {
        self.sections.has("", line)
    }

    /// Whether this command is known to open a section, there or inside `parent`.
    pub fn opens(&self, parent: &str, line: &str) -> bool {
        self.opens_section(line) || self.subsections.has(parent, line)
    }

    /// The setting that a line gives a value, if that setting has only one.
    pub(crate) fn setting(&self, parent: &str, line: &str) -> Option<String> {
        let line = positive(line);
        let key = self.single.key(parent, line).or_else(|| self.exclusive.key(parent, line))?;
        (!self.multiple.has(parent, line)).then_some(key)
    }

    /// What two lines share if one takes the other's place, as `no shutdown` does that of `shutdown`.
    pub(crate) fn key<'a>(&self, parent: &str, line: &'a str) -> Cow<'a, str> {
        self.setting(parent, line).map_or(Cow::Borrowed(positive(line)), Cow::Owned)
    }

    /// Whether a line is of a kind that the config shows if the device has it.
    pub(crate) fn would_show(&self, parent: &str, line: &str) -> bool {
        let kinds = [
            &self.named,
            &self.sections,
            &self.always_shown,
            &self.sequenced,
            &self.subjects,
            &self.multiple,
        ];
        kinds.iter().any(|kind| kind.has(parent, line)) || self.setting(parent, line).is_some()
    }

    /// The first words of a line of which no rule says whether it has one value or many.
    pub(crate) fn unknown_stem(&self, parent: &str, line: &str) -> Option<String> {
        let line = positive(line);
        let known =
            [&self.multiple, &self.sections, &self.sequenced, &self.routes, &self.line_lists, &self.named];
        if known.iter().any(|rule| rule.has(parent, line)) || self.access_lists.has("", parent) {
            return None;
        }
        let start = self.subjects.find(parent, line).map_or(0, |subject| subject.words.len());
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        let is_keyword =
            |word: &&&str| !word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
        let keywords = words.iter().skip(start).take_while(is_keyword).count().min(2);
        let length = (start + keywords).min(words.len().saturating_sub(1)).max(start + 1);
        (self.setting(parent, line).is_none() && keywords > 0).then(|| words[..length].join(" "))
    }

    /// The thing that several lines describe together, such as `neighbor 192.0.2.1`.
    pub(crate) fn subject(&self, parent: &str, line: &str) -> Option<String> {
        self.subjects.key(parent, positive(line))
    }

    /// The name by which other lines refer to what this one defines.
    pub(crate) fn defined_name<'a>(&self, parent: &str, line: &'a str) -> Option<&'a str> {
        self.definitions.find(parent, line)?.words.pop()
    }

    /// Lower ranks are added earlier, and removed later.
    pub(crate) fn rank(&self, parent: &str, line: &str) -> usize {
        self.first.find(parent, positive(line)).map_or(usize::MAX, |found| found.rank)
    }

    /// The commands that take a line away, in the order in which to try them.
    pub(crate) fn negations(&self, parent: &str, line: &str) -> Vec<String> {
        let line = line.lines().next().unwrap_or_default();
        if let Some((found, spellings)) = self.negations.find(parent, line) {
            let fill = |spelling: &String| spelling.replace("{key}", &found.key()).replace("{line}", line);
            return spellings.iter().map(fill).collect();
        }
        if let Some(feature) = line.strip_prefix("no ") {
            return vec![feature.to_owned()];
        }
        let setting = self.setting(parent, line).filter(|setting| setting != line);
        [line].into_iter().chain(setting.as_deref()).map(|words| format!("no {words}")).collect()
    }

    /// What the device drops when a line comes, or else goes.
    pub(crate) fn cleared_by(&self, parent: &str, line: &str, comes: bool) -> Option<&Patterns> {
        self.clears.find(parent, &command_for(line, comes)).map(|(_, victims)| victims)
    }

    /// What else may go then, and what may come, anywhere in the config.
    pub(crate) fn stirred_by(&self, parent: &str, line: &str, comes: bool) -> [Option<&Patterns>; 2] {
        let command = command_for(line, comes);
        [&self.takes, &self.brings].map(|table| table.find(parent, &command).map(|(_, lines)| lines))
    }

    /// Whether a line neither causes another's change, nor follows from one.
    pub(crate) fn is_inert(&self, parent: &str, line: &str) -> bool {
        self.inert.has(parent, positive(line)) || self.access_lists.has("", parent)
    }

    /// Whether the device may show another value than the one that this line has.
    pub(crate) fn rewrites(&self, parent: &str, line: &str) -> bool {
        self.rewritten.has(parent, line) && !self.hashed.has(parent, line)
    }

    /// The settings that a line with abbreviations may be, in full.
    pub(crate) fn completions(&self, parent: &str, line: &str) -> Vec<String> {
        let is_short = |word: &str| !self.keywords.contains(word) && self.may_abbreviate(word);
        if !line.split_ascii_whitespace().any(is_short) || self.setting(parent, line).is_some() {
            return Vec::new();
        }
        self.single.completions(parent, line, is_short)
    }

    pub(crate) fn may_abbreviate(&self, word: &str) -> bool {
        let word = word.to_ascii_lowercase();
        self.keywords.range(word.clone()..).next().is_some_and(|keyword| keyword.starts_with(&word))
    }
}

/// A line without its `no`.
pub(crate) fn positive(line: &str) -> &str {
    line.strip_prefix("no ").unwrap_or(line)
}

/// The plain command that makes a line come, or else go.
fn command_for(line: &str, comes: bool) -> Cow<'_, str> {
    match line.strip_prefix("no ") {
        _ if comes => line.into(),
        Some(feature) => feature.into(),
        None => format!("no {line}").into(),
    }
}
