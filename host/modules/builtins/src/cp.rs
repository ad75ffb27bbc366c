//! Salt's `cp` module. As in Salt, local paths are on the proxy's machine, not on the device.

mod argument;
pub(crate) mod disk;
pub(crate) mod large;
mod output;
pub(crate) mod server;
pub(crate) mod source;
mod transfer;

pub use server::clear_cache;

pub fn functions() -> Vec<proxyhost_core::Builtin> {
    let parts = [module::functions, argument::functions, output::functions, transfer::functions];
    parts.into_iter().flat_map(|functions| functions()).collect()
}

#[proxyhost_macros::module(name = "cp")]
mod module {
    use std::collections::BTreeSet;
    use std::fs;
    use std::path::{Path, PathBuf};

    use proxyhost_core::{Context, store};
    use proxyhost_matcher::{Glob, Regex};
    use proxyhost_types::{Error, FromValue, Kwargs, Result, Value, map};

    use super::disk::{self, on_file};
    use super::server::{CACHED_LOCAL, Server, cache_folder, confined};
    use super::source::Source;
    use crate::digest;
    use crate::rendering::{self, Template};

    /// List the file server's environments.
    #[guest_safe]
    pub async fn envs(cx: &Context) -> Result<Vec<String>> {
        cx.upstream().file_envs(cx.id()).await
    }

    /// List the files on the file server.
    ///
    /// ```text
    /// salt sw1 cp.list_master prefix=templates
    /// ```
    #[guest_safe]
    pub async fn list_master(
        cx: &Context,
        saltenv: Option<String>,
        #[default("")] prefix: &str,
    ) -> Result<Vec<String>> {
        Server::new(cx, saltenv)?.files(prefix).await
    }

    /// List the folders on the file server.
    #[guest_safe]
    pub async fn list_master_dirs(
        cx: &Context,
        saltenv: Option<String>,
        #[default("")] prefix: &str,
    ) -> Result<Vec<String>> {
        Server::new(cx, saltenv)?.folders(prefix).await
    }

    /// Return the links on the master, each with its target.
    pub async fn list_master_symlinks(
        cx: &Context,
        saltenv: Option<String>,
        #[default("")] prefix: &str,
    ) -> Result<Value> {
        Server::new(cx, saltenv)?.symlinks(prefix).await
    }

