//! The `netconfig` states for pending commits. `managed` and `saved` are part of the host.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

fn settle(verb: &str, jid: &str) -> Result<Outcome> {
    if state::is_dry_run() {
        return Ok(Outcome::pending(format!("It would {verb} commit #{jid}")));
    }
    let mut answer = Map::from_value(salt::call(&format!("net.{verb}_commit"), Args::new([jid]))?)?;
    Ok(Outcome { result: answer.take("result")?, ..Outcome::ok(answer.take::<String>("comment")?) })
}

#[proxyhost_sdk::module(name = "netconfig", kind = "state")]
pub mod module {
    use super::*;

    /// Have the commit with this id confirmed, so that it does not revert.
    pub fn commit_confirmed(name: &str) -> Result<Outcome> {
        settle("confirm", name)
    }

    /// Have the commit with this id cancelled before its time comes.
    pub fn commit_cancelled(name: &str) -> Result<Outcome> {
        settle("cancel", name)
    }
}
