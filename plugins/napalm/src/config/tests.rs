use super::*;

const RUNNING: &str = "Building configuration...\n\nCurrent configuration : 90 bytes\n!\nversion 15.2\nhostname r1\n\
    interface Gi1\n description old\n shutdown\n!\nip access-list extended EDGE\n permit tcp any any\n deny ip any any\n\
    access-list 10 permit 192.0.2.1\naccess-list 10 deny any\nbanner motd ^C\nKeep out\n! of here\n^C\nend\n";

fn tree(text: &str) -> Tree {
    Tree::parse(text, Dialect::Ios).unwrap()
}

fn preview(text: &str) -> (String, bool) {
    let mut config = tree(RUNNING);
    let sure = Script::parse(text, Dialect::Ios).unwrap().apply(&mut config);
    (tree(RUNNING).diff(&config), sure)
}

#[test]
fn a_preview_shows_what_comes_and_goes() {
    for (text, diff, sure) in [
        ("conf t\ninterface   Gi1\n  shutdown\nend", "", true),
        ("banner motd #\nKeep out\n! of here\n#", "", true),
        ("interface Gi1\n description new", " interface Gi1\n- description old\n+ description new", true),
        ("interface Gi1\nno shutdown", " interface Gi1\n- shutdown", true),
        ("interface Gi1\nexit\nntp server 192.0.2.9", "+ntp server 192.0.2.9", true),
        (
            "router rip\nversion 2\nip route 0.0.0.0 0.0.0.0 Null0",
            "+router rip\n+ version 2\n+ip route 0.0.0.0 0.0.0.0 Null0",
            false,
        ),
        ("no ip http server", "+no ip http server", false),
        ("no ntp server 192.0.2.9", "", false),
        ("no interface gi1", "+no interface gi1", false),
        ("no ip route 10.0.0.0/8 Null0", "+no ip route 10.0.0.0/8 Null0", false),
        ("access-list 10 permit 192.0.2.2", "+access-list 10 permit 192.0.2.2", true),
        ("no access-list 10\naccess-list 10 permit 192.0.2.1\naccess-list 10 deny any", "", true),
    ] {
        assert_eq!(preview(text), (diff.to_owned(), sure), "{text}");
    }
}

#[test]
fn an_access_list_in_another_order_is_a_change_and_is_typed_whole() {
    let swapped = tree(
        &RUNNING.replace(" permit tcp any any\n deny ip any any", " deny ip any any\n permit tcp any any"),
    );
    assert!(swapped.diff(&tree(RUNNING)).contains("+ permit tcp any any\n+ deny ip any any"));
    let list = "ip access-list extended EDGE";
    let typed = [&format!("no {list}"), list, "permit tcp any any", "deny ip any any"];
    assert_eq!(steps(&swapped, &tree(RUNNING), false)[0].spellings, [typed]);
}

#[test]
fn the_time_that_ios_prints_is_not_config() {
    let stamp = "Load for five secs: 1%/0%; one minute: 2%\nTime source is NTP, 10:00:01.2 UTC Fri\n\n";
    assert_eq!(tree(&format!("{stamp}{RUNNING}")), tree(RUNNING));
}

#[test]
fn undoing_one_change_keeps_a_later_one() {
    let after = tree(&RUNNING.replace("description old", "description new\n mtu 9000"));
    let mut now = tree(&RUNNING.replace("description old", "description new\n mtu 9000\n speed 100"));
    now.patch(&after.unlike(&tree(RUNNING)), &tree(RUNNING).unlike(&after));
    assert_eq!(tree(RUNNING).diff(&now), " interface Gi1\n+ speed 100");
}

#[test]
fn what_cannot_be_held_back_or_ended_is_refused() {
    let nested: String = (0..40).map(|depth| format!("{:depth$}a\n", "")).collect();
    for text in ["do reload", "wr", "configure replace flash:x", "banner motd #\nno end", &nested] {
        assert!(Script::parse(text, Dialect::Ios).is_err(), "{text}");
    }
}

#[test]
fn any_two_configs_that_differ_have_steps_between_them() {
    let pieces = [
        "\n",
        "\n",
        "\n ",
        "\n  ",
        "no ",
        "interface é",
        "access-list 1 x",
        "description ",
        "banner m ",
        "^C",
        "#",
        "exit",
        "ip access-list extended A",
        "a",
        "b",
        "\t",
    ];
    let mut seed = 7u32;
    let mut text = || -> String {
        let piece = |_| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            pieces[(seed >> 28) as usize]
        };
        (0..12).map(piece).collect()
    };
    for _ in 0..3000 {
        let (first, second) = (text(), text());
        let (Ok(old), Ok(new)) = (Tree::parse(&first, Dialect::Ios), Tree::parse(&second, Dialect::Ios))
        else {
            continue;
        };
        assert!(steps(&old, &old, true).is_empty() && old.diff(&old).is_empty(), "{first:?}");
        assert!(old.diff(&new).is_empty() || !steps(&old, &new, true).is_empty(), "{first:?} {second:?}");
        _ = Script::parse(&second, Dialect::Ios).map(|script| script.apply(&mut old.clone()));
    }
}
