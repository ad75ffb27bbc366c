//! OIDs and values, as the WIT's interface `snmp` spells them.

use std::net::Ipv4Addr;

use async_snmp::oid::MAX_OID_LEN;
use async_snmp::{DecodeAnomaly, Oid, Value as Wire, VarBind};
use proxyhost_types::{Error, Result, Value, list};

use super::garbled::GARBLED;
use crate::endpoint::printable;

const END_OF_VIEW: &str = "end_of_mib_view";

pub(super) fn parse_oid(text: &str) -> Result<Oid> {
    let arcs = text.trim().trim_start_matches('.').split('.').map(|arc| arc.parse().ok());
    match arcs.collect::<Option<Vec<u32>>>() {
        Some(arcs) if matches!(arcs[..], [0..=2, 0..40, ..]) && arcs.len() <= MAX_OID_LEN => Ok(arcs.into()),
        _ => Err(Error::invocation(format!(
            "'{}' is not an OID in numbers, such as 1.3.6.1.2.1.1.5.0",
            printable(text)
        ))),
    }
}

/// The number that an agent sent, if it was too large for its type and the library cut it to 32 bits.
pub(super) fn uncut(anomaly: &DecodeAnomaly) -> Option<Value> {
    match *anomaly {
        DecodeAnomaly::SignedIntegerTruncation { original, .. } => Some(original.into()),
        DecodeAnomaly::Unsigned32Truncation { original, .. } => Some(original.into()),
        _ => None,
    }
}

pub(super) struct Binding {
    pub oid: Oid,
    kind: &'static str,
    pub value: Value,
}

impl Binding {
    pub fn is_end_of_view(&self) -> bool {
        self.kind == END_OF_VIEW
    }

    /// Roughly what it takes in a reply.
    pub fn size(&self) -> usize {
        32 + 4 * self.oid.len() + self.value.as_bytes().map_or(0, <[u8]>::len)
    }
}

impl From<VarBind> for Binding {
    fn from(VarBind { oid, value }: VarBind) -> Self {
        let (kind, value) = match value {
            Wire::Integer(number) => ("integer", number.into()),
            Wire::OctetString(bytes) => ("octets", Value::Bytes(bytes.to_vec())),
            Wire::Null => ("null", Value::Nil),
            Wire::ObjectIdentifier(oid) => ("oid", oid.to_string().into()),
            Wire::IpAddress(octets) => ("ip_address", Ipv4Addr::from(octets).to_string().into()),
            Wire::Counter32(number) => ("counter32", number.into()),
            Wire::Gauge32(number) | Wire::UInteger32(number) => ("gauge32", number.into()),
            Wire::TimeTicks(number) => ("timeticks", number.into()),
            Wire::Counter64(number) => ("counter64", number.into()),
            Wire::NoSuchObject => ("no_such_object", Value::Nil),
            Wire::NoSuchInstance => ("no_such_instance", Value::Nil),
            Wire::EndOfMibView => (END_OF_VIEW, Value::Nil),
            Wire::Unknown { tag: GARBLED, .. } => ("unreadable", Value::Nil),
            Wire::Opaque(data) | Wire::Nsap(data) | Wire::Unknown { data, .. } => {
                ("opaque", Value::Bytes(data.to_vec()))
            }
            other => ("opaque", Value::Bytes(other.to_string().into_bytes())),
        };
        Self { oid, kind, value }
    }
}

impl From<Binding> for Value {
    fn from(binding: Binding) -> Self {
        list![binding.oid.to_string(), binding.kind, binding.value]
    }
}
