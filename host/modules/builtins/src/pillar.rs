//! Salt's `pillar` module.

pub use module::functions;

#[proxyhost_macros::module(name = "pillar")]
mod module {
    use std::path::Path;

    use proxyhost_core::{Context, PillarQuery};
    use proxyhost_options as opt;
    use proxyhost_types::{Error, FromValue, Kwargs, Map, Rest, Result, Value};

    use crate::lookup::{self, Key};

    /// Stands for a `default` that was not given, since null is one that can be.
    const NOT_SET: &str = "<Constant.NOT_SET>";

    /// Return one value of the pillar in memory, or `default`. A key such as `site:racks:0` reaches into it.
    ///
    /// With `merge=True`, a mapping or list is laid over `default`. Naming an environment compiles it afresh.
    ///
    /// ```text
    /// salt '*' pillar.get ntp:servers
    /// ```
    #[guest_safe]
    #[alias("fetch")]
    pub async fn get(
        cx: &Context,
        key: Key,
        #[default(NOT_SET)] default: Value,
        #[default(false)] merge: bool,
        merge_nested_lists: Option<bool>,
        #[default(":")] delimiter: &str,
        pillarenv: Option<String>,
        saltenv: Option<String>,
    ) -> Result<Value> {
        let flag = |option: opt::Opt<bool>| option.get(&cx.opts());
        let pillar = of_environment(cx, pillarenv, saltenv).await?;
        Ok(match (key.find(&pillar, delimiter).cloned(), default) {
            (Some(Value::Map(found)), Value::Map(mut default)) if merge => {
                default.merge(found, merge_nested_lists.unwrap_or_else(|| flag(opt::PILLAR_MERGE_LISTS)));
                default.into()
            }
            (Some(Value::List(mut found)), Value::List(default)) if merge => {
                let known: std::collections::HashSet<_> = default.iter().collect();
                found.retain(|item| !known.contains(item));
                [default, found].concat().into()
            }
            (Some(found), _) => found,
            (None, default) if default.as_str() != Some(NOT_SET) => default,
            (None, _) if flag(opt::PILLAR_RAISE_ON_MISSING) => return Err(not_found(&key)),
            (None, _) => "".into(),
        })
    }

