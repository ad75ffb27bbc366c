//! A device's command line, over SSH or telnet, which stays logged in between jobs.

mod ahead;
mod batch;
mod by_hand;
mod console;
mod echo;
mod line;
pub(crate) mod log;
mod login;
mod plan;
mod request;
mod screen;
mod step;
mod telnet;
mod trust;
mod untangle;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_types::{Error, Map, Result, Value};
use tokio::sync::Mutex;

use crate::endpoint::{only_options, printable};
use crate::{Endpoint, Scope};
use by_hand::Step;
use console::Console;
use line::Line;
use log::Log;
use login::{Entry, Login};
use plan::Plan;
use request::{Encoding, Request};
use step::Logout;

/// A connection that has been silent for longer is probed before it is trusted with a command.
const FRESH: Duration = Duration::from_secs(1);
/// The silence that makes a prompt believable when it has another name, follows no echo, or has log messages
/// after it.
const DOUBT: Duration = Duration::from_secs(1);
/// The shortest pause that the timer can measure. A pause of zero only takes in what has arrived.
const TICK: Duration = Duration::from_millis(1);

/// A handle on an endpoint's standing terminal.
#[derive(Clone, Default)]
pub struct Terminal(Arc<Mutex<Option<Box<Standing>>>>);

struct Standing {
    endpoint: Endpoint,
    style: Style,
    encoding: Encoding,
    console: Console,
    /// Whether the login gained privilege.
    is_privileged: bool,
    logout: Option<Logout>,
}

impl Standing {
    async fn log_in(
        scope: &Scope,
        endpoint: &Endpoint,
        options: &Map,
        style: Style,
        log: Log,
    ) -> Result<Box<Self>> {
        let plain = endpoint.plain()?;
        let plan = Plan::read(options, &plain)?;
        let encoding = plan.encoding;
        let mut line = Box::pin(Line::open(scope, &plain, &plan, log)).await?;
        let Entry { prompt, is_privileged, greeting } =
            Login::new(&mut line, &plain, &style, &plan).run().await?;
        // Not before now, since it would split the echo of a credential.
        line.echo_end = plan.echo_end;
        let mut console = Console::new(line, prompt, &style);
        if !plan.skip_login {
            // A read by hand would otherwise give what the device has said to a credential.
            console.line.screen.wipe();
        }
        let notes = step::set_up(&plan.setup, &mut console, &style, encoding).await?;
        console.greeting = greeting;
        let logout = Logout::new(plan.logout, &notes, &console);
        Ok(Box::new(Self { endpoint: endpoint.clone(), style, encoding, console, is_privileged, logout }))
    }

    fn lacks_privilege(&self, style: &Style) -> bool {
        let has_it = style.shows_privilege(&self.console.prompt).unwrap_or(self.is_privileged);
        style.privileged && !has_it
    }

    async fn log_out(mut self: Box<Self>) {
        if let Some(logout) = &self.logout {
            Box::pin(logout.run(&mut self.console, &self.style, self.encoding)).await;
        }
        self.console.line.close().await;
    }
}

/// How a platform's command line behaves.
struct Style {
    prompt: Arc<Regex>,
    /// A line above the prompt that tells the mode.
    context: Option<Arc<Regex>>,
    /// Nothing if privilege does not show in the prompt.
    enable_prompt: Option<Arc<Regex>>,
    pager: Option<Arc<Regex>>,
    /// A log message, from its start to the end of its line.
    unsolicited: Option<Arc<Regex>>,
    /// Whether the device may draw its prompt again before it has answered.
    repaints: bool,
    /// Whether it leaves a command that it has rejected on the line, to be edited.
    retypes: bool,
    is_mute: bool,
    privileged: bool,
}

impl Style {
    const OPTIONS: [&str; 9] = [
        "prompt",
        "context",
        "enable_prompt",
        "pager",
        "unsolicited",
        "repaints",
        "retypes",
        "echo",
        "privileged",
    ];

