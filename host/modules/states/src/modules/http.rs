//! States that check what a URL answers.

use std::time::Duration;

use proxyhost_builtins::http::Attempts;
use proxyhost_core::{Context, aside};
use proxyhost_macros::module;
use proxyhost_parse::regex;
use proxyhost_types::{Args, Code, Error, Kwargs, Map, Result, Value, map};

use crate::outcome::{Outcome, call, is_dry, items};

pub use states::functions;

/// Whether a check holds, and the sentence that says so.
type Finding = (bool, String);

fn finding(what: String, is_found: bool) -> Finding {
    (is_found, format!("{what} was {}found.", if is_found { "" } else { "not " }))
}

async fn is_in(pattern: &Value, text: &str) -> Result<bool> {
    aside::run_if(true, || regex::compile(&pattern.to_string())?.is_match(text).map_err(regex::gave_up)).await
}

async fn check_text(wanted: &Value, kind: &str, text: &str) -> Result<Finding> {
    Ok(match kind {
        "pcre" => finding(format!("Match pattern \"{wanted}\""), is_in(wanted, text).await?),
        _ => finding(format!("Match text \"{wanted}\""), text.contains(&wanted.to_string())),
    })
}

async fn check_status(wanted: &Value, kind: &str, status: &str) -> Result<Finding> {
    Ok(match kind {
        "pcre" => finding(format!("Status pattern \"{wanted}\""), is_in(wanted, status).await?),
        "list" if items(wanted).iter().any(|one| one.to_string() == status) => {
            finding(format!("Status {status}"), true)
        }
        "list" => (false, format!("Statuses {wanted} were not found.")),
        _ => finding(format!("Status {wanted}"), wanted.to_string() == status),
    })
}

#[module(name = "http")]
mod states {
    use super::*;

    /// Send a request to the URL `name`, and check the reply's text against `match` and its status against `status`.
    ///
    /// Other arguments go to `http.query`. A dry run sends nothing, unless it has a `test_url` to send it to.
    pub async fn query(
        cx: &Context,
        name: &str,
        r#match: Option<Value>,
        #[default("string")] match_type: &str,
        status: Option<Value>,
        #[default("string")] status_type: &str,
        wait_for: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        if r#match.is_none() && status.is_none() {
            let mut outcome =
                Outcome::failed(" Either match text (match) or a status code (status) is required.");
            outcome.extra.insert("data", Map::new());
            return Ok(outcome);
        }
        if !matches!(match_type, "string" | "pcre") || !matches!(status_type, "string" | "pcre" | "list") {
            return Err(Error::invocation(
                "'match_type' must be string or pcre, and 'status_type' one of those or list",
            ));
        }
        let mut keywords = kwargs.clean();
        let test_url =
            keywords.get("test_url").map(|url| format!(", TEST URL WAS: {url}")).unwrap_or_default();
        keywords.extend(map! { "text" => true, "status" => true, "test" => is_dry(cx) });
        let wait_for = wait_for.filter(Value::is_truthy);
        let function = if wait_for.is_some() { "http.wait_for_successful_query" } else { "http.query" };
        keywords.insert("wait_for", wait_for);
        let data = call(cx, function, name, keywords).await?;

        let field =
            |key| String::from_utf8_lossy(data.get(key).and_then(Value::as_bytes).unwrap_or_default());
        let mut findings = Vec::new();
        if let Some(wanted) = &r#match {
            findings.push(check_text(wanted, match_type, &field("text")).await?);
        }
        if let Some(wanted) = &status {
            let status = data.get("status").map(Value::to_string).unwrap_or_default();
            findings.push(check_status(wanted, status_type, &status).await?);
        }
        let (verdicts, sentences): (Vec<_>, Vec<_>) = findings.into_iter().unzip();
        let mut outcome = if is_dry(cx) {
            Outcome::pending(format!("{} (TEST MODE{test_url})", sentences.join(" ")))
        } else {
            Outcome::new(Some(!verdicts.contains(&false)), sentences.join(" "))
        };
        outcome.extra.insert("data", data);
        Ok(outcome)
    }

    /// Repeat the state `http.query` until it succeeds. No attempt starts after `wait_for` seconds.
    ///
    /// `request_interval` is the pause between attempts, one second unless given.
    pub async fn wait_for_successful_query(
        cx: &Context,
        name: &str,
        #[default(300)] wait_for: Duration,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let attempts = Attempts::new(wait_for, &kwargs.0)?;
        let args = Args { positional: vec![name.into()], keywords: kwargs.clean() };
        let has_check =
            ["match", "status"].iter().any(|key| args.keywords.get(key).is_some_and(|it| !it.is_nil()));
        loop {
            let outcome = cx.call_kind(&proxyhost_types::Kind::State, "http.query", args.clone()).await;
            let may_change = match &outcome {
                Ok(result) => has_check && result.get("result") == Some(&false.into()),
                Err(error) => error.code == Code::Execution,
            };
            if !may_change || !attempts.pause().await {
                return outcome;
            }
        }
    }
}
