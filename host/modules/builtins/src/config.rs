//! Salt's `config` module.

pub use module::{functions, option};

#[proxyhost_macros::module(name = "config")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_matcher::Glob;
    use proxyhost_options as opt;
    use proxyhost_types::{Error, Map, Result, Value, map};

    use crate::lookup::Key;

    /// Which places to leave out.
    #[derive(Clone, Copy, Default)]
    struct Omit {
        opts: bool,
        grains: bool,
        pillar: bool,
        master: bool,
    }

    /// Where a setting may be, the strongest first. Salt's other defaults belong to modules that are not here.
    fn places(cx: &Context, omit: Omit) -> impl DoubleEndedIterator<Item = Map> {
        let places = [
            (omit.opts, cx.opts()),
            (omit.grains, cx.grains()),
            (omit.pillar, cx.pillar()),
            (omit.master, master(cx)),
            (false, map! { "test.foo" => "unconfigured" }),
        ];
        places.into_iter().filter(|(omitted, _)| !omitted).map(|(_, place)| place)
    }

    /// The master's options, which it puts into pillar if `pillar_opts` is on.
    fn master(cx: &Context) -> Map {
        cx.pillar().get("master").and_then(Value::as_map).cloned().unwrap_or_default()
    }

    /// Look a key up in the options, grains, pillar and the master's options, in that order.
    ///
    /// With `merge=recurse` or `merge=overwrite`, the four are merged first.
    ///
    /// ```text
    /// salt '*' config.get proxy:host
    /// ```
    #[guest_safe]
    pub fn get(
        cx: &Context,
        key: Key,
        #[default("")] default: Value,
        #[default(":")] delimiter: &str,
        merge: Option<String>,
        #[default(false)] omit_opts: bool,
        #[default(false)] omit_pillar: bool,
        #[default(false)] omit_master: bool,
        #[default(false)] omit_grains: bool,
    ) -> Result<Value> {
        let omit = Omit { opts: omit_opts, grains: omit_grains, pillar: omit_pillar, master: omit_master };
        let find = |place: Map| key.find(&place, delimiter).cloned();
        let found = match merge {
            None => places(cx, omit).find_map(find),
            Some(strategy) => {
                let mut merged = Map::new();
                for place in places(cx, omit).rev() {
                    if strategy == "overwrite" { merged.extend(place) } else { merged.merge(place, false) }
                }
                find(merged)
            }
        };
        let value = found.unwrap_or(default);
        // Salt would give what the address stands for, so a template would push the address in its place.
        if value.as_str().is_some_and(|text| text.starts_with("sdb://")) {
            return Err(Error::execution(format!(
                "{} is an sdb:// address, which proxyhost cannot look up",
                key.0
            )));
        }
        Ok(value)
    }

    /// As `config.get`, for a top-level key. With `wildcard=True`, return all whose names fit a glob.
    #[guest_safe]
    pub fn option(
        cx: &Context,
        value: &str,
        default: Option<Value>,
        #[default(false)] omit_opts: bool,
        #[default(false)] omit_grains: bool,
        #[default(false)] omit_pillar: bool,
        #[default(false)] omit_master: bool,
        #[default(false)] omit_all: bool,
        #[default(false)] wildcard: bool,
    ) -> Value {
        let [opts, grains, pillar, master] =
            [omit_opts, omit_grains, omit_pillar, omit_master].map(|omit| omit || omit_all);
        let mut places = places(cx, Omit { opts, grains, pillar, master });
        if !wildcard {
            return places
                .find_map(|place| place.get(value).cloned())
                .or(default)
                .unwrap_or_else(|| "".into());
        }
        let glob = Glob::new(value);
        let found = named(places.rev(), |name| glob.matches(name));
        match default {
            Some(default) if found.is_empty() => default,
            _ => found.into(),
        }
    }

    /// Combine a top-level key of the options, the master's options and pillar: lists join, mappings fill gaps.
    #[guest_safe]
    pub fn merge(
        cx: &Context,
        value: &str,
        #[default("")] default: Value,
        #[default(false)] omit_opts: bool,
        #[default(false)] omit_master: bool,
        #[default(false)] omit_pillar: bool,
    ) -> Value {
        let places = [(omit_opts, cx.opts()), (omit_master, master(cx)), (omit_pillar, cx.pillar())];
        let found = places.iter().filter(|(omitted, _)| !omitted).filter_map(|(_, place)| place.get(value));
        let combined =
            found.filter(|found| !found.is_nil()).cloned().reduce(|so_far, next| match (so_far, next) {
                (Value::List(so_far), Value::List(next)) => [so_far, next].concat().into(),
                (Value::Map(so_far), Value::Map(mut next)) => {
                    next.extend(so_far);
                    next.into()
                }
                (so_far, _) => so_far,
            });
        combined.unwrap_or(default)
    }

    /// Return the options whose names start with `value` and a dot.
    #[guest_safe]
    pub fn dot_vals(cx: &Context, value: &str) -> Map {
        let prefix = format!("{value}.");
        named([master(cx), cx.opts()].into_iter(), |name| name.starts_with(&prefix))
    }

    /// Return all options, with `grains` and `pillar`.
    #[guest_safe]
    #[alias("test.get_opts", "test.opts_pkg")]
    pub fn items(cx: &Context) -> Map {
        cx.opts()
    }

    /// Return `backup`, or if it is empty the option `backup_mode`.
    #[guest_safe]
    pub fn backup_mode(cx: &Context, #[default("")] backup: Value) -> Value {
        if backup.is_truthy() { backup } else { super::setting(cx, opt::BACKUP_MODE.name) }
    }

    /// Write a file mode with four digits.
    #[guest_safe]
    pub fn manage_mode(mode: Value) -> Option<String> {
        if mode.is_nil() {
            return None;
        }
        let digits = mode.to_string().replace("0o", "0");
        Some(format!("{:0>4}", digits.trim_matches(['"', '\'']).trim_start_matches('0')))
    }

    /// Tell whether a URL has a scheme that Salt takes as a file's source.
    #[guest_safe]
    pub fn valid_fileproto(uri: &str) -> bool {
        let known = ["salt", "file", "http", "https", "ftp", "swift", "s3"];
        uri.split_once(':')
            .is_some_and(|(scheme, _)| known.iter().any(|known| known.eq_ignore_ascii_case(scheme)))
    }

    /// The entries whose names pass; a later place wins.
    fn named(places: impl Iterator<Item = Map>, wanted: impl Fn(&str) -> bool) -> Map {
        places.flatten().filter(|(name, _)| name.as_str().is_some_and(&wanted)).collect()
    }
}

/// `config.option`, with its defaults.
pub fn setting(cx: &proxyhost_core::Context, name: &str) -> proxyhost_types::Value {
    option(cx, name, None, false, false, false, false, false, false)
}
