//! Any server that follows RFC 6241.

mod push;
mod raw;
mod snapshot;
mod timer;

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;
use push::{Push, Pushed};
use vendor_api::job::answered;
use vendor_api::netconf::staged::Staged;
use vendor_api::netconf::{CANDIDATE, Client, PROBE, data, fragment, name};

pub struct Netconf {
    client: Client,
}

/// Any standard NETCONF server.
#[proxy(name = "netconf", settings(), needs(netconf, calls("deferred.*")), modules(states))]
impl Netconf {
    fn init() -> Result<Self> {
        Client::open().map(|client| Self { client })
    }

    fn alive(&mut self) -> bool {
        self.client.alive()
    }

    fn ping(&mut self) -> bool {
        answered(self.client.revive().and_then(|()| self.client.raw(PROBE)))
    }

    fn grains(&mut self) -> Result<Map> {
        self.client.revive()?;
        let features = ["candidate", "confirmed-commit", "validate", "writable-running", "startup", "xpath"];
        let features: Value = features.into_iter().filter(|it| self.client.has(&format!(":{it}"))).collect();
        let version = self.client.hello()?.version;
        Ok(map! { "netconf" => map! { "version" => version, "features" => features } })
    }

    fn shutdown(&mut self) -> Result<()> {
        self.client.leave()
    }

    /// List what the server offered in its hello.
    pub fn capabilities(&mut self) -> Result<Value> {
        self.client.revive()?;
        Ok(self.client.hello()?.capabilities.into())
    }

    /// Read configuration and state. `filter` is a subtree filter, and `format` is `dict` or `xml`.
    pub fn get(
        &mut self,
        filter: Option<String>,
        xpath: Option<String>,
        #[default("dict")] format: Format,
    ) -> Result<Value> {
        let request = format!("<get>{}</get>", selection(filter, xpath)?);
        self.client.revive()?;
        self.read(&request, format)
    }

    /// Read the datastore `running`, `candidate` or `startup`. The other arguments are those of `netconf.get`.
    pub fn get_config(
        &mut self,
        #[default("running")] source: &str,
        filter: Option<String>,
        xpath: Option<String>,
        #[default("dict")] format: Format,
    ) -> Result<Value> {
        let (source, filter) = (name(source)?, selection(filter, xpath)?);
        self.client.revive()?;
        if source == CANDIDATE {
            Staged::show(&mut self.client, snapshot::pending_diff)?;
        }
        self.read(&format!("<get-config><source><{source}/></source>{filter}</get-config>"), format)
    }

    /// Send one operation, as XML without `<rpc>`. An `<rpc-error>` fails the job.
    ///
    /// A dry run refuses every operation that does not only read.
    pub fn rpc(
        &mut self,
        operation: &str,
        #[default("dict")] format: Format,
        timeout: Option<Duration>,
        test: Option<bool>,
    ) -> Result<Value> {
        let reply = raw::send(&mut self.client, operation, timeout, is_dry_run(test));
        self.show(reply, format)
    }

    /// Lock, edit and commit, or change nothing. Gives `{result, comment, already_configured, diff}`.
    ///
    /// The XML comes from `source` or `text`, and is a template unless `template_engine` is None.
    /// With `revert_in` (seconds) the server undoes the change unless `netconf.confirm_commit` follows.
    pub fn load_config(
        &mut self,
        #[template(file = "source", text, engine = "template_engine", context, defaults, saltenv)]
        config: &str,
        test: Option<bool>,
        #[default("merge")] default_operation: &str,
        revert_in: Option<Duration>,
        #[default("jinja")] _template_engine: Value,
        _context: Option<Value>,
        _defaults: Option<Value>,
        _saltenv: Option<Value>,
        timeout: Option<Duration>,
    ) -> Result<Map> {
        let push = Push { config, default_operation, test: is_dry_run(test), revert_in, timeout };
        let (result, comment, diff) = match push.run(&mut self.client) {
            Ok(Pushed { comment, diff }) => (true, comment, diff),
            Err(error) => (false, error.message, None),
        };
        let unchanged = diff.as_ref().is_some_and(String::is_empty);
        let diff = diff.unwrap_or_default();
        Ok(
            map! { "result" => result, "comment" => comment, "already_configured" => unchanged, "diff" => diff },
        )
    }

    /// Keep the change that was made with `revert_in`.
    pub fn confirm_commit(&mut self, test: Option<bool>) -> Result<Value> {
        self.act("netconf.confirm_commit", test, timer::confirm)
    }

