//! States for git repositories on the proxy's machine.

mod checkout;

use proxyhost_builtins::git::{Git, config_values, plain};
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{FromValue, Map, Result, Value, map};

use self::checkout::Checkout;
use crate::outcome::{Outcome, call, caught, is_dry};

pub use states::functions;

#[module(name = "git")]
mod states {
    use super::*;

    /// Keep the folder `target` a clone of the repository `name`, at the branch, tag or commit `rev`.
    ///
    /// Without `force_reset`, it discards neither commits nor changes that are only in the clone.
    pub async fn latest(
        cx: &Context,
        name: &str,
        target: &str,
        #[default("HEAD")] rev: &str,
        branch: Option<String>,
        user: Option<String>,
        #[default(false)] force_checkout: bool,
        #[default(false)] force_fetch: bool,
        #[default(false)] force_reset: Value,
        #[default(false)] submodules: bool,
        #[default("origin")] remote: &str,
        depth: Option<u32>,
        identity: Option<Vec<String>>,
        https_user: Option<String>,
        https_pass: Option<String>,
    ) -> Result<Outcome> {
        if !std::path::Path::new(target).is_absolute() {
            return Ok(Outcome::failed(format!("target '{target}' is not an absolute path")));
        }
        let spares_current = force_reset.as_str() == Some("remote-changes");
        let force_reset =
            spares_current || bool::from_value(force_reset).map_err(|it| it.context("force_reset"))?;
        let mut git = Git::new(cx, None, user, &Value::Nil)?.identity(&identity.unwrap_or_default())?;
        let url = git.login(name, https_user, https_pass)?;
        let checkout = Checkout {
            git,
            url: &url,
            target,
            rev: plain(rev)?,
            branch: branch.as_deref().map(plain).transpose()?,
            remote: plain(remote)?,
            depth,
            force_checkout,
            force_fetch,
            force_reset,
            spares_current,
            submodules,
            is_dry: is_dry(cx),
        };
        Ok(caught(cx, "", checkout.converge().await)?.named(&url))
    }

    /// Set the key `name` in the config of the repository `repo`, or with `global` in the user's.
    pub async fn config_set(
        cx: &Context,
        name: &str,
        value: Option<String>,
        multivar: Option<Value>,
        repo: Option<String>,
        user: Option<String>,
        #[default(false)] global: bool,
    ) -> Result<Outcome> {
        if !global && repo.is_none() {
            return Ok(Outcome::failed("Non-global config options require the 'repo' argument to be set"));
        }
        let is_single = value.is_some();
        let values = config_values(value, multivar)?;
        let wanted = Value::from(values.clone());
        let shown = if is_single { format!("'{}'", values.concat()) } else { wanted.to_string() };
        let key = format!("{}'{name}'", if global { "Global key " } else { "" });
        let place = map! { "cwd" => repo, "user" => user, "global" => global };
        let with = |key: &str, value: Value| -> Map {
            place.clone().into_iter().chain([(key.into(), value)]).collect()
        };
        let old = match call(cx, "git.config_get", name, with("all", true.into())).await {
            // In a dry run, the state that would clone the repository has not done so.
            Err(_) if is_dry(cx) => Value::Nil,
            old => old?,
        };
        if old == wanted {
            return Ok(Outcome::ok(format!("{key} is already set to {shown}")));
        }
        let action = if old.is_nil() { "added as" } else { "set to" };
        if is_dry(cx) {
            let changes = map! { "old" => old, "new" => wanted };
            return Ok(Outcome::pending(format!("{key} would be {action} {shown}")).changing(changes));
        }
        let set = call(cx, "git.config_set", name, with("multivar", wanted)).await.map(|new| {
            let changes = map! { name => map! { "old" => old, "new" => new } };
            Outcome::ok(format!("{key} was {action} {shown}")).changing(changes)
        });
        caught(cx, &format!("Failed to set {key} to {shown}: "), set)
    }
}
