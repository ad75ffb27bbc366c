//! Finds a platform among the bundled ones and the site's, and refuses a site's mistakes by name.

use proxyhost_sdk::prelude::*;

use crate::settings::{ALLOW_AUTO_CHANGE, CLI_PLATFORMS};
use crate::{Platform, matches};

const SETTING: &str = CLI_PLATFORMS.name();
/// Longer than any chain of `like` that has a purpose.
const MAX_LIKENESS: usize = 16;

pub(crate) fn only_fields(fields: &Map, known: &[&str]) -> Result<()> {
    match fields.keys().find(|key| !known.contains(&key.as_str().unwrap_or_default())) {
        Some(key) => Err(Error::invocation(format!("'{key}' is not a field; use {}", known.join(", ")))),
        None => Ok(()),
    }
}

/// Fails unless the pattern compiles.
pub(crate) fn pattern(text: &str) -> Result<()> {
    matches(text, "").map(drop)
}

/// The site's rows, by their names in lower case.
struct Site(Map);

impl Site {
    fn read(config: &Map) -> Result<Self> {
        let mut all = Map::new();
        for rows in [salt::opts(SETTING), salt::pillar(SETTING), CLI_PLATFORMS.read(config)?.map(Value::from)]
        {
            let rows = Option::<Map>::from_value(rows.into()).map_err(|error| error.context(SETTING))?;
            let rows = rows.unwrap_or_default().into_iter();
            all.merge(rows.map(|(name, row)| (plain_name(&name.to_string()), row)).collect(), false);
        }
        Ok(Self(all))
    }

    /// The site's own row of this name, once each of its fields is known to be sound.
    fn row(&self, name: &str) -> Result<Option<Map>> {
        let Some(row) = self.0.read::<Map>(name).map_err(|error| error.context(SETTING))? else {
            return Ok(None);
        };
        let mut fields = row.clone();
        fields.remove("like");
        let checked = row.read::<String>("like").and_then(|_| Platform::read(name, fields)?.check_fields());
        checked.map_err(|error| blame(name, error))?;
        Ok(Some(row))
    }

    /// A platform's fields, on top of those of the one that it is `like`. `heirs` led here.
    fn fields(&self, name: &str, heirs: &mut Vec<String>) -> Result<Map> {
        let bare = without_transport(name);
        let own = self.row(name)?;
        let mut fields = match (platforms::terminal(name), bare, &own) {
            (Some(fields), ..) => fields,
            (None, Some(bare), _) if self.0.contains(bare) || platforms::terminal(bare).is_some() => {
                map! { "like" => bare }
            }
            (None, _, Some(_)) => map! { "like" => "generic" },
            (None, _, None) => return Err(unknown(name, heirs.last())),
        };
        fields.extend(own.unwrap_or_default());
        heirs.push(name.to_owned());
        let like = fields.remove("like").map(|like| plain_name(&like.to_string()));
        let mut whole = match like {
            None => Map::new(),
            Some(like) if heirs.contains(&like) || heirs.len() == MAX_LIKENESS => {
                let problem = format!("'like' goes round in a circle: {}, {like}", heirs.join(", "));
                return Err(blame(name, Error::invocation(problem)));
            }
            Some(like) => self.fields(&like, heirs)?,
        };
        whole.extend(fields);
        Ok(whole)
    }

    fn platform(&self, name: &str, config: &Map) -> Result<Platform> {
        let fields = self.fields(name, &mut Vec::new())?;
        let mut platform = Platform::read(name, fields).map_err(|error| blame(name, error))?;
        let row = without_transport(name).filter(|_| !self.0.contains(name)).unwrap_or(name);
        platform.check_whole().map_err(|error| blame(row, error))?;
        let by_default = platform.allow_auto_change && !bool::from_value(salt::opts("test").into())?;
        platform.allow_auto_change = ALLOW_AUTO_CHANGE.read(config)?.unwrap_or(by_default);
        platform.fill_in_username(config)?;
        Ok(platform)
    }
}

fn without_transport(name: &str) -> Option<&str> {
    name.strip_suffix("_telnet").or(name.strip_suffix("_ssh"))
}

fn plain_name(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

fn blame(name: &str, error: Error) -> Error {
    error.context(format!("{SETTING}:{name}"))
}

fn unknown(name: &str, heir: Option<&String>) -> Error {
    let start = &name[..name.floor_char_boundary(3)];
    let mut similar = platforms::names();
    similar.retain(|known| !start.is_empty() && known.starts_with(start));
    let choice =
        if similar.is_empty() { "one of netmiko's device types".to_owned() } else { similar.join(", ") };
    let remedy = format!("use {choice}, or describe it under {SETTING}");
    match heir {
        Some(heir) => {
            blame(heir, Error::invocation(format!("like: there is no platform '{name}': {remedy}")))
        }
        None => Error::invocation(format!("Unsupported 'device_type' '{name}': {remedy}")),
    }
}

impl Platform {
    /// The platform of this name, changed or added by `cli_platforms` in the config, pillar or `proxy` settings.
    /// It needs no device.
    pub fn find(name: &str, config: &Map) -> Result<Self> {
        let name = plain_name(name);
        if name.ends_with("_serial") {
            return Err(Error::invocation(format!(
                "Unsupported 'device_type' '{name}': there are no serial lines; reach the console through a \
                 terminal server, by SSH or telnet"
            )));
        }
        let site = Site::read(config)?;
        let mut platform = site.platform(&name, config)?;
        for (prompt, other) in std::mem::take(&mut platform.dialects) {
            let other = site.platform(&plain_name(&other.to_string()), config);
            let other = other.map_err(|error| blame(&name, error.context("dialects")))?;
            platform.variants.push((prompt.to_string(), Self { name: name.clone(), ..other }));
        }
        Ok(platform)
    }
}
