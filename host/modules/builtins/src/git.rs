//! The everyday part of Salt's `git` module, with which sites keep their configs in a repository.

mod run;

pub use module::functions;
use proxyhost_types::{Error, Result, Value};
pub use run::{Git, plain};

/// Runs a command that has the user's `opts` between its own words.
async fn with_opts(git: &Git, before: &[&str], opts: &Value, after: &[&str]) -> Result<String> {
    let opts = run::words(opts)?;
    let opts: Vec<&str> = opts.iter().map(String::as_str).collect();
    let command = [before, &opts, after].concat();
    if command[0] == "checkout" { git.run_merged(&command).await } else { git.run(&command).await }
}

/// The option of `git config` that says which file is meant.
fn scope(cwd: Option<&str>, is_global: bool) -> Result<&'static str> {
    match (is_global, cwd) {
        (true, _) => Ok("--global"),
        (false, Some(_)) => Ok("--local"),
        (false, None) => Err(Error::invocation("'cwd' argument required unless global=True")),
    }
}

/// The values that `value` or `multivar` asks for.
pub fn config_values(value: Option<String>, multivar: Option<Value>) -> Result<Vec<String>> {
    match (value, multivar) {
        (Some(value), None) => Ok(vec![value]),
        (None, Some(Value::List(values))) => Ok(values.iter().map(Value::to_string).collect()),
        (None, Some(text)) => Ok(text.to_string().split(',').map(Into::into).collect()),
        (Some(_), Some(_)) => Err(Error::invocation("Only one of 'value' and 'multivar' is permitted")),
        (None, None) => Err(Error::invocation("One of 'value' and 'multivar' is required")),
    }
}

