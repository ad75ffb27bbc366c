//! Salt's `defaults` module. In a template, `merge` and `update` also change their first argument.

pub use module::functions;

#[proxyhost_macros::module(name = "defaults")]
mod module {
    use proxyhost_core::{Context, aside};
    use proxyhost_format::{json, yaml};
    use proxyhost_types::{Error, Map, Result, Value};

    use crate::rendering;

    /// Look a key up in a formula's `defaults.yaml` or `defaults.json`.
    ///
    /// ```text
    /// salt sw1 defaults.get ntp:servers
    /// ```
    #[guest_safe]
    pub async fn get(cx: &Context, key: &str, #[default("")] default: Value) -> Result<Value> {
        let (formula, key) = key.split_once(':').unwrap_or((key, ""));
        let mut found = Value::Nil;
        for ending in ["yaml", "json"] {
            let path = format!("{formula}/defaults.{ending}");
            let Some(bytes) = rendering::fetch(cx, "base", &path).await? else { continue };
            let text = rendering::decode(&path, &bytes)?;
            aside::enter_if(rendering::is_long_to_parse(&text)).await;
            let loaded = if ending == "yaml" { yaml::load(&text) } else { json::load(&text) };
            found = loaded.map_err(|error| Error::execution(format!("{path}, {error}")))?;
            found = if found.is_truthy() { found } else { Map::new().into() };
            break;
        }
        Ok(if key.is_empty() { found } else { found.descend(key.split(':')).cloned().unwrap_or(default) })
    }

    fn mapping(value: Option<Map>, convert_none: bool) -> Result<Map> {
        let refusal = || Error::arguments("Cannot update using non-dict types in dictupdate.update()");
        value.or(convert_none.then(Map::new)).ok_or_else(refusal)
    }

    /// Merge `src` into `dest`, at every level.
    #[guest_safe]
    pub async fn merge(
        dest: Option<Map>,
        src: Option<Map>,
        #[default(false)] merge_lists: bool,
        #[default(true)] in_place: bool,
        #[default(true)] convert_none: bool,
    ) -> Result<Map> {
        if dest.is_none() && in_place && convert_none {
            return Err(Error::arguments("Can't perform in-place merge into NoneType"));
        }
        let (mut dest, src) = (mapping(dest, convert_none)?, mapping(src, convert_none)?);
        aside::enter_if(aside::is_large(dest.values().chain(src.values()))).await;
        dest.merge(src, merge_lists);
        Ok(dest)
    }

    /// Return a copy that shares nothing with the original.
    #[guest_safe]
    pub fn deepcopy(source: Value) -> Value {
        source
    }

    /// Give each member of `dest` the `defaults` that it lacks.
    #[guest_safe]
    pub async fn update(
        dest: Option<Map>,
        defaults: Option<Map>,
        #[default(true)] merge_lists: bool,
        #[default(true)] in_place: bool,
        #[default(true)] convert_none: bool,
    ) -> Result<Map> {
        if dest.is_none() && in_place {
            return Err(Error::arguments("Can't perform in-place update into NoneType"));
        }
        let (mut nodes, defaults) = (mapping(dest, convert_none)?, mapping(defaults, convert_none)?);
        aside::enter_if(aside::is_large(nodes.values().flat_map(|node| defaults.values().chain([node]))))
            .await;
        for node in nodes.values_mut() {
            let convert_none = convert_none && node.is_nil();
            let mut merged = defaults.clone();
            merged.merge(mapping(std::mem::take(node).into_map(), convert_none)?, merge_lists);
            *node = merged.into();
        }
        Ok(nodes)
    }
}
