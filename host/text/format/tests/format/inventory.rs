use proxyhost_format::inventory::{self, Entry, Inventory};
use proxyhost_types::{Value, list, map};

fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Inventory, String> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(name), bytes).unwrap();
    let shorten = |text: String| text.replace(&format!("{}/", dir.path().display()), "");
    let read = inventory::read(&dir.path().join(name)).map_err(|error| shorten(format!("{error:#}")))?;
    Ok(Inventory { problems: read.problems.into_iter().map(shorten).collect(), ..read })
}

fn only(name: &str, bytes: impl AsRef<[u8]>) -> Entry {
    let mut read = try_read(name, bytes).unwrap();
    assert_eq!((read.devices.len(), read.problems), (1, vec![]), "{name}");
    read.devices.remove(0)
}

fn settings(sets: &[&str]) -> anyhow::Result<Entry> {
    inventory::from_settings(None, "ssh", &sets.iter().map(|set| set.to_string()).collect::<Vec<_>>())
}

#[test]
fn every_format_and_spelling_gives_the_same_device() {
    let wanted = Entry {
        id: "007".into(),
        proxy: map! { "proxytype" => "ssh", "port" => 22, "sudo" => true },
        pillar: map! { "site" => map! { "Rack" => 4 } },
        grains: map! { "roles" => list!["a", "b"] },
    };
    let csv = "id,proxytype,port,sudo,pillar.site.Rack,grains.roles\n007,ssh,22,true,4,\"[a, b]\"\n";
    let utf16: Vec<u8> = format!("\u{feff}{csv}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(only("a.csv", utf16), wanted);
    for (name, text) in [
        ("a.csv", csv),
        ("hosts", csv),
        (
            "a.CSV",
            "\u{feff}sep=;\r\nDevices;;\r\n\r\n ID ;Proxy Type;PORT;Sudo;pillar.site.Rack;GRAINS.ROLES;\r\n;;\r\n007; ssh ;22.0;TRUE;4;[a, b];\r\n# end",
        ),
        (
            "a.tsv",
            "\tid\tproxytype\tport\tsudo\tpillar.site.Rack\tgrains.roles\thost\r0\t007\tssh\t22\tTrue\t4\t[a, b]\t",
        ),
        (
            "a.yaml",
            ".all: &all {proxytype: ssh}\n007: {<<: *all, Port: '22', sudo: yes, pillar: {site: {Rack: 4}}, grains: {roles: [a, b]}}",
        ),
        (
            "a.yml",
            "- {id: 007, proxy: {proxytype: ssh, port: 22, sudo: on}, pillar: {site: {Rack: 4}}, grains: {roles: [a, b]}}",
        ),
        (
            "a.json",
            r#"{"007": {"proxytype": " ssh ", "port": 22, "sudo": true, "pillar": {"site": {"Rack": 4}}, "grains": {"roles": ["a", "b"]}}}"#,
        ),
    ] {
        assert_eq!(only(name, text), wanted, "{text}");
    }
}

#[test]
fn a_password_stays_as_typed() {
    for typed in ["0123", "1e5", "1.50", "no", "true", "12:30", "0x1F", "1_000", "=", "123"] {
        let mut entries = vec![
            only(
                "a.yaml",
                format!("a:\n  proxytype: ssh\n  password: {typed}\n  pillar:\n    snmp_community: {typed}"),
            ),
            only("a.csv", format!("id,proxytype,password,pillar.snmp_community\na,ssh,{typed},{typed}")),
            settings(&[&format!("password={typed}"), &format!("pillar.snmp_community={typed}")]).unwrap(),
        ];
        if proxyhost_format::json::load(typed).is_ok() {
            let entry = format!(r#""password": {typed}, "pillar": {{"snmp_community": {typed}}}"#);
            entries.push(only("a.json", format!(r#"{{"a": {{"proxytype": "ssh", {entry}}}}}"#)));
        }
        for entry in entries {
            assert_eq!(entry.proxy.get("password"), Some(&typed.into()));
            assert_eq!(entry.pillar.get("snmp_community"), Some(&typed.into()));
        }
    }
}

#[test]
fn a_bad_entry_is_named_and_the_others_load() {
    let yaml = "a: {proxytype: x}\nb: {host: h}\na: {proxytype: y}\nc:\n  proxytype: x\n  password: #hunter2\n\
        ../d: {proxytype: x}\ne: {proxytype: x, port: ssh}\nf: 1\ng: {proxytype: x, pillar: [1]}\nz: {proxytype: x}";
    let csv = "Title\nid,proxytype,password\na,x\n\n\nb,x,hun,ter2\nc;x;hunter2\n,x\nd,x,secret:hunter2\nz,x\ne,x,\"hunter2\nf,x";
    for (name, text, problems) in [
        (
            "a.yaml",
            yaml,
            &[
                "line 2: device 'b': it has no proxytype",
                "line 3: device 'a': the id is already used at line 1",
                "line 6: device 'c': 'password' starts with a character that YAML reserves; put it in quotes",
                "line 7: device '../d': an id cannot hold a slash or a control character",
                "line 8: device 'e': 'port' must be a number from 1 to 65535",
                "line 9: device 'f': expected a mapping of settings, such as `proxytype: ssh`",
                "line 10: device 'g': 'pillar' must be a mapping, not list",
            ][..],
        ),
        (
            "a.csv",
            csv,
            &[
                "line 6: device 'b': the row has more cells than the header; quote a cell that holds ','",
                "line 7: the row has no ',', which parts the header's columns",
                "line 8: the id is empty",
                "line 9: device 'd': 'password': after 'secret:' comes env:NAME, file:PATH, prompt, prompt:LABEL or text:TEXT",
                "line 11: a quote is not closed, so this row and those that it runs into are left out",
            ],
        ),
    ] {
        let read = try_read(name, text).unwrap();
        assert_eq!(read.devices.iter().map(|entry| &entry.id).collect::<Vec<_>>(), ["a", "z"]);
        assert_eq!(
            read.problems,
            problems.iter().map(|problem| format!("{name}: {problem}")).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_says_where_and_keeps_its_secrets() {
    for (name, text, cause) in [
        ("a.yaml", &b"a:\n  password: *hunter2"[..], "a.yaml: line 2, column 13: found undefined alias"),
        ("a.yaml", b"a:\n  password: !hunter2", "a.yaml: line 2, column 13: could not determine"),
        ("a.yaml", b"a:\n  password: \"hunter2", "a.yaml: line 2, column 21: found unexpected end"),
        ("a.json", b"{\"a\":\n{\"password\": hunter2}}", "a.json: line 2, column 14: expected a value"),
        (
            "a.yaml",
            b"a:\n  b:\xc2\xa0c\n  d: e",
            "a.yaml: line 3, column 4: mapping values are not allowed in this context; line 2 has a no-break",
        ),
        ("a.json", b"// note\n{}", "a.json: line 1, column 1: JSON has no comments"),
        ("a.csv", b"name,password\na,hunter2", "a.csv: found no header row"),
        ("a.csv", b"id,host,Host\n", "a.csv: line 1: there are two columns named 'host'"),
        ("a.csv", b"id,password\na,hunter2\xe9", "cannot read a.csv: line 2 is not UTF-8"),
    ] {
        let error = try_read(name, text).unwrap_err();
        assert!(error.starts_with(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn columns_give_the_id_and_the_host() {
    for (header, row, id, host) in [
        ("Name,Hostname", "a,b", "a", Some("b")),
        ("Hostname", "b", "b", Some("b")),
        ("Hostname,IP", "b,192.0.2.1", "b", Some("192.0.2.1")),
        ("id,hostname,ip", "a,b,192.0.2.1", "a", Some("b")),
        ("Host,IP Address", "b,192.0.2.1", "b", Some("192.0.2.1")),
        ("Name,Host,IP Address", "a,b,192.0.2.1", "a", Some("b")),
        ("Name,Hostname,IP Address", "a,b,2001:db8::1/64", "a", Some("2001:db8::1")),
        ("Name,Hostname,IP Address", "a,b,", "a", Some("b")),
        ("Device Name,IP Address,Mgmt. IP", "a,192.0.2.1,192.0.2.2", "a", Some("192.0.2.2")),
        ("IP Address", "192.0.2.1/24", "192.0.2.1", Some("192.0.2.1")),
        ("Name,ID", "a,017", "017", None),
        ("#,Name,Address", "1,a,Oslo", "a", None),
    ] {
        let entry = only("a.csv", format!("Name,All devices\n{header},Proxy Type\n{row},x"));
        assert_eq!((&*entry.id, entry.proxy.get("host").and_then(Value::as_str)), (id, host), "{header}");
    }
}

#[test]
fn a_device_wins_over_defaults_and_templates_at_every_level() {
    let text = ".t: &t {pillar: {a: t, b: t}}
defaults: {proxytype: x, username: all, pillar: {a: d, c: d}}
devices:
  - r1: {<<: *t, user: own, pillar.b: own, myKey: 1}";
    let entry = only("a.yaml", text);
    assert_eq!(entry.proxy, map! { "proxytype" => "x", "user" => "own", "myKey" => 1 });
    assert_eq!(entry.pillar, map! { "a" => "t", "c" => "d", "b" => "own" });
    assert_eq!(only("a.yaml", "devices: {proxytype: x}").id, "devices");
}

#[test]
fn brackets_make_a_list_only_where_they_say_so() {
    let value = |text: &str| settings(&[&format!("pillar.v={text}")]).unwrap().pillar.remove("v").unwrap();
    for text in ["[PROD]", "[PROD] core", "[a] [b]", "{PROD}", "{{ a }}", "[a]: [b]", "[a, b] # c"] {
        assert_eq!(value(text), text.into());
    }
    assert_eq!([value("['a']"), value("[a,]"), value("[]")], [list!["a"], list!["a"], list![]]);
    assert_eq!(value("{010: [1.10, 2]}"), map! { "010" => list!["1.10", 2] }.into());
}

#[test]
fn nothing_is_overwritten_or_dropped() {
    for (name, text, cause) in [
        ("a.yaml", "a: {proxytype: x, pillar.r: 1, pillar: {r: 2}}", "'pillar.r' is set twice"),
        ("a.yaml", "a: {proxytype: x, host: a, proxy: {host: b}}", "'host' is set twice"),
        ("a.yaml", "a: {proxytype: x, host: a, pillar: {proxy: {host: b}}}", "'host' is set twice"),
        ("a.yaml", "a: {proxytype: x, id: b}", "its 'id' is not the key"),
        (
            "a.yaml",
            "a:\n  proxytype: x\n  pillar:\n    colour: #ff0000",
            "line 4: device 'a': 'colour' starts",
        ),
        ("a.yaml", "devices: []\na: {proxytype: x}", "line 2: device 'a': it stands outside"),
        ("a.yaml", "devices: []\ndevices: []", "line 2: 'devices' repeats line 1"),
        ("a.json", r#"{"a": {"proxytype": "x", "grains": {"r": 1, "r": 2}}}"#, "conflicting ID 'r'"),
        ("a.csv", "id,proxytype,pillar.a,pillar.a.b\na,x,1,2", "'pillar.a' is set twice"),
        ("a.csv", "id,proxytype,pillar.a\na,x,\"{b: 1, b: 2}\"", "conflicting ID 'b'"),
        (
            "a.csv",
            "id,proxytype,pillar.a\na,x,[1]\nb,x,\"[1, 2]\"",
            "line 2: device 'a': 'pillar.a' may be text",
        ),
        ("a.csv", "a,x\nid,proxytype\nz,x", "line 1: device 'a': the row stands above the header"),
        ("a.csv", "id,proxytype\na,x\nproxytype,id\nx,b", "line 3: this header differs"),
        ("a.csv", "id,proxytype,host\na,x,192.0.2.010", "no leading zeros"),
    ] {
        let said = try_read(name, text).map_or_else(|error| error, |read| read.problems.concat());
        assert!(said.contains(cause), "{text}: {said}");
    }
    assert_eq!(settings(&["port=1", "Port=2"]).unwrap_err().to_string(), "--set Port: 'port' is set twice");
}

#[test]
fn the_id_defaults_to_the_host_and_then_the_proxytype() {
    assert_eq!(settings(&["host=10.0.0.1"]).unwrap().id, "10.0.0.1");
    assert_eq!(settings(&[]).unwrap().id, "ssh");
    assert_eq!(
        settings(&["hunter2"]).unwrap_err().to_string(),
        "--set number 1 is not of the form KEY=VALUE"
    );
}

#[test]
fn secrets_come_from_the_environment_a_file_or_a_prompt() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("key"), " 0123\r\n").unwrap();
    let text = "sw1: {proxytype: x, a: secret:env:CARGO_PKG_NAME, b: secret:file:key, c: secret:prompt,
        pillar: {list: [secret:prompt:TACACS, secret:text:secret:env:X]}}";
    std::fs::write(dir.path().join("a.yaml"), text).unwrap();
    let mut entry = inventory::read(&dir.path().join("a.yaml")).unwrap().devices.remove(0);
    entry.resolve_secrets(&mut |label| Ok(format!("<{label}>"))).unwrap();
    let values: Value = entry.proxy.values().cloned().collect();
    assert_eq!(values, list!["x", "proxyhost-format", " 0123", "<c for sw1>"]);
    assert_eq!(entry.pillar, map! { "list" => list!["<TACACS>", "secret:env:X"] });

    let error = settings(&["password=secret:env:NO_SUCH"]).unwrap().resolve_secrets(&mut |_| unreachable!());
    let wanted = "device 'ssh': 'password': the environment variable NO_SUCH is not set, or is not UTF-8";
    assert_eq!(error.unwrap_err().to_string(), wanted);
}

#[test]
fn ten_thousand_devices_load() {
    let yaml: String = (0..10_000).map(|n| format!("sw{n}: {{<<: *all, host: h{n}}}\n")).collect();
    let read =
        try_read("a.yaml", format!(".all: &all {{proxytype: ssh, pillar: {{a: 1}}}}\n{yaml}")).unwrap();
    assert_eq!(read.devices.len(), 10_000);
}
