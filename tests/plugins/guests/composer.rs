//! Someone else's driver, whose configs the host renders. It returns what it was given.

use proxyhost_sdk::prelude::*;

struct Composer;

/// A driver that takes configs.
#[proxy(name = "composer", needs(calls("cp.get_argument_str", "cp.write_output")))]
impl Composer {
    fn init() -> Result<Self> {
        Ok(Self)
    }

    /// For a template to ask.
    pub fn serial(&mut self) -> &'static str {
        "SN-1"
    }

    /// Give the config back, or reject it if it holds `bogus`.
    pub fn push(
        &mut self,
        #[template(text = "lines", file, engine, context, defaults, saltenv)] config: &str,
    ) -> Result<String> {
        if config.contains("bogus") {
            return Err(Error::execution(format!("rejected: {config}")));
        }
        Ok(config.to_owned())
    }

    /// The same with no device. It also gives the arguments that the config was made from.
    pub fn preview(
        #[template(text, context)] config: &str,
        text: Option<Value>,
        context: Option<Value>,
    ) -> Value {
        list![config, text, context]
    }

    /// Callers know both parameters as `text`, and the second has a default that a template may not have.
    pub fn twice(
        #[template(text)] config: &str,
        text: Option<Value>,
        #[default("{{ pillar.snmp.community }}")] _text: Option<Value>,
    ) -> Value {
        list![config, text]
    }

    /// Read the local file that the caller names, or else one of its own choice.
    pub fn read(#[default("/no-such-folder/a")] path: &str) -> Result<Value> {
        salt::call("cp.get_argument_str", Args::new([path]))
    }

    /// The same for writing.
    #[name = "junos.cli"]
    pub fn write(#[default("/no-such-folder/a")] dest: &str) -> Result<Value> {
        salt::call("cp.write_output", Args::new([dest, "reply"]))
    }

    /// Have the host render a template of this plugin's own.
    pub fn relay(function: &str, keywords: Map) -> Result<Value> {
        salt::call(function, Args { positional: Vec::new(), keywords })
    }

    /// Unlike napalm's, this one renders its text.
    #[name = "net.load_config"]
    pub fn load(&mut self, #[template(text, on_error = failure)] config: &str, _kwargs: Kwargs) -> Map {
        map! { "result" => true, "comment" => config }
    }

    /// Have a config.
    #[kind("state")]
    pub fn managed(
        &mut self,
        _name: &str,
        #[template(file = "source", saltenv)] config: &str,
    ) -> state::Outcome {
        state::Outcome::ok(config)
    }
}

fn failure(message: &str) -> Map {
    map! { "done" => false, "why" => message }
}
