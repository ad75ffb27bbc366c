//! An engine that posts a device's events to the endpoint `webhook`, as JSON.

use proxyhost_sdk::prelude::*;

const ATTEMPTS: u32 = 3;

fn post(body: &Map) -> Result<()> {
    let request = http::post("").endpoint("webhook").timeout(Duration::from_secs(10));
    request.json(body.clone()).send()?.check().map(drop)
}

/// Forwards events to a webhook.
#[plugin(needs(http, endpoints("webhook")))]
mod webhook {
    use super::*;

    /// Post `{id, tag, data}` for each event whose tag starts with one of `tags`, or for all if there are none.
    #[kind("engine")]
    pub fn event(tag: &str, data: Value, config: Map) -> Result<()> {
        let prefixes: Vec<String> = config.read("tags")?.unwrap_or_default();
        if !prefixes.is_empty()
            && !prefixes.iter().any(|prefix| tag.starts_with(prefix.trim_end_matches('*')))
        {
            return Ok(());
        }
        let body = map! { "id" => salt::grains("id"), "tag" => tag, "data" => data };
        for attempt in 1..ATTEMPTS {
            match post(&body) {
                Err(error) if !matches!(error.code, Code::Denied | Code::Auth) => {
                    time::sleep(Duration::from_secs(attempt.into()))?
                }
                outcome => return outcome,
            }
        }
        post(&body).map_err(|error| error.context(format!("{tag} was not delivered")))
    }
}
