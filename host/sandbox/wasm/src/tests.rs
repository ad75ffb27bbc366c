//! Components that no SDK would build.

use proxyhost_core::Source;
use proxyhost_types::{Map, Value, list, map, msgpack};

use crate::Runtime;

const PRELUDE: &str = r#"
    (core module $m
        (memory (export "memory") 1)
        (data (i32.const 0) "\10\00\00\00LENGTH")
        (data (i32.const 16) "MANIFEST")
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 4096)
        (func (export "describe") (result i32) DESCRIBE i32.const 0)
        (func (export "invoke") (param i32 i32 i32 i32 i32 i32) (result i32) unreachable))
    (core instance $i (instantiate $m))
    (alias core export $i "memory" (core memory $memory))
    (alias core export $i "realloc" (core func $realloc))
    (type $fields (record (field "code" string) (field "message" string)))
    (export $error "error" (type $fields))
    (func $describe (result (list u8)) (canon lift (core func $i "describe") (memory $memory)))
    (func $invoke (param "kind" string) (param "name" string) (param "args" (list u8))
        (result (result (list u8) (error $error)))
        (canon lift (core func $i "invoke") (memory $memory) (realloc $realloc)))
    (instance $functions (export "describe" (func $describe)) (export "invoke" (func $invoke)))
    (export "proxyhost:plugin/functions@1.0.0" (instance $functions))"#;

/// A plugin whose `describe` runs `code` and then gives `manifest`.
fn plugin(manifest: impl Into<Value>, code: &str, more: &str) -> String {
    let escaped = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>();
    let packed = msgpack::encode(&manifest.into());
    let body = PRELUDE
        .replace("LENGTH", &escaped(&(packed.len() as u32).to_le_bytes()))
        .replace("MANIFEST", &escaped(&packed))
        .replace("DESCRIBE", code);
    format!("(component {body} {more})")
}

#[tokio::test]
async fn each_reason_not_to_load_is_named() {
    let runtime = Runtime::new(&Map::new(), true).unwrap();
    let named = || map! { "name" => "acme" };
    let with = |key: &str, value: Value| plugin(map! { "name" => "acme", key => value }, "", "");
    let lifecycle = |present: [&str; 4]| {
        let exports = present.map(|name| format!(r#"(export "{name}" (func $describe))"#)).concat();
        plugin(
            named(),
            "",
            &format!(r#"(instance $l {exports}) (export "proxyhost:plugin/lifecycle@1.0.0" (instance $l))"#),
        )
    };
    let importing = |interface: &str| {
        plugin(named(), "", &format!(r#"(import "{interface}" (instance (export "teleport" (func))))"#))
    };
    let twice = list![map! { "name" => "a.b" }, map! { "name" => "a.b" }];
    for (text, expected) in [
        (plugin(named(), "", ""), "it loaded"),
        ("(module)".into(), "core WebAssembly module, not a component"),
        ("(component)".into(), "does not export proxyhost:plugin/functions"),
        ("(component (core module (func (result i32))))".into(), "not a valid WebAssembly component"),
        (lifecycle(["shutdown", "alive", "ping", "grains"]), "it is missing init()"),
        (lifecycle(["init", "alive", "ping", "grains"]), "it is missing shutdown()"),
        (importing("acme:tools/magic@1.0.0"), "acme:tools/magic@1.0.0"),
        (importing("proxyhost:plugin/salt@1.9.0"), "teleport"),
        (plugin(named(), "unreachable", ""), "its manifest cannot be read: the plugin stopped"),
        (plugin(named(), "(drop (memory.grow (i32.const 60000)))", ""), "more than 256 MiB of memory"),
        (plugin("text", "", ""), "it must be a mapping"),
        (with("needs", map! { "transports" => list!["pigeon"] }.into()), "the transport \"pigeon\""),
        (with("needs", map! { "gpu" => true }.into()), "it needs 'gpu'"),
        (with("version", "1\u{1b}[2J".into()), "not plain text"),
        (with("functions", twice), "it defines a.b twice"),
    ] {
        let bytes = wat::parse_str(&text).unwrap();
        let loaded = runtime.plugin(Source::new("acme", bytes, None)).await;
        let message = loaded.map_or_else(|error| format!("{error:#}"), |_| "it loaded".into());
        assert!(message.contains(expected), "expected {expected:?}, got {message:?}");
    }
}

async fn load(text: &str, lasting: bool, bundled: bool) -> String {
    let source = Source { bundled, ..Source::new("acme", wat::parse_str(text).unwrap(), None) };
    let loaded = Runtime::new(&Map::new(), lasting).unwrap().plugin(source).await;
    loaded.map_or_else(|error| format!("{error:#}"), |_| "it loaded".into())
}

#[tokio::test]
async fn only_the_bundled_plugins_of_a_single_command_go_unoptimised() {
    // The baseline compiler gives itself away by refusing a tail call.
    let text = plugin(map! { "name" => "acme" }, "", "(core module (func $f (return_call $f)))");
    for (lasting, bundled) in [(true, true), (true, false), (false, false), (false, true)] {
        let baseline = cfg!(target_arch = "x86_64") && !lasting && bundled;
        let message = load(&text, lasting, bundled).await;
        assert_eq!(message.contains("tail call"), baseline, "{lasting} {bundled}: {message}");
    }
}

#[tokio::test]
async fn unoptimised_code_is_held_to_the_limits() {
    for (code, expected) in [
        ("(loop br 0)", "computed for more than 5 s"),
        ("(drop (call 1))", "overflowed its stack"),
        ("(drop (i32.load (i32.const -4)))", "out of bounds"),
        ("(drop (memory.grow (i32.const 60000)))", "more than 256 MiB of memory"),
    ] {
        let message = load(&plugin(map! { "name" => "acme" }, code, ""), false, true).await;
        assert!(message.contains(expected), "expected {expected:?}, got {message:?}");
    }
}

/// Wasmtime refuses to copy it, and only the text of its error says why.
#[tokio::test]
async fn a_value_that_is_too_large_to_copy_names_the_limit() {
    let claim_32_mib = "(drop (memory.grow (i32.const 600))) (i32.store (i32.const 4) (i32.const 0x2000000))";
    let message = load(&plugin(map! { "name" => "acme" }, claim_32_mib, ""), true, false).await;
    assert!(message.contains("passed a value of more than 16 MiB"), "{message}");
}
