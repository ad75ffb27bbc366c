//! MessagePack, as masters and guests send it, and the manifest that a guest sends in it.
#![no_main]

use proxyhost_types::{Manifest, Value, msgpack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Some((value, used))) = msgpack::decode_prefix(bytes) else {
        assert!(msgpack::decode(bytes).is_err());
        return;
    };
    assert_eq!(msgpack::decode(bytes).is_ok(), used == bytes.len());
    assert_eq!(msgpack::decode_prefix(&bytes[..used - 1]), Ok(None));
    // Every value takes at least one byte.
    assert_eq!(msgpack::decode_at_most(&bytes[..used], used).as_ref(), Ok(&value));
    assert_eq!(msgpack::decode(&msgpack::encode(&value)).as_ref(), Ok(&value));
    assert!(!value.repr().contains(char::is_control));

    if let Value::Map(map) = value
        && let Ok(manifest) = Manifest::from_map(map)
    {
        assert_eq!(Manifest::from_map(manifest.clone().into_map()), Ok(manifest));
    }
});
