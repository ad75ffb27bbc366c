//! Salt's strategies for merging mappings.

use proxyhost_types::{Error, Map, Result, list};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// Mappings merge at every level, and lists too if `lists`.
    Recurse { lists: bool },
    /// A top-level key is replaced whole.
    Overwrite,
    /// A key of both gets both values, as a list. Keys of only the second are dropped, as in Salt.
    List,
}

impl Merge {
    pub fn named(strategy: &str, lists: bool) -> Result<Self> {
        match strategy {
            "smart" | "recurse" => Ok(Self::Recurse { lists }),
            "none" => Ok(Self::Recurse { lists: false }),
            "overwrite" => Ok(Self::Overwrite),
            "list" => Ok(Self::List),
            _ => Err(Error::invocation(format!(
                "the merging strategy '{strategy}' is not supported: there are smart, recurse, overwrite, list and none"
            ))),
        }
    }

    pub fn apply(self, mut first: Map, second: Map) -> Map {
        match self {
            Self::Recurse { lists } => first.merge(second, lists),
            Self::Overwrite => first.overwrite(second),
            Self::List => {
                for (key, new) in second {
                    if let Some(old) = first.get_key(&key) {
                        first.insert(key, list![old, new]);
                    }
                }
            }
        }
        first
    }
}
