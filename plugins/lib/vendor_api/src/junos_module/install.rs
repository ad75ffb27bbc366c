//! Installing Junos, in the steps that PyEZ takes: copy, validate, add the package on each engine, and reboot.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::facts::{first, is_set, text_of};
use super::power::System;
use super::{files, finish, message, quoting, timeout, within};
use crate::job::{pop, refuse_dry_run};
use crate::junos::{Junos, if_allowed, output, request};
use crate::netconf::element;
use crate::netconf::reply::{self, ChangeError};

const INSTALL_TIME: Duration = Duration::from_secs(1800);
const FILE_TIME: Duration = Duration::from_secs(300);
/// The device fetches these itself.
const SCHEMES: [&str; 6] = ["ftp", "scp", "http", "https", "tftp", "sftp"];

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Plain,
    InService,
    Nonstop,
}

struct Install {
    method: Method,
    folder: String,
    copies: bool,
    always_copies: bool,
    cleans: bool,
    checksum: Option<String>,
    algorithm: Option<String>,
    validates: bool,
    is_everywhere: bool,
    members: Vec<String>,
    is_vmhost: bool,
    reboots: bool,
    wait: Duration,
    cleanup_wait: Duration,
    checksum_wait: Duration,
    /// Further arguments of the RPC that adds the package.
    arguments: Map,
}

pub fn install_os(junos: &mut Junos, path: Option<String>, mut kwargs: Map) -> Result<Map> {
    refuse_dry_run("junos.install_os", &mut kwargs)?;
    let install = Install::read(kwargs)?;
    let outcome = match path {
        Some(path) => install.run(junos, &path).map(message),
        None => Err(Error::invocation("Please provide the salt path where the junos image is present.")),
    };
    finish(junos, outcome)
}

fn failed(reason: impl std::fmt::Display) -> Error {
    Error::execution(format!("Installation failed. Reason: {reason}"))
}

fn broke(error: impl Into<ChangeError>) -> Error {
    error.into().reword(quoting("Installation failed due to:")).into()
}

impl Install {
    fn read(mut kwargs: Map) -> Result<Self> {
        if let Some(key) = ["pkg_set", "satellite_name"].into_iter().find(|key| kwargs.contains(key)) {
            return Err(Error::invocation(format!("not supported: {key}")));
        }
        let mut flag = |key, default| pop(&mut kwargs, key).map(|given| given.unwrap_or(default));
        let method = match (flag("issu", false)?, flag("nssu", false)?) {
            (true, true) => return Err(Error::invocation("give issu or nssu, not both")),
            (true, false) => Method::InService,
            (false, true) => Method::Nonstop,
            (false, false) => Method::Plain,
        };
        let install = Self {
            method,
            copies: !flag("no_copy", false)?,
            always_copies: flag("force_copy", false)?,
            cleans: flag("cleanfs", true)?,
            validates: flag("validate", false)?,
            is_everywhere: flag("all_re", true)?,
            is_vmhost: flag("vmhost", false)?,
            reboots: flag("reboot", false)?,
            folder: pop(&mut kwargs, "remote_path")?.unwrap_or("/var/tmp".into()),
            checksum: pop(&mut kwargs, "checksum")?,
            algorithm: pop(&mut kwargs, "checksum_algorithm")?,
            members: pop(&mut kwargs, "member_id")?.unwrap_or_default(),
            wait: timeout(&mut kwargs)?.unwrap_or_default().max(INSTALL_TIME),
            cleanup_wait: pop(&mut kwargs, "cleanfs_timeout")?.unwrap_or(FILE_TIME),
            checksum_wait: pop(&mut kwargs, "checksum_timeout")?.unwrap_or(FILE_TIME),
            arguments: kwargs,
        };
        if install.reboots && !install.members.is_empty() {
            return Err(Error::invocation(
                "reboot would restart every member, so it cannot go with member_id",
            ));
        }
        Ok(install)
    }

