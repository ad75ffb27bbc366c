//! The YAML script of `proxyhost plugin test`.

use anyhow::{Context, Result, bail, ensure};
use proxyhost_types::{Args, FromValue, Kind, Map, Value};

pub struct Script {
    pub id: String,
    pub proxy: Map,
    pub pillar: Map,
    pub grains: Map,
    /// The text of each `salt://` file, by its path.
    pub files: Map,
    pub init: Step,
    pub steps: Vec<Step>,
    pub shutdown: Step,
}

/// One call of the plugin, with the device's part in it.
pub struct Step {
    pub call: String,
    pub kind: Kind,
    pub args: Args,
    pub device: Vec<Exchange>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Succeeds,
    Returns(Value),
    /// With an error that holds this text.
    Fails(String),
}

pub struct Exchange {
    /// `exec`, `http`, `salt`, `datagram`, `netconf`, `snmp`, `write` or `reply`.
    pub kind: &'static str,
    /// What the plugin is to send; for `reply`, what the device says unasked.
    pub text: String,
    pub fields: Map,
}

impl Script {
    pub fn read(value: Value) -> Result<Self> {
        let mut map =
            fields(value, &["id", "proxy", "pillar", "grains", "files", "init", "steps", "shutdown"])?;
        let mut hook = |name: &str| {
            let mut step = match map.take(name)? {
                Value::Nil => Map::new(),
                given => fields(given, &["device", "fails"]).context(name.to_owned())?,
            };
            step.insert("call", name);
            Step::read(step.into()).context(name.to_owned())
        };
        let (init, shutdown) = (hook("init")?, hook("shutdown")?);
        let steps = numbered(map.take("steps")?, "step", Step::read)?;
        let init_fails = matches!(init.outcome, Outcome::Fails(_));
        ensure!(steps.is_empty() == init_fails, "a script has either steps, or an init that fails");
        Ok(Self {
            id: map.read("id")?.unwrap_or_else(|| "device".to_owned()),
            proxy: map.read("proxy")?.unwrap_or_default(),
            pillar: map.read("pillar")?.unwrap_or_default(),
            grains: map.read("grains")?.unwrap_or_default(),
            files: map.read("files")?.unwrap_or_default(),
            init,
            steps,
            shutdown,
        })
    }
}

impl Step {
    fn read(value: Value) -> Result<Self> {
        let mut map = fields(value, &["call", "kind", "args", "kwargs", "device", "returns", "fails"])?;
        Ok(Self {
            call: map.take("call")?,
            kind: map.read::<String>("kind")?.as_deref().map(Kind::from).unwrap_or_default(),
            args: Args { positional: map.take("args")?, keywords: map.read("kwargs")?.unwrap_or_default() },
            device: numbered(map.take("device")?, "exchange", Exchange::read)?,
            outcome: match (map.remove("returns"), map.take("fails")?) {
                (None, None) => Outcome::Succeeds,
                (Some(value), None) => Outcome::Returns(value),
                (None, Some(text)) => Outcome::Fails(text),
                (Some(_), Some(_)) => bail!("it has both 'returns' and 'fails'"),
            },
        })
    }
}

impl Exchange {
    fn read(value: Value) -> Result<Self> {
        const KINDS: [&[&str]; 9] = [
            &["exec", "stdin", "stdout", "stderr", "retcode", "error"],
            &["http", "query", "body", "status", "headers", "reply", "error"],
            &["salt", "args", "kwargs", "returns", "error"],
            &["datagram", "error"],
            &["netconf", "reply", "error"],
            &["snmp", "reply", "error"],
            &["line", "reply", "error"],
            &["write", "reply", "error"],
            &["reply"],
        ];
        let Some(keys) = KINDS.into_iter().find(|keys| value.get(keys[0]).is_some()) else {
            bail!("it needs one of: {}", KINDS.map(|keys| keys[0]).join(", "));
        };
        let mut fields = fields(value, keys)?;
        let text: String = fields.take(keys[0])?;
        Ok(match keys[0] {
            "line" => Self { kind: "write", text: text + "\n", fields },
            kind => Self { kind, text, fields },
        })
    }
}

/// A misspelt key would otherwise make a test that checks nothing.
fn fields(value: Value, known: &[&str]) -> Result<Map> {
    let map = Map::from_value(value).map_err(|error| anyhow::anyhow!("it {error}"))?;
    if let Some(key) = map.keys().find(|key| !key.as_str().is_some_and(|key| known.contains(&key))) {
        bail!("unknown key '{key}'; known here: {}", known.join(", "));
    }
    Ok(map)
}

fn numbered<T>(items: Vec<Value>, what: &str, read: fn(Value) -> Result<T>) -> Result<Vec<T>> {
    let read = |(item, number)| read(item).with_context(|| format!("{what} {number}"));
    items.into_iter().zip(1..).map(read).collect()
}
