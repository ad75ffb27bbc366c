//! Properties of values and of what is made of them. Each run tries the same cases.

mod binder;
mod manifest;
mod map;
mod msgpack;
mod python;
mod sharing;
mod withheld;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proxyhost_types::Value;

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 128,
        ..Default::default()
    }
}

/// Integers of every width that MessagePack has.
fn integer() -> impl Strategy<Value = i128> {
    let signed = (any::<i64>(), 0..64).prop_map(|(number, shift)| i128::from(number >> shift));
    prop_oneof![4 => signed, 1 => any::<u64>().prop_map(i128::from)]
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

fn scalar() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(Value::Nil),
        any::<bool>().prop_map(Value::Bool),
        integer().prop_map(Value::Int),
        any::<u64>().prop_map(|bits| Value::Float(f64::from_bits(bits))),
        text().prop_map(Value::Str),
        vec(any::<u8>(), 0..12).prop_map(Value::Bytes),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    scalar().prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            vec((scalar(), inner), 0..4).prop_map(|entries| Value::Map(entries.into_iter().collect())),
        ]
    })
}
