//! Whether an id is in, summed up over all masters.

use std::time::Duration;

use proxyhost_types::Error;

use crate::error::Fault;
use crate::member::Standing;
use crate::{Client, Member, Origin};

const PATIENCE: Duration = Duration::from_secs(60);

/// Why no master has accepted an id. The client goes on trying in every case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The key is pending, or no master answers.
    Waiting(String),
    /// Every master in use has rejected the key, and `rejected_retry` is off.
    Rejected(String),
    /// No master can be trusted, or the id's own key cannot be used.
    Broken(String),
}

impl Client {
    /// Succeeds once some master accepts the id and its jobs can arrive.
    ///
    /// A new obstacle is given at once, and one that was given before only after a minute, so this can be
    /// called in a tight loop.
    pub async fn admission(&self, member: &Member) -> Result<(), Obstacle> {
        let mut standings = member.standings.subscribe();
        let told = member.told.lock().take();
        let news = standings.wait_for(|all| match self.verdict(all) {
            Some(Err(obstacle)) => told.as_ref() != Some(&obstacle),
            other => other.is_some(),
        });
        _ = tokio::time::timeout(PATIENCE, news).await;
        let verdict = self.verdict(&member.standings.borrow());
        let verdict =
            verdict.unwrap_or_else(|| Err(Obstacle::Waiting("waiting to sign in to the master".into())));
        *member.told.lock() = verdict.clone().err();
        verdict
    }

    fn verdict(&self, all: &[Standing]) -> Option<Result<(), Obstacle>> {
        use Standing::{In, Out, Unused};
        if all.contains(&In) {
            return Some(Ok(()));
        }
        let cause = self.cause(all)?.message;
        let keyless = all.iter().any(|it| matches!(it, Out(Fault::Keyless(_))));
        Some(Err(if keyless || all.iter().all(|it| matches!(it, Out(Fault::Untrusted(_)))) {
            Obstacle::Broken(cause)
        } else if !self.options.rejected_retry
            && all.iter().all(|it| matches!(it, Unused | Out(Fault::Rejected)))
        {
            Obstacle::Rejected(cause)
        } else {
            Obstacle::Waiting(cause)
        }))
    }

    /// The most telling reason why an id is not in: a master's own word comes before its absence.
    pub(crate) fn cause(&self, standings: &[Standing]) -> Option<Error> {
        let faults = standings.iter().zip(&self.masters).filter_map(|(standing, master)| match standing {
            Standing::Out(fault) => Some((fault, master)),
            _ => None,
        });
        let (fault, master) = faults.min_by_key(|(fault, _)| matches!(fault, Fault::Away(_)))?;
        Some(fault.clone().into_error(master.name()))
    }

    /// Whether the master that published a job has accepted the id. Any other id must not run the job.
    pub fn obeys(&self, member: &Member, origin: Origin) -> bool {
        member.seats[origin.0].session.lock().is_some()
    }
}
