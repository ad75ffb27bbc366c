//! The state `file.serialize`.

use std::path::Path;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Error, Kwargs, Map, Result, Value, map, withheld};

use super::edit::document::take_turn;
use super::managed::veil;
use super::{locate, source, through};
use crate::outcome::{Outcome, caught, items};
use crate::place::OnProxy;

pub use states::functions;

/// What Salt's diff shows for a key that was not there.
const ABSENT: &str = "<_null_>";

/// `given` is `serializer_opts`: a mapping, or a list of mappings.
async fn text_of(cx: &Context, format: &str, data: Value, given: Option<Value>) -> Result<String> {
    let mut options = if format == "json" {
        map! { "indent" => 2, "sort_keys" => true }
    } else {
        map! { "default_flow_style" => false }
    };
    for option in given.iter().flat_map(items) {
        options
            .extend(option.as_map().ok_or_else(|| Error::execution("'serializer_opts' must list mappings"))?);
    }
    let has_start = format == "yaml" && options.remove("explicit_start").is_some_and(|it| it.is_truthy());
    // These ask for what is written anyway.
    let usual = map! { "allow_unicode" => true, "ensure_ascii" => false };
    options.retain(|key, value| usual.get_key(key) != Some(value));
    let text =
        cx.call("slsutil.serialize", Args { positional: vec![format.into(), data], keywords: options }).await;
    let text = text.map_err(|error| Error::execution(error.context("serializer_opts")))?;
    Ok(format!("{}{text}\n", if has_start { "---\n" } else { "" }))
}

/// The keys whose values are new or other, each with its `old` and its `new` value.
fn differences(old: &Map, new: &Map) -> Map {
    let mut all = Map::new();
    for (key, value) in new {
        match (old.get_key(key), value) {
            (Some(before), _) if before == value => None,
            (Some(Value::Map(before)), Value::Map(after)) => all.insert(key, differences(before, after)),
            (before, _) => {
                all.insert(key, map! { "new" => value, "old" => before.cloned().unwrap_or(ABSENT.into()) })
            }
        };
    }
    all
}

/// The mapping in a file. `None` if the file is empty.
async fn data_in(cx: &Context, format: &str, name: &str, bytes: &[u8]) -> Result<Option<Map>> {
    let text = proxyhost_builtins::rendering::decode(name, bytes)?;
    let failure = |why: &str| Error::execution(format!("Failed to deserialize existing data: {why}"));
    if text.trim().is_empty() {
        return Ok(None);
    }
    match cx.call("slsutil.deserialize", Args::new([format, &text])).await {
        Ok(Value::Nil) => Ok(None),
        Ok(Value::Map(data)) => Ok(Some(data)),
        Ok(_) => Err(failure("it is not a mapping")),
        Err(error) => Err(failure(&error.message)),
    }
}

fn chosen_data(cx: &Context, dataset: Option<Value>, key: Option<Value>) -> Result<Value> {
    let data = match (dataset, key) {
        (Some(data), Some(_)) if data.is_truthy() => {
            return Err(Error::execution("Only one of 'dataset' and 'dataset_pillar' is permitted"));
        }
        (_, Some(key)) => source::look_up(&cx.pillar(), "Pillar", key, ":").map_err(Error::execution)?,
        (data, None) => data.unwrap_or_default(),
    };
    if data.is_nil() {
        return Err(Error::execution("Neither 'dataset' nor 'dataset_pillar' was defined"));
    }
    withheld::refuse_within(&data).map(|()| data)
}

fn chosen_format(serializer: Option<String>, formatter: Option<String>) -> Result<String> {
    if serializer.is_some() && formatter.is_some() {
        return Err(Error::execution("Only one of serializer and formatter are allowed"));
    }
    let format = serializer.or(formatter).map_or("yaml".into(), |name| name.to_lowercase());
    if !matches!(&*format, "yaml" | "json") {
        return Err(Error::execution(format!(
            "proxyhost does not support the serializer {format}; use yaml or json"
        )));
    }
    Ok(format)
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a file that holds `dataset`, or the pillar at `dataset_pillar`, as yaml or json.
    ///
    /// With `merge_if_exists`, the file's other keys stay. The other arguments are those of `file.managed`.
    pub async fn serialize(
        cx: &Context,
        name: &str,
        dataset: Option<Value>,
        dataset_pillar: Option<Value>,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Value>,
        backup: Option<Value>,
        #[default(false)] makedirs: bool,
        #[default(true)] show_changes: bool,
        #[default(true)] create: bool,
        #[default(false)] merge_if_exists: bool,
        encoding: Option<Value>,
        #[default("strict")] _encoding_errors: Value,
        serializer: Option<String>,
        formatter: Option<String>,
        serializer_opts: Option<Value>,
        check_cmd: Option<Value>,
        tmp_dir: Option<Value>,
        tmp_ext: Option<Value>,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        let work = async {
            let (format, mut data) =
                (chosen_format(serializer, formatter)?, chosen_data(cx, dataset, dataset_pillar)?);
            let (path, _) = disk.resolve(Path::new(&name)).await?;
            let _turn = take_turn(cx, &*disk, &path).await?;
            let mut merged_in = None;
            if merge_if_exists
                && disk.look(&path).await?.is_file()
                && let Some(old) = data_in(cx, &format, &name, &disk.read(&path).await?).await?
            {
                let added =
                    data.into_map().ok_or_else(|| Error::execution("only a mapping can be merged"))?;
                let mut merged = old.clone();
                merged.merge(added, false);
                merged_in = Some(differences(&old, &merged));
                data = merged.into();
            }
            // A file that has the data already keeps its own layout and comments.
            let is_current = merged_in.as_ref().is_some_and(Map::is_empty);
            let contents = Value::Bytes(text_of(cx, &format, data, serializer_opts).await?.into_bytes());
            let keywords = map! {
                "contents" => contents, "replace" => !is_current, "user" => user, "group" => group, "mode" => mode,
                "backup" => backup, "makedirs" => makedirs, "show_changes" => show_changes, "create" => create,
                "encoding" => encoding, "check_cmd" => check_cmd, "tmp_dir" => tmp_dir, "tmp_ext" => tmp_ext,
            };
            let mut outcome = through(cx, &*disk, "file.managed", &name, keywords).await?;
            if outcome.result.is_none() {
                outcome.comment = format!("Dataset will be serialized and stored into {name}");
            } else if is_current && outcome.result == Some(true) && outcome.changes.is_empty() {
                outcome.comment = format!("The file {name} is in the correct state");
            }
            if let Some(differences) = merged_in
                && outcome.changes.contains("diff")
                && veil(cx, show_changes).is_none()
            {
                outcome.changes.insert("diff", differences);
            }
            Ok(outcome)
        };
        Ok(caught(cx, "", work.await)?.named(&name))
    }
}