#[proxyhost_macros::module(name = "git")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::Map;

    use super::*;

    /// Add a file or a folder to the index of the repository `cwd`, on the proxy's machine.
    ///
    /// ```text
    /// salt sw1 git.add /srv/configs sw1.cfg
    /// ```
    pub async fn add(
        cx: &Context,
        cwd: &str,
        filename: &str,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
    ) -> Result<String> {
        let git = Git::new(cx, Some(cwd), user, &git_opts)?;
        with_opts(&git, &["add", "--verbose"], &opts, &["--", filename]).await
    }

    /// Check out `rev`, or the new branch that `opts` names.
    pub async fn checkout(
        cx: &Context,
        cwd: &str,
        rev: Option<String>,
        #[default(false)] force: bool,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
    ) -> Result<String> {
        if rev.is_none() && !run::words(&opts)?.iter().any(|word| word == "-b" || word == "-B") {
            return Err(Error::invocation("'rev' argument is required unless -b or -B in opts"));
        }
        let command: &[&str] = if force { &["checkout", "--force"] } else { &["checkout"] };
        let rev = rev.as_deref().map(plain).transpose()?;
        with_opts(&Git::new(cx, Some(cwd), user, &git_opts)?, command, &opts, rev.as_slice()).await
    }

    /// Clone `url` into the folder `cwd`, or into `name` inside it. `identity` is a list of SSH key files.
    pub async fn clone(
        cx: &Context,
        cwd: &str,
        url: &str,
        name: Option<String>,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
        identity: Option<Vec<String>>,
        https_user: Option<String>,
        https_pass: Option<String>,
    ) -> Result<bool> {
        let target = std::path::Path::new(cwd).join(name.unwrap_or_default());
        if !target.is_absolute() {
            return Err(Error::invocation(format!("'{cwd}' is not an absolute path")));
        }
        let mut git = Git::new(cx, None, user, &git_opts)?.identity(&identity.unwrap_or_default())?;
        let url = git.login(url, https_user, https_pass)?;
        with_opts(&git, &["clone"], &opts, &["--", &url, &target.to_string_lossy()]).await.map(|_| true)
    }

    /// Commit the index, or only `filename`.
    pub async fn commit(
        cx: &Context,
        cwd: &str,
        message: &str,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
        filename: Option<String>,
    ) -> Result<String> {
        let git = Git::new(cx, Some(cwd), user, &git_opts)?;
        let files: Vec<&str> = filename.iter().flat_map(|file| ["--", file]).collect();
        with_opts(&git, &["commit", "-m", message], &opts, &files).await
    }

    /// The value of a key in git's config, or with `all` the list of its values. None if it is not set.
    pub async fn config_get(
        cx: &Context,
        key: &str,
        cwd: Option<String>,
        user: Option<String>,
        #[default(false)] all: bool,
        #[default(false)] global: bool,
    ) -> Result<Value> {
        let git = Git::new(cx, cwd.as_deref(), user, &Value::Nil)?;
        let command = ["config", scope(cwd.as_deref(), global)?, "--get-all", plain(key)?];
        let Some(values) = git.ask(&command).await? else { return Ok(Value::Nil) };
        Ok(if all { values.lines().collect() } else { values.lines().last().unwrap_or_default().into() })
    }

    /// Set a key in git's config to `value`, or to each of `multivar`. It returns the key's values.
    pub async fn config_set(
        cx: &Context,
        key: &str,
        value: Option<String>,
        multivar: Option<Value>,
        cwd: Option<String>,
        user: Option<String>,
        #[default(false)] add: bool,
        #[default(false)] global: bool,
    ) -> Result<Value> {
        let git = Git::new(cx, cwd.as_deref(), user.clone(), &Value::Nil)?;
        let scope = scope(cwd.as_deref(), global)?;
        for (index, value) in config_values(value, multivar)?.iter().enumerate() {
            let action = if add || index > 0 { "--add" } else { "--replace-all" };
            git.run(&["config", scope, action, plain(key)?, value]).await?;
        }
        config_get(cx, key, cwd, user, true, global).await
    }

    /// The name of the branch that is checked out.
    pub async fn current_branch(cx: &Context, cwd: &str, user: Option<String>) -> Result<String> {
        Git::new(cx, Some(cwd), user, &Value::Nil)?.run(&["rev-parse", "--abbrev-ref", "HEAD"]).await
    }

    /// The diff of the work tree, or of one or two revisions.
    pub async fn diff(
        cx: &Context,
        cwd: &str,
        item1: Option<String>,
        item2: Option<String>,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
        #[default(false)] cached: bool,
        paths: Option<Value>,
    ) -> Result<String> {
        let command: &[&str] = if cached { &["diff", "--cached"] } else { &["diff"] };
        let mut items = item1.iter().chain(&item2).map(|item| plain(item)).collect::<Result<Vec<_>>>()?;
        let paths = proxyhost_command::items(paths.as_ref())?;
        items.push("--");
        items.extend(paths.iter().map(String::as_str));
        with_opts(&Git::new(cx, Some(cwd), user, &git_opts)?, command, &opts, &items).await
    }

    /// Make a repository in the folder `cwd`.
    pub async fn init(
        cx: &Context,
        cwd: &str,
        #[default(false)] bare: bool,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
    ) -> Result<String> {
        let command: &[&str] = if bare { &["init", "--bare"] } else { &["init"] };
        with_opts(&Git::new(cx, None, user, &git_opts)?, command, &opts, &["--", cwd]).await
    }

    /// Pull the current branch.
    pub async fn pull(
        cx: &Context,
        cwd: &str,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
        identity: Option<Vec<String>>,
        https_user: Option<String>,
        https_pass: Option<String>,
    ) -> Result<String> {
        let mut git = Git::new(cx, Some(cwd), user, &git_opts)?.identity(&identity.unwrap_or_default())?;
        git.login_to("origin", https_user, https_pass).await?;
        with_opts(&git, &["pull"], &opts, &[]).await
    }

    /// Push the current branch, or `ref` to `remote`.
    pub async fn push(
        cx: &Context,
        cwd: &str,
        remote: Option<String>,
        r#ref: Option<String>,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
        identity: Option<Vec<String>>,
        https_user: Option<String>,
        https_pass: Option<String>,
    ) -> Result<String> {
        let mut git = Git::new(cx, Some(cwd), user, &git_opts)?.identity(&identity.unwrap_or_default())?;
        let server = git.login(remote.as_deref().unwrap_or("origin"), None, None)?;
        git.login_to(&server, https_user, https_pass).await?;
        let mut names = Vec::new();
        if remote.is_some() || r#ref.is_some() {
            names.push(plain(&server)?);
        }
        names.extend(r#ref.as_deref().map(plain).transpose()?);
        with_opts(&git, &["push"], &opts, &names).await
    }

    /// The hash of a revision.
    pub async fn revision(
        cx: &Context,
        cwd: &str,
        #[default("HEAD")] rev: &str,
        #[default(false)] short: bool,
        user: Option<String>,
    ) -> Result<String> {
        let form = if short { "--short" } else { "--verify" };
        Git::new(cx, Some(cwd), user, &Value::Nil)?.run(&["rev-parse", form, plain(rev)?]).await
    }

    /// Remove a file from the work tree and the index.
    pub async fn rm(
        cx: &Context,
        cwd: &str,
        filename: &str,
        #[default("")] opts: Value,
        #[default("")] git_opts: Value,
        user: Option<String>,
    ) -> Result<String> {
        with_opts(&Git::new(cx, Some(cwd), user, &git_opts)?, &["rm"], &opts, &["--", filename]).await
    }

    /// The files that have changed, under `modified`, `new`, `deleted` and `untracked`.
    pub async fn status(cx: &Context, cwd: &str, user: Option<String>) -> Result<Map> {
        let git = Git::new(cx, Some(cwd), user, &Value::Nil)?;
        let listing = git.run(&["status", "-z", "--porcelain", "--no-renames"]).await?;
        let mut changes = Map::new();
        for (code, file) in listing.split('\0').filter_map(|entry| entry.trim_start().split_once(' ')) {
            let change = match code {
                "M" => "modified",
                "A" => "new",
                "D" => "deleted",
                "??" => "untracked",
                other => other,
            };
            match changes.slot(change) {
                Value::List(files) => files.push(file.trim_start().into()),
                empty => *empty = Value::List(vec![file.trim_start().into()]),
            }
        }
        Ok(changes)
    }
}