    fn run(&self, junos: &mut Junos, path: &str) -> Result<&'static str> {
        let system = within(junos, None).and_then(System::read).map_err(broke)?;
        let targets = self.targets(&system).map_err(broke)?;
        check_none_pending(junos)?;
        let package = self.place(junos, path)?;
        junos.netconf.timeout = Some(self.wait);
        if self.validates && system.is_mixed() {
            junos.netconf.warn("A mixed virtual chassis cannot validate a package");
        } else if self.validates && !self.is_vmhost {
            self.validate(junos, &system, &package)?;
        }
        for (place, target) in targets.iter().enumerate() {
            self.add(junos, &package, target).map_err(|mut error| {
                if place > 0 {
                    let done: Value = targets[..place].iter().cloned().collect();
                    error.message += &format!("\nThe package stays installed with: {done}");
                }
                error
            })?;
        }
        if !self.reboots {
            return Ok("Installed the os.");
        }
        let rebooted = system.reboot(junos, self.is_everywhere, self.is_vmhost);
        rebooted
            .map_err(|error| quoting("Installation successful but reboot failed due to :")(error.into()))?;
        Ok("Successfully installed and rebooted!")
    }

    /// For each RPC that adds the package, the arguments that say where.
    fn targets(&self, system: &System) -> Result<Vec<Map>> {
        let has_several = system.has_several_engines();
        let current = system.facts.get("current_re").and_then(Value::as_list).unwrap_or_default();
        if self.method != Method::Plain && !has_several && !current.contains(&"localre".into()) {
            return Err(Error::execution("ISSU/NSSU requires Multi RE setup"));
        }
        if !self.members.is_empty() {
            let mut members = members(system);
            let unknown = self.members.iter().find(|id| !members.contains(id));
            if self.method != Method::Plain || !system.is_virtual_chassis() || unknown.is_some() {
                return Err(Error::execution(
                    "member_id must name members of a virtual chassis, without issu or nssu",
                ));
            }
            members.retain(|id| self.members.contains(id));
            return Ok(members.iter().map(|id| map! { "member" => id }).collect());
        }
        if self.method != Method::Plain || !has_several || !self.is_everywhere || system.is_evolved {
            return Ok(vec![Map::new()]);
        }
        if !system.is_virtual_chassis() {
            return Ok(vec![map! { "re0" => true }, map! { "re1" => true }]);
        }
        let members = members(system);
        if members.is_empty() {
            return Err(Error::execution("the virtual chassis does not show its members"));
        }
        Ok(members.iter().map(|id| map! { "member" => id }).collect())
    }

    /// Gets the image to where the device can read it, and gives its name there.
    fn place(&self, junos: &mut Junos, path: &str) -> Result<String> {
        if path.split_once("://").is_some_and(|(scheme, _)| SCHEMES.contains(&scheme)) {
            if self.checksum.is_some() {
                return Err(Error::invocation(
                    "checksum cannot go with a URL that the device fetches itself",
                ));
            }
            return Ok(path.to_owned());
        }
        let name = path.split('?').next().unwrap_or(path).rsplit(['/', '\\']).next().unwrap_or(path);
        let mut package = format!("{}/{name}", self.folder.trim_end_matches('/'));
        if self.copies {
            return self.copy(junos, path, &package).map(|()| package);
        }
        if path.starts_with('/') && self.folder == "/var/tmp" {
            package = path.to_owned();
        }
        if let Some(wanted) = &self.checksum {
            self.check_sum(junos, &package, self.algorithm.as_deref().unwrap_or("md5"), wanted)?;
        }
        Ok(package)
    }

    fn has_sum(&self, junos: &mut Junos, package: &str, algorithm: &str, wanted: &str) -> Result<bool> {
        let rpc = checksum_rpc(algorithm)?;
        let asking = format!("<{rpc}>{}</{rpc}>", element("path", package)?);
        let reply =
            within(junos, Some(self.checksum_wait)).and_then(|junos| if_allowed(&mut junos.netconf, &asking));
        let reply = reply.map_err(broke)?.unwrap_or_default();
        Ok(first(&reply, "checksum").is_some_and(|sum| sum.eq_ignore_ascii_case(wanted)))
    }

    fn check_sum(&self, junos: &mut Junos, package: &str, algorithm: &str, wanted: &str) -> Result<()> {
        if self.has_sum(junos, package, algorithm, wanted)? {
            return Ok(());
        }
        Err(failed(format!("the device does not show the image's {algorithm} checksum for {package}")))
    }

    fn copy(&self, junos: &mut Junos, path: &str, package: &str) -> Result<()> {
        let Some((served_by, served_sum)) = files::source_hash(path)? else {
            return Err(Error::execution("Invalid path. Please provide a valid image path"));
        };
        let (algorithm, wanted) = match &self.checksum {
            Some(given) => (self.algorithm.as_deref().unwrap_or("md5"), given),
            None => (served_by.as_str(), &served_sum),
        };
        if self.algorithm.as_deref().is_some_and(|asked| asked != algorithm) {
            junos.netconf.warn(format!(
                "The image is checked with {algorithm}, which is the hash that its source has"
            ));
        }
        // Nothing is cleaned for an image that could not be checked.
        checksum_rpc(algorithm)?;
        if self.cleans {
            junos.netconf.timeout = Some(self.cleanup_wait);
            junos.netconf.rpc("<request-system-storage-cleanup/>").map_err(broke)?;
        }
        if !self.always_copies && self.has_sum(junos, package, algorithm, wanted)? {
            return Ok(());
        }
        files::put(path, package, None).map_err(broke)?;
        self.check_sum(junos, package, algorithm, wanted)
    }

    fn validate(&self, junos: &mut Junos, system: &System, package: &str) -> Result<()> {
        if self.method != Method::Plain
            && let Some(lack) = self.unmet_condition(junos, system).map_err(broke)?
        {
            return Err(failed(format!("Package validation failed: {lack}")));
        }
        let rpc = if self.method == Method::InService {
            "check-in-service-upgrade"
        } else {
            "request-package-validate"
        };
        let text = junos.netconf.raw(&format!("<{rpc}>{}</{rpc}>", element("package-name", package)?));
        let answer = text.and_then(|text| reply::parse(&text)).map_err(broke)?;
        if first(&answer, "error-message").is_some_and(|said| said.contains("syntax error")) {
            junos.netconf.warn("This device cannot validate a package");
            return Ok(());
        }
        reply::check(&answer).map_err(broke)?;
        if !has_succeeded(&answer) {
            return Err(failed(format!("Package validation failed: {}", output(&answer).trim())));
        }
        Ok(())
    }

    /// What keeps an upgrade from going on in service.
    fn unmet_condition(&self, junos: &mut Junos, system: &System) -> Result<Option<String>> {
        let [first_version, second] = ["version_RE0", "version_RE1"].map(|key| text_of(&system.facts, key));
        if self.method == Method::InService && (!is_set(&system.facts, "2RE") || first_version != second) {
            return Ok(Some("the two routing engines must run the same version".into()));
        }
        let config = junos.netconf.rpc(
            "<get-configuration database=\"committed\" inherit=\"inherit\" commit-scripts=\"apply\"><configuration>\
             <system><commit/></system><chassis><redundancy/></chassis>\
             <routing-options><nonstop-routing/></routing-options></configuration></get-configuration>",
        )?;
        let needed = [
            "chassis/redundancy/graceful-switchover",
            "system/commit/synchronize",
            "routing-options/nonstop-routing",
        ];
        if let Some(path) = needed.iter().find(|path| config.find(&format!("configuration/{path}")).is_none())
        {
            return Ok(Some(format!("'{}' is not configured", path.replace('/', " "))));
        }
        let state = junos.netconf.rpc("<get-routing-task-replication-state/>")?;
        if first(&state, "task-gres-state") != Some("Enabled")
            || first(&state, "task-re-mode") != Some("Master")
        {
            return Ok(Some("this is not a master routing engine with stateful replication".into()));
        }
        if self.method == Method::Nonstop {
            return Ok(None);
        }
        let backup = junos.netconf.rpc(
            "<request-shell-execute><routing-engine>backup</routing-engine>\
             <command>cli show system switchover</command></request-shell-execute>",
        )?;
        let is_ready = first(&backup, "switchover-state")
            .is_some_and(|state| state.eq_ignore_ascii_case("on"))
            || output(&backup).to_ascii_lowercase().contains("graceful switchover: on");
        Ok((!is_ready).then(|| "graceful switchover is not on at the backup routing engine".into()))
    }

    fn add(&self, junos: &mut Junos, package: &str, target: &Map) -> Result<()> {
        let rpc = match (self.method, self.is_vmhost) {
            (Method::Plain, false) => "request-package-add",
            (Method::Plain, true) => "request-vmhost-package-add",
            (Method::InService, false) => "request-package-in-service-upgrade",
            (Method::InService, true) => "request-vmhost-package-in-service-upgrade",
            (Method::Nonstop, _) => "request-package-nonstop-upgrade",
        };
        // A plain install has been validated in a step of its own, if at all.
        let skips_validation = !self.validates || rpc == "request-package-add";
        let mut arguments = map! { "no_validate" => skips_validation, "package_name" => package };
        arguments.extend(target.iter().chain(&self.arguments));
        let answer = junos.netconf.order("install", &request(rpc, "xml", arguments)?).map_err(broke)?;
        if has_succeeded(&answer) { Ok(()) } else { Err(failed(output(&answer).trim())) }
    }
}

