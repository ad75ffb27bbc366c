//! Shows a job's replies as they come, and keeps the score.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use futures::{Stream, StreamExt};
use proxyhost_format::output::{Options, Outputter};
use proxyhost_types::{Map, Value, map};
use tokio::time::Instant;

use super::terminal::Terminal;

/// A run that is over sooner shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(900);

pub struct Report {
    pub terminal: Terminal,
    pub matched: BTreeSet<String>,
    /// Matched, and not yet answered.
    pub waiting: BTreeSet<String>,
    /// Not started in time to be matched.
    pub skipped: BTreeSet<String>,
    pub failed: usize,
    /// Of hosts, rather than of devices.
    pub errors: BTreeSet<String>,
    outputter: Option<Outputter>,
    color: bool,
    timeout: f64,
    /// JSON is one object, so it waits for the end.
    held: BTreeMap<String, Value>,
}

impl Report {
    /// Without an `outputter`, each return chooses its own.
    pub fn new(outputter: Option<Outputter>, color: bool, timeout: f64) -> Self {
        Self {
            terminal: Terminal::new(),
            matched: BTreeSet::new(),
            waiting: BTreeSet::new(),
            skipped: BTreeSet::new(),
            failed: 0,
            errors: BTreeSet::new(),
            held: BTreeMap::new(),
            outputter,
            color,
            timeout,
        }
    }

    pub async fn follow(&mut self, replies: impl Stream<Item = Result<Map>>) -> Result<()> {
        let started = Instant::now();
        let mut replies = std::pin::pin!(replies);
        while let Some(reply) = replies.next().await {
            let mut reply = match reply {
                Ok(reply) => reply,
                // The other hosts carry on. A bad target is the same error from each.
                Err(error) => {
                    if self.errors.insert(format!("{error:#}")) {
                        self.terminal.note(format!("proxyhost: {error:#}"));
                    }
                    continue;
                }
            };
            match reply.take::<String>("kind")?.as_str() {
                "matched" => {
                    let ids: Vec<String> = reply.take("ids")?;
                    self.waiting.extend(ids.clone());
                    self.matched.extend(ids);
                }
                "return" => {
                    let own = reply.read::<String>("out")?.and_then(|name| Outputter::from_name(&name));
                    self.show(reply.take("id")?, reply.take("return")?, reply.take("success")?, own).await;
                }
                "timeout" => {
                    let text = format!(
                        "Minion did not return. [No response]\nIt had {} s (see --timeout), and is {}.",
                        self.timeout,
                        condition(&reply)
                    );
                    self.show(reply.take("id")?, text.into(), false, None).await;
                }
                "skipped" => self.skip(reply.take("id")?, &condition(&reply)),
                _ => {}
            }
            if started.elapsed() > QUIET_TIME {
                self.terminal.progress(&self.progress(started.elapsed()));
            }
        }
        Ok(())
    }

    pub fn skip(&mut self, id: String, condition: &str) {
        self.terminal.note(format!("Cannot tell whether the target matches {id}, which is {condition}"));
        self.skipped.insert(id);
    }

    pub async fn show(&mut self, id: String, value: Value, success: bool, own: Option<Outputter>) {
        self.waiting.remove(&id);
        self.failed += usize::from(!success);
        if self.outputter == Some(Outputter::Json) {
            self.held.insert(id, value);
        } else {
            let options = Options { color: self.color, failed: !success };
            let text = self.outputter.or(own).unwrap_or_default().render(&map! { id => value }, options);
            self.terminal.print(&text).await;
        }
    }

    /// Prints what was held back.
    pub async fn flush(&mut self) {
        if self.outputter == Some(Outputter::Json) {
            let returns = std::mem::take(&mut self.held).into_iter().collect();
            self.terminal.print(&Outputter::Json.render(&returns, Options::default())).await;
        }
    }

    fn progress(&self, elapsed: Duration) -> String {
        let (total, seconds) = (self.matched.len(), elapsed.as_secs());
        let done = total - self.waiting.len();
        let awaited =
            if self.waiting.is_empty() { "devices to start".to_owned() } else { some(&self.waiting) };
        format!("{done}/{total} done, {} failed, {seconds} s; waiting for {awaited}", self.failed)
    }
}

/// A device's `state`, with its `error` if it has one.
pub fn condition(fields: &Map) -> String {
    let text = |name| fields.get(name).and_then(Value::as_str);
    let state = match text("state").unwrap_or_default() {
        "ready" | "idle" if text("error").is_none() => "still at work",
        "backoff" => "not connected",
        other => other,
    };
    text("error").map_or_else(|| state.to_owned(), |error| format!("{state}: {error}"))
}

/// The first few ids, and how many more there are.
pub fn some(ids: &BTreeSet<String>) -> String {
    const NAMED: usize = 5;
    let named = ids.iter().take(NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
    if ids.len() > NAMED { format!("{named} and {} more", ids.len() - NAMED) } else { named }
}
