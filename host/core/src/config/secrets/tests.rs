use proxyhost_types::{list, map};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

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
