//! HTTP and HTTPS, confined to an endpoint's origin.

mod eapi;
mod origin;
mod tls;

use std::time::Duration;

use proxyhost_settings::endpoint::{SECRET, TRANSPORT};
use proxyhost_settings::http::{FOLLOW_REDIRECTS, TOKEN, URL};
use proxyhost_settings::refuse_reference;
use proxyhost_types::{Error, FromValue, Map, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, redirect};
use url::Url;

use crate::endpoint::{Address, Endpoint, only_options, printable, seconds};
use crate::{Scope, Witness, blocking, root_cause};
pub use origin::Origin;
pub(crate) use tls::Tls;

const MAX_REDIRECTS: usize = 5;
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
    tls: tls::Settings,
    follows_redirects: bool,
}

#[derive(PartialEq)]
enum Credentials {
    Basic(String, Option<String>),
    Bearer(String),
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
        let tls =
            if base.scheme() == "https" { tls::Settings::read(endpoint)? } else { tls::Settings::UNUSED };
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
    client: reqwest::Client,
}

impl Client {
    pub(crate) async fn new(scope: Scope, settings: Settings, witness: Option<Witness>) -> Result<Self> {
        let (network, wanted) = (scope.network.clone(), settings.tls.clone());
        let tls =
            blocking(settings.address().to_string(), move || network.tls.config(&wanted, witness)).await;
        let origin = settings.base.origin();
        let redirects = redirect::Policy::custom(move |attempt| {
            if attempt.url().origin() != origin {
                let target = attempt.url().origin().ascii_serialization();
                attempt
                    .error(format!("a redirect leads to {target}, outside the endpoint; set url to go there"))
            } else if attempt.previous().len() > MAX_REDIRECTS {
                attempt.error(format!("more than {MAX_REDIRECTS} redirects"))
            } else {
                attempt.follow()
            }
        });
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.map_err(|error| error.context(settings.address()))?)
            .no_proxy()
            .dns_resolver(crate::names::Resolver)
            .redirect(if settings.follows_redirects { redirects } else { redirect::Policy::none() })
            .referer(false)
            .pool_max_idle_per_host(1)
            .http1_title_case_headers()
            .user_agent(concat!("proxyhost/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| Error::exception(root_cause(&error)))?;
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
            headers.insert(reqwest::header::CONTENT_LENGTH, 0.into());
        }
        let request = self.client.request(method, self.url(path, options)?).headers(headers).timeout(wait);
        let request = match &self.settings.credentials {
            Some(Credentials::Basic(user, password)) => request.basic_auth(user, password.as_ref()),
            Some(Credentials::Bearer(token)) => request.bearer_auth(token),
            None => request,
        };
        let mut response = request.body(body).send().await.map_err(|error| failure(&error, wait))?;
        let mut body = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(|error| failure(&error, wait))? {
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
        Ok(headers)
    }
}

/// The outer layers of reqwest's errors quote the URL, whose query may hold a secret.
fn failure(error: &reqwest::Error, wait: Duration) -> Error {
    let cause = std::error::Error::source(error).map_or("the request failed".into(), root_cause);
    let cause = printable(&cause);
    if error.is_timeout() {
        Error::timeout(format!("timed out after {wait:?} waiting for a response"))
    } else if error.is_redirect() {
        Error::denied(cause)
    } else if error.is_builder() {
        Error::invocation(cause)
    } else if is_bad_certificate(error) {
        Error::auth(format!("{cause}; set verify to a file with the certificate of its CA, or its own"))
    } else if error.is_connect() {
        Error::disconnected(format!("cannot connect: {cause}"))
    } else {
        Error::disconnected(cause)
    }
}

fn is_bad_certificate(error: &(dyn std::error::Error + 'static)) -> bool {
    if let Some(tls) = error.downcast_ref::<rustls::Error>() {
        return matches!(tls, rustls::Error::InvalidCertificate(_));
    }
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref::<std::io::Error>() {
        Some(io) => io.get_ref().is_some_and(|wrapped| is_bad_certificate(wrapped)),
        None => error.source().is_some_and(is_bad_certificate),
    }
}
