//! The state `file.managed`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proxyhost_builtins::rendering::{self, Template};
use proxyhost_builtins::setting;
use proxyhost_core::{Context, store};
use proxyhost_macros::module;
use proxyhost_options as opt;
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

use super::disk::{self, Access, Mode};
use super::{diff, source};
use crate::outcome::{Outcome, call, caught, is_dry, items, saltenv};

pub use states::functions;

/// These matter only for sources on the web.
const FOR_DOWNLOADS: [&str; 5] = ["keep_source", "skip_verify", "verify_ssl", "use_etag", "source_hash_name"];

/// What a file is to hold.
enum Contents {
    Unmanaged,
    Given(Value),
    Source(Value),
}

struct Recipe {
    contents: Contents,
    template: Option<String>,
    variables: Map,
    final_newline: bool,
}

#[derive(Clone)]
struct Target {
    name: String,
    access: Access,
    /// For missing folders above it, if they are to be made.
    folders: Option<Access>,
    umask: Option<Mode>,
    follow_symlinks: bool,
    dry: bool,
    /// What to show in place of a diff.
    veil: Option<&'static str>,
    backups: Option<PathBuf>,
    from_source: bool,
}

impl Recipe {
    async fn make(self, cx: &Context, target: &Target) -> Result<Option<Arc<[u8]>>> {
        let mut template =
            Template { name: target.name.clone(), saltenv: saltenv(cx).into(), ..Template::default() };
        match self.contents {
            Contents::Unmanaged => return Ok(None),
            Contents::Given(Value::Bytes(bytes)) if self.template.is_none() => return Ok(Some(bytes.into())),
            Contents::Given(Value::Bytes(_)) => {
                return Err(Error::execution("binary contents cannot be a template"));
            }
            Contents::Given(contents) => template.text = source::lines(&contents, self.final_newline),
            Contents::Source(sources) => {
                let found = source::first(cx, sources, saltenv(cx)).await?;
                if self.template.is_none() {
                    return Ok(Some(found.bytes));
                }
                let Access { user, group, mode } = target.access.clone();
                let context = map! { "name" => &target.name, "source" => found.url, "user" => user, "group" => group, "mode" => mode };
                let text = rendering::decode(&found.path, &found.bytes)?;
                template = Template { name: found.path, saltenv: found.saltenv, text, sls: None, context };
            }
        }
        template.context.extend(self.variables);
        let text = match &self.template {
            Some(engine) => source::render(cx, engine, template).await?,
            None => template.text,
        };
        Ok(Some(text.into_bytes().into()))
    }
}

impl Target {
    fn path(&self) -> io::Result<PathBuf> {
        if self.follow_symlinks { disk::resolve(Path::new(&self.name)) } else { Ok(self.name.clone().into()) }
    }

