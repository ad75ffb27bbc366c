//! The fleet: devices, their drivers and their jobs.
//!
//! This crate knows neither the wire format nor Wasmtime. It meets them at two seams, [`Upstream`] and [`Runtime`].
//!
//! Each folder uses only those listed below it.
//!
//! | Folder | Owns |
//! |---|---|
//! | `fleet` | Which devices there are, the task that runs each one's driver, and the way in for a published job |
//! | `job` | A job on one device: its [`Context`], the functions that it can call, and its return |
//! | `deferred` | The records that plugins save for a device |
//! | `agenda` | What is due: the schedule, beacons and engines |
//! | `device` | One id's life, pillar and grains |
//! | `policy` | What a call may do, and the checks on its arguments |
//! | `catalog` | The plugins in use, and how they change |
//! | `config` | What the operator has written, and which of it is secret |
//!
//! Where a folder has to set off work above it, it declares a small trait for that. `runtime.rs` uses only `config`.
//! `upstream.rs` stands beside `job`, since a pillar file that is rendered on this machine calls Salt's functions.
//! `aside.rs` uses none of the folders.

mod agenda;
pub mod aside;
mod catalog;
mod config;
mod deferred;
mod device;
mod fleet;
mod job;
mod policy;
mod runtime;
mod upstream;

pub use agenda::{EntryStatus, MAX_ENTRIES, SCHEDULE_SETTINGS, Timed, beacon_settings, is_deferred};
pub use catalog::{FileHash, MAX_PYTHON_BYTES, PYTHON_RUNTIME, SyncRequest, Synced};
pub use config::{
    Folder, Form, Limits, glob_for, refuse_unless_carried, refuse_withheld, withheld_paths, withhold,
};
pub use config::{opts, store};
pub use deferred::{Deferred, Undos};
pub use device::{Device, PillarQuery, State, Status, pillar_errors};
pub use fleet::{Aim, Dispatcher, Fatal, Fleet, Roster, Selection, Setup};
pub use job::location;
pub use job::{
    BoxFuture, Builtin, Context, Counter, Counters, DriverLine, Entries, Exit, Files, Freshness, Functions,
    Job, Minion, Process, Return, Sight, Successor, Transfers, check_beacon, run_job, sync_plugins,
};
pub use policy::safety;
pub use runtime::{
    Call, Conventions, Guest, Health, Host, KeyWatcher, Offering, Plugin, Python, PythonFile, Runtime, Source,
};
pub use upstream::{
    BeaconEvent, Event, FilePart, Filing, MAX_FILE_BYTES, MineItem, Refusal, Reply, Upstream,
};
