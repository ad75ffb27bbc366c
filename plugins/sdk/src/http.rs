//! HTTP and HTTPS. The host knows the URL, verifies the certificate and adds credentials. It needs `needs(http)`.
//!
//! ```ignore
//! let ports = http::get("/api/ports").query("state", "up").send()?.check()?.json()?;
//! ```

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proxyhost_types::{Error, Result, Value};

use crate::DEVICE;
use crate::bindings::host;
use crate::options::Options;

/// Every character but those that RFC 3986 calls unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    endpoint: String,
    method: String,
    path: String,
    body: Vec<u8>,
    options: Options,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// As [`get`], for a method that has no function here or that comes from a user.
pub fn request(method: &str, path: &str) -> Request {
    Request {
        endpoint: DEVICE.into(),
        method: method.into(),
        path: path.into(),
        body: vec![],
        options: Options::default(),
    }
}

/// A request to the device. `path` is relative to its URL; put [`segment`] around each part from a user.
pub fn get(path: &str) -> Request {
    request("GET", path)
}

pub fn post(path: &str) -> Request {
    request("POST", path)
}

pub fn put(path: &str) -> Request {
    request("PUT", path)
}

pub fn patch(path: &str) -> Request {
    request("PATCH", path)
}

pub fn delete(path: &str) -> Request {
    request("DELETE", path)
}

pub fn head(path: &str) -> Request {
    request("HEAD", path)
}

/// Percent-encodes text as one segment of a path. `.` and `..` have no such form, and are refused.
pub fn segment(text: &str) -> Result<String> {
    if matches!(text, "" | "." | "..") {
        return Err(Error::invocation(format!("'{text}' cannot be part of a URL's path")));
    }
    Ok(utf8_percent_encode(text, RESERVED).to_string())
}

impl Request {
    /// Sends it to an endpoint that the operator has granted, in place of the device.
    pub fn endpoint(mut self, name: &str) -> Self {
        self.endpoint = name.into();
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.options.set_entry("headers", name, value);
        self
    }

    /// Adds a query parameter, which the host encodes.
    pub fn query(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.set_entry("query", name, value);
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.set_seconds("timeout", timeout);
        self
    }

    /// Has the host give the enable password to the `enable` that starts this eAPI request.
    pub fn eapi_enable(mut self) -> Self {
        self.options.set("eapi_enable", true);
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    #[cfg(feature = "json")]
    pub fn json(self, value: impl Into<Value>) -> Self {
        self.header("Content-Type", "application/json").body(crate::json::to_string(&value.into()))
    }

    /// Any status is a response, not an error; see [`Response::check`].
    pub fn send(self) -> Result<Response> {
        let options = self.options.pack();
        let host::http::Response { status, headers, body } =
            host::http::send(&self.endpoint, &self.method, &self.path, &self.body, &options)?;
        Ok(Response { status, headers, body })
    }
}

impl Response {
    /// Turns a status other than 2xx into an error that quotes the start of the body.
    pub fn check(self) -> Result<Self> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(200)]);
        let message = format!("the server answered with status {}: {}", self.status, start.trim_ascii());
        Err(if self.status == 401 { Error::auth(message) } else { Error::execution(message) })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1.as_str())
    }

    pub fn text(self) -> String {
        crate::io::text(self.body)
    }

    #[cfg(feature = "json")]
    pub fn json(&self) -> Result<Value> {
        crate::json::parse_lenient(&self.body)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_segment_cannot_leave_its_place() {
        assert_eq!(super::segment("Gi0/1 ?é").as_deref(), Ok("Gi0%2F1%20%3F%C3%A9"));
        assert_eq!(super::segment("a-b.c_d~%").as_deref(), Ok("a-b.c_d~%25"));
        assert!(super::segment("..").is_err());
    }
}
