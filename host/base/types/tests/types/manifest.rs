use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proxyhost_types::{Manifest, Map, Value, map, msgpack};

use crate::{scalar, seeded, text, value};

fn name() -> impl Strategy<Value = String> {
    select(&["a", "acme", "acme.load", "é"][..]).prop_map(str::to_owned)
}

fn function() -> impl Strategy<Value = Map> {
    let param = (name(), option::of(scalar())).prop_map(|(name, default)| {
        let mut param = map! { "name" => name };
        param.extend(default.map(|default| ("default", default)));
        param
    });
    let kind = select(&["module", "proxy", "state", "returner"][..]);
    (kind, name(), text(), vec(param, 0..3), vec(option::of(name()), 3), any::<[bool; 2]>()).prop_map(
        |(kind, name, doc, params, names, [on_driver, pushes])| {
            let mut function = map! { "kind" => kind, "name" => name, "doc" => doc, "params" => params };
            function.extend(["varargs", "kwargs", "outputter"].into_iter().zip(names));
            function.extend([("on_driver", on_driver), ("pushes", pushes)]);
            function
        },
    )
}

/// What a guest's `describe` may return.
fn described() -> impl Strategy<Value = Map> {
    let setting = (vec(name(), 1..3), select(&["any", "flag", "secret", "no effect"][..]), scalar(), text())
        .prop_map(|(names, kind, default, doc)| {
            map! { "names" => names, "type" => kind, "default" => default, "doc" => doc }
        });
    let needs = vec(vec(name(), 0..3), 5).prop_map(|lists| {
        Map::from_iter(["transports", "calls", "endpoints", "secrets", "folders"].into_iter().zip(lists))
    });
    (name(), text(), vec(name(), 0..3), needs, option::of(vec(setting, 0..3)), vec(function(), 0..3))
        .prop_map(|(name, doc, proxytypes, needs, settings, functions)| {
            map! {
                "name" => name,
                "version" => "1.0",
                "doc" => doc,
                "proxytypes" => proxytypes,
                "needs" => needs,
                "settings" => settings,
                "functions" => functions,
            }
        })
}

/// Whether `whole` says all that `part` does. Its maps may have more keys.
fn covers(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Map(whole), Value::Map(part)) => {
            part.iter().all(|(key, part)| whole.get_key(key).is_some_and(|whole| covers(whole, part)))
        }
        (Value::List(whole), Value::List(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| covers(whole, part))
        }
        _ => whole == part,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_manifest_loses_nothing_on_its_way_to_the_host(described in described()) {
        let manifest = Manifest::from_map(described.clone()).unwrap();
        let sent = msgpack::decode(&msgpack::encode_map(&manifest.clone().into_map())).unwrap();
        prop_assert!(covers(&sent, &described.into()), "{}", sent);
        prop_assert_eq!(Manifest::from_map(sent.into_map().unwrap()), Ok(manifest));
    }

    #[test]
    fn an_unknown_key_is_ignored_and_an_unknown_need_is_refused(described in described(), novel in value()) {
        let (mut with_key, mut with_need) = (described.clone(), described.clone());
        with_key.insert("novel", novel.clone());
        prop_assert_eq!(Manifest::from_map(with_key), Manifest::from_map(described));
        with_need.merge(map! { "needs" => map! { "novel" => novel.clone() } }, false);
        prop_assert_eq!(Manifest::from_map(with_need).is_err(), novel.is_truthy());
    }

    #[test]
    fn a_key_of_the_wrong_shape_is_refused_or_reads_back(
        mut described in described(),
        key in select(&["name", "version", "proxytypes", "needs", "settings", "functions"][..]),
        wrong in value(),
    ) {
        described.insert(key, wrong);
        if let Ok(manifest) = Manifest::from_map(described) {
            prop_assert_eq!(Manifest::from_map(manifest.clone().into_map()), Ok(manifest));
        }
    }
}
