//! The shapes of NTP, SNMP and accounts.

use proxyhost_sdk::{Map, Value, map};

records! {
    /// A row of `get_ntp_stats`.
    NtpStats {
        remote: String,
        referenceid: String,
        synchronized: bool,
        stratum: i64,
        r#type: String,
        when: String,
        hostpoll: i64,
        reachability: i64,
        delay: f64,
        offset: f64,
        jitter: f64,
    }

    /// What `get_snmp_information` returns. `community` maps each name to its [`Community`].
    Snmp {
        chassis_id: String,
        community: Map,
        contact: String,
        location: String,
    }

    /// What an SNMP community may do.
    Community {
        acl: String,
        mode: String,
    }

    /// An entry of `get_users`. The password is as the config holds it.
    User {
        level: i64,
        password: String,
        sshkeys: Vec<String>,
    }
}
