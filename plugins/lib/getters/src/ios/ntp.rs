use proxyhost_sdk::{Map, Result, Value};

use crate::model::NtpStats;
use crate::scan::{self, expected};
use crate::{Device, Query, ask, cisco, names, odd};

pub fn servers(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let config = cisco::config::filtered(device, "include ntp server", "ntp server")?;
    let mut servers = Map::new();
    for line in cisco::config::lines(&config, "ntp server ") {
        let words = scan::words(line);
        let (["vrf", _, rest @ ..] | rest) = &words[..];
        // A host's name may follow the family in which to look it up.
        if let ["ip" | "ipv6", server, ..] | [server, ..] = rest {
            servers.insert(*server, Map::new());
        }
    }
    Ok(servers.into())
}

/// As in NAPALM, these are all the associations, servers included.
pub fn peers(device: &mut dyn Device, _: &Query) -> Result<Value> {
    Ok(associations(device)?.into_iter().map(|peer| (peer.remote, Map::new())).collect::<Map>().into())
}

pub fn stats(device: &mut dyn Device, _: &Query) -> Result<Value> {
    Ok(associations(device)?.into())
}

fn associations(device: &mut dyn Device) -> Result<Vec<NtpStats>> {
    let Some(reply) = ask::unless(&["ntp is not enabled"], ask::text(device, "show ntp associations"))?
    else {
        return Ok(Vec::new());
    };
    reply.read(|text| {
        let table = scan::rows(text, |line| line.contains("ref clock"))?;
        let mut lines = table.filter(|line| !line.contains("~ configured"));
        let mut rows = Vec::new();
        while let Some(line) = lines.next() {
            let unmarked = line.trim_start_matches([' ', '*', '#', '+', '-', 'x', '~']);
            let mut words = scan::words(unmarked);
            // A long address pushes the rest of its row onto the next line.
            if matches!(words[..], [address] if names::ip(address).is_ok()) {
                words.extend(lines.next().unwrap_or_default().split_whitespace());
            }
            rows.push(association(&words, line[..line.len() - unmarked.len()].contains('*')));
        }
        odd::rows(rows)
    })
}

fn association(words: &[&str], synchronized: bool) -> Result<NtpStats> {
    let [remote, ref reference @ .., stratum, when, poll, reach, delay, offset, dispersion] = words[..]
    else {
        return Err(expected("an NTP association", &words.join(" ")));
    };
    Ok(NtpStats {
        remote: names::ip_or_text(remote),
        referenceid: reference.join(" "),
        synchronized,
        stratum: scan::number_or_unknown(stratum),
        r#type: "-".into(),
        when: when.into(),
        hostpoll: scan::number_or_unknown(poll),
        reachability: scan::number_or_unknown(reach),
        delay: scan::float_or_unknown(delay),
        offset: scan::float_or_unknown(offset),
        jitter: scan::float_or_unknown(dispersion),
    })
}
