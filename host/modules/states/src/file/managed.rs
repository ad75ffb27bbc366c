//! The state `file.managed`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proxyhost_builtins::rendering::Template;
use proxyhost_builtins::rendering::states::Tags;
use proxyhost_builtins::setting;
use proxyhost_core::{Context, store};
use proxyhost_macros::module;
use proxyhost_options as opt;
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map, withheld};

use super::access::{Access, Mode, Owner};
use super::disk::{Disk, Found, Ids, Stat};
use super::{diff, has_folder, locate, relative, source};
use crate::outcome::{Outcome, call, caught, is_dry, items, saltenv};
use crate::place::{OnProxy, Place};
use crate::run::templates;

pub use states::functions;

/// These matter only for sources on the web, and for encodings that lack some characters.
const NEEDLESS: [&str; 6] =
    ["keep_source", "skip_verify", "verify_ssl", "use_etag", "source_hash_name", "encoding_errors"];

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

struct Target<'a> {
    disk: &'a dyn Disk,
    name: &'a str,
    /// The file itself, which is behind any links if those are followed.
    path: PathBuf,
    access: Access,
    /// For missing folders above it, if they are to be made.
    folders: Option<Access>,
    umask: Option<Mode>,
    dry: bool,
    /// What to show in place of a diff.
    veil: Option<&'static str>,
    backups: Option<PathBuf>,
    from_source: bool,
}

