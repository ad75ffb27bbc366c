//! The state `file.recurse`, which is made of `file.directory`, `file.managed` and `file.symlink`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_core::location::{Location, confined};
use proxyhost_macros::module;
use proxyhost_matcher::{Search, glob};
use proxyhost_types::{Code, Error, Kind, Kwargs, Map, Result, Value, map};

use super::access::{Access, Mode};
use super::disk::Disk;
use super::{locate, relative, through};
use crate::compile::{Chunk, targets};
use crate::is_unsupported;
use crate::outcome::{Outcome, caught, is_dry, saltenv};
use crate::place::OnProxy;

pub use states::functions;

/// The keyword that [`note_required_paths`] adds.
const REQUIRED: &str = "__required_paths__";

/// Gives each `file.recurse` with `clean` the paths of the `file` states that it requires.
pub fn note_required_paths(cx: &Context, chunks: &mut [Chunk]) {
    // A site's own state of that name knows no such keyword.
    if !cx.functions().is_builtin(&Kind::State, "file.recurse") {
        return;
    }
    for at in 0..chunks.len() {
        if let Some(paths) = required_paths(&chunks[at], chunks) {
            chunks[at].low.insert(REQUIRED, paths);
        }
    }
}

fn required_paths(chunk: &Chunk, all: &[Chunk]) -> Option<Value> {
    if chunk.state != "file" || chunk.fun != "recurse" || !chunk.low.get("clean")?.is_truthy() {
        return None;
    }
    let entries = chunk.entries("require")?.iter().flat_map(|span| span.items());
    let named: Vec<_> = entries.flat_map(targets).map(|(kind, name)| (kind, name.to_string())).collect();
    let is_required = |other: &&Chunk| {
        let fits = |name: &String| [&other.id, &other.name].iter().any(|it| *it == name || glob(name, it));
        other.state == "file"
            && named.iter().any(|(kind, name)| matches!(&**kind, "file" | "id") && fits(name))
    };
    Some(all.iter().filter(is_required).map(|other| &other.name).collect())
}

/// `include_pat` or `exclude_pat`: globs, or regular expressions after `E@`.
struct Patterns {
    globs: Vec<String>,
    regexes: Vec<Search>,
}

impl Patterns {
    /// `None` if there are none.
    fn new(given: Option<Vec<String>>) -> Result<Option<Self>> {
        let mut patterns = Self { globs: Vec::new(), regexes: Vec::new() };
        for pattern in given.into_iter().flatten().filter(|pattern| !pattern.is_empty()) {
            match pattern.strip_prefix("E@") {
                Some(regex) => patterns.regexes.push(Search::new(regex)?),
                None => patterns.globs.push(pattern),
            }
        }
        Ok(Some(patterns).filter(|it| !it.globs.is_empty() || !it.regexes.is_empty()))
    }

    fn have(&self, path: &str) -> Result<bool> {
        for regex in &self.regexes {
            if regex.engine().is_match(path).map_err(proxyhost_parse::regex::gave_up)? {
                return Ok(true);
            }
        }
        Ok(self.globs.iter().any(|pattern| glob(pattern, path)))
    }
}

/// Which of the source's paths count.
struct Selection {
    include: Option<Patterns>,
    exclude: Option<Patterns>,
    max_depth: Option<usize>,
    with_empty_folders: bool,
    with_links: bool,
}

impl Selection {
    fn excludes(&self, path: &str) -> Result<bool> {
        self.exclude.as_ref().map_or(Ok(false), |patterns| patterns.have(path))
    }

    /// The part of a listed path beneath `folder`, if the path counts.
    fn admit<'a>(&self, folder: &str, listed: &'a str) -> Result<Option<&'a str>> {
        let Some(path) = listed.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')) else {
            return Ok(None);
        };
        if confined(path).as_deref() != Some(path) {
            return Err(Error::execution(format!(
                "the file server lists {listed:?}, which is not a plain relative path"
            )));
        }
        let counts = self.max_depth.is_none_or(|most| path.matches('/').count() <= most)
            && self.include.as_ref().map_or(Ok(true), |patterns| patterns.have(path))?
            && !self.excludes(path)?;
        Ok(counts.then_some(path))
    }
}

