//! The files that a call can name.

use std::path::Path;
use std::sync::Arc;

use proxyhost_options as opt;
use proxyhost_types::{Error, Result};

use super::sight::Sight;
use crate::job::file_cache;
use crate::job::load::Job;
use crate::job::location::{Location, confined};
use crate::upstream::Upstream;

pub struct Files<'a> {
    upstream: &'a dyn Upstream,
    id: &'a str,
    job: Option<&'a Arc<Job>>,
    sight: Sight<'a>,
}

impl<'a> Files<'a> {
    pub(crate) fn new(
        upstream: &'a dyn Upstream,
        id: &'a str,
        job: Option<&'a Arc<Job>>,
        sight: Sight<'a>,
    ) -> Self {
        Self { upstream, id, job, sight }
    }

    /// A `salt://` file, as it was when this job first asked for it; `None` if there is none.
    pub async fn served(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        let read = || async { Ok(self.upstream.file(self.id, saltenv, path).await?.map(Arc::from)) };
        match self.job {
            Some(job) => file_cache::shared(job, saltenv, path, read).await,
            None => read().await,
        }
    }

    /// The environment that was asked for, or else the option `saltenv`, or else `base`.
    pub fn choose_saltenv(&self, asked: Option<String>) -> Result<String> {
        let chosen = [asked, opt::SALTENV.read(&self.sight.opts())?]
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty());
        let saltenv = chosen.unwrap_or_else(|| "base".to_owned());
        if confined(&saltenv).as_ref() != Some(&saltenv) {
            return Err(Error::invocation(format!("{saltenv:?} cannot be the name of an environment")));
        }
        Ok(saltenv)
    }

    /// A plugin only ever gets at the file server, which is what makes the reading functions safe for it.
    pub fn locate(&self, url: &str, saltenv: Option<String>) -> Result<Location> {
        if let Some(rest) = url.strip_prefix("salt://") {
            let (path, saltenv) = match rest.split_once("?saltenv=") {
                Some((path, named)) => (path, Some(named.to_owned())),
                None => (rest.split("?env=").next().unwrap_or(rest), saltenv),
            };
            let saltenv = self.choose_saltenv(saltenv)?;
            return Ok(confined(path).map_or(Location::Outside, |path| Location::Served { saltenv, path }));
        }
        if self.sight.is_guest() {
            return Err(Error::denied(
                "a plugin may only name salt:// files; for local ones, grant it a folder under plugin_grants",
            ));
        }
        let path = url.strip_prefix("file://").unwrap_or(url);
        if Path::new(path).is_absolute() {
            return Ok(Location::Local(path.into()));
        }
        // The rest of a URL is left out, as it may hold a password.
        Err(Error::execution(match path.split_once("://") {
            Some((scheme, _)) => {
                format!("{scheme}:// sources are not supported; use salt:// or a local path")
            }
            None => format!("Path '{path}' is not absolute"),
        }))
    }
}
