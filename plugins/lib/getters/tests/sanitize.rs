//! In the samples, each secret starts with `zq` or is the number 4712.

use proxyhost_getters::sanitize;

const SAMPLES: [(&str, &str); 3] = [
    ("ios", include_str!("samples/secrets_cisco.txt")),
    ("iosxr", include_str!("samples/secrets_iosxr.txt")),
    ("junos", include_str!("samples/secrets_junos.txt")),
];

fn has_secret(line: &str) -> bool {
    line.contains("zq") || line.contains("4712")
}

#[test]
fn each_secret_goes_and_every_other_line_stays() {
    for (driver, sample) in SAMPLES {
        for config in [sample.to_owned(), sample.replace('\n', "\r\n")] {
            let hidden = sanitize(driver, &config).unwrap();
            assert_eq!(hidden.lines().count(), config.lines().count());
            let is_wrong = |(old, new): &(&str, &str)| {
                has_secret(new) || (old != new && !has_secret(old) && !old.starts_with("-----"))
            };
            let wrong: Vec<_> = config.lines().zip(hidden.lines()).filter(is_wrong).collect();
            assert!(wrong.is_empty(), "{wrong:#?}");
        }
    }
}

#[test]
fn a_secret_may_be_any_word() {
    let secrets = ["key", "password", "7", "md5", "a:b@c", "é;", "address", "priv", "my-secret", "#"];
    for line in ["enable password", "snmp-server community", " neighbor a password", "tacacs-server key"] {
        for secret in secrets {
            assert_eq!(sanitize("ios", &format!("{line} {secret}")).unwrap(), format!("{line} <removed>"));
        }
    }
}

#[test]
fn a_very_long_line_is_still_hidden() {
    for start in ["rmon event 1 trap zq1", "snmp-server host a version 2c zq1", "username a password zq1"] {
        let line = format!("{start}{}", " trap version 2c".repeat(20_000));
        assert!(!has_secret(&sanitize("ios", &line).unwrap()));
    }
}

#[test]
fn an_unknown_platform_is_refused() {
    assert!(sanitize("other", "password a").is_err());
    assert!(sanitize("iosxr_netconf", "<data>\n  <community-name>zq1</community-name>").is_err());
}

#[test]
fn shuffled_words_keep_their_lines_and_never_panic() {
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for (driver, sample) in SAMPLES {
        let words: Vec<_> = sample.split_inclusive([' ', '\n', '"', ':']).chain(["é", "\\"]).collect();
        for _ in 0..2000 {
            let config: String = (0..20).map(|_| words[below(words.len())]).collect();
            let hidden = sanitize(driver, &config).unwrap();
            assert_eq!(hidden.matches('\n').count(), config.matches('\n').count(), "{config:?}");
        }
    }
}
