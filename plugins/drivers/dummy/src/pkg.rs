//! The dummy's packages.

use proxyhost_sdk::prelude::*;

use crate::{Dummy, key_error};

const INITIAL: &[(&str, &str)] =
    &[("coreutils", "1.0"), ("apache", "2.4"), ("tinc", "1.4"), ("redbull", "999.99")];

#[module(kind = "proxy")]
pub mod proxy {
    use super::*;

    #[alias("uptodate")]
    pub fn package_list(device: &mut Dummy) -> Map {
        device.table("packages", INITIAL)
    }

    pub fn package_install(device: &mut Dummy, name: Value, kwargs: Kwargs) -> Result<Map> {
        if kwargs.0.get("test").is_some_and(Value::is_truthy) {
            return Err(Error::invocation("package_install has no dry run, so it refuses 'test'"));
        }
        let version =
            kwargs.0.get("version").filter(|given| given.is_truthy()).map_or("1.0".into(), Value::from);
        let mut packages = package_list(device);
        packages.insert(&name, &version);
        salt::set_context("packages", packages)?;
        Ok(map! { name => version })
    }

    pub fn package_remove(device: &mut Dummy, name: Value) -> Result<Map> {
        let mut packages = package_list(device);
        packages.remove_key(&name).ok_or_else(|| key_error(&name))?;
        salt::set_context("packages", packages.clone())?;
        Ok(packages)
    }

    pub fn package_status(device: &mut Dummy, name: Value) -> Option<Map> {
        package_list(device).get_key(&name).map(|version| map! { &name => version })
    }

    pub fn upgrade(device: &mut Dummy) -> Result<Map> {
        let mut packages = package_list(device);
        for version in packages.values_mut() {
            let number = version.as_f64().or_else(|| decimal(version.as_str()?)).ok_or_else(|| {
                Error::exception(format!("ValueError: could not convert string to float: {}", version.repr()))
            })?;
            *version = Value::Float(number + 1.0).to_string().into();
        }
        salt::set_context("packages", packages.clone())?;
        Ok(packages)
    }
}

/// `f64::from_str` would add a table of 10 KiB to the memory of every instance.
fn decimal(text: &str) -> Option<f64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits: i64 = [whole, fraction].concat().parse().ok()?;
    Some(digits as f64 / 10_u64.checked_pow(fraction.len().try_into().ok()?)? as f64)
}

#[module(name = "pkg")]
pub mod module {
    use super::*;

    /// List the installed packages and their versions.
    pub fn list_pkgs(device: &mut Dummy, #[default(false)] _versions_as_list: Value, _kwargs: Kwargs) -> Map {
        proxy::package_list(device)
    }

    /// Install a package, at `version` or else 1.0.
    pub fn install(
        device: &mut Dummy,
        #[default(None)] name: Value,
        #[default(false)] _refresh: Value,
        _fromrepo: Option<Value>,
        _pkgs: Option<Value>,
        _sources: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        proxy::package_install(device, name, kwargs)
    }

    /// Remove a package, and list those that remain.
    pub fn remove(
        device: &mut Dummy,
        #[default(None)] name: Value,
        _pkgs: Option<Value>,
        _kwargs: Kwargs,
    ) -> Result<Map> {
        proxy::package_remove(device, name)
    }

    /// Give one package's version, or a map of several.
    pub fn version(device: &mut Dummy, names: Rest, _kwargs: Kwargs) -> Result<Value> {
        let packages = proxy::package_list(device);
        let find = |name, how| packages.get_key(name).ok_or_else(|| none_is_not(how));
        match &names.0[..] {
            [name] => find(name, "subscriptable").cloned(),
            names => {
                let versions = names.iter().map(|name| Ok((name, find(name, "iterable")?)));
                versions.collect::<Result<_>>().map(Value::Map)
            }
        }
    }

    /// Add 1 to every package's version, and give the changes.
    pub fn upgrade(
        device: &mut Dummy,
        _name: Option<Value>,
        _pkgs: Option<Value>,
        #[default(true)] _refresh: Value,
        #[default(true)] _skip_verify: Value,
        #[default(true)] _normalize: Value,
        _kwargs: Kwargs,
    ) -> Result<Map> {
        let before = proxy::package_list(device);
        let change = |((name, old), (_, new))| (name, map! { "old" => old, "new" => new });
        Ok(before.into_iter().zip(proxy::upgrade(device)?).map(change).collect())
    }

    /// Tell whether a package is installed.
    pub fn installed(
        device: &mut Dummy,
        name: Value,
        version: Option<Value>,
        #[default(false)] _refresh: Value,
        _fromrepo: Option<Value>,
        #[default(false)] _skip_verify: Value,
        _pkgs: Option<Value>,
        _sources: Option<Value>,
        _kwargs: Kwargs,
    ) -> Result<Option<bool>> {
        match (proxy::package_status(device, name), version) {
            (None, None) => Err(Error::arguments("argument of type 'NoneType' is not iterable")),
            (Some(_), None) => Ok(Some(true)),
            // Salt compares the version with the text of the whole `{name: version}` map.
            (status, Some(version)) => {
                Ok(status.map(|status| version == Value::Map(status).to_string().into()))
            }
        }
    }
}

/// The `TypeError` that Salt's dummy raises for a package that is not installed.
fn none_is_not(what: &str) -> Error {
    Error::arguments(format!("'NoneType' object is not {what}"))
}
