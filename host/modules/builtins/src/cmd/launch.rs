//! The environment, the account and the folder in which a command starts on the proxy's machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use proxyhost_command::{LOCALE_VARIABLES, Options, no_such_cwd, no_such_shell};
use proxyhost_core::Context;
use proxyhost_format::inventory::is_secret_variable;
use proxyhost_options as opt;
use proxyhost_os::{Account, Launch};
use proxyhost_types::{Error, Result, Value};

/// All that another user's command inherits. The rest may hold the devices' passwords.
const SHARED: [&str; 4] = ["PATH", "LANG", "TZ", "TERM"];

/// As `config.get`, but never from grains: a device must not choose what runs on this machine.
pub fn setting(cx: &Context, key: &str) -> Option<Value> {
    [cx.opts(), cx.pillar()]
        .iter()
        .find_map(|place| place.lookup(key, ":").filter(|it| !it.is_nil()).cloned())
}

pub fn wants_scope(cx: &Context) -> Result<bool> {
    let wanted = setting(cx, opt::SYSTEMD_SCOPE.name).or_else(|| setting(cx, "systemd:scope"));
    opt::SYSTEMD_SCOPE.parse(wanted)
}

pub fn shell(options: &Options) -> String {
    options.shell.clone().unwrap_or_else(proxyhost_os::default_shell)
}

/// Everything but the command's words.
pub async fn prepare(cx: &Context, options: &Options) -> Result<Launch> {
    let shell = shell(options);
    if proxyhost_os::which(&shell).is_none() {
        return Err(no_such_shell(&shell));
    }
    let (user, group, cwd) = (options.runas.clone(), options.group.clone(), options.cwd.clone());
    // The account may be on a directory server, and the folder on a mount that has stalled.
    let look_up = move || {
        let account = account(user.as_deref(), group.as_deref())?;
        Ok::<_, Error>((folder(cwd.as_deref(), account.as_ref()), account))
    };
    let (folder, account) = proxyhost_fair::blocking(cx.id(), look_up).await??;
    let mut launch = Launch::new([""; 0]);
    set_environment(&mut launch, options, account.as_ref())?;
    Ok(Launch { cwd: Some(folder?), account, umask: options.umask, scope: wants_scope(cx)?, ..launch })
}

fn set_environment(launch: &mut Launch, options: &Options, account: Option<&Account>) -> Result<()> {
    if options.clean_env {
        launch.env.clear();
    }
    if account.is_some_and(|account| !account.is_current_user()) {
        launch.env.retain(|name, _| SHARED.iter().any(|kept| name == kept));
    }
    launch.env.retain(|name, _| !is_secret_variable(name));
    let mut set = |name: &str, value: OsString| launch.env.insert(name.into(), value);
    if cfg!(unix) && options.reset_system_locale {
        for name in LOCALE_VARIABLES {
            set(name, "C".into());
        }
    }
    for (name, value) in account.into_iter().flat_map(Account::variables) {
        set(name, value.into());
    }
    for (name, value) in &options.env {
        set(name, value.into());
    }
    if let Some(first) = &options.prepend_path {
        let name = launch.env.keys().find(|name| name.eq_ignore_ascii_case("PATH")).cloned();
        let path = launch.env.entry(name.unwrap_or("PATH".into())).or_default();
        let folders = std::env::split_paths(first).chain(std::env::split_paths(path));
        let folders: Vec<_> = folders.filter(|folder| !folder.as_os_str().is_empty()).collect();
        *path = std::env::join_paths(folders).map_err(Error::invocation)?;
    }
    Ok(())
}

fn account(user: Option<&str>, group: Option<&str>) -> Result<Option<Account>> {
    if user.is_none() && group.is_none() {
        return Ok(None);
    }
    Account::find(user, group).map(Some).map_err(Error::execution)
}

fn folder(cwd: Option<&str>, account: Option<&Account>) -> Result<PathBuf> {
    match cwd {
        Some(cwd) if Path::new(cwd).is_absolute() && Path::new(cwd).is_dir() => Ok(cwd.into()),
        Some(cwd) => Err(no_such_cwd(cwd)),
        None => {
            let home = account.map(|account| account.home.clone()).or_else(std::env::home_dir);
            Ok(home.filter(|home| home.read_dir().is_ok()).unwrap_or_else(|| "/".into()))
        }
    }
}
