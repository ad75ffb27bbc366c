//! Copying files to and from the device, on a login that is the host's own and not the driver's.

use std::path::PathBuf;

use proxyhost_types::{Error, Map, Result};

use crate::job::context::Context;
use crate::policy::settings_for_transfer;

/// Transfers to one server. The options are those of the [`Runtime`](crate::Runtime).
pub struct Transfers<'a> {
    cx: &'a Context,
    /// They hold credentials.
    settings: Map,
}

impl<'a> Transfers<'a> {
    /// With the device itself, unless the caller has a `login` of its own to some server.
    pub(crate) async fn new(cx: &'a Context, login: Option<Map>) -> Result<Self> {
        cx.overlay().check_attached("copy files")?;
        let function = cx.chain().names.last().map_or("", String::as_str);
        if let Some(sandbox) = &cx.chain().sandbox {
            sandbox.check_transfer(function, login.is_some())?;
        }
        if let Some(settings) = login {
            return Ok(Self { cx, settings });
        }
        cx.facts().require_whole_pillar(function).await?;
        let no_device = || Error::invocation("this id has no device of its own; give hostname");
        let driver = cx.device().driver().plugin().ok_or_else(no_device)?;
        Ok(Self { cx, settings: settings_for_transfer(&driver, &cx.device().facts())? })
    }

    pub async fn upload(
        self,
        items: &[(String, Option<PathBuf>)],
        remote: &str,
        options: &Map,
    ) -> Result<()> {
        self.cx.process().catalog().runtime().upload(self.settings, items, remote, options).await
    }

    pub async fn download(self, remote: &str, local: PathBuf, options: &Map) -> Result<()> {
        self.cx.process().catalog().runtime().download(self.settings, remote, local, options).await
    }
}
