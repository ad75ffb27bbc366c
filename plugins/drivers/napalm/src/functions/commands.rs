//! `net.cli`, and the TextFSM options that turn its output into rows.

use netconfig::bytes::faithful;
use proxyhost_getters::Device;
use proxyhost_sdk::prelude::*;

use super::call::fetch;
use crate::{Napalm, reply};

/// Whether a command is a `show` that leads to no other, and writes no file.
pub(super) fn only_shows(command: &str) -> bool {
    const FILTERS: [&str; 10] =
        ["include", "exclude", "begin", "section", "count", "match", "except", "json", "display", "no-more"];
    let is_short_for = |part: &str, words: &[&str]| {
        let word = part.split_whitespace().next().unwrap_or_default();
        !word.is_empty() && words.iter().any(|whole| whole.starts_with(word))
    };
    let mut parts = command.split('|');
    !command.contains([';', '>', '\n'])
        && parts
            .next()
            .is_some_and(|first| first.trim_start().starts_with("sh") && is_short_for(first, &["show"]))
        && parts.all(|filter| is_short_for(filter, &FILTERS))
}

/// The output of each command. `encoding` is `text` or `json`.
pub(super) fn run(device: &mut Napalm, commands: &[String], encoding: Option<String>) -> Result<Map> {
    let as_json = match encoding.as_deref() {
        None | Some("text") => false,
        Some("json") => true,
        Some(other) => return Err(Error::invocation(format!("{other} is not a supported encoding"))),
    };
    device.with(|link| {
        let mut outputs = Map::new();
        for command in commands {
            outputs.insert(
                command,
                if as_json { link.json(command)? } else { faithful(link.text(command)?.into()) },
            );
        }
        Ok(outputs)
    })
}

/// A setting in the config, or else in pillar.
pub(super) fn site_setting(name: &str) -> Option<Value> {
    [salt::opts, salt::pillar].into_iter().find_map(|read| read(name).filter(|value| !value.is_nil()))
}

/// How the output of one call is parsed.
struct Parser<'a> {
    driver: &'a str,
    kwargs: &'a Map,
}

impl Parser<'_> {
    /// A keyword, or else the same setting in the config or in pillar.
    fn option(&self, key: &str, setting: &str) -> Option<Value> {
        let given = self.kwargs.get(key).filter(|value| value.is_truthy()).cloned();
        given.or_else(|| site_setting(setting)).filter(Value::is_truthy)
    }

    fn text_option(&self, key: &str, setting: &str) -> Option<String> {
        self.option(key, setting).map(|value| value.to_string())
    }

    /// A file's URL, in the environment that was asked for.
    fn in_saltenv(&self, url: &str) -> String {
        match self.kwargs.get("saltenv").filter(|name| name.is_truthy()) {
            Some(name) if url.starts_with("salt://") && !url.contains('?') => format!("{url}?saltenv={name}"),
            _ => url.to_owned(),
        }
    }

    fn template_for(&self, command: &str) -> Option<String> {
        let templates = self.option("textfsm_template_dict", "napalm_cli_textfsm_template_dict");
        let template =
            templates.as_ref().and_then(|all| all.get(command)).or(self.kwargs.get("textfsm_template"));
        template
            .filter(|template| template.is_truthy())
            .map(|template| self.in_saltenv(&template.to_string()))
    }

    /// `None` if there is no template for the command.
    fn rows(&self, command: &str, output: &str) -> Result<Option<Vec<Map>>> {
        if let Some(template) = self.template_for(command) {
            return cli::structured(&cli::Parse { template: Some(&template), ..Default::default() }, output);
        }
        let grain = self.text_option("platform_grain_name", "textfsm_platform_grain");
        let named = grain.and_then(|grain| salt::grains(&grain)).map(|name| name.to_string());
        let usual = match self.driver {
            "eos" => "arista_eos",
            "ios" => "cisco_ios",
            "iosxr" => "cisco_xr",
            "junos" => "juniper_junos",
            "nxos" | "nxos_ssh" => "cisco_nxos",
            other => other,
        };
        // Salt looks an index up by the `os` grain, while ntc-templates has netmiko's names.
        match self.by_index(named.as_deref().unwrap_or(self.driver), command, output) {
            Ok(Some(rows)) => Ok(Some(rows)),
            _ => self.by_index(usual, command, output),
        }
    }

    fn by_index(&self, platform: &str, command: &str, output: &str) -> Result<Option<Vec<Map>>> {
        let path = self.text_option("textfsm_path", "textfsm_path");
        let name = self.text_option("index_file", "textfsm_index_file").filter(|name| name != "index");
        let column = self.text_option("platform_column_name", "textfsm_platform_column_name");
        let column = column.filter(|column| column != "Platform");
        let Some(folder) = path.as_deref().filter(|path| path.starts_with("salt://")) else {
            if name.is_some() || column.is_some() {
                return Err(Error::invocation(
                    "index_file and platform_column_name need a salt:// textfsm_path",
                ));
            }
            return cli::structured(
                &cli::Parse { platform, command, path: path.as_deref(), template: None },
                output,
            );
        };
        let read = |name: &str| {
            String::from_value(fetch(&self.in_saltenv(&format!("{}/{name}", folder.trim_end_matches('/'))))?)
        };
        let mut index = read(name.as_deref().unwrap_or("index"))?;
        if let Some(column) = column {
            index = with_platform_in(&index, &column);
        }
        let names = text::textfsm_index(&index, platform, command)?;
        let templates = names.iter().map(|name| Ok((name, read(name)?))).collect::<Result<Vec<_>>>()?;
        text::textfsm_joined(&templates, output)
    }

    /// An output that gives no rows stays as it is, and the comment says why.
    fn parse_all(&self, mut outputs: Map) -> Map {
        let mut comments = Vec::new();
        for (command, output) in outputs.clone() {
            match self.rows(&command.to_string(), &output.to_string()) {
                Ok(Some(rows)) if rows.is_empty() => comments.push(format!(
                    "Processing \"{command}\" didn't fail, but didn't return anything either. Dumping raw."
                )),
                Ok(Some(rows)) => _ = outputs.insert(command, rows),
                Ok(None) => comments.push(format!("Unable to process the output from {command}.")),
                Err(error) => comments.push(format!("Unable to process the output from {command}: {error}")),
            }
        }
        map! { "out" => outputs, "result" => true, "comment" => comments.join("\n") }
    }
}

