//! A returner that sends each return to the endpoint `syslog`, as JSON in one datagram.

use proxyhost_sdk::prelude::*;

const LEVELS: [&str; 8] = ["EMERG", "ALERT", "CRIT", "ERR", "WARNING", "NOTICE", "INFO", "DEBUG"];
/// By number; the four that have no portable name are blank.
const FACILITIES: [&str; 24] = [
    "KERN", "USER", "MAIL", "DAEMON", "AUTH", "SYSLOG", "LPR", "NEWS", "UUCP", "CRON", "AUTHPRIV", "FTP", "",
    "", "", "", "LOCAL0", "LOCAL1", "LOCAL2", "LOCAL3", "LOCAL4", "LOCAL5", "LOCAL6", "LOCAL7",
];
/// What rsyslog takes by default.
const MAX_BYTES: usize = 8000;

fn number(ret: &Map, key: &str, names: &[&str], default: &str) -> Result<usize> {
    let given =
        salt::returner_option(ret, "syslog", key).map_or_else(|| default.to_owned(), |name| name.to_string());
    let name = given.to_ascii_uppercase();
    let found = names.iter().position(|known| !known.is_empty() && *known == name.trim_start_matches("LOG_"));
    found.ok_or_else(|| {
        Error::invocation(format!("syslog.{key} is '{given}', which is not a name such as {default}"))
    })
}

/// Sends returns to syslog.
#[plugin(needs(datagram, endpoints("syslog")))]
mod syslog {
    use super::*;

    /// Log the return with `syslog.level`, `syslog.facility` and `syslog.tag`.
    ///
    /// One that is too long for a message is sent without its `return`, and marked `truncated`.
    #[kind("returner")]
    pub fn returner(ret: Map) -> Result<()> {
        let priority = number(&ret, "facility", &FACILITIES, "LOG_USER")? * 8
            + number(&ret, "level", &LEVELS, "LOG_INFO")?;
        let tag = salt::returner_option(&ret, "syslog", "tag")
            .map_or_else(|| "salt-minion".to_owned(), |tag| tag.to_string());
        let tag: String = tag.chars().filter(|c| c.is_ascii_graphic() && *c != ':').take(32).collect();
        let line = |ret: &Map| format!("<{priority}>{tag}: {}", json::to_string(&ret.clone().into()));
        let mut message = line(&ret);
        if message.len() > MAX_BYTES {
            let mut short = ret;
            short.retain(|key, _| matches!(key.as_str(), Some("id" | "jid" | "fun" | "retcode" | "success")));
            short.insert("truncated", true);
            message = line(&short);
        }
        proxyhost_sdk::datagram::send("syslog", message)
    }
}
