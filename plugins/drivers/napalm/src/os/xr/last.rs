//! What tells whether the router's last commit is still ours. It is on disk, and holds no config.

use proxyhost_sdk::prelude::*;

use crate::change::journal::{self, fingerprint};
use crate::xr::{bare, from_heading};

const NAME: &str = "last_xr";

/// Fingerprints of a running config.
#[derive(PartialEq)]
pub struct Snapshot {
    pub settings: String,
    /// With the heading, which has the time of the last commit.
    whole: String,
}

impl Snapshot {
    pub fn of(config: &str) -> Result<Self> {
        if config.trim().is_empty() {
            return Err(Error::execution("the device showed no running config"));
        }
        Ok(Self { settings: fingerprint(&bare(config)), whole: fingerprint(from_heading(config)) })
    }
}

pub struct Last {
    pub id: String,
    /// The settings from before the commit.
    pub before: String,
    /// `None` if the commit got no clear answer.
    pub after: Option<Snapshot>,
    /// Whether the router's own timer was set for it, and it has not been confirmed.
    pub is_trial: bool,
}

impl Last {
    /// An empty id stands for any.
    pub fn read(id: &str) -> Result<Self> {
        let mut record =
            journal::read(NAME)?.ok_or_else(|| Error::execution("There is no commit to roll back"))?;
        let after = record.take::<Option<String>>("settings")?.zip(record.take::<Option<String>>("whole")?);
        let last = Self {
            id: record.take("id")?,
            before: record.take("before")?,
            after: after.map(|(settings, whole)| Snapshot { settings, whole }),
            is_trial: record.take("is_trial")?,
        };
        if !id.is_empty() && id != last.id {
            return Err(Error::execution(format!("Commit #{id} is not known to have been made")));
        }
        Ok(last)
    }

    pub fn keep(&self) -> Result<()> {
        let mut record = map! { "id" => &self.id, "before" => &self.before, "is_trial" => self.is_trial };
        if let Some(after) = &self.after {
            record.extend([("settings", &after.settings), ("whole", &after.whole)]);
        }
        journal::keep(NAME, record)
    }

    pub fn forget() -> Result<()> {
        journal::cancel(NAME).map(drop)
    }
}
