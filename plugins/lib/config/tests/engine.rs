//! The engine on configs alone. What devices make of its steps is tested with the drivers.

use netconfig::{Forecast, Goal, Login, Refusal, Rules, Running, Script, Timing, Tree};
use netconfig::{blame, bytes, converge, replacement, revert};
use proxyhost_types::Result;

const PLATFORMS: [&str; 4] = ["arista_eos", "cisco_ios", "cisco_nxos", "frr"];
const RUNNING: &str = "Building configuration...\n\nCurrent configuration : 90 bytes\n!\nversion 15.2\nhostname r1\n\
    interface GigabitEthernet1\n description old\n shutdown\n!\nip access-list extended EDGE\n permit tcp any any\n \
    deny ip any any\naccess-list 10 permit 192.0.2.1\naccess-list 10 deny any\nbanner motd ^C\nKeep out\n! of here\n^C\n\
    logging history size 5\nntp server 192.0.2.1\nend\n";

fn ios() -> Rules {
    Rules::load("cisco_ios").unwrap()
}

fn tree(text: &str) -> Tree {
    Tree::parse(text, &ios()).unwrap()
}

fn script(text: &str) -> Script {
    Script::parse(text, &ios()).unwrap()
}

#[test]
fn a_forecast_shows_what_comes_and_goes() {
    let port = " interface GigabitEthernet1\n";
    for (text, diff, is_sure) in [
        ("conf t\ninterface GigabitEthernet1\n  shutdown\nend", "", true),
        ("banner motd #\nKeep out\n! of here\n#", "", true),
        ("interface GigabitEthernet1\nno shutdown", &format!("{port}- shutdown"), true),
        ("int gi 1\n description new", &format!("{port}- description old\n+ description new"), false),
        ("interface GigabitEthernet1\nexit\nntp server 192.0.2.9", "+ntp server 192.0.2.9", true),
        (
            "router rip\nversion 2\nip route 10.0.0.0/8 Null0",
            "+router rip\n+ version 2\n+ip route 10.0.0.0/8 Null0",
            true,
        ),
        ("no ip http server", "+no ip http server", false),
        ("no ntp server 192.0.2.9", "", true),
        ("access-list 10 permit 192.0.2.2", "+access-list 10 permit 192.0.2.2", true),
        ("no access-list 10\naccess-list 10 permit 192.0.2.1\naccess-list 10 deny any", "", true),
        ("ip access-list extended EDGE\n no 20", " ip access-list extended EDGE\n- deny ip any any", false),
    ] {
        let forecast = Forecast::new(&tree(RUNNING), &script(text), &ios());
        assert_eq!(
            (tree(RUNNING).diff(&forecast.after, &ios()).as_str(), forecast.is_sure),
            (diff, is_sure),
            "{text}"
        );
    }
}

/// What a script is blamed for, long afterwards, when the config has had `old` replaced by `new`.
fn blamed(text: &str, old: &str, new: &str) -> String {
    let (before, now) = (tree(RUNNING), tree(&RUNNING.replace(old, new)));
    before.diff(&blame(&before, &now, &script(text), Timing::Later, &ios()).after, &ios())
}

#[test]
fn a_line_is_known_in_the_devices_spelling() {
    for (typed, shown) in [
        ("ip route 10.1.0.1/16 lo0", "ip route 10.1.0.0 255.255.0.0 Loopback0"),
        ("ipv6 route 2001:DB8:0::/48 Null0", "ipv6 route 2001:db8::/48 Null0"),
        ("ip prefix-list A permit 10.0.0.0/8", "ip prefix-list A seq 5 permit 10.0.0.0/8"),
        ("logging 192.0.2.5", "logging host 192.0.2.5"),
        ("username ops secret plain", "username ops secret 9 $9$abc"),
        ("access-list 101 permit tcp any any eq 80", "access-list 101 permit tcp any any eq www"),
    ] {
        assert_eq!(blamed(typed, "end\n", &format!("{shown}\nend\n")), format!("+{shown}"));
    }
}

