use proxyhost_types::sharing::share;
use proxyhost_types::{Value, list, map};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::spelling::spellings;
use super::*;
use crate::config::Grant;

#[test]
fn a_password_in_a_query_is_masked() {
    let secrets = Secrets::find([&map! { "password" => "P@ss w0rd" }], vec![]);
    assert_eq!(secrets.scrub("/?a=P%40ss+w0rd&b=P%40ss%20w0rd"), "/?a=<redacted>&b=<redacted>");
}

#[test]
fn no_credential_is_left_in_a_scrubbed_text() {
    let mut random = StdRng::seed_from_u64(12);
    let mut text = |length: Range<usize>| -> String {
        (0..random.random_range(length)).map(|_| ['a', '1', 'é'][random.random_range(0..3)]).collect()
    };
    for _ in 0..300 {
        let all = [text(6..8), text(6..9), text(40..70)];
        let secrets = Secrets::find([&map! { "passwords" => all.to_vec() }], vec![]);
        let scrubbed = secrets.scrub(&[text(0..200), all[2].clone(), all[0].clone(), text(0..200)].concat());
        assert!(all.iter().all(|secret| !scrubbed.contains(secret)), "{all:?} in {scrubbed}");
    }
}

#[test]
fn a_return_keeps_its_shape_but_no_credential() {
    let ret = |[listed, nested]: [&str; 2]| {
        Value::Map(map! {
            "passwords" => list![listed], "secrets" => map! { "radius" => nested },
            "cmd_|-set password_|-x_|-run" => map! { "comment" => "done" },
        })
    };
    let concealed = Secrets::default().view(&Reader::default()).conceal(&ret(["a", "b"]));
    assert_eq!(concealed, (ret([MASK, MASK]), None));
}

#[test]
fn a_weak_password_does_not_eat_the_vendor_grain() {
    let secrets = Secrets::find([&map! { "password" => "juniper", "secret" => "s3cr3t-long" }], vec![]);
    let grains = secrets.withhold_from_grains(&map! { "maker" => "juniper", "motd" => "s3cr3t-long!" });
    assert_eq!(grains.get("maker"), Some(&"juniper".into()));
    assert!(grains.get("motd").is_some_and(Value::is_withheld));
}

#[test]
fn a_placeholder_is_found_in_each_encoding() {
    use base64::Engine;
    let reason = "plugin p may not use the secret a:b; add a:b to plugin_grants:p:pillar";
    let text = proxyhost_types::withheld::placeholder(reason).to_string();
    let mut spelled = spellings(text.clone());
    spelled.push(text.replace('<', "&lt;").replace('>', "&gt;"));
    for user in ["u", "us", "use"] {
        spelled.push(base64::engine::general_purpose::STANDARD.encode(format!("{user}:{text}")));
    }
    for data in spelled {
        assert_eq!(refuse_withheld(data.as_bytes()).unwrap_err().message, reason, "{data}");
    }
}

#[test]
fn credentials_that_begin_alike_are_each_found() {
    let start = "-----BEGIN".repeat(6);
    let all: Vec<_> = (0..300).map(|number| format!("{start}{number}")).collect();
    let secrets = Secrets::find([&map! { "passwords" => all }], vec![]);
    let text = format!("{start}217! {start}x");
    let found: Vec<_> =
        secrets.occurrences(&text).into_iter().map(|(_, range)| &text[start.len()..range.end]).collect();
    assert_eq!(found, ["217", "21", "2"]);
}

/// The devices have most of it in common, and the motd of device 1 gives that device's password away.
fn pillar_of(device: usize) -> Map {
    let users: Map =
        (0..100).map(|user| (format!("u{user}"), map! { "password" => format!("Us3r-{user}-pw") })).collect();
    let mut notes: Vec<_> = (0..200).map(|line| format!("line {line}")).collect();
    notes.extend(
        ["try Own-1-pw", "or Us3r-7-pw", "or Us3r-8-pw", "see ftp://a:Own-1-pw@h"].map(str::to_owned),
    );
    let mut pillar: Map = (0..100).map(|key| (format!("k{key}"), format!("Own-{key}-pw"))).collect();
    let password = if device == 2 { "Us3r-7-pw".to_owned() } else { format!("Own-{device}-pw") };
    pillar.extend(map! { "users" => users, "notes" => notes, "proxy" => map! { "password" => password } });
    pillar
}

#[test]
fn sharing_changes_nothing_that_a_plugin_is_shown() {
    let grants = [&[][..], &["proxy:password"], &["users:u8"], &["notes"]];
    let devices: Vec<_> = (0..5).map(|device| (pillar_of(device), share(pillar_of(device)))).collect();
    let secrets: Vec<_> = devices.iter().map(|(_, shared)| Secrets::find([shared], vec![])).collect();
    for ((plain, shared), secrets) in devices.iter().zip(&secrets) {
        let alone = Secrets::find([plain], vec![]);
        assert!(alone.common.is_none() && secrets.common.is_some());
        for paths in grants {
            let grant = Grant { pillar: paths.iter().map(ToString::to_string).collect(), ..Grant::default() };
            let reader = Reader::new("p", &grant, None, &Map::new());
            let shown = |secrets: &Secrets, tree| -> Vec<_> {
                // A credential at two paths may be named by either.
                let text = Value::Map(secrets.view(&reader).tree(tree)).repr();
                text.split(['<', '>']).step_by(2).map(str::to_owned).collect()
            };
            assert_eq!(shown(secrets, shared), shown(&alone, plain), "{paths:?}");
        }
        let text = "Own-0-pw Own-1-pw Own-3-pw Us3r-7-pw Us3r-99-pw";
        assert_eq!(secrets.scrub(text), alone.scrub(text));
    }
}

#[test]
fn devices_have_one_copy_of_common_credentials_and_of_the_view() {
    let pillars = [10, 11].map(|device| share(pillar_of(device)));
    let secrets = pillars.each_ref().map(|pillar| Secrets::find([pillar], vec![]));
    assert!(Arc::ptr_eq(secrets[0].common.as_ref().unwrap(), secrets[1].common.as_ref().unwrap()));
    let reader = Reader::named("p");
    let views = [0, 1].map(|at| secrets[at].view(&reader).tree(&pillars[at]));
    for key in ["users", "notes"] {
        assert_ne!(views[0].get(key), pillars[0].get(key));
        assert!(std::ptr::eq(views[0].get(key).unwrap(), views[1].get(key).unwrap()), "{key}");
    }
}
