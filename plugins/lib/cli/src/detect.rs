//! Finds out which platform a device is, by asking it.

use proxyhost_sdk::prelude::*;

use crate::catalog::{only_fields, pattern};
use crate::settings::of_host::ENCODING;
use crate::{Cli, Platform, matches};

/// The key in `__context__` for the platform that was found, so that a new instance does not ask again.
const FOUND: &str = "detected_platform";
/// Until the platform is known, an answer may end at a prompt or a pager that looks like none.
const SILENCE: Duration = Duration::from_secs(6);

#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// Empty for what the device showed at the login.
    command: String,
    /// Each platform, and a pattern for its answer.
    finds: Vec<(String, String)>,
}

impl FromValue for Probe {
    fn from_value(value: Value) -> Result<Self> {
        let mut fields = Map::from_value(value)?;
        only_fields(&fields, &["send", "finds"])?;
        let finds = fields.take::<Map>("finds")?.into_iter();
        let finds =
            finds.map(|(name, sign)| Ok((name.to_string(), format!("(?i){}", String::from_value(sign)?))));
        Ok(Self { command: fields.read("send")?.unwrap_or_default(), finds: finds.collect::<Result<_>>()? })
    }
}

impl Probe {
    pub fn check_patterns(&self) -> Result<()> {
        self.finds.iter().try_for_each(|(name, sign)| pattern(sign).map_err(|error| error.context(name)))
    }
}

impl Cli {
    /// As [`Cli::open`], for the `device_type` of netmiko's settings, which may be one that has to be detected.
    pub fn open_device_type(name: &str, config: &Map) -> Result<Self> {
        let find = |name: &str| {
            let mut platform = Platform::find(name, config)?;
            platform.set_encoding(ENCODING.read(config)?);
            Ok::<_, Error>(platform)
        };
        let platform = find(name)?;
        if platform.detect.is_empty() {
            return Self::open(platform);
        }
        if let Some(Value::Str(found)) = salt::context(FOUND) {
            return Self::open(find(&found)?);
        }
        let mut asking = Self::open(platform)?;
        let found = asking.detect();
        // The platform has a login of its own.
        asking.close();
        let found = found?;
        log::info(format!("detected the device_type {found}"));
        salt::set_context(FOUND, found.as_str())?;
        Self::open(find(&found)?)
    }

    fn detect(&mut self) -> Result<String> {
        // The host puts the greeting before the first echo.
        let greeting = self.line("").quiet(SILENCE).send()?.echo;
        for probe in &self.platform.detect {
            let mut answer = greeting.clone();
            if !probe.command.is_empty() {
                answer = self.line(&probe.command).quiet(SILENCE).send()?.output;
                if self.check_opening(&probe.command, &answer).is_err() {
                    continue;
                }
            }
            for (name, sign) in &probe.finds {
                if matches(sign, &answer)? {
                    return Ok(name.clone());
                }
            }
        }
        Err(Error::execution(
            "the device's answers are those of no platform that can be detected; set device_type",
        ))
    }
}
