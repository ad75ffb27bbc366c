//! A device that plays a script, and objects to anything that is not in it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use proxyhost_types::{Args, Error, Map, Result, Value, map};
use proxyhost_wasm::transport::{
    Channel, Endpoint, Netconf, Request, Response, Session, Snmp, Terminal, Transports,
};

use super::script::Exchange;

#[derive(Clone, Default)]
pub struct Device(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    planned: VecDeque<Exchange>,
    /// Written to a channel, but not yet the whole of the next `write`.
    heard: Vec<u8>,
    unread: Vec<u8>,
    /// The first departure from the plan. It is kept here, as a plugin may swallow the error.
    complaint: Option<String>,
    /// A terminal's pattern for prompts, and the last one that the script has shown.
    prompt: (String, Option<String>),
}

impl Device {
    pub fn plan(&self, exchanges: Vec<Exchange>) {
        let mut state = self.0.lock();
        (state.planned, state.heard, state.complaint) = (exchanges.into(), Vec::new(), None);
    }

    pub fn complaint(&self) -> Option<String> {
        self.0.lock().complaint.clone()
    }

    /// Names the first exchange that did not happen.
    pub fn left_over(&self) -> Option<String> {
        self.0.lock().planned.front().map(|next| format!("it never got to {} {:?}", next.kind, next.text))
    }

    /// Answers a call of `__salt__` or `__proxy__`.
    pub fn salt(&self, name: &str, args: Args) -> Result<Value> {
        let sent = map! { "args" => args.positional, "kwargs" => args.keywords };
        self.0.lock().expect("salt", name, &sent)?.take("returns")
    }
}

impl State {
    /// Takes the next exchange, which must be this one. Of `sent`, only what the script mentions is compared.
    fn expect(&mut self, kind: &str, text: &str, sent: &Map) -> Result<Map> {
        let objection = match self.planned.pop_front() {
            None => format!("unplanned {kind} {text:?}"),
            Some(next) if (next.kind, next.text.as_str()) != (kind, text) => {
                format!("unplanned {kind} {text:?}; next in the script is {} {:?}", next.kind, next.text)
            }
            Some(Exchange { fields, .. }) => match difference(&fields, sent) {
                Some(difference) => format!("{kind} {text:?}: {difference}"),
                None => match fields.read::<String>("error")? {
                    Some(why) => return Err(Error::disconnected(why)),
                    None => return Ok(fields),
                },
            },
        };
        Err(Error::execution(self.complaint.get_or_insert(objection)))
    }

    fn speak(&mut self) {
        while let Some(said) = self.planned.pop_front_if(|next| next.kind == "reply") {
            self.unread.extend(said.text.bytes());
        }
    }

    fn read(&mut self, what: &str, length: impl FnOnce(&[u8]) -> Option<usize>) -> Result<Vec<u8>> {
        self.speak();
        let Some(length) = length(&self.unread) else {
            let said = String::from_utf8_lossy(&self.unread);
            return Err(Error::timeout(format!(
                "timed out waiting for {what}; the device had said {said:?}"
            )));
        };
        Ok(self.unread.drain(..length).collect())
    }
}

fn difference(planned: &Map, sent: &Map) -> Option<String> {
    for (key, actual) in sent {
        let Some(expected) = planned.get_key(key) else { continue };
        let as_json = actual.as_str().and_then(|text| proxyhost_format::json::load(text).ok());
        if expected != actual && as_json.as_ref() != Some(expected) {
            return Some(format!("{key} is {}, not {}", actual.repr(), expected.repr()));
        }
    }
    None
}

#[async_trait]
impl Transports for Device {
    async fn ssh(&self, _: Endpoint, _: Map) -> Result<Arc<dyn Session>> {
        Ok(Arc::new(self.clone()))
    }

    async fn http(&self, _: Endpoint, request: Request) -> Result<Response> {
        let Request { method, path, body, options } = request;
        let sent = map! { "query" => options.get("query"), "body" => Value::from_utf8_or_bytes(body) };
        let mut fields = self.0.lock().expect("http", &format!("{method} {path}"), &sent)?;
        let headers: Map = fields.read("headers")?.unwrap_or_default();
        Ok(Response {
            status: fields.read("status")?.unwrap_or(200),
            headers: headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            body: match fields.take("reply")? {
                Value::Nil => Vec::new(),
                Value::Str(text) => text.into_bytes(),
                data => proxyhost_format::json::dump(&data).into_bytes(),
            },
        })
    }

    async fn tcp(&self, _: Endpoint, _: Map) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(self.clone()))
    }

    async fn datagram(&self, _: Endpoint, data: Vec<u8>) -> Result<()> {
        self.0.lock().expect("datagram", &String::from_utf8_lossy(&data), &Map::new()).map(drop)
    }

    async fn netconf(&self, _: Endpoint, _: Map) -> Result<Arc<dyn Netconf>> {
        Ok(Arc::new(self.clone()))
    }

    async fn snmp(&self, _: Endpoint, request: Snmp, _: Map) -> Result<Value> {
        let text = match request {
            Snmp::Get(oids) => format!("get {}", oids.join(" ")),
            Snmp::Walk(oid) => format!("walk {oid}"),
        };
        self.0.lock().expect("snmp", &text, &Map::new())?.take("reply")
    }

    async fn terminal(&self, _: Endpoint, options: Map) -> Result<Arc<dyn Terminal>> {
        self.0.lock().prompt.0 = options.read("prompt")?.unwrap_or(r"[>#$%] ?\Z".into());
        Ok(Arc::new(self.clone()))
    }
}

