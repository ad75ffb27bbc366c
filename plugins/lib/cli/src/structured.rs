//! Output as rows, through TextFSM. Templates on the master need `needs(calls("cp.get_file_str"))`.

use proxyhost_sdk::prelude::*;

#[derive(Clone, Copy, Debug, Default)]
pub struct Parse<'a> {
    /// As the index names it, such as `cisco_ios`.
    pub platform: &'a str,
    pub command: &'a str,
    /// A `salt://` URL, or a file in the operator's folder. It takes the place of the index.
    pub template: Option<&'a str>,
    /// The `salt://` folder of an index. The host reads a local folder only from its own settings.
    pub path: Option<&'a str>,
}

fn is_served(path: &str) -> bool {
    path.starts_with("salt://")
}

fn fetch(url: &str) -> Result<String> {
    match salt::call("cp.get_file_str", Args::new([url]))? {
        Value::Str(text) => Ok(text),
        _ => Err(Error::execution(format!("Source file {url} not found"))),
    }
}

/// None if there is no template for the command.
pub fn structured(parse: &Parse<'_>, output: &str) -> Result<Option<Vec<Map>>> {
    let key = crate::settings::TEXTFSM_PATH;
    let own = key.read(&salt::opts("proxy").and_then(Value::into_map).unwrap_or_default())?;
    let setting = [own.map(Value::from), salt::opts(key.name()), salt::pillar(key.name())];
    let setting = setting.into_iter().flatten().find(Value::is_truthy).map(|path| path.to_string());
    let urls = match (parse.template, parse.path.or(setting.as_deref())) {
        (Some(url), _) if is_served(url) => vec![url.to_owned()],
        (Some(file), _) => return text::textfsm_file(file, output).map(Some),
        (None, Some(folder)) if is_served(folder) => {
            let url = |name: &str| format!("{}/{name}", folder.strip_suffix('/').unwrap_or(folder));
            let names = text::textfsm_index(&fetch(&url("index"))?, parse.platform, parse.command)?;
            names.iter().map(|name| url(name)).collect()
        }
        (None, folder) if folder != setting.as_deref() => {
            return Err(Error::invocation(
                "a local textfsm_path must be set in pillar or the config, not in a job",
            ));
        }
        (None, _) => return text::textfsm_lookup(parse.platform, parse.command, output),
    };
    let templates = urls.iter().map(|url| Ok((url, fetch(url)?))).collect::<Result<Vec<_>>>()?;
    text::textfsm_joined(&templates, output)
}
