//! Arista's eAPI takes the enable password inside the request, where only the host may put it.

use proxyhost_types::{Error, Result};
use serde_json::{Value, json};

/// Gives the password to the `enable` that a `runCmds` request starts with.
pub(super) fn with_enable_password(body: &[u8], password: &str) -> Result<Vec<u8>> {
    let wrong = || Error::invocation("eapi_enable needs a runCmds request whose first command is enable");
    let mut request: Value = serde_json::from_slice(body).map_err(|_| wrong())?;
    if request["method"] != "runCmds" {
        return Err(wrong());
    }
    let first = request.pointer_mut("/params/cmds/0").filter(|first| **first == "enable");
    *first.ok_or_else(wrong)? = json!({ "cmd": "enable", "input": password });
    serde_json::to_vec(&request).map_err(Error::exception)
}
