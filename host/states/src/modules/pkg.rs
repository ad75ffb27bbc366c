//! States for packages.

mod version;
mod work;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Kwargs, Map, Result, Value};

use self::work::{install, uninstall, update, upgrade, wanted};
use crate::outcome::{Outcome, caught};

pub use states::functions;

/// Options of Salt's own package modules. The driver acts on each, or refuses it.
const HANDED_ON: [&str; 11] = [
    "cache_valid_time",
    "debconf",
    "disablerepo",
    "dist_upgrade",
    "downloadonly",
    "enablerepo",
    "force_conf_new",
    "fromrepo",
    "install_recommends",
    "only_upgrade",
    "skip_verify",
];

/// Splits a state's other arguments into those for the driver's `function` and those that nothing reads.
fn options(cx: &Context, function: &str, Kwargs(given): Kwargs) -> (Map, Map) {
    let named = cx.signature(function).map(|signature| signature.params).unwrap_or_default();
    let is_read = |key: &str| HANDED_ON.contains(&key) || named.iter().any(|param| param.name == key);
    given.into_iter().partition(|(key, _)| key.as_str().is_some_and(is_read))
}

const INSTALLING: &str = "An error was encountered while installing package(s): ";

#[module(name = "pkg")]
mod states {
    use super::*;

    /// Have a package installed, or each of `pkgs`, whose items are names or `name: version`.
    ///
    /// A version may be a glob, a comparison such as `>=1.2`, or `latest`. It also takes fromrepo.
    pub async fn installed(
        cx: &Context,
        name: &str,
        version: Option<String>,
        #[default(true)] refresh: bool,
        pkgs: Option<Vec<Value>>,
        #[default(false)] allow_updates: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let (mut options, unused) = options(cx, "pkg.install", kwargs);
        options.insert("refresh", refresh);
        let outcome = install(cx, wanted(name, version, pkgs)?, allow_updates, options).await;
        Ok(caught(cx, INSTALLING, outcome)?.ignoring(&unused))
    }

    /// Have a package, or each of `pkgs`, at the newest version that the device can get.
    pub async fn latest(
        cx: &Context,
        name: &str,
        #[default(true)] refresh: bool,
        pkgs: Option<Vec<Value>>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let (mut options, unused) = options(cx, "pkg.install", kwargs);
        options.insert("refresh", refresh);
        Ok(caught(cx, INSTALLING, update(cx, wanted(name, None, pkgs)?, options).await)?.ignoring(&unused))
    }

    /// Have a package, or each of `pkgs`, not installed.
    pub async fn removed(
        cx: &Context,
        name: &str,
        version: Option<String>,
        pkgs: Option<Vec<Value>>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        caught(
            cx,
            "An error was encountered while removing package(s): ",
            uninstall(cx, "remove", wanted(name, version, pkgs)?).await,
        )
    }

    /// As `pkg.removed`, and without its configuration files.
    pub async fn purged(
        cx: &Context,
        name: &str,
        version: Option<String>,
        pkgs: Option<Vec<Value>>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        caught(
            cx,
            "An error was encountered while purging package(s): ",
            uninstall(cx, "purge", wanted(name, version, pkgs)?).await,
        )
    }

    /// Have every package up to date. It also takes dist_upgrade and fromrepo.
    pub async fn uptodate(
        cx: &Context,
        _name: Value,
        #[default(false)] refresh: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let (options, unused) = options(cx, "pkg.upgrade", kwargs);
        let outcome = upgrade(cx, refresh, options).await;
        Ok(caught(cx, "An error was encountered while updating packages: ", outcome)?.ignoring(&unused))
    }
}
