//! The command lines of each package manager, and how to read what they print.

use std::cmp::Ordering;

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::ssh::Output;

use crate::{Unix, checked, operand};

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Apt,
    /// dnf or yum, by name.
    Yum(&'static str),
    Zypper,
    Apk,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Install,
    Remove,
    Purge,
    Upgrade,
    DistUpgrade,
}

/// Pattern-Only keeps apt from reading a name that it does not know as a regular expression.
const APT_GET: &str = "DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1 apt-get -q -y \
    -o APT::Cmd::Pattern-Only=true -o DPkg::Lock::Timeout=60 -o DPkg::Options::=--force-confold \
    -o DPkg::Options::=--force-confdef";
const ZYPPER: &str = "zypper --non-interactive --no-refresh";

impl Manager {
    /// The system's own manager comes first: Debian packages dnf, and Fedora packages apt.
    pub fn detect(device: &Unix) -> Result<Self> {
        const DETECT: &str = "case $(cat /etc/os-release 2>/dev/null) in *suse*) own=zypper;; *fedora*|*rhel*) own='dnf yum';; esac; \
            for tool in $own apt-get dnf yum zypper apk; do command -v $tool >/dev/null && echo $tool && break; done; :";
        match device.ask(DETECT)?.trim_ascii() {
            "apt-get" => Ok(Self::Apt),
            "dnf" => Ok(Self::Yum("dnf")),
            "yum" => Ok(Self::Yum("yum")),
            "zypper" => Ok(Self::Zypper),
            "apk" => Ok(Self::Apk),
            _ => Err(Error::execution("the device has none of apt-get, dnf, yum, zypper and apk")),
        }
    }

    /// Some managers report news, such as waiting updates or a needed reboot, with a status other than 0.
    pub fn run(self, device: &Unix, script: &str) -> Result<Output> {
        let mut output = device.tool(script)?;
        if matches!((self, output.retcode), (Self::Yum(_), 100) | (Self::Zypper, 100..=103 | 106)) {
            output.retcode = 0;
        }
        Ok(output)
    }

    fn read(self, device: &Unix, script: &str) -> Result<String> {
        checked(self.run(device, script)?)
    }

    /// Name to version. Several versions of one package are joined by commas.
    pub fn installed(self, device: &Unix) -> Result<Map> {
        self.list(device, &["installed", "triggers-pending", "triggers-awaited"])
    }

    /// The same for packages that are not whole, or have left their configuration behind. Only dpkg keeps those.
    pub fn remains(self, device: &Unix) -> Result<Map> {
        if self != Self::Apt {
            return Ok(Map::new());
        }
        self.list(device, &["config-files", "half-installed", "unpacked", "half-configured"])
    }

    /// How one version sorts against another.
    pub fn compare(self, device: &Unix, a: &str, b: &str) -> Result<Ordering> {
        let script = match self {
            Self::Yum(_) | Self::Zypper => return Ok(super::rpm::compare(a, b)),
            Self::Apt => {
                r#"for test in lt:'<' eq:= gt:'>'; do dpkg --compare-versions "$a" ${test%:*} "$b" && echo "${test#*:}" && exit; done"#
            }
            Self::Apk => r#"apk version -t "$a" "$b""#,
        };
        match self.read(device, &format!("a={}; b={}; {script}", operand(a)?, operand(b)?))?.trim_ascii() {
            "<" => Ok(Ordering::Less),
            "=" => Ok(Ordering::Equal),
            ">" => Ok(Ordering::Greater),
            _ => Err(Error::execution(format!("cannot compare the versions {a} and {b}"))),
        }
    }

    /// `statuses` are dpkg's.
    fn list(self, device: &Unix, statuses: &[&str]) -> Result<Map> {
        let output = self.read(device, match self {
            Self::Apt => r"dpkg --print-architecture && dpkg-query -W -f '${Status} ${Package} ${Version} ${Architecture}\n'",
            Self::Yum(_) | Self::Zypper => r"rpm -qa --qf '%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n'",
            Self::Apk => "apk info -v",
        })?;
        let native = output.lines().next().unwrap_or_default();
        let mut packages = Map::new();
        for words in rows(&output) {
            let (name, version) = match (self, &words[..]) {
                (Self::Apt, &[_, _, status, name, version, arch]) if statuses.contains(&status) => (
                    if arch == native || arch == "all" { name.into() } else { format!("{name}:{arch}") },
                    version,
                ),
                (Self::Yum(_) | Self::Zypper, &[name, version]) if name != "gpg-pubkey" => {
                    (name.into(), version.trim_start_matches("0:"))
                }
                (Self::Apk, &[word]) if let Some((name, version)) = apk_split(word) => (name.into(), version),
                _ => continue,
            };
            let slot = packages.slot(name);
            *slot = if slot.is_nil() { version.into() } else { format!("{slot},{version}").into() };
        }
        Ok(packages)
    }

    /// Name to the version that an upgrade would bring.
    pub fn upgrades(self, device: &Unix) -> Result<Map> {
        let output = self.read(
            device,
            &match self {
                Self::Apt => format!("{APT_GET} --just-print dist-upgrade"),
                Self::Yum(tool) => format!("{tool} -q check-update"),
                Self::Zypper => format!("{ZYPPER} -q list-updates"),
                Self::Apk => "apk version -l '<'".into(),
            },
        )?;
        if let Self::Yum(_) = self {
            return Ok(yum_table(&output));
        }
        let upgrade = |words: Vec<&str>| match (self, &words[..]) {
            (Self::Apt, &["Inst", name, ..]) => {
                Some((name.to_owned(), words.iter().find_map(|word| word.strip_prefix('('))?.to_owned()))
            }
            (Self::Zypper, &["v", .., name, "|", _, "|", version, "|", _]) => {
                Some((name.into(), version.into()))
            }
            (Self::Apk, &[installed, "<", version, ..]) => {
                Some((apk_split(installed)?.0.into(), version.into()))
            }
            _ => None,
        };
        Ok(rows(&output).filter_map(upgrade).collect())
    }