    /// Runs one of the methods below off the async threads.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let target = self.clone();
        disk::on(&self.name, move |_| work(&target, &target.path()?)).await
    }

    /// The answer, if it can be given without the contents.
    fn early(&self, path: &Path, create: bool, replace: bool) -> io::Result<Option<Outcome>> {
        let name = &self.name;
        if !create && !path.is_file() {
            return Ok(Some(Outcome::ok(format!("File {name} is not present and is not set for creation"))));
        }
        // An earlier state of a real run might still add the user.
        let complaint = self.access.unknown().filter(|_| !self.dry);
        let complaint = complaint.or((!Path::new(name).is_absolute())
            .then(|| format!("Specified file {name} is not an absolute path")));
        if let Some(complaint) =
            complaint.or(path.is_dir().then(|| format!("Specified target {name} is a directory")))
        {
            return Ok(Some(Outcome::failed(complaint)));
        }
        let Some(found) = path.symlink_metadata().ok().filter(|_| !replace) else { return Ok(None) };
        let changes = if self.dry { self.access.changes(&found) } else { self.access.enforce(path)? };
        let comment = match changes.get("mode") {
            Some(mode) if self.dry => format!(
                "File {name} will be updated with permissions {mode} from its current state of {}",
                Value::from(Mode::of(&found))
            ),
            _ if self.dry => format!("File {name} not updated"),
            _ if changes.is_empty() => {
                format!("File {name} exists with proper permissions. No changes made.")
            }
            _ => String::new(),
        };
        Ok(Some(Outcome::new((!self.dry || changes.is_empty()).then_some(true), comment).changing(changes)))
    }

    fn settle(&self, path: &Path, wanted: Option<&[u8]>) -> io::Result<Outcome> {
        let name = &self.name;
        let changes = match path.symlink_metadata() {
            Ok(found) => self.update(path, &found, wanted.unwrap_or_default())?,
            Err(_) if self.dry => map! { "newfile" => name },
            Err(_) => return self.create(path, wanted),
        };
        let outcome = match (self.dry, changes.is_empty()) {
            (true, true) => Outcome::ok(format!("The file {name} is in the correct state")),
            (true, false) => Outcome::pending(format!(
                "The file {name} is set to be changed\nNote: No changes made, actual changes may\nbe different due to other states."
            )),
            (false, true) => Outcome::ok(format!("File {name} is in the correct state")),
            (false, false) => Outcome::ok(format!("File {name} updated")),
        };
        Ok(outcome.changing(changes))
    }

    fn update(&self, path: &Path, found: &std::fs::Metadata, wanted: &[u8]) -> io::Result<Map> {
        let old = (!found.is_symlink()).then(|| disk::read(path)).transpose()?;
        let diff = match (&old, self.veil) {
            (Some(old), _) if old == wanted => {
                return if self.dry { Ok(self.access.changes(found)) } else { self.access.enforce(path) };
            }
            (None, _) => "Replace symbolic link with regular file".into(),
            (_, Some(veil)) => veil.into(),
            (Some(old), None) => diff::describe(old, wanted, ["", ""]),
        };
        let mut changes = map! { "diff" => diff };
        if self.dry {
            changes.extend(self.access.changes(found));
            return Ok(changes);
        }
        if let (Some(backups), Some(old)) = (&self.backups, &old) {
            let stamp = jiff::Zoned::now().strftime("%a_%b_%d_%H:%M:%S_%6f_%Y");
            let copy = format!("{}{}_{stamp}", backups.display(), path.canonicalize()?.display());
            store::write_private(Path::new(&copy), old, true)?;
        }
        changes.extend(self.access.write(path, wanted)?);
        Ok(changes)
    }

    fn create(&self, path: &Path, wanted: Option<&[u8]>) -> io::Result<Outcome> {
        match (path.parent().filter(|parent| !parent.is_dir()), &self.folders) {
            (Some(parent), Some(folders)) => folders.make_folders(parent)?,
            (Some(_), None) => return Ok(Outcome::failed("Parent directory not present")),
            (None, _) => {}
        }
        let (name, mode) = (&self.name, self.access.mode.or(self.umask.map(|umask| Mode(0o666 & !umask.0))));
        let mut changes = Access { mode, ..self.access.clone() }.write(path, wanted.unwrap_or_default())?;
        // Salt reports the mode that a copy gets by default, and not the one that other new files get.
        if self.access.mode.is_none() {
            changes.remove("mode");
            let mode = Mode::of(&path.metadata()?);
            changes.extend((self.from_source && mode != Mode(0o600)).then_some(("mode", mode)));
        }
        let (comment, key, what) = match wanted {
            Some(_) => (format!("File {name} updated"), "diff", "New file".into()),
            None => ("Empty file".into(), "new", format!("file {name} created")),
        };
        changes.insert(key, what);
        Ok(Outcome::ok(comment).changing(changes))
    }

    /// Runs `check_cmd` on a copy of new contents. Gives the state's failure if the command rejects them.
    async fn vet(
        &self,
        cx: &Context,
        command: &str,
        wanted: Arc<[u8]>,
        folder: String,
        suffix: String,
    ) -> Result<Option<Outcome>> {
        let copy = self.with(move |_, path| {
            if disk::read(path).is_ok_and(|old| *old == *wanted) {
                return Ok(None);
            }
            let folder = if folder.is_empty() { std::env::temp_dir() } else { folder.into() };
            let mut copy = tempfile::Builder::new().suffix(&suffix).tempfile_in(folder)?;
            copy.write_all(&wanted).map(|()| Some(copy.into_temp_path()))
        });
        let Some(copy) = copy.await? else { return Ok(None) };
        let line =
            format!("{command} {}", shlex::try_quote(&copy.to_string_lossy()).map_err(Error::execution)?);
        let ran = call(cx, "cmd.run_all", line, map! { "ignore_retcode" => true }).await?;
        let output =
            ["stdout", "stderr"].into_iter().filter_map(|key| ran.get(key).filter(|text| text.is_truthy()));
        let mut failure = Outcome::failed(
            output.fold("check_cmd execution failed".to_owned(), |all, text| format!("{all}\n{text}")),
        );
        failure.extra.insert("skip_watch", true);
        Ok(ran.get("retcode").is_some_and(Value::is_truthy).then_some(failure))
    }
}

