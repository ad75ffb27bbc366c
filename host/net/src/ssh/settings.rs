//! An endpoint's SSH settings, under salt-ssh's names and the network drivers'.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Error, Map, Result, Value};
use russh::MethodKind;

use super::config;
use crate::endpoint::{Address, Endpoint, seconds};
use crate::identity::DEVICE;

const MAX_JUMPS: usize = 4;

#[derive(PartialEq)]
pub(crate) struct Settings {
    pub address: Address,
    /// For a connection to the device itself, the protocol to tell a [`crate::Witness`].
    pub witnessed_as: Option<&'static str>,
    pub timeout: Duration,
    pub keepalive: Option<Duration>,
    pub keepalive_count: usize,
    /// For the TCP connection alone.
    pub dial_timeout: Option<Duration>,
    pub legacy: bool,
    /// The algorithms not to offer.
    pub disabled: Vec<String>,
    /// The algorithms not to sign with.
    pub disabled_signatures: Vec<String>,
    /// The server to connect through.
    pub jump: Option<Arc<Self>>,
    pub trust: Trust,
    pub login: Login,
    pub sudo: Sudo,
}

#[derive(PartialEq)]
pub(crate) struct Login {
    pub user: String,
    pub password: Option<String>,
    pub key_file: Option<PathBuf>,
    pub passphrase: Option<String>,
    /// Whether the keys in `~/.ssh` are tried although there is a password.
    pub search_keys: bool,
    pub agent: bool,
    pub agent_socket: Option<PathBuf>,
    pub methods: Vec<MethodKind>,
    /// How long a refused password is left untried.
    pub retry_interval: Duration,
}

#[derive(PartialEq)]
pub(crate) struct Sudo {
    /// Whom commands run as, unless they say otherwise.
    pub user: Option<String>,
    pub password: Option<String>,
}

/// Which host keys are accepted.
#[derive(Clone, PartialEq)]
pub(crate) enum Trust {
    Any,
    Pinned(Vec<String>),
    Known { file: Option<PathBuf>, accept_new: bool, accept_changed: bool },
}

impl Settings {
    /// As [`Settings::read`], but a file is read away from the tasks that serve devices.
    pub async fn load(endpoint: &Endpoint) -> Result<Self> {
        let endpoint = endpoint.plain()?;
        if ["ssh_config_file", "ssh_options", "jump_host"].iter().any(|key| endpoint.settings.contains(key)) {
            crate::blocking(move || Self::read(&endpoint)).await
        } else {
            Self::read(&endpoint)
        }
    }

    fn read(endpoint: &Endpoint) -> Result<Self> {
        // NETCONF's server may be another program, with a key of its own.
        let witnessed_as = match endpoint.name.strip_prefix(DEVICE) {
            Some("") => Some("ssh"),
            Some(" netconf") => Some("netconf"),
            _ => None,
        };
        Ok(Self { witnessed_as, ..Self::read_hop(endpoint, Map::new(), MAX_JUMPS)? })
    }

    fn read_hop(endpoint: &Endpoint, inherited: Map, jumps_left: usize) -> Result<Self> {
        let mut endpoint = config::resolve(&with_ssh_options(endpoint)?)?;
        inherited.into_iter().for_each(|(key, value)| endpoint.default_to(&key.to_string(), value));
        let endpoint = &endpoint;
        let jump = config::jump(endpoint)?.map(|(jump, inherited)| {
            let endless =
                || Error::invocation(format!("there are more than {MAX_JUMPS} jump hosts, or a loop"));
            let settings = Self::read_hop(&jump, inherited, jumps_left.checked_sub(1).ok_or_else(endless)?);
            settings.map(Arc::new).map_err(|error| error.context(format!("jump host {}", jump.name)))
        });
        let mut disabled: Map = endpoint.first(&["disabled_algorithms"])?.unwrap_or_default();
        let disabled_signatures = disabled.read("pubkeys")?.unwrap_or_default();
        let disabled = ["kex", "keys", "ciphers", "macs"].map(|kind| disabled.take::<Vec<String>>(kind));
        let login = Login::read(endpoint)?;
        // salt-ssh has a switch and an interval; netmiko has one key that is the interval.
        let interval = match endpoint.settings.get("keepalive") {
            Some(Value::Int(_) | Value::Float(_)) => seconds(&endpoint.settings, "keepalive")?,
            _ => endpoint.first(&["keepalive"])?.unwrap_or(true).then_some(Duration::from_secs(60)),
        };
        let keepalive = interval.and(endpoint.first(&["keepalive_interval"])?.or(interval));
        let sudo_user = endpoint.text(&["sudo_user"])?;
        let sudo = endpoint.first(&["sudo"])?.unwrap_or(sudo_user.is_some());
        Ok(Self {
            address: endpoint.address(Some(22))?,
            witnessed_as: None,
            timeout: endpoint.timeout()?,
            keepalive: keepalive.filter(|interval| !interval.is_zero()),
            keepalive_count: endpoint.first(&["keepalive_count_max"])?.unwrap_or(3),
            legacy: endpoint.flag(&["legacy_algorithms"])?,
            dial_timeout: seconds(&endpoint.settings, "conn_timeout")?,
            disabled: disabled.into_iter().collect::<Result<Vec<_>>>()?.concat(),
            disabled_signatures,
            jump: jump.transpose()?,
            trust: Trust::read(endpoint)?,
            sudo: Sudo {
                user: sudo.then(|| sudo_user.unwrap_or_else(|| "root".into())),
                password: endpoint.text(&["sudo_password"])?.or_else(|| login.password.clone()),
            },
            login,
        })
    }
}

