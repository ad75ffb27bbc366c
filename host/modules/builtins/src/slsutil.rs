//! Salt's `slsutil` module: rendering on demand, and helpers for templates.

pub use module::functions;

#[proxyhost_macros::module(name = "slsutil")]
mod module {
    use proxyhost_core::{Context, aside};
    use proxyhost_format::{json, yaml};
    use proxyhost_render::{Merge, normal_path, wrap};
    use proxyhost_types::{Args, Error, FromValue, Kwargs, Map, Result, Value};

    use crate::rendering::{self, Template, is_long_to_parse};

    /// What errors call a template that is in no file.
    const INLINE: &str = "<string>";
    const MAX_BANNER_WIDTH: usize = 1000;

    /// Render a file or a string through a pipeline. Other keywords become variables.
    ///
    /// ```text
    /// salt sw1 slsutil.renderer salt://ntp/ios.jinja default_renderer=jinja
    /// salt sw1 slsutil.renderer string='{{ grains.os }}' default_renderer=jinja
    /// ```
    #[guest_safe]
    pub async fn renderer(
        cx: &Context,
        path: Option<String>,
        string: Option<String>,
        #[default("jinja|yaml")] default_renderer: &str,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let mut context = kwargs.clean();
        let saltenv = context.read("saltenv")?.unwrap_or("base".to_owned());
        let mut template = match [path, string].map(|given| given.filter(|text| !text.is_empty())) {
            [None, None] => return Err(Error::invocation("Must pass either path or string")),
            [Some(_), Some(_)] => return Err(Error::invocation("Must not pass both path and string")),
            [None, Some(text)] => Template { name: INLINE.into(), saltenv, text, ..Template::default() },
            [Some(url), None] => rendering::read(cx, &url, Some(saltenv))
                .await?
                .ok_or_else(|| Error::execution(format!("Template {url} does not exist")))?,
        };
        template.sls = Some(context.read("sls")?.unwrap_or_default());
        let extra = context.remove("context").and_then(Value::into_map);
        context.extend(extra.unwrap_or_default());
        rendering::data(cx, Template { context, ..template }, Some(default_renderer)).await
    }

    /// Render text as Jinja, with `defaults` and then `context` as variables. A `#!` line is only text.
    ///
    /// ```text
    /// salt sw1 slsutil.render_template 'ntp server {{ ip }}' context='{ip: 192.0.2.1}'
    /// ```
    #[guest_safe]
    pub async fn render_template(
        cx: &Context,
        contents: String,
        #[default("jinja")] template: &str,
        context: Option<Map>,
        defaults: Option<Map>,
        #[default("base")] saltenv: Option<String>,
    ) -> Result<String> {
        rendering::check_engine(template)?;
        let context = defaults.into_iter().chain(context).flatten().collect();
        let saltenv = saltenv.unwrap_or("base".into());
        rendering::text(cx, Template { name: INLINE.into(), saltenv, text: contents, sls: None, context })
            .await
    }

    /// Merge `upd` into `dest`. In a template, `dest` itself changes.
    #[guest_safe]
    pub async fn update(
        dest: Map,
        upd: Map,
        #[default(true)] recursive_update: bool,
        #[default(false)] merge_lists: bool,
    ) -> Map {
        aside::enter_if(aside::is_large(dest.values().chain(upd.values()))).await;
        if recursive_update { Merge::Recurse { lists: merge_lists } } else { Merge::Overwrite }
            .apply(dest, upd)
    }

    /// Merge two mappings by a strategy: smart, recurse, overwrite, list or none.
    #[guest_safe]
    pub async fn merge(
        obj_a: Map,
        obj_b: Map,
        #[default("smart")] strategy: &str,
        #[default("yaml")] _renderer: Value,
        #[default(false)] merge_lists: bool,
    ) -> Result<Map> {
        aside::enter_if(aside::is_large(obj_a.values().chain(obj_b.values()))).await;
        Ok(Merge::named(strategy, merge_lists)?.apply(obj_a, obj_b))
    }

