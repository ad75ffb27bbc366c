//! The config in the form that `rollback running-config` takes, which a device gives only by way of a file.

use proxyhost_sdk::{Result, Value};

use crate::{Device, Query, ask, cisco};

const FILE: &str = "temp_cp_file_from_napalm";
/// A large config takes this much longer to write than a command takes to answer.
const WRITING_SECONDS: f64 = 120.0;

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    // A file that a lost session has left behind would make the device ask a question, or pass for the new one.
    // Usually there is none, and the device refuses.
    ask::unless(ask::REFUSED, delete(device))?;
    device.be_patient(WRITING_SECONDS);
    ask::text(device, &format!("checkpoint file {FILE}"))?;
    let shown = ask::text(device, &format!("show file {FILE}"));
    let deleted = delete(device);
    let shown = shown?;
    deleted?;
    shown.read(|text| cisco::config::check(text))?;
    Ok(shown.body.into())
}

fn delete(device: &mut dyn Device) -> Result<()> {
    ask::text(device, &format!("delete {FILE} no-prompt")).map(drop)
}
