//! Servers, through the Redfish service of their management controllers.

mod resource;
mod sensors;
mod settings;

use proxyhost_sdk::prelude::*;
use resource::{allowed, link, members, members_at, pick, read};
use vendor_api::job::answered;

const ROOT: &str = "/redfish/v1/";

pub struct Redfish {
    /// The setting `system`.
    system: Option<String>,
}

/// Servers, through their Redfish controllers. `system` picks one by its id, where there are several.
#[proxy(name = "redfish", settings(settings), needs(http))]
impl Redfish {
    fn init(config: Map) -> Result<Self> {
        system_paths()?;
        Ok(Self { system: settings::SYSTEM.read(&config)? })
    }

    /// The root answers without a login, so it would prove too little.
    fn ping(&mut self) -> bool {
        answered(system_paths())
    }

    /// No connection stands, so only a request shows that the device has gone down.
    fn alive(&mut self) -> bool {
        self.ping()
    }

    fn grains(&mut self) -> Result<Map> {
        let mut grains =
            map! { "redfish" => pick(&read(ROOT)?, "version=RedfishVersion vendor=Vendor product=Product") };
        if self.system.is_some() || system_paths()?.len() == 1 {
            let keys = "manufacturer=Manufacturer productname=Model serialnumber=SerialNumber \
                        biosversion=BiosVersion uuid=UUID";
            grains.extend(pick(&self.open(None)?.1, keys).into_iter().filter(|grain| !grain.1.is_nil()));
        }
        Ok(grains)
    }

    /// Read any resource, such as `/redfish/v1/Managers` or just `Managers`.
    pub fn get(&mut self, #[default("")] path: &str) -> Result<Value> {
        read(&if path.starts_with('/') { path.into() } else { format!("{ROOT}{path}") })
    }

    /// List the ids of the systems.
    pub fn systems(&mut self) -> Result<Value> {
        Ok(system_paths()?.iter().map(|path| id(path)).collect())
    }

    /// Describe a system, with its processors, memory, network interfaces and drives.
    pub fn inventory(&mut self, system: Option<String>) -> Result<Map> {
        let system = self.open(system)?.1;
        let mut about = pick(
            &system,
            "id=Id name=Name manufacturer=Manufacturer model=Model serial=SerialNumber uuid=UUID \
             bios_version=BiosVersion power=PowerState health=Status/Health \
             processor_count=ProcessorSummary/Count memory_gib=MemorySummary/TotalSystemMemoryGiB",
        );
        let drives = members_at(&system, "Storage").and_then(|all| {
            let drives = all.iter().map(|storage| members(storage.get("Drives")));
            Ok(drives.collect::<Result<Vec<_>>>()?.concat())
        });
        let mut errors = Map::new();
        for (name, parts, keys) in [
            (
                "processors",
                members_at(&system, "Processors"),
                "model=Model cores=TotalCores threads=TotalThreads",
            ),
            (
                "memory",
                members_at(&system, "Memory"),
                "size_mib=CapacityMiB type=MemoryDeviceType serial=SerialNumber",
            ),
            (
                "interfaces",
                members_at(&system, "EthernetInterfaces"),
                "mac_address=MACAddress speed=SpeedMbps",
            ),
            ("drives", drives, "model=Model size_bytes=CapacityBytes type=MediaType serial=SerialNumber"),
        ] {
            let keys = format!("id=Id {keys} health=Status/Health");
            let rows = match parts {
                Ok(parts) => parts.iter().map(|part| pick(part, &keys)).collect(),
                // Controllers fail on some parts while the system is off. The rest is still worth having.
                Err(error) if error.code == Code::Execution => {
                    errors.insert(name, error.message);
                    Value::Nil
                }
                Err(error) => return Err(error),
            };
            about.insert(name, rows);
        }
        about.insert("errors", errors);
        Ok(about)
    }

    /// The power state, such as `On` or `Off`.
    pub fn power(&mut self, system: Option<String>) -> Result<Value> {
        Ok(self.open(system)?.1.get("PowerState").into())
    }

