//! What no comparison with Salt can show: the limits, and what a template may reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_render::{Host, Lane, Template};
use proxyhost_types::{Args, Code, Error, Kind, Map, Result, Value, map};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

#[derive(Default)]
struct World {
    device: String,
    opts: Map,
    calls: AtomicUsize,
}

#[async_trait]
impl Host for World {
    fn opts(&self) -> Map {
        self.opts.clone()
    }

    fn has(&self, _: &Kind, _: &str) -> bool {
        true
    }

    fn has_module(&self, _: &Kind, _: &str) -> bool {
        true
    }

    async fn call(&self, _: &Kind, name: &str, _: Args) -> Result<Value> {
        self.calls.fetch_add(1, Ordering::SeqCst);
        match name {
            "test.hang" => std::future::pending().await,
            "cmd.run" | "file.get_hash" => Err(Error::denied("not granted")),
            _ => Ok(Value::Nil),
        }
    }

    async fn file(&self, _: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        assert!(!path.starts_with('/') && !path.contains(".."), "{path}");
        Ok(match path {
            "includes" | "extends" => {
                Some(format!("{{% {} '{path}' %}}", path.replace("includes", "include")).into_bytes().into())
            }
            "windows" => Some(b"\xef\xbb\xbfa\r\nb\r\n"[..].into()),
            _ => None,
        })
    }

    fn owner(&self) -> &str {
        &self.device
    }

    fn lane(&self) -> Lane {
        Lane::default()
    }
}

fn template(text: &str) -> Template {
    Template { name: "t".into(), text: text.into(), ..Template::default() }
}

/// A device that no other test shares its seats with.
fn world(opts: Map) -> Arc<World> {
    Arc::new(World { device: rand::random::<u64>().to_string(), opts, ..World::default() })
}

async fn render_with(opts: Map, text: &str) -> Result<String> {
    proxyhost_render::text(world(opts), template(text)).await
}

async fn render(text: &str) -> Result<String> {
    render_with(Map::new(), text).await
}

const ENDLESS: &str = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";

#[tokio::test]
async fn what_is_too_large_or_too_deep_is_refused() {
    let (long, large, deep) = ("longer than 16 MiB", "more than 128 MiB", "contains itself, or is nested");
    let doubled = |start: &str, step: &str, end: &str| {
        format!(
            "{{% set n = namespace(x={start}) %}}{{% for _ in range(64) %}}{{% set n.x = {step} %}}{{% endfor %}}{end}"
        )
    };
    for (text, why) in [
        ("{{ range(10 ** 30) }}", "Range too big"),
        ("{{ 'a' * 10 ** 30 }}", long),
        ("{{ [1] * 10 ** 12 }}", large),
        ("{{ 9 ** 9999999999 }}", "does not fit"),
        ("{{ '%999999999999d' % 1 }}", long),
        ("{{ '{:.999999999999f}'.format(1.0) }}", long),
        ("{{ 'a'.center(10 ** 12) }}", long),
        ("{{ 'a\nb' | indent(10 ** 12) }}", long),
        ("{{ ('a' * 99999).replace('a', 'b' * 99999) }}", long),
        ("{{ ('a' * 99999) | regex_replace('a', 'b' * 99999) }}", long),
        ("{{ ('a' * 99999).join(['b'] * 99999) }}", long),
        ("{{ (['a' * 999999] * 99999) | json }}", large),
        ("{{ (10 ** 12) | random_str }}", long),
        ("{{ [1] | json(indent=10 ** 12) }}", "at most 16"),
        ("{{ '10.0.0.0/8' | network_hosts }}", "at most"),
        ("{% set l = [] %}{% for n in range(999) %}{% do l.append('a' * 999999) %}{% endfor %}", large),
        (&doubled("'a'", "n.x ~ n.x", ""), long),
        (&doubled("[1]", "n.x + n.x", ""), large),
        (&doubled("'a' * 99999", "[n.x, n.x]", "{{ salt.test.arg(n.x) }}"), large),
        ("{% set l = [] %}{% do l.append(l) %}{{ l }}", deep),
        ("{% set d = {} %}{% do d.update(d=d) %}{{ d | yaml }}", deep),
        ("{% set a, b = [], [] %}{% do a.append(b), b.append(a) %}{{ a == b }}", deep),
        ("{% set l = [] %}{% do l.append(l) %}{{ l | flatten }}", deep),
        (
            "{% set n = namespace(x=1) %}{% for _ in range(99999) %}{% set n.x = [n.x] %}{% endfor %}{{ n.x }}",
            deep,
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "maximum recursion depth"),
        ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "maximum recursion depth"),
        ("{% include 'includes' %}", "maximum recursion depth"),
        ("{% extends 'extends' %}", "maximum recursion depth"),
        (&format!("{{{{ {}1 }}}}", "not ".repeat(99_999)), "operators in a tag"),
        (&format!("{{{{ {}1 }}}}", "{1:".repeat(9_999)), "recursion"),
        (&format!("{{% if 1 %}}{}", "{% elif 1 %}".repeat(9_999)), "elifs"),
    ] {
        let error = render(text).await.expect_err(text).message;
        assert!(error.contains(why), "{text:.200}: {error:.200}");
    }
}

