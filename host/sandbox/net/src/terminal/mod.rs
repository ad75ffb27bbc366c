//! A device's command line, over SSH or telnet, which stays logged in between jobs.

mod ahead;
mod batch;
mod by_hand;
mod console;
mod echo;
mod line;
pub(crate) mod log;
mod login;
mod request;
mod screen;
mod telnet;
mod untangle;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_settings::terminal::ENCODING;
use proxyhost_types::{Error, Map, Result};
use tokio::sync::Mutex;

use crate::endpoint::{only_options, printable};
use crate::{Endpoint, Scope};
use by_hand::Step;
use console::Console;
use line::Line;
use log::Log;
use login::{Login, is_privileged};
use request::{Encoding, Request};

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
}

/// How a platform's command line behaves.
struct Style {
    prompt: Arc<Regex>,
    pager: Option<Arc<Regex>>,
    /// A log message, from its start to the end of its line.
    unsolicited: Option<Arc<Regex>>,
    setup: Vec<String>,
    enable: Option<String>,
    enable_at_login: bool,
    privileged: bool,
}

impl Style {
    fn read(options: &Map) -> Result<Self> {
        let known = ["prompt", "pager", "unsolicited", "setup", "enable", "enable_at_login", "privileged"];
        only_options(options, &known)?;
        let text = |key| options.read::<String>(key).map(|text| text.filter(|it| !it.is_empty()));
        let compile = |key: &str, pattern: &str| regex::compile(pattern).map_err(|error| error.context(key));
        let optional = |key| text(key)?.map(|pattern| compile(key, &pattern)).transpose();
        Ok(Self {
            prompt: compile("prompt", text("prompt")?.as_deref().unwrap_or(r"[>#$%] ?\Z"))?,
            pager: optional("pager")?,
            unsolicited: optional("unsolicited")?,
            setup: options.read("setup")?.unwrap_or_default(),
            enable: text("enable")?,
            enable_at_login: options.read("enable_at_login")?.unwrap_or(true),
            privileged: options.read("privileged")?.unwrap_or(false),
        })
    }
}

impl Terminal {
    /// Logs in, unless the terminal is still up and fit for these settings.
    pub(crate) async fn open(&self, scope: &Scope, endpoint: &Endpoint, options: &Map) -> Result<()> {
        let style = Style::read(options)?;
        let mut slot = self.0.lock().await;
        if let Some(mut old) = slot.take() {
            let lowly = style.privileged && style.enable.is_some() && !is_privileged(&old.console.prompt);
            let line = &mut old.console.line;
            if old.endpoint == *endpoint
                && !lowly
                && (line.heard.elapsed() < FRESH || line.answers().await)
                && old.catch_up().await.is_ok()
            {
                old.style = style;
                *slot = Some(old);
                return Ok(());
            }
            old.console.line.close().await;
        }
        let plain = endpoint.plain()?;
        let encoding = Encoding::named(&plain.get(&ENCODING)?)?;
        let log = Log::for_endpoint(&plain, &scope.network.logs)?;
        let logging_in = async {
            let mut line = Box::pin(Line::open(scope, &plain, log.clone())).await?;
            let prompt = Login::new(&mut line, &plain, &style).run().await?;
            let mut console = Console::new(line, prompt);
            for command in &style.setup {
                console.send(&Request::new(command, &Map::new(), encoding)?, &style).await?;
            }
            Ok(console)
        };
        let console: Result<Console> = logging_in.await;
        log.flush(console.is_err()).await;
        let console = console?;
        *slot = Some(Box::new(Standing { endpoint: endpoint.clone(), style, encoding, console }));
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

    /// The last prompt seen, or nothing if the terminal is closed.
    pub async fn prompt(&self) -> String {
        self.0.lock().await.as_ref().map(|it| it.console.prompt.clone()).unwrap_or_default()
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
            standing.console.line.close().await;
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
