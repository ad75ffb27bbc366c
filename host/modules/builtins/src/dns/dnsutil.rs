//! Addresses of hosts, hosts files and zone files. The rest of `dnsutil` is `dig`'s.

use std::net::IpAddr;

use proxyhost_core::Context;
use proxyhost_core::location::read_local;
use proxyhost_types::{Args, Error, Map, Result, Value, map};

use super::{dig, zone};
use crate::{network, rendering};

pub use module::functions;

/// The addresses of one family that the system's resolver gives.
async fn from_system(cx: &Context, host: &str, is_wanted: fn(&IpAddr) -> bool) -> Result<Value> {
    let found = network::resolve(host).await;
    let wanted: Vec<_> = found.iter().filter(|address| is_wanted(address)).map(IpAddr::to_string).collect();
    let failure = format!("Unable to resolve {host}");
    if !wanted.is_empty() {
        return Ok(wanted.into());
    }
    // A template would take each letter of Salt's message for an address.
    if cx.is_jobs_own_call() {
        return Ok(failure.into());
    }
    if found.is_empty() { Err(Error::execution(failure)) } else { Ok(wanted.into()) }
}

/// `None` if there is no such file.
async fn local_text(path: &str) -> Result<Option<String>> {
    read_local(path.into()).await?.map(|bytes| rendering::decode(path, &bytes)).transpose()
}

/// The address and the names on a line of a hosts file.
fn words_of(line: &str) -> impl Iterator<Item = &str> {
    line.split('#').next().unwrap_or_default().split_whitespace()
}

/// Calls a `file` function, which settles whose file is meant.
async fn on_file(
    cx: &Context,
    function: &str,
    arguments: Vec<&str>,
    on_proxy: Option<Value>,
) -> Result<Value> {
    cx.call(function, Args { keywords: map! { "on_proxy" => on_proxy }, ..Args::new(arguments) }).await
}

fn required(name: &str, given: Option<String>) -> Result<String> {
    let given = given.filter(|text| !text.is_empty() && !text.contains(['\n', '\r', '#']));
    given.ok_or_else(|| Error::invocation(format!("'{name}' is required, on one line and with no comment")))
}

/// The names in the argument `entries`.
fn names_in(entries: &str) -> impl Iterator<Item = &str> {
    entries.split(',').flat_map(str::split_whitespace)
}

#[proxyhost_macros::module(name = "dnsutil")]
mod module {
    use super::*;

    /// Tell whether a text is an IP address, with or without a prefix length.
    #[guest_safe]
    pub fn check_ip(ip_addr: Value) -> bool {
        dig::check_ip(ip_addr)
    }

    /// Return the IPv4 addresses of a host, from the system's resolver or else from `nameserver`.
    #[name = "A"]
    pub async fn a(cx: &Context, host: &str, nameserver: Option<String>) -> Result<Value> {
        match nameserver {
            Some(_) => dig::a(cx, host, nameserver).await.map(Value::from),
            None => from_system(cx, host, IpAddr::is_ipv4).await,
        }
    }

    /// Return the IPv6 addresses of a host, from the system's resolver or else from `nameserver`.
    #[name = "AAAA"]
    pub async fn aaaa(cx: &Context, host: &str, nameserver: Option<String>) -> Result<Value> {
        match nameserver {
            Some(_) => dig::aaaa(cx, host, nameserver).await.map(Value::from),
            None => from_system(cx, host, IpAddr::is_ipv6).await,
        }
    }

    /// Return the names of each address in a hosts file on the proxy's machine, or in the text `hosts`.
    pub async fn parse_hosts(
        #[default("/etc/hosts")] hostsfile: &str,
        hosts: Option<String>,
    ) -> Result<Value> {
        let text = match hosts.filter(|text| !text.is_empty()) {
            Some(text) => Some(text),
            None => local_text(hostsfile).await?,
        };
        let Some(text) = text else { return Ok("Error: hosts data was not found".into()) };
        let mut table = Map::new();
        for mut words in text.lines().map(words_of) {
            let Some(address) = words.next() else { continue };
            match table.slot(address) {
                Value::List(names) => names.extend(words.map(Value::from)),
                slot => *slot = words.collect(),
            }
        }
        Ok(table.into())
    }