    /// The version that installing a package would bring. `name` is quoted.
    pub fn candidate(self, device: &Unix, name: &str) -> Result<Option<String>> {
        // An unknown name is a failure to some of them.
        let output = self.run(
            device,
            &match self {
                Self::Apt => format!("apt-cache -q -o APT::Cmd::Pattern-Only=true policy {name}"),
                Self::Yum(tool) => format!("{tool} -q list available {name}"),
                Self::Zypper => format!("{ZYPPER} -q info {name}"),
                Self::Apk => format!("apk search --exact {name}"),
            },
        )?;
        if let Self::Yum(_) = self {
            return Ok(yum_table(&output.stdout).values().next_back().map(Value::to_string));
        }
        Ok(rows(&output.stdout).find_map(|words| match (self, &words[..]) {
            (Self::Apt, &["Candidate:", version]) if version != "(none)" => Some(version.into()),
            (Self::Zypper, &["Version", ":", version]) => Some(version.into()),
            (Self::Apk, &[word]) => Some(apk_split(word)?.1.into()),
            _ => None,
        }))
    }

    /// For apt, each source and whether it had news, as Salt reports it; else true.
    pub fn refresh(self, device: &Unix) -> Result<Value> {
        let output = self.read(
            device,
            &match self {
                Self::Apt => "apt-get -q update".into(),
                Self::Yum(tool) => format!("{tool} -q clean expire-cache && {tool} -q -y makecache"),
                Self::Zypper => "zypper --non-interactive refresh".into(),
                Self::Apk => "apk update".into(),
            },
        )?;
        let source = |line: &str| {
            let (verdict, source) = line.split_once(' ')?;
            let news = match verdict.split(':').next()? {
                "Get" => Value::from(true),
                "Ign" | "Err" => false.into(),
                "Hit" => Value::Nil,
                _ => return None,
            };
            Some((source.split(" [").next()?.to_owned(), news))
        };
        Ok(if self == Self::Apt {
            output.lines().filter_map(source).collect::<Map>().into()
        } else {
            true.into()
        })
    }

    /// How a version is asked for.
    pub fn pinned(self, name: &str, version: &str) -> String {
        [name, if matches!(self, Self::Yum(_)) { "-" } else { "=" }, version].concat()
    }

    /// `repo` and `targets` are quoted.
    pub fn command(self, action: Action, repo: Option<String>, targets: &[String]) -> Result<String> {
        use Action::{DistUpgrade, Install, Purge, Remove, Upgrade};
        let verb = match (self, action) {
            (Self::Apt, Install) => "install --allow-downgrades",
            (Self::Apt, Purge) => "purge",
            (Self::Apt, DistUpgrade) => "dist-upgrade",
            (Self::Zypper, Install) => "install --auto-agree-with-licenses --oldpackage",
            (Self::Zypper, Upgrade) => "update --auto-agree-with-licenses",
            (Self::Zypper, DistUpgrade) => "dist-upgrade --auto-agree-with-licenses",
            (Self::Apk, Install) => "add --upgrade",
            (Self::Apk, Remove) => "del",
            (Self::Apk, Purge) => "del --purge",
            (_, Install) => "install",
            (_, Remove | Purge) => "remove",
            (_, Upgrade | DistUpgrade) => "upgrade",
        };
        let repo = match (self, repo) {
            (_, None) => String::new(),
            (Self::Apt, Some(repo)) => format!("-t {repo}"),
            (Self::Yum(_), Some(repo)) => format!("'--disablerepo=*' --enablerepo={repo}"),
            (Self::Zypper, Some(repo)) => format!("--from {repo}"),
            (Self::Apk, Some(_)) => return Err(Error::invocation("apk has no fromrepo")),
        };
        let tool = match self {
            Self::Apt => APT_GET.into(),
            Self::Yum(tool) => format!("{tool} -y"),
            Self::Zypper => ZYPPER.into(),
            Self::Apk => "apk".into(),
        };
        Ok(format!("{tool} {verb} {repo} {}", targets.join(" ")))
    }
}

fn rows(output: &str) -> impl Iterator<Item = Vec<&str>> {
    output.lines().map(|line| line.split_ascii_whitespace().collect())
}

/// Rows of `name.arch version repository`, which yum breaks across lines when they are long.
fn yum_table(output: &str) -> Map {
    let table = output.split("Obsoleting").next().unwrap_or_default();
    let words: Vec<_> = table.split_ascii_whitespace().collect();
    let is_version = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('-');
    let pairs = words.windows(2).filter(|pair| is_version(pair[1]));
    pairs.filter_map(|pair| Some((pair[0].rsplit_once('.')?.0, pair[1]))).collect()
}

/// `name-1.2-r3`.
fn apk_split(word: &str) -> Option<(&str, &str)> {
    let name = word.rsplitn(3, '-').nth(2)?;
    Some((name, &word[name.len() + 1..]))
}
