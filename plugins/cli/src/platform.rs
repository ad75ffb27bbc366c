//! What tells one vendor's command line from another's.

use proxyhost_sdk::prelude::*;

const SETTING: &str = "cli_platforms";
const MAX_LIKENESS: usize = 8;

/// A row of data. docs/netmiko.md describes each field; an empty one means that there is no such thing.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub name: String,
    pub prompt: String,
    pub context: String,
    pub pager: String,
    pub setup: Vec<String>,
    pub enable: String,
    pub enable_at_login: bool,
    pub disable: String,
    pub config_enter: String,
    pub config_exit: String,
    pub config_prompt: String,
    pub stay_in_config: bool,
    pub quote_help: bool,
    pub errors: String,
    pub notices: String,
    /// Patterns of questions, and their answers.
    pub answers: Map,
    pub commit: String,
    pub commit_errors: String,
    pub abort: Vec<String>,
    pub save: String,
    pub textfsm: Vec<String>,
}

fn bundled(name: &str) -> Option<Map> {
    Some(match name {
        "generic" => map! {
            "prompt" => r"[>#$%\]] ?\Z",
            "pager" => r"(?i)^\s*(?:<?-+ ?\(?more\b[^\n]{0,40}?-+>?)\s*\Z",
            "enable_at_login" => true,
        },
        "cisco_ios" => map! {
            "like" => "generic",
            "prompt" => r"^[^\s#>][^#>]{0,120}[>#] ?\Z",
            "setup" => list!["terminal width 511", "terminal length 0"],
            "enable" => "enable",
            "disable" => "disable",
            "config_enter" => "configure terminal",
            "config_exit" => "end",
            "config_prompt" => r"\)\s?#",
            "quote_help" => true,
            "errors" => r"(?im)^ *(?:%|error:|command rejected|command authorization failed|bad mask|invalid |syntax error).*",
            "notices" => concat!(
                r"(?i)^ *%+ ?(?:\w+-(?:\w+-)?\d-\w+:|warning|note\b|info|applying|generating|the key modulus",
                r"|the name for the keys|you already have|they will be replaced|portfast has been|enter )",
                r"|creating vlan|removed due to"
            ),
            "answers" => map! { r"\[confirm\]\s*\Z" => "", r"Destination filename \[.*\]\?\s*\Z" => "" },
            "save" => "write mem",
            "textfsm" => "cisco_ios",
        },
        "cisco_xe" => map! { "like" => "cisco_ios", "textfsm" => list!["cisco_xe", "cisco_ios"] },
        "cisco_xr" => map! {
            "like" => "cisco_ios",
            "stay_in_config" => true,
            "answers" => map! {
                r"commit them before exiting.*:\s*\Z" => "no",
                r"proceed with this commit anyway.*:\s*\Z" => "no",
            },
            "commit" => "commit",
            "commit_errors" => "Failed to|One or more commits have occurred",
            "notices" => r"(?i)^ *%+ ?(?:warning|no modifications to commit)",
            "abort" => "abort",
            "save" => "",
            "textfsm" => "cisco_xr",
        },
        "cisco_nxos" => map! {
            "like" => "cisco_ios",
            "save" => "copy running-config startup-config",
            "textfsm" => "cisco_nxos",
        },
        "cisco_asa" => {
            map! { "like" => "cisco_ios", "setup" => "terminal pager 0", "textfsm" => "cisco_asa" }
        }
        "arista_eos" => map! { "like" => "cisco_ios", "textfsm" => "arista_eos" },
        "frr" => map! { "like" => "cisco_ios", "setup" => "terminal length 0", "save" => "write memory" },
        "juniper_junos" => map! {
            "like" => "generic",
            "prompt" => r"^[^\s#>]{1,120}[>#] ?\Z",
            "context" => r"^(?:\{(?:master|backup|line|primary|secondary).*\}|\[edit.*\])+\s*\Z",
            "setup" => list!["set cli screen-width 511", "set cli complete-on-space off", "set cli screen-length 0"],
            "config_enter" => "configure",
            "config_exit" => "exit configuration-mode",
            "config_prompt" => r"# ?\Z",
            "errors" => r"(?im)^ *(?:error:|syntax error|unknown command|missing argument|invalid |'.*' is ambiguous).*",
            "answers" => map! { r"Exit with uncommitted changes\?.*\)\s*\Z" => "yes" },
            "commit" => "commit",
            "commit_errors" => r"\A(?![\s\S]*(?:commit complete|configuration check succeeds))",
            "abort" => list!["top", "rollback 0"],
            "textfsm" => "juniper_junos",
        },
        "juniper" => map! { "like" => "juniper_junos" },
        "linux" => map! {
            "like" => "generic",
            "prompt" => r"(?:\A|[^#$])[$#] ?\Z",
            "enable" => "sudo -s",
            "enable_at_login" => false,
            "disable" => "exit",
            "config_exit" => "exit",
            "config_prompt" => r"# ?\Z",
            "errors" => r"(?m)^.*: (?:command )?not found$",
            "textfsm" => "linux",
        },
        _ => return None,
    })
}

