//! HTTP and HTTPS, confined to an endpoint's origin.

mod dial;
mod eapi;
mod origin;
mod redirects;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use hyper::{Method, Request};
use hyper_util::client::legacy as pooled;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use proxyhost_settings::endpoint::{SECRET, TRANSPORT};
use proxyhost_settings::http::{FOLLOW_REDIRECTS, TOKEN, URL};
use proxyhost_settings::refuse_reference;
use proxyhost_types::{Error, FromValue, Map, Result};
use tower::ServiceExt;
use tower_http::follow_redirect::FollowRedirect;
use url::Url;

use crate::endpoint::{Address, Endpoint, only_options, printable, seconds};
use crate::{Scope, Witness, blocking, root_cause};
use dial::Dialler;
pub use origin::Origin;
use redirects::Redirects;
pub(crate) use tls::Tls;

const AGENT: &str = concat!("proxyhost/", env!("CARGO_PKG_VERSION"));
/// These choose the site or frame the message, so they could carry a request past the checks.
const RESERVED_HEADERS: &[&str] =
    &["host", "content-length", "transfer-encoding", "connection", "upgrade", "te"];
/// A tunnel leaves the origin, and a trace would echo the credentials.
const REFUSED_METHODS: &[&str] = &["CONNECT", "TRACE", "TRACK"];

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(PartialEq)]
pub(crate) struct Settings {
    /// It ends in a slash and holds no credentials.
    base: Url,
    credentials: Option<Credentials>,
    enable_password: Option<String>,
    timeout: Duration,
    /// `None` for plain HTTP.
    tls: Option<tls::Settings>,
    follows_redirects: bool,
}

#[derive(PartialEq)]
enum Credentials {
    Basic(String, Option<String>),
    Bearer(String),
}

impl Credentials {
    fn header(&self) -> Result<HeaderValue> {
        let text = match self {
            Self::Basic(user, password) => {
                format!(
                    "Basic {}",
                    BASE64.encode(format!("{user}:{}", password.as_deref().unwrap_or_default()))
                )
            }
            Self::Bearer(token) => format!("Bearer {token}"),
        };
        let mut value = HeaderValue::try_from(text)
            .map_err(|_| Error::invocation("the token is not valid in a header"))?;
        value.set_sensitive(true);
        Ok(value)
    }
}

impl Settings {
    pub fn read(endpoint: &Endpoint) -> Result<Self> {
        endpoint.refuse_jump_host("HTTP")?;
        let mut base = base_url(endpoint)?;
        let decoded =
            |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = match (endpoint.secret(&TOKEN)?, endpoint.username()?) {
            (Some(token), _) => Some(Credentials::Bearer(token.trim().into())),
            (None, Some(user)) => Some(Credentials::Basic(user, endpoint.password()?)),
            (None, None) if base.username().is_empty() => None,
            (None, None) => {
                let password = base.password().map(decoded);
                refuse_reference(URL.name(), password.as_deref().unwrap_or_default(), &endpoint.settings)?;
                Some(Credentials::Basic(decoded(base.username()), password))
            }
        };
        let _ = (base.set_username(""), base.set_password(None));
        if !base.path().ends_with('/') {
            base.set_path(&format!("{}/", base.path()));
        }
        let tls = if base.scheme() == "https" { Some(tls::Settings::read(endpoint)?) } else { None };
        let enable_password = endpoint.secret(&SECRET)?;
        let follows_redirects = endpoint.get(&FOLLOW_REDIRECTS)?;
        Ok(Self { base, credentials, enable_password, timeout: endpoint.timeout()?, tls, follows_redirects })
    }

    fn address(&self) -> Address {
        address_of(&self.base)
    }
}

fn address_of(url: &Url) -> Address {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).into();
    Address { host, port: url.port_or_known_default().unwrap_or_default() }
}

/// The address and the path of an endpoint's URL.
pub(crate) fn place(endpoint: &Endpoint) -> Option<(Address, String)> {
    let url = base_url(endpoint).ok()?;
    Some((address_of(&url), url.path().to_owned()))
}

fn base_url(endpoint: &Endpoint) -> Result<Url> {
    let text = match endpoint.get(&URL)? {
        Some(url) => url,
        None => {
            let scheme = endpoint.get(&TRANSPORT)?.map_or("https".into(), |text| text.to_ascii_lowercase());
            let port = match scheme.as_str() {
                "http" => 80,
                "https" => 443,
                _ => return Err(Error::invocation("transport must be http or https")),
            };
            format!("{scheme}://{}/", endpoint.address(Some(port))?)
        }
    };
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(Error::invocation("url must start with http:// or https://"))
        }
        Err(error) => Err(Error::invocation(format!("url is not valid: {error}"))),
    }
}

pub(crate) struct Client {
    pub settings: Settings,
    scope: Scope,
    client: pooled::Client<Dialler, Full<Bytes>>,
}