#[test]
fn someone_elses_line_is_not_the_scripts() {
    for (typed, old, new) in [
        ("ip prefix-list A description x", "end\n", "ipv6 prefix-list A description x\nend\n"),
        ("ntp server 192.0.2.2", "ntp server 192.0.2.1", "ntp server 192.0.2.3"),
        ("ip prefix-list A seq 5 permit any", "end\n", "ip prefix-list B seq 5 permit any\nend\n"),
        ("interface GigabitEthernet1\n description ours", "description old", "description theirs"),
        ("interface Vlan1\n no shutdown\ninterface GigabitEthernet1\n mtu 9000", " shutdown\n", ""),
    ] {
        assert_eq!(blamed(typed, old, new), "", "{typed}");
    }
}

#[test]
fn a_value_that_was_overwritten_is_the_scripts_although_no_rule_knows_it() {
    assert_eq!(
        blamed("logging history size 9", "size 5", "size 9"),
        "-logging history size 5\n+logging history size 9"
    );
}

#[test]
fn a_list_of_vlans_is_reverted_member_by_member() {
    let trunk = |vlans| tree(&format!("interface Gi1\n switchport trunk allowed vlan {vlans}"));
    let now = trunk("10,30\n switchport trunk allowed vlan add 40-42");
    assert_eq!(revert(&now, &trunk("10,30"), &trunk("10,20"), false, &ios()).target, trunk("10,20,40-42"));
}

#[test]
fn a_config_that_is_cut_short_or_cannot_be_held_back_is_refused() {
    assert!(Tree::parse(RUNNING.trim_end_matches("end\n"), &ios()).is_err());
    let nested: String = (0..40).map(|depth| format!("{:depth$}a\n", "")).collect();
    for text in ["do reload", "wr", "configure replace flash:x", "banner motd #\nno end", &nested] {
        assert!(Script::parse(text, &ios()).is_err(), "{text}");
    }
    let stamp = "Load for five secs: 1%/0%; one minute: 2%\nTime source is NTP, 10:00:01.2 UTC Fri\n\n";
    assert_eq!(tree(&format!("{stamp}{RUNNING}")), tree(RUNNING));
}

struct Random(u32);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.0 >> 12) as usize % limit
    }

    fn text(&mut self) -> String {
        const PIECES: &str = "\n|\n|\n|\n |\n |\n  |no |default |interface é|interface range e1 - 3|access-list 1 permit |\
            description |banner m |^C|#|exit|ip access-list extended A|permit a |10 deny b |remark |vlan 1-3|\
            line vty 0 2|switchport trunk allowed vlan |add |5|router bgp 1|neighbor a |remote-as 1|peer-group |\
            address-family ipv4|ip prefix-list A |seq 5 |permit |ip route 0.0.0.0/0 |shutdown|!! |EOF|a|\t|hostname a";
        let pieces: Vec<_> = PIECES.split('|').collect();
        (0..self.below(24)).map(|_| pieces[self.below(pieces.len())]).collect()
    }
}

#[test]
fn any_bytes_come_back() {
    let mut random = Random(3);
    let pieces: [&[u8]; 6] = [b"a", b"\xe9", b"\xc3", b"\xa9", b"\xf4\x8f\xb8\x81", b"\xff"];
    for _ in 0..2000 {
        let raw: Vec<u8> = (0..6).flat_map(|_| pieces[random.below(pieces.len())].to_vec()).collect();
        assert_eq!(bytes::encode(&bytes::decode(&raw)), raw);
    }
}

/// It takes every line, and always shows the same config.
struct Deaf(Tree, Vec<String>);

impl Running for Deaf {
    fn read(&mut self) -> Result<Tree> {
        Ok(self.0.clone())
    }

    fn write(&mut self, _sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        self.1.extend_from_slice(lines);
        Ok(None)
    }
}

#[test]
fn any_text_is_read_back_forecast_and_reverted() {
    let mut random = Random(7);
    for platform in PLATFORMS {
        let rules = Rules::load(platform).unwrap();
        for _ in 0..400 {
            let texts = [random.text(), random.text()];
            let [Ok(old), Ok(new)] = texts.each_ref().map(|text| Tree::parse(text, &rules)) else { continue };
            assert_eq!(revert(&new, &new, &old, false, &rules).target, old, "{texts:?}");
            let (mut device, goal) =
                (Deaf(new.clone(), Vec::new()), Goal::Undo { before: &old, timing: Timing::AtOnce });
            let reached =
                converge(&mut device, new.clone(), old.clone(), goal, &Login::default(), &rules).unwrap();
            assert!(old != new || (device.1.is_empty() && reached.left.is_empty()), "{texts:?}");
            let Ok(script) = Script::parse(&texts[1], &rules) else { continue };
            _ = replacement(&script, &old, &rules);
            let forecast = Forecast::new(&old, &script, &rules).after;
            blame(&old, &forecast, &script, Timing::AtOnce, &rules);
            let idle = blame(&old, &old, &script, Timing::Later, &rules).after;
            assert_eq!(old.diff(&idle, &rules), "", "{platform} {texts:?}");
        }
    }
}

