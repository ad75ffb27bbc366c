//! Salt's dunder dictionaries, for the one device that the plugin is running for.
//!
//! A path is Salt's, such as `site:racks:1`; the empty path is the whole tree.

use proxyhost_types::{Args, Result, Value, msgpack};

use crate::bindings::{host, unpack};
use crate::export;

/// `__salt__[name](*args, **kwargs)`. Another plugin's or a built-in's name must be in `needs(calls(...))`.
pub fn call(name: &str, args: Args) -> Result<Value> {
    call_kind("module", name, args)
}

/// `__proxy__`: a function of kind `proxy` of this device's driver, by its bare name.
pub fn proxy(name: &str, args: Args) -> Result<Value> {
    call_kind("proxy", name, args)
}

fn call_kind(kind: &str, name: &str, mut args: Args) -> Result<Value> {
    if let Some(answer) = export::call_own(kind, name, &mut args) {
        return answer;
    }
    let positional = msgpack::encode(&Value::List(args.positional));
    unpack(host::salt::call(kind, name, &positional, &msgpack::encode_map(&args.keywords))?)
}

/// `__pillar__`. Asking for a credential that is not granted fails the job.
///
/// A map may hold one: [`Value::is_withheld`] tells, reading it as a type is an error, and the host refuses to send it.
pub fn pillar(path: &str) -> Option<Value> {
    unpack(host::salt::pillar(&steps(path))?).ok()
}

/// `__grains__`.
pub fn grains(path: &str) -> Option<Value> {
    unpack(host::salt::grains(&steps(path))?).ok()
}

/// `__opts__`. Credentials are withheld as in [`pillar`].
pub fn opts(path: &str) -> Option<Value> {
    unpack(host::salt::opts(&steps(path))?).ok()
}

fn steps(path: &str) -> Vec<String> {
    path.split_terminator(':').map(Into::into).collect()
}

/// A key of `__context__`. The host keeps it, so it outlives this instance.
pub fn context(key: &str) -> Option<Value> {
    unpack(host::salt::get_context(key)?).ok()
}

/// Stores a key of `__context__`.
pub fn set_context(key: &str, value: impl Into<Value>) -> Result<()> {
    Ok(host::salt::set_context(key, Some(&msgpack::encode(&value.into())))?)
}

/// Removes a key of `__context__`.
pub fn remove_context(key: &str) -> Result<()> {
    Ok(host::salt::set_context(key, None)?)
}

/// Sets the running job's return code.
pub fn set_retcode(retcode: i64) -> Result<()> {
    set_context("retcode", retcode)
}

/// A credential from the device's `proxy` settings. It needs `needs(secrets(...))` and the operator's grant.
pub fn secret(name: &str) -> Result<String> {
    Ok(host::salt::secret(name)?)
}

/// A returner's setting, looked for where Salt looks: in the job's `ret_kwargs`, then under its `ret_config`,
/// then as `returner.key` in the config and in pillar.
pub fn returner_option(ret: &proxyhost_types::Map, returner: &str, key: &str) -> Option<Value> {
    if let Some(given) = ret.get("ret_kwargs").and_then(|given| given.get(key)) {
        return Some(given.clone());
    }
    let mut prefixes = Vec::new();
    if let Some(alternative) = ret.get("ret_config").and_then(Value::as_str)
        && !alternative.is_empty()
    {
        prefixes.push(format!("{alternative}.{returner}"));
    }
    prefixes.push(returner.to_owned());
    let mut paths = prefixes.iter().flat_map(|prefix| [format!("{prefix}.{key}"), format!("{prefix}:{key}")]);
    paths.find_map(|path| opts(&path).or_else(|| pillar(&path)))
}
