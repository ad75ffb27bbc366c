//! A state's argument `retry`.

use std::time::Duration;

use proxyhost_types::{Error, FromValue, Result, Value};

pub struct Retry {
    pub attempts: u32,
    pub until: bool,
    interval: Duration,
    splay: Duration,
}

impl Retry {
    pub fn read(given: &Value) -> Result<Self> {
        let mut retry =
            Self { attempts: 2, until: true, interval: Duration::from_secs(30), splay: Duration::ZERO };
        let Value::Map(settings) = given else {
            let on = bool::from_value(given.clone())
                .map_err(|_| Error::invocation("'retry' is neither True nor a mapping"))?;
            retry.attempts *= u32::from(on || given.is_nil());
            return Ok(retry);
        };
        for (key, value) in settings.clone() {
            let read = match key.as_str() {
                Some("attempts") => u32::from_value(value).map(|value| retry.attempts = value),
                Some("until") => bool::from_value(value).map(|value| retry.until = value),
                Some("interval") => Duration::from_value(value).map(|value| retry.interval = value),
                Some("splay") => Duration::from_value(value).map(|value| retry.splay = value),
                _ => Err(Error::invocation("is not attempts, until, interval or splay")),
            };
            read.map_err(|error| Error::invocation(format!("The retry setting '{key}' {error}")))?;
        }
        Ok(retry)
    }

    /// The time to wait before the next attempt.
    pub fn pause(&self) -> Duration {
        self.interval + self.splay.mul_f64(rand::random())
    }
}

impl std::fmt::Display for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "The state would be retried every {} seconds (with a splay of up to {} seconds) \
             a maximum of {} times or until a result of {} is returned",
            self.interval.as_secs_f64(),
            self.splay.as_secs_f64(),
            self.attempts,
            Value::Bool(self.until)
        )
    }
}