#[test]
fn a_line_that_may_never_have_been_typed_claims_no_likeness() {
    for (typed, theirs) in [
        ("username ops secret 9 OURS", "username ops secret 9 THEIRS"),
        ("ntp server 192.0.2.8\nusername ops secret plain", "username ops secret 9 THEIRS"),
        ("ip prefix-list A permit 10.0.0.0/8", "ip prefix-list A seq 5 permit 10.0.0.0/8 le 24"),
    ] {
        assert_eq!(blamed(typed, "end\n", &format!("{theirs}\nend\n")), "", "{typed}");
    }
}

#[test]
fn an_entry_of_a_prefix_list_moves_before_its_number_is_taken() {
    let rules = Rules::load("frr").unwrap();
    let [old, new] = [&["5 permit any", "10 deny any"][..], &["5 deny ::/0", "10 permit any", "15 deny any"]]
        .map(|entries| {
            let lines: Vec<_> =
                entries.iter().map(|entry| format!("ipv6 prefix-list P seq {entry}")).collect();
            Tree::parse(&lines.join("\n"), &rules).unwrap()
        });
    let mut device = Deaf(new.clone(), Vec::new());
    converge(&mut device, old, new, Goal::Replace, &Login::default(), &rules).unwrap();
    assert_eq!(
        device.1.join(", ").replace("ipv6 prefix-list P seq ", ""),
        "no 10 deny any, 15 deny any, no 5 permit any, 10 permit any, 5 deny ::/0"
    );
}

#[test]
fn a_list_in_use_stays_open_while_it_is_typed_although_it_has_an_entry_1() {
    let rules = Rules::load("cisco_nxos").unwrap();
    let user = "line vty\n access-class MGMT in\n";
    for (entries, typed) in [
        (
            "1 permit tcp any any\n 9 permit udp any any",
            "1 permit ip any any, 9 permit udp any any, 2 permit tcp any any log, no 1, 1 permit tcp any any, no 2",
        ),
        (
            "1 deny udp any any\n 2 permit tcp any any",
            "1 permit ip any any, 2 permit tcp any any, no 1, 1 deny udp any any",
        ),
        // With no room for a stand-in, giving up the guard would shut out what entry 1 lets in.
        ("1 permit tcp any any\n 2 deny ip any any", "1 permit tcp any any, 2 deny ip any any"),
    ] {
        let old = Tree::parse(user, &rules).unwrap();
        let new = Tree::parse(&format!("ip access-list MGMT\n {entries}\n{user}"), &rules).unwrap();
        let mut device = Deaf(new.clone(), Vec::new());
        converge(&mut device, old, new, Goal::Replace, &Login::default(), &rules).unwrap();
        device.1.retain(|line| !line.starts_with("ip access-list"));
        assert_eq!(device.1.join(", "), typed);
    }
}

#[test]
fn a_line_that_the_device_shows_with_a_word_before_it_is_the_scripts() {
    let rules = Rules::load("frr").unwrap();
    for (before, text, now) in [
        ("", "router-id 192.0.2.1", "ip router-id 192.0.2.1"),
        ("ip router-id 192.0.2.1", "router-id 192.0.2.2", "ip router-id 192.0.2.2"),
        ("ip router-id 192.0.2.1", "no router-id 192.0.2.1", ""),
        ("ip router-id 192.0.2.1", "no router-id", ""),
    ] {
        let [before, now] = [before, now].map(|text| Tree::parse(text, &rules).unwrap());
        let script = Script::parse(text, &rules).unwrap();
        assert_eq!(blame(&before, &now, &script, Timing::AtOnce, &rules).after, now, "{text}");
    }
}
