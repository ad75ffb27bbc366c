//! The flags that describe devices, and the mistakes that can be seen in the flags alone.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use proxyhost_format::inventory::{self, Entry};
use proxyhost_settings::endpoint::{HOST, PASSWORD, PORT, USERNAME};
use proxyhost_settings::http::URL;
use proxyhost_settings::ssh::KEY_FILE;
use proxyhost_types::setting::value_of;

use crate::run::exit::usage;

const INVENTORY_ENDINGS: [&str; 6] = ["yaml", "yml", "json", "csv", "tsv", "sls"];

/// Devices that are described on the command line, rather than by a master.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Devices {
    /// The id of the device, or of the control proxy
    #[arg(long, value_name = "ID")]
    pub proxyid: Option<String>,
    /// A YAML, JSON or CSV file of devices
    #[arg(long, value_name = "FILE")]
    pub inventory: Option<PathBuf>,
    /// The folder of .wasm plugins
    #[arg(long, value_name = "DIR")]
    pub plugins_dir: Option<PathBuf>,
    /// The device's driver, such as ssh; `proxyhost plugin list` shows them all
    #[arg(long, value_name = "DRIVER", conflicts_with = "inventory", help_heading = ONE_DEVICE)]
    pub proxytype: Option<String>,
    /// The device's name or address, or the URL of its API
    #[arg(long, help_heading = ONE_DEVICE)]
    pub host: Option<String>,
    /// The device's port, if it is not the protocol's usual one
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..), help_heading = ONE_DEVICE)]
    pub port: Option<u16>,
    /// The name to log in to the device with
    #[arg(long, value_name = "NAME", help_heading = ONE_DEVICE)]
    pub username: Option<String>,
    /// Ask for the device's password on the terminal
    #[arg(long, help_heading = ONE_DEVICE)]
    pub ask_pass: bool,
    /// An SSH private key to log in with, as for `ssh -i`
    #[arg(short, long, value_name = "FILE", help_heading = ONE_DEVICE)]
    pub identity: Option<PathBuf>,
    /// Any other setting, such as device_type=cisco_ios; repeat it for more
    #[arg(long = "set", value_name = "KEY=VALUE", help_heading = ONE_DEVICE)]
    pub settings: Vec<String>,
}

const ONE_DEVICE: &str = "One device";

/// A flag that is short for a `--set`.
struct Shorthand {
    flag: &'static str,
    key: &'static str,
    value: String,
    /// The keys that say the same thing, or that would silence this one.
    rivals: Vec<&'static str>,
}

impl Devices {
    /// Whether the command line describes any device.
    pub fn are_given(&self) -> bool {
        self.proxytype.is_some() || self.inventory.is_some()
    }

    /// Refuses flags that cannot be meant as they were typed.
    pub fn check(&self) -> Result<()> {
        if let Some(file) = self.identity.as_deref().filter(|file| is_inventory(file)) {
            bail!(usage(format!(
                "-i takes an SSH private key, as it does for ssh. For an inventory, give --inventory {}",
                file.display()
            )));
        }
        if self.proxytype.is_none() {
            return self.refuse_settings();
        }
        if let Some(host) = &self.host {
            check_host(host, self.port)?;
        }
        if let Some(file) = &self.identity {
            check_identity(file)?;
        }
        Ok(())
    }

    /// Without `--proxytype` there is no device for them to describe.
    fn refuse_settings(&self) -> Result<()> {
        let flag = match self.shorthands()?.first() {
            Some(shorthand) => shorthand.flag,
            None if self.settings.is_empty() => return Ok(()),
            None => "--set",
        };
        if self.inventory.is_some() {
            bail!(usage(format!(
                "{flag} describes the one device of --proxytype, and does not apply to --inventory. \
                 Put the setting in the inventory, under `defaults` if its devices share it"
            )));
        }
        let or_inventory = if flag == "-i" { ". For an inventory, give --inventory FILE" } else { "" };
        bail!(usage(format!(
            "{flag} needs --proxytype to name the device's driver, as in --proxytype ssh; \
             `proxyhost plugin list` shows the drivers{or_inventory}"
        )))
    }

    /// The one device that `--proxytype` and its flags describe.
    pub(super) fn entry(&self, id: Option<&str>, proxytype: &str) -> Result<Entry> {
        let by_set = inventory::from_settings(id, proxytype, &self.settings)?.proxy;
        let mut settings = self.settings.clone();
        for Shorthand { flag, key, value, rivals } in self.shorthands()? {
            if let Some(rival) = rivals.iter().find(|name| value_of(&by_set, name).is_some()) {
                bail!(usage(format!("{flag} conflicts with --set {rival}; give only one of them")));
            }
            settings.push(format!("{key}={value}"));
        }
        inventory::from_settings(id, proxytype, &settings)
    }

    /// The host logs in for every driver, and so each flag has one key, whichever names the driver's manual uses.
    fn shorthands(&self) -> Result<Vec<Shorthand>> {
        let mut all = Vec::new();
        let mut add = |flag, key, value: &str, rivals: &[&[&'static str]]| {
            all.push(Shorthand { flag, key, value: value.to_owned(), rivals: rivals.concat() });
        };
        if let Some(host) = &self.host {
            if is_url(host) {
                add("--host", URL.name(), host, &[URL.names(), HOST.names(), PORT.names()]);
            } else {
                add("--host", HOST.name(), host, &[URL.names(), HOST.names()]);
            }
        }
        if let Some(port) = self.port {
            add("--port", PORT.name(), &port.to_string(), &[PORT.names(), URL.names()]);
        }
        if let Some(name) = &self.username {
            add("--username", USERNAME.name(), name, &[USERNAME.names()]);
        }
        if self.ask_pass {
            add("--ask-pass", PASSWORD.name(), "secret:prompt", &[PASSWORD.names()]);
        }
        if let Some(file) = &self.identity {
            add("-i", KEY_FILE.name(), &anchored(file)?.to_string_lossy(), &[KEY_FILE.names()]);
        }
        Ok(all)
    }
}

fn is_url(host: &str) -> bool {
    host.contains("://")
}

fn is_inventory(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default();
    INVENTORY_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// The messages leave the value out, since it may hold a password.
fn check_host(host: &str, port: Option<u16>) -> Result<()> {
    if host.contains('@') {
        bail!(usage(
            "--host takes no login before an @; give --username NAME, and --ask-pass for a password"
        ));
    }
    if is_url(host) && port.is_some() {
        bail!(usage("--port does not apply to a URL; write the port in it, as in https://sw1:8443"));
    }
    Ok(())
}

fn check_identity(file: &Path) -> Result<()> {
    if file.extension().is_some_and(|ending| ending == "pub") {
        let private = file.with_extension("");
        bail!(usage(format!("-i takes the private key, not the public one; try -i {}", private.display())));
    }
    if !anchored(file)?.is_file() {
        bail!(usage(format!(
            "-i takes the file of an SSH private key, and {} is not a file",
            file.display()
        )));
    }
    Ok(())
}

/// A path that holds from any working folder. A shell leaves the `~` of `--identity=~/key` as it is.
fn anchored(file: &Path) -> Result<PathBuf> {
    if let (Ok(rest), Some(home)) = (file.strip_prefix("~"), std::env::home_dir()) {
        return Ok(home.join(rest));
    }
    std::path::absolute(file).context("-i")
}
