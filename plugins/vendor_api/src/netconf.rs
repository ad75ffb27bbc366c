//! The operations of RFC 6241. It needs `needs(netconf)`.

use proxyhost_sdk::netconf::{Session, connect};
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

const BASE: &str = "urn:ietf:params:xml:ns:netconf:base:1.0";
/// A key of `__context__`: whether a job ended with a lock held, which a new instance would not know.
const HELD: &str = "netconf_lock_held";

pub struct Client {
    /// For each RPC, in place of the device's `timeout`. [`Client::ready`] resets it.
    pub timeout: Option<Duration>,
    session: Option<Session>,
    /// The standard capabilities, such as `:candidate:1.0`. A device's list of modules is too long to keep.
    capabilities: Vec<String>,
    locks: Vec<String>,
    /// Whether a lock ended with its session, and no job has been told yet.
    lost_lock: bool,
}

#[derive(Default)]
pub struct Commit {
    /// The server undoes the commit unless another follows within this time.
    pub confirm: Option<Duration>,
    /// A name under which that wait outlives the session.
    pub persist: Option<String>,
    /// The name of the waiting commit that this one confirms.
    pub persist_id: Option<String>,
}

impl Client {
    pub fn open() -> Result<Self> {
        let lost_lock = salt::context(HELD).is_some();
        let mut client =
            Self { timeout: None, session: None, capabilities: vec![], locks: vec![], lost_lock };
        client.revive().map(|()| client)
    }

    /// Starts a job that only reads: a session that ended while idle is replaced.
    pub fn revive(&mut self) -> Result<()> {
        self.timeout = None;
        if self.alive() {
            return Ok(());
        }
        self.lost_lock |= !self.locks.is_empty();
        self.forget();
        let session = connect()?;
        let offered: Vec<String> = session.hello()?.take("capabilities")?;
        let standard = offered.iter().filter(|name| name.starts_with("urn:ietf:params:"));
        self.capabilities =
            standard.filter_map(|name| Some(name.split_once(":capability")?.1.into())).collect();
        self.session = Some(session);
        Ok(())
    }

    /// Starts a job that may write. It fails once if an earlier job's lock, and so its edits, are gone.
    pub fn ready(&mut self) -> Result<()> {
        self.revive()?;
        if std::mem::take(&mut self.lost_lock) {
            self.remember_locks()?;
            return Err(Error::execution(
                "the session ended, and with it the lock and the uncommitted changes",
            ));
        }
        Ok(())
    }

    /// Ends a job that may leave a lock for later jobs.
    pub fn remember_locks(&self) -> Result<()> {
        if self.locks.is_empty() { salt::remove_context(HELD) } else { salt::set_context(HELD, true) }
    }

    pub fn alive(&self) -> bool {
        self.session.as_ref().is_some_and(Session::alive)
    }

    /// Ends the session. The server releases its locks, and drops what was edited under them.
    pub fn close(&mut self) {
        self.timeout = Some(Duration::from_secs(2));
        _ = self.raw("<close-session/>");
        self.forget();
    }

    fn forget(&mut self) {
        self.session = None;
        self.locks.clear();
    }

    fn session(&self) -> Result<&Session> {
        self.session.as_ref().ok_or_else(|| Error::disconnected("the NETCONF session has ended"))
    }

    /// `{session_id, version, capabilities}`.
    pub fn hello(&self) -> Result<Map> {
        self.session()?.hello()
    }