    /// Add a line to a hosts file, with those of `entries` that the address lacks. `entries` has commas between them.
    pub async fn hosts_append(
        cx: &Context,
        #[default("/etc/hosts")] hostsfile: &str,
        ip_addr: Option<String>,
        entries: Option<String>,
        on_proxy: Option<Value>,
    ) -> Result<String> {
        let (address, entries) = (required("ip_addr", ip_addr)?, required("entries", entries)?);
        let text = on_file(cx, "file.read", vec![hostsfile], on_proxy.clone()).await?.to_string();
        let own_lines = text.lines().filter(|line| words_of(line).next() == Some(&address));
        let present: Vec<_> = own_lines.flat_map(words_of).collect();
        let lacking: Vec<_> = names_in(&entries).filter(|name| !present.contains(name)).collect();
        if lacking.is_empty() {
            return Ok(format!("No additional hosts were added to {hostsfile}"));
        }
        let line = format!("{address} {}", lacking.join(" "));
        on_file(cx, "file.append", vec![hostsfile, &line], on_proxy).await?;
        Ok(format!("The following line was added to {hostsfile}:\n{line}"))
    }

    /// Remove names from a hosts file, and each line that then has none. `entries` has commas between them.
    pub async fn hosts_remove(
        cx: &Context,
        #[default("/etc/hosts")] hostsfile: &str,
        entries: Option<String>,
        on_proxy: Option<Value>,
    ) -> Result<()> {
        for name in names_in(&required("entries", entries)?) {
            let name = proxyhost_render::regex_escape(name);
            let alone = format!(r"^[ \t]*[^\s#]+(?:[ \t]+{name})+[ \t]*(?:#.*)?(?:\n|\Z)");
            let among_others = format!(r"^([ \t]*[^\s#][^\n#]*?)[ \t]+{name}(?![^\s#])");
            for (pattern, replacement) in [(alone, ""), (among_others, r"\1")] {
                let keywords = map! { "backup" => false, "on_proxy" => on_proxy.clone() };
                cx.call("file.replace", Args { keywords, ..Args::new([hostsfile, &pattern, replacement]) })
                    .await?;
            }
        }
        Ok(())
    }

    /// Return the records of a zone file on the proxy's machine, or of the text `zone`.
    pub async fn parse_zone(zonefile: Option<String>, zone: Option<String>) -> Result<Value> {
        let in_file = match zonefile {
            Some(path) => local_text(&path).await?,
            None => None,
        };
        let Some(text) = in_file.or(zone).filter(|text| !text.is_empty()) else {
            return Ok("Error: Zone data was not found".into());
        };
        proxyhost_core::aside::run_if(text.len() > 2048, || zone::parse(&text)).await.map(Value::from)
    }

    /// Return a zone's serial number, which is kept in a grain. With `update`, first move it on.
    pub async fn serial(
        cx: &Context,
        #[default("")] zone: &str,
        #[default(false)] update: bool,
    ) -> Result<Value> {
        let grain = if zone.is_empty() { "dnsserial".to_owned() } else { format!("dnsserial_{zone}") };
        let stored = cx.grains().get(&grain).filter(|stored| stored.is_truthy()).cloned();
        let today = jiff::Zoned::now().strftime("%Y%m%d01").to_string();
        if !update {
            return Ok(stored.unwrap_or(today.into()));
        }
        let number = |text: String| {
            text.parse::<u64>().map_err(|_| Error::execution(format!("the grain {grain} is not a number")))
        };
        let last = stored.map_or(Ok(0), |stored| number(stored.to_string()))?;
        let next = last.saturating_add(1).max(number(today)?).to_string();
        cx.call("grains.setval", Args::new([&grain, &next])).await?;
        Ok(next.into())
    }
}
