//! The fleet: devices, their drivers and their jobs.
//!
//! This crate knows neither the wire format nor Wasmtime. It meets them at [`Upstream`] and [`Runtime`].

mod agenda;
mod backoff;
mod capacity;
mod catalog;
mod config_template;
mod context;
mod counters;
mod deferred;
mod device;
mod dispatch;
mod driver;
mod execute;
mod extension;
mod facts;
mod fleet;
mod function;
mod grains;
mod grant;
mod host;
mod job;
mod job_files;
mod life;
pub mod location;
mod logins;
mod offers;
pub mod opts;
mod overlay;
mod pillar;
mod pillar_health;
mod plugin;
mod roster;
pub mod safety;
mod sandbox;
mod secrets;
mod settings;
mod stand_in;
mod startup;
mod startup_states;
pub mod store;
mod templating;
mod upstream;

pub use agenda::{EntryStatus, SCHEDULE_SETTINGS, Timed, beacon_settings};
pub use catalog::{FORMS, MAX_PYTHON_BYTES, PYTHON_RUNTIME, SyncRequest, Synced};
pub use context::Context;
pub use counters::{Counter, Counters};
pub use deferred::{Peer, Undos, is_deferred};
pub use device::{Device, State, Status};
pub use dispatch::Aim;
pub use fleet::{Fatal, Fleet, Setup};
pub use function::{BoxFuture, Builtin};
pub use grant::{ALL_PYTHON, Folder, Limits};
pub use host::Host;
pub use job::{Job, Return};
pub use life::{Exit, Successor};
pub use pillar_health::pillar_errors;
pub use plugin::{Call, Guest, Health, Plugin, Python, PythonFile, Runtime, Source};
pub use secrets::{glob_for, refuse_unless_carried, refuse_withheld, withheld_paths, withhold};
pub use upstream::{
    BeaconEvent, Event, FileHash, FilePart, Filing, MAX_FILE_BYTES, MineItem, PillarQuery, Refusal, Reply,
    Upstream,
};
