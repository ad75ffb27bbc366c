//! Salt's `restconf` proxy.

mod manage;
mod merge;
mod root;

use proxyhost_sdk::prelude::*;
use vendor_api::job::answered;

const UNSURE: &str = "The request got no clear answer, and is not sent again. It may have taken effect";
/// A refused login is tried no more often than the host would try it, since that could lock the account.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(900);

pub struct Restconf {
    /// The path of the API's root, once the server has shown it.
    root: Option<String>,
    /// The time before which the keepalive sends nothing.
    quiet_until: Duration,
}

/// Any RESTCONF server.
#[proxy(name = "restconf", settings(), needs(http, calls("slsutil.serialize")), modules(manage::states))]
impl Restconf {
    fn init() -> Result<Self> {
        let root =
            root::find()?.inspect_err(|why| log::warning(format!("no RESTCONF root was found: {why}")));
        // The paths that jobs give are whole, so they may work all the same.
        Ok(Self { root: root.ok(), quiet_until: Duration::ZERO })
    }

    fn ping(&mut self) -> bool {
        if self.root.as_ref().is_some_and(|root| matches!(root::probe(root), Ok(Ok(())))) {
            return true;
        }
        answered(root::find().flatten().map(|root| self.root = Some(root)))
    }

    /// No connection stands, so only a request shows that the device has gone down. Any answer will do, as it does
    /// for `init`.
    fn alive(&mut self) -> bool {
        if time::now() < self.quiet_until {
            return true;
        }
        let answer = root::knock(self.root.as_deref());
        if matches!(answer, Ok(Some(401))) {
            self.quiet_until = time::now() + PAUSE_AFTER_REFUSAL;
        }
        answered(answer)
    }

    /// The server's capabilities, as `restconf.get_data` gives them.
    pub fn info(&mut self) -> Result<Map> {
        if self.root.is_none() {
            self.root = root::find()?.ok();
        }
        let root = self.root.as_deref().unwrap_or(root::USUAL);
        let path = format!("{root}/data/ietf-restconf-monitoring:restconf-state/capabilities/capability");
        request("GET", &path).send().map(describe)
    }

    /// GET a path. Gives `{status, body, dict}`, with `error` for a status of 400 or more.
    pub fn get_data(&mut self, path: &str) -> Result<Map> {
        send("GET", path, &Value::Nil).map(describe)
    }

    /// Send data with a method such as PATCH. It returns as `restconf.get_data` does, and a refusal fails the job.
    ///
    /// A dry run refuses every method that may write.
    #[pushes]
    pub fn set_data(
        &mut self,
        path: &str,
        method: &str,
        dict_payload: Value,
        test: Option<bool>,
    ) -> Result<Map> {
        let reads = ["GET", "HEAD", "OPTIONS"].iter().any(|safe| method.eq_ignore_ascii_case(safe));
        if !reads && test.unwrap_or_else(state::is_dry_run) {
            return Err(Error::invocation(
                "restconf.set_data has no dry run (test=True), but restconf.config_manage has; nothing was sent",
            ));
        }
        let response =
            if reads { send(method, path, &dict_payload) } else { write(method, path, &dict_payload) }?;
        let status = response.status;
        let mut reply = describe(response);
        if !reads && status >= 400 && is_unsure(status) {
            reply.insert("error", format!("HTTP {status}. {UNSURE}"));
        }
        if reply.contains("error") {
            salt::set_retcode(1)?;
        }
        Ok(reply)
    }

    /// Find the first of two paths that exists, and read it.
    pub fn path_check(&mut self, primary_path: String, init_path: Option<String>) -> Result<Map> {
        Ok(match existing(primary_path, init_path)? {
            // The last key is spelt as Salt spells it.
            Some((used, path, data)) => {
                map! { "result" => true, "path_used" => used, "request_path" => path, "request_restponse" => data }
            }
            None => map! { "result" => false },
        })
    }
}

fn request(method: &str, url: &str) -> http::Request {
    http::request(method, url)
        .header("Accept", "application/yang-data+json,application/yang.data+json")
        .header("Content-Type", "application/yang-data+json")
}

fn send(method: &str, path: &str, payload: &Value) -> Result<http::Response> {
    // Without the dot, `module:node` would read as a URL's scheme.
    let request = request(method, &format!("./{}", path.trim_start_matches('/')));
    match payload {
        Value::Nil => request,
        Value::Str(text) => request.body(text.as_str()),
        data => request.body(json::to_string(data)),
    }
    .send()
}

fn write(method: &str, path: &str, payload: &Value) -> Result<http::Response> {
    send(method, path, payload).map_err(|error| match error.code {
        Code::Invocation | Code::Denied | Code::Auth => error,
        _ => error.context(UNSURE),
    })
}

/// The server has only queued the request, or a gateway has stopped waiting for it.
fn is_unsure(status: u16) -> bool {
    matches!(status, 202 | 502 | 504)
}

fn describe(response: http::Response) -> Map {
    let (status, data) = (response.status, response.json().ok());
    let mut reply = map! { "body" => response.text(), "status" => status };
    reply.extend(data.map(|data| ("dict", data)));
    if status >= 400 {
        reply.insert("error", format!("HTTP {status}"));
    }
    reply
}

/// Which path exists, the path, and its data. A server's own failure does not count as absence.
fn existing(primary: String, init: Option<String>) -> Result<Option<(&'static str, String, Value)>> {
    for (used, path) in [("primary", primary)].into_iter().chain(init.map(|path| ("init", path))) {
        let response = send("GET", &path, &Value::Nil)?;
        if !matches!(response.status, 204 | 400 | 404) {
            return Ok(Some((used, path, response.check()?.json()?)));
        }
    }
    Ok(None)
}
