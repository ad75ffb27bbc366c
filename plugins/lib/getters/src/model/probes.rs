//! The shapes of `ping`, `traceroute` and a device's standing probes.

use proxyhost_sdk::{Map, Value, map};

records! {
    /// A ping that was sent, whether or not it was answered. Times are in milliseconds.
    Ping {
        probes_sent: i64,
        packet_loss: i64,
        rtt_min: f64,
        rtt_max: f64,
        rtt_avg: f64,
        rtt_stddev: f64,
        results: Vec<Echo>,
    }

    /// One answer to a ping.
    Echo {
        ip_address: String,
        rtt: f64,
    }

    /// One probe of a traceroute's hop. An unanswered one has `*` for its address and name.
    HopProbe {
        rtt: f64,
        ip_address: String,
        host_name: String,
    }

    /// A test of an RPM or SLA probe, as it is configured.
    ProbeConfig {
        probe_type: String,
        target: String,
        source: String,
        probe_count: i64,
        test_interval: i64,
    }

    /// What such a test has measured.
    ProbeResult {
        target: String,
        source: String,
        probe_type: String,
        probe_count: i64,
        rtt: f64,
        round_trip_jitter: f64,
        last_test_loss: i64,
        current_test_min_delay: f64,
        current_test_max_delay: f64,
        current_test_avg_delay: f64,
        last_test_min_delay: f64,
        last_test_max_delay: f64,
        last_test_avg_delay: f64,
        global_test_min_delay: f64,
        global_test_max_delay: f64,
        global_test_avg_delay: f64,
    }
}

/// What `ping` and `traceroute` return if the device sent its probes.
pub fn success(result: impl Into<Value>) -> Value {
    map! { "success" => result.into() }.into()
}

/// What they return if it would not, as for an unknown host or VRF.
pub fn failure(reason: &str) -> Value {
    map! { "error" => reason }.into()
}

/// The hops of a traceroute by their numbers, each with its probes numbered from 1.
pub fn hops(hops: impl IntoIterator<Item = (i64, Vec<HopProbe>)>) -> Map {
    let numbered = |probes: Vec<HopProbe>| (1_i64..).zip(probes).collect::<Map>();
    hops.into_iter().map(|(hop, probes)| (hop, map! { "probes" => numbered(probes) })).collect()
}