impl Client {
    pub(crate) async fn new(scope: Scope, settings: Settings, witness: Option<Witness>) -> Result<Self> {
        let mut guard = None;
        if let Some(wanted) = settings.tls.clone() {
            let (network, address) = (scope.network.clone(), settings.address());
            let made =
                blocking(address.to_string(), move || tls::Guard::new(network, address, &wanted, witness))
                    .await;
            guard = Some(Arc::new(made.map_err(|error| error.context(settings.address()))?));
        }
        let client = pooled::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(1)
            .http1_title_case_headers(true)
            .build(Dialler(guard));
        Ok(Self { settings, scope, client })
    }

    pub async fn send(&self, method: &str, path: &str, body: Vec<u8>, options: &Map) -> Result<Response> {
        self.exchange(method, path, body, options)
            .await
            .map_err(|error| error.context(self.settings.address()))
    }

    async fn exchange(&self, method: &str, path: &str, body: Vec<u8>, options: &Map) -> Result<Response> {
        only_options(options, &["headers", "query", "timeout", "eapi_enable"])?;
        let body = match (options.read("eapi_enable")?, &self.settings.enable_password) {
            (Some(true), Some(password)) => eapi::with_enable_password(&body, password)?,
            _ => body,
        };
        let method = method.to_ascii_uppercase();
        if REFUSED_METHODS.contains(&method.as_str()) {
            return Err(Error::denied(format!("the method {method} is never allowed")));
        }
        let method = Method::from_bytes(method.as_bytes()).map_err(Error::invocation)?;
        let wait = seconds(options, "timeout")?.unwrap_or(self.settings.timeout);
        let mut headers = self.headers(options)?;
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            // Without it some servers answer 411.
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        let mut request = Request::new(Full::from(body));
        *request.uri_mut() = self.url(path, options)?.as_str().parse().map_err(Error::invocation)?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);
        let late = |_| Err(Error::timeout(format!("timed out after {wait:?} waiting for a response")));
        tokio::time::timeout(wait, self.fetch(request)).await.unwrap_or_else(late)
    }

    async fn fetch(&self, request: Request<Full<Bytes>>) -> Result<Response> {
        let redirects =
            Redirects::within(self.settings.follows_redirects.then(|| self.settings.base.origin()));
        let client = self.client.clone().map_err(failure_of_client as fn(pooled::Error) -> Error);
        let mut response = FollowRedirect::with_policy(client, redirects).oneshot(request).await?;
        let mut body = Vec::new();
        while let Some(frame) = response.frame().await {
            let piece = frame.map_err(|error| failure(&error))?.into_data().unwrap_or_default();
            if body.len() + piece.len() > self.scope.max_bytes {
                return Err(self.scope.too_large("the response"));
            }
            body.extend_from_slice(&piece);
        }
        // Some servers put a byte order mark before JSON, and a guest has no decoder of its own.
        let content_type = response.headers().get("content-type").and_then(|value| value.to_str().ok());
        if content_type.is_some_and(|name| name.contains("json")) {
            body = proxyhost_encoding::decode(&body).map_or(body, String::into_bytes);
        }
        let headers = response.headers().iter().filter(|(name, _)| *name != AUTHORIZATION);
        let headers =
            headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
        Ok(Response { status: response.status().as_u16(), headers: headers.collect(), body })
    }

    fn url(&self, path: &str, options: &Map) -> Result<Url> {
        let base = &self.settings.base;
        let mut url = base.join(path).map_err(|error| Error::invocation(format!("bad path: {error}")))?;
        let plain = url.scheme() == base.scheme() && url.username().is_empty() && url.password().is_none();
        if !plain || url.origin() != base.origin() {
            return Err(Error::denied(format!(
                "the path '{}' leads outside the endpoint; another address needs an endpoint of its own in \
                 plugin_grants",
                printable(path)
            )));
        }
        url.set_fragment(None);
        for (name, values) in options.read::<Map>("query")?.unwrap_or_default() {
            for value in Vec::<String>::from_value(values).map_err(|error| error.context("query"))? {
                url.query_pairs_mut().append_pair(&name.to_string(), &value);
            }
        }
        Ok(url)
    }

    fn headers(&self, options: &Map) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, value) in options.read::<Map>("headers")?.unwrap_or_default() {
            let name = name.to_string();
            let wrong = || Error::invocation(format!("the header '{}' is not valid", printable(&name)));
            let name = HeaderName::try_from(&name).map_err(|_| wrong())?;
            let ours = name == AUTHORIZATION && self.settings.credentials.is_some();
            if ours || RESERVED_HEADERS.contains(&name.as_str()) {
                return Err(Error::denied(format!("only the host sets the header {name}")));
            }
            let value = String::from_value(value).ok().and_then(|text| HeaderValue::try_from(text).ok());
            headers.try_append(name, value.ok_or_else(wrong)?).map_err(Error::invocation)?;
        }
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
        if let Some(credentials) = &self.settings.credentials {
            headers.insert(AUTHORIZATION, credentials.header()?);
        }
        Ok(headers)
    }
}

fn failure_of_client(error: pooled::Error) -> Error {
    let dialler_says = std::error::Error::source(&error).and_then(|source| source.downcast_ref::<Error>());
    dialler_says.cloned().unwrap_or_else(|| failure(&error))
}

fn failure(error: &dyn std::error::Error) -> Error {
    Error::disconnected(printable(&root_cause(error)))
}
