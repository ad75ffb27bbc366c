//! The shapes of a device's counters and sensors.

use proxyhost_sdk::{Map, Value, map};

records! {
    /// An interface's counters.
    Counters {
        tx_errors: i64,
        rx_errors: i64,
        tx_discards: i64,
        rx_discards: i64,
        tx_octets: i64,
        rx_octets: i64,
        tx_unicast_packets: i64,
        rx_unicast_packets: i64,
        tx_multicast_packets: i64,
        rx_multicast_packets: i64,
        tx_broadcast_packets: i64,
        rx_broadcast_packets: i64,
    }

    /// What `get_environment` returns. Its methods fill the maps.
    Environment {
        fans: Map,
        temperature: Map,
        power: Map,
        cpu: Map,
        memory: Map,
    }

    /// One measure of an optical channel.
    Reading {
        instant: f64,
        avg: f64,
        min: f64,
        max: f64,
    }

    /// An optical channel.
    Channel {
        input_power: Reading,
        output_power: Reading,
        laser_bias_current: Reading,
    }
}

impl Environment {
    pub fn add_fan(&mut self, name: &str, works: bool) {
        self.fans.insert(name, map! { "status" => works });
    }

    pub fn add_sensor(&mut self, name: &str, celsius: f64, is_alert: bool, is_critical: bool) {
        let sensor = map! { "temperature" => celsius, "is_alert" => is_alert, "is_critical" => is_critical };
        self.temperature.insert(name, sensor);
    }

    /// `capacity` and `output` are in watts.
    pub fn add_supply(&mut self, name: &str, works: bool, capacity: f64, output: f64) {
        self.power.insert(name, map! { "status" => works, "capacity" => capacity, "output" => output });
    }

    pub fn add_cpu(&mut self, name: impl Into<Value>, percent: f64) {
        self.cpu.insert(name.into(), map! { "%usage" => percent });
    }

    pub fn set_memory(&mut self, available: i64, used: i64) {
        self.memory = map! { "available_ram" => available, "used_ram" => used };
    }
}

/// One port's entry in `get_optics`, from each channel's index and state.
pub fn optic(channels: impl IntoIterator<Item = (i64, Channel)>) -> Map {
    let channels: Vec<Map> =
        channels.into_iter().map(|(index, state)| map! { "index" => index, "state" => state }).collect();
    map! { "physical_channels" => map! { "channel" => channels } }
}
