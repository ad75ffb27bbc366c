//! The worker: holds the devices until it is told to stop.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use proxyhost_core::{Exit, Fatal, Fleet, Successor};
use proxyhost_format::inventory::{self, Inventory};
use proxyhost_format::output::printable;
use proxyhost_options as opt;
use proxyhost_os::{Event, Launch, Worker};
use tokio::time::timeout;
use tracing::{error, info, warn};

use super::exit::{self, Coded};
use super::{ANSWERS_VARIABLE, Args, prepare, tidy};
use crate::boot::{Plan, Secrets};
use crate::{control, logging, preflight};

/// How long the last returns get to reach the master before they are queued on disk.
const FLUSH_TIME: Duration = Duration::from_secs(5);
/// How long a lone device gets to show that it can never start, before the start counts as good.
const VERDICT_TIME: Duration = Duration::from_secs(2);
/// An orphan's time for its drivers, and then for its returns.
const HASTY_TIME: Duration = Duration::from_millis(250);
/// How often a stopping worker asks for time while a change is half made.
const ASKING_INTERVAL: Duration = Duration::from_secs(5);

/// What every worker of one supervisor starts from.
pub struct Brief {
    pub args: Args,
    pub plan: Plan,
    pub secrets: Secrets,
    pub shutdown_timeout: Duration,
}

enum End {
    Asked(Exit),
    Fatal(Fatal),
    Orphaned,
}

/// Gives the exit code. Without `inventory`, the file is read again.
pub fn main(mut worker: Worker, mut brief: Brief, inventory: Option<Inventory>) -> u8 {
    logging::write_in_background(logging::WhenFull::Drop);
    proxyhost_fair::lower_long_work();
    let outcome = crate::block_on(serve(&mut worker, &mut brief, inventory));
    // This also makes room for the last error.
    logging::flush(logging::FOR_A_COLLECTOR);
    let Err(error) = outcome else { return 0 };
    let (code, why) = (exit::of_worker(&error), format!("{error:#}"));
    error!("{why}");
    logging::flush(logging::FOR_A_COLLECTOR);
    worker.failed(code, &printable(&why));
    code
}

async fn serve(worker: &mut Worker, brief: &mut Brief, inventory: Option<Inventory>) -> Result<()> {
    let Brief { args, plan, secrets, shutdown_timeout } = brief;
    let file = args.devices.inventory.as_deref();
    let mut devices = match (inventory, file) {
        (Some(inventory), Some(_)) => inventory.devices,
        (None, Some(file)) => read(file, secrets)?.devices,
        (_, None) => std::mem::take(&mut plan.inventory.devices),
    };
    let common = plan.common_socket();
    ensure!(
        !control::is_of_earlier_release(&common).await,
        "another proxyhost, of an earlier release, is running with this id at {}; stop it first",
        common.display()
    );
    let server = control::Server::bind(&plan.control_socket(), &plan.folders.config)?;
    tokio::task::block_in_place(|| plan.move_in())?;
    let (fleet, link) = plan.fleet(true).await?;
    let mut sole = if plan.sole { devices.pop() } else { None };
    if let Some(entry) = &mut sole {
        preflight::check(&args.devices, plan, &fleet, entry).await?;
    }
    crate::metrics::start(&plan.opts, &fleet, link.as_ref()).await?;
    greet(plan, devices.len());
    match sole {
        Some(entry) => fleet.roster().start_sole(entry),
        None => fleet.roster().set_inventory(devices, true),
    }
    tokio::spawn(tidy::run(fleet.clone()));
    let callers_answered = server.idle();
    tokio::spawn(server.serve(fleet.clone(), link.clone()));
    if let Some(link) = &link {
        tokio::spawn(link.clone().serve(fleet.clone()));
    }

    let sole = fleet.process().devices().into_iter().find(|device| device.is_sole());
    let mut verdict = std::pin::pin!(timeout(VERDICT_TIME, async {
        if let Some(device) = sole {
            device.settled().await;
        }
    }));
    let mut starting = true;
    let end = loop {
        tokio::select! {
            biased;
            fatal = fleet.fatal() => break End::Fatal(fatal),
            exit = fleet.process().exit_asked() => break End::Asked(exit),
            event = worker.event() => match event {
                Event::Stop => break End::Asked(Exit { grace: *shutdown_timeout, successor: None }),
                Event::Orphaned => break End::Orphaned,
                Event::Reload => reload(&fleet, file, secrets),
            },
            _ = &mut verdict, if starting => {
                starting = false;
                worker.ready();
            }
        }
    };

    info!("Shutting down");
    worker.stopping();
    let wind_down = async |grace, patience, flush_time| {
        _ = timeout(patience, fleet.shutdown(grace)).await;
        if let Some(link) = &link {
            link.flush(flush_time).await;
        }
    };
    let grace = if let End::Asked(exit) = &end { exit.grace } else { Duration::ZERO };
    let orderly = async {
        wind_down(grace, Duration::MAX, FLUSH_TIME).await;
        _ = timeout(FLUSH_TIME, callers_answered).await;
    };
    let orphaned = async {
        if !matches!(end, End::Orphaned) {
            protect_undos_until_orphaned(worker, &fleet).await;
        }
    };
    tokio::select! {
        biased;
        () = orphaned => {
            warn!("The supervisor is gone; exiting");
            wind_down(Duration::ZERO, HASTY_TIME, HASTY_TIME).await;
        }
        () = orderly => {}
    }
    match end {
        End::Fatal(Fatal::Rejected(why)) => return Err(Coded(exit::REJECTED, why).into()),
        End::Fatal(Fatal::Broken(why)) => return Err(Coded(exit::FAILURE, why).into()),
        End::Asked(Exit { successor: Some(successor), .. }) => {
            let log = prepare::log_path(args, plan).filter(|path| !prepare::is_url(path));
            if let Err(error) = succeed(successor, secrets, log.as_deref()).await {
                return Err(Coded(exit::FAILURE, format!("Restart failed: {error}")).into());
            }
        }
        End::Asked(_) | End::Orphaned => {}
    }
    Ok(())
}

