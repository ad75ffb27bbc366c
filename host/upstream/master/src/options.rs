//! The Salt options that concern the master, checked once.

use std::net::{IpAddr, Ipv6Addr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use proxyhost_options as opt;
use proxyhost_options::{Kind, Opt};
use proxyhost_types::{FromValue, Map};
use rand::seq::SliceRandom;

use crate::rsa::{Digest, Fingerprint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    ZeroMq,
    Tcp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// As the configuration spells it.
    pub name: String,
    pub host: String,
    pub port: u16,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub masters: Vec<Address>,
    pub failover: bool,
    /// How often to look for the first master while on another.
    pub failback: Option<Duration>,
    pub alive_interval: Option<Duration>,
    pub transport: Transport,
    /// Set only where it overrides the port that the master announces.
    pub publish_port: Option<u16>,
    pub prefer_ipv6: bool,
    pub source_address: Option<IpAddr>,
    pub keepalive_idle: Option<Duration>,
    pub reconnect_first: Duration,
    pub reconnect_max: Duration,
    pub request_timeout: Duration,
    pub request_sockets: usize,

    pub pki_dir: PathBuf,
    pub keysize: usize,
    pub encryption: Digest,
    pub signing: Digest,
    pub finger: Option<Fingerprint>,
    /// The stem of the public key that vouches for masters' keys, if `verify_master_pubkey_sign` is on.
    pub sign_key_name: Option<String>,
    pub require_signed_jobs: bool,
    pub sign_returns: bool,
    pub acceptance_wait: Duration,
    pub acceptance_wait_max: Duration,
    pub rejected_retry: bool,

    /// The most that a request's own fields may take.
    pub max_message_bytes: u64,
    pub queue_dir: PathBuf,
    pub queue_max_entries: usize,
    pub queue_max_bytes: u64,
    pub queue_max_age: Duration,
}

/// A master on TCP hangs up once it holds 100 MiB of one message. The envelope and its last read take some of that.
const MAX_TCP_BYTES: u64 = (100 << 20) - (16 << 10);
/// ZeroMQ has no limit of its own. A master's cipher takes less than 2 GiB, and it holds several copies.
const MAX_ZEROMQ_BYTES: u64 = 1 << 30;
const DEFAULT_FAILBACK: Duration = Duration::from_secs(60);

/// The folder of the return queue's files.
pub fn queue_dir(opts: &Map) -> PathBuf {
    // Proxies may share a cachedir, and must not send each other's returns.
    let owner = opt::ID.get(opts).unwrap_or_else(|| "proxyhost".into()).replace(['/', '\0'], "_");
    let default = || opt::CACHEDIR.get(opts).join("return_queue").join(format!("{owner}.d"));
    opt::RETURN_QUEUE_DIR.get(opts).unwrap_or_else(default)
}

impl Options {
    pub fn parse(opts: &Map) -> Result<Self> {
        let failover = opt::MASTER_TYPE.read(opts)? == "failover";
        let transport = if opt::TRANSPORT.read(opts)? == "tcp" { Transport::Tcp } else { Transport::ZeroMq };
        // Going on in the clear would silently undo what the site asked for.
        ensure!(
            transport == Transport::ZeroMq || !opt::SSL.get(opts).is_truthy(),
            "'ssl' is set, but TLS to the master is not supported"
        );
        let masters = masters(opts)?;
        let alive_interval = seconds(opt::MASTER_ALIVE_INTERVAL, opts)?;
        let failback_interval =
            seconds(opt::MASTER_FAILBACK_INTERVAL, opts)?.or(alive_interval).unwrap_or(DEFAULT_FAILBACK);
        let milliseconds = |option: Opt<f64>| {
            let time = Duration::from_value(above_zero(option, opts)?.into())? / 1000;
            anyhow::Ok(time.max(Duration::from_millis(10)))
        };
        let reconnect_first = milliseconds(opt::RECON_DEFAULT)?;
        let acceptance_wait = above_zero(opt::ACCEPTANCE_WAIT_TIME, opts)?;
        let request_sockets = opt::MASTER_REQUEST_SOCKETS.read(opts)?;
        ensure!((2..=256).contains(&request_sockets), "'master_request_sockets' must be from 2 to 256");
        let keysize = opt::KEYSIZE.read(opts)?;
        ensure!((2048..=8192).contains(&keysize), "'keysize' must be from 2048 to 8192");
        let hash_type = opt::HASH_TYPE.read(opts)?;
        let sign_key_name = opt::MASTER_SIGN_KEY_NAME.read(opts)?;
        // Salt spells the system's own time as -1.
        let keepalive_idle = opt::TCP_KEEPALIVE_IDLE.read(opts)?;
        let keepalive_idle =
            if keepalive_idle < 0 { opt::TCP_KEEPALIVE_IDLE.default() } else { keepalive_idle };
        let keepalive_idle = Duration::from_secs(keepalive_idle.unsigned_abs().clamp(1, 32_767));
        let max_message_bytes = opt::MASTER_MAX_MESSAGE_BYTES.read(opts)?.unwrap_or(match transport {
            Transport::Tcp => MAX_TCP_BYTES,
            Transport::ZeroMq => MAX_ZEROMQ_BYTES,
        });
        ensure!(max_message_bytes >= 64 << 10, "'master_max_message_bytes' must be at least 65536");
        Ok(Self {
            masters,
            failover,
            failback: if failover && opt::MASTER_FAILBACK.read(opts)? {
                Some(failback_interval)
            } else {
                None
            },
            alive_interval,
            transport,
            publish_port: publish_port(opts)?,
            prefer_ipv6: opt::IPV6.read(opts)?,
            source_address: source_address(opts)?,
            keepalive_idle: if opt::TCP_KEEPALIVE.read(opts)? { Some(keepalive_idle) } else { None },
            reconnect_first,
            reconnect_max: milliseconds(opt::RECON_MAX)?.max(reconnect_first),
            request_timeout: above_zero(opt::REQUEST_CHANNEL_TIMEOUT, opts)?,
            request_sockets,
            pki_dir: opt::PKI_DIR.read(opts)?,
            keysize,
            // An unknown name must never be sent: it hangs a worker of the master.
            encryption: algorithm(opt::ENCRYPTION_ALGORITHM, opts, "OAEP")?,
            signing: algorithm(opt::SIGNING_ALGORITHM, opts, "PKCS1v15")?,
            finger: match opt::MASTER_FINGER.read(opts)? {
                Some(text) => Some(Fingerprint::parse(text.trim(), &hash_type)?),
                None => None,
            },
            sign_key_name: if opt::VERIFY_MASTER_PUBKEY_SIGN.read(opts)? {
                Some(sign_key_name)
            } else {
                None
            },
            require_signed_jobs: opt::SIGN_PUB_MESSAGES.read(opts)?,
            sign_returns: opt::MINION_SIGN_MESSAGES.read(opts)?,
            acceptance_wait,
            acceptance_wait_max: opt::ACCEPTANCE_WAIT_TIME_MAX.read(opts)?.max(acceptance_wait),
            rejected_retry: opt::REJECTED_RETRY.read(opts)?,
            max_message_bytes,
            queue_dir: queue_dir(opts),
            queue_max_entries: opt::RETURN_QUEUE_MAX_ENTRIES.read(opts)?,
            queue_max_bytes: opt::RETURN_QUEUE_MAX_BYTES.read(opts)?,
            queue_max_age: above_zero(opt::RETURN_QUEUE_MAX_AGE, opts)?,
        })
    }
}

/// Each master once, in the order in which they are tried.
fn masters(opts: &Map) -> Result<Vec<Address>> {
    let port = opt::MASTER_PORT.read(opts)?;
    let names = Vec::<String>::from_value(opt::MASTER.get(opts));
    let mut masters = Vec::new();
    for name in names.map_err(|why| anyhow!("'master' {}", why.message))? {
        let address = Address::parse(name.trim(), port)?;
        if !masters.iter().any(|old: &Address| (&old.host, old.port) == (&address.host, address.port)) {
            masters.push(address);
        }
    }
    ensure!(!masters.is_empty(), "'master' names no master");
    if opt::RANDOM_MASTER.read(opts)? || opt::MASTER_SHUFFLE.read(opts)? {
        // As in `eval_master`: the master to fail back to keeps its place.
        let keep = usize::from(opt::MASTER_FAILBACK.read(opts)?);
        masters[keep..].shuffle(&mut rand::rng());
    }
    Ok(masters)
}

fn publish_port(opts: &Map) -> Result<Option<u16>> {
    let port = opt::PUBLISH_PORT.read(opts)?;
    Ok(if port == opt::PUBLISH_PORT.default() { None } else { Some(port) })
}

fn source_address(opts: &Map) -> Result<Option<IpAddr>> {
    let Some(text) = opt::SOURCE_ADDRESS.read(opts)? else { return Ok(None) };
    let address =
        text.trim().trim_matches(['[', ']']).parse().context("'source_address' must be an IP address")?;
    Ok(Some(address))
}

/// Salt spells "not set" as 0.
fn seconds(option: Opt<Duration>, opts: &Map) -> Result<Option<Duration>> {
    let time = option.read(opts)?;
    Ok(if time.is_zero() { None } else { Some(time) })
}

/// For a time that cannot be 0, which then means the default.
fn above_zero<T: Kind + PartialEq>(option: Opt<T>, opts: &Map) -> Result<T> {
    let time = option.read(opts)?;
    Ok(if time == T::default() { option.default() } else { time })
}

fn algorithm(option: Opt<String>, opts: &Map, scheme: &str) -> Result<Digest> {
    let (key, name) = (option.name, option.read(opts)?);
    Digest::parse(scheme, name.trim())
        .with_context(|| format!("'{key}' must be {scheme}-SHA1 or {scheme}-SHA224, not '{name}'"))
}

impl Address {
    /// Reads `host`, `host:port`, `::1`, `[::1]` and `[::1]:port`.
    fn parse(name: &str, default_port: u16) -> Result<Self> {
        let wrong = || format!("'master' holds '{}', which is not HOST or HOST:PORT", name.escape_debug());
        let unscoped = name.split('%').next().unwrap_or(name);
        let (host, port) = if let Some(rest) = name.strip_prefix('[') {
            match rest.split_once(']').with_context(wrong)? {
                (host, "") => (host, None),
                (host, rest) => (host, Some(rest.strip_prefix(':').with_context(wrong)?)),
            }
        } else if unscoped.parse::<Ipv6Addr>().is_ok() {
            (name, None)
        } else {
            name.split_once(':').map_or((name, None), |(host, port)| (host, Some(port)))
        };
        let port = match port {
            Some(port) => port.parse().ok().with_context(wrong)?,
            None => default_port,
        };
        let plain = |c: char| c.is_alphanumeric() || "-_.:%".contains(c);
        ensure!(port != 0 && !host.is_empty() && host.chars().all(plain), wrong());
        Ok(Self { name: name.to_owned(), host: host.to_owned(), port })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proxyhost_types::{Value, list, map};

    use super::*;

    pub fn options(dir: &std::path::Path, more: Map) -> Result<Options> {
        let dir = dir.to_str().unwrap();
        let mut opts = map! { "master" => "127.0.0.1", "pki_dir" => dir, "cachedir" => dir };
        opts.extend(more);
        Options::parse(&opts)
    }

    #[test]
    fn masters_are_read_in_each_of_salts_spellings() {
        let master = list!["localhost", "127.0.0.1:1234", "::1", "[::1]:99", "[::1]", " localhost:4000 "];
        let read = options("/x".as_ref(), map! { "master" => master, "master_port" => "4000" }).unwrap();
        let pairs: Vec<_> = read.masters.iter().map(|master| (master.host.as_str(), master.port)).collect();
        assert_eq!(pairs, [("localhost", 4000), ("127.0.0.1", 1234), ("::1", 4000), ("::1", 99)]);
    }

    #[test]
    fn random_master_leaves_the_failback_master_first() {
        let opts = map! {
            "master" => list!["127.0.0.1", "127.0.0.2", "127.0.0.3"],
            "master_type" => "failover", "random_master" => true, "master_failback" => true,
        };
        let orders: std::collections::BTreeSet<Vec<_>> = (0..100)
            .map(|_| {
                options("/x".as_ref(), opts.clone()).unwrap().masters.into_iter().map(|m| m.name).collect()
            })
            .collect();
        assert_eq!(orders.len(), 2);
        assert!(orders.iter().all(|order| order[0] == "127.0.0.1"));
    }

    #[test]
    fn a_wrong_option_is_refused_by_name() {
        for (key, value) in [
            ("master", Value::from("localhost:http")),
            ("master", "[::1".into()),
            ("master", "a, b".into()),
            ("master", list![]),
            ("master_port", 70_000.into()),
            ("master_type", "func".into()),
            ("transport", "ws".into()),
            ("encryption_algorithm", "OAEP-SHA256".into()),
            ("signing_algorithm", "OAEP-SHA1".into()),
            ("master_finger", "no hex".into()),
            ("source_address", "eth0".into()),
            ("master_request_sockets", 0.into()),
            ("master_alive_interval", (-1).into()),
            ("keysize", 512.into()),
        ] {
            let error = options("/x".as_ref(), map! { key => value }).unwrap_err().to_string();
            assert!(error.starts_with(&format!("'{key}' ")), "{error}");
        }
    }
}
