//! Where an id stands with each master, and what that adds up to.

use proxyhost_types::Error;

use crate::error::Fault;
use crate::options::Options;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The first attempt is under way.
    Unknown,
    /// Another master of a failover list is in use.
    Unused,
    /// Accepted, and listening for jobs.
    In,
    Out(Fault),
}

/// Why no master has accepted an id. The attempts go on in every case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// The key is pending, or no master answers.
    Waiting(String),
    /// Every master in use has rejected the key, and `rejected_retry` is off.
    Rejected(String),
    /// No master can be trusted, or the id's own key cannot be used.
    Broken(String),
}

/// `None` while no master has given an answer or failed to.
pub(crate) fn verdict(options: &Options, all: &[Standing]) -> Option<Result<(), Obstacle>> {
    use Standing::{In, Out, Unused};
    if all.contains(&In) {
        return Some(Ok(()));
    }
    let cause = cause(options, all)?.message;
    let is_keyless = all.iter().any(|it| matches!(it, Out(Fault::Keyless(_))));
    let trusts_none = all.iter().all(|it| matches!(it, Out(Fault::Untrusted(_))));
    let is_rejected = all.iter().all(|it| matches!(it, Unused | Out(Fault::Rejected)));
    let obstacle = if is_keyless || trusts_none {
        Obstacle::Broken(cause)
    } else if is_rejected && !options.rejected_retry {
        Obstacle::Rejected(cause)
    } else {
        Obstacle::Waiting(cause)
    };
    Some(Err(obstacle))
}

/// The most telling reason why an id is not in: a master's own word comes before its absence.
pub(crate) fn cause(options: &Options, all: &[Standing]) -> Option<Error> {
    let faults = all.iter().zip(&options.masters).filter_map(|(standing, master)| match standing {
        Standing::Out(fault) => Some((fault, master)),
        _ => None,
    });
    let (fault, master) = faults.min_by_key(|(fault, _)| matches!(fault, Fault::Away(_)))?;
    Some(fault.clone().into_error(&master.name))
}
