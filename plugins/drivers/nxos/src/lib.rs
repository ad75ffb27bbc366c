//! Salt's `nxos` proxy.

mod link;
mod settings;

use link::{Link, PLATFORM};
use proxyhost_sdk::prelude::*;
use vendor_api::job::{answered, check_effect, commands, running_diff, with_remains};

pub struct Nxos {
    link: Link,
    save_config: bool,
}

/// Cisco Nexus switches, over SSH or NX-API.
#[proxy(name = "nxos", settings(settings, cli::settings), needs(terminal, http))]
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
        let mut about = self.system_info()?;
        about.insert("nxos", about.clone());
        Ok(map! { "nxos" => about })
    }

    fn shutdown(&mut self) -> Result<()> {
        self.link.close();
        Ok(())
    }

    /// Whether the device answers.
    #[name = "ping"]
    pub fn answers(&mut self) -> bool {
        self.ping()
    }

    /// The `software`, `hardware` and `plugins` of `show version`.
    #[alias("grains", "grains_refresh")]
    pub fn system_info(&mut self) -> Result<Map> {
        let version = self.show_ver()?;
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

    /// Run commands. SSH gives text, and NX-API a list. `method` is `cli_show_ascii`, `cli_show` or `cli_conf`.
    pub fn sendline(
        &mut self,
        command: Vec<String>,
        #[default("cli_show_ascii")] method: &str,
    ) -> Result<Value> {
        if !matches!(method, "cli_show_ascii" | "cli_show" | "cli_conf") {
            return Err(Error::invocation("method must be cli_show_ascii, cli_show or cli_conf"));
        }
        self.link.send(&command, method == "cli_show_ascii")
    }

    /// As `nxos.sendline`, less empty outputs. NX-API gives data if `raw_text` is false.
    pub fn show(&mut self, commands: Vec<String>, #[default(true)] raw_text: bool) -> Result<Value> {
        let mut outputs = self.link.send(&commands, raw_text)?;
        if let Value::List(outputs) = &mut outputs {
            outputs.retain(Value::is_truthy);
            if outputs.is_empty() {
                outputs.push("".into());
            }
        }
        Ok(outputs)
    }

    /// The text of `show version`.
    pub fn show_ver(&mut self) -> Result<String> {
        self.link.text("show version")
    }

    /// The running configuration.
    pub fn show_run(&mut self) -> Result<String> {
        self.link.text("show running-config")
    }

    /// Every match of a pattern in the running configuration, as Python's `findall` gives them.
    pub fn find(&mut self, pattern: &str) -> Result<Value> {
        let found = text::find_all(&format!("(?m){pattern}"), &self.show_run()?)?;
        let item = |found: &text::Match| match found.groups().len() {
            count @ (0 | 1) => Value::from(&found[count]),
            count => (1..=count).map(|group| &found[group]).collect(),
        };
        Ok(found.iter().map(item).collect())
    }

    /// Apply commands, or a file of them, up to the first that is rejected. Gives them, the reply and the diff.
    #[alias("add_config")]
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
        save_config: Option<bool>,
    ) -> Result<String> {
        self.apply(&commands(PLATFORM, config)?, save_config)
    }

    /// Apply each line with `no` before it.
    #[pushes]
    pub fn delete_config(&mut self, lines: Vec<String>, save_config: Option<bool>) -> Result<String> {
        let lines = lines.iter().flat_map(|line| line.lines()).map(|line| format!("no {line}"));
        self.apply(&lines.collect::<Vec<_>>(), save_config)
    }

    /// Copy the running configuration to the startup one.
    pub fn save_running_config(&mut self) -> Result<String> {
        Ok(format!("COMMAND_LIST: {}\n{}\n", link::SAVE, self.link.save()?))
    }

    fn apply(&mut self, lines: &[String], save: Option<bool>) -> Result<String> {
        let before = self.show_run()?;
        let applied = self.link.configure(lines);
        let after = self.show_run();
        let diff = after.clone().and_then(|after| running_diff(&before, &after));
        let checked =
            applied.and_then(|reply| check_effect(PLATFORM, lines, &before, &after?).map(|()| reply));
        let (reply, diff) = (with_remains(checked, &diff)?, diff?);
        if save.unwrap_or(self.save_config) {
            self.link.save().map_err(|error| error.context("the change was made, but not saved"))?;
        }
        let lines: Vec<_> = lines.iter().map(|line| line.trim()).collect();
        Ok(format!("COMMAND_LIST: {}\n{reply}\n{diff}", lines.join(" ; ")))
    }
}
