//! Salt's `mine` module. With no master, the devices of one process share a mine in memory.

use proxyhost_core::Context;
use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Map, Result, Value, map};

pub use module::functions;

/// How the master is told who may read an item.
const ACL_MARK: &str = "__saltmine_acl__";
const ACL_DATA: &str = "__data__";

/// One item of `mine_functions`.
struct Item {
    function: Option<String>,
    args: Args,
    acl: Map,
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
        let acl =
            ["allow_tgt", "allow_tgt_type"].map(|key| (key, args.keywords.remove(key).unwrap_or_default()));
        let acl = acl.into_iter().filter(|(_, value)| value.is_truthy()).collect();
        Self { function: args.keywords.remove("mine_function").map(|name| name.to_string()), args, acl }
    }

    /// `None` if the function failed, which is logged.
    async fn collect(self, cx: &Context, alias: &str) -> Option<Value> {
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
        if !self.acl.contains("allow_tgt") {
            return Some(data);
        }
        let mut wrapped = map! { ACL_DATA => data, ACL_MARK => 1 };
        wrapped.extend(self.acl);
        Some(wrapped.into())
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

async fn store(cx: &Context, data: Map, clear: bool) -> Result<bool> {
    // A master raises on `clear: true` and stores nothing.
    if clear {
        module::flush(cx).await?;
    }
    tell(cx, "_mine", map! { "data" => data.clone(), "clear" => false }, |mine| mine.extend(data)).await
}

async fn tell(cx: &Context, command: &str, fields: Map, local: impl FnOnce(&mut Map)) -> Result<bool> {
    if cx.upstream().is_remote() {
        cx.upstream().request(cx.id(), command, fields).await?;
    } else {
        local(&mut cx.device().mine());
    }
    Ok(true)
}

fn read_locally(cx: &Context, tgt: &Value, fun: &Value, tgt_type: &str) -> Result<Map> {
    let nodegroups = opt::NODEGROUPS.read(&cx.opts())?;
    let compile = |tgt, kind| Target::compile(tgt, kind, ":", &nodegroups);
    let target = compile(tgt, tgt_type)?;
    let names: Vec<String> = match fun {
        Value::List(names) => names.iter().map(Value::to_string).collect(),
        other => other.to_string().split(',').map(Into::into).collect(),
    };
    let visible = |item: Value| {
        if item.get(ACL_MARK).is_none() {
            return Some(item);
        }
        let kind = item.get("allow_tgt_type").and_then(Value::as_str).unwrap_or("glob");
        let allowed = Target::compile(item.get("allow_tgt")?, kind, ":", &nodegroups).ok()?;
        item.get(ACL_DATA).filter(|_| cx.device().matches(&allowed) == Some(true)).cloned()
    };
    let mut devices = Vec::new();
    for device in cx.fleet().devices() {
        // An answer that left it out would read as if the device had gone.
        let unknown = || {
            Error::execution(format!("cannot tell whether the target matches {}; see its status", device.id))
        };
        if device.matches(&target).ok_or_else(unknown)? {
            devices.push(device);
        }
    }
    let gather = |name: &str| -> Map {
        let item = |device: &proxyhost_core::Device| device.mine().get(name).cloned();
        devices.iter().filter_map(|device| Some((&device.id, visible(item(device)?)?))).collect()
    };
    Ok(match (&names[..], fun) {
        ([name], Value::Str(_)) => gather(name),
        _ => names.iter().map(|name| (name, gather(name))).filter(|(_, found)| !found.is_empty()).collect(),
    })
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
        let mut data = Map::new();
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
            Some(found) => store(cx, map! { name => found }, false).await,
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
        let mut found = match cx.upstream().is_remote() {
            true => {
                let fields = map! { "tgt" => tgt, "fun" => fun, "tgt_type" => tgt_type };
                cx.upstream().request(cx.id(), "_mine_get", fields).await?.into_map().unwrap_or_default()
            }
            false => read_locally(cx, &tgt, &fun, tgt_type)?,
        };
        if exclude_minion {
            found.remove(cx.id());
        }
        Ok(found)
    }

    /// Remove one name from this device's mine.
    pub async fn delete(cx: &Context, fun: &str) -> Result<bool> {
        tell(cx, "_mine_delete", map! { "fun" => fun }, |mine| _ = mine.remove(fun)).await
    }

    /// Empty this device's mine.
    pub async fn flush(cx: &Context) -> Result<bool> {
        tell(cx, "_mine_flush", Map::new(), |mine| *mine = Map::new()).await
    }

    /// List the configured `mine_functions` that this device can run.
    pub fn valid(cx: &Context) -> Result<Option<Map>> {
        let describe = |(alias, definition): (Value, Value)| {
            let Item { function, args, .. } = Item::new(&definition);
            cx.signature(function.as_deref().unwrap_or(&alias.to_string()))?;
            let keywords = args.keywords.into_iter().map(|(key, value)| map! { key => value }.into());
            let call = args.positional.into_iter().chain(keywords).collect::<Value>();
            Some((alias, function.map_or(definition, |function| map! { function => call }.into())))
        };
        Ok(Some(configured(cx)?)
            .filter(|all| !all.is_empty())
            .map(|all| all.into_iter().filter_map(describe).collect()))
    }
}
