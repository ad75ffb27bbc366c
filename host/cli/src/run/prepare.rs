//! What happens once, before any worker: the user, the log and the pid file.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use proxyhost_core::opts::Layout;
use proxyhost_options as opt;
use proxyhost_os::{Account, PidFile};
use tracing::warn;

use super::Args;
use super::exit::{self, Coded};
use crate::boot::{self, Master, Plan};
use crate::logging::{self, Log};

const USERNAME_ADVICE: &str = ". --user names an account of this machine; the device's login is --username";

/// Reads the settings, and becomes the user that they name once its folders are ready.
pub fn plan(args: &Args) -> Result<Plan> {
    let read = || Plan::new(&args.config, &args.devices, Master::Allowed(args.master.clone()));
    let mut plan = read()?;
    let name = args.user.clone().or_else(|| opt::USER.get(&plan.opts));
    let advice = if args.user.is_some() && args.devices.proxytype.is_some() { USERNAME_ADVICE } else { "" };
    let account = name.map(|name| find(&name, advice)).transpose()?;
    if let Some(account) = account.filter(|account| !account.is_current_user()) {
        let name = &account.name;
        if !boot::is_root() {
            bail!("only root can switch to the user {name}; start proxyhost as root or as {name}{advice}");
        }
        account.adopt_environment();
        if plan.layout != Layout::System {
            plan = read()?;
        }
        hand_over(args, &plan, &account)?;
        account.assume().with_context(|| format!("cannot become the user {name}"))?;
        if let Some(file) = &args.devices.inventory {
            // Every reload and every later worker reads it again.
            std::fs::File::open(file).with_context(|| format!("{name} cannot read {}", file.display()))?;
        }
        plan.opts.insert(opt::USER.name, name);
    } else if plan.layout == Layout::System && boot::is_root() {
        // Were these made along with the private folders in them, no `user` could be set later.
        for folder in folders(args, &plan)? {
            if let Some(parent) = folder.parent() {
                _ = std::fs::create_dir_all(parent);
            }
        }
    }
    plan.opts.insert(opt::DAEMON.name, args.daemon);
    Ok(plan)
}

fn find(name: &str, advice: &str) -> Result<Account> {
    Account::find(Some(name), None).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Coded(exit::NO_USER, format!("User not found: \"{name}\"{advice}")).into(),
        _ => anyhow::Error::new(error).context(format!("cannot run as {name}")),
    })
}

/// The folders that the host writes in. The config's is not among them: whoever could write there would
/// choose what root does next time.
fn folders(args: &Args, plan: &Plan) -> Result<Vec<PathBuf>> {
    let config = std::path::absolute(args.config.path())?;
    let options = [opt::PKI_DIR, opt::CACHEDIR, opt::EXTENSION_MODULES];
    let mut folders = Vec::from(options.map(|option| option.get(&plan.opts)));
    folders.extend(opt::COMPILED_DIR.get(&plan.opts));
    folders.extend(opt::RETURN_QUEUE_DIR.get(&plan.opts));
    folders.extend(plan.control_socket().parent().map(Path::to_owned));
    let saved = opt::SAVED_DIR.get(&plan.opts);
    if !saved.starts_with(&config) {
        folders.push(saved);
    }
    folders.retain(|folder| !config.starts_with(folder));
    // One inside another goes with it.
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(folders)
}

fn hand_over(args: &Args, plan: &Plan, account: &Account) -> Result<()> {
    // The user makes what lies in their own home.
    let needs_root = |path: &PathBuf| plan.layout == Layout::System || !path.starts_with(&account.home);
    let failed = |path: &Path| format!("cannot prepare {} for {}", path.display(), account.name);
    for folder in folders(args, plan)?.into_iter().filter(needs_root) {
        account.give_folder(&folder).with_context(|| failed(&folder))?;
    }
    let files = [(Some(pid_path(args, plan)), 0o644), (log_path(args, plan).filter(|it| !is_url(it)), 0o640)];
    for (file, mode) in files {
        if let Some(file) = file.filter(needs_root) {
            account.give_file(&file, mode).with_context(|| failed(&file))?;
        }
    }
    Ok(())
}

fn pid_path(args: &Args, plan: &Plan) -> PathBuf {
    args.pid_file.clone().unwrap_or_else(|| opt::PIDFILE.get(&plan.opts))
}

/// Without the flag, a folder that cannot be written is no reason not to run: the control socket's lock
/// also refuses a second start.
pub fn pid_file(args: &Args, plan: &Plan) -> Result<Option<PidFile>> {
    let path = pid_path(args, plan);
    match PidFile::lock(&path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists && args.pid_file.is_none() => {
            warn!("Running without the pid file {}: {error}", path.display());
            Ok(None)
        }
        locked => locked.map(Some).with_context(|| format!("cannot take the pid file {}", path.display())),
    }
}

/// Salt always keeps a file. Someone in their own folders gets one by asking, or with `-d`.
pub fn log_path(args: &Args, plan: &Plan) -> Option<PathBuf> {
    if args.log_file.is_some() {
        return args.log_file.clone();
    }
    let configured = opt::LOG_FILE.get(&plan.opts);
    let unasked = matches!(&plan.layout, Layout::User { state, .. } if configured == state.join("log"));
    if unasked && !args.daemon { None } else { Some(configured) }
}

pub fn is_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://")
}

pub fn log(args: &Args, plan: &Plan) -> Result<Log> {
    let level = |flag: &Option<String>, key: &'static str, configured: Option<String>| match flag {
        Some(name) => match logging::level(name) {
            Ok(level) => Ok(Some(level)),
            Err(error) => Err(exit::usage(error.to_string()).into()),
        },
        None => configured.map(|name| logging::level(&name).context(key)).transpose(),
    };
    let console = level(&args.log_level, opt::LOG_LEVEL.name, Some(opt::LOG_LEVEL.get(&plan.opts)))?
        .context("log_level is empty")?;
    let log = Log::console(console).json(opt::LOG_FORMAT.get(&plan.opts) == "json");
    let Some(path) = log_path(args, plan) else { return Ok(log) };
    let option = opt::LOG_LEVEL_LOGFILE;
    let most = level(&args.log_file_level, option.name, option.get(&plan.opts))?.unwrap_or(console);
    if is_url(&path) { log.syslog(&path.to_string_lossy(), most) } else { log.file(&path, most) }
}