/// An index whose heading calls this column `Platform`.
fn with_platform_in(index: &str, column: &str) -> String {
    let mut lines: Vec<_> = index.lines().map(str::to_owned).collect();
    if let Some(heading) = lines.iter_mut().find(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let renamed = heading.split(',').map(|title| match title.trim() {
            title if title == column => "Platform",
            "Platform" => "Other",
            title => title,
        });
        *heading = renamed.collect::<Vec<_>>().join(", ");
    }
    lines.join("\n")
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use vendor_api::job::{pop, refuse_rest, refuse_sanitized};

    use super::*;

    /// Run commands, and give the output of each.
    ///
    /// With `textfsm_parse=True`, each output becomes rows: by `textfsm_template`, `textfsm_template_dict`, or
    /// the index in `textfsm_path`.
    ///
    /// ```text
    /// salt sw1 net.cli 'show version' 'show clock'
    /// ```
    #[name = "cli"]
    pub fn run_and_parse(device: &mut Napalm, commands: Rest, kwargs: Kwargs) -> Result<Map> {
        let (commands, kwargs) = (Vec::<String>::from_value(Value::List(commands.0))?, kwargs.0);
        if kwargs.read::<bool>("test")? == Some(true) && !commands.iter().all(|command| only_shows(command)) {
            return Err(Error::invocation(
                "net.cli has a dry run only for show commands, so nothing was sent",
            ));
        }
        refuse_sanitized(&kwargs)?;
        let mut cli_kwargs = kwargs.read("cli_kwargs")?.unwrap_or_default();
        let encoding: Option<String> = pop(&mut cli_kwargs, "encoding")?;
        refuse_rest(cli_kwargs).map_err(|error| error.context("cli_kwargs"))?;
        let is_text = encoding.as_deref() != Some("json");
        let outputs = run(device, &commands, encoding);
        let parser = Parser { driver: &device.driver, kwargs: &kwargs };
        Ok(match outputs {
            Ok(outputs)
                if is_text && parser.option("textfsm_parse", "napalm_cli_textfsm_parse").is_some() =>
            {
                parser.parse_all(outputs)
            }
            outputs => reply(outputs),
        })
    }
}
