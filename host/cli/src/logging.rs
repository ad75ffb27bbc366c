//! The log, on standard error and in a file, as Salt's text or as JSON.

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use parking_lot::Mutex;
use proxyhost_format::output::printable;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::syslog::Syslog;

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
    console: LevelFilter,
    sink: Option<(LevelFilter, Sink)>,
    json: bool,
}

/// Where `log_file` leads.
enum Sink {
    File(Mutex<LogFile>),
    Syslog(Syslog),
}

impl Log {
    pub fn console(level: LevelFilter) -> Self {
        Self { console: level, sink: None, json: false }
    }

    pub fn json(self, json: bool) -> Self {
        Self { json, ..self }
    }

    pub fn file(self, path: &Path, level: LevelFilter) -> anyhow::Result<Self> {
        let file = match open(path) {
            Ok(file) => file,
            Err(error) => bail!(
                "cannot open the log file {}: {error}. Name a file that this user can write, with --log-file or \
                 with log_file in the config, or start proxyhost as a user who can write there",
                path.display()
            ),
        };
        Ok(Self {
            sink: Some((level, Sink::File(Mutex::new(LogFile { path: path.to_owned(), file })))),
            ..self
        })
    }

    pub fn syslog(self, url: &str, level: LevelFilter) -> anyhow::Result<Self> {
        let syslog = Syslog::open(url).with_context(|| format!("log_file {url}"))?;
        Ok(Self { sink: Some((level, Sink::Syslog(syslog))), ..self })
    }

    pub fn install(self) {
        _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(self));
    }

    fn most(&self) -> LevelFilter {
        self.console.max(self.sink.as_ref().map_or(LevelFilter::OFF, |(level, _)| *level))
    }

    fn line(&self, level: Level, fields: &Fields, stamped: bool) -> String {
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
        let stamp =
            if stamped { jiff::Zoned::now().strftime("%F %T,%3f ").to_string() } else { String::new() };
        // Further lines are indented, so that a device cannot forge an entry.
        format!("{stamp}[{name:<8}] {}\n", printable(&text).replace('\n', "\n    "))
    }
}

impl<S: Subscriber> Layer<S> for Log {
    /// Libraries are left out at every level: their traces hold packets, and packets hold passwords.
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.is_event() && *metadata.level() <= self.most() && metadata.target().starts_with("proxyhost")
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.most())
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (level, mut fields) = (*event.metadata().level(), Fields::default());
        event.record(&mut fields);
        if level <= self.console {
            _ = std::io::stderr().write_all(self.line(level, &fields, false).as_bytes());
        }
        match self.sink.as_ref().filter(|(most, _)| level <= *most) {
            Some((_, Sink::File(file))) => file.lock().append(&self.line(level, &fields, true)),
            Some((_, Sink::Syslog(syslog))) => syslog.send(level, &self.line(level, &fields, false)),
            None => {}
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

struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    /// Follows the name, not the file, so logrotate needs to send no signal.
    fn append(&mut self, line: &str) {
        if self.is_moved()
            && let Ok(file) = open(&self.path)
        {
            self.file = file;
        }
        _ = self.file.write_all(line.as_bytes());
    }

    #[cfg(unix)]
    fn is_moved(&self) -> bool {
        use std::os::unix::fs::MetadataExt;
        let identity = |found: fs::Metadata| (found.dev(), found.ino());
        fs::metadata(&self.path).map(identity).ok() != self.file.metadata().map(identity).ok()
    }

    #[cfg(not(unix))]
    fn is_moved(&self) -> bool {
        !self.path.exists()
    }
}

fn open(path: &Path) -> std::io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    options.create(true).append(true).open(path)
}