#[tokio::test]
async fn what_is_just_within_the_limits_renders() {
    let chain = format!("{{{{ {}1 }}}}", "1 + ".repeat(1999));
    let elifs = format!("{{% if 0 %}}{}{{% else %}}x{{% endif %}}", "{% elif 0 %}".repeat(5000));
    // Freed memory counts no more, though this allocates far more than the limit in all.
    let growing = "{% set n = namespace(s='') %}{% for _ in range(999) %}{% set n.s = n.s ~ 'a' * 999 %}{% endfor %}{{ n.s | length }}";
    for (text, expected) in [(&*chain, "2000"), (&elifs, "x"), (growing, "998001")] {
        assert_eq!(render(text).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn time_is_bounded() {
    let error = render_with(map! { "render_timeout" => 0.05 }, ENDLESS).await.unwrap_err();
    assert!(error.message.contains("took more than 50ms; see render_timeout; line 1 of t"), "{error}");
}

#[tokio::test]
async fn dropping_a_render_frees_its_thread() {
    for text in [format!("{{{{ salt.test.ping() }}}}{ENDLESS}"), "{{ salt.test.hang() }}".into()] {
        let world = world(map! { "render_timeout" => 9999 });
        let until = async |holds: &dyn Fn() -> bool| {
            while !holds() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let task = tokio::spawn(proxyhost_render::text(world.clone(), template(&text)));
        until(&|| world.calls.load(Ordering::SeqCst) > 0).await;
        task.abort();
        tokio::time::timeout(Duration::from_secs(60), until(&|| Arc::strong_count(&world) == 1))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn hung_and_heavy_devices_leave_room_for_another() {
    let (hung, heavy) = ("{{ salt.test.hang() }}", format!("{{{{ salt.test.ping() }}}}{ENDLESS}"));
    // The template, how many devices render it how often, and how many renders of each get to run.
    for (text, devices, renders, share) in [(hung, 1, 300, 64), (hung, 1000, 1, 1), (&heavy, 10, 20, 2)] {
        let worlds: Vec<_> = (0..devices).map(|_| world(Map::new())).collect();
        let mut running = tokio::task::JoinSet::new();
        for world in worlds.iter().cycle().take(devices * renders) {
            running.spawn(proxyhost_render::text(world.clone(), template(text)));
        }
        let begun = || worlds.iter().map(|world| world.calls.load(Ordering::SeqCst));
        let healthy = async {
            while begun().any(|count| count < share) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            render("{{ salt.test.ping() }}").await
        };
        assert_eq!(tokio::time::timeout(Duration::from_secs(50), healthy).await.unwrap().unwrap(), "None");
        assert_eq!(begun().max(), Some(share));
        assert!(running.try_join_next().is_none());
    }
}

#[tokio::test]
async fn a_template_reaches_only_what_its_host_allows() {
    assert_eq!(render("{{ salt.cmd.run('id') }}").await.unwrap_err().code, Code::Denied);
    for (text, why) in [
        ("{% include '/absolute' %}", "was not found"),
        ("{% include 'a/../../above' %}", "was not found"),
        ("{% include '../above' %}", "was not found"),
        ("{{ 'x' | file_hashsum }}", "not granted"),
        ("{{ ''.__class__ }}", "has no attribute"),
    ] {
        assert!(render(text).await.unwrap_err().message.contains(why), "{text}");
    }
}

#[tokio::test]
async fn options_and_files_saved_on_windows() {
    assert_eq!(render("{% include 'windows' %}\r\nc\r\n").await.unwrap(), "a\nb\nc\n");
    let text = "{% if true %}\na{{ nothing }}{% endif %}";
    let opts = map! { "allow_undefined" => true, "jinja_env" => map! { "TRIM_BLOCKS" => "True" } };
    assert_eq!(render_with(opts, text).await.unwrap(), "a");
}

#[tokio::test]
async fn a_pipeline_fails_by_name_and_place() {
    for (text, expected) in [
        ("#!mako|yaml\na: 1", "The renderer \"mako\" is not available: there are jinja, yaml and json; in t"),
        ("#!yaml|json\na: 1", "The renderer \"json\" needs text, not a dict; in t"),
        ("a: {{ 1 }}\na: 2", "found conflicting ID 'a'; line 2, column 1 of t as rendered"),
    ] {
        let error =
            proxyhost_render::data(Arc::new(World::default()), template(text), None).await.unwrap_err();
        assert_eq!(error.message, expected);
    }
}

#[tokio::test]
async fn replacements_and_urls_are_pythons() {
    for (text, wanted) in [
        (r"{{ 'ab' | regex_replace('(a)', '\\101\\0\\1') }}", "A\0ab"),
        ("{{ 'a b/é~%20+' | urlencode }}", "a%20b/%C3%A9~%2520%2B"),
        ("{{ {'a b': '/é~%20+'} | urlencode }}", "a+b=%2F%C3%A9~%2520%2B"),
    ] {
        assert_eq!(render(text).await.unwrap(), wanted, "{text}");
    }
}

#[test]
fn a_check_finds_faults_without_rendering() {
    use proxyhost_render::{Cause, Flaw};
    let check = |text: &str| {
        proxyhost_render::check(&Map::new(), &Template { sls: Some("t".into()), ..template(text) })
    };
    let flaw = |cause, problem: &str, line| Flaw { cause, problem: problem.into(), line };
    assert_eq!(check("{{ nothing | yaml }}"), []);
    assert_eq!(
        check("\n{{ 1 | odd is even }}"),
        [flaw(Cause::Filter("odd".into()), "No filter named 'odd'.", Some(2))]
    );
    assert_eq!(
        check("#jinja2: {}\n{{ 1 is tall }}"),
        [flaw(Cause::Test("tall".into()), "No test named 'tall'.", Some(2))]
    );
    assert_eq!(
        check("#jinja2: {}\n{% fi %}"),
        [flaw(Cause::Syntax, "Encountered unknown tag 'fi'.", Some(2))]
    );
    assert_eq!(check("#!yaml\na: 1\na: 2"), [flaw(Cause::Syntax, "found conflicting ID 'a'", Some(3))]);
    assert!(check("#jinja2: {\"trim_block\": true}\n")[0].problem.contains("did you mean 'trim_blocks'?"));
    assert_eq!(check("#jinja2: {\"autoescape\": false}\n"), []);
    let absent = "The renderer \"py\" is not available: there are jinja, yaml and json";
    assert_eq!(check("#!py\n"), [flaw(Cause::Renderer("py".into()), absent, None)]);
}

#[test]
fn the_manual_lists_every_filter_and_test() {
    let quoted =
        include_str!("../../../../docs/operate/templates.md").lines().filter(|line| line.starts_with('|'));
    let words: Vec<_> =
        quoted.flat_map(|line| line.split('`').skip(1).step_by(2)).flat_map(str::split_whitespace).collect();
    for name in proxyhost_render::filters().into_iter().chain(proxyhost_render::tests()) {
        assert!(words.contains(&name), "{name}");
    }
}

/// A panic would come back as an exception.
#[tokio::test]
async fn no_template_panics() {
    let values = [
        "0",
        "-1",
        "3",
        "2 ** 126",
        "(-2 ** 127)",
        "1.5",
        "1e999",
        "''",
        "'é{:é<3}%é\\\\'",
        "'%5.1s{0[a]!r}'",
        "'::/0'",
        "'a b'",
        "none",
        "nothing",
        "[]",
        "[1, 'a', [none]]",
        "('é', 2)",
        "{'a': {}}",
        "'é'.encode()",
        "salt",
        "range",
    ];
    let methods = [
        "split",
        "rsplit",
        "find",
        "count",
        "center",
        "zfill",
        "format",
        "expandtabs",
        "partition",
        "startswith",
        "insert",
        "pop",
        "index",
        "update",
        "sort",
        "extend",
    ];
    let pieces = [
        "{%",
        "%}",
        "{{",
        "}}",
        "-",
        "for",
        "in",
        "if",
        "do",
        "load_yaml",
        "as",
        "import_json",
        "endload",
        "endfor",
        "x",
        "'é\\",
        "'",
        ",",
        ":",
        "+",
        "(",
        ")",
        "|",
        "\n",
        "with context",
        "set",
        "=",
        "macro",
        "profile",
        "raw",
        "{#",
        "é",
    ];
    let (mut rng, filters) = (rand::rngs::StdRng::seed_from_u64(6), proxyhost_render::filters());
    for round in 0..6000 {
        let count = rng.random_range(0..3);
        let mut pick = |from: &[&'static str]| *from.choose(&mut rng).unwrap();
        let (value, args) = (pick(&values), (0..count).map(|_| pick(&values)).collect::<Vec<_>>().join(", "));
        let text = match round % 6 {
            0 => {
                format!("{{% {} %}}", (0..2 + 4 * count).map(|_| pick(&pieces)).collect::<Vec<_>>().join(" "))
            }
            1 => format!("{{{{ ({value}).{}({args}) }}}}", pick(&methods)),
            2 => format!(
                "{{{{ ({value}) {} ({}) }}}}",
                pick(&["+", "-", "*", "//", "%", "**", "<", "in"]),
                pick(&values)
            ),
            3 => format!("{{{{ ({value})[{}] }}}}", args.replace(", ", "::")),
            _ => format!("{{{{ ({value}) | {}({args}) }}}}", pick(&filters)),
        };
        let result = render_with(map! { "render_timeout" => 0.02 }, &text).await;
        assert!(!matches!(&result, Err(error) if error.code == Code::Exception), "{text}: {result:?}");
    }
}

#[tokio::test]
async fn a_query_keeps_order_and_no_query_panics() {
    let data = "[{'z': 0, 'a': ['x', 2.5]}, {'z': none}, 'é']";
    let query = |expression: &str| format!("{{{{ {data} | json_query({expression:?}) }}}}");
    assert_eq!(render(&query("[?z].*")).await.unwrap(), "[[0, ['x', 2.5]]]");
    let doubling = "[@, @][] | ".repeat(60) + "@";
    assert!(render(&query(&doubling)).await.unwrap_err().message.contains("MiB"));

    let pieces =
        "a z @ * . [ ] [] [? ( ) { } , : | || && ! & == < -1 0 99999999999999999999 ' ` \" é sort_by( avg(";
    let (pieces, mut rng) = (Vec::from_iter(pieces.split(' ')), rand::rngs::StdRng::seed_from_u64(7));
    for _ in 0..2000 {
        let expression: String =
            (0..rng.random_range(1..7)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        if let Err(error) = render(&query(&expression)).await {
            assert_eq!(error.code, Code::Execution, "{expression}");
        }
    }
}
