//! The Salt options that concern the master, checked once.

use std::net::{IpAddr, Ipv6Addr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use proxyhost_types::{FromValue, Map, Value};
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

    pub queue_dir: PathBuf,
    pub queue_max_bytes: u64,
    pub queue_max_age: Duration,
}

const DEFAULT_PUBLISH_PORT: u16 = 4505;

impl Options {
    pub fn parse(opts: &Map) -> Result<Self> {
        let read = Reader(opts);
        let failover = match read.text("master_type")?.as_deref() {
            None | Some("str") => false,
            Some("failover") => true,
            Some(other) => bail!("'master_type' must be str, failover or disable, not '{other}'"),
        };
        let transport = match read.text("transport")?.map(|name| name.to_lowercase()).as_deref() {
            None | Some("zeromq") => Transport::ZeroMq,
            Some("tcp") => Transport::Tcp,
            Some(other) => bail!("'transport' must be zeromq or tcp, not '{other}'"),
        };
        // Going on in the clear would silently undo what the site asked for.
        ensure!(
            transport == Transport::ZeroMq || !opts.get("ssl").is_some_and(Value::is_truthy),
            "'ssl' is set, but TLS to the master is not supported"
        );
        let port = read.or("master_port", 4506)?;
        let mut masters = Vec::new();
        for name in read.or::<Vec<String>>("master", Vec::new())? {
            let address = Address::parse(name.trim(), port)?;
            if !masters.iter().any(|old: &Address| (&old.host, old.port) == (&address.host, address.port)) {
                masters.push(address);
            }
        }
        ensure!(!masters.is_empty(), "'master' names no master");
        if read.or("random_master", false)? || read.or("master_shuffle", false)? {
            // As in `eval_master`: the master to fail back to keeps its place.
            let keep = usize::from(read.or("master_failback", false)?);
            masters[keep..].shuffle(&mut rand::rng());
        }
        let alive_interval = read.seconds("master_alive_interval")?;
        let failback_interval = read.seconds("master_failback_interval")?.or(alive_interval);
        let milliseconds = |key, default| {
            let time = read.seconds(key)?.unwrap_or(Duration::from_secs(default)) / 1000;
            anyhow::Ok(time.max(Duration::from_millis(10)))
        };
        let reconnect_first = milliseconds("recon_default", 1000)?;
        let acceptance_wait = read.seconds("acceptance_wait_time")?.unwrap_or(Duration::from_secs(10));
        let request_sockets = read.or("master_request_sockets", 4)?;
        ensure!((2..=256).contains(&request_sockets), "'master_request_sockets' must be from 2 to 256");
        let keysize = read.or("keysize", 2048)?;
        ensure!((2048..=8192).contains(&keysize), "'keysize' must be from 2048 to 8192");
        let path = |key| read.text(key)?.map(PathBuf::from).with_context(|| format!("'{key}' is not set"));
        let hash_type = read.text("hash_type")?.unwrap_or_else(|| "sha256".into());
        let sign_key_name = read.text("master_sign_key_name")?.unwrap_or_else(|| "master_sign".into());
        // Proxies may share a cachedir, and must not send each other's returns.
        let owner = read.text("id")?.unwrap_or_else(|| "proxyhost".into()).replace(['/', '\0'], "_");
        Ok(Self {
            masters,
            failover,
            failback: (failover && read.or("master_failback", false)?)
                .then(|| failback_interval.unwrap_or(Duration::from_secs(60))),
            alive_interval,
            transport,
            publish_port: opts.read("publish_port")?.filter(|port| *port != DEFAULT_PUBLISH_PORT),
            prefer_ipv6: read.or("ipv6", false)?,
            source_address: read
                .text("source_address")?
                .map(|text| text.trim_matches(['[', ']']).parse())
                .transpose()
                .context("'source_address' must be an IP address")?,
            keepalive_idle: read.or("tcp_keepalive", true)?.then_some(Duration::from_secs(
                u64::try_from(read.or::<i64>("tcp_keepalive_idle", 300)?).unwrap_or(300).clamp(1, 32_767),
            )),
            reconnect_first,
            reconnect_max: milliseconds("recon_max", 10_000)?.max(reconnect_first),
            request_timeout: read.seconds("request_channel_timeout")?.unwrap_or(Duration::from_secs(60)),
            request_sockets,
            pki_dir: path("pki_dir")?,
            keysize,
            // An unknown name must never be sent: it hangs a worker of the master.
            encryption: read.algorithm("encryption_algorithm", "OAEP")?,
            signing: read.algorithm("signing_algorithm", "PKCS1v15")?,
            finger: read
                .text("master_finger")?
                .map(|text| Fingerprint::parse(&text, &hash_type))
                .transpose()?,
            sign_key_name: read.or("verify_master_pubkey_sign", false)?.then_some(sign_key_name),
            require_signed_jobs: read.or("sign_pub_messages", true)?,
            sign_returns: read.or("minion_sign_messages", false)?,
            acceptance_wait,
            acceptance_wait_max: read
                .seconds("acceptance_wait_time_max")?
                .map_or(acceptance_wait, |max| max.max(acceptance_wait)),
            rejected_retry: read.or("rejected_retry", false)?,
            queue_dir: path("cachedir")?.join("return_queue").join(format!("{owner}.d")),
            queue_max_bytes: read.or("return_queue_max_bytes", 256 << 20)?,
            queue_max_age: read.seconds("return_queue_max_age")?.unwrap_or(Duration::from_secs(7 * 86_400)),
        })
    }
}

struct Reader<'a>(&'a Map);

impl Reader<'_> {
    fn or<T: FromValue>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.0.read(key)?.unwrap_or(default))
    }

    /// Salt spells "not set" as an empty string, and sometimes as `False`.
    fn text(&self, key: &str) -> Result<Option<String>> {
        if self.0.get(key) == Some(&Value::Bool(false)) {
            return Ok(None);
        }
        Ok(self.0.read::<String>(key)?.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// Salt spells "not set" as 0.
    fn seconds(&self, key: &str) -> Result<Option<Duration>> {
        Ok(self.0.read::<Duration>(key)?.filter(|time| !time.is_zero()))
    }

    fn algorithm(&self, key: &str, scheme: &str) -> Result<Digest> {
        let Some(name) = self.text(key)? else { return Ok(Digest::Sha1) };
        Digest::parse(scheme, &name)
            .with_context(|| format!("'{key}' must be {scheme}-SHA1 or {scheme}-SHA224, not '{name}'"))
    }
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
        let port = port.map_or(Some(default_port), |port| port.parse().ok()).with_context(wrong)?;
        let plain = |c: char| c.is_alphanumeric() || "-_.:%".contains(c);
        ensure!(port != 0 && !host.is_empty() && host.chars().all(plain), wrong());
        Ok(Self { name: name.to_owned(), host: host.to_owned(), port })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proxyhost_types::{list, map};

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