/// What a folder of the file server holds, by paths beneath it.
#[derive(Default)]
struct Listing {
    saltenv: String,
    folder: String,
    files: BTreeSet<String>,
    /// The source's own folder is the empty text.
    folders: BTreeSet<String>,
    links: BTreeMap<String, String>,
}

impl Listing {
    /// Of the first source that exists.
    async fn fetch(cx: &Context, sources: &[String], selection: &Selection) -> Result<Self> {
        if let Some(url) = sources.iter().find(|url| !url.trim_end_matches('/').starts_with("salt://")) {
            return Err(Error::execution(format!(
                "Invalid source '{}' (must be a salt:// URI)",
                url.trim_end_matches('/')
            )));
        }
        for url in sources {
            let Location::Served { saltenv, path } = cx.files().locate(url, Some(saltenv(cx).into()))? else {
                continue;
            };
            let folders = cx.upstream().folder_list(cx.id(), &saltenv, &path).await?;
            if folders.contains(&path) {
                return Self { saltenv, folder: path, ..Self::default() }.fill(cx, folders, selection).await;
            }
        }
        Err(Error::execution("Recurse failed: none of the specified sources were found"))
    }

    async fn fill(mut self, cx: &Context, folders: Vec<String>, selection: &Selection) -> Result<Self> {
        let (server, folder) = (cx.upstream(), &self.folder);
        if selection.with_links {
            for (listed, target) in
                server.symlink_list(cx.id(), &self.saltenv, folder).await?.into_map().unwrap_or_default()
            {
                let listed = listed.to_string();
                self.links.extend(
                    selection.admit(folder, &listed)?.map(|path| (path.to_owned(), target.to_string())),
                );
            }
        }
        // Nothing is written through a link.
        let is_linked = |path: &&str| {
            Path::new(path).ancestors().any(|it| self.links.contains_key(&*it.to_string_lossy()))
        };
        for listed in server.file_list(cx.id(), &self.saltenv, folder).await? {
            if let Some(path) = selection.admit(folder, &listed)?.filter(|path| !is_linked(path)) {
                self.folders.insert(path.rsplit_once('/').map_or("", |(above, _)| above).to_owned());
                self.files.insert(path.to_owned());
            }
        }
        for listed in folders.iter().filter(|_| selection.with_empty_folders) {
            self.folders
                .extend(selection.admit(folder, listed)?.filter(|path| !is_linked(path)).map(str::to_owned));
        }
        Ok(self)
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.iter().chain(&self.folders).chain(self.links.keys())
    }
}

/// The copy, and the outcome of the states that have worked on it so far.
struct Tree<'a> {
    cx: &'a Context,
    disk: &'a dyn Disk,
    root: &'a Path,
    /// Whether a file may give way to a folder, and the other way round.
    cleans: bool,
    result: Option<bool>,
    comments: Vec<String>,
    changes: Map,
    extra: Map,
}