    /// List the SLS files on the file server, by the names that states go by.
    #[guest_safe]
    pub async fn list_states(cx: &Context, saltenv: Option<String>) -> Result<Value> {
        let files = Server::new(cx, saltenv)?.files("").await?;
        let states = files
            .iter()
            .filter_map(|path| path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls")));
        Ok(states.map(|path| path.replace('/', ".")).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Return a file's text, or its bytes if it is not text, or false if there is no such file.
    ///
    /// ```text
    /// salt sw1 cp.get_file_str salt://templates/ntp.cfg
    /// ```
    #[guest_safe]
    pub async fn get_file_str(cx: &Context, path: &str, saltenv: Option<String>) -> Result<Value> {
        let Some(bytes) = Source::parse(cx, path, saltenv)?.read(cx).await? else { return Ok(false.into()) };
        Ok(proxyhost_encoding::decode(&bytes).map_or(Value::Bytes(bytes), Value::Str))
    }

    /// Return a file's `hsum` and `hash_type`, or an empty string if there is no such file.
    #[guest_safe]
    pub async fn hash_file(cx: &Context, path: &str, saltenv: Option<String>) -> Result<Value> {
        let source = match cx.file_among_arguments(path) {
            Ok(file) => Source::Local(file),
            Err(_) => Source::parse(cx, path, saltenv)?,
        };
        let hash = match source {
            Source::Served(server, path) => server.hash(&path).await?.map(|hash| (hash.hex, hash.algorithm)),
            Source::Outside => None,
            Source::Local(file) => {
                let hash_type = digest::configured(cx);
                let hash = |file: &Path| {
                    if !file.is_file() {
                        return Ok(None);
                    }
                    let input = disk::open(file)?;
                    Ok(Some(digest::hex(&hash_type, input).map(|hex| (hex, hash_type))))
                };
                on_file(file, hash).await?.transpose()?
            }
        };
        Ok(hash.map_or_else(
            || "".into(),
            |(hex, hash_type)| map! { "hsum" => hex, "hash_type" => hash_type }.into(),
        ))
    }

    /// Return a file's permissions, or with `octal=False` its whole mode as a number.
    #[guest_safe]
    pub async fn stat_file(
        cx: &Context,
        path: &str,
        saltenv: Option<String>,
        #[default(true)] octal: bool,
    ) -> Result<Value> {
        let mode: Option<u32> = match Source::parse(cx, path, saltenv)? {
            Source::Served(server, path) => server.mode(&path).await?,
            Source::Outside => None,
            Source::Local(file) => {
                on_file(file, |file| Ok(if file.is_file() { disk::mode(file) } else { None })).await?
            }
        };
        Ok(if octal { mode.map(|mode| format!("{:04o}", mode & 0o7777)).into() } else { mode.into() })
    }

    /// Fetch a file into the cache. Returns its path there, or false if there is no such file.
    pub async fn cache_file(
        cx: &Context,
        path: &str,
        saltenv: Option<String>,
        #[default(None)] _source_hash: Value,
        #[default(true)] _verify_ssl: Value,
        #[default(false)] _use_etag: Value,
    ) -> Result<Value> {
        cached(cx, path, saltenv).await
    }

    /// As `cp.cache_file`, for a list of files or a comma-separated one.
    pub async fn cache_files(cx: &Context, paths: Value, saltenv: Option<String>) -> Result<Vec<Value>> {
        let paths = match paths {
            Value::Str(joined) => joined.split(',').map(str::to_owned).collect(),
            list => Vec::<String>::from_value(list).map_err(|error| error.context("'paths'"))?,
        };
        let mut copies = Vec::new();
        for path in paths {
            copies.push(cached(cx, &path, saltenv.clone()).await?);
        }
        Ok(copies)
    }

    /// Fetch a folder into the cache. The patterns are globs, or regular expressions after `E@`.
    pub async fn cache_dir(
        cx: &Context,
        path: &str,
        saltenv: Option<String>,
        #[default(false)] include_empty: bool,
        #[default(None)] include_pat: Vec<String>,
        #[default(None)] exclude_pat: Vec<String>,
    ) -> Result<Vec<String>> {
        let Some((server, folder)) = Source::parse(cx, path, saltenv)?.served()? else {
            return Ok(Vec::new());
        };
        let (include, exclude) = (patterns(&include_pat)?, patterns(&exclude_pat)?);
        let mut copies = Vec::new();
        for file in server.files_in(&folder).await? {
            let any = |patterns: &[Pattern]| patterns.iter().any(|fits| fits(&file));
            if (include.is_empty() || any(&include)) && !any(&exclude) {
                copies.extend(server.cache(&file).await?);
            }
        }
        if include_empty {
            for empty in server.empty_folders_in(&folder).await? {
                copies.push(server.cache_path(&empty)?);
                on_file(server.cache_path(&empty)?, store::private_dir).await?;
            }
        }
        Ok(texts(&copies))
    }

    /// Fetch a whole environment into the cache.
    pub async fn cache_master(cx: &Context, saltenv: Option<String>) -> Result<Vec<String>> {
        cache_dir(cx, "salt://", saltenv, false, Vec::new(), Vec::new()).await
    }

    /// Copy a local file into the cache. Returns its path there, or an empty string if there is no such file.
    pub async fn cache_local_file(cx: &Context, path: &str) -> Result<String> {
        let Some(bytes) = Source::Local(path.into()).read(cx).await? else { return Ok(String::new()) };
        let copy = local_copy(cx, Path::new(path))?;
        on_file(copy, move |copy| store::write_private(copy, &bytes, false).map(|()| disk::text(copy))).await
    }

    /// Return the path that `cp.cache_file` would, without fetching anything.
    pub fn cache_dest(cx: &Context, url: &str, saltenv: Option<String>) -> Result<String> {
        match Source::parse(cx, url, saltenv)? {
            Source::Served(server, path) => Ok(disk::text(&server.cache_path(&path)?)),
            Source::Outside => Err(Error::invocation(format!("{url} leads out of its environment"))),
            Source::Local(path) => Ok(disk::text(&path)),
        }
    }

    /// Return a file's path in the cache, or an empty string if it is not there.
    pub async fn is_cached(cx: &Context, path: &str, saltenv: Option<String>) -> Result<String> {
        let relative = !path.contains("://") && !Path::new(path).is_absolute();
        let copy =
            match Source::parse(cx, &if relative { format!("salt://{path}") } else { path.into() }, saltenv)?
            {
                Source::Served(server, path) => server.cache_path(&path)?,
                Source::Outside => return Ok(String::new()),
                Source::Local(path) => local_copy(cx, &path)?,
            };
        on_file(copy, |copy| Ok(if copy.exists() { disk::text(copy) } else { String::new() })).await
    }

    /// List the files in the cache.
    pub async fn list_minion(cx: &Context, saltenv: Option<String>) -> Result<Vec<String>> {
        let mut files = on_file(Server::new(cx, saltenv)?.cache_path("")?, disk::walk).await?;
        files.extend(on_file(cache_folder(cx, CACHED_LOCAL)?, disk::walk).await?);
        Ok(texts(&files))
    }

    /// Copy a file to the proxy's machine and return its path: empty if there is no such file, and
    /// false if the folder is missing and `makedirs` is not set.
    ///
    /// ```text
    /// salt sw1 cp.get_file salt://images/os.bin /srv/tftp/ makedirs=True
    /// ```
    pub async fn get_file(
        cx: &Context,
        path: &str,
        dest: &str,
        saltenv: Option<String>,
        #[default(false)] makedirs: bool,
        template: Option<String>,
        #[default(None)] _gzip: Value,
        on_proxy: Option<bool>,
        _kwargs: Kwargs,
    ) -> Result<Value> {
        if !dest.is_empty() {
            disk::confirm_place(cx, on_proxy)?;
        }
        let [path, dest] = &rendered(cx, [path, dest], template, &saltenv).await?;
        let Some((server, path)) = Source::parse(cx, path, saltenv)?.served()? else { return Ok("".into()) };
        Ok(copy_out(&server, &path, dest, makedirs).await?.unwrap_or_else(|| "".into()))
    }

    /// Render a Jinja template into `dest` on the proxy's machine. Other keywords become variables.
    ///
    /// ```text
    /// salt sw1 cp.get_template salt://ntp.jinja /tmp/ntp.cfg server=192.0.2.1
    /// ```
    pub async fn get_template(
        cx: &Context,
        path: &str,
        dest: &str,
        #[default("jinja")] template: &str,
        saltenv: Option<String>,
        #[default(false)] makedirs: bool,
        on_proxy: Option<bool>,
        kwargs: Kwargs,
    ) -> Result<String> {
        if !dest.is_empty() {
            disk::confirm_place(cx, on_proxy)?;
        }
        rendering::check_engine(template)?;
        let Some(source) = rendering::read(cx, path, saltenv).await? else { return Ok(String::new()) };
        let (dest, makedirs) = match confined(&format!("{}/{}", source.saltenv, source.name)) {
            Some(place) if dest.is_empty() => (cache_folder(cx, "extrn_files")?.join(place), true),
            _ => (dest.into(), makedirs),
        };
        let mut context = kwargs.clean();
        let slips = cx.functions().slips_of("cp.get_template", &context);
        let extra = context.remove("context").and_then(Value::into_map);
        context.extend(extra.unwrap_or_default());
        let source = Template { context, ..source };
        rendering::refuse_unused(cx, "cp.get_template", slips, std::slice::from_ref(&source)).await?;
        let text = rendering::text(cx, source).await?;
        let write = move |dest: &Path| {
            if makedirs {
                fs::create_dir_all(disk::folder_of(dest))?;
            } else if !disk::folder_of(dest).is_dir() {
                return Ok(String::new());
            }
            // As in Salt, only its owner can read the result, which may hold pillar.
            store::write_private(dest, text.as_bytes(), true).map(|()| disk::text(dest))
        };
        on_file(dest, write).await
    }

    /// Copy a folder, under its own name, into `dest` on the proxy's machine. Returns what was written.
    pub async fn get_dir(
        cx: &Context,
        path: &str,
        dest: &str,
        saltenv: Option<String>,
        template: Option<String>,
        #[default(None)] _gzip: Value,
        on_proxy: Option<bool>,
        _kwargs: Kwargs,
    ) -> Result<Vec<String>> {
        disk::confirm_place(cx, on_proxy)?;
        let [path, dest] = &rendered(cx, [path, dest], template, &saltenv).await?;
        if dest.is_empty() {
            return Err(Error::invocation("'dest' must not be empty"));
        }
        let Some((server, folder)) = Source::parse(cx, path, saltenv)?.served()? else {
            return Ok(Vec::new());
        };
        let parent_length = folder.rfind('/').map_or(0, |slash| slash + 1);
        let target = |path: &str| format!("{dest}/{}", &path[parent_length..]);
        let mut written = Vec::new();
        for file in server.files_in(&folder).await? {
            written
                .extend(copy_out(&server, &file, &target(&file), true).await?.map(|path| path.to_string()));
        }
        for empty in server.empty_folders_in(&folder).await? {
            on_file(target(&empty).into(), |folder| fs::create_dir_all(folder)).await?;
            written.push(target(&empty));
        }
        written.sort();
        Ok(written)
    }

    /// As `cp.get_file`. With no `dest` it is `cp.cache_file`, and with a null one `cp.get_file_str`.
    pub async fn get_url(
        cx: &Context,
        path: &str,
        #[default("")] dest: Option<String>,
        saltenv: Option<String>,
        #[default(false)] makedirs: bool,
        #[default(None)] _source_hash: Value,
        on_proxy: Option<bool>,
    ) -> Result<Value> {
        let Some(dest) = dest else { return get_file_str(cx, path, saltenv).await };
        if !dest.is_empty() {
            disk::confirm_place(cx, on_proxy)?;
        }
        Ok(or_false(match Source::parse(cx, path, saltenv)? {
            Source::Served(server, path) => copy_out(&server, &path, &dest, makedirs).await?,
            other => other.cache().await?.map(|path| disk::text(&path).into()),
        }))
    }

    fn or_false(found: Option<Value>) -> Value {
        found.unwrap_or(false.into())
    }

    fn texts(paths: &[PathBuf]) -> Vec<String> {
        paths.iter().map(|path| disk::text(path)).collect()
    }

    async fn cached(cx: &Context, path: &str, saltenv: Option<String>) -> Result<Value> {
        Ok(or_false(Source::parse(cx, path, saltenv)?.cache().await?.map(|copy| disk::text(&copy).into())))
    }

    fn local_copy(cx: &Context, path: &Path) -> Result<PathBuf> {
        let relative = confined(disk::text(path).trim_start_matches('/'));
        let relative = relative
            .ok_or_else(|| Error::invocation(format!("{} leads out of the cache", path.display())))?;
        Ok(cache_folder(cx, CACHED_LOCAL)?.join(relative))
    }

    /// With `template=jinja`, the paths themselves are templates.
    async fn rendered(
        cx: &Context,
        paths: [&str; 2],
        engine: Option<String>,
        saltenv: &Option<String>,
    ) -> Result<[String; 2]> {
        let mut paths = paths.map(str::to_owned);
        match engine.as_deref() {
            None | Some("") => return Ok(paths),
            Some("jinja") => {}
            Some(name) => {
                return Err(Error::execution(format!(
                    "Attempted to render file paths with unavailable engine {name}"
                )));
            }
        }
        for path in &mut paths {
            let (text, saltenv) = (path.clone(), Server::new(cx, saltenv.clone())?.saltenv);
            *path =
                rendering::text(cx, Template { name: "<path>".into(), saltenv, text, ..Template::default() })
                    .await?;
        }
        Ok(paths)
    }

    /// The path written, or false if its folder is missing. `None` if the server has no such file.
    async fn copy_out(server: &Server<'_>, path: &str, dest: &str, makedirs: bool) -> Result<Option<Value>> {
        let Some(copy) = server.cache(path).await? else { return Ok(None) };
        if dest.is_empty() {
            return Ok(Some(disk::text(&copy).into()));
        }
        let is_folder = dest.ends_with('/');
        let write = move |dest: &Path| {
            let dest = match copy.file_name() {
                Some(name) if is_folder || dest.is_dir() => dest.join(name),
                _ => dest.to_owned(),
            };
            if makedirs {
                fs::create_dir_all(disk::folder_of(&dest))?;
            } else if !disk::folder_of(&dest).is_dir() {
                return Ok(false.into());
            }
            disk::update(&dest, &copy)?;
            Ok(disk::text(&dest).into())
        };
        on_file(dest.into(), write).await.map(Some)
    }

    type Pattern = Box<dyn Fn(&str) -> bool + Send + Sync>;

    fn patterns(texts: &[String]) -> Result<Vec<Pattern>> {
        let compile = |text: &String| -> Result<Pattern> {
            let Some(expression) = text.strip_prefix("E@") else {
                let glob = Glob::new(text);
                return Ok(Box::new(move |path| glob.matches(path)));
            };
            // The expression may match anywhere, and `Regex` only at the start.
            let regex = Regex::new(&format!(".*?(?:{expression})"))?;
            Ok(Box::new(move |path| regex.matches(path)))
        };
        texts.iter().filter(|text| !text.is_empty()).map(compile).collect()
    }
}
