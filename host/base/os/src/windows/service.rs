//! Running under the service manager, or else at a console.

use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult, ServiceStatusHandle};
use windows_service::service_dispatcher;

use super::{default_shell, through_shell};
use crate::{Capture, EXTRA_TIME, Event, Launch, PidFile, Supervision};

type Work = Box<dyn FnOnce(Option<ServiceStatusHandle>) -> u8 + Send>;

/// The manager calls a bare function, so this is how the work reaches it.
static WORK: Mutex<Option<Work>> = Mutex::new(None);
static NAME: OnceLock<String> = OnceLock::new();
static STOP: Notify = Notify::const_new();
static RELOAD: Notify = Notify::const_new();
/// The manager goes on waiting only while this rises.
static CHECKPOINT: AtomicU32 = AtomicU32::new(0);

/// Runs `work` as the worker, and gives this process's exit code.
pub fn supervise<T: Send + 'static>(
    plan: Supervision,
    first: T,
    work: impl FnOnce(Worker, Option<T>) -> u8 + Send + 'static,
) -> io::Result<u8> {
    if plan.daemon {
        return Err(io::Error::other("Windows has no -d; run proxyhost as a service"));
    }
    plan.pid_file.as_ref().map_or(Ok(()), PidFile::write)?;
    *WORK.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(move |manager| {
        let code = work(Worker { manager, stop_time: plan.stop_time }, Some(first));
        plan.pid_file.iter().for_each(PidFile::vacate);
        code
    }));
    // This fails at once unless the manager started the process. It ignores the name.
    Ok(if service_dispatcher::start("proxyhost", entry::start()).is_ok() { 0 } else { run(None) })
}

fn run(manager: Option<ServiceStatusHandle>) -> u8 {
    let work = WORK.lock().unwrap_or_else(PoisonError::into_inner).take();
    work.map_or(1, |work| work(manager))
}

#[allow(unsafe_code, reason = "the macro reads the manager's raw arguments")]
mod entry {
    use super::service_main;

    windows_service::define_windows_service!(raw, service_main);

    pub fn start() -> extern "system" fn(u32, *mut *mut u16) {
        raw
    }
}

fn service_main(arguments: Vec<OsString>) {
    let name =
        NAME.get_or_init(|| arguments.first().map(|name| name.display().to_string()).unwrap_or_default());
    let obey = |control| {
        match control {
            ServiceControl::Stop | ServiceControl::Shutdown => STOP.notify_one(),
            ServiceControl::ParamChange => RELOAD.notify_one(),
            ServiceControl::Interrogate => {}
            _ => return ServiceControlHandlerResult::NotImplemented,
        }
        ServiceControlHandlerResult::NoError
    };
    match service_control_handler::register(name, obey) {
        Ok(manager) => {
            report(Some(manager), ServiceState::StartPending, Duration::from_secs(60), 0);
            let code = run(Some(manager));
            report(Some(manager), ServiceState::Stopped, Duration::ZERO, code);
        }
        Err(error) => tracing::error!("Cannot reach the service manager: {error}"),
    }
}

fn report(manager: Option<ServiceStatusHandle>, state: ServiceState, wait_hint: Duration, code: u8) {
    let controls =
        ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN | ServiceControlAccept::PARAM_CHANGE;
    let status = ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state: state,
        controls_accepted: if state == ServiceState::Running {
            controls
        } else {
            ServiceControlAccept::empty()
        },
        exit_code: if code == 0 {
            ServiceExitCode::NO_ERROR
        } else {
            ServiceExitCode::ServiceSpecific(code.into())
        },
        checkpoint: if state == ServiceState::StopPending {
            CHECKPOINT.fetch_add(1, Ordering::Relaxed)
        } else {
            0
        },
        wait_hint: wait_hint.min(Duration::from_secs(86_400)),
        process_id: None,
    };
    manager.map(|manager| manager.set_service_status(status));
}

pub struct Worker {
    manager: Option<ServiceStatusHandle>,
    stop_time: Duration,
}

impl Worker {
    pub async fn event(&mut self) -> Event {
        tokio::select! {
            () = STOP.notified() => Event::Stop,
            Ok(()) = tokio::signal::ctrl_c(), if self.manager.is_none() => Event::Stop,
            () = RELOAD.notified() => Event::Reload,
        }
    }

    /// Start-up is over.
    pub fn ready(&mut self) {
        report(self.manager, ServiceState::Running, Duration::ZERO, 0);
    }

    /// The worker is ending on purpose.
    pub fn stopping(&self) {
        report(self.manager, ServiceState::StopPending, self.stop_time, 0);
    }

    /// The worker is stopping, and must not be killed for another minute.
    pub fn ask_for_time(&mut self) {
        report(self.manager, ServiceState::StopPending, self.stop_time.max(EXTRA_TIME), 0);
    }

    /// Nobody waits for a daemon here; the manager gets the exit code.
    pub fn failed(&mut self, _code: u8, _why: &str) {}
}

/// The service that this process is.
pub struct Service(&'static str);

impl Service {
    /// How Salt's comments name the manager.
    pub const MANAGER: &str = "windows service manager";

    pub async fn of_this_process() -> Option<Self> {
        NAME.get().map(|name| Self(name))
    }

    pub fn name(&self) -> &str {
        self.0
    }

    /// The manager has no restart, so another process stops the service, waits, and starts it.
    pub async fn restart(&self) -> io::Result<()> {
        let line = r#"net stop "%PROXYHOST_SERVICE%" & net start "%PROXYHOST_SERVICE%""#;
        let mut launch = Launch::new(through_shell(&default_shell(), line));
        launch.env.insert("PROXYHOST_SERVICE".into(), self.0.into());
        launch.detach(()).await.map(drop)
    }

    /// Has the service started after `delay`, should it not be running then. Gives the scheduler's own words.
    pub async fn start_later(&self, delay: Duration) -> io::Result<String> {
        // As XML, since `schtasks` reads a date on its command line in the machine's own format.
        let when = jiff::Timestamp::now().checked_add(delay).map_err(io::Error::other)?;
        let name = self.0.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let task = format!(
            "\u{feff}<?xml version=\"1.0\" encoding=\"UTF-16\"?>\
             <Task version=\"1.2\" xmlns=\"http://schemas.microsoft.com/windows/2004/02/mit/task\">\
             <Triggers><TimeTrigger><StartBoundary>{when:.0}</StartBoundary></TimeTrigger></Triggers>\
             <Principals><Principal><UserId>S-1-5-18</UserId></Principal></Principals>\
             <Actions><Exec><Command>sc.exe</Command><Arguments>start \"{name}\"</Arguments></Exec></Actions></Task>"
        );
        let mut file = tempfile::Builder::new().suffix(".xml").tempfile()?;
        file.write_all(&task.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())?;
        let (file, title) = (file.into_temp_path(), format!("retry-{}-restart", self.0));
        let mut launch = Launch::new(["schtasks", "/create", "/f", "/tn", &title, "/xml"]);
        launch.argv.push(file.as_os_str().into());
        let done = launch.output(None, Capture::Merged, Some(Duration::from_secs(30))).await?;
        let said = String::from_utf8_lossy(&done.stdout).trim().to_owned();
        if done.code == Some(0) {
            Ok(said)
        } else {
            Err(io::Error::other(format!("Failed to add retry task: {said}")))
        }
    }
}
