//! The folders of the file server that hold plugins.

use std::fmt;

/// A kind of plugin as Salt syncs it, from the folder `_FORM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Proxy,
    Modules,
    States,
    Grains,
    Beacons,
    Returners,
    Engines,
    Executors,
    Matchers,
    Utils,
}

impl Form {
    pub const ALL: [Self; 10] = [
        Self::Proxy,
        Self::Modules,
        Self::States,
        Self::Grains,
        Self::Beacons,
        Self::Returners,
        Self::Engines,
        Self::Executors,
        Self::Matchers,
        Self::Utils,
    ];

    /// `None` for a folder that holds no kind of plugin that runs here.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|form| form.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proxy => "proxy",
            Self::Modules => "modules",
            Self::States => "states",
            Self::Grains => "grains",
            Self::Beacons => "beacons",
            Self::Returners => "returners",
            Self::Engines => "engines",
            Self::Executors => "executors",
            Self::Matchers => "matchers",
            Self::Utils => "utils",
        }
    }

    pub fn may_be_python(self) -> bool {
        matches!(self, Self::Proxy | Self::Modules | Self::States | Self::Grains | Self::Utils)
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.as_str())
    }
}
