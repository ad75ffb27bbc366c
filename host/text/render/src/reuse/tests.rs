use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use proxyhost_types::sharing::Identity;
use proxyhost_types::{Args, Kind, list, map};
use tokio::sync::Notify;

use super::*;
use crate::Lane;

#[derive(Default)]
struct Site {
    imported: Mutex<Option<String>>,
    renders: AtomicUsize,
    hanging: Notify,
}

struct Device(String, Map, Arc<Site>);

#[async_trait]
impl Host for Device {
    fn opts(&self) -> Map {
        let mut opts = map! { "id" => &self.0, "grains" => map! { "id" => &self.0 }, "pillar" => map! { "id" => &self.0 } };
        opts.extend(&self.1);
        opts
    }

    fn has(&self, _: &Kind, _: &str) -> bool {
        true
    }

    fn has_module(&self, _: &Kind, _: &str) -> bool {
        true
    }

    async fn call(&self, _: &Kind, _: &str, _: Args) -> Result<Value> {
        if self.0 == "hung" {
            self.2.hanging.notify_one();
            std::future::pending::<()>().await;
        }
        Ok(self.0.as_str().into())
    }

    async fn file(&self, _: &str, _: &str) -> Result<Option<Arc<[u8]>>> {
        Ok(self.2.imported.lock().as_ref().map(|text| text.as_bytes().into()))
    }

    fn owner(&self) -> &str {
        &self.0
    }

    fn lane(&self) -> Lane {
        self.2.renders.fetch_add(1, Ordering::SeqCst);
        Lane::default()
    }

    fn is_pillar(&self) -> bool {
        true
    }
}

async fn render_with(site: &Arc<Site>, id: &str, opts: Map, name: &str, text: &str) -> Result<Value> {
    let file = FleetFile { name: name.into(), bytes: text.as_bytes().into(), ..FleetFile::default() };
    fleet_data(Arc::new(Device(id.into(), opts, site.clone())), file).await
}

async fn render_on(site: &Arc<Site>, id: &str, text: &str) -> Value {
    render_with(site, id, Map::new(), text, text).await.unwrap()
}

#[tokio::test]
async fn a_file_is_rendered_once_for_each_version_of_it_and_of_its_imports() {
    let site = Arc::<Site>::default();
    let text = |last| {
        format!(
            "n: [{{% for n in range(2) %}}{{{{ n }}}}, {{% endfor %}}{{% include 'i' ignore missing %}}{last}]"
        )
    };
    let versions = [
        (None, 7, list![0, 1, 7]),
        (Some("5, "), 7, list![0, 1, 5, 7]),
        (Some("6, "), 7, list![0, 1, 6, 7]),
        (Some("6, "), 8, list![0, 1, 6, 8]),
    ];
    for (imported, last, expected) in versions {
        *site.imported.lock() = imported.map(str::to_owned);
        for id in ["r1", "r2", "r3"] {
            let data = render_with(&site, id, Map::new(), "versions", &text(last)).await.unwrap();
            assert_eq!(data.get("n"), Some(&expected));
        }
        assert_eq!(site.renders.swap(0, Ordering::SeqCst), 1);
    }
}

#[tokio::test]
async fn whatever_may_differ_is_rendered_for_each_device() {
    let site = Arc::<Site>::default();
    *site.imported.lock() = Some("{% set id = grains.id %}".into());
    let chance = [
        "range(9) | random",
        "9 | random_hash",
        "9 | random_str",
        "'a' | gen_mac",
        "[1, 2] | random_shuffle",
        "None | strftime",
    ];
    let device = [
        "grains.id",
        "pillar.id",
        "opts.id",
        "salt.test.id()",
        "proxy['a.b']()",
        "show_full_context().grains",
        "ifelse('*', 1, 2)",
    ];
    let texts = chance.iter().chain(&device).map(|expression| format!("n: {{{{ ({expression}) | json }}}}"));
    for text in texts.chain(["{% from 'i' import id %}n: {{ id }}".to_owned()]) {
        render_on(&site, "r1", &text).await;
        render_on(&site, "r2", &text).await;
        assert_eq!(site.renders.swap(0, Ordering::SeqCst), 2, "{text}");
    }
}

#[tokio::test]
async fn a_device_with_other_settings_does_not_get_the_common_result() {
    let site = Arc::<Site>::default();
    let render = |opts| render_with(&site, "r1", opts, "settings", "n: x{{ nothing }}");
    assert!(render(map! { "allow_undefined" => true }).await.is_ok());
    assert!(render(Map::new()).await.is_err());
}

#[tokio::test]
async fn no_device_waits_for_another_that_hangs_in_the_same_file() {
    let (site, text) = (Arc::<Site>::default(), "id: {{ salt.test.hang() }}");
    tokio::select! {
        data = render_on(&site, "hung", text) => panic!("{data}"),
        data = async { site.hanging.notified().await; render_on(&site, "r1", text).await } => {
            assert_eq!(data.get("id"), Some(&"r1".into()));
        }
    }
}

#[tokio::test]
async fn an_import_that_is_parsed_once_still_guards_each_devices_password() {
    let site = Arc::<Site>::default();
    *site.imported.lock() = Some(format!("# {}\ncore1: 0123\nall: {{a: 1}}", "-".repeat(3000)));
    let import = "{% import_yaml 'i' as data %}{% set _ = grains %}";
    let mut results = Vec::new();
    for id in ["r1", "r2"] {
        let text = format!("{import}password: {{{{ data.core1 }}}}");
        let error = render_with(&site, id, Map::new(), "respelled", &text).await.unwrap_err();
        assert!(error.message.contains("spells another way"), "{error}");
        results.push(
            render_on(&site, id, &format!("{import}all: {{{{ data.all }}}}")).await.into_map().unwrap(),
        );
    }
    assert!(Identity::of(&results[0]) == Identity::of(&results[1]));
}
