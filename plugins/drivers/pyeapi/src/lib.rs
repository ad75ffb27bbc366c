//! Salt's `pyeapi` proxy. What its functions do is in `vendor_api`, which the napalm driver shares.

mod settings;

use proxyhost_sdk::prelude::*;
use vendor_api::eapi::Eapi;
use vendor_api::job::{Unbound, answered};
use vendor_api::pyeapi_module;

pub struct Pyeapi {
    eapi: Eapi,
}

/// Arista switches, over eAPI.
#[proxy(
    name = "pyeapi",
    settings(settings, vendor_api::eapi::settings, vendor_api::api_settings),
    needs(http)
)]
impl Pyeapi {
    fn init(config: Map) -> Result<Self> {
        let is_set = |key: &str| config.get(key).is_some_and(Value::is_truthy);
        if is_set("password") && !["username", "user", "url", "token"].into_iter().any(is_set) {
            return Err(Error::invocation("'username' is not set; pyeapi's default for it was admin"));
        }
        let eapi = Eapi::new(&config)?;
        eapi.json("show clock").map(|_| Self { eapi })
    }

    fn ping(&mut self) -> bool {
        answered(self.eapi.json("show clock"))
    }

    /// No connection stands, so only a request shows that the device has gone down.
    fn alive(&mut self) -> bool {
        self.ping()
    }

    /// Tell `proxyhost doctor` what may go wrong.
    #[kind("check")]
    pub fn check(settings: Map, _call: Option<Map>) -> Vec<Map> {
        vendor_api::advice::about_certificate(&settings)
    }

    /// Run commands, and give each one's result. A dry run refuses any but `show`.
    /// Keywords: `encoding` (`json` or `text`), `send_enable`, `autoComplete`, `expandAliases`, `apiVersion`.
    pub fn run_commands(&mut self, commands: Rest, kwargs: Kwargs) -> Result<Vec<Value>> {
        pyeapi_module::run_commands(&self.eapi, commands.0, kwargs.clean())
    }

    /// Call a method of pyeapi's `Node`: `run_commands`, `enable`, `config`, `get_config`, `section`, `refresh`,
    /// `configure_session`, `diff`, `commit` or `abort`.
    ///
    /// ```text
    /// salt sw1 pyeapi.call enable "['show version']" encoding=text
    /// ```
    #[pushes]
    pub fn call(&mut self, method: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        pyeapi_module::call(&self.eapi, method, Unbound::new(args, kwargs.clean()))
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
        test: Option<bool>,
    ) -> Result<String> {
        pyeapi_module::config(&self.eapi, config, test)
    }

    /// The `running-config` or the `startup-config`, as lines unless `as_string` is set.
    pub fn get_config(
        &mut self,
        #[default("running-config")] config: &str,
        params: Option<String>,
        #[default(false)] as_string: bool,
    ) -> Result<Value> {
        pyeapi_module::get_config(&self.eapi, config, params.as_deref(), as_string)
    }

    /// The first block of the configuration, defaults included, whose first line matches.
    pub fn section(&mut self, regex: &str, #[default("running-config")] config: &str) -> Result<String> {
        pyeapi_module::section(&self.eapi, regex, config)
    }
}