impl Recipe {
    async fn make(self, cx: &Context, target: &Target<'_>) -> Result<Option<Arc<[u8]>>> {
        let mut template =
            Template { name: target.name.into(), saltenv: saltenv(cx).into(), ..Template::default() };
        match self.contents {
            Contents::Unmanaged => return Ok(None),
            Contents::Given(Value::Bytes(bytes)) if self.template.is_none() => return Ok(Some(bytes.into())),
            Contents::Given(Value::Bytes(_)) => {
                return Err(Error::execution("binary contents cannot be a template"));
            }
            Contents::Given(contents) => template.text = source::lines(&contents, self.final_newline),
            Contents::Source(sources) => {
                let found = source::first(cx, target.disk, sources, saltenv(cx)).await?;
                if self.template.is_none() {
                    return Ok(Some(found.bytes));
                }
                let Access { user, group, mode } = target.access.clone();
                let [user, group] = [user, group].map(|owner| owner.map(|Owner { given, .. }| given));
                let context = map! { "name" => target.name, "source" => &found.url, "user" => user, "group" => group, "mode" => mode };
                template = found.template(context)?;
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

impl Target<'_> {
    /// The answer, if it can be given without the contents.
    async fn early(&self, found: &Found, create: bool, replace: bool) -> Result<Option<Outcome>> {
        let name = self.name;
        if !create && !found.is_file() {
            return Ok(Some(Outcome::ok(format!("File {name} is not present and is not set for creation"))));
        }
        // An earlier state of a real run might still add the user.
        if !self.dry
            && let Some(complaint) = self.access.unknown()
        {
            return Ok(Some(Outcome::failed(complaint)));
        }
        if let Some(refusal) = relative(name) {
            return Ok(Some(refusal));
        }
        if found.is_dir() {
            return Ok(Some(Outcome::failed(format!("Specified target {name} is a directory"))));
        }
        if replace {
            return Ok(None);
        }
        let Some(found) = found.own else { return Ok(None) };
        let changes = self.set_access(&found).await?;
        let comment = match changes.get("mode") {
            Some(mode) if self.dry => format!(
                "File {name} will be updated with permissions {mode} from its current state of {}",
                Value::from(found.mode())
            ),
            _ if self.dry => format!("File {name} not updated"),
            _ if changes.is_empty() => {
                format!("File {name} exists with proper permissions. No changes made.")
            }
            _ => String::new(),
        };
        Ok(Some(Outcome::new((!self.dry || changes.is_empty()).then_some(true), comment).changing(changes)))
    }

    async fn set_access(&self, found: &Stat) -> Result<Map> {
        if self.dry {
            Ok(self.access.changes(found))
        } else {
            self.access.enforce(self.disk, &self.path, found).await
        }
    }

    async fn fill(&self, cx: &Context, wanted: Option<Arc<[u8]>>, check: Option<Check>) -> Result<Outcome> {
        // Rendering may have taken long, so the file is looked at afresh.
        let (name, found) = (self.name, self.disk.look(&self.path).await?.own);
        let old = match found {
            Some(found) if !found.is_link() => Some(self.disk.read(&self.path).await?),
            _ => None,
        };
        if let (Some(check), Some(wanted)) = (check, wanted.as_deref())
            && !self.dry
            && old.as_deref() != Some(wanted)
            && let Some(failure) = check.run(cx, self.disk, wanted).await?
        {
            return Ok(failure);
        }
        let changes = match found {
            Some(found) => self.update(found, old, wanted.unwrap_or_default()).await?,
            None if self.dry => map! { "newfile" => name },
            None => return self.create(wanted.as_deref()).await,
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

    /// `old` is `None` for a link.
    async fn update(&self, found: Stat, old: Option<Vec<u8>>, wanted: Arc<[u8]>) -> Result<Map> {
        let diff = match (&old, self.veil) {
            (Some(old), _) if **old == *wanted => return self.set_access(&found).await,
            (None, _) => "Replace symbolic link with regular file".into(),
            (_, Some(veil)) => veil.into(),
            (Some(old), None) => diff::describe(old, &wanted, ["", ""]).await,
        };
        let mut changes = map! { "diff" => diff };
        if self.dry {
            changes.extend(self.access.changes(&found));
            return Ok(changes);
        }
        if let (Some(backups), Some(old)) = (&self.backups, old) {
            let stamp = jiff::Zoned::now().strftime("%a_%b_%d_%H:%M:%S_%6f_%Y");
            let real = self.disk.real_path(&self.path).await?;
            let copy = format!("{}{}_{stamp}", backups.display(), real.display());
            store::on_file(copy.into(), move |copy| store::write_private(copy, &old, true)).await?;
        }
        changes.extend(self.access.write(self.disk, &self.path, Some(found), &wanted).await?);
        Ok(changes)
    }

    async fn create(&self, wanted: Option<&[u8]>) -> Result<Outcome> {
        if !has_folder(self.disk, &self.path, self.folders.clone()).await? {
            return Ok(Outcome::failed("Parent directory not present"));
        }
        let (name, mode) = (self.name, self.access.mode.or(self.umask.map(|umask| Mode(0o666 & !umask.0))));
        let access = self.access.with_mode(mode);
        let mut changes = access.write(self.disk, &self.path, None, wanted.unwrap_or_default()).await?;
        // Salt reports the mode that a copy gets by default, and not the one that other new files get.
        if self.access.mode.is_none() {
            changes.remove("mode");
            if self.from_source {
                let mode = self.disk.followed(&self.path).await?.map(|made| made.mode());
                changes.extend(mode.filter(|mode| *mode != Mode::PRIVATE).map(|mode| ("mode", mode)));
            }
        }
        let (comment, key, what) = match wanted {
            Some(_) => (format!("File {name} updated"), "diff", "New file".into()),
            None => ("Empty file".into(), "new", format!("file {name} created")),
        };
        changes.insert(key, what);
        Ok(Outcome::ok(comment).changing(changes))
    }
}

/// `check_cmd`, with `tmp_dir` and `tmp_ext`.
struct Check {
    command: String,
    folder: Option<String>,
    suffix: String,
}

impl Check {
    /// Runs the command on a copy of new contents. Gives the state's failure if the command rejects them.
    async fn run(self, cx: &Context, disk: &dyn Disk, wanted: &[u8]) -> Result<Option<Outcome>> {
        let folder =
            self.folder.filter(|folder| !folder.is_empty()).map_or_else(|| disk.temp_folder(), PathBuf::from);
        let copy = folder.join(format!(".proxyhost-{:016x}{}", rand::random::<u64>(), self.suffix));
        let line = format!(
            "{} {}",
            self.command,
            shlex::try_quote(&copy.to_string_lossy()).map_err(Error::execution)?
        );
        // On this machine, the copy goes even if the job is killed.
        let _guard = (disk.place() == Place::Proxy).then(|| tempfile::TempPath::try_from_path(&copy));
        disk.write(&copy, wanted, Ids { mode: Some(Mode::PRIVATE), ..Ids::default() }).await?;
        let ran =
            call(&disk.place().for_commands(cx), "cmd.run_all", line, map! { "ignore_retcode" => true })
                .await;
        let removed = disk.remove(&copy).await;
        let (ran, _) = (ran?, removed?);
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
    withheld::refuse_within(&contents)?;
    match contents {
        _ if !allow_empty && !contents.is_truthy() => Err(Error::invocation(format!(
            "{label} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty."
        ))),
        Value::Nil => Err(Error::invocation(format!("{label} has no value"))),
        Value::List(lines) if lines.is_empty() => Err(Error::invocation(format!("{label} is an empty list"))),
        _ => Ok(Contents::Given(contents)),
    }
}

/// The folder for copies of replaced files, if they are wanted. It is on the proxy's machine.
fn backups(cx: &Context, place: Place, asked: Option<Value>) -> Result<Option<PathBuf>> {
    if let Some(asked) = asked.filter(Value::is_truthy) {
        if !matches!(asked.as_str(), Some("minion" | "both")) {
            return Err(Error::execution("proxyhost does not support a 'backup' other than minion"));
        }
    } else {
        let common = Some(setting(cx, opt::BACKUP_MODE.name)).filter(Value::is_truthy);
        if opt::BACKUP_MODE.parse(common)?.is_none() {
            return Ok(None);
        }
    }
    let folder = opt::CACHEDIR.get(cx.process().opts()).join("file_backup");
    Ok(Some(match place {
        Place::Proxy => folder,
        Place::Device => folder.join("devices").join(cx.id()),
    }))
}

/// What to show in place of a diff, if it is not to be shown.
pub fn veil(cx: &Context, show_changes: bool) -> Option<&'static str> {
    if setting(cx, opt::OBFUSCATE_TEMPLATES.name).is_truthy() {
        Some("<Obfuscated Template>")
    } else if !show_changes {
        Some("<show_changes=False>")
    } else {
        None
    }
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a file with these contents, this owner and this mode. `on_proxy` says where, if the device has files.
    ///
    /// The contents come from `source` (salt:// or a path in the same place, or a list of which the first that exists counts),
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
        on_proxy: Option<OnProxy>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let (disk, name) = match locate(cx, name, on_proxy).await {
            Ok(located) => located,
            Err(error) => return caught(cx, "", Err(error)),
        };
        let (disk, name) = (&*disk, &*name);
        let is_served = |source: &Value| source.to_string().starts_with("salt://");
        let unsupported = if encoding.is_some_and(|name| !matches!(&*name.to_lowercase(), "utf-8" | "utf8")) {
            Some("an 'encoding' other than utf-8")
        } else if source_hash.is_some_and(|hash| hash.is_truthy())
            && source.iter().flat_map(items).any(|source| !is_served(source))
        {
            Some("'source_hash'")
        } else if kwargs.0.get("env").and_then(Value::as_str).is_some()
            && source.iter().flat_map(items).any(is_served)
        {
            Some(
                "'env', which in Salt chooses the source's environment. Give 'saltenv', or a variable under 'context'",
            )
        } else if check_cmd.is_some() && Place::of_commands(cx) != disk.place() {
            Some(match disk.place() {
                Place::Proxy => {
                    "'check_cmd' where commands run on the device, since the file is on the proxy's machine"
                }
                Place::Device => "'check_cmd' for a file on a device whose driver runs no commands",
            })
        } else {
            None
        };
        if let Some(what) = unsupported {
            return Ok(Outcome::failed(format!("proxyhost does not support {what}")).named(name));
        }
        let (template, from_grains) =
            (template.filter(|engine| !matches!(&**engine, "" | "False")), contents_grains.is_some());
        let given = [contents, contents_pillar, contents_grains];
        let contents = match choose(cx, source, given, contents_delimiter, allow_empty) {
            Ok(contents) => contents,
            Err(error) => return Ok(Outcome::failed(error).named(name)),
        };
        if let Contents::Given(text) = &contents
            && from_grains
            && template.is_some()
            && Tags::new(&cx.opts()).are_in(text)
        {
            return Ok(Outcome::failed(templates::refusal("contents_grains", "the grain")).named(name));
        }
        let mut others = kwargs.clean();
        others.retain(|key, _| !key.as_str().is_some_and(|key| NEEDLESS.contains(&key)));
        let mut variables = if template.is_some() { std::mem::take(&mut others) } else { Map::new() };
        variables.extend(defaults.into_iter().chain(context).flatten());

        let backups = match backups(cx, disk.place(), backup) {
            Ok(backups) => backups,
            Err(error) => return Ok(Outcome::failed(error.message).named(name)),
        };
        let folder_mode =
            dir_mode.or(mode.map(Mode::for_folders)).or(umask.map(|umask| Mode(0o777 & !umask.0)));
        let replace = replace && !matches!(contents, Contents::Unmanaged);
        let check =
            check_cmd.map(|command| Check { command, folder: tmp_dir, suffix: tmp_ext.unwrap_or_default() });
        let manage = async {
            let (path, found) = if follow_symlinks {
                disk.resolve(Path::new(name)).await?
            } else {
                (name.into(), disk.look(Path::new(name)).await?)
            };
            let access = Access::new(disk, user, group, mode).await?;
            let target = Target {
                folders: makedirs.then(|| access.with_mode(folder_mode)),
                dry: is_dry(cx),
                veil: veil(cx, show_changes),
                from_source: matches!(contents, Contents::Source(_)),
                disk,
                name,
                path,
                access,
                umask,
                backups,
            };
            if let Some(outcome) = target.early(&found, create, replace).await? {
                return Ok(outcome);
            }
            let recipe = Recipe { contents, template, variables, final_newline: contents_newline };
            target.fill(cx, recipe.make(cx, &target).await?, check).await
        };
        let prefix = if is_dry(cx) { "" } else { "Unable to manage file: " };
        Ok(caught(cx, prefix, manage.await)?.named(name).ignoring(&others))
    }
}