impl Login {
    fn read(endpoint: &Endpoint) -> Result<Self> {
        let password = endpoint.password()?;
        let mut key_file = endpoint.path(&["priv", "key_file"])?;
        if key_file.as_ref().is_some_and(|path| path.to_string_lossy().contains('\n')) {
            return Err(Error::invocation(
                "priv and key_file take the path of a key file, not the key itself",
            ));
        }
        // salt-ssh's word for "use the agent".
        let asks_for_agent = key_file.take_if(|path| path.as_os_str() == "agent-forwarding").is_some();
        let agent_socket = endpoint.path(&["agent_socket"])?;
        let by_default =
            asks_for_agent || agent_socket.is_some() || (password.is_none() && key_file.is_none());
        let agent = endpoint.first(&["allow_agent"])?.unwrap_or(by_default);
        Ok(Self {
            user: endpoint.username()?.unwrap_or_else(|| "root".into()),
            password,
            key_file,
            passphrase: endpoint.text(&["priv_passwd", "passphrase"])?,
            search_keys: endpoint.flag(&["use_keys"])?,
            agent: agent && !endpoint.flag(&["identities_only"])?,
            agent_socket,
            methods: methods(endpoint)?,
            retry_interval: endpoint.first(&["auth_retry_interval"])?.unwrap_or(Duration::from_secs(60)),
        })
    }
}

fn methods(endpoint: &Endpoint) -> Result<Vec<MethodKind>> {
    const ALL: [MethodKind; 3] =
        [MethodKind::PublicKey, MethodKind::Password, MethodKind::KeyboardInteractive];
    let Some(names) = endpoint.first::<Vec<String>>(&["auth_methods"])? else { return Ok(ALL.into()) };
    let wrong = || Error::invocation("auth_methods may name publickey, password and keyboard-interactive");
    let names = names.iter().flat_map(|names| names.split(','));
    names.map(|name| name.trim().parse().ok().filter(|kind| ALL.contains(kind)).ok_or_else(wrong)).collect()
}

impl Trust {
    fn read(endpoint: &Endpoint) -> Result<Self> {
        let mut pins = endpoint.first::<Vec<String>>(&["host_key_fingerprint"])?.unwrap_or_default();
        pins.retain(|pin| !pin.is_empty());
        if !pins.is_empty() {
            let wrong =
                || Error::invocation("host_key_fingerprint must be SHA256:..., as ssh-keygen -l prints it");
            let fingerprint = |pin: &String| {
                let word = pin.split_whitespace().find(|word| word.starts_with("SHA256:"));
                word.map(|word| word.trim_end_matches('=').to_owned()).ok_or_else(wrong)
            };
            return pins.iter().map(fingerprint).collect::<Result<_>>().map(Self::Pinned);
        }
        let strict = endpoint.flag(&["strict_host_keys", "ssh_strict"])?;
        let (unchecked, lenient) = (endpoint.flag(&["no_host_keys"])?, endpoint.flag(&["ignore_host_keys"])?);
        if strict && (unchecked || lenient) {
            return Err(Error::invocation("strict_host_keys contradicts no_host_keys and ignore_host_keys"));
        }
        let file = endpoint.path(&["known_hosts_file"])?;
        Ok(if unchecked {
            Self::Any
        } else {
            Self::Known { file, accept_new: !strict, accept_changed: lenient }
        })
    }
}

