//! Salt's `grains` module.

mod edit;

pub use module::functions;

#[proxyhost_macros::module(name = "grains")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Kwargs, Map, Rest, Result, Value, map};

    use super::edit::{self, Path, Refusal};
    use crate::lookup::{self, Key, salt_exception};

    /// Return one grain, or `default` if there is none. A key such as `site:racks:0` reaches into it.
    ///
    /// ```text
    /// salt '*' grains.get os
    /// ```
    #[guest_safe]
    #[alias("fetch")]
    pub fn get(
        cx: &Context,
        key: Key,
        #[default("")] default: Value,
        #[default(":")] delimiter: &str,
        #[default(true)] _ordered: Value,
    ) -> Value {
        key.find(&cx.grains(), delimiter).cloned().unwrap_or(default)
    }

    /// Tell whether a grain exists, whatever its value.
    #[guest_safe]
    pub fn has_value(cx: &Context, key: Key) -> bool {
        key.find(&cx.grains(), ":").is_some()
    }

    /// Tell whether a grain and `value` are the same when written as text.
    #[guest_safe]
    pub fn equals(cx: &Context, key: Key, value: Value) -> bool {
        key.find(&cx.grains(), ":").map(Value::to_string).unwrap_or_default() == value.to_string()
    }

    /// Return every grain. `sanitize=True` masks the names and the serial number.
    #[guest_safe]
    #[outputter("nested")]
    pub fn items(cx: &Context, #[default(false)] sanitize: bool) -> Map {
        masked(cx.grains(), sanitize)
    }

    /// Return the named grains. Takes `default`, `delimiter` and `sanitize`.
    ///
    /// ```text
    /// salt '*' grains.item os osrelease
    /// ```
    #[guest_safe]
    #[outputter("nested")]
    pub fn item(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Map> {
        let Kwargs(options) = kwargs;
        let default = options.get("default").cloned().unwrap_or_else(|| "".into());
        let picked = lookup::pick(&cx.grains(), args.0, &options, &default)?;
        Ok(masked(picked, options.read("sanitize")?.unwrap_or_default()))
    }

    /// List the names of all grains.
    #[guest_safe]
    pub fn ls(cx: &Context) -> Vec<Value> {
        let mut names: Vec<_> = cx.grains().keys().cloned().collect();
        names.sort_by_cached_key(Value::to_string);
        names
    }

    /// Choose the entry of `lookup_dict` whose key, as a glob, fits a grain; else the entry `default`.
    ///
    /// The entry named by `base` lies under the choice, and `merge` goes on top.
    ///
    /// ```text
    /// salt '*' grains.filter_by '{junos: set, default: ios}' grain=os
    /// ```
    #[guest_safe]
    pub fn filter_by(
        cx: &Context,
        lookup_dict: Map,
        #[default("os_family")] grain: Key,
        #[default(None)] merge: Value,
        #[default("default")] default: Value,
        #[default(None)] base: Value,
    ) -> Result<Value> {
        lookup::filter_by(&lookup_dict, grain.find(&cx.grains(), ":"), merge, &default, &base)
    }

    /// Set several grains, which outlast a restart. With `destructive=True`, a null value deletes.
    ///
    /// ```text
    /// salt sw1 grains.setvals '{site: ams, role: edge}'
    /// ```
    pub async fn setvals(
        cx: &Context,
        grains: Value,
        #[default(false)] destructive: bool,
        #[default(true)] refresh_pillar: bool,
    ) -> Result<Map> {
        let grains =
            grains.into_map().ok_or_else(|| salt_exception("setvals grains must be a dictionary."))?;
        Ok(edit::store(cx, destructive, refresh_pillar, |_| Ok(grains)).await?.unwrap_or_default())
    }

    /// Set one grain, which outlasts a restart.
    ///
    /// ```text
    /// salt sw1 grains.setval site ams
    /// ```
    #[outputter("nested")]
    pub async fn setval(
        cx: &Context,
        key: Value,
        val: Value,
        #[default(false)] destructive: bool,
        #[default(true)] refresh_pillar: bool,
    ) -> Result<Map> {
        setvals(cx, map! { key => val }.into(), destructive, refresh_pillar).await
    }

    /// Add a value, or each of a list, to a list grain. `convert=True` first makes a list of any other grain.
    pub async fn append(
        cx: &Context,
        key: &str,
        val: Value,
        #[default(false)] convert: bool,
        #[default(":")] delimiter: &str,
    ) -> Result<Value> {
        let path = Path::new(key, delimiter)?;
        Ok(or_comment(edit::store(cx, false, true, |grains| path.append(grains, val, convert)).await?))
    }

    /// Take a value out of a list grain.
    pub async fn remove(
        cx: &Context,
        key: &str,
        val: Value,
        #[default(":")] delimiter: &str,
    ) -> Result<Value> {
        let path = Path::new(key, delimiter)?;
        Ok(or_comment(edit::store(cx, false, true, |grains| path.remove(grains, &val)).await?))
    }

    /// Set a grain at any depth. Replacing a list or a mapping takes `force=True`.
    ///
    /// ```text
    /// salt sw1 grains.set site:rack 12
    /// ```
    pub async fn set(
        cx: &Context,
        key: &str,
        #[default("")] val: Value,
        #[default(false)] force: bool,
        #[default(false)] destructive: bool,
        #[default(":")] delimiter: &str,
    ) -> Result<Map> {
        let path = Path::new(key, delimiter)?;
        let change = |grains: &Map| path.set(grains, val, force, destructive);
        let (comment, changes, result) = match edit::store(cx, destructive, true, change).await? {
            Ok(changes) => (String::new(), changes, true),
            Err(Refusal::AlreadySet) => (Refusal::AlreadySet.comment(), Map::new(), true),
            Err(refusal) => (refusal.comment(), Map::new(), false),
        };
        Ok(map! { "comment" => comment, "changes" => changes, "result" => result })
    }

    /// Set a grain to null, or with `destructive=True` delete it. A list or a mapping takes `force=True`.
    pub async fn delval(
        cx: &Context,
        key: &str,
        #[default(false)] destructive: bool,
        #[default(false)] force: bool,
    ) -> Result<Map> {
        set(cx, key, Value::Nil, force, destructive, ":").await
    }

    /// Delete a grain that was set. A list or a mapping takes `force=True`.
    pub async fn delkey(cx: &Context, key: &str, #[default(false)] force: bool) -> Result<Map> {
        delval(cx, key, true, force).await
    }

    fn or_comment(outcome: Result<Map, Refusal>) -> Value {
        outcome.map_or_else(|refusal| refusal.comment().into(), Value::from)
    }

    fn masked(mut grains: Map, sanitize: bool) -> Map {
        if sanitize {
            grains.retain(|name, value| {
                *value = match name.as_str() {
                    Some("id" | "fqdn") => "MINION.DOMAINNAME".into(),
                    Some("host" | "localhost" | "nodename") => "MINION".into(),
                    Some("domain") => "DOMAINNAME".into(),
                    Some("serialnumber") => {
                        let serial = value.to_string();
                        let shown = serial.chars().count() * 3 / 4;
                        let mask = |(index, letter)| if index < shown { letter } else { 'X' };
                        serial.chars().enumerate().map(mask).collect::<String>().into()
                    }
                    _ => return true,
                };
                true
            });
        }
        grains
    }
}
