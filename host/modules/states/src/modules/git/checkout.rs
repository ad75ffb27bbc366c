//! The work of `git.latest`: cloning a repository, or bringing a clone up to date.

use std::path::Path;

use proxyhost_builtins::git::Git;
use proxyhost_core::store::on_file;
use proxyhost_types::{Error, Map, Result, map};

use crate::outcome::Outcome;

pub struct Checkout<'a> {
    pub git: Git,
    pub url: &'a str,
    pub target: &'a str,
    pub rev: &'a str,
    pub branch: Option<&'a str>,
    pub remote: &'a str,
    pub depth: Option<u32>,
    pub force_checkout: bool,
    pub force_fetch: bool,
    pub force_reset: bool,
    /// Whether `force_reset` holds only when the remote repository has moved on.
    pub spares_current: bool,
    pub submodules: bool,
    pub is_dry: bool,
}

/// What `rev` is in the remote repository.
struct Wanted {
    /// Its commit, or the start of its hash.
    hash: String,
    /// The branch to track, if it is one.
    upstream: Option<String>,
    /// What comments call it.
    label: String,
}

enum Folder {
    Repository,
    EmptyOrMissing,
    Occupied,
}

fn look_at(target: &Path) -> std::io::Result<Folder> {
    if target.join(".git").exists() {
        Ok(Folder::Repository)
    } else if target.exists() && target.read_dir()?.next().is_some() {
        Ok(Folder::Occupied)
    } else {
        Ok(Folder::EmptyOrMissing)
    }
}

fn sentences(steps: &[String]) -> String {
    steps.join(". ") + if steps.len() > 1 { "." } else { "" }
}

