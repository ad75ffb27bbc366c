//! The records of a name.

use std::net::IpAddr;

use proxyhost_core::Context;
use proxyhost_types::{Error, Result, Value};
use simple_dns::TYPE;

use super::resolver::Resolver;
use crate::network::reverse_name;

pub use module::*;

/// SPF itself allows ten, and some sites go past that. Records that include each other would never end.
const MAX_SPF_LOOKUPS: usize = 50;

async fn ask(cx: &Context, name: &str, kind: TYPE, nameserver: Option<String>) -> Result<Vec<String>> {
    Resolver::new(cx.id(), nameserver).await?.ask(name, kind).await
}

/// Without the aliases that led to them.
fn addresses(mut records: Vec<String>) -> Vec<String> {
    records.retain(|record| record.parse::<IpAddr>().is_ok());
    records
}

/// The terms of a domain's SPF policy. RFC 7208 has withdrawn the record type SPF, so it is always in TXT.
async fn spf_terms(resolver: &Resolver<'_>, domain: &str) -> Result<Vec<String>> {
    let records = resolver.ask(domain, TYPE::TXT).await?;
    // The texts of one record are joined with nothing between them.
    let mut texts = records.iter().map(|record| record.replace("\" \"", "").replace('"', ""));
    let policy = texts.find(|text| text.split(' ').next() == Some("v=spf1")).unwrap_or_default();
    Ok(policy.split_whitespace().skip(1).map(str::to_owned).collect())
}

#[proxyhost_macros::module(name = "dig")]
mod module {
    use super::*;

    /// Tell whether a text is an IP address, with or without a prefix length.
    #[guest_safe]
    pub fn check_ip(addr: Value) -> bool {
        let Some(text) = addr.as_str() else { return false };
        let (address, length) = text.rsplit_once('/').unwrap_or((text, "32"));
        match (address.parse(), length.parse::<u8>()) {
            (Ok(IpAddr::V4(_)), Ok(length)) => (1..=32).contains(&length),
            (Ok(IpAddr::V6(_)), Ok(length)) => (8..=128).contains(&length),
            _ => false,
        }
    }

    /// Return the IPv4 addresses that DNS has for a host.
    ///
    /// Here and in the other functions, `nameserver` is a host, or an address and a port. Without it, the name
    /// servers of /etc/resolv.conf are asked.
    #[alias("A")]
    pub async fn a(cx: &Context, host: &str, nameserver: Option<String>) -> Result<Vec<String>> {
        ask(cx, host, TYPE::A, nameserver).await.map(addresses)
    }

    /// Return the IPv6 addresses that DNS has for a host.
    #[alias("AAAA")]
    pub async fn aaaa(cx: &Context, host: &str, nameserver: Option<String>) -> Result<Vec<String>> {
        ask(cx, host, TYPE::AAAA, nameserver).await.map(addresses)
    }

    /// Return the name that a host is an alias of, or an empty text.
    #[alias("CNAME")]
    pub async fn cname(cx: &Context, host: &str, nameserver: Option<String>) -> Result<String> {
        Ok(ask(cx, host, TYPE::CNAME, nameserver).await?.join("\n"))
    }

    /// Return the names of an address.
    #[alias("PTR")]
    pub async fn ptr(cx: &Context, host: &str, nameserver: Option<String>) -> Result<Vec<String>> {
        let address = host.parse().map_err(|_| Error::invocation("'host' must be an IP address"))?;
        ask(cx, &reverse_name(address), TYPE::PTR, nameserver).await
    }

    /// Return the TXT records of a host, each in double quotes.
    #[name = "TXT"]
    pub async fn txt(cx: &Context, host: &str, nameserver: Option<String>) -> Result<Vec<String>> {
        ask(cx, host, TYPE::TXT, nameserver).await
    }

    /// Return the addresses of a domain's name servers, or with `resolve=False` their names.
    #[alias("NS", "dnsutil.NS")]
    pub async fn ns(
        cx: &Context,
        domain: &str,
        #[default(true)] resolve: bool,
        nameserver: Option<String>,
    ) -> Result<Vec<String>> {
        let resolver = Resolver::new(cx.id(), nameserver).await?;
        let names = resolver.ask(domain, TYPE::NS).await?;
        if !resolve {
            return Ok(names);
        }
        let mut found = Vec::new();
        for name in names {
            found.extend(addresses(resolver.ask(&name, TYPE::A).await?));
        }
        Ok(found)
    }

    /// Return a domain's mail servers, each as its preference and its name, or with `resolve=True` its address.
    #[alias("MX", "dnsutil.MX")]
    pub async fn mx(
        cx: &Context,
        domain: &str,
        #[default(false)] resolve: bool,
        nameserver: Option<String>,
    ) -> Result<Vec<Vec<String>>> {
        let resolver = Resolver::new(cx.id(), nameserver).await?;
        let mut servers = Vec::new();
        for record in resolver.ask(domain, TYPE::MX).await? {
            let Some((preference, name)) = record.split_once(' ') else { continue };
            let mut server = name.to_owned();
            if resolve {
                let first = addresses(resolver.ask(name, TYPE::A).await?).into_iter().next();
                server = first.ok_or_else(|| Error::execution(format!("Unable to resolve {name}")))?;
            }
            servers.push(vec![preference.to_owned(), server]);
        }
        Ok(servers)
    }

    /// Return the networks that a domain's SPF policy lists, with those of the policies that it includes.
    #[alias("SPF", "dnsutil.SPF")]
    pub async fn spf(
        cx: &Context,
        domain: &str,
        #[default("SPF")] record: &str,
        nameserver: Option<String>,
    ) -> Result<Vec<String>> {
        if !matches!(&*record.to_uppercase(), "SPF" | "TXT") {
            return Err(Error::invocation("'record' must be SPF or TXT"));
        }
        let resolver = Resolver::new(cx.id(), nameserver).await?;
        let (mut networks, mut lookups) = (Vec::new(), 0);
        // A stack, with the next term last.
        let mut pending = vec![format!("include:{domain}")];
        while let Some(term) = pending.pop() {
            match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
                Some(("ip4" | "ip6", network)) if check_ip(network.into()) => {
                    networks.push(network.to_owned())
                }
                Some(("include" | "redirect", _)) if lookups == MAX_SPF_LOOKUPS => {
                    let why =
                        format!("the SPF policy of {domain} includes more than {MAX_SPF_LOOKUPS} others");
                    return Err(Error::execution(why));
                }
                Some(("include" | "redirect", other)) => {
                    lookups += 1;
                    pending.extend(spf_terms(&resolver, other).await?.into_iter().rev());
                }
                _ => {}
            }
        }
        Ok(networks)
    }
}
