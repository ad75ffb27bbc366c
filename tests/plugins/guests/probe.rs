//! One small driver in three versions, for upgrades. Version 3 never starts.

use proxyhost_sdk::prelude::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Probe {
    calls: u64,
}

/// A driver that reports its own version.
#[proxy(name = "probe")]
impl Probe {
    fn init(config: Map) -> Result<Self> {
        if let Some(delay) = config.read("init_delay")? {
            time::sleep(delay)?;
        }
        if VERSION == "3.0.0" {
            return Err(Error::execution("version 3.0.0 never starts"));
        } else if config.read::<String>("fail_version")?.as_deref() == Some(VERSION) {
            return Err(Error::execution("this version does not suit this device"));
        } else if config.read("fail")?.unwrap_or(false) {
            return Err(Error::disconnected("the setting 'fail' is true"));
        }
        count("inits")?;
        Ok(Self { calls: 0 })
    }

    fn alive(&mut self) -> bool {
        salt::context("dead").is_none()
    }

    fn grains(&mut self) -> Map {
        map! { "probe_version" => VERSION }
    }

    fn shutdown(&mut self) -> Result<()> {
        log::info("shutdown was called");
        salt::remove_context("dead")?;
        count("shutdowns")
    }

    #[kind("proxy")]
    pub fn get_reboot_active(&mut self) -> bool {
        salt::context("rebooting").is_some_and(|flag| flag.is_truthy())
    }

    /// The version of this build.
    #[kind("module", "proxy")]
    pub fn version(&mut self) -> &'static str {
        self.calls += 1;
        VERSION
    }

    /// Keep the driver busy, then give the version.
    pub fn wait(&mut self, seconds: Duration) -> Result<&'static str> {
        time::sleep(seconds).map(|()| VERSION)
    }

    /// How often the device was opened and shut down, and how often this instance gave its version.
    pub fn counts(&mut self) -> Map {
        map! { "inits" => counted("inits"), "shutdowns" => counted("shutdowns"), "calls" => self.calls }
    }

    /// Make `alive` and `ping` false until the next `shutdown`.
    pub fn die(&mut self) -> Result<()> {
        salt::set_context("dead", true)
    }

    /// Choose what `get_reboot_active` answers.
    pub fn rebooting(&mut self, active: bool) -> Result<()> {
        salt::set_context("rebooting", active)
    }
}

fn counted(key: &str) -> i64 {
    salt::context(key).and_then(|count| count.as_i64()).unwrap_or(0)
}

fn count(key: &str) -> Result<()> {
    salt::set_context(key, counted(key) + 1)
}
