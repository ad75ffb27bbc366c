//! A device's life: where it stands, and how far its start has come.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::watch;

use super::fact_store::FactStore;

/// Where a device stands. A cause is shown to the operator, and has no credential in it.
#[derive(Clone, Debug, PartialEq)]
enum Life {
    /// Signing in and fetching pillar.
    Starting(Progress),
    /// Held up by something other than the device: its key, the master, its pillar or its driver's file.
    Waiting {
        progress: Progress,
        cause: String,
    },
    Connecting(Progress),
    /// Open. `warning` says what else is wrong, such as an upgrade that failed here.
    Ready {
        progress: Progress,
        warning: Option<String>,
    },
    /// Usable, with no standing connection.
    Idle(Progress),
    /// The last attempt to open it failed, and another will follow.
    Backoff {
        progress: Progress,
        cause: String,
    },
    /// Its task has ended. Nothing follows this.
    Stopped,
}

/// How far the start has come. It only moves forward, however often the connection comes and goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    /// The first attempt is under way, so pillar and grains are partial and jobs wait.
    FirstAttempt,
    /// That attempt is over, whatever its outcome. Jobs are answered.
    Settled,
    /// The device has come up, and has asked for the pillar for all its grains.
    CaughtUp,
}

impl Life {
    fn state(&self) -> State {
        match self {
            Self::Starting(_) => State::Starting,
            Self::Waiting { .. } => State::Waiting,
            Self::Connecting(_) => State::Connecting,
            Self::Ready { .. } => State::Ready,
            Self::Idle(_) => State::Idle,
            Self::Backoff { .. } => State::Backoff,
            Self::Stopped => State::Stopped,
        }
    }

    fn trouble(&self) -> Option<&String> {
        match self {
            Self::Waiting { cause, .. } | Self::Backoff { cause, .. } => Some(cause),
            Self::Ready { warning, .. } => warning.as_ref(),
            Self::Starting(_) | Self::Connecting(_) | Self::Idle(_) | Self::Stopped => None,
        }
    }

    /// `None` once it has stopped.
    fn progress(&self) -> Option<Progress> {
        match self {
            Self::Starting(progress)
            | Self::Connecting(progress)
            | Self::Idle(progress)
            | Self::Waiting { progress, .. }
            | Self::Ready { progress, .. }
            | Self::Backoff { progress, .. } => Some(*progress),
            Self::Stopped => None,
        }
    }

    /// A device that has stopped is past every step, so that nothing waits for it.
    fn has_reached(&self, step: Progress) -> bool {
        self.progress().is_none_or(|progress| progress >= step)
    }

    fn advance(&mut self, step: Progress) {
        match self {
            Self::Starting(progress)
            | Self::Connecting(progress)
            | Self::Idle(progress)
            | Self::Waiting { progress, .. }
            | Self::Ready { progress, .. }
            | Self::Backoff { progress, .. } => *progress = step.max(*progress),
            Self::Stopped => {}
        }
    }
}

/// The name of a case of a device's life, as `proxyhost status` and the metrics show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Starting,
    Waiting,
    Connecting,
    Ready,
    Idle,
    Backoff,
    Stopped,
}

impl State {
    pub const ALL: [Self; 7] = [
        Self::Starting,
        Self::Waiting,
        Self::Connecting,
        Self::Ready,
        Self::Idle,
        Self::Backoff,
        Self::Stopped,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Waiting => "waiting",
            Self::Connecting => "connecting",
            Self::Ready => "ready",
            Self::Idle => "idle",
            Self::Backoff => "backoff",
            Self::Stopped => "stopped",
        }
    }

    pub fn is_usable(self) -> bool {
        matches!(self, Self::Ready | Self::Idle)
    }
}

#[derive(Clone, Debug)]
pub struct Status {
    pub state: State,
    pub since: Timestamp,
    /// Why it is not usable, or for a usable device what else is wrong.
    pub error: Option<String>,
}

/// Publishes one device's life.
pub(crate) struct Lifeline {
    /// With the time at which it entered its present case.
    life: watch::Sender<(Life, Timestamp)>,
    facts: Arc<FactStore>,
}