/// Picks the one way in which the contents were given. An error is the state's comment.
fn choose(
    cx: &Context,
    source: Option<Value>,
    given: [Option<Value>; 3],
    delimiter: &str,
    allow_empty: bool,
) -> Result<Contents> {
    let source = source.filter(Value::is_truthy);
    let (label, contents) = match (source, given) {
        (None, [None, None, None]) => return Ok(Contents::Unmanaged),
        (Some(source), [None, None, None]) => return Ok(Contents::Source(source)),
        (Some(_), _) => {
            return Err(Error::invocation(
                "'source' cannot be used in combination with 'contents', 'contents_pillar', or 'contents_grains'",
            ));
        }
        (_, [Some(contents), None, None]) => ("'contents'".into(), contents),
        (_, [None, Some(key), None]) => {
            (format!("contents_pillar {key}"), source::look_up(&cx.pillar(), "Pillar", key, delimiter)?)
        }
        (_, [None, None, Some(key)]) => {
            (format!("contents_grains {key}"), source::look_up(&cx.grains(), "Grain", key, delimiter)?)
        }
        _ => {
            return Err(Error::invocation(
                "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted",
            ));
        }
    };
    match contents {
        _ if !allow_empty && !contents.is_truthy() => Err(Error::invocation(format!(
            "{label} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty."
        ))),
        Value::Nil => Err(Error::invocation(format!("{label} has no value"))),
        Value::List(lines) if lines.is_empty() => Err(Error::invocation(format!("{label} is an empty list"))),
        _ => Ok(Contents::Given(contents)),
    }
}

