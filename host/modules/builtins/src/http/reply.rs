//! What `http.query` returns of a response.

use std::time::Duration;

use proxyhost_core::{Context, aside};
use proxyhost_format::{json, yaml};
use proxyhost_net::http::Response;
use proxyhost_parse::{Budget, xml};
use proxyhost_types::{Code, Error, Map, Result, Value, map};

use crate::cp::disk;
use crate::rendering::is_long_to_parse;

const FORMATS: [&str; 4] = ["xml", "json", "yaml", "plain"];
/// The status that tornado gives a request that has timed out.
const TIMED_OUT: u16 = 599;

/// The keywords that say what to return.
pub struct Shape {
    with_status: bool,
    with_headers: bool,
    with_text: bool,
    /// The `decode_type`, if the body is to be decoded.
    format: Option<String>,
    decodes_body: bool,
    raises_error: bool,
    /// Files on the proxy's machine that get the body.
    copies: Vec<String>,
}

impl Shape {
    pub fn read(cx: &Context, keywords: &Map) -> Result<Self> {
        let flag = |key, default| keywords.read::<bool>(key).map(|given| given.unwrap_or(default));
        let format = keywords.read("decode_type")?.unwrap_or("auto".to_owned());
        if format != "auto" && !FORMATS.contains(&&*format) {
            return Err(Error::invocation("'decode_type' must be auto, json, xml, yaml or plain"));
        }
        let format = flag("decode", false)?.then_some(format);
        let mut copies = Vec::from_iter(keywords.read::<String>("text_out")?);
        copies.extend(keywords.read::<String>("decode_out")?.filter(|_| format.is_some()));
        if !copies.is_empty() {
            disk::confirm_place(cx, keywords.read("on_proxy")?)?;
        }
        if keywords.read("test")? == Some(true) {
            copies.clear();
        }
        Ok(Self {
            with_status: flag("status", false)?,
            with_headers: flag("headers", false)?,
            with_text: flag("text", false)?,
            decodes_body: flag("decode_body", true)?,
            raises_error: flag("raise_error", true)?,
            format,
            copies,
        })
    }

    pub async fn answer(self, outcome: Result<Response>) -> Result<Map> {
        let response = match outcome {
            Ok(response) => response,
            Err(error) => return self.unanswered(error),
        };
        let headers = headers_of(&response);
        let content_type = headers.get("Content-Type").map(|name| name.to_string().to_lowercase());
        let body = self.body(response.body, content_type.as_deref().unwrap_or_default());
        if self.raises_error && !(200..300).contains(&response.status) {
            let known =
                reqwest::StatusCode::from_u16(response.status).ok().and_then(|it| it.canonical_reason());
            let error = format!("HTTP {}: {}", response.status, known.unwrap_or("Unknown"));
            return Ok(map! { "status" => response.status, "error" => error, "body" => body });
        }
        let bytes = body.as_bytes().unwrap_or_default();
        for path in &self.copies {
            let bytes = bytes.to_vec();
            disk::on_file(path.into(), move |path| disk::write(path, &bytes, false)).await?;
        }
        let mut answer = map! { "body" => &body };
        if self.with_status {
            answer.insert("status", response.status);
        }
        if self.with_headers {
            answer.insert("headers", headers);
        }
        let format = match (self.format.as_deref(), content_type) {
            (Some("auto"), Some(name)) => FORMATS.into_iter().find(|it| name.contains(it)).or(Some("plain")),
            (Some("auto"), None) => Some("json"),
            (given, _) => given,
        };
        if let Some(format) = format.filter(|format| *format != "plain") {
            let data = decode(format, bytes).await;
            answer.insert("dict", data.map_err(|error| error.context(format!("the body is not {format}")))?);
        }
        if self.with_text || format == Some("plain") {
            answer.insert("text", body);
        }
        Ok(answer)
    }

    /// A fault of the network is part of the return, and one of the caller is an error.
    fn unanswered(&self, error: Error) -> Result<Map> {
        match error.code {
            Code::Timeout => Ok(map! { "status" => TIMED_OUT, "error" => "Timeout during request" }),
            Code::Disconnected | Code::Auth | Code::Execution if self.with_status => {
                Ok(map! { "status" => 0, "error" => error.message })
            }
            Code::Disconnected | Code::Auth | Code::Execution => Ok(map! { "error" => error.message }),
            _ => Err(error),
        }
    }

    /// Text, unless the bytes are not text in the character set that the server names, or else in UTF-8.
    fn body(&self, bytes: Vec<u8>, content_type: &str) -> Value {
        if !self.decodes_body {
            return Value::Bytes(bytes);
        }
        let label = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
        let encoding =
            label.and_then(|label| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
        match encoding.and_then(|it| it.decode_without_bom_handling_and_without_replacement(&bytes)) {
            Some(text) => text.into_owned().into(),
            None => Value::from_utf8_or_bytes(bytes),
        }
    }
}

/// With names such as `Content-Type`, and commas between the values of a name that is repeated.
fn headers_of(response: &Response) -> Map {
    let mut headers = Map::new();
    for (name, text) in &response.headers {
        let mut name = name.clone();
        let starts: Vec<_> = name.match_indices('-').map(|(at, _)| at + 1).chain([0]).collect();
        for start in starts {
            if let Some(letter) = name.get_mut(start..=start) {
                letter.make_ascii_uppercase();
            }
        }
        match headers.slot(name) {
            Value::Str(earlier) => *earlier += &format!(",{text}"),
            slot => *slot = text.into(),
        }
    }
    headers
}

async fn decode(format: &str, bytes: &[u8]) -> Result<Value> {
    let text = proxyhost_encoding::decode(bytes).map_err(|_| Error::execution("it is not UTF-8"))?;
    let parse = || match format {
        "json" => json::load(&text).map_err(Error::execution),
        "yaml" => yaml::load(&text).map_err(Error::execution),
        _ => {
            let root = xml::parse(&text, &mut Budget::new(Duration::from_secs(30), 64 << 20))?;
            Ok(Element::of(&root).children.iter().map(|child| Element::of(child).to_map()).collect())
        }
    };
    aside::run_if(is_long_to_parse(&text), parse).await
}

struct Element<'a> {
    /// Without its prefix.
    name: &'a str,
    text: Option<&'a str>,
    children: &'a [Value],
}

impl<'a> Element<'a> {
    /// From the list that [`xml::parse`] gives.
    fn of(element: &'a Value) -> Self {
        let Some([Value::Str(name), _, _, Value::Str(text), Value::List(children)]) = element.as_list()
        else {
            return Self { name: "", text: None, children: &[] };
        };
        let name = name.rsplit(':').next().unwrap_or(name);
        Self { name, text: Some(text.as_str()).filter(|text| !text.is_empty()), children }
    }

    /// Salt's `xmlutil.to_dict`, in which a repeated leaf is plain text only the first time.
    fn to_map(&self) -> Map {
        if self.children.is_empty() {
            return map! { self.name => self.text };
        }
        let mut map = Map::new();
        for child in self.children.iter().map(Self::of) {
            match map.get_mut(child.name) {
                Some(Value::List(all)) => all.push(child.to_map().into()),
                Some(first) => *first = Value::List(vec![std::mem::take(first), child.to_map().into()]),
                None if child.children.is_empty() => _ = map.insert(child.name, child.text),
                None => _ = map.insert(child.name, child.to_map()),
            }
        }
        map
    }
}