/// A platform's row, on top of the one that it is `like`.
fn row(name: &str, custom: &Map, depth: usize) -> Result<Map> {
    let bare = name.strip_suffix("_telnet").or(name.strip_suffix("_ssh"));
    let own: Option<Map> = custom.read(name).map_err(|error| error.context(SETTING))?;
    let mut fields = match (bundled(name), bare, &own) {
        (Some(fields), ..) => fields,
        (None, Some(bare), _) if own.is_none() || bundled(bare).is_some() => map! { "like" => bare },
        (None, _, Some(_)) => map! { "like" => "generic" },
        (None, _, None) => {
            return Err(Error::invocation(format!(
                "Unsupported 'device_type' '{name}': use arista_eos, cisco_asa, cisco_ios, cisco_nxos, cisco_xe, \
                 cisco_xr, frr, generic, juniper_junos or linux, or describe it under {SETTING}"
            )));
        }
    };
    fields.extend(own.unwrap_or_default());
    let mut whole = match fields.remove("like") {
        None => Map::new(),
        Some(_) if depth == MAX_LIKENESS => {
            return Err(Error::invocation(format!("{SETTING}:{name}: 'like' goes round in a circle")));
        }
        Some(like) => row(&like.to_string(), custom, depth + 1)?,
    };
    whole.extend(fields);
    Ok(whole)
}

impl Platform {
    /// The platform of this name, changed or added by `cli_platforms` in the config, pillar or `proxy` settings.
    pub fn find(name: &str, config: &Map) -> Result<Self> {
        let name = name.trim().to_ascii_lowercase();
        let mut custom = Map::new();
        for rows in [salt::opts(SETTING), salt::pillar(SETTING), config.get(SETTING).cloned()] {
            let rows = Option::<Map>::from_value(rows.into()).map_err(|error| error.context(SETTING))?;
            custom.merge(rows.unwrap_or_default(), false);
        }
        let fields = row(&name, &custom, 0)?;
        Self::read(name.clone(), fields).map_err(|error| error.context(format!("{SETTING}:{name}")))
    }

    fn read(name: String, mut fields: Map) -> Result<Self> {
        macro_rules! read {
            ($($field:ident)*) => {{
                let known = [$(stringify!($field)),*];
                if let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str().unwrap_or_default())) {
                    return Err(Error::invocation(format!("'{key}' is not a field; use like, {}", known.join(", "))));
                }
                Self { name, $($field: fields.take::<Option<_>>(stringify!($field))?.unwrap_or_default()),* }
            }};
        }
        Ok(read! {
            prompt context pager setup enable enable_at_login disable config_enter config_exit config_prompt
            stay_in_config quote_help errors notices answers commit commit_errors abort save textfsm
        })
    }

    /// Whether this output holds a complaint.
    pub fn rejects(&self, output: &str) -> Result<bool> {
        if self.errors.is_empty() || output.is_empty() {
            return Ok(false);
        }
        for found in text::find_all(&self.errors, output)? {
            if !matches(&self.notices, &found[0])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An empty pattern matches nothing.
pub(crate) fn matches(pattern: &str, text: &str) -> Result<bool> {
    Ok(!pattern.is_empty() && text::is_match(pattern, text)?)
}