/// Keeps the supervisor and the service manager from killing an undo. The fleet has its own deadline for those.
async fn protect_undos_until_orphaned(worker: &mut Worker, fleet: &Fleet) {
    let (undos, mut ticks) = (fleet.undos(), tokio::time::interval(ASKING_INTERVAL));
    loop {
        tokio::select! {
            event = worker.event() => {
                if event == Event::Orphaned {
                    return;
                }
            }
            _ = ticks.tick() => {
                if !undos.borrow().is_idle() {
                    worker.ask_for_time();
                }
            }
        }
    }
}

/// Whatever the successor has to say about a failed start goes to the log file.
async fn succeed(successor: Successor, secrets: &Secrets, log: Option<&Path>) -> Result<()> {
    let mut launch = Launch { scope: successor.scope, ..Launch::new(successor.argv) };
    let mut input = Vec::new();
    launch.env.remove(std::ffi::OsStr::new(ANSWERS_VARIABLE));
    if successor.same && !secrets.answers.is_empty() {
        input = serde_json::to_vec(&secrets.answers)?;
        launch.env.insert(ANSWERS_VARIABLE.into(), "1".into());
    }
    Ok(launch.after_exit(&input, log).await?)
}

/// At the default level a healthy start logs nothing, which at a terminal looks like a hang.
fn greet(plan: &Plan, devices: usize) {
    if std::io::stderr().is_terminal() {
        let what = if plan.sole {
            opt::ID.get(&plan.opts).unwrap_or_default()
        } else {
            format!("{devices} devices")
        };
        let master = match opt::MASTER.given(&plan.opts) {
            Some(master) if !plan.masterless => format!("for the master {master}"),
            _ => "with no master".to_owned(),
        };
        logging::say(&format!("Running {what} {master}. See `proxyhost status`; Ctrl-C stops it."));
    }
}

fn read(file: &Path, secrets: &mut Secrets) -> Result<Inventory> {
    let mut inventory = tokio::task::block_in_place(|| inventory::read(file))?;
    secrets.resolve(&mut inventory);
    inventory.notes.iter().for_each(|note| tracing::warn!("{note}"));
    inventory.problems.iter().for_each(|problem| error!("{problem}"));
    Ok(inventory)
}

/// While the inventory has problems nothing is removed: a device whose row is broken would be taken for gone.
fn reload(fleet: &Arc<Fleet>, file: Option<&Path>, secrets: &mut Secrets) {
    info!("Reloading");
    match file.map(|file| read(file, secrets)) {
        Some(Ok(inventory)) => fleet.roster().set_inventory(inventory.devices, inventory.problems.is_empty()),
        Some(Err(error)) => error!("Keeping the present devices: {error:#}"),
        None => {}
    }
    let fleet = fleet.clone();
    tokio::spawn(async move { fleet.roster().reload().await });
}