    /// Whether the server has a capability, such as `:candidate` or `:confirmed-commit:1.1`.
    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered.starts_with(capability))
    }

    /// The whole `<rpc-reply>`, even if it holds errors.
    pub fn raw(&mut self, operation: &str) -> Result<String> {
        let options = map! { "timeout" => self.timeout.map(|timeout| timeout.as_secs_f64()) };
        let reply = self.session()?.rpc_with(operation, &options);
        if reply.as_ref().is_err_and(|error| error.code != Code::Invocation) {
            self.forget();
        }
        reply
    }

    /// The `<rpc-reply>`, unless it holds an error. Warnings pass.
    pub fn rpc(&mut self, operation: &str) -> Result<Element> {
        let reply = xml::parse(&self.raw(operation)?)?;
        let mut errors = reply.descendants("rpc-error");
        errors.retain(|error| error.text_at("error-severity") != Some("warning"));
        errors.extend(reply.descendants("error").into_iter().filter(|error| error.prefix == "xnm"));
        let complaints: Vec<_> = errors.into_iter().map(complaint).collect();
        if complaints.is_empty() { Ok(reply) } else { Err(Error::execution(complaints.join("; "))) }
    }

    fn on(&mut self, operation: &str, role: &str, store: &str, rest: &str) -> Result<Element> {
        self.rpc(&format!("<{operation}><{role}><{}/></{role}>{rest}</{operation}>", name(store)?))
    }

    pub fn holds(&self, store: &str) -> bool {
        self.locks.iter().any(|held| held == store)
    }

    pub fn lock(&mut self, store: &str) -> Result<()> {
        if !self.holds(store) {
            self.on("lock", "target", store, "")
                .map_err(|error| error.context(format!("cannot lock {store}")))?;
            self.locks.push(store.into());
        }
        Ok(())
    }

    /// If the server refuses, the session is ended, which releases the lock too.
    pub fn unlock(&mut self, store: &str) -> Result<()> {
        if self.holds(store) && self.on("unlock", "target", store, "").is_err() {
            self.close();
        }
        self.locks.retain(|held| held != store);
        Ok(())
    }

    /// Empties the candidate, but only under this session's lock: otherwise the edits are someone else's.
    pub fn discard(&mut self) -> Result<()> {
        if self.holds("candidate") && self.rpc("<discard-changes/>").is_err() {
            self.close();
        }
        Ok(())
    }

    /// The `<data>` of a datastore. `filter` is a subtree filter.
    pub fn get_config(&mut self, store: &str, filter: Option<&str>) -> Result<Element> {
        let filter = filter.map(|filter| fragment("filter", filter)).transpose()?;
        data(self.on("get-config", "source", store, &filter.map(|it| it.to_xml()).unwrap_or_default())?)
    }

    /// `operation` is `merge`, `replace` or `none`. A failure empties the candidate; see [`Client::discard`].
    pub fn edit(&mut self, store: &str, config: &str, operation: &str) -> Result<()> {
        let mut rest = element("default-operation", operation)?;
        if store != "candidate" && self.has(":rollback-on-error") {
            rest += "<error-option>rollback-on-error</error-option>";
        }
        rest += &fragment("config", config)?.to_xml();
        self.on("edit-config", "target", store, &rest).map(drop).inspect_err(|_| _ = self.discard())
    }

    /// It does nothing on a server that cannot validate.
    pub fn validate(&mut self, store: &str) -> Result<()> {
        if self.has(":validate") { self.on("validate", "source", store, "").map(drop) } else { Ok(()) }
    }

    pub fn commit(&mut self, commit: &Commit) -> Result<()> {
        let mut options = String::new();
        if let Some(wait) = commit.confirm {
            options = format!("<confirmed/><confirm-timeout>{}</confirm-timeout>", wait.as_secs().max(1));
        }
        options += &optional("persist", commit.persist.as_deref())?;
        options += &optional("persist-id", commit.persist_id.as_deref())?;
        self.rpc(&format!("<commit>{options}</commit>")).map(drop)
    }
}

fn complaint(error: &Element) -> String {
    let message = ["error-message", "message", "error-tag"].iter().find_map(|name| error.text_at(name));
    let mut facts: Vec<_> = error.children("error-tag").chain(error.children("error-path")).collect();
    facts.extend(error.find_all("error-info/*").into_iter().chain(error.children("token")));
    facts.retain(|fact| !fact.text.trim().is_empty());
    let facts: Vec<_> = facts.iter().map(|fact| format!("{}: {}", fact.name, fact.text.trim())).collect();
    let message = message.unwrap_or("an error without a message");
    if facts.is_empty() { message.into() } else { format!("{message} ({})", facts.join(", ")) }
}

/// The `<data>` of a reply.
pub fn data(reply: Element) -> Result<Element> {
    let data = reply.children.into_iter().find(|child| child.name == "data");
    data.ok_or_else(|| Error::execution("the reply holds no <data>"))
}

/// Text that is fit to be the name of an element or an attribute.
pub fn name(text: &str) -> Result<&str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(allowed) {
        return Ok(text);
    }
    Err(Error::invocation(format!("'{text}' is not a name in XML")))
}

/// `<tag>text</tag>`, with the text escaped.
pub fn element(tag: &str, text: &str) -> Result<String> {
    Ok(format!("<{}>{}</{tag}>", name(tag)?, xml::escape(text)?))
}

/// As [`element`], or nothing.
pub fn optional(tag: &str, text: Option<&str>) -> Result<String> {
    text.map_or(Ok(String::new()), |text| element(tag, text))
}

/// A user's XML inside `<wrapper>`, whether or not it came with that, or with a declaration.
pub fn fragment(wrapper: &str, text: &str) -> Result<Element> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let text =
        text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(text, |split| split.1);
    let mut outer = xml::parse(&format!("<{wrapper}>{text}</{wrapper}>")).map_err(Error::invocation)?;
    if !outer.text.trim().is_empty() {
        return Err(Error::invocation(format!("the {wrapper} must be XML")));
    }
    let is_wrapper = |only: &Element| {
        let is_junos = wrapper == "configuration";
        (only.name == wrapper || only.name == "data")
            && (is_junos || ["", BASE].contains(&only.namespace.as_str()))
    };
    if matches!(&outer.children[..], [only] if is_wrapper(only)) {
        outer = Element { name: wrapper.into(), ..outer.children.remove(0) };
    }
    Ok(outer)
}
