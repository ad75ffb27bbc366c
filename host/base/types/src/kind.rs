//! The kinds of function: what `__salt__`, `__proxy__` and Salt's other loaders each hold.

use std::fmt;

/// Manifests and the WIT spell a kind as text, which `From<&str>` reads and [`Kind::as_str`] gives back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// An execution function, in `__salt__`.
    #[default]
    Module,
    /// A driver's function, in `__proxy__`.
    Proxy,
    State,
    Grains,
    Returner,
    Beacon,
    Engine,
    Executor,
    Matcher,
    /// The host's question to a plugin whose functions depend on the device.
    Offer,
    /// One that this release never calls by itself. A plugin with such a function still loads.
    Other(String),
}

impl Kind {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Module => "module",
            Self::Proxy => "proxy",
            Self::State => "state",
            Self::Grains => "grains",
            Self::Returner => "returner",
            Self::Beacon => "beacon",
            Self::Engine => "engine",
            Self::Executor => "executor",
            Self::Matcher => "matcher",
            Self::Offer => "offer",
            Self::Other(name) => name,
        }
    }
}

impl From<&str> for Kind {
    fn from(name: &str) -> Self {
        match name {
            "module" => Self::Module,
            "proxy" => Self::Proxy,
            "state" => Self::State,
            "grains" => Self::Grains,
            "returner" => Self::Returner,
            "beacon" => Self::Beacon,
            "engine" => Self::Engine,
            "executor" => Self::Executor,
            "matcher" => Self::Matcher,
            "offer" => Self::Offer,
            other => Self::Other(other.to_owned()),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Manifest, list, map};

    #[test]
    fn every_kind_keeps_its_spelling() {
        for name in "module proxy state grains returner beacon engine executor matcher offer".split(' ') {
            let kind = Kind::from(name);
            assert!(!matches!(kind, Kind::Other(_)), "{name}");
            assert_eq!(kind.as_str(), name);
        }
    }

    #[test]
    fn a_manifest_keeps_a_kind_that_is_not_known() {
        let functions =
            list![map! { "name" => "vault.get", "kind" => "sdb" }, map! { "name" => "acme.show" }];
        let read = Manifest::from_map(map! { "name" => "acme", "functions" => functions }).unwrap();
        let again = Manifest::from_map(read.into_map()).unwrap();
        let kinds: Vec<_> = again.functions.into_iter().map(|export| export.kind).collect();
        assert_eq!(kinds, [Kind::Other("sdb".into()), Kind::Module]);
    }
}
