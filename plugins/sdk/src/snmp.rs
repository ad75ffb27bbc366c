//! Reading with SNMP 2c and 3. The community and the keys stay in the host. It needs `needs(snmp)`.

use proxyhost_types::{FromValue, Map, Result, Value, msgpack};

use crate::DEVICE;
use crate::bindings::{host, unpack};

/// One object's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub oid: String,
    /// Such as `integer`, `octets`, `counter64` or `no_such_object`.
    pub kind: String,
    /// Bytes for `octets` and `opaque`, and nil where there is no value.
    pub value: Value,
}

/// The device's values for these OIDs, in their order.
pub fn get(oids: &[String]) -> Result<Vec<Binding>> {
    get_from(DEVICE, oids)
}

/// Everything below an OID.
pub fn walk(oid: &str) -> Result<Vec<Binding>> {
    walk_from(DEVICE, oid)
}

/// As [`get`], for an endpoint that the operator has granted.
pub fn get_from(endpoint: &str, oids: &[String]) -> Result<Vec<Binding>> {
    Vec::from_value(unpack(host::snmp::get(endpoint, oids, &msgpack::encode_map(&Map::new()))?)?)
}

/// As [`walk`], for an endpoint that the operator has granted.
pub fn walk_from(endpoint: &str, oid: &str) -> Result<Vec<Binding>> {
    Vec::from_value(unpack(host::snmp::walk(endpoint, oid, &msgpack::encode_map(&Map::new()))?)?)
}

impl FromValue for Binding {
    fn from_value(row: Value) -> Result<Self> {
        let mut fields = Vec::<Value>::from_value(row)?.into_iter();
        let mut next = || fields.next().unwrap_or_default();
        Ok(Self { oid: String::from_value(next())?, kind: String::from_value(next())?, value: next() })
    }
}
