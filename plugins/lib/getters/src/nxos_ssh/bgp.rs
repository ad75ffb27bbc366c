use proxyhost_sdk::{Result, Value};

use crate::cisco::bgp_summary::{self, Tables, add_peer};
use crate::model::Session;
use crate::nxos::bgp::{BGP_IS_OFF, SUMMARY, family_name, received, table_name};
use crate::scan::{self, after, word_after};
use crate::{Device, Query, ask, odd};

const HEADING: &str = "BGP summary information for VRF ";

pub fn neighbors(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut tables = Tables::default();
    let reply = ask::unless(BGP_IS_OFF, ask::text(device, SUMMARY))?;
    // This is a note and no complaint, if the feature is on and there is no `router bgp`.
    if let Some(reply) = reply.filter(|reply| !reply.body.contains("currently not running")) {
        reply.read(|text| {
            let sections = scan::sections(text, "a BGP summary", |line| line.starts_with(HEADING))?;
            odd::rows(sections.into_iter().map(|section| add_family(&mut tables, section)))
        })?;
    }
    Ok(tables.0.into())
}

fn add_family(tables: &mut Tables, section: &str) -> Result<()> {
    let Some(summary) = bgp_summary::parse(section)? else { return Ok(()) };
    let family = family_name(after(section, "address family ").unwrap_or_default());
    let peers = tables.peers(table_name(word_after(section, HEADING).unwrap_or_default()), summary.router_id);
    for row in summary.rows {
        let is_up = row.prefixes.is_some();
        let session = Session {
            local_as: summary.local_as,
            remote_as: row.remote_as,
            // As in NAPALM: the summary does not show the peer's router ID.
            remote_id: "0.0.0.0".into(),
            is_up,
            is_enabled: row.is_enabled,
            uptime: if is_up { row.age } else { -1 },
            ..Session::default()
        };
        add_peer(peers, &row.address, session, &family, received(row.prefixes.unwrap_or(-1)));
    }
    Ok(())
}
