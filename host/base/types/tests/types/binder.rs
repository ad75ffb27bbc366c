use proptest::prelude::*;
use proptest::sample::subsequence;
use proxyhost_types::{Args, Code, Map, Param, Signature, Value};

use crate::seeded;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// The first `required` of its parameters have no default.
fn signature(required: usize, optional: usize) -> Signature {
    let param = |(index, name): (usize, &&str)| Param {
        name: name.to_string(),
        default: if index < required { None } else { Some("default".into()) },
    };
    let params = NAMES[..required + optional].iter().enumerate().map(param).collect();
    Signature { name: "module.f".into(), params, ..Signature::default() }
}

/// Each positional argument is its index, and each keyword's value is its name.
fn call(positional: usize, keywords: &[&str]) -> Args {
    Args { keywords: keywords.iter().map(|name| (*name, *name)).collect(), ..Args::new(0..positional) }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn a_call_binds_if_python_would_and_loses_no_argument(
        (required, optional, has_varargs, has_kwargs) in (0..3_usize, 0..3_usize, any::<bool>(), any::<bool>()),
        positional in 0..5_usize,
        keywords in subsequence(&NAMES[..], 0..3),
    ) {
        let mut signature = signature(required, optional);
        if has_varargs {
            signature.varargs = Some("args".into());
        }
        if has_kwargs {
            signature.kwargs = Some("kwargs".into());
        }
        let params = &NAMES[..required + optional];
        let spare: Map = keywords.iter().filter(|name| !params.contains(name)).map(|name| (*name, *name)).collect();
        let is_doubled = params.iter().take(positional).any(|name| keywords.contains(name));
        let is_short = params[..required].iter().skip(positional).any(|name| !keywords.contains(name));
        let is_long = positional > params.len() && !has_varargs;

        let bound = signature.bind(call(positional, &keywords)).map_err(|error| error.code);
        if !spare.is_empty() && !has_kwargs {
            prop_assert_eq!(bound, Err(Code::Invocation));
        } else if is_doubled || is_short || is_long {
            prop_assert_eq!(bound, Err(Code::Arguments));
        } else {
            let mut expected: Map = params.iter().map(|name| (*name, "default")).collect();
            expected.extend(params.iter().copied().zip(0..positional));
            expected.extend(params.iter().filter(|name| keywords.contains(name)).map(|name| (*name, *name)));
            expected.extend(signature.varargs.map(|name| (name, Value::from_iter(params.len()..positional))));
            expected.extend(signature.kwargs.map(|name| (name, spare)));
            prop_assert_eq!(bound, Ok(expected));
        }
    }
}

#[test]
fn a_bad_call_is_refused_in_the_words_of_python_and_salt() {
    for (required, optional, args, message) in [
        (0, 0, call(1, &[]), "f() takes 0 positional arguments but 1 was given"),
        (1, 0, call(2, &[]), "f() takes 1 positional argument but 2 were given"),
        (1, 1, call(3, &[]), "f() takes from 1 to 2 positional arguments but 3 were given"),
        (1, 0, call(0, &[]), "f() missing 1 required positional argument: 'a'"),
        (3, 0, call(0, &["b"]), "f() missing 2 required positional arguments: 'a' and 'c'"),
        (3, 0, call(0, &[]), "f() missing 3 required positional arguments: 'a', 'b', and 'c'"),
        (1, 0, call(1, &["a"]), "f() got multiple values for argument 'a'"),
        (0, 0, call(0, &["x", "y"]), "The following keyword arguments are not valid: x=x, y=y"),
    ] {
        assert_eq!(signature(required, optional).bind(args).unwrap_err().message, message);
    }
}
