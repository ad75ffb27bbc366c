//! Salt's `nxos` proxy.

mod config;
mod crypt;
mod link;
mod replace;
mod settings;
mod states;
mod upgrade;
mod users;

use link::Link;
use proxyhost_sdk::prelude::*;
use vendor_api::job::{answered, dry_run, no_dry_run, pop, refuse_dry_run, refuse_rest};
use vendor_api::nxos_api_module::only_shows;

pub struct Nxos {
    link: Link,
    save_config: bool,
}

/// Cisco Nexus switches, over SSH or NX-API.
#[proxy(
    name = "nxos",
    settings(settings, cli::settings),
    needs(terminal, http, calls("nxos.*")),
    modules(config::module, states::module, upgrade::module, users::module)
)]
impl Nxos {
    fn init(config: Map) -> Result<Self> {
        Ok(Self { save_config: settings::SAVE_CONFIG.read(&config)?, link: Link::open(&config)? })
    }

    fn alive(&mut self) -> bool {
        self.link.alive()
    }

    fn ping(&mut self) -> bool {
        answered(self.link.text("show clock"))
    }

    fn grains(&mut self) -> Result<Map> {
        // Salt's proxy and its grains module each add the key.
        let mut about = self.about()?;
        about.insert("nxos", about.clone());
        Ok(map! { "nxos" => about })
    }

    fn shutdown(&mut self) -> Result<()> {
        self.link.close();
        Ok(())
    }

    /// Whether the device answers.
    #[name = "ping"]
    pub fn answers(&mut self, kwargs: Kwargs) -> Result<bool> {
        self.reading(kwargs.clean(), |nxos| Ok(nxos.ping()))
    }

    /// The `software`, `hardware` and `plugins` of `show version`.
    #[alias("grains", "grains_refresh")]
    pub fn system_info(&mut self, kwargs: Kwargs) -> Result<Map> {
        self.reading(kwargs.clean(), Self::about)
    }

    /// Run commands. SSH gives text, and NX-API a list. `method` is `cli_show_ascii`, `cli_show` or `cli_conf`.
    ///
    /// Keywords: `timeout`, and `error_pattern`, which fails the job if the output matches it.
    /// A dry run refuses any command but `show`.
    pub fn sendline(
        &mut self,
        command: Vec<String>,
        #[default("cli_show_ascii")] method: &str,
        kwargs: Kwargs,
    ) -> Result<Value> {
        if !matches!(method, "cli_show_ascii" | "cli_show" | "cli_conf") {
            return Err(Error::invocation("method must be cli_show_ascii, cli_show or cli_conf"));
        }
        let mut kwargs = kwargs.clean();
        let patterns: Vec<String> = pop(&mut kwargs, "error_pattern")?.unwrap_or_default();
        patterns.iter().try_for_each(|pattern| text::is_match(pattern, "").map(drop))?;
        if dry_run(&mut kwargs)? && !command.iter().all(|command| only_shows(command)) {
            return Err(no_dry_run("this command"));
        }
        let output = self.reading(kwargs, |nxos| nxos.link.send(&command, method))?;
        for said in Vec::<Value>::from_value(output.clone())?.iter().map(Value::to_string) {
            for pattern in &patterns {
                if text::is_match(pattern, &said)? {
                    return Err(Error::execution(format!(
                        "the output matches error_pattern: {}",
                        said.trim()
                    )));
                }
            }
        }
        Ok(output)
    }

    /// As `nxos.sendline`, less empty outputs. NX-API gives data if `raw_text` is false.
    pub fn show(
        &mut self,
        commands: Vec<String>,
        #[default(true)] raw_text: bool,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let mut outputs =
            self.sendline(commands, if raw_text { "cli_show_ascii" } else { "cli_show" }, kwargs)?;
        if let Value::List(outputs) = &mut outputs {
            outputs.retain(Value::is_truthy);
            if outputs.is_empty() {
                outputs.push("".into());
            }
        }
        Ok(outputs)
    }

    /// The text of `show version`.
    pub fn show_ver(&mut self, kwargs: Kwargs) -> Result<String> {
        self.reading(kwargs.clean(), |nxos| nxos.link.text("show version"))
    }

    /// The running configuration.
    pub fn show_run(&mut self, kwargs: Kwargs) -> Result<String> {
        self.reading(kwargs.clean(), Self::running)
    }

    /// Every match of a pattern in the running configuration, as Python's `findall` gives them.
    pub fn find(&mut self, pattern: &str, kwargs: Kwargs) -> Result<Value> {
        let found = text::find_all(&format!("(?m){pattern}"), &self.show_run(kwargs)?)?;
        let item = |found: &text::Match| match found.groups().len() {
            count @ (0 | 1) => Value::from(&found[count]),
            count => (1..=count).map(|group| &found[group]).collect(),
        };
        Ok(found.iter().map(item).collect())
    }

    /// Call another function of this module by its name. It gives False if there is none.
    ///
    /// ```text
    /// salt nx1 nxos.cmd sendline 'show clock'
    /// ```
    pub fn cmd(command: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        match salt::call(&format!("nxos.{command}"), Args { positional: args.0, keywords: kwargs.clean() }) {
            Err(error) if error.code == Code::Unavailable => Ok(false.into()),
            returned => returned,
        }
    }
}

impl Nxos {
    /// Does work that changes nothing, and so is its own dry run, within the keyword `timeout`.
    fn reading<T>(&mut self, mut kwargs: Map, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        dry_run(&mut kwargs)?;
        let usual = *self.link.timeout();
        let timeout = pop(&mut kwargs, "timeout")?.unwrap_or(usual);
        refuse_rest(kwargs)?;
        *self.link.timeout() = timeout;
        let outcome = work(self);
        *self.link.timeout() = usual;
        outcome
    }

    /// Does work that changes the config, and then saves it, as the keyword `save_config` or the setting says.
    fn changing<T>(&mut self, mut kwargs: Map, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        refuse_dry_run("this function", &mut kwargs)?;
        let saves = pop(&mut kwargs, "save_config")?.unwrap_or(self.save_config);
        self.reading(kwargs, |nxos| {
            let done = work(nxos)?;
            if saves {
                nxos.link.save().map_err(|error| error.context("the change was made, but not saved"))?;
            }
            Ok(done)
        })
    }

    fn running(&mut self) -> Result<String> {
        self.link.text("show running-config")
    }

    fn about(&mut self) -> Result<Map> {
        let version = self.link.text("show version")?;
        let block = |title: &'static str| {
            let after = version.lines().skip_while(move |line| line.trim_end() != title).skip(1);
            after
                .take_while(|line| line.is_empty() || line.starts_with(' '))
                .filter_map(|line| line.strip_prefix("  "))
        };
        let pairs = |title| -> Map {
            let pairs = block(title).filter_map(|line| line.split_once(':'));
            pairs.map(|(key, value)| (key, value.trim())).filter(|pair| !pair.1.is_empty()).collect()
        };
        let plugins: Value = block("plugin").flat_map(|line| line.trim().split(", ")).collect();
        Ok(map! { "software" => pairs("Software"), "hardware" => pairs("Hardware"), "plugins" => plugins })
    }
}