impl Lifeline {
    pub(super) fn new(facts: Arc<FactStore>) -> Self {
        Self { life: watch::Sender::new((Life::Starting(Progress::FirstAttempt), Timestamp::now())), facts }
    }

    pub fn state(&self) -> State {
        self.life.borrow().0.state()
    }

    pub(super) fn status(&self) -> Status {
        let (life, since) = &*self.life.borrow();
        Status { state: life.state(), since: *since, error: life.trouble().cloned() }
    }

    pub fn set_starting(&self) {
        self.enter(Life::Starting);
    }

    /// Whether the cause is news, and so worth a line in the log.
    pub fn set_waiting(&self, cause: &str) -> bool {
        let cause = self.facts.scrub(cause);
        self.enter(|progress| Life::Waiting { progress, cause })
    }

    pub fn set_connecting(&self) {
        self.enter(Life::Connecting);
    }

    pub fn set_ready(&self, warning: Option<&str>) {
        let warning = warning.map(|warning| self.facts.scrub(warning));
        self.enter(|progress| Life::Ready { progress, warning });
    }

    pub fn set_idle(&self) {
        self.enter(Life::Idle);
    }

    /// Whether the cause is news, and so worth a line in the log.
    pub fn set_backoff(&self, cause: &str) -> bool {
        let cause = self.facts.scrub(cause);
        self.enter(|progress| Life::Backoff { progress, cause })
    }

    pub fn set_stopped(&self) {
        self.enter(|_| Life::Stopped);
    }

    /// Whether it brings a new cause.
    fn enter(&self, next: impl FnOnce(Progress) -> Life) -> bool {
        let mut is_news = false;
        self.life.send_modify(|(life, since)| {
            let Some(next) = life.progress().map(next) else { return };
            if next.state() != life.state() {
                *since = Timestamp::now();
            }
            is_news = next.trouble().is_some() && next.trouble() != life.trouble();
            *life = next;
        });
        is_news
    }

    pub fn advance(&self, step: Progress) {
        self.life.send_modify(|(life, _)| life.advance(step));
    }

    pub fn has_reached(&self, step: Progress) -> bool {
        self.life.borrow().0.has_reached(step)
    }

    pub async fn reached(&self, step: Progress) {
        self.until(|life| life.has_reached(step)).await;
    }

    pub async fn stopped(&self) {
        self.until(|life| *life == Life::Stopped).await;
    }

    async fn until(&self, is_over: impl Fn(&Life) -> bool) {
        if !is_over(&self.life.borrow().0) {
            // The sender is ours, so the channel cannot close.
            _ = self.life.subscribe().wait_for(|(life, _)| is_over(life)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proxyhost_types::map;

    use super::*;
    use crate::config::Sources;

    fn lifeline() -> Lifeline {
        let sources = Sources { pillar: map! { "password" => "s3cr3t-long" }, ..Sources::default() };
        Lifeline::new(Arc::new(FactStore::new("sw1".into(), Arc::default(), sources)))
    }

    #[test]
    fn progress_outlasts_a_change_of_state_and_never_goes_back() {
        let life = lifeline();
        life.set_ready(None);
        assert!(life.reached(Progress::Settled).now_or_never().is_none());
        life.advance(Progress::CaughtUp);
        life.set_backoff("refused");
        life.advance(Progress::Settled);
        assert!(life.has_reached(Progress::CaughtUp));
    }

    #[test]
    fn a_cause_is_news_once_and_holds_no_credential() {
        let life = lifeline();
        assert!(life.set_backoff("s3cr3t-long was refused"));
        assert!(!life.set_backoff("s3cr3t-long was refused"));
        assert_eq!(life.status().error.as_deref(), Some("<redacted> was refused"));
    }

    #[test]
    fn nothing_waits_for_a_stopped_device() {
        let life = lifeline();
        let mut waiting = Box::pin(life.reached(Progress::CaughtUp));
        assert!(waiting.as_mut().now_or_never().is_none());
        life.set_stopped();
        life.set_ready(None);
        assert_eq!(life.state(), State::Stopped);
        assert!(waiting.now_or_never().is_some());
    }
}
