//! MessagePack as Salt writes it.
//!
//! Salt sends text and binary alike as `str`, so a string that is not UTF-8 decodes as bytes.

use rmp::{Marker, encode};

use crate::{Error, MAX_DEPTH, Map, Result, Value};

/// The most values in one message. One byte can become 32 in memory, so a limit on bytes is not enough.
pub const MAX_VALUES: usize = 8_000_000;

const DATETIME: u8 = 78;

/// Packs a value in the shortest form, with 64-bit floats: byte for byte what Python's msgpack writes.
pub fn encode(value: &Value) -> Vec<u8> {
    let mut out = encode::ByteBuf::new();
    write(&mut out, value);
    out.into_vec()
}

/// As [`encode`], for a map that is only borrowed.
pub fn encode_map(map: &Map) -> Vec<u8> {
    let mut out = encode::ByteBuf::new();
    write_map(&mut out, map);
    out.into_vec()
}

// Writing to a `ByteBuf` cannot fail, so the results are dropped.
fn write(out: &mut encode::ByteBuf, value: &Value) {
    match value {
        Value::Nil => _ = encode::write_nil(out),
        Value::Bool(flag) => _ = encode::write_bool(out, *flag),
        Value::Int(number) => match (u64::try_from(*number), i64::try_from(*number)) {
            (Ok(number), _) => _ = encode::write_uint(out, number),
            (_, Ok(number)) => _ = encode::write_sint(out, number),
            // As `salt.payload` does with an integer that MessagePack cannot hold.
            _ => _ = encode::write_str(out, &number.to_string()),
        },
        Value::Float(number) => _ = encode::write_f64(out, *number),
        Value::Str(text) => _ = encode::write_str(out, text),
        Value::Bytes(bytes) => _ = encode::write_bin(out, bytes),
        Value::List(items) => {
            _ = encode::write_array_len(out, items.len() as u32);
            items.iter().for_each(|item| write(out, item));
        }
        Value::Map(map) => write_map(out, map),
    }
}

fn write_map(out: &mut encode::ByteBuf, map: &Map) {
    _ = encode::write_map_len(out, map.len() as u32);
    for (key, value) in map {
        write(out, key);
        write(out, value);
    }
}

/// Unpacks exactly one value.
pub fn decode(bytes: &[u8]) -> Result<Value> {
    decode_at_most(bytes, MAX_VALUES)
}

/// As [`decode`], with another limit on how many values it may hold.
pub fn decode_at_most(bytes: &[u8], most: usize) -> Result<Value> {
    match read_prefix(bytes, most)? {
        Some((value, used)) if used == bytes.len() => Ok(value),
        Some(_) => Err(invalid("has bytes after its end")),
        None => Err(invalid("is cut short")),
    }
}

/// Unpacks the first value of a stream and gives its length, or `None` if more bytes are needed.
pub fn decode_prefix(bytes: &[u8]) -> Result<Option<(Value, usize)>> {
    read_prefix(bytes, MAX_VALUES)
}

fn read_prefix(bytes: &[u8], most: usize) -> Result<Option<(Value, usize)>> {
    let mut reader = Reader { rest: bytes, values: 0, most };
    match reader.value(0) {
        Ok(value) => Ok(Some((value, bytes.len() - reader.rest.len()))),
        Err(Stop::Short) => Ok(None),
        Err(Stop::Deep) => Err(invalid(&format!("is nested more than {MAX_DEPTH} levels deep"))),
        Err(Stop::Many) => Err(invalid(&format!("holds more than {most} values"))),
        Err(Stop::Reserved) => Err(invalid("holds the reserved byte 0xc1")),
    }
}

fn invalid(why: &str) -> Error {
    Error::execution(format!("the MessagePack value {why}"))
}

enum Stop {
    Short,
    Deep,
    Many,
    Reserved,
}

struct Reader<'a> {
    rest: &'a [u8],
    values: usize,
    most: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], Stop> {
        self.rest.split_off(..count).ok_or(Stop::Short)
    }

    fn unsigned(&mut self, width: usize) -> Result<u64, Stop> {
        Ok(self.take(width)?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
    }

    fn signed(&mut self, width: usize) -> Result<i64, Stop> {
        let unused = 64 - 8 * width;
        Ok(((self.unsigned(width)? << unused) as i64) >> unused)
    }

    /// The number that a marker holds or announces: an integer's width, or a length.
    fn size(&mut self, marker: Marker) -> Result<usize, Stop> {
        use Marker::*;
        Ok(match marker {
            FixStr(length) | FixArray(length) | FixMap(length) => length.into(),
            Str8 | Bin8 | Ext8 => self.unsigned(1)? as usize,
            Str16 | Bin16 | Ext16 | Array16 | Map16 => self.unsigned(2)? as usize,
            Str32 | Bin32 | Ext32 | Array32 | Map32 => self.unsigned(4)? as usize,
            U8 | I8 | FixExt1 => 1,
            U16 | I16 | FixExt2 => 2,
            U32 | I32 | F32 | FixExt4 => 4,
            U64 | I64 | F64 | FixExt8 => 8,
            FixExt16 => 16,
            Null | True | False | FixPos(_) | FixNeg(_) | Reserved => 0,
        })
    }

    fn value(&mut self, depth: usize) -> Result<Value, Stop> {
        use Marker::*;
        self.values += 1;
        if depth > MAX_DEPTH {
            return Err(Stop::Deep);
        } else if self.values > self.most {
            return Err(Stop::Many);
        }
        let marker = Marker::from_u8(self.unsigned(1)? as u8);
        let size = self.size(marker)?;
        if size > self.rest.len() {
            return Err(Stop::Short);
        }
        Ok(match marker {
            Null => Value::Nil,
            True | False => Value::Bool(marker == True),
            FixPos(number) => Value::Int(number.into()),
            FixNeg(number) => Value::Int(number.into()),
            U8 | U16 | U32 | U64 => Value::Int(self.unsigned(size)?.into()),
            I8 | I16 | I32 | I64 => Value::Int(self.signed(size)?.into()),
            F32 => Value::Float(f32::from_bits(self.unsigned(size)? as u32).into()),
            F64 => Value::Float(f64::from_bits(self.unsigned(size)?)),
            FixStr(_) | Str8 | Str16 | Str32 => Value::from_utf8_or_bytes(self.take(size)?.to_vec()),
            Bin8 | Bin16 | Bin32 => Value::Bytes(self.take(size)?.to_vec()),
            FixArray(_) | Array16 | Array32 => {
                Value::List((0..size).map(|_| self.value(depth + 1)).collect::<Result<_, _>>()?)
            }
            FixMap(_) | Map16 | Map32 => {
                let mut map = Map::new();
                for _ in 0..size {
                    let key = self.value(depth + 1)?;
                    map.insert(key, self.value(depth + 1)?);
                }
                Value::Map(map)
            }
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                let kind = self.unsigned(1)? as u8;
                let mut payload = self.take(size)?.to_vec();
                if kind == DATETIME && payload.len() > 8 {
                    // 20200102T03:04:05 becomes ISO 8601.
                    payload.insert(6, b'-');
                    payload.insert(4, b'-');
                }
                Value::from_utf8_or_bytes(payload)
            }
            Reserved => return Err(Stop::Reserved),
        })
    }
}