impl Checkout<'_> {
    pub async fn converge(&self) -> Result<Outcome> {
        let Self { url, target, .. } = self;
        let wanted = self.wanted().await?;
        match on_file(target.into(), look_at).await? {
            Folder::Repository => match wanted {
                Some(wanted) => self.update(&wanted).await,
                None => Ok(Outcome::ok(format!("Repository {target} is up-to-date"))),
            },
            Folder::Occupied => Ok(Outcome::failed(format!(
                "Target '{target}' exists, is non-empty and is not a git repository"
            ))),
            Folder::EmptyOrMissing if self.is_dry => {
                let changes = map! { "new" => format!("{url} => {target}") };
                Ok(Outcome::pending(format!("Repository {url} would be cloned to {target}"))
                    .changing(changes))
            }
            Folder::EmptyOrMissing => self.make_clone(wanted).await,
        }
    }

    /// `None` if the remote repository is empty.
    async fn wanted(&self) -> Result<Option<Wanted>> {
        let listing = self.git.run(&["ls-remote", "--", self.url]).await;
        let listing = listing.map_err(|error| error.context("Failed to check remote refs"))?;
        let find = |name: String| {
            let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
            refs.find(|(_, found)| *found == name).map(|(hash, _)| hash.to_owned())
        };
        let described = |hash: String, name: &str, upstream| {
            Some(Wanted { label: format!("{name} ({hash:.7})"), hash, upstream })
        };
        let rev = self.rev;
        if rev == "HEAD" {
            return Ok(find(rev.into()).and_then(|hash| described(hash, "remote HEAD", None)));
        }
        if let Some(hash) = find(format!("refs/heads/{rev}")) {
            let upstream = format!("{}/{rev}", self.remote);
            return Ok(described(hash, &upstream, Some(upstream.clone())));
        }
        if let Some(hash) = find(format!("refs/tags/{rev}^{{}}")).or_else(|| find(format!("refs/tags/{rev}")))
        {
            return Ok(described(hash, rev, None));
        }
        if rev.is_empty() || !rev.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Error::execution(format!(
                "No revision matching '{rev}' exists in the remote repository"
            )));
        }
        Ok(Some(Wanted { hash: rev.to_lowercase(), upstream: None, label: format!("{rev:.7}") }))
    }

    async fn make_clone(&self, wanted: Option<Wanted>) -> Result<Outcome> {
        let Self { url, target, .. } = *self;
        let depth = self.depth.map(|depth| format!("--depth={depth}"));
        let mut command = vec!["clone", "--origin", self.remote];
        if let Some(depth) = &depth {
            // A later run may ask for another branch.
            command.extend([depth, "--no-single-branch"]);
        }
        if depth.is_some() && self.rev != "HEAD" {
            command.extend(["--branch", self.rev]);
        }
        command.extend(["--", url, target]);
        self.git.run(&command).await.map_err(|error| error.context("Clone failed"))?;
        let mut steps = vec![format!("{url} cloned to {target}")];
        let mut changes = map! { "new" => format!("{url} => {target}") };
        if let Some(wanted) = wanted {
            let git = self.git.within(target);
            if let Some(branch) = self.branch
                && commit_of(&git, &format!("refs/heads/{branch}")).await?.is_none()
            {
                git.run(&["checkout", "-b", branch, wanted.upstream.as_ref().unwrap_or(&wanted.hash)])
                    .await?;
                steps.push(format!(
                    "Branch '{branch}' checked out, with {} as a starting point",
                    wanted.label
                ));
            }
            if !is_at(commit_of(&git, "HEAD").await?.as_deref(), &wanted) {
                git.run(&["reset", "--hard", &wanted.hash]).await?;
                steps.push(format!("Repository was reset to {}", wanted.label));
            }
            self.finish(&git, &wanted, &mut steps).await?;
            changes.insert("revision", map! { "old" => (), "new" => commit_of(&git, "HEAD").await? });
        }
        Ok(Outcome::ok(sentences(&steps)).changing(changes))
    }

    async fn update(&self, wanted: &Wanted) -> Result<Outcome> {
        let Self { url, target, remote, .. } = *self;
        let git = self.git.within(target);
        let old = commit_of(&git, "HEAD").await?;
        let current = git.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await?;
        let new_branch = self.branch.filter(|branch| current.as_deref() != Some(branch));
        let is_dirty = old.is_some() && git.ask(&["diff", "--quiet", "HEAD"]).await?.is_none();
        let old_url = git.ask(&["config", "--get", &format!("remote.{remote}.url")]).await?;
        let is_current =
            is_at(old.as_deref(), wanted) && new_branch.is_none() && old_url.as_deref() == Some(url);
        if is_current && (!is_dirty || !self.force_reset || self.spares_current) {
            let caveat =
                ", but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes.";
            return Ok(Outcome::ok(format!(
                "Repository {target} is up-to-date{}",
                if is_dirty { caveat } else { "" }
            )));
        }
        if is_dirty && !self.force_reset && !(new_branch.is_some() && self.force_checkout) {
            return Ok(self.not_forced(wanted, "there are uncommitted changes"));
        }
        if self.is_dry {
            let comment = format!("Repository would be updated to {}", wanted.label);
            let changes = map! { "revision" => map! { "old" => old, "new" => &wanted.hash } };
            return Ok(Outcome::pending(comment).changing(changes));
        }

        let (mut steps, mut changes) = (Vec::new(), Map::new());
        if old_url.as_deref() != Some(url) {
            git.run(&["remote", if old_url.is_some() { "set-url" } else { "add" }, "--", remote, url])
                .await?;
            steps.push(format!("Remote '{remote}' set to {url}"));
            changes.insert("new", format!("{url} => {remote}"));
        }
        let force = if self.force_fetch { "--force" } else { "--no-force" };
        if !git.run_merged(&["fetch", "--tags", force, remote]).await?.is_empty() {
            steps.push(format!("{url} was fetched, resulting in updated refs"));
        }
        // What the branch holds is judged before anything is checked out, so that a refusal changes nothing.
        let base = match new_branch {
            Some(branch) => commit_of(&git, &format!("refs/heads/{branch}")).await?,
            None => old.clone(),
        };
        let is_forward = match &base {
            Some(base) => git.ask(&["merge-base", "--is-ancestor", base, &wanted.hash]).await?.is_some(),
            None => true,
        };
        if !is_forward && !self.force_reset {
            return Ok(self.not_forced(wanted, "this is not a fast-forward merge").changing(changes));
        }
        if let Some(branch) = new_branch {
            let mut command = vec!["checkout", if is_dirty { "--force" } else { "--quiet" }];
            command.extend(if base.is_some() {
                vec![branch, "--"]
            } else {
                vec!["-b", branch, &wanted.hash]
            });
            git.run(&command).await?;
            steps.push(format!("'{branch}' was checked out"));
            changes.insert("local branch", map! { "old" => current, "new" => branch });
        }
        if !is_forward || (is_dirty && self.force_reset) {
            git.run(&["reset", "--hard", &wanted.hash]).await?;
            steps.push(format!("Repository was hard-reset to {}", wanted.label));
            changes.insert("forced update", true);
        } else if !is_at(commit_of(&git, "HEAD").await?.as_deref(), wanted) {
            git.run(&["merge", "--ff-only", &wanted.hash]).await?;
            steps.push(format!("Repository was fast-forwarded to {}", wanted.label));
        }
        self.finish(&git, wanted, &mut steps).await?;
        let new = commit_of(&git, "HEAD").await?;
        if new != old {
            changes.insert("revision", map! { "old" => old, "new" => new });
        }
        Ok(Outcome::ok(sentences(&steps)).changing(changes))
    }

    fn not_forced(&self, wanted: &Wanted, obstacle: &str) -> Outcome {
        Outcome::failed(format!(
            "Repository would be updated to {:.7}, but {obstacle}. Set 'force_reset' to True to force this update.",
            wanted.hash
        ))
    }

    /// Has the branch track `rev`, and updates the submodules.
    async fn finish(&self, git: &Git, wanted: &Wanted, steps: &mut Vec<String>) -> Result<()> {
        if let Some(upstream) = &wanted.upstream
            && let Some(branch) = git.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?
        {
            let tracked = git.run(&["for-each-ref", "--format=%(upstream:short)", &branch]).await?;
            if tracked != *upstream {
                git.run(&["branch", "--set-upstream-to", upstream]).await?;
                let action = if tracked.is_empty() { "set" } else { "updated" };
                steps.push(format!("Tracking branch was {action} to {upstream}"));
            }
        }
        if self.submodules {
            git.run(&["submodule", "update", "--init", "--recursive"]).await?;
        }
        Ok(())
    }
}

async fn commit_of(git: &Git, name: &str) -> Result<Option<String>> {
    git.ask(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).await
}

fn is_at(commit: Option<&str>, wanted: &Wanted) -> bool {
    commit.is_some_and(|commit| commit.starts_with(&wanted.hash))
}
