//! Salt's `http` module. Its returns are those of Salt's default backend, tornado.

mod reply;
mod request;
mod send;
pub mod slack;

use std::time::Duration;

use proxyhost_core::Context;
use proxyhost_types::{Kwargs, Map, Result};
use tokio::time::{Instant, sleep_until};

use reply::Shape;
use request::{LOCAL_FILES, Request};

pub use module::functions;

/// When to try again, and when to give up.
pub struct Attempts {
    deadline: Instant,
    interval: Duration,
}

impl Attempts {
    /// The keyword `request_interval` sets the pause. Salt makes none without it, which would flood a server.
    pub fn new(wait_for: Duration, keywords: &Map) -> Result<Self> {
        let interval = keywords.read("request_interval")?.unwrap_or(Duration::from_secs(1));
        Ok(Self { deadline: Instant::now() + wait_for, interval })
    }

    /// Waits for the next attempt. False if the time is up.
    pub async fn pause(&self) -> bool {
        let now = Instant::now();
        if now >= self.deadline {
            return false;
        }
        sleep_until(self.deadline.min(now + self.interval)).await;
        true
    }
}

#[proxyhost_macros::module(name = "http")]
mod module {
    use super::*;

    /// Send an HTTP request from the proxy's machine, and return its `body`. A failure returns `error`.
    ///
    /// The main keywords are `method`, `params`, `data`, `header_dict`, `username`, `password`, `ca_bundle`,
    /// `verify_ssl` and `timeout`. With `status`, `headers`, `text` or `decode`, the return has more keys.
    ///
    /// ```text
    /// salt sw1 http.query https://netbox.example.net/api/status/ decode=True
    /// ```
    pub async fn query(cx: &Context, url: String, kwargs: Kwargs) -> Result<Map> {
        let mut keywords = kwargs.clean();
        // `text_out=False` turns the copy off, and names no file.
        keywords.retain(|key, value| value.is_truthy() || !LOCAL_FILES.contains(&&*key.to_string()));
        let (shape, is_dry) = (Shape::read(cx, &keywords)?, keywords.read("test")? == Some(true));
        let test_url: Option<String> = keywords.read("test_url")?.filter(|_| is_dry);
        let request = Request::read(cx, test_url.as_ref().unwrap_or(&url), &keywords).await?;
        let mut answer = Map::new();
        if is_dry {
            if test_url.is_none() {
                return Ok(answer);
            }
            answer.insert("test", true);
        }
        answer.extend(shape.answer(send::send(cx.id(), request).await).await?);
        Ok(answer)
    }

    /// Repeat `http.query` until it returns no error. No attempt starts after `wait_for` seconds.
    ///
    /// `request_interval` is the pause between attempts, one second unless given.
    pub async fn wait_for_successful_query(
        cx: &Context,
        url: String,
        #[default(300)] wait_for: Duration,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let attempts = Attempts::new(wait_for, &kwargs.0)?;
        loop {
            let outcome = query(cx, url.clone(), kwargs.clone()).await;
            let is_final = match &outcome {
                Ok(answer) => !answer.contains("error"),
                // A server that is starting may send a body that cannot be decoded.
                Err(error) => error.code != proxyhost_types::Code::Execution,
            };
            if is_final || !attempts.pause().await {
                return outcome;
            }
        }
    }
}
