//! What a master's answers mean. It refuses in words and not in codes, and only this file matches those words.

use proxyhost_types::Value;

use crate::error::{Fault, Outcome, excerpt};

pub(crate) fn bytes<'a>(value: &'a Value, key: &str) -> Option<&'a [u8]> {
    value.get(key)?.as_bytes()
}

/// Reads a reply that is not what was asked for.
pub(crate) fn refusal(reply: &Value) -> Fault {
    if reply.get("cluster_retry").is_some() {
        return Fault::Away("the master asked for a retry".into());
    }
    match reply.get("error").unwrap_or(reply) {
        Value::Str(text) => Fault::Refused(format!("the master answered '{}'", excerpt(text))),
        other => Fault::garbled(format!("a reply of type {} that cannot be opened", other.type_name())),
    }
}

/// Reads the `ret` of a sign-in that was not accepted.
pub(crate) fn sign_in_refusal(ret: &Value) -> Fault {
    match ret {
        Value::Bool(true) => Fault::Pending,
        Value::Bool(false) => Fault::Rejected,
        Value::Str(text) if text == "full" => Fault::Full,
        other => refusal(other),
    }
}

/// Whether a reply that the session's key does not open means that the session has expired.
///
/// `bad load` is all that a master says about that. A session that expires in mid-request gives a box under its
/// successor.
pub(crate) fn means_expired_session(reply: &Value) -> bool {
    reply.as_str() == Some("bad load") || matches!(reply, Value::Bytes(_))
}

/// Reads the result of sending a return or an event.
pub(crate) fn check_taken(result: &Value, is_return: bool) -> Outcome<()> {
    match result {
        Value::Bool(false) if is_return => Err(Fault::Refused(
            "the master refused the return; if it has require_minion_sign_messages, set minion_sign_messages"
                .into(),
        )),
        Value::Str(text) if text.is_empty() => {
            Err(Fault::Refused("the master failed to handle it; see the master's log".into()))
        }
        _ => Ok(()),
    }
}
