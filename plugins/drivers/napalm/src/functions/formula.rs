//! Salt's `napalm_formula` module: helpers for templates that are written against OpenConfig's models.

use proxyhost_sdk::prelude::*;

/// The keys that lead to a container, and the container.
type Found<'a> = (Vec<&'a Value>, &'a Value);

/// Each `container` in a model, however deep, but none inside another.
fn containers<'a>(model: &'a Map, container: &str) -> Vec<Found<'a>> {
    fn walk<'a>(model: &'a Map, container: &str, path: &mut Vec<&'a Value>, found: &mut Vec<Found<'a>>) {
        for (key, value) in model {
            path.push(key);
            if key.as_str() == Some(container) {
                found.push((path.clone(), value));
            } else if let Value::Map(inner) = value {
                walk(inner, container, path, found);
            }
            path.pop();
        }
    }
    let mut found = Vec::new();
    walk(model, container, &mut Vec::new(), &mut found);
    found
}

/// Sets a value, and makes the mappings that lead to it.
fn put(tree: &mut Map, path: &[&Value], value: Value) -> Result<()> {
    const MAX_DEPTH: usize = 100;
    let Some((last, steps)) = path.split_last().filter(|_| path.len() <= MAX_DEPTH) else {
        return Err(Error::invocation(format!("a key must have from 1 to {MAX_DEPTH} parts")));
    };
    let mut level = tree;
    for step in steps {
        let slot = level.slot(*step);
        if slot.is_nil() {
            *slot = Map::new().into();
        }
        let Value::Map(inner) = slot else {
            return Err(Error::invocation(format!("'{step}' is not a mapping")));
        };
        level = inner;
    }
    level.insert(*last, value);
    Ok(())
}

/// Python's `fnmatch`.
fn fits(glob: &str, name: &str) -> Result<bool> {
    if glob == "*" || !glob.contains(['*', '?', '[']) {
        return Ok(glob == "*" || glob == name);
    }
    let (mut pattern, mut rest) = (String::from(r"(?s)\A"), glob);
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        match (first, rest.split_once(']')) {
            ('*', _) => pattern += ".*",
            ('?', _) => pattern += ".",
            ('[', Some((set, after))) if !matches!(set, "" | "!") => {
                let (negation, members) = set.strip_prefix('!').map_or(("", set), |members| ("^", members));
                let members = members.replace('\\', r"\\").replace('^', r"\^").replace('[', r"\[");
                pattern += &format!("[{negation}{members}]");
                rest = after;
            }
            _ if first.is_ascii_punctuation() => pattern.extend(['\\', first]),
            _ => pattern.push(first),
        }
    }
    text::is_match(&(pattern + r"\Z"), name)
}

fn is_meant(globs: &[&Value], path: &[&Value]) -> Result<bool> {
    let mut is_meant = globs.len() == path.len();
    for (glob, key) in globs.iter().zip(path) {
        is_meant = is_meant && fits(&glob.to_string(), &key.to_string())?;
    }
    Ok(is_meant)
}

fn render(data: &Value, field: &str, options: &Map) -> Result<String> {
    let Some(value) = data.descend(field.split(':')).filter(|value| !value.is_nil()) else {
        return Ok(String::new());
    };
    let is_junos = || salt::grains("os").is_some_and(|os| os.as_str() == Some("junos"));
    let prepend = options.read("prepend")?.unwrap_or_else(|| field.replace('_', "-"));
    let append: String = options.read("append")?.unwrap_or_else(|| if is_junos() { ";" } else { "" }.into());
    let quote = if options.get("quotes").is_some_and(Value::is_truthy) { "\"" } else { "" };
    Ok(format!("{prepend} {quote}{}{quote}{append}", value.usable()?))
}

#[proxyhost_sdk::module(name = "napalm_formula")]
pub mod module {
    use super::*;