    /// Return the named values of the pillar in memory. Takes `default`, `delimiter`, `pillarenv` and `saltenv`.
    #[guest_safe]
    pub async fn item(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Map> {
        let options = lookup::only(kwargs.clean(), &["default", "delimiter", "pillarenv", "saltenv"])?;
        let pillar = of_environment(cx, options.read("pillarenv")?, options.read("saltenv")?).await?;
        lookup::pick(&pillar, args.0, &options, &options.read("default")?.unwrap_or_else(|| "".into()))
    }

    /// Compile the pillar afresh and return it, leaving the one in memory as it is. With keys, as `pillar.item`.
    ///
    /// Takes `pillarenv`, `saltenv`, and `pillar` for values to lay on top.
    #[guest_safe]
    #[alias("data")]
    pub async fn items(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Map> {
        let mut options = lookup::only(kwargs.clean(), &["pillar", "pillar_enc", "pillarenv", "saltenv"])?;
        let overrides = options.read("pillar")?.unwrap_or_default();
        options.remove("pillar");
        if options.remove("pillar_enc").is_some_and(|renderer| renderer.is_truthy()) {
            return Err(Error::execution("Failed to decrypt pillar override: pillar_enc is not supported"));
        }
        if !args.0.is_empty() {
            check_keys(cx, "pillar.items", &args.0).await?;
            return item(cx, args, Kwargs(options)).await;
        }
        let query = query(options.read("pillarenv")?, options.read("saltenv")?, overrides);
        // This is how a person sees what is wrong.
        if cx.is_jobs_own_call() {
            cx.facts().inspect_pillar(query).await
        } else {
            cx.facts().fetch_pillar(query).await
        }
    }

    /// As `pillar.items`, with each value's type in its place.
    #[guest_safe]
    pub async fn obfuscate(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Value> {
        Ok(types_of(&items(cx, args, kwargs).await?.into()))
    }

    /// List the top-level keys of what `pillar.items` returns.
    #[guest_safe]
    pub async fn ls(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Value> {
        Ok(items(cx, args, kwargs).await?.keys().collect())
    }

    /// Return the pillar in memory, or one top-level key of it.
    #[guest_safe]
    pub async fn raw(cx: &Context, #[default(None)] key: Value) -> Result<Value> {
        if !key.is_truthy() {
            return Ok(cx.pillar().into());
        }
        check_keys(cx, "pillar.raw", std::slice::from_ref(&key)).await?;
        Ok(cx.pillar().get_key(&key).cloned().unwrap_or_else(|| Map::new().into()))
    }

    /// List the keys of a mapping in the pillar.
    #[guest_safe]
    pub fn keys(cx: &Context, key: Key, #[default(":")] delimiter: &str) -> Result<Value> {
        match key.find(&cx.pillar(), delimiter).map(Value::usable).transpose()? {
            Some(Value::Map(map)) => Ok(map.keys().collect()),
            Some(_) => {
                Err(Error::exception(format!("ValueError: Pillar value in key {} is not a dict", key.0)))
            }
            None => Err(not_found(&key)),
        }
    }

    /// As `grains.filter_by`, choosing by a value of the pillar.
    #[guest_safe]
    pub fn filter_by(
        cx: &Context,
        lookup_dict: Map,
        pillar: Key,
        #[default(None)] merge: Value,
        #[default("default")] default: Value,
        #[default(None)] base: Value,
    ) -> Result<Value> {
        lookup::filter_by(&lookup_dict, pillar.find(&cx.pillar(), ":"), merge, &default, &base)
    }

    /// Tell whether a file exists under this machine's `pillar_roots`.
    pub async fn file_exists(cx: &Context, path: &str, saltenv: Option<String>) -> Result<bool> {
        let mut roots = opt::PILLAR_ROOTS.read(&cx.opts())?;
        roots.retain(|name, _| saltenv.as_ref().is_none_or(|wanted| *wanted == name.to_string()));
        for (_, folders) in roots {
            for folder in Vec::<String>::from_value(folders).map_err(|error| error.context("pillar_roots"))? {
                if tokio::fs::metadata(Path::new(&folder).join(path)).await.is_ok_and(|file| file.is_file()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Of a broken pillar, only its errors can be given by their key. Any other might wrongly read as absent.
    async fn check_keys(cx: &Context, fun: &str, keys: &[Value]) -> Result<()> {
        if keys.iter().all(|key| key.as_str() == Some("_errors")) {
            return Ok(());
        }
        cx.facts().require_whole_pillar(fun).await
    }

    fn query(pillarenv: Option<String>, saltenv: Option<String>, overrides: Map) -> PillarQuery {
        let mut query = PillarQuery::default();
        (query.pillarenv, query.saltenv, query.overrides) = (pillarenv, saltenv, overrides);
        query
    }

    async fn of_environment(cx: &Context, pillarenv: Option<String>, saltenv: Option<String>) -> Result<Map> {
        if pillarenv.is_none() && saltenv.is_none() {
            return Ok(cx.pillar());
        }
        cx.facts().fetch_pillar(query(pillarenv, saltenv, Map::new())).await
    }

    fn not_found(key: &Key) -> Error {
        Error::exception(format!(
            "KeyError: {}",
            Value::from(format!("Pillar key not found: {}", key.0)).repr()
        ))
    }

    fn types_of(value: &Value) -> Value {
        match value {
            Value::Map(map) => Value::Map(map.iter().map(|(key, value)| (key, types_of(value))).collect()),
            Value::List(items) => items.iter().map(types_of).collect(),
            _ => format!("<{}>", value.type_name()).into(),
        }
    }
}
