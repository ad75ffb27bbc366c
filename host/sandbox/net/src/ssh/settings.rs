//! An endpoint's SSH settings, under salt-ssh's names and the network drivers'.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use proxyhost_settings::endpoint::JUMP_HOST;
use proxyhost_settings::{host_keys, ssh, sudo};
use proxyhost_types::{Error, FromValue, Result, Value};
use russh::MethodKind;

use super::config;
use super::options::with_ssh_options;
use crate::Network;
use crate::endpoint::{Address, DEVICE, Endpoint, expand_home};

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
    /// A pattern for a question of the server's that is answered with `yes`.
    pub consent: Option<String>,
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
    Known {
        /// The user's own files, which are asked first and never written.
        consulted: Vec<PathBuf>,
        file: Option<PathBuf>,
        accept_new: bool,
        accept_changed: bool,
    },
}

impl Settings {
    /// As [`Settings::read`], but a file is read away from the tasks that serve devices.
    pub async fn load(endpoint: &Endpoint) -> Result<Self> {
        let endpoint = endpoint.plain()?;
        if endpoint.has(&ssh::SSH_CONFIG_FILE)
            || endpoint.has(&ssh::SSH_OPTIONS)
            || endpoint.has(&ssh::SSH_ARGS)
            || endpoint.has(&JUMP_HOST)
        {
            let host = endpoint.settings.get("host").map(ToString::to_string).unwrap_or_default();
            crate::blocking(host, move || Self::read(&endpoint)).await
        } else {
            Self::read(&endpoint)
        }
    }

    /// Whether a file of known hosts has a key for this address.
    pub async fn has_key_on_record(self, network: &Arc<Network>) -> Result<bool> {
        let (network, peer) = (network.clone(), self.address.to_string());
        let key_types = move || network.ssh.known_hosts.key_types(&self.address, &self.trust);
        Ok(!crate::blocking(peer, key_types).await?.is_empty())
    }

    fn read(endpoint: &Endpoint) -> Result<Self> {
        // NETCONF's server may be another program, with a key of its own.
        let witnessed_as = match endpoint.name.strip_prefix(DEVICE) {
            Some("") => Some("ssh"),
            Some(" netconf") => Some("netconf"),
            _ => None,
        };
        Ok(Self { witnessed_as, ..Self::read_hop(endpoint, None, MAX_JUMPS)? })
    }

    /// `beyond` is the host that this one leads to, if it is a jump host.
    fn read_hop(endpoint: &Endpoint, beyond: Option<&Endpoint>, jumps_left: usize) -> Result<Self> {
        let mut endpoint = config::resolve(&with_ssh_options(endpoint)?)?;
        if let Some(beyond) = beyond {
            config::inherit(&mut endpoint, beyond);
        }
        let endpoint = &endpoint;
        let jump = config::jump(endpoint)?.map(|jump| {
            let endless =
                || Error::invocation(format!("there are more than {MAX_JUMPS} jump hosts, or a loop"));
            let settings =
                Self::read_hop(&jump, Some(endpoint), jumps_left.checked_sub(1).ok_or_else(endless)?);
            settings.map(Arc::new).map_err(|error| error.context(format!("jump host {}", jump.name)))
        });
        let (disabled, disabled_signatures) = disabled_algorithms(endpoint)?;
        let login = Login::read(endpoint)?;
        let elevates = endpoint.get(&sudo::SUDO)?.unwrap_or(endpoint.has(&sudo::USER));
        Ok(Self {
            address: endpoint.address(Some(22))?,
            witnessed_as: None,
            timeout: endpoint.timeout()?,
            keepalive: keepalive(endpoint)?,
            keepalive_count: endpoint.get(&ssh::KEEPALIVE_COUNT_MAX)?,
            legacy: endpoint.get(&ssh::LEGACY_ALGORITHMS)?,
            dial_timeout: endpoint.get(&ssh::CONN_TIMEOUT)?.filter(|time| !time.is_zero()),
            disabled,
            disabled_signatures,
            jump: jump.transpose()?,
            trust: Trust::read(endpoint)?,
            sudo: Sudo {
                user: elevates.then_some(endpoint.get(&sudo::USER)?),
                password: endpoint.secret(&sudo::PASSWORD)?.or_else(|| login.password.clone()),
            },
            login,
        })
    }
}

/// salt-ssh has a switch and an interval; netmiko has one key that is the interval.
fn keepalive(endpoint: &Endpoint) -> Result<Option<Duration>> {
    const USUAL: Duration = Duration::from_secs(60);
    let given = endpoint.get(&ssh::KEEPALIVE)?;
    let interval = match (&given, bool::from_value(given.clone())) {
        (Value::Bool(_) | Value::Str(_), Ok(true)) => USUAL,
        (Value::Bool(_) | Value::Str(_), Ok(false)) => Duration::ZERO,
        _ => Duration::from_value(given)
            .map_err(|_| Error::invocation("'keepalive' must be true, false or a number of seconds"))?,
    };
    if interval.is_zero() {
        return Ok(None);
    }
    Ok(Some(endpoint.get(&ssh::KEEPALIVE_INTERVAL)?.unwrap_or(interval)).filter(|it| !it.is_zero()))
}