impl Tree<'_> {
    fn name_of(&self, path: &str) -> String {
        self.root.join(path).components().as_path().display().to_string()
    }

    fn note(&mut self, name: &str, outcome: Outcome) {
        if outcome.result == Some(false) || self.result == Some(true) {
            self.result = outcome.result;
        }
        if outcome.result != Some(true) && !outcome.comment.is_empty() {
            self.comments.push(format!("#### {name} ####\n{}", outcome.comment));
        }
        if !outcome.changes.is_empty() {
            self.changes.insert(name, outcome.changes);
        }
        self.extra.extend(outcome.extra);
    }

    /// A fault at one path fails the state, which still reports what it has done at the others.
    fn note_fault(&mut self, name: &str, error: Error) -> Result<()> {
        if !matches!(error.code, Code::Execution | Code::Invocation) {
            return Err(error);
        }
        self.note(name, Outcome::failed(self.cx.scrub(&error.message)));
        Ok(())
    }

    async fn apply(&mut self, state: &str, path: &str, keywords: Map) -> Result<()> {
        let name = self.name_of(path);
        match self.outcome_at(state, &name, keywords).await {
            Ok(outcome) => self.note(&name, outcome),
            Err(error) => self.note_fault(&name, error)?,
        }
        Ok(())
    }

    async fn outcome_at(&self, state: &str, name: &str, mut keywords: Map) -> Result<Outcome> {
        if self.cleans && state != "file.symlink" {
            let (found, wants_folder) = (self.disk.look(Path::new(name)).await?, state == "file.directory");
            let may_replace = keywords.get("replace").is_none_or(Value::is_truthy);
            if found.followed.is_some() && found.is_dir() != wants_folder && may_replace {
                if is_dry(self.cx) {
                    let what = if wants_folder {
                        format!("{name} with a directory")
                    } else {
                        format!("directory {name} with a file")
                    };
                    return Ok(Outcome::pending(format!("Replacing {what}")));
                }
                self.disk.remove(Path::new(name)).await?;
            }
        }
        keywords.insert("makedirs", true);
        through(self.cx, self.disk, state, name, keywords).await
    }

    /// Removes what is not the source's. `spared` are further paths to keep, with all beneath them.
    async fn clean(&mut self, listing: &Listing, spared: &[PathBuf], selection: &Selection) -> Result<()> {
        if !self.disk.look(self.root).await?.is_dir() {
            return Ok(());
        }
        let (mut pending, mut all) = (vec![PathBuf::new()], BTreeSet::new());
        let mut kept: Vec<_> = listing.paths().map(PathBuf::from).collect();
        while let Some(folder) = pending.pop() {
            for (name, found) in self.disk.list(&self.root.join(&folder)).await? {
                let path = folder.join(&name);
                let is_spared = spared
                    .iter()
                    .any(|it| it.starts_with(self.root) && self.root.join(&path).starts_with(it));
                // Another device may be writing its own file here.
                let is_draft = name.as_encoded_bytes().starts_with(b".proxyhost-");
                if is_spared || is_draft || selection.excludes(&path.to_string_lossy())? {
                    kept.push(path.clone());
                }
                if found.is_dir() && !is_spared && !is_draft {
                    pending.push(path.clone());
                }
                all.insert(path);
            }
        }
        for path in kept.iter().flat_map(|path| path.ancestors()) {
            all.remove(path);
        }
        let mut removed = Vec::new();
        for path in &all {
            let full = self.root.join(path);
            let name = full.display().to_string();
            // What a stray folder held has gone with it, and Salt does not list that.
            let outcome = if is_dry(self.cx) { Ok(true) } else { self.disk.remove(&full).await };
            match outcome {
                Ok(true) => removed.push(name),
                Ok(false) => {}
                Err(error) => self.note_fault(&name, error)?,
            }
        }
        match removed[..] {
            [] => {}
            _ if is_dry(self.cx) => self.note("removed", Outcome::pending(removed.join("\n"))),
            _ => _ = self.changes.insert("removed", removed),
        }
        Ok(())
    }

    fn outcome(self, name: &str) -> Outcome {
        let comment = if self.changes.is_empty() && self.result == Some(true) {
            format!("The directory {name} is in the correct state")
        } else if self.comments.is_empty() {
            format!("Recursively updated {name}")
        } else {
            self.comments.join("\n\n").trim_end().to_owned()
        };
        Outcome { result: self.result, comment, changes: self.changes, extra: self.extra }
    }
}

