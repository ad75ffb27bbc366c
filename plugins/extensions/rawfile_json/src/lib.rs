//! A returner that appends each return to a file in the folder `output`, as one line of JSON.

use proxyhost_sdk::prelude::*;

/// Writes returns to a file.
#[plugin(needs(folders("output")))]
mod rawfile_json {
    use super::*;

    /// Append the return to `rawfile_json.filename`, by default `events`. Only the name's last part counts.
    #[kind("returner")]
    pub fn returner(ret: Map) -> Result<()> {
        let path = salt::returner_option(&ret, "rawfile_json", "filename").map(|path| path.to_string());
        let name = path.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("events");
        files::append("output", name, json::to_string(&ret.into()) + "\n")
    }
}
