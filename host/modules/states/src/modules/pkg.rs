//! States for packages.

mod version;
mod work;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, Kwargs, Map, Result, Value};

use self::work::{Wanted, install, uninstall, update, upgrade, wanted};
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

/// The other options of Salt's modules for apt, yum, zypper, pacman, opkg and FreeBSD. No bundled driver has them.
const OF_SALTS_MODULES: &str = "allow_downgrades all_installed auto_remove_deps batch branch check_update chroot \
    diff_attr disableexcludes download_only dryrun env exclude fetchonly force force_yes get_extra_options glob \
    gpgautoimport ignore_repo_failure includes jail local minimal no_recommends novendorchange obsoletes orphan pcre \
    recurse regex reinstall_requires remove_dependencies repo repos root security setopt sysupgrade with_origin";

/// Splits a state's other arguments into those for the driver's `function` and those that Salt would not read either.
fn options(cx: &Context, function: &str, mut given: Map) -> Result<(Map, Map)> {
    // No state here suggests other names for a package.
    given.remove("skip_suggestions");
    if cx.functions().reads_own_keywords(function) {
        return Ok((given, Map::new()));
    }
    let named = cx.functions().signature(function).map(|signature| signature.params).unwrap_or_default();
    let is_read = |key: &str| HANDED_ON.contains(&key) || named.iter().any(|param| param.name == key);
    let (options, unread): (Map, Map) =
        given.into_iter().partition(|(key, _)| key.as_str().is_some_and(is_read));
    for key in OF_SALTS_MODULES.split_whitespace() {
        // Only `obsoletes` is on unless a state turns it off.
        if unread.get(key).is_some_and(|value| value.is_truthy() != (key == "obsoletes")) {
            return Err(Error::execution(format!("This device's {function} does not support '{key}'")));
        }
    }
    Ok((options, unread))
}

/// `action` is `remove` or `purge`.
async fn get_rid_of(cx: &Context, action: &str, wanted: Wanted, kwargs: Kwargs) -> Result<Outcome> {
    let (options, unused) = options(cx, &format!("pkg.{action}"), kwargs.clean())?;
    Ok(uninstall(cx, action, wanted, options).await?.ignoring(&unused))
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
        let work = async {
            let (mut options, unused) = options(cx, "pkg.install", kwargs.clean())?;
            options.insert("refresh", refresh);
            Ok(install(cx, wanted(name, version, pkgs)?, allow_updates, options).await?.ignoring(&unused))
        };
        caught(cx, INSTALLING, work.await)
    }

    /// Have a package, or each of `pkgs`, at the newest version that the device can get.
    pub async fn latest(
        cx: &Context,
        name: &str,
        #[default(true)] refresh: bool,
        pkgs: Option<Vec<Value>>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let work = async {
            let (mut options, unused) = options(cx, "pkg.install", kwargs.clean())?;
            options.insert("refresh", refresh);
            Ok(update(cx, wanted(name, None, pkgs)?, options).await?.ignoring(&unused))
        };
        caught(cx, INSTALLING, work.await)
    }

    /// Have a package, or each of `pkgs`, not installed.
    pub async fn removed(
        cx: &Context,
        name: &str,
        version: Option<String>,
        pkgs: Option<Vec<Value>>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        caught(
            cx,
            "An error was encountered while removing package(s): ",
            get_rid_of(cx, "remove", wanted(name, version, pkgs)?, kwargs).await,
        )
    }

    /// As `pkg.removed`, and without its configuration files.
    pub async fn purged(
        cx: &Context,
        name: &str,
        version: Option<String>,
        pkgs: Option<Vec<Value>>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        caught(
            cx,
            "An error was encountered while purging package(s): ",
            get_rid_of(cx, "purge", wanted(name, version, pkgs)?, kwargs).await,
        )
    }

    /// Have every package up to date. It also takes dist_upgrade and fromrepo.
    pub async fn uptodate(
        cx: &Context,
        _name: Value,
        #[default(false)] refresh: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let work = async {
            let (options, unused) = options(cx, "pkg.upgrade", kwargs.clean())?;
            Ok(upgrade(cx, refresh, options).await?.ignoring(&unused))
        };
        caught(cx, "An error was encountered while updating packages: ", work.await)
    }
}
