//! What the keywords of `http.query` ask to be sent. No error quotes a value, which may be a secret.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_render::config::Files;
use proxyhost_types::{Error, FromValue, Map, Result, Value, withheld};
use url::{Url, form_urlencoded};

use crate::lookup::only;
use crate::rendering::{self, Template};

const MAX_BODY_BYTES: usize = 16 << 20;

const UNSUPPORTED: [&str; 10] = [
    "cookies",
    "cookie_jar",
    "persist_session",
    "session_cookie_jar",
    "formdata",
    "headers_out",
    "stream",
    "handle",
    "streaming_callback",
    "header_callback",
];
/// These name files on the proxy's machine, which a grant of `http.query` does not open to a plugin.
pub const LOCAL_FILES: [&str; 4] = ["ca_bundle", "cert", "text_out", "decode_out"];

pub struct Request {
    pub method: String,
    /// It holds no login.
    pub url: Url,
    /// By names in lower case.
    pub headers: Map,
    pub body: Vec<u8>,
    /// An endpoint's settings for TLS.
    pub tls: Map,
    pub timeout: Duration,
    pub max_bytes: usize,
}

impl Request {
    pub async fn read(cx: &Context, url: &str, keywords: &Map) -> Result<Self> {
        let is_given = |key: &&str| keywords.get(key).is_some_and(Value::is_truthy);
        if let Some(key) = UNSUPPORTED.into_iter().find(is_given) {
            return Err(Error::invocation(format!("proxyhost does not support '{key}' in http.query")));
        }
        if let Some(key) = LOCAL_FILES.into_iter().find(is_given).filter(|_| cx.is_guest()) {
            return Err(Error::denied(format!("a plugin may not name a file with '{key}'")));
        }
        keywords.values().try_for_each(withheld::refuse_within)?;

        let mut url =
            Url::parse(url).map_err(|error| Error::invocation(format!("the URL is not valid: {error}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::invocation("the URL must start with http:// or https://"));
        }
        if let Some(params) = keywords.get("params").filter(|params| params.is_truthy()) {
            url.query_pairs_mut().extend_pairs(pairs("params", params)?);
        }
        let method = keywords.read::<String>("method")?.map_or("GET".into(), |method| method.to_uppercase());
        let mut headers = headers(cx, keywords).await?;
        if let Some(login) = take_login(&mut url, keywords)? {
            headers.insert("authorization", format!("Basic {}", STANDARD.encode(login)));
        }
        if method == "POST" && !headers.contains("content-type") {
            headers.insert("content-type", "application/x-www-form-urlencoded");
        }

        let opts = keywords.read("opts")?.unwrap_or_default();
        let opts = only(opts, &[opt::HTTP_REQUEST_TIMEOUT.name, "http_max_body"])?;
        let timeout = match keywords.read("timeout")?.or(opts.read(opt::HTTP_REQUEST_TIMEOUT.name)?) {
            Some(timeout) => timeout,
            None => opt::HTTP_REQUEST_TIMEOUT.read(&cx.opts())?,
        };
        let max_bytes = opts.read("http_max_body")?.unwrap_or(MAX_BODY_BYTES).min(MAX_BODY_BYTES);
        Ok(Self {
            method,
            url,
            headers,
            body: body(cx, keywords).await?,
            tls: tls(keywords)?,
            timeout,
            max_bytes,
        })
    }
}

/// A mapping, or a list of pairs. A value that is a list repeats its name.
fn pairs(keyword: &str, given: &Value) -> Result<Vec<(String, String)>> {
    let wrong = || Error::invocation(format!("'{keyword}' must be a mapping, or a list of pairs"));
    let mut entries = Vec::new();
    match given {
        Value::Map(map) => entries.extend(map),
        Value::List(items) => {
            for item in items {
                let Some([name, value]) = item.as_list() else { return Err(wrong()) };
                entries.push((name, value));
            }
        }
        _ => return Err(wrong()),
    }
    let mut pairs = Vec::new();
    for (name, values) in entries {
        let values = values.as_list().unwrap_or(std::slice::from_ref(values));
        pairs.extend(values.iter().map(|value| (name.to_string(), value.to_string())));
    }
    Ok(pairs)
}

/// What `data_file` or `header_file` holds, perhaps rendered. `what` is the start of those keywords.
async fn from_file(cx: &Context, what: &str, keywords: &Map) -> Result<Option<Value>> {
    let Some(path) = keywords.read::<String>(&format!("{what}_file"))? else { return Ok(None) };
    let missing = || Error::invocation(format!("the {what}_file {path} does not exist"));
    if keywords.read(&format!("{what}_render"))? != Some(true) {
        let file = cx.read_url(&path, None).await?.ok_or_else(missing)?;
        return Ok(Some(Value::from_utf8_or_bytes(file.bytes.to_vec())));
    }
    let template = rendering::read(cx, &path, None).await?.ok_or_else(missing)?;
    let context = keywords.read("template_dict")?.unwrap_or_default();
    let renderer: Option<String> = keywords.read(&format!("{what}_renderer"))?;
    let rendered = rendering::data(cx, Template { context, ..template }, renderer.as_deref()).await;
    rendered.map(Some).map_err(proxyhost_render::without_excerpt)
}

async fn body(cx: &Context, keywords: &Map) -> Result<Vec<u8>> {
    let data = from_file(cx, "data", keywords).await?.or_else(|| keywords.get("data").cloned());
    match data.unwrap_or_default() {
        Value::Nil => Ok(Vec::new()),
        Value::Bytes(bytes) => Ok(bytes),
        form @ (Value::Map(_) | Value::List(_)) => {
            let pairs = pairs("data", &form)?;
            Ok(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into_bytes())
        }
        text => Ok(text.to_string().into_bytes()),
    }
}

async fn headers(cx: &Context, keywords: &Map) -> Result<Map> {
    let mut given: Map = keywords.read("header_dict")?.unwrap_or_default();
    let mut lines: Vec<String> = keywords.read("header_list")?.unwrap_or_default();
    match from_file(cx, "header", keywords).await? {
        Some(Value::Map(rendered)) => given = rendered,
        Some(text) => {
            lines = text.to_string().trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
        }
        None => {}
    }
    given.extend(
        lines.iter().filter_map(|line| line.split_once(':')).map(|(name, text)| (name.trim(), text.trim())),
    );
    given.extend(keywords.read::<String>("agent")?.map(|agent| ("user-agent", agent)));
    let mut headers: Map =
        given.into_iter().map(|(name, text)| (name.to_string().to_lowercase(), text)).collect();
    // The client frames the message itself.
    headers.remove("content-length");
    headers.remove("connection");
    Ok(headers)
}

/// `user:password`, from the URL or else from the keywords.
fn take_login(url: &mut Url, keywords: &Map) -> Result<Option<Vec<u8>>> {
    if !url.username().is_empty() || url.password().is_some() {
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        _ = (url.set_username(""), url.set_password(None));
        return Ok(Some(percent_encoding::percent_decode_str(&login).collect()));
    }
    let login = match keywords.read::<Vec<String>>("auth")?.as_deref() {
        Some([user, password]) => Some(format!("{user}:{password}")),
        Some([_, ..]) => return Err(Error::invocation("'auth' must be a list of a user and a password")),
        _ => {
            let password: String = keywords.read("password")?.unwrap_or_default();
            keywords.read::<String>("username")?.map(|user| format!("{user}:{password}"))
        }
    };
    Ok(login.map(String::into_bytes))
}

fn tls(keywords: &Map) -> Result<Map> {
    let mut settings = Map::new();
    // An empty text, which a template makes of a variable that is not set, must not turn the check off.
    let verify = keywords.get("verify_ssl").filter(|it| !it.is_nil() && !it.to_string().trim().is_empty());
    if let Some(verify) = verify {
        let verify = bool::from_value(verify.clone()).map_err(|error| error.context("'verify_ssl'"))?;
        settings.insert("verify", verify);
    }
    settings.extend(keywords.read::<String>("ca_bundle")?.map(|path| ("ca_bundle", path)));
    let files: Vec<String> = keywords.read("cert")?.unwrap_or_default();
    settings.extend(["client_cert", "client_key"].into_iter().zip(files));
    Ok(settings)
}