impl Device {
    /// A terminal that is written and read apart behaves as a channel does.
    async fn by_hand(&self, step: &str, keys: String, options: &Map) -> Result<Map> {
        let shown = if step == "write" {
            Channel::write(self, keys.into_bytes()).await.map(|()| Vec::new())?
        } else if let Some(pattern) = options.read("until")? {
            self.read_until(pattern, Duration::ZERO).await?
        } else {
            self.0.lock().read("data", |unread| Some(unread.len()))?
        };
        Ok(map! { "echo" => "", "output" => String::from_utf8_lossy(&shown).into_owned(), "prompt" => () })
    }
}

#[async_trait]
impl Terminal for Device {
    /// A reply is the output, and may end in a new prompt.
    async fn send(&self, line: String, options: Map) -> Result<Map> {
        if let Some(step) = options.read::<String>("by_hand")? {
            return self.by_hand(&step, line, &options).await;
        }
        let typed = if options.read("raw")? == Some(true) { line } else { line + "\n" };
        let fields = self.0.lock().expect("write", &typed, &Map::new())?;
        let mut output = fields.read::<String>("reply")?.unwrap_or_default().replace("\r\n", "\n");
        let last = output.rfind('\n').map_or(0, |at| at + 1);
        let pattern = proxyhost_matcher::search_regex(&self.0.lock().prompt.0)?;
        if pattern.is_match(&output[last..]).unwrap_or(false) {
            self.0.lock().prompt.1 = Some(output.split_off(last));
        }
        Ok(map! { "echo" => typed, "output" => output, "prompt" => self.prompt().await })
    }

    async fn prompt(&self) -> String {
        self.0.lock().prompt.1.clone().unwrap_or("device#".into())
    }

    async fn alive(&self) -> bool {
        true
    }

    async fn close(&self) {}
}

#[async_trait]
impl Session for Device {
    async fn exec(&self, command: String, options: Map) -> Result<Map> {
        let fields = self.0.lock().expect("exec", &command, &map! { "stdin" => options.get("stdin") })?;
        Ok(map! {
            "stdout" => fields.read::<String>("stdout")?.unwrap_or_default(),
            "stderr" => fields.read::<String>("stderr")?.unwrap_or_default(),
            "retcode" => fields.read::<i64>("retcode")?.unwrap_or(0),
        })
    }

    async fn shell(&self, _: Map) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(self.clone()))
    }

    async fn alive(&self) -> bool {
        true
    }
}

#[async_trait]
impl Channel for Device {
    /// A stream has no edges, so one write may be part of an exchange, or several.
    async fn write(&self, data: Vec<u8>) -> Result<()> {
        let mut state = self.0.lock();
        state.heard.extend(data);
        while !state.heard.is_empty() {
            state.speak();
            let next = state.planned.front().filter(|next| next.kind == "write");
            let length = match next.map(|next| next.text.as_bytes()) {
                Some(text) if state.heard.starts_with(text) => text.len(),
                Some(text) if text.starts_with(&state.heard) => break,
                _ => state.heard.len(),
            };
            let text: Vec<u8> = state.heard.drain(..length).collect();
            let fields = state.expect("write", &String::from_utf8_lossy(&text), &Map::new())?;
            state.unread.extend(fields.read::<String>("reply")?.unwrap_or_default().bytes());
        }
        Ok(())
    }

    async fn read(&self, max: usize, _: Duration) -> Result<Vec<u8>> {
        self.0.lock().read("data", |unread| Some(unread.len().min(max)).filter(|length| *length > 0))
    }

    async fn read_until(&self, regex: String, _: Duration) -> Result<Vec<u8>> {
        let pattern =
            regex::bytes::RegexBuilder::new(&regex).unicode(false).build().map_err(Error::invocation)?;
        self.0.lock().read(&format!("'{regex}'"), |unread| Some(pattern.find(unread)?.end()))
    }
}

#[async_trait]
impl Netconf for Device {
    fn hello(&self) -> Map {
        let offers = ["base:1.1", "capability:candidate:1.0", "capability:validate:1.1"];
        let capabilities: Value =
            offers.iter().map(|offer| format!("urn:ietf:params:netconf:{offer}")).collect();
        map! { "session_id" => 1, "version" => "1.1", "capabilities" => capabilities }
    }

    async fn rpc(&self, operation: String, _: Map) -> Result<String> {
        let reply = self.0.lock().expect("netconf", &operation, &Map::new())?.read("reply")?;
        Ok(reply.unwrap_or("<rpc-reply><ok/></rpc-reply>".into()))
    }

    async fn alive(&self) -> bool {
        true
    }
}