    /// Undo the change that was made with `revert_in` now.
    pub fn cancel_commit(&mut self, test: Option<bool>) -> Result<Value> {
        self.act("netconf.cancel_commit", test, timer::cancel)
    }

    /// Copy the running configuration to the startup one.
    pub fn save_config(&mut self, test: Option<bool>) -> Result<Value> {
        self.act("netconf.save_config", test, save)
    }

    /// True, or `{result, warnings}` if the server gave any.
    fn act(
        &mut self,
        function: &str,
        test: Option<bool>,
        work: fn(&mut Client) -> Result<()>,
    ) -> Result<Value> {
        if is_dry_run(test) {
            return Err(no_dry_run(function));
        }
        work(&mut self.client).map_err(|error| self.failure(error))?;
        let warnings = self.client.take_warnings();
        if warnings.is_empty() {
            return Ok(true.into());
        }
        Ok(map! { "result" => true, "warnings" => warnings }.into())
    }

    fn read(&mut self, operation: &str, format: Format) -> Result<Value> {
        let reply = self.client.rpc(operation).and_then(data);
        self.show(reply, format)
    }

    fn show(&mut self, reply: Result<Element>, format: Format) -> Result<Value> {
        let mut reply = reply.map_err(|error| self.failure(error))?;
        for warning in self.client.take_warnings() {
            reply.children.push(Element { name: "warnings".into(), text: warning, ..Element::default() });
        }
        Ok(format.show(reply))
    }

    fn failure(&mut self, error: Error) -> Error {
        Error { message: self.client.with_warnings(error.message), ..error }
    }
}

fn save(client: &mut Client) -> Result<()> {
    client.revive()?;
    if !client.has(":startup") {
        return Err(Error::execution("the server has no separate startup configuration"));
    }
    let copy = "<copy-config><target><startup/></target><source><running/></source></copy-config>";
    client.apply("save", copy)?;
    Ok(())
}

fn is_dry_run(test: Option<bool>) -> bool {
    test.unwrap_or_else(state::is_dry_run)
}

fn no_dry_run(what: &str) -> Error {
    Error::invocation(format!(
        "{what} may change the device and has no dry run (test=True); nothing was sent"
    ))
}

fn selection(filter: Option<String>, xpath: Option<String>) -> Result<String> {
    match (filter, xpath) {
        (Some(_), Some(_)) => Err(Error::invocation("give filter or xpath, not both")),
        (Some(filter), None) => Ok(fragment("filter", &filter)?.to_xml()),
        (None, Some(xpath)) => Ok(format!("<filter type=\"xpath\" select=\"{}\"/>", xml::escape(&xpath)?)),
        (None, None) => Ok(String::new()),
    }
}

pub enum Format {
    Dict,
    Xml,
}

impl FromValue for Format {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some("dict") => Ok(Self::Dict),
            Some("xml") => Ok(Self::Xml),
            _ => Err(Error::invocation("must be dict or xml")),
        }
    }
}

impl Format {
    fn show(&self, mut element: Element) -> Value {
        match self {
            Self::Xml => element.to_xml().into(),
            Self::Dict => {
                // Those of the envelope, such as the message's id, say nothing of the device.
                element.attributes = Map::new();
                Some(element.to_value()).filter(|content| !content.is_nil()).unwrap_or(Map::new().into())
            }
        }
    }
}

#[module(name = "netconf", kind = "state")]
pub mod states {
    use super::*;

    /// Have this configuration. The arguments are those of `netconf.load_config`.
    pub fn managed(
        device: &mut Netconf,
        _name: &str,
        #[template(file = "source", text, engine = "template_engine", context, defaults, saltenv)]
        config: &str,
        #[default("merge")] default_operation: &str,
        revert_in: Option<Duration>,
        #[default("jinja")] _template_engine: Value,
        _context: Option<Value>,
        _defaults: Option<Value>,
        _saltenv: Option<Value>,
        timeout: Option<Duration>,
    ) -> state::Outcome {
        let test = state::is_dry_run();
        let push = Push { config, default_operation, test, revert_in, timeout };
        let Pushed { comment, diff } = match push.run(&mut device.client) {
            Ok(pushed) => pushed,
            Err(error) => return state::Outcome::failed(error.message),
        };
        match diff {
            Some(diff) if diff.is_empty() => state::Outcome::ok(comment),
            diff if test => state::Outcome::pending(comment).with_changes(map! { "diff" => diff }),
            diff => state::Outcome::ok(comment).with_changes(map! { "diff" => diff }),
        }
    }
}
