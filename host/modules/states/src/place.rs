//! Whose files a `file` state or function means: the proxy's machine's, or the device's.

use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Error, FromValue, Kind, Result, Value, map};

use crate::compile::Chunk;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Proxy,
    Device,
}

const SAY_WHERE: &str = "This could mean a file on the device or on the proxy's machine. Give 'on_proxy: False' for \
                         the device or 'on_proxy: True' for the proxy's machine, or set the option \
                         file_states_on_proxy";
const SAY_PROXY: &str = "This device runs its own commands, but its driver offers no files. Give 'on_proxy: True' to \
                         act on the proxy's machine, or set the option file_states_on_proxy to True";
const NO_FILES: &str = "'on_proxy: False' asks for the device's files, and its driver offers none. Leave it out, or \
                        give 'on_proxy: True', to act on the proxy's machine";

/// The argument `on_proxy`. Empty text, which a template makes of a variable that is not set, chooses no place.
#[derive(Clone, Copy)]
pub struct OnProxy(pub bool);

impl FromValue for OnProxy {
    fn from_value(value: Value) -> Result<Self> {
        if is_blank(&value) {
            return Err(Error::invocation(
                "is empty; give False for the device or True for the proxy's machine",
            ));
        }
        bool::from_value(value).map(Self)
    }
}

fn is_blank(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn by_option(cx: &Context) -> Result<Option<bool>> {
    let opts = cx.opts();
    if opt::FILE_STATES_ON_PROXY.given(&opts).is_some_and(is_blank) {
        return Ok(None);
    }
    opt::FILE_STATES_ON_PROXY.read(&opts)
}

fn has_files(cx: &Context) -> bool {
    cx.functions().with_signature(&Kind::Proxy, "fs_look", |_| ()).is_some()
}

impl Place {
    /// From the argument `on_proxy`, or else the option. Where a user could mean either place, one must say.
    pub fn choose(cx: &Context, on_proxy: Option<OnProxy>) -> Result<Self> {
        let on_proxy = on_proxy.map(|OnProxy(said)| said);
        if !has_files(cx) {
            return match on_proxy {
                Some(true) => Ok(Self::Proxy),
                Some(false) => Err(Error::execution(NO_FILES)),
                None if Self::of_commands(cx) == Self::Proxy => Ok(Self::Proxy),
                None if by_option(cx)? == Some(true) => Ok(Self::Proxy),
                None => Err(Error::execution(SAY_PROXY)),
            };
        }
        match on_proxy.or(by_option(cx)?) {
            Some(true) => Ok(Self::Proxy),
            Some(false) => Ok(Self::Device),
            None => Err(Error::execution(SAY_WHERE)),
        }
    }

    /// For a function that changes nothing. If nobody says, it reads the proxy's machine, as in Salt.
    #[cfg(unix)]
    pub fn for_reading(cx: &Context, on_proxy: Option<OnProxy>) -> Result<Self> {
        let is_said = on_proxy.is_some() || (has_files(cx) && by_option(cx)?.is_some());
        if is_said { Self::choose(cx, on_proxy) } else { Ok(Self::Proxy) }
    }

    /// Where `cmd.run` runs.
    pub fn of_commands(cx: &Context) -> Self {
        if cx.functions().is_from_plugin("cmd.run") { Self::Device } else { Self::Proxy }
    }

    /// Where a built-in state that manages a file acts. `None` for any other state.
    pub fn of_state(cx: &Context, chunk: &Chunk) -> Result<Option<Self>> {
        let function = chunk.function();
        if !cx.functions().is_builtin(&Kind::State, &function) {
            return Ok(None);
        }
        if chunk.state == "file" {
            return Self::choose(cx, chunk.low.read("on_proxy")?).map(Some);
        }
        Ok((function == "netconfig.saved").then_some(Self::Proxy))
    }

    /// The context for commands that check a file in this place. Nobody takes those for a router's commands.
    pub fn for_commands(self, cx: &Context) -> Context {
        match self {
            Self::Proxy => cx.with_opts(map! { opt::CMD_ON_PROXY.name => true }),
            Self::Device => cx.clone(),
        }
    }
}