    fn read(options: &Map) -> Result<Self> {
        only_options(options, &[&Self::OPTIONS[..], &plan::OPTIONS].concat())?;
        let pattern = |key| plan::pattern(options, key);
        let enable_prompt = if options.contains("enable_prompt") {
            pattern("enable_prompt")?
        } else {
            Some(regex::compile(plan::ENABLE_PROMPT)?)
        };
        Ok(Self {
            prompt: pattern("prompt")?.map_or_else(|| regex::compile(r"[>#$%] ?\Z"), Ok)?,
            context: pattern("context")?,
            enable_prompt,
            pager: pattern("pager")?,
            unsolicited: pattern("unsolicited")?,
            repaints: options.read("repaints")?.unwrap_or(false),
            retypes: options.read("retypes")?.unwrap_or(false),
            is_mute: options.read("echo")? == Some(false),
            // Without a way to gain privilege, a new login would not help.
            privileged: options.read("privileged")?.unwrap_or(false)
                && options.get("enable").is_some_and(Value::is_truthy),
        })
    }

    fn shows_privilege(&self, prompt: &str) -> Option<bool> {
        self.enable_prompt.as_ref().map(|pattern| matches(pattern, prompt))
    }
}

impl Terminal {
    /// Logs in, unless the terminal is still up and fit for these settings.
    pub(crate) async fn open(&self, scope: &Scope, endpoint: &Endpoint, options: &Map) -> Result<()> {
        let style = Style::read(options)?;
        let mut slot = self.0.lock().await;
        if let Some(mut old) = slot.take() {
            let is_fit = old.endpoint == *endpoint && !old.lacks_privilege(&style);
            let line = &mut old.console.line;
            if !is_fit {
                old.log_out().await;
            } else if (line.heard.elapsed() < FRESH || line.answers().await) && old.catch_up().await.is_ok() {
                old.style = style;
                *slot = Some(old);
                return Ok(());
            } else {
                old.console.line.close().await;
            }
        }
        let log = Log::for_endpoint(&endpoint.plain()?, &scope.network.logs)?;
        let standing = Box::pin(Standing::log_in(scope, endpoint, options, style, log.clone())).await;
        log.flush(standing.is_err()).await;
        *slot = Some(standing?);
        Ok(())
    }

    /// Types a line and gives `{echo, output, prompt, undisturbed}`. It never logs in, so nothing is ever typed
    /// twice, or in another mode than the caller thinks. If lines of the option `ahead` were typed too, it
    /// gives `{typed, replies}`.
    pub async fn send(&self, text: &str, options: &Map) -> Result<Map> {
        let mut slot = self.0.lock().await;
        let (by_hand, options) = Step::among(options, text)?;
        let request = Request::new(text, &options, slot.as_ref().map_or(Encoding::Utf8, |it| it.encoding))?;
        // It goes back only after a whole answer, so the rest of one can never pass for the next.
        let mut standing = slot.take().ok_or_else(|| Error::disconnected("the terminal is closed"))?;
        let reply = match by_hand {
            None => standing.console.send(&request, &standing.style).await,
            Some(step) => Box::pin(standing.console.by_hand(step, &request, &standing.style)).await,
        };
        standing.console.line.log.flush(reply.is_err()).await;
        let reply = reply?;
        *slot = Some(standing);
        Ok(reply)
    }

    /// The last prompt seen, below its line of context if it had one, or nothing if the terminal is closed.
    pub async fn prompt(&self) -> String {
        self.0.lock().await.as_ref().map(|it| it.console.whole_prompt()).unwrap_or_default()
    }

    /// Whether the device answers a probe. It never logs in, and types nothing.
    pub async fn alive(&self) -> bool {
        let mut slot = self.0.lock().await;
        let Some(mut standing) = slot.take() else { return false };
        let alive = standing.console.line.answers().await && standing.catch_up().await.is_ok();
        standing.console.line.log.flush(!alive).await;
        if alive {
            *slot = Some(standing);
        }
        alive
    }

    pub async fn close(&self) {
        if let Some(standing) = self.0.lock().await.take() {
            standing.log_out().await;
        }
    }
}

fn matches(pattern: &Regex, line: &str) -> bool {
    !line.is_empty() && pattern.is_match(line).unwrap_or(false)
}

/// The end of a message that quotes the line which the device has stopped on.
fn last_words(screen: &screen::Screen) -> String {
    match printable(&screen.last_line()) {
        line if line.is_empty() => line,
        line => format!("; the device's last line is '{line}'"),
    }
}
