//! The operations of RFC 6241. It needs `needs(netconf)`.

pub mod reply;
pub mod staged;

use proxyhost_sdk::netconf::{Hello, Route, Session};
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;
use reply::ChangeError;

pub const CANDIDATE: &str = "candidate";
/// An empty filter selects nothing, and even a refusal shows that the server is there.
pub const PROBE: &str = "<get-config><source><running/></source><filter/></get-config>";
const BASE: &str = "urn:ietf:params:xml:ns:netconf:base:1.0";
/// A key of `__context__`: the locks that a job left for later ones, which a new instance would not know.
const HELD: &str = "netconf_locks";
/// A key of `__context__`: the session that is handed over has a candidate that was opened by hand.
const OPENED_BY_HAND: &str = "netconf_opened_by_hand";
const MAX_WARNINGS: usize = 100;

pub struct Client {
    /// For each RPC, in place of the device's `timeout`. [`Client::revive`] resets it.
    pub timeout: Option<Duration>,
    route: Route,
    session: Option<Session>,
    /// The standard capabilities, such as `:candidate:1.0`. A device's list of modules is too long to keep.
    capabilities: Vec<String>,
    is_junos: bool,
    locks: Vec<String>,
    /// Whether something other than a lock would end with the session.
    worth_keeping: bool,
    /// Whether the user has opened a candidate with Junos's own RPCs.
    opened_by_hand: bool,
    warnings: Vec<String>,
    /// How many warnings found no room.
    more_warnings: usize,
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
        Self::open_with(Route::default())
    }

    pub fn open_with(route: Route) -> Result<Self> {
        let mut client = Self {
            timeout: None,
            route,
            session: None,
            capabilities: vec![],
            is_junos: false,
            locks: vec![],
            worth_keeping: false,
            opened_by_hand: false,
            warnings: vec![],
            more_warnings: 0,
        };
        client.revive().map(|()| client)
    }

    /// Starts a job that only reads: a session that ended while idle is replaced.
    pub fn revive(&mut self) -> Result<()> {
        self.timeout = None;
        if self.alive() {
            return Ok(());
        }
        self.forget();
        let session = self.route.connect()?;
        let Hello { capabilities: offered, resumed, .. } = session.hello()?;
        let standard = offered.iter().filter(|name| name.starts_with("urn:ietf:params:"));
        self.capabilities =
            standard.filter_map(|name| Some(name.split_once(":capability")?.1.into())).collect();
        self.is_junos = offered.iter().any(|name| name.starts_with("http://xml.juniper.net/"));
        if resumed {
            self.locks = remembered_locks()?;
            self.worth_keeping = true;
            self.opened_by_hand = salt::context(OPENED_BY_HAND).is_some_and(|is_open| is_open.is_truthy());
        }
        self.session = Some(session);
        Ok(())
    }

    /// Starts a job that may write. It fails once if a lock that an earlier job left is gone.
    pub fn ready(&mut self) -> Result<()> {
        self.revive()?;
        let Some(lost) = remembered_locks()?.into_iter().find(|store| !self.holds(store)) else {
            return Ok(());
        };
        self.remember_locks()?;
        Err(Error::execution(format!("the session ended, and with it the lock on {lost}")))
    }

    /// Ends a job that may leave a lock for later jobs.
    pub fn remember_locks(&self) -> Result<()> {
        if self.locks.is_empty() {
            return salt::remove_context(HELD);
        }
        salt::set_context(HELD, self.locks.iter().collect::<Value>())
    }

    pub fn alive(&self) -> bool {
        self.session.as_ref().is_some_and(Session::alive)
    }

    /// Notes that the session now carries something that [`Client::leave`] must not end.
    pub fn keep_session(&mut self) {
        self.worth_keeping = true;
    }

    /// For a driver's `shutdown`. A session that carries something goes to the driver's next instance.
    /// If the device is being closed there is none, and the session ends with the connection.
    pub fn leave(&mut self) -> Result<()> {
        if self.locks.is_empty() && !self.worth_keeping && !self.opened_by_hand {
            self.close();
            return Ok(());
        }
        salt::set_context(OPENED_BY_HAND, self.opened_by_hand)?;
        let reply = self.session()?.request(PROBE).hand_over().timeout(Duration::from_secs(8)).send();
        self.forget();
        reply.map(drop)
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
        self.worth_keeping = false;
        self.opened_by_hand = false;
    }

    pub fn is_junos(&self) -> bool {
        self.is_junos
    }

    fn session(&self) -> Result<&Session> {
        self.session.as_ref().ok_or_else(|| Error::disconnected("the NETCONF session has ended"))
    }

    pub fn hello(&self) -> Result<Hello> {
        self.session()?.hello()
    }

    /// Whether the server has a capability, such as `:candidate` or `:confirmed-commit:1.1`.
    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered.starts_with(capability))
    }

    /// The whole `<rpc-reply>`, even if it holds errors.
    pub fn raw(&mut self, operation: &str) -> Result<String> {
        let mut request = self.session()?.request(operation);
        if let Some(timeout) = self.timeout {
            request = request.timeout(timeout);
        }
        let reply = request.send();
        if reply.as_ref().is_err_and(|error| error.code != Code::Invocation) {
            self.forget();
        }
        reply
    }

    /// The `<rpc-reply>`, unless it holds an error. Its warnings wait for [`Client::take_warnings`].
    pub fn rpc(&mut self, operation: &str) -> Result<Element> {
        let reply = self.exchange(operation)?;
        reply::check(&reply).map(|()| reply)
    }

    /// As [`Client::rpc`], for an operation that changes the running configuration. It needs the server's word
    /// either way: any other end is [`ChangeError::Unsure`].
    pub fn apply(&mut self, what: &str, operation: &str) -> Result<Element, ChangeError> {
        self.session()?;
        let is_standard = !self.is_junos && !operation.starts_with("<commit-configuration");
        match self.exchange(operation) {
            Ok(reply) => reply::verdict(what, &reply, is_standard).map(|()| reply),
            Err(error) if error.code == Code::Invocation => Err(ChangeError::Failed(error)),
            Err(error) => Err(reply::unsure(what, error)),
        }
    }

    /// As [`Client::apply`], for an action such as a reboot, to which any reply without an error is the server's word.
    pub fn order(&mut self, what: &str, operation: &str) -> Result<Element, ChangeError> {
        self.session()?;
        match self.exchange(operation) {
            Ok(reply) => Ok(reply::check(&reply).map(|()| reply)?),
            Err(error) if error.code == Code::Invocation => Err(ChangeError::Failed(error)),
            Err(error) => Err(reply::unsure(what, error)),
        }
    }

    /// As [`Client::rpc`], for an operation whose warnings are expected and say nothing.
    pub fn rpc_quietly(&mut self, operation: &str) -> Result<Element> {
        let reply = reply::parse(&self.raw(operation)?)?;
        reply::check(&reply).map(|()| reply)
    }

    fn exchange(&mut self, operation: &str) -> Result<Element> {
        let reply = reply::parse(&self.raw(operation)?)?;
        for warning in reply::warnings(&reply) {
            self.warn(reply::complaint(warning));
        }
        Ok(reply)
    }

    /// Adds to the warnings of the job.
    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.warnings.contains(&warning) {
            return;
        }
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(warning);
        } else {
            self.more_warnings += 1;
        }
    }

    /// The warnings of the replies since this was last called.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut self.warnings);
        let more = std::mem::take(&mut self.more_warnings);
        if more > 0 {
            warnings.push(format!("and {more} more warnings"));
        }
        warnings
    }

    /// A comment, followed by the warnings, which it takes.
    pub fn with_warnings(&mut self, comment: impl Into<String>) -> String {
        let mut comment = comment.into();
        for warning in self.take_warnings() {
            comment += &format!("\nWarning: {warning}");
        }
        comment
    }

    fn on(&mut self, operation: &str, role: &str, store: &str, rest: &str) -> Result<Element> {
        self.rpc(&format!("<{operation}><{role}><{}/></{role}>{rest}</{operation}>", name(store)?))
    }

    pub fn holds(&self, store: &str) -> bool {
        self.locks.iter().any(|held| held == store)
    }

    /// Follows a lock that was taken or released with [`Client::rpc`].
    pub fn note_lock(&mut self, store: &str, held: bool) {
        self.locks.retain(|other| other != store);
        if held {
            self.locks.push(store.into());
        }
    }

    pub fn lock(&mut self, store: &str) -> Result<()> {
        self.check_none_open_by_hand()?;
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
        if self.holds(CANDIDATE) && self.rpc("<discard-changes/>").is_err() {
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
    pub fn edit(&mut self, store: &str, config: &str, operation: &str) -> Result<(), ChangeError> {
        let mut rest = element("default-operation", operation)?;
        if store != CANDIDATE && self.has(":rollback-on-error") {
            rest += "<error-option>rollback-on-error</error-option>";
        }
        rest += &fragment("config", config)?.to_xml();
        let request = format!("<edit-config><target><{}/></target>{rest}</edit-config>", name(store)?);
        if store == CANDIDATE {
            self.rpc(&request).inspect_err(|_| _ = self.discard())?;
        } else {
            self.apply("edit", &request)?;
        }
        Ok(())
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
        if commit.confirm.is_some() && commit.persist.is_none() {
            self.keep_session();
        }
        self.apply("commit", &format!("<commit>{options}</commit>"))?;
        Ok(())
    }
}

fn remembered_locks() -> Result<Vec<String>> {
    salt::context(HELD).map_or(Ok(vec![]), Vec::from_value)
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
    let text = text.trim_start();
    let text =
        text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(text, |split| split.1);
    let mut outer = xml::parse(&format!("<{wrapper}>{text}</{wrapper}>")).map_err(Error::invocation)?;
    if !outer.text.trim().is_empty() {
        return Err(Error::invocation(format!("the {wrapper} must be XML")));
    }
    let is_wrapper = |only: &Element| {
        let is_junos = wrapper == "configuration";
        (only.name == wrapper || only.name == "data") && (is_junos || ["", BASE].contains(&&*only.namespace))
    };
    if matches!(&outer.children[..], [only] if is_wrapper(only)) {
        outer = Element { name: wrapper.into(), ..outer.children.remove(0) };
    }
    Ok(outer)
}