/// The ids of a virtual chassis's members, with the master last.
fn members(system: &System) -> Vec<String> {
    let mut ids = Vec::new();
    for (engine, _) in system.facts.get("junos_info").and_then(Value::as_map).into_iter().flatten() {
        let engine = engine.to_string();
        let id = engine.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
        ids.extend(id.map(str::to_owned).filter(|id| !ids.contains(id)));
    }
    ids.sort_by_key(|id| Some(id.as_str()) == text_of(&system.facts, "vc_master"));
    ids
}

fn check_none_pending(junos: &mut Junos) -> Result<()> {
    let pending =
        if_allowed(&mut junos.netconf, "<request-package-checks-pending-install/>").map_err(broke)?;
    let pending = pending.unwrap_or_default();
    let said = output(&pending);
    if first(&pending, "package-result") == Some("1") && !said.trim().is_empty() {
        return Err(failed(said.trim()));
    }
    Ok(())
}

fn checksum_rpc(algorithm: &str) -> Result<&'static str> {
    match algorithm {
        "md5" => Ok("get-checksum-information"),
        "sha1" => Ok("get-sha1-checksum-information"),
        "sha256" => Ok("get-sha256-checksum-information"),
        _ => Err(Error::invocation(format!(
            "Junos has no {algorithm} checksum; give checksum, and a checksum_algorithm of md5, sha1 or sha256"
        ))),
    }
}

/// Each engine has a result of its own. Some releases give none, and tell of a failure only in words.
fn has_succeeded(answer: &Element) -> bool {
    let results = answer.descendants("package-result");
    if results.is_empty() {
        return !output(answer).contains("ERROR:");
    }
    results.iter().all(|result| result.text.trim() == "0")
}
