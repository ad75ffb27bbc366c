//! Salt's `mine` module. With no master, the devices of one process share a mine in memory.

use proxyhost_core::{Context, MineItem};
use proxyhost_options as opt;
use proxyhost_types::{Args, Map, Result, Value, map};

pub use module::functions;

/// One item of `mine_functions`.
struct Item {
    function: Option<String>,
    args: Args,
    allow_tgt: Option<Value>,
    allow_tgt_type: Option<Value>,
}

impl Item {
    /// Maps, also those in a list, are keyword arguments.
    fn new(definition: &Value) -> Self {
        let mut args = Args::default();
        for part in definition.as_list().unwrap_or(std::slice::from_ref(definition)) {
            match part {
                Value::Map(keywords) => args.keywords.extend(keywords),
                other if definition.as_list().is_some() => args.positional.push(other.clone()),
                _ => {}
            }
        }
        let allow_tgt = args.keywords.remove("allow_tgt").filter(Value::is_truthy);
        let allow_tgt_type = args.keywords.remove("allow_tgt_type").filter(Value::is_truthy);
        let function = args.keywords.remove("mine_function").map(|name| name.to_string());
        Self { function, args, allow_tgt, allow_tgt_type }
    }

    /// `None` if the function failed, which is logged.
    async fn collect(self, cx: &Context, alias: &str) -> Option<MineItem> {
        let (function, retcode) = (self.function.as_deref().unwrap_or(alias), cx.retcode());
        let outcome = cx.call(function, self.args).await;
        // Salt's own minions read the mine too, and would take a placeholder for the value.
        let outcome = outcome.and_then(|data| proxyhost_types::withheld::refuse_within(&data).map(|()| data));
        cx.set_retcode(retcode);
        let failed = |error: &proxyhost_types::Error| {
            tracing::error!(
                device = cx.id(),
                "The mine function {function} failed: {}",
                cx.scrub(&error.message)
            )
        };
        let data = outcome.inspect_err(failed).ok()?;
        Some(MineItem { data, allow_tgt: self.allow_tgt, allow_tgt_type: self.allow_tgt_type })
    }
}

/// A map of items, or a list of names and maps, as a map.
fn items(listed: &Value) -> Map {
    let parts = listed.as_list().unwrap_or(std::slice::from_ref(listed));
    let item = |part: &Value| part.as_map().cloned().or_else(|| Some(map! { part.as_str()? => Map::new() }));
    parts.iter().filter_map(item).flatten().collect()
}

/// The config's items, with grains' and then pillar's on top.
fn configured(cx: &Context) -> Result<Map> {
    let opts = cx.opts();
    let pillar = if opt::PROXY_MINES_PILLAR.read(&opts)? { cx.pillar() } else { Map::new() };
    Ok([opts, cx.grains(), pillar]
        .iter()
        .filter_map(|tree| opt::MINE_FUNCTIONS.given(tree))
        .flat_map(items)
        .collect())
}

async fn store(cx: &Context, items: Vec<(Value, MineItem)>, clear: bool) -> Result<bool> {
    if clear {
        cx.upstream().mine_flush(cx).await?;
    }
    cx.upstream().mine_store(cx, items).await?;
    Ok(true)
}

#[proxyhost_macros::module(name = "mine")]
mod module {
    use proxyhost_types::{Kwargs, Rest};

    use super::*;

    /// Run the configured `mine_functions`, or the ones given, and store their results.
    ///
    /// With `clear`, everything else that this device had stored is dropped.
    pub async fn update(
        cx: &Context,
        #[default(false)] clear: bool,
        mine_functions: Option<Value>,
    ) -> Result<Option<bool>> {
        let wanted = mine_functions
            .filter(Value::is_truthy)
            .map_or_else(|| configured(cx), |given| Ok(items(&given)))?;
        if wanted.is_empty() {
            return Ok(None);
        }
        let mut data = Vec::new();
        for (alias, definition) in wanted {
            data.extend(
                Item::new(&definition).collect(cx, &alias.to_string()).await.map(|found| (alias, found)),
            );
        }
        store(cx, data, clear).await.map(Some)
    }

    /// Run one function and store its result under `name`.
    ///
    /// `mine_function` names the function if `name` is an alias. `allow_tgt` and `allow_tgt_type` limit who may read it.
    ///
    /// ```text
    /// salt '*' mine.send serial mine_function=grains.get serial
    /// ```
    pub async fn send(cx: &Context, name: &str, args: Rest, kwargs: Kwargs) -> Result<bool> {
        let definition = args.0.into_iter().chain([kwargs.clean().into()]).collect();
        match Item::new(&definition).collect(cx, name).await {
            Some(found) => store(cx, vec![(name.into(), found)], false).await,
            None => Ok(false),
        }
    }

    /// Return what the targeted devices have stored under one name, or under each of a list of names.
    pub async fn get(
        cx: &Context,
        tgt: Value,
        fun: Value,
        #[default("glob")] tgt_type: &str,
        #[default(false)] exclude_minion: bool,
    ) -> Result<Map> {
        let mut found = cx.upstream().mine_get(cx, tgt, tgt_type, fun).await?;
        if exclude_minion {
            found.remove(cx.id());
        }
        Ok(found)
    }

    /// Remove one name from this device's mine.
    pub async fn delete(cx: &Context, fun: &str) -> Result<bool> {
        cx.upstream().mine_delete(cx, fun).await?;
        Ok(true)
    }

    /// Empty this device's mine.
    pub async fn flush(cx: &Context) -> Result<bool> {
        cx.upstream().mine_flush(cx).await?;
        Ok(true)
    }

    /// List the configured `mine_functions` that this device can run.
    pub fn valid(cx: &Context) -> Result<Option<Map>> {
        let describe = |(alias, definition): (Value, Value)| {
            let Item { function, args, .. } = Item::new(&definition);
            cx.functions().signature(function.as_deref().unwrap_or(&alias.to_string()))?;
            let keywords = args.keywords.into_iter().map(|(key, value)| map! { key => value }.into());
            let call = args.positional.into_iter().chain(keywords).collect::<Value>();
            Some((alias, function.map_or(definition, |function| map! { function => call }.into())))
        };
        Ok(Some(configured(cx)?)
            .filter(|all| !all.is_empty())
            .map(|all| all.into_iter().filter_map(describe).collect()))
    }
}
