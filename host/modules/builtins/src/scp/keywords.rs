//! The keywords that Salt's `scp` module hands to paramiko and to the `scp` package.

use proxyhost_types::{Error, Kwargs, Map, Result, map};

const OF_TRANSFER: [&str; 3] = ["socket_timeout", "transfer_timeout", "max_mb"];
/// Those that describe a login, each with the name of the setting that means the same.
const OF_LOGIN: [(&str, &str); 12] = [
    ("hostname", "host"),
    ("port", "port"),
    ("username", "username"),
    ("password", "password"),
    ("passphrase", "passphrase"),
    ("key_filename", "key_file"),
    ("timeout", "conn_timeout"),
    ("banner_timeout", "banner_timeout"),
    ("auth_timeout", "auth_timeout"),
    ("allow_agent", "allow_agent"),
    ("look_for_keys", "use_keys"),
    ("disabled_algorithms", "disabled_algorithms"),
];

pub struct Keywords {
    /// The settings of a login, if the caller names a server. They have nothing of the device's own.
    pub login: Option<Map>,
    pub options: Map,
}

impl Keywords {
    pub fn read(kwargs: Kwargs, protocol: &str) -> Result<Self> {
        let mut given = kwargs.clean();
        given.retain(|_, value| !value.is_nil());
        let takes_new_key = given.read("auto_add_policy")?.unwrap_or(false);
        given.remove("auto_add_policy");
        // SSH's own window sets the pace.
        given.remove("buff_size");
        let (mut login, mut options) = (Map::new(), map! { "protocol" => protocol });
        let names_server = given.contains("hostname");
        for (key, value) in given {
            let key = key.to_string();
            match OF_LOGIN.iter().find(|(name, _)| *name == key) {
                None if OF_TRANSFER.contains(&&*key) => options.insert(key, value),
                Some((_, setting)) if names_server => login.insert(*setting, value),
                Some(_) => {
                    return Err(Error::invocation(format!(
                        "'{key}' is refused without hostname, since the device's own settings give the login"
                    )));
                }
                None => return Err(Error::invocation(format!("'{key}' is not a keyword of a transfer"))),
            };
        }
        // paramiko allows the old algorithms too.
        login.extend([("legacy_algorithms", true), ("strict_host_keys", !takes_new_key)]);
        Ok(Self { login: names_server.then_some(login), options })
    }
}
