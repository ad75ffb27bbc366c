//! Lets a plugin have one of its own functions called later, on the same device, and keep data for it.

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
        cx.deferred().save(name, function, due, data.into()).await
    }

    /// For plugins: save data for this device, with no call.
    #[guest_safe]
    pub async fn keep(cx: &Context, name: &str, data: Option<Value>) -> Result<bool> {
        cx.deferred().keep(name, data.into()).await.map(|()| true)
    }

    /// For drivers: call `function(name)` if the present call ends, or is cut short, without cancelling it.
    #[guest_safe]
    pub async fn guard(cx: &Context, name: &str, function: &str, data: Option<Value>) -> Result<bool> {
        cx.deferred().guard(name, function, data.into()).await.map(|()| true)
    }

    /// For drivers: lock the device against other ids and processes, until the present call ends.
    ///
    /// Without `wait`, it is False at once if another holds the lock.
    #[guest_safe]
    pub async fn lock(cx: &Context, #[default(true)] wait: bool) -> Result<bool> {
        cx.deferred().lock_device(wait).await
    }

    /// For plugins: whether a running host is behind this job, so that `deferred.save` works.
    #[guest_safe]
    pub fn lasting(cx: &Context) -> bool {
        cx.process().is_lasting()
    }

    /// For plugins: the names of this device's records, oldest first, each with its time or None.
    #[guest_safe]
    pub async fn list(cx: &Context) -> Result<Map> {
        cx.deferred().list().await
    }

    /// For plugins: the names of the calls that cannot be tied to this device, each with the reason.
    #[guest_safe]
    pub async fn held(cx: &Context) -> Result<Map> {
        cx.deferred().held().await
    }

    /// Tie a held call, named `PLUGIN.NAME`, to the device as it is now, so that it runs.
    ///
    /// `schedule.list show_all=True` shows the calls, and why each is held.
    pub async fn release(cx: &Context, name: &str) -> Result<Map> {
        let comment = if cx.deferred().release(name).await? {
            format!("{name} now belongs to this device.")
        } else {
            format!("{name} belongs to this device already.")
        };
        Ok(map! { "result" => true, "comment" => comment })
    }

    /// For plugins: the data of a record, or None.
    #[guest_safe]
    pub async fn get(cx: &Context, name: &str) -> Result<Option<Value>> {
        cx.deferred().data(name).await
    }

    /// For plugins: forget a record, or a held call. False if there was none.
    #[guest_safe]
    pub async fn cancel(cx: &Context, name: &str) -> Result<bool> {
        cx.deferred().cancel(name).await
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