    /// The path of each `config` in a model, or of each `container`, behind `key` if that is given.
    pub fn container_path(
        model: Map,
        key: Option<String>,
        container: Option<String>,
        #[default(":")] delim: &str,
    ) -> Vec<String> {
        let container = container.filter(|name| !name.is_empty());
        let written = |(path, _): Found| {
            let start = key.iter().filter(|key| !key.is_empty()).cloned();
            start.chain(path.iter().map(ToString::to_string)).collect::<Vec<_>>().join(delim)
        };
        containers(&model, container.as_deref().unwrap_or("config")).into_iter().map(written).collect()
    }

    /// Set a value under a key such as `a:b:c`, in `dict_` or in a new mapping.
    pub fn setval(key: &str, val: Value, dict_: Option<Map>, #[default(":")] delim: &str) -> Result<Map> {
        if delim.is_empty() {
            return Err(Error::invocation("delim is empty"));
        }
        let (mut tree, path) =
            (dict_.unwrap_or_default(), key.split(delim).map(Value::from).collect::<Vec<_>>());
        put(&mut tree, &Vec::from_iter(&path), val).map(|()| tree)
    }

    /// The value under a key such as `a:b:0`, or else `default`.
    pub fn traverse(
        data: Value,
        key: Value,
        default: Option<Value>,
        #[default(":")] delimiter: &str,
    ) -> Value {
        let steps = match &key {
            Value::List(steps) => steps.iter().map(Value::to_string).collect(),
            _ if delimiter.is_empty() => vec![key.to_string()],
            _ => key.to_string().split(delimiter).map(str::to_owned).collect::<Vec<_>>(),
        };
        data.descend(steps.iter().map(String::as_str)).cloned().or(default).unwrap_or_default()
    }

    /// Merge `upd` into `dest`. In a template, `dest` itself changes.
    pub fn dictupdate(
        dest: Map,
        upd: Map,
        #[default(true)] recursive_update: bool,
        #[default(false)] merge_lists: bool,
    ) -> Map {
        let mut merged = dest;
        if recursive_update {
            merged.merge(upd, merge_lists)
        } else {
            merged.extend(upd)
        }
        merged
    }

    /// Fill in each `config` of a model from the one in `defaults_` whose keys, which may be globs, lead to it.
    ///
    /// With `flipped_merge`, the defaults win over the model's own values.
    pub fn defaults(
        model: Map,
        defaults_: Map,
        #[default("//")] _delim: Value,
        #[default(false)] flipped_merge: bool,
    ) -> Result<Map> {
        let (patterns, mut filled) = (containers(&defaults_, "config"), Map::new());
        for (path, _) in containers(&model, "config") {
            for (globs, usual) in &patterns {
                if is_meant(globs, &path)? {
                    put(&mut filled, &path, (*usual).clone())?;
                }
            }
        }
        let (mut under, over) = if flipped_merge { (model, filled) } else { (filled, model) };
        under.merge(over, false);
        Ok(under)
    }

    /// A line of config for one field, such as `mtu 9000`, or nothing if it is not set. On Junos it ends in `;`.
    pub fn render_field(
        dictionary: Value,
        field: &str,
        prepend: Option<String>,
        append: Option<String>,
        #[default(false)] quotes: bool,
        _opts: Kwargs,
    ) -> Result<String> {
        render(&dictionary, field, &map! { "prepend" => prepend, "append" => append, "quotes" => quotes })
    }

    /// The same for several fields. It also takes `indent` and `separator`.
    pub fn render_fields(dictionary: Value, fields: Rest, opts: Kwargs) -> Result<String> {
        let indent = " ".repeat(opts.0.read::<u16>("indent")?.unwrap_or(0).into());
        let separator = opts.0.read("separator")?.unwrap_or_else(|| format!("\n{indent}"));
        let each = fields.0.iter().map(|field| render(&dictionary, &field.to_string(), &opts.0));
        let mut lines = each.collect::<Result<Vec<_>>>()?;
        lines.retain(|line| !line.is_empty());
        Ok(lines.join(&separator))
    }
}
