//! Reading with SNMP 2c and 3. The community and the keys stay in the host. It needs `needs(snmp)`.

use proxyhost_types::{FromValue, Result, Value};

use crate::DEVICE;
use crate::bindings::{host, unpack};
use crate::options::Options;

/// One object's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub oid: String,
    pub kind: Kind,
    /// Bytes for [`Kind::Octets`] and [`Kind::Opaque`], and nil where there is no value.
    pub value: Value,
}

macro_rules! kinds {
    ($($case:ident $name:literal,)*) => {
        /// The type of a value.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($case,)*
            /// A type that a later host knows, by its name.
            Other(String),
        }

        impl Kind {
            /// The name that test scripts and the `snmp` driver's returns use.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$case => $name,)*
                    Self::Other(name) => name,
                }
            }

            fn named(name: String) -> Self {
                match name.as_str() {
                    $($name => Self::$case,)*
                    _ => Self::Other(name),
                }
            }
        }
    };
}

kinds! {
    Integer "integer",
    Counter32 "counter32",
    Counter64 "counter64",
    Gauge32 "gauge32",
    TimeTicks "timeticks",
    Oid "oid",
    IpAddress "ip_address",
    Octets "octets",
    Opaque "opaque",
    Null "null",
    NoSuchObject "no_such_object",
    NoSuchInstance "no_such_instance",
}

/// The device's values for these OIDs, in their order.
pub fn get(oids: &[impl AsRef<str>]) -> Result<Vec<Binding>> {
    get_from(DEVICE, oids)
}

/// Everything below an OID.
pub fn walk(oid: &str) -> Result<Vec<Binding>> {
    walk_from(DEVICE, oid)
}

/// As [`get`], for an endpoint that the operator has granted.
pub fn get_from(endpoint: &str, oids: &[impl AsRef<str>]) -> Result<Vec<Binding>> {
    let oids: Vec<String> = oids.iter().map(|oid| oid.as_ref().to_owned()).collect();
    Vec::from_value(unpack(host::snmp::get(endpoint, &oids, &Options::none())?)?)
}

/// As [`walk`], for an endpoint that the operator has granted.
pub fn walk_from(endpoint: &str, oid: &str) -> Result<Vec<Binding>> {
    Vec::from_value(unpack(host::snmp::walk(endpoint, oid, &Options::none())?)?)
}

impl FromValue for Binding {
    fn from_value(row: Value) -> Result<Self> {
        let mut fields = Vec::<Value>::from_value(row)?.into_iter();
        let mut next = || fields.next().unwrap_or_default();
        Ok(Self {
            oid: String::from_value(next())?,
            kind: Kind::named(String::from_value(next())?),
            value: next(),
        })
    }
}
