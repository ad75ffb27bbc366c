//! What is saved about a commit, so that it can be undone by another process, however much later.

use netconfig::{Rules, Tree};
use proxyhost_sdk::prelude::*;

use super::Load;

const VERSION: i64 = 2;

#[derive(Clone, Default)]
pub struct Record {
    pub id: String,
    pub before: Tree,
    pub extent: Extent,
    /// Where the device keeps `before`.
    pub checkpoint: Option<String>,
    /// Whether a timer of the device's was set for it.
    pub is_timed: bool,
    /// Whether an undo has begun.
    pub is_undoing: bool,
    /// Whether the startup config may hold it.
    pub is_saved: bool,
    pub irreversible: Vec<String>,
}

/// What tells the commit's changes from anyone else's.
#[derive(Clone, Default)]
pub enum Extent {
    /// The config from before with just this commit.
    After(Tree),
    /// Any part of these may have been typed.
    Loads(Vec<Load>),
    /// Nothing does. The first release saved only the config from before a push.
    #[default]
    Unknown,
}

impl Record {
    pub fn to_map(&self) -> Map {
        let mut map = map! {
            "version" => VERSION, "id" => &self.id, "before" => self.before.text(), "checkpoint" => self.checkpoint.clone(),
            "is_timed" => self.is_timed, "is_undoing" => self.is_undoing, "is_saved" => self.is_saved,
            "irreversible" => self.irreversible.clone(),
        };
        match &self.extent {
            Extent::After(after) => _ = map.insert("after", after.text()),
            Extent::Loads(loads) => _ = map.insert("loads", loads.clone()),
            Extent::Unknown => {}
        }
        map
    }

    /// Version 1 has no `version`, and at most `id`, `before` and `after`, which hold only the sections that differ.
    pub fn from_map(id: &str, mut map: Map, rules: &Rules) -> Result<Self> {
        if map.read::<i64>("version")?.is_some_and(|version| version > VERSION) {
            return Err(Error::execution(format!("the record of commit #{id} is from a later release")));
        }
        let tree = |key| map.read::<String>(key)?.map(|text| Tree::parse(&text, rules)).transpose();
        let before = tree("before")?
            .ok_or_else(|| Error::execution(format!("the record of commit #{id} is damaged")))?;
        let extent = match (tree("after")?, map.read("loads")?) {
            (Some(after), _) => Extent::After(after),
            (None, Some(loads)) => Extent::Loads(loads),
            (None, None) => Extent::Unknown,
        };
        Ok(Self {
            id: map.read("id")?.unwrap_or_else(|| id.to_owned()),
            checkpoint: map.take("checkpoint")?,
            is_timed: map.take("is_timed")?,
            is_undoing: map.take("is_undoing")?,
            is_saved: map.take("is_saved")?,
            irreversible: map.take("irreversible")?,
            before,
            extent,
        })
    }
}