    /// Merge a list of mappings, in order.
    #[guest_safe]
    pub async fn merge_all(
        lst: Vec<Map>,
        #[default("smart")] strategy: &str,
        #[default("yaml")] _renderer: Value,
        #[default(false)] merge_lists: bool,
    ) -> Result<Map> {
        aside::enter_if(aside::is_large(lst.iter().flat_map(Map::values))).await;
        let merge = Merge::named(strategy, merge_lists)?;
        Ok(lst.into_iter().fold(Map::new(), |all, next| merge.apply(all, next)))
    }

    /// Write a value as json or yaml. Takes `indent`, `sort_keys` and `default_flow_style`.
    #[guest_safe]
    pub async fn serialize(serializer: &str, obj: Value, mod_kwargs: Kwargs) -> Result<String> {
        aside::enter_if(aside::is_large([&obj])).await;
        let options = mod_kwargs.clean();
        let known: &[_] = if serializer == "json" {
            &["indent", "sort_keys"]
        } else {
            &["default_flow_style", "sort_keys"]
        };
        if let Some(key) = options.keys().find(|key| !known.contains(&key.to_string().as_str())) {
            return Err(Error::invocation(format!(
                "'{key}' is not supported; there are {}",
                known.join(" and ")
            )));
        }
        let sort = options.read("sort_keys")?.unwrap_or(serializer == "yaml");
        let obj = if sort && serializer == "json" { sorted(obj) } else { obj };
        match (serializer, options.read::<usize>("indent")?) {
            ("json", None) => Ok(json::dump(&obj)),
            ("json", Some(indent @ ..=16)) => Ok(json::dump_pretty(&obj, indent)),
            ("json", _) => Err(Error::invocation("'indent' can be at most 16")),
            ("yaml", _) => {
                let flow = options.read("default_flow_style")?;
                let style = flow.map_or(yaml::Style::Mixed, |flow| {
                    if flow { yaml::Style::Flow } else { yaml::Style::Block }
                });
                let text = yaml::dump_with(&obj, style, sort);
                Ok(text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).to_owned())
            }
            _ => Err(no_serializer(serializer)),
        }
    }

    fn sorted(value: Value) -> Value {
        match value {
            Value::List(items) => items.into_iter().map(sorted).collect(),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.into_iter().map(|(key, value)| (key, sorted(value))).collect();
                entries.sort_by_cached_key(|(key, _)| (key.as_i64(), key.to_string()));
                Value::Map(entries.into_iter().collect())
            }
            scalar => scalar,
        }
    }

    /// Read json or yaml.
    #[guest_safe]
    pub async fn deserialize(serializer: &str, stream_or_string: &str, _mod_kwargs: Kwargs) -> Result<Value> {
        aside::enter_if(is_long_to_parse(stream_or_string)).await;
        match serializer {
            "json" => json::load(stream_or_string).map_err(Error::execution),
            "yaml" => yaml::load(stream_or_string).map_err(Error::execution),
            _ => Err(no_serializer(serializer)),
        }
    }

    fn no_serializer(name: &str) -> Error {
        Error::execution(format!("Serializer '{name}' not found."))
    }

    /// Return a comment block that says that a file is managed by Salt.
    #[guest_safe]
    #[allow(clippy::too_many_arguments)]
    pub fn banner(
        #[default(72)] width: usize,
        #[default("#")] commentchar: &str,
        #[default("#")] borderchar: &str,
        blockstart: Option<String>,
        blockend: Option<String>,
        title: Option<String>,
        text: Option<String>,
        #[default(false)] newline: bool,
    ) -> Result<String> {
        let title = title.as_deref().unwrap_or("THIS FILE IS MANAGED BY SALT - DO NOT EDIT");
        let text = text.as_deref().unwrap_or(
            "The contents of this file are managed by Salt. \
             Any changes to this file may be overwritten automatically and without warning.",
        );
        let (left, right, length) =
            (commentchar.trim_end(), commentchar.trim(), |text: &str| text.chars().count());
        if width > MAX_BANNER_WIDTH || title.len() + text.len() > 10 * MAX_BANNER_WIDTH {
            return Err(Error::invocation(format!(
                "a banner is at most {MAX_BANNER_WIDTH} wide, with ten times that of text"
            )));
        }
        let Some(room @ 1..) = width.checked_sub(length(left) + length(right) + 2) else {
            return Err(Error::execution("Width is too small to render banner"));
        };
        let border = format!("{commentchar}{}{right}", format!("{borderchar:.1}").repeat(room + 2));
        let spacer =
            format!("{commentchar}{:1$}{commentchar}", "", width.saturating_sub(2 * length(commentchar)));
        let rows = |words: &str, centred: bool| -> Vec<String> {
            let row = |line: String| {
                let spare = room - length(&line);
                let before = if centred { spare / 2 + (spare & room & 1) } else { 0 };
                format!("{left} {:before$}{line}{:after$} {right}", "", "", after = spare - before)
            };
            wrap(&words.replace(['\n', '\r', '\t'], " "), room, true, true).map(row).collect()
        };
        let body = [
            vec![border.clone(), spacer.clone()],
            rows(title, true),
            vec![spacer],
            rows(text, false),
            vec![border],
        ];
        let lines: Vec<_> =
            blockstart.into_iter().chain(body.into_iter().flatten()).chain(blockend).collect();
        Ok(lines.join("\n") + if newline { "\n" } else { "" })
    }

    /// Return one of two values, by whether `value` is true.
    #[guest_safe]
    pub fn boolstr(
        value: Value,
        #[default("true")] _true: Value,
        #[default("false")] _false: Value,
    ) -> Value {
        if value.is_truthy() { _true } else { _false }
    }

    async fn is_listed(cx: &Context, lister: &str, path: &str, saltenv: &str) -> Result<bool> {
        let listed = cx.call(lister, Args::new([saltenv, path])).await?;
        Ok(listed.as_list().unwrap_or_default().iter().any(|found| found.as_str() == Some(path)))
    }

    /// Tell whether the file server has this file.
    #[guest_safe]
    pub async fn file_exists(cx: &Context, path: &str, #[default("base")] saltenv: &str) -> Result<bool> {
        is_listed(cx, "cp.list_master", path, saltenv).await
    }

    /// Tell whether the file server has this folder.
    #[guest_safe]
    pub async fn dir_exists(cx: &Context, path: &str, #[default("base")] saltenv: &str) -> Result<bool> {
        is_listed(cx, "cp.list_master_dirs", path, saltenv).await
    }

    /// Tell whether the file server has this file or folder.
    #[guest_safe]
    pub async fn path_exists(cx: &Context, path: &str, #[default("base")] saltenv: &str) -> Result<bool> {
        Ok(file_exists(cx, path, saltenv).await? || dir_exists(cx, path, saltenv).await?)
    }

    /// Find the first of some names in a folder of the file server, or else in the folders above it.
    #[guest_safe]
    pub async fn findup(
        cx: &Context,
        startpath: Option<String>,
        filenames: Value,
        #[default("base")] saltenv: &str,
    ) -> Result<String> {
        let start = normal_path(&startpath.unwrap_or_default());
        if start != "." && !path_exists(cx, &start, saltenv).await? {
            return Err(Error::invocation(format!("Starting path not found in the state tree: {start}")));
        }
        let names = Vec::<String>::from_value(filenames)
            .map_err(|_| Error::invocation("Filenames argument must be a string or list of strings"))?;
        let mut folders = vec![start.as_str()];
        folders.extend(start.rmatch_indices('/').map(|(at, _)| &start[..at]).chain(["."]));
        for folder in folders {
            for name in &names {
                let path = normal_path(&format!("{folder}/{name}"));
                if path_exists(cx, &path, saltenv).await? {
                    return Ok(path);
                }
            }
        }
        Err(Error::execution("File pattern(s) not found in path ancestry"))
    }
}
