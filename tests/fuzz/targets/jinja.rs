//! Templates: the check and the outline of one, and its rendering with every filter and method.
#![no_main]

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use proxyhost_render::{Host, Lane, Template};
use proxyhost_types::{Args, Kind, Map, Result, Value, list, map};
use tokio::runtime::{Builder, Runtime};

const LONGEST_OUTPUT: usize = 16 << 20;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// Every file holds the same text, and every function returns its arguments.
struct World {
    file: Arc<[u8]>,
}

#[async_trait]
impl Host for World {
    fn opts(&self) -> Map {
        map! {
            "id" => "sw1",
            "render_timeout" => 0.2,
            "grains" => map! { "os" => "eos", "ipv4" => list!["192.0.2.1"] },
            "pillar" => map! { "vlans" => list![map! { "id" => 10, "name" => "é" }, map! { "id" => 2.5 }] },
        }
    }

    fn has(&self, _kind: &Kind, _name: &str) -> bool {
        true
    }

    fn has_module(&self, _kind: &Kind, _module: &str) -> bool {
        true
    }

    async fn call(&self, _kind: &Kind, _name: &str, args: Args) -> Result<Value> {
        Ok(Value::List(args.positional))
    }

    async fn file(&self, _saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        assert!(!path.starts_with('/') && path.split('/').all(|step| step != ".."), "{path} leaves the tree");
        Ok(Some(self.file.clone()))
    }

    fn owner(&self) -> &str {
        "sw1"
    }

    fn lane(&self) -> Lane {
        Lane::default()
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, imported] = proxyhost_fuzz::sections(input);
    let world = Arc::new(World { file: imported.as_bytes().into() });
    let mut template = Template { name: "a/b.sls".into(), text: text.into(), ..Template::default() };

    if text.starts_with("#!") {
        template.sls = Some("a.b".into());
        _ = proxyhost_render::check(&world.opts(), &template);
        _ = RUNTIME.block_on(proxyhost_render::data(world, template, None));
        return;
    }
    let outline = proxyhost_render::outline(&world.opts(), &template);
    if let Ok(output) = RUNTIME.block_on(proxyhost_render::text(world, template)) {
        assert!(outline.is_ok(), "a template renders, but has no outline");
        assert!(output.len() <= LONGEST_OUTPUT + 1);
        if !text.contains(['{', '#', '\r']) {
            assert_eq!(output.trim_end_matches('\n'), text.trim_end_matches('\n'));
        }
    }
});
