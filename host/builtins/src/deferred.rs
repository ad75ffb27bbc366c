//! Lets a plugin have one of its own functions called later, on the same device, across restarts.

pub use module::functions;

#[proxyhost_macros::module(name = "deferred")]
mod module {
    use std::time::Duration;

    use jiff::{Timestamp, Zoned};
    use proxyhost_core::Context;
    use proxyhost_timetable::{Moment, TIME_FORMAT};
    use proxyhost_types::{Error, Map, Result, Value, map};

    /// For plugins: call `function(name)` in `seconds`, and then every few seconds until it is cancelled.
    ///
    /// False, with nothing saved, under a `proxyhost call` that has no running host.
    #[guest_safe]
    pub async fn save(
        cx: &Context,
        name: &str,
        function: &str,
        seconds: Duration,
        data: Option<Value>,
    ) -> Result<bool> {
        let due = Timestamp::now().checked_add(seconds).map_err(Error::invocation)?;
        cx.defer(name, function, due, data.into()).await
    }

    /// For plugins: the names of the saved calls, oldest first, each with its time.
    #[guest_safe]
    pub fn list(cx: &Context) -> Result<Map> {
        cx.deferred_calls()
    }

    /// For plugins: the data of a saved call, or None.
    #[guest_safe]
    pub async fn get(cx: &Context, name: &str) -> Result<Option<Value>> {
        cx.deferred_data(name).await
    }

    /// For plugins: forget a saved call. False if there was none.
    #[guest_safe]
    pub async fn cancel(cx: &Context, name: &str) -> Result<bool> {
        cx.cancel_deferred(name).await
    }

    /// The next time that is `at`, such as 5pm, or else `seconds` from now: as `{seconds, local}`.
    #[guest_safe]
    pub fn time(at: Option<Value>, seconds: Option<Duration>) -> Result<Map> {
        let now = Zoned::now();
        let time = match at {
            Some(at) => {
                let next = Moment::parse(&at)?.next_after(&now);
                next.ok_or_else(|| Error::invocation(format!("'{at}' has passed")))?
            }
            None => now.timestamp().checked_add(seconds.unwrap_or_default()).map_err(Error::invocation)?,
        };
        Ok(map! {
            "seconds" => time.duration_since(now.timestamp()).as_secs_f64(),
            "local" => time.to_zoned(now.time_zone().clone()).strftime(TIME_FORMAT).to_string(),
        })
    }
}
