//! Configs as devices show them and as people type them, and the plans that are made of those.
#![no_main]

use netconfig::{Forecast, Rules, Script, Timing, Tree, bytes};

const PLATFORMS: [&str; 4] = ["arista_eos", "cisco_ios", "cisco_nxos", "frr"];

thread_local! {
    static RULES: [Rules; 4] = PLATFORMS.map(|platform| Rules::load(platform).unwrap());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = bytes::decode(input);
    assert_eq!(bytes::encode(&text), input);
    let [shown, typed] = proxyhost_fuzz::sections(&text);
    RULES.with(|all| all.iter().for_each(|rules| check(shown, typed, rules)));
});

fn check(shown: &str, typed: &str, rules: &Rules) {
    _ = netconfig::as_stored(shown, rules);
    let Ok(before) = Tree::parse(shown, rules) else { return };
    assert_eq!(before.diff(&before, rules), "");

    let Ok(script) = Script::parse(typed, rules) else { return };
    let after = Forecast::new(&before, &script, rules).after;
    if script.is_empty() {
        assert_eq!(before.diff(&after, rules), "");
    }
    _ = Forecast::irreversible(&before, &script, rules);
    _ = netconfig::replacement(&script, &before, rules);
    _ = netconfig::blame(&before, &after, &script, Timing::Later, rules);

    // With no other change since, undoing a change leads to the config before it.
    let reverted = netconfig::revert(&after, &after, &before, false, rules);
    assert_eq!(before.diff(&reverted.target, rules), "");
}
