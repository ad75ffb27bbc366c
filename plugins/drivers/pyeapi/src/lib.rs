//! Salt's `pyeapi` proxy.

use proxyhost_sdk::prelude::*;
use vendor_api::eapi::{self, Eapi, Format};
use vendor_api::job::{answered, commands, pop, refuse_rest, running_diff, with_warnings};

pub struct Pyeapi {
    eapi: Eapi,
}

/// Arista switches, over eAPI.
#[proxy(name = "pyeapi", settings(vendor_api::eapi::settings), needs(http))]
impl Pyeapi {
    fn init(config: Map) -> Result<Self> {
        let eapi = Eapi::new(&config)?;
        eapi.json("show clock").map(|_| Self { eapi })
    }

    fn ping(&mut self) -> bool {
        answered(self.eapi.json("show clock"))
    }

    /// Run commands, and give each one's result.
    /// Keywords: `encoding` (`json` or `text`), `send_enable`, `autoComplete`, `expandAliases`.
    pub fn run_commands(&mut self, commands: Rest, kwargs: Kwargs) -> Result<Vec<Value>> {
        let (mut kwargs, mut eapi) = (kwargs.clean(), self.eapi.clone());
        let format = match pop::<String>(&mut kwargs, "encoding")?.as_deref() {
            None | Some("json") => Format::Json,
            Some("text") => Format::Text,
            Some(_) => return Err(Error::invocation("encoding must be json or text")),
        };
        eapi.send_enable = pop(&mut kwargs, "send_enable")?.unwrap_or(eapi.send_enable);
        for key in ["autoComplete", "expandAliases"] {
            eapi.params.extend(pop::<bool>(&mut kwargs, key)?.map(|flag| (key, flag)));
        }
        refuse_rest(kwargs)?;
        let results = eapi.run_values(commands.0, format)?;
        Ok(if format == Format::Text {
            results.iter().map(|it| it.get("output").into()).collect()
        } else {
            results
        })
    }

    /// Apply all of these commands or none, and give the diff of the running configuration.
    /// With `test`, only give the device's own diff.
    pub fn config(
        &mut self,
        #[template(
            text = "commands",
            file = "config_file",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default("base")] _saltenv: Value,
        #[default(false)] test: bool,
    ) -> Result<String> {
        let (lines, before) = (commands("arista_eos", config)?, self.read("running-config", None)?);
        let session = format!("proxyhost-{}", time::now().as_micros());
        let warnings = eapi::warnings(&self.eapi.stage(&session, &lines, false)?);
        if test {
            let diff = self.eapi.session_diff(&session);
            return self.eapi.abort(&session).and(diff).map(|diff| with_warnings(diff, &warnings));
        }
        self.eapi.commit(&session, None).inspect_err(|_| _ = self.eapi.abort(&session))?;
        let after =
            self.read("running-config", None).map_err(|error| error.context("The commit was made"))?;
        running_diff(&before, &after).map(|diff| with_warnings(diff, &warnings))
    }

    /// The `running-config` or the `startup-config`, as lines unless `as_string` is set.
    pub fn get_config(
        &mut self,
        #[default("running-config")] config: &str,
        params: Option<String>,
        #[default(false)] as_string: bool,
    ) -> Result<Value> {
        let text = self.read(config, params.as_deref())?;
        Ok(if as_string { text.trim().into() } else { text.split('\n').collect() })
    }

    /// The first block of the configuration, defaults included, whose first line matches.
    pub fn section(&mut self, regex: &str, #[default("running-config")] config: &str) -> Result<String> {
        let config = config.replace('_', "-");
        let whole = self.read(&config, (config == "running-config").then_some("all"))?;
        let found = text::search(&format!("(?m){regex}"), &whole)?;
        let found = found.ok_or_else(|| Error::execution("config section not found"))?;
        let lines = whole[found.end..].split_inclusive('\n').enumerate();
        let block = lines.take_while(|(place, line)| *place == 0 || line.starts_with(char::is_whitespace));
        Ok(whole[found.start..found.end + block.map(|(_, line)| line.len()).sum::<usize>()].into())
    }

    fn read(&self, config: &str, params: Option<&str>) -> Result<String> {
        if !matches!(config, "running-config" | "startup-config") {
            return Err(Error::invocation("config must be running-config or startup-config"));
        }
        self.eapi.text(format!("show {config} {}", params.unwrap_or_default()).trim_end())
    }
}
