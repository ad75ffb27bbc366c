//! The little that the transport reads of each message.

use proxyhost_types::{Error, Result};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

const NAMESPACE: &str = "urn:ietf:params:xml:ns:netconf:base:1.0";
const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

pub(super) fn base(version: &str) -> String {
    format!("urn:ietf:params:netconf:base:{version}")
}

pub(super) fn hello(versions: &[&str]) -> String {
    let offers = versions.iter().map(|version| format!("<capability>{}</capability>", base(version)));
    let offers: String = offers.collect();
    format!(r#"{DECLARATION}<hello xmlns="{NAMESPACE}"><capabilities>{offers}</capabilities></hello>"#)
}

/// The operation must be one whole element, so that it cannot close its `<rpc>` and start another.
pub(super) fn rpc(id: u64, operation: &str) -> Result<String> {
    let wrong = |why: &dyn std::fmt::Display| Error::invocation(format!("the operation is not valid: {why}"));
    let (mut reader, mut depth, mut roots) = (Reader::from_str(operation), 0_usize, 0);
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event().map_err(|error| wrong(&error))? {
            Event::Start(_) => (roots, depth) = (roots + usize::from(depth == 0), depth + 1),
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Decl(_) | Event::DocType(_) => return Err(wrong(&"it holds a declaration")),
            Event::Eof if depth == 0 && roots == 1 => break,
            Event::Eof => return Err(wrong(&"it must be one whole XML element")),
            _ => {}
        }
    }
    Ok(format!(r#"{DECLARATION}<rpc xmlns="{NAMESPACE}" message-id="{id}">{operation}</rpc>"#))
}

fn lossy(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(bytes.as_ref()).into_owned()
}

fn name(tag: &BytesStart<'_>) -> String {
    lossy(tag.local_name().into_inner())
}

/// The name of the root element, and its `message-id`.
pub(super) fn envelope(message: &str) -> Result<(String, Option<String>)> {
    let mut reader = Reader::from_str(message);
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => {
                let id = tag.try_get_attribute("message-id").ok().flatten();
                return Ok((name(&tag), id.map(|id| lossy(&*id.value))));
            }
            Ok(Event::Eof) | Err(_) => return Err(Error::disconnected("the server's message is not XML")),
            Ok(_) => {}
        }
    }
}

/// The server's capabilities, and the session's id.
pub(super) fn read_hello(message: &str) -> Result<(Vec<String>, Option<u64>)> {
    let wrong = || Error::disconnected("what answers there is not a NETCONF server");
    if envelope(message)?.0 != "hello" {
        return Err(wrong());
    }
    let (mut reader, mut capabilities, mut id) = (Reader::from_str(message), Vec::new(), None);
    loop {
        match reader.read_event().map_err(|_| wrong())? {
            Event::Start(tag) if matches!(name(&tag).as_str(), "capability" | "session-id") => {
                let text = lossy(&*reader.read_text(tag.name()).map_err(|_| wrong())?);
                if name(&tag) == "capability" {
                    capabilities.push(text.trim().replace("&amp;", "&"));
                } else {
                    id = text.trim().parse().ok();
                }
            }
            Event::Eof => return Ok((capabilities, id)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_operation_stays_inside_its_rpc() {
        assert!(super::rpc(1, " <get><filter/></get>\n").is_ok());
        for operation in ["", "get", "<a/><b/>", "<a/></rpc><rpc><b/>", "<a>", "<a></b>", "<!DOCTYPE a><a/>"]
        {
            assert!(super::rpc(1, operation).is_err(), "{operation}");
        }
    }
}