/// The algorithms not to offer, and those not to sign with.
fn disabled_algorithms(endpoint: &Endpoint) -> Result<(Vec<String>, Vec<String>)> {
    let lists = endpoint.get(&ssh::DISABLED_ALGORITHMS)?.unwrap_or_default();
    let (mut offers, mut signatures) = (Vec::new(), Vec::new());
    for kind in lists.keys().map(Value::to_string) {
        let names: Vec<String> = lists.read(&kind)?.unwrap_or_default();
        let names = names.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned());
        match kind.as_str() {
            "kex" | "keys" | "ciphers" | "macs" => offers.extend(names),
            "pubkeys" => signatures.extend(names),
            // Nothing is ever compressed.
            "compression" => {}
            _ => {
                return Err(Error::invocation(format!(
                    "disabled_algorithms has '{kind}'; use kex, keys, ciphers, macs or pubkeys"
                )));
            }
        }
    }
    Ok((offers, signatures))
}

impl Login {
    /// Only keyboard-interactive can ask for consent, and a password that was sent without it would be refused.
    pub fn consent_to(&mut self, question: &str) {
        self.consent = Some(question.to_owned());
        self.methods.sort_by_key(|method| *method == MethodKind::Password);
    }

    fn read(endpoint: &Endpoint) -> Result<Self> {
        let password = endpoint.password()?;
        let mut key_file = endpoint.path(&ssh::KEY_FILE)?;
        if key_file.as_ref().is_some_and(|path| path.to_string_lossy().contains('\n')) {
            return Err(Error::invocation(
                "priv and key_file take the path of a key file, not the key itself",
            ));
        }
        // salt-ssh's word for "use the agent".
        let asks_for_agent = key_file.take_if(|path| path.as_os_str() == "agent-forwarding").is_some();
        let agent_socket = endpoint.path(&ssh::AGENT_SOCKET)?;
        let by_default =
            asks_for_agent || agent_socket.is_some() || (password.is_none() && key_file.is_none());
        let agent = endpoint.get(&ssh::ALLOW_AGENT)?.unwrap_or(by_default);
        Ok(Self {
            user: endpoint.username()?.unwrap_or_else(|| "root".into()),
            password,
            key_file,
            passphrase: endpoint.secret(&ssh::PASSPHRASE)?,
            search_keys: endpoint.get(&ssh::USE_KEYS)?,
            agent: agent && !endpoint.get(&ssh::IDENTITIES_ONLY)?,
            agent_socket,
            methods: methods(endpoint)?,
            consent: None,
            retry_interval: endpoint.get(&ssh::AUTH_RETRY_INTERVAL)?,
        })
    }
}

fn methods(endpoint: &Endpoint) -> Result<Vec<MethodKind>> {
    const ALL: [MethodKind; 3] =
        [MethodKind::PublicKey, MethodKind::Password, MethodKind::KeyboardInteractive];
    let names = endpoint.get(&ssh::AUTH_METHODS)?;
    let wrong = || Error::invocation("auth_methods may name publickey, password and keyboard-interactive");
    let names = names.iter().flat_map(|names| names.split(','));
    names.map(|name| name.trim().parse().ok().filter(|kind| ALL.contains(kind)).ok_or_else(wrong)).collect()
}

impl Trust {
    fn read(endpoint: &Endpoint) -> Result<Self> {
        let mut pins = endpoint.get(&host_keys::FINGERPRINT)?;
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
        let strict = endpoint.get(&host_keys::STRICT)? || !endpoint.get(&host_keys::KEY_ACCEPT)?;
        let (unchecked, lenient) = (endpoint.get(&host_keys::NONE)?, endpoint.get(&host_keys::IGNORE)?);
        if strict && (unchecked || lenient) {
            return Err(Error::invocation(
                "strict_host_keys and key_accept: false contradict no_host_keys and ignore_host_keys",
            ));
        }
        if unchecked {
            return Ok(Self::Any);
        }
        let mut consulted = Vec::new();
        if endpoint.get(&host_keys::ALT)? {
            consulted.extend(endpoint.path(&host_keys::ALT_FILE)?);
        }
        if endpoint.get(&host_keys::SYSTEM)? {
            consulted.push(expand_home("~/.ssh/known_hosts"));
        }
        let mut file = endpoint.path(&host_keys::KNOWN_HOSTS_FILE)?;
        if strict && file.is_none() {
            // The user's files are then the whole record: a key that we once took on trust does not count.
            file = consulted.pop();
        }
        Ok(Self::Known { consulted, file, accept_new: !strict, accept_changed: lenient })
    }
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