/// Turns salt-ssh's `ssh_options` into settings. One that cannot be honoured is an error, since going on
/// without `ProxyCommand`, say, could reach another machine.
fn with_ssh_options(endpoint: &Endpoint) -> Result<Endpoint> {
    let mut merged = endpoint.clone();
    for option in endpoint.first::<Vec<String>>(&["ssh_options"])?.unwrap_or_default() {
        let (name, value) = option.trim().split_once(['=', ' ']).unwrap_or((&option, ""));
        let value = value.trim_start_matches(['=', ' ']);
        apply_option(&mut merged, name, value).map_err(|error| error.context("ssh_options"))?;
    }
    Ok(merged)
}

/// Turns one of OpenSSH's options into a setting, unless that is set.
pub(super) fn apply_option(endpoint: &mut Endpoint, name: &str, value: &str) -> Result<()> {
    let (key, value) = match (name.to_ascii_lowercase().as_str(), value.to_ascii_lowercase().as_str()) {
        ("stricthostkeychecking", "yes" | "ask") => ("strict_host_keys", "yes"),
        ("stricthostkeychecking", "no" | "off") => ("ignore_host_keys", "yes"),
        ("stricthostkeychecking", "accept-new") => return Ok(()),
        ("userknownhostsfile", _) => ("known_hosts_file", value),
        ("identitiesonly", _) => ("identities_only", value),
        ("identityfile", _) => ("key_file", value),
        ("identityagent", _) => ("agent_socket", value),
        ("preferredauthentications", _) => ("auth_methods", value),
        ("connecttimeout", _) => ("timeout", value),
        ("serveraliveinterval", _) => ("keepalive_interval", value),
        ("serveralivecountmax", _) => ("keepalive_count_max", value),
        ("port", _) => ("port", value),
        ("proxyjump", _) => ("jump_host", value),
        ("proxycommand", _) => {
            if endpoint.text(&["jump_host"])?.is_none() {
                endpoint.settings.extend(config::forwarding(value)?);
            }
            return Ok(());
        }
        ("user", _) => ("user", value),
        (
            "kexalgorithms"
            | "ciphers"
            | "macs"
            | "hostkeyalgorithms"
            | "pubkeyacceptedalgorithms"
            | "pubkeyacceptedkeytypes",
            added,
        ) if added.starts_with('+') => ("legacy_algorithms", "yes"),
        (
            "batchmode" | "compression" | "controlmaster" | "controlpath" | "controlpersist" | "loglevel"
            | "tcpkeepalive",
            _,
        )
        | ("forwardagent" | "forwardx11" | "gssapiauthentication", "no") => return Ok(()),
        _ => return Err(Error::invocation(format!("this use of {name} is not supported"))),
    };
    endpoint.default_to(key, value);
    Ok(())
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{Map, list, map};

    use super::*;

    fn read(mut settings: Map) -> Result<Settings> {
        settings.insert("host", "127.0.0.1");
        Settings::read(&Endpoint { name: "device".into(), settings })
    }

    #[test]
    fn ssh_options_mean_the_same_as_settings() {
        let options =
            list!["StrictHostKeyChecking=no", "Port 2222", "Ciphers=+aes128-cbc", "LogLevel = QUIET"];
        let plain = map! { "ignore_host_keys" => true, "port" => 2222, "legacy_algorithms" => true };
        assert!(read(map! { "ssh_options" => options }).unwrap() == read(plain).unwrap());
        let error = read(map! { "ssh_options" => "ProxyCommand=sshpass -p hunter2" }).err().unwrap();
        assert!(error.message.starts_with("ssh_options: ProxyCommand is supported only as"), "{error}");
    }

    #[test]
    fn keepalive_is_a_switch_or_an_interval() {
        let interval = |settings| read(settings).unwrap().keepalive.map(|time| time.as_secs());
        assert_eq!(interval(map! {}), Some(60));
        assert_eq!(interval(map! { "keepalive" => 5 }), Some(5));
        assert_eq!(interval(map! { "keepalive" => true, "keepalive_interval" => 9 }), Some(9));
        assert_eq!(interval(map! { "keepalive" => false, "keepalive_interval" => 9 }), None);
        assert_eq!(interval(map! { "keepalive_interval" => 0 }), None);
    }
}
