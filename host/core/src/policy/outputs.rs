//! The file on the proxy's machine that a caller has asked a plugin's function to write.
//!
//! A plugin writes no file of its own choice. It may fill the one that its caller named, with `cp.write_output`.

use proxyhost_types::{Map, Signature};

use super::Sandbox;

/// Salt's functions and states, each with an argument that names such a file.
///
/// No manifest can add to this. Elsewhere `dest` is a path on the device, and the caller does not mean this machine.
const OUTPUTS: &[(&str, &str)] = &[
    ("junos.cli", "dest"),
    ("junos.install_config", "diffs_file"),
    ("junos.rollback", "diffs_file"),
    ("junos.rpc", "dest"),
    ("napalm.junos_call", "diffs_file"),
    ("napalm.junos_cli", "dest"),
    ("napalm.junos_rpc", "dest"),
    ("napalm.rpc", "dest"),
    ("net.blockreplace", "path"),
    ("net.patch", "path"),
    ("net.replace_pattern", "path"),
    ("netconfig.replace_pattern", "path"),
];

/// `bound` is the call's arguments, less a plugin's defaults. `caller` is the guest among its callers, which needs a
/// grant to name a file.
pub(crate) fn named_output(signature: &Signature, bound: &Map, caller: Option<&Sandbox>) -> Option<String> {
    let (_, key) = OUTPUTS.iter().find(|(name, _)| *name == signature.name.as_str())?;
    if caller.is_some_and(|guest| !guest.grant().lists_call("cp.write_output")) {
        return None;
    }
    let keywords = signature.kwargs.as_deref().and_then(|name| bound.get(name));
    let path = bound.get(key).or(keywords.and_then(|keywords| keywords.get(key)))?;
    path.as_str().map(str::to_owned)
}