/// The folder for copies of replaced files, if they are wanted.
fn backups(cx: &Context, asked: Option<&Value>) -> Option<PathBuf> {
    let mode = asked.cloned().unwrap_or_else(|| setting(cx, opt::BACKUP_MODE.name));
    matches!(mode.as_str(), Some("minion" | "both"))
        .then(|| opt::CACHEDIR.get(cx.fleet().opts()).join("file_backup"))
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a file on the proxy's machine, with these contents, this owner and this mode.
    ///
    /// The contents come from `source` (salt:// or a local path, or a list of which the first that exists counts),
    /// `contents`, `contents_pillar` or `contents_grains`. With `template: jinja` they are rendered, and `defaults`,
    /// `context` and any other arguments are the template's variables.
    pub async fn managed(
        cx: &Context,
        name: &str,
        source: Option<Value>,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
        template: Option<String>,
        #[default(false)] makedirs: bool,
        dir_mode: Option<Mode>,
        context: Option<Map>,
        #[default(true)] replace: bool,
        defaults: Option<Map>,
        backup: Option<Value>,
        #[default(true)] show_changes: bool,
        #[default(true)] create: bool,
        contents: Option<Value>,
        contents_pillar: Option<Value>,
        contents_grains: Option<Value>,
        #[default(true)] contents_newline: bool,
        #[default(":")] contents_delimiter: &str,
        #[default(true)] allow_empty: bool,
        #[default(true)] follow_symlinks: bool,
        check_cmd: Option<String>,
        tmp_dir: Option<String>,
        tmp_ext: Option<String>,
        encoding: Option<String>,
        source_hash: Option<Value>,
        umask: Option<Mode>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let name = disk::expand(name);
        let unsupported = if encoding.is_some_and(|name| !matches!(&*name.to_lowercase(), "utf-8" | "utf8")) {
            Some("an 'encoding' other than utf-8")
        } else if source_hash.is_some_and(|hash| hash.is_truthy())
            && source.iter().flat_map(items).any(|source| !source.to_string().starts_with("salt://"))
        {
            Some("'source_hash'")
        } else if check_cmd.is_some() && cx.is_from_plugin("cmd.run_all") {
            Some("'check_cmd' where commands run on the device, since the file is on the proxy's machine")
        } else {
            None
        };
        if let Some(what) = unsupported {
            return Ok(Outcome::failed(format!("proxyhost does not support {what}")).named(name));
        }
        let contents = match choose(
            cx,
            source,
            [contents, contents_pillar, contents_grains],
            contents_delimiter,
            allow_empty,
        ) {
            Ok(contents) => contents,
            Err(error) => return Ok(Outcome::failed(error).named(name)),
        };
        let (template, mut others) =
            (template.filter(|engine| !matches!(&**engine, "" | "False")), kwargs.clean());
        others.retain(|key, _| !key.as_str().is_some_and(|key| FOR_DOWNLOADS.contains(&key)));
        let mut variables = if template.is_some() { std::mem::take(&mut others) } else { Map::new() };
        variables.extend(defaults.into_iter().chain(context).flatten());

        let backup = backup.filter(Value::is_truthy);
        let backups = backups(cx, backup.as_ref());
        others.extend(backup.filter(|_| backups.is_none()).map(|mode| ("backup", mode)));
        let access = Access { user, group, mode };
        let folder_mode =
            dir_mode.or(mode.map(Mode::for_folders)).or(umask.map(|umask| Mode(0o777 & !umask.0)));
        let obfuscated =
            setting(cx, opt::OBFUSCATE_TEMPLATES.name).is_truthy().then_some("<Obfuscated Template>");
        let target = Target {
            folders: makedirs.then(|| Access { mode: folder_mode, ..access.clone() }),
            dry: is_dry(cx),
            veil: obfuscated.or((!show_changes).then_some("<show_changes=False>")),
            backups,
            from_source: matches!(contents, Contents::Source(_)),
            name,
            access,
            umask,
            follow_symlinks,
        };
        let replace = replace && !matches!(contents, Contents::Unmanaged);
        let recipe = Recipe { contents, template, variables, final_newline: contents_newline };
        let work = async {
            if let Some(outcome) =
                target.with(move |target, path| target.early(path, create, replace)).await?
            {
                return Ok(outcome);
            }
            let wanted = recipe.make(cx, &target).await?;
            if let (Some(command), Some(wanted), false) = (check_cmd, &wanted, target.dry)
                && let Some(failure) = target
                    .vet(
                        cx,
                        &command,
                        wanted.clone(),
                        tmp_dir.unwrap_or_default(),
                        tmp_ext.unwrap_or_default(),
                    )
                    .await?
            {
                return Ok(failure);
            }
            target.with(move |target, path| target.settle(path, wanted.as_deref())).await
        };
        let prefix = if target.dry { "" } else { "Unable to manage file: " };
        Ok(caught(cx, prefix, work.await)?.named(&target.name).ignoring(&others))
    }
}
