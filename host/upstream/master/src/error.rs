//! Why a request to a master failed, and a filter that reports each cause once.

use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_types::Error;
use tokio::time::Instant;

pub(crate) type Outcome<T> = Result<T, Fault>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// No connection, no answer or a garbled one: the same request may work later.
    Away(String),
    /// The master answered, and did not do it.
    Refused(String),
    /// The id's key waits for `salt-key -a`.
    Pending,
    /// The id's key was rejected, or the master knows the id by another key.
    Rejected,
    /// The master has reached `max_minions`.
    Full,
    /// The master did not prove who it is.
    Untrusted(String),
    /// The id's own key cannot be read or made.
    Keyless(String),
}

impl Fault {
    pub fn garbled(why: impl std::fmt::Display) -> Self {
        Self::Away(format!("garbled data from the master: {why}"))
    }

    pub fn into_error(self, master: &str) -> Error {
        let message = format!("master {master}: {self}");
        match self {
            Self::Away(_) => Error::disconnected(message),
            Self::Refused(_) => Error::execution(message),
            Self::Pending | Self::Rejected | Self::Full | Self::Untrusted(_) => Error::auth(message),
            Self::Keyless(why) => Error::auth(why),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Away(error.to_string())
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Away(why) | Self::Refused(why) | Self::Untrusted(why) | Self::Keyless(why) => why,
            Self::Pending => {
                "The Salt Master has cached the public key for this node; accept it there with salt-key -a"
            }
            Self::Rejected => {
                "The Salt Master has rejected this minion's public key, or knows its id by another key; \
                 delete the key there with salt-key -d"
            }
            Self::Full => "the master has reached its max_minions",
        })
    }
}

/// Lets a lasting problem into the log once, and again every ten minutes.
#[derive(Default)]
pub(crate) struct Once(Mutex<Vec<(String, Instant)>>);

impl Once {
    const REPEAT: Duration = Duration::from_secs(600);
    const CAUSES: usize = 16;

    pub fn is_news(&self, cause: &str) -> bool {
        let mut seen = self.0.lock();
        seen.retain(|(_, since)| since.elapsed() < Self::REPEAT);
        let news = seen.len() < Self::CAUSES && seen.iter().all(|(old, _)| old != cause);
        if news {
            seen.push((cause.to_owned(), Instant::now()));
        }
        news
    }

    pub fn reset(&self) {
        self.0.lock().clear();
    }
}

/// Text from the wire, made short and safe for a terminal.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(120).flat_map(char::escape_debug).collect()
}

/// Between three quarters and five quarters of `delay`, so that hosts and ids drift apart.
pub(crate) fn jitter(delay: Duration) -> Duration {
    delay.mul_f64(rand::random_range(0.75..1.25))
}
