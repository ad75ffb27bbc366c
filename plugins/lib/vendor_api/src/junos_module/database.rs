//! Which of Junos's configuration databases `junos.install_config` edits.

use proxyhost_sdk::prelude::*;

use crate::job::pop;
use crate::netconf::element;

pub enum Database {
    /// The shared candidate, under the lock.
    Exclusive,
    Private,
    Batch,
    Dynamic,
    /// With the name of an instance other than the default.
    Ephemeral(Option<String>),
}

impl Database {
    /// Removes `mode` and `ephemeral_instance`.
    pub fn read(kwargs: &mut Map) -> Result<Self> {
        let instance = pop(kwargs, "ephemeral_instance")?;
        match pop::<String>(kwargs, "mode")?.as_deref() {
            Some("ephemeral") => Ok(Self::Ephemeral(instance)),
            _ if instance.is_some() => Err(Error::invocation("ephemeral_instance needs mode=ephemeral")),
            None | Some("exclusive") => Ok(Self::Exclusive),
            Some("private") => Ok(Self::Private),
            Some("batch") => Ok(Self::Batch),
            Some("dynamic") => Ok(Self::Dynamic),
            Some(other) => {
                Err(Error::invocation(format!("install_config failed due to: unsupported action: {other}")))
            }
        }
    }

    /// The argument of `<open-configuration>`. `None` for the database that is locked instead.
    pub fn opening(&self) -> Result<Option<String>> {
        let argument = match self {
            Self::Exclusive => return Ok(None),
            Self::Private => element("private", ""),
            Self::Batch => element("batch", ""),
            Self::Dynamic => element("dynamic", ""),
            Self::Ephemeral(None) => element("ephemeral", ""),
            Self::Ephemeral(Some(instance)) => element("ephemeral-instance", instance),
        };
        argument.map(Some)
    }

    /// Whether Junos can compare and check what is loaded there.
    pub fn has_diff(&self) -> bool {
        !matches!(self, Self::Dynamic | Self::Ephemeral(_))
    }
}