/// Refuses the further arguments that `file.managed` could not honour for each file.
fn check_passed_on(keywords: &Map) -> Result<()> {
    if keywords.contains("mode") {
        return Err(Error::execution(
            "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.",
        ));
    }
    match keywords
        .iter()
        .find(|(key, value)| value.is_truthy() && is_unsupported("file.managed", &key.to_string()))
    {
        Some((key, _)) => {
            Err(Error::execution(format!("proxyhost does not support '{key}' in state 'file.recurse'")))
        }
        None => Ok(()),
    }
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a copy of a salt:// folder. `clean` removes all else, but for `exclude_pat` and required `file` states.
    ///
    /// `include_pat` and `exclude_pat` are globs, or regular expressions after `E@`. `file_mode` may be `keep`.
    /// Other arguments go to `file.managed`.
    pub async fn recurse(
        cx: &Context,
        name: &str,
        source: Vec<String>,
        #[default(false)] clean: bool,
        user: Option<Value>,
        group: Option<Value>,
        dir_mode: Option<Mode>,
        file_mode: Option<Value>,
        sym_mode: Option<Mode>,
        template: Option<Value>,
        context: Option<Map>,
        #[default(true)] replace: bool,
        defaults: Option<Map>,
        #[default(false)] include_empty: bool,
        backup: Option<Value>,
        include_pat: Option<Vec<String>>,
        exclude_pat: Option<Vec<String>>,
        maxdepth: Option<usize>,
        #[default(false)] keep_symlinks: bool,
        #[default(false)] force_symlinks: bool,
        on_proxy: Option<OnProxy>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        let (disk, root) = (&*disk, Path::new(&name));
        let required: Vec<String> = kwargs.0.read(REQUIRED)?.unwrap_or_default();
        let work = async {
            let mut for_files = kwargs.clean();
            check_passed_on(&for_files)?;
            // Salt drops it here, so it chooses no environment.
            for_files.remove("env");
            let access = Access::new(disk, user.clone(), group.clone(), dir_mode).await?;
            if let Some(refusal) =
                relative(&name).or(access.unknown().filter(|_| !is_dry(cx)).map(Outcome::failed))
            {
                return Ok(refusal);
            }
            let selection = Selection {
                include: Patterns::new(include_pat)?,
                exclude: Patterns::new(exclude_pat)?,
                max_depth: maxdepth,
                with_empty_folders: include_empty,
                with_links: keep_symlinks,
            };
            let listing = Listing::fetch(cx, &source, &selection).await?;
            match disk.followed(root).await? {
                Some(found) if !found.is_dir() => {
                    return Ok(Outcome::failed(format!("The path {name} exists and is not a directory")));
                }
                Some(_) if clean && disk.is_root(root).await? => {
                    return Ok(Outcome::failed("Refusing to clean \"/\""));
                }
                None if !is_dry(cx) => access.make_folders(disk, root).await?,
                _ => {}
            }

            let mut tree = Tree {
                cx,
                disk,
                root,
                cleans: clean,
                result: Some(true),
                comments: Vec::new(),
                changes: Map::new(),
                extra: Map::new(),
            };
            let owners = map! { "user" => user, "group" => group };
            let with_owners = |more: Map| owners.clone().into_iter().chain(more).collect::<Map>();
            for (path, target) in &listing.links {
                let keywords = map! { "target" => target, "force" => force_symlinks, "mode" => sym_mode };
                tree.apply("file.symlink", path, with_owners(keywords)).await?;
            }
            for path in &listing.folders {
                tree.apply("file.directory", path, with_owners(map! { "dir_mode" => dir_mode })).await?;
            }
            let keeps_mode =
                file_mode.as_ref().is_some_and(|mode| mode.to_string().eq_ignore_ascii_case("keep"));
            for_files.extend(with_owners(map! {
                "mode" => file_mode, "dir_mode" => dir_mode, "template" => template, "context" => context,
                "defaults" => defaults, "replace" => replace, "backup" => backup,
            }));
            for path in &listing.files {
                let (served, mut keywords) = (format!("{}/{path}", listing.folder), for_files.clone());
                if keeps_mode {
                    let bits = cx.upstream().file_mode(cx.id(), &listing.saltenv, &served).await?;
                    keywords.insert("mode", bits.map(|bits| Mode(bits & 0o7777)));
                }
                keywords.insert("source", format!("salt://{served}?saltenv={}", listing.saltenv));
                tree.apply("file.managed", path, keywords).await?;
            }
            if clean {
                let mut spared = Vec::new();
                for path in required {
                    spared.push(disk.expand(&path).await?.into());
                }
                if let Err(error) = tree.clean(&listing, &spared, &selection).await {
                    tree.note_fault(&name, error)?;
                }
            }
            Ok(tree.outcome(&name))
        };
        Ok(caught(cx, "", work.await)?.named(&name))
    }
}