    /// Ask for `on`, `off` (at once), `shutdown` (by the OS), `reboot` (by the OS), `reset` (at once), or any of
    /// Redfish's reset types. Gives `{changed, power, reset_type}`, with the power state from before.
    pub fn set_power(
        &mut self,
        state: Value,
        system: Option<String>,
        #[default(false)] test: bool,
    ) -> Result<Map> {
        // YAML reads on and off as booleans.
        let state =
            state.as_bool().map_or_else(|| state.to_string(), |on| if on { "on" } else { "off" }.into());
        let wanted = match state.to_ascii_lowercase().as_str() {
            "on" => "On",
            "off" => "ForceOff",
            "shutdown" => "GracefulShutdown",
            "reboot" => "GracefulRestart",
            "reset" => "ForceRestart",
            _ => &state,
        };
        let system = self.open(system)?.1;
        let action = system.descend(["Actions", "#ComputerSystem.Reset"]).unwrap_or(&Value::Nil);
        let target = action.get("target").and_then(Value::as_str);
        let target = target.ok_or_else(|| Error::execution("the system has no reset action"))?;
        let (kind, power) = (allowed(action, "ResetType", wanted)?, system.get("PowerState"));
        let changed = !matches!(
            (kind.as_str(), power.and_then(Value::as_str)),
            ("On" | "ForceOn", Some("On")) | ("ForceOff" | "GracefulShutdown", Some("Off"))
        );
        if changed && !test {
            resource::accepted(http::post(target).json(map! { "ResetType" => &kind }).send()?)?;
        }
        Ok(map! { "changed" => changed, "power" => power, "reset_type" => kind })
    }

    /// The boot override: `{target, enabled, mode}`.
    pub fn boot(&mut self, system: Option<String>) -> Result<Map> {
        Ok(boot_override(&self.open(system)?.1))
    }

    /// Boot from a target such as `Pxe`, `Hdd` or `Cd`: once, or always if `persistent`. `None` ends the override.
    /// `mode` is `UEFI` or `Legacy`. Gives `{changed, old, new}`.
    pub fn set_boot(
        &mut self,
        target: Value,
        #[default(false)] persistent: bool,
        mode: Option<String>,
        system: Option<String>,
        #[default(false)] test: bool,
    ) -> Result<Map> {
        let (path, system) = self.open(system)?;
        let (boot, target) = (system.get("Boot").unwrap_or(&Value::Nil), target.to_string());
        let mut patch = map! { "BootSourceOverrideEnabled" => "Disabled" };
        if !target.eq_ignore_ascii_case("none") {
            patch.insert("BootSourceOverrideEnabled", if persistent { "Continuous" } else { "Once" });
            patch.insert("BootSourceOverrideTarget", allowed(boot, "BootSourceOverrideTarget", &target)?);
        }
        if let Some(mode) = mode {
            patch.insert("BootSourceOverrideMode", allowed(boot, "BootSourceOverrideMode", &mode)?);
        }
        let (old, patch) = (boot_override(&system), Value::from(map! { "Boot" => patch }));
        let mut new = old.clone();
        new.extend(boot_override(&patch).into_iter().filter(|entry| !entry.1.is_nil()));
        if new != old && !test {
            resource::patch(&path, patch)?;
            new = boot_override(&read(&path)?);
        }
        Ok(map! { "changed" => new != old, "old" => old, "new" => new })
    }

    /// List `{chassis, name, type, reading, units, health}` for each sensor of each chassis.
    pub fn sensors(&mut self) -> Result<Vec<Map>> {
        sensors::all(&read(ROOT)?)
    }

    /// A system's path and its resource.
    fn open(&self, wanted: Option<String>) -> Result<(String, Value)> {
        let (paths, wanted) = (system_paths()?, wanted.or_else(|| self.system.clone()));
        let path = match (&wanted, &paths[..]) {
            (None, [only]) => Some(only),
            _ => paths.iter().find(|path| Some(id(path)) == wanted.as_deref()),
        };
        let Some(path) = path else {
            let ids: Vec<_> = paths.iter().map(|path| id(path)).collect();
            return Err(Error::invocation(format!("set system to one of: {}", ids.join(", "))));
        };
        Ok((path.clone(), read(path)?))
    }
}

fn system_paths() -> Result<Vec<String>> {
    let root = read(ROOT)?;
    let path = root.get("Systems").and_then(link);
    resource::member_paths(path.ok_or_else(|| Error::execution("the service has no systems"))?)
}

fn id(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

fn boot_override(system: &Value) -> Map {
    let keys =
        "target=BootSourceOverrideTarget enabled=BootSourceOverrideEnabled mode=BootSourceOverrideMode";
    pick(system.get("Boot").unwrap_or(&Value::Nil), keys)
}
