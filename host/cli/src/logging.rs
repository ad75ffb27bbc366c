//! The log, on standard error and in a file, as Salt's text or as JSON.

mod queue;
mod streams;
mod syslog;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt::{self, Write as _};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use proxyhost_format::output::printable;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub use queue::WhenFull;
use queue::{Line, Output, Queue};
use streams::{Console, LogFile};
use syslog::Syslog;

/// How long a host that is ending waits for a reader that takes nothing.
pub const FOR_A_COLLECTOR: Duration = Duration::from_secs(2);
/// The same for a single command, whose reader may be paging through its output.
pub const FOR_A_PERSON: Duration = Duration::from_secs(3600);

static INSTALLED: OnceLock<Vec<Outlet>> = OnceLock::new();

/// One of Salt's names for a level.
pub fn level(name: &str) -> anyhow::Result<LevelFilter> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "all" | "garbage" | "trace" => LevelFilter::TRACE,
        "debug" => LevelFilter::DEBUG,
        "profile" | "info" => LevelFilter::INFO,
        "warning" | "warn" => LevelFilter::WARN,
        "error" | "critical" => LevelFilter::ERROR,
        "quiet" => LevelFilter::OFF,
        _ => bail!("'{name}' is not a log level; use quiet, error, warning, info, debug or trace"),
    })
}

pub struct Log {
    /// Standard error comes first.
    outputs: Vec<(LevelFilter, Box<dyn Output>, Stamp)>,
    json: bool,
}

/// Whether a line of text starts with the time. The journal and syslog add their own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stamp {
    With,
    Without,
}

struct Outlet {
    most: LevelFilter,
    form: Form,
    queue: Queue,
}

#[derive(Clone, Copy)]
struct Form {
    json: bool,
    stamp: Stamp,
}

impl Log {
    pub fn console(level: LevelFilter) -> Self {
        Self { outputs: vec![(level, Box::new(Console), Stamp::Without)], json: false }
    }

    pub fn json(self, json: bool) -> Self {
        Self { json, ..self }
    }

    pub fn file(mut self, path: &Path, level: LevelFilter) -> anyhow::Result<Self> {
        let file = match LogFile::open(path) {
            Ok(file) => file,
            Err(error) => bail!(
                "cannot open the log file {}: {error}. Name a file that this user can write, with --log-file or \
                 with log_file in the config, or start proxyhost as a user who can write there",
                path.display()
            ),
        };
        self.outputs.push((level, Box::new(file), Stamp::With));
        Ok(self)
    }

    pub fn syslog(mut self, url: &str, level: LevelFilter) -> anyhow::Result<Self> {
        let syslog = Syslog::open(url).with_context(|| format!("log_file {url}"))?;
        self.outputs.push((level, Box::new(syslog), Stamp::Without));
        Ok(self)
    }

    pub fn install(self) {
        let outlet = |(most, output, stamp)| {
            let form = Form { json: self.json, stamp };
            Outlet { most, form, queue: Queue::new(output, move |count| form.notice(count)) }
        };
        let outlets = INSTALLED.get_or_init(|| self.outputs.into_iter().map(outlet).collect());
        let most = outlets.iter().map(|outlet| outlet.most).max().unwrap_or(LevelFilter::OFF);
        _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Events { most }));
    }
}

fn outlets() -> &'static [Outlet] {
    INSTALLED.get().map_or(&[], Vec::as_slice)
}

/// From now on threads write the log, and the report of a panic. Call [`flush`] before the process ends.
pub fn write_in_background(when_full: WhenFull) {
    for outlet in outlets() {
        outlet.queue.start(when_full);
    }
    std::panic::set_hook(Box::new(|panic| {
        let (thread, backtrace) = (std::thread::current(), Backtrace::capture());
        let mut report = format!("thread '{}' {panic}", thread.name().unwrap_or("<unnamed>"));
        if backtrace.status() == BacktraceStatus::Captured {
            _ = write!(report, "\n{backtrace}");
        }
        say(&report);
        // The process may not outlive the panic.
        flush(FOR_A_COLLECTOR);
    }));
}

/// Puts a line on standard error, in order with the log and at any level.
pub fn say(text: &str) {
    if let Some(console) = outlets().first() {
        console.queue.push(Line { level: Level::ERROR, text: format!("{text}\n") });
    }
}

pub fn is_flushed() -> bool {
    outlets().iter().all(|outlet| outlet.queue.is_idle())
}

/// Waits for the log to be written. A reader may take nothing for `patience`, and may need five times that in all.
pub fn flush(patience: Duration) {
    let deadline = Instant::now() + 5 * patience;
    for outlet in outlets() {
        outlet.queue.flush(patience, deadline);
    }
}

impl Form {
    fn notice(self, dropped: u64) -> Line {
        let message =
            format!("{dropped} lines of the log were dropped here, since they were not read in time");
        Line { level: Level::WARN, text: self.text(Level::WARN, &Fields { message, named: Vec::new() }) }
    }

    fn text(self, level: Level, fields: &Fields) -> String {
        let name = if level == Level::WARN { "WARNING" } else { level.as_str() };
        if self.json {
            let mut object = serde_json::Map::new();
            object.insert("time".into(), format!("{:.3}", jiff::Timestamp::now()).into());
            object.insert("level".into(), name.to_ascii_lowercase().into());
            object.extend(fields.named.iter().map(|(key, value)| ((*key).into(), value.as_str().into())));
            object.insert("message".into(), fields.message.as_str().into());
            return format!("{}\n", serde_json::Value::Object(object));
        }
        let mut text = String::new();
        let (devices, others): (Vec<_>, Vec<_>) = fields.named.iter().partition(|(key, _)| *key == "device");
        for (_, id) in devices {
            _ = write!(text, "{id}: ");
        }
        text += &fields.message;
        for (key, value) in others {
            _ = write!(text, " [{key} {value}]");
        }
        let stamp = if self.stamp == Stamp::With {
            jiff::Zoned::now().strftime("%F %T,%3f ").to_string()
        } else {
            String::new()
        };
        // Further lines are indented, so that a device cannot forge an entry.
        format!("{stamp}[{name:<8}] {}\n", printable(&text).replace('\n', "\n    "))
    }
}

/// Hands each event to the outlets that want it.
struct Events {
    most: LevelFilter,
}

impl<S: Subscriber> Layer<S> for Events {
    /// Libraries are left out at every level: their traces hold packets, and packets hold passwords.
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.is_event() && *metadata.level() <= self.most && metadata.target().starts_with("proxyhost")
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.most)
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (level, mut fields) = (*event.metadata().level(), Fields::default());
        event.record(&mut fields);
        for outlet in outlets().iter().filter(|outlet| level <= outlet.most) {
            outlet.queue.push(Line { level, text: outlet.form.text(level, &fields) });
        }
    }
}

#[derive(Default)]
struct Fields {
    message: String,
    named: Vec<(&'static str, String)>,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => self.message = format!("{value:?}"),
            name => self.named.push((name, format!("{value:?}"))),
        }
    }
}
