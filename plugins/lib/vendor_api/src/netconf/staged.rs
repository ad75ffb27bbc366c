//! Edits that wait in the candidate for a later job's commit. It needs `calls("deferred.*")`.
//!
//! A server drops them with the session that locked the candidate, and a failed edit can be taken back only by
//! dropping them all. So each is also kept on disk, with a fingerprint of the diff that they make together. They
//! are sent again when the candidate lacks them, and count only if they make that same diff.

mod by_hand;

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::{CANDIDATE, Client, reply};

/// How long work that another process staged may still be committed.
const SHELF_LIFE: Duration = Duration::from_secs(3600);
/// A key of `__context__`: the `since` of work that this process began.
const BEGUN_HERE: &str = "staged_since";
const FORMAT: i64 = 1;

/// How the candidate differs from the running configuration.
pub type Differ = fn(&mut Client) -> Result<String>;

pub struct Staged {
    differ: Differ,
    operations: Vec<String>,
    /// What to call each operation in a message.
    labels: Vec<String>,
    fingerprint: String,
    /// When the first was staged, in milliseconds since 1970.
    since: u64,
    /// Whether they were made under a lock that is to last as long as they do.
    locked: bool,
    /// Whether the candidate held someone else's edits first.
    shared: bool,
    /// Why the last work went uncommitted. It stays until new work begins, so that no commit passes for it.
    dropped: Option<String>,
    /// Whether the record stands for a candidate that the user has opened, and not for work that is kept.
    by_hand: bool,
}

enum Found {
    /// With its diff.
    Whole(String),
    /// With the reason.
    Lost(String),
}

impl Staged {
    /// Starts a job that uses the candidate.
    pub fn begin(client: &mut Client, differ: Differ) -> Result<Self> {
        let mut staged = Self::read(differ)?;
        // With work to restore, a lost lock is taken again.
        if staged.has_work() {
            client.revive()?;
        } else {
            client.ready()?;
        }
        if staged.by_hand && client.opened_by_hand {
            staged.dropped = None;
        }
        // Work that has grown too old may still be in the candidate, where this job would commit it.
        if staged.has_work() && !staged.is_waiting() {
            client.discard()?;
            client.unlock(CANDIDATE)?;
            client.remember_locks()?;
        } else if staged.dropped.is_some() {
            client.discard()?;
        }
        Ok(staged)
    }

    pub fn read(differ: Differ) -> Result<Self> {
        let mut staged = Self::empty(differ);
        let Some(mut record) = salt::call("deferred.get", Args::new([record_name()]))?.into_map() else {
            if salt::context(BEGUN_HERE).is_some() {
                staged.dropped = Some("their record is gone, or belongs to another device".into());
            }
            return Ok(staged);
        };
        if record.read("format")? != Some(FORMAT) {
            staged.dropped = Some("a later release staged them".into());
            return Ok(staged);
        }
        staged.operations = record.take("operations")?;
        staged.labels = record.take("labels")?;
        staged.fingerprint = record.take("fingerprint")?;
        staged.since = record.take("since")?;
        staged.locked = record.take("locked")?;
        staged.shared = record.take("shared")?;
        staged.dropped = record.read("dropped")?;
        staged.by_hand = record.take("by_hand")?;
        Ok(staged)
    }

    fn empty(differ: Differ) -> Self {
        let (operations, labels, fingerprint) = Default::default();
        Self {
            differ,
            operations,
            labels,
            fingerprint,
            since: 0,
            locked: false,
            shared: false,
            dropped: None,
            by_hand: false,
        }
    }

    fn save(&self) -> Result<()> {
        let record = map! {
            "format" => FORMAT,
            "operations" => self.operations.iter().collect::<Value>(),
            "labels" => self.labels.iter().collect::<Value>(),
            "fingerprint" => &self.fingerprint,
            "since" => self.since,
            "locked" => self.locked,
            "shared" => self.shared,
            "dropped" => self.dropped.as_ref(),
            "by_hand" => self.by_hand,
        };
        let kept = salt::call("deferred.keep", Args::new([Value::from(record_name()), record.into()]));
        kept.map(drop).map_err(|error| error.context("the staged changes cannot be kept"))
    }

    pub fn has_work(&self) -> bool {
        !self.operations.is_empty()
    }

    /// Whether there is work that a commit could still take.
    pub fn is_waiting(&self) -> bool {
        self.has_work() && (self.was_begun_here() || self.age() <= SHELF_LIFE)
    }

    /// Whether the lock is the user's, rather than one taken only to send the work again.
    pub fn is_locked(&self) -> bool {
        self.locked
    }

    fn was_begun_here(&self) -> bool {
        salt::context(BEGUN_HERE) == Some(self.since.into())
    }

    fn age(&self) -> Duration {
        time::now().saturating_sub(Duration::from_millis(self.since))
    }

    /// The work, for a message.
    pub fn describe(&self) -> String {
        format!("{}, staged {} seconds ago", self.labels.join(", "), self.age().as_secs())
    }

    /// Fails if the last work was dropped, and nothing has been staged since.
    pub fn check_not_dropped(&self) -> Result<()> {
        match &self.dropped {
            Some(why) => {
                Err(Error::execution(format!("The staged changes were lost: {why}. Load them again")))
            }
            None => Ok(()),
        }
    }

    /// Has the candidate hold the work and nothing else. It gives the diff, or nothing if there is no work.
    pub fn restore(&self, client: &mut Client) -> Result<String> {
        match self.find(client)? {
            Found::Whole(diff) => Ok(diff),
            Found::Lost(why) => Err(Error::execution(format!(
                "The staged changes were lost: {why}. Discard them, and load them again"
            ))),
        }
    }

    /// Before a read of the candidate, which is of use even without the work. What was staged with no lock is
    /// anyone's to discard or commit, so a read does not bring it back.
    pub fn show(client: &mut Client, differ: Differ) -> Result<()> {
        let staged = Self::read(differ)?;
        if staged.locked
            && let Err(error) = staged.restore(client)
        {
            client.warn(error.message);
        }
        Ok(())
    }

    fn find(&self, client: &mut Client) -> Result<Found> {
        if !self.has_work() {
            return Ok(Found::Whole(String::new()));
        }
        if !self.is_waiting() {
            return Ok(Found::Lost(format!("an earlier run left them too long ago ({})", self.describe())));
        }
        if !self.was_begun_here() {
            client.warn(format!("The candidate includes the work of an earlier run: {}", self.describe()));
        }
        let held = client.holds(CANDIDATE);
        if held || !self.locked {
            let diff = (self.differ)(client)?;
            if fingerprint(&diff) == self.fingerprint {
                return Ok(Found::Whole(diff));
            }
        }
        client.discard()?;
        client.lock(CANDIDATE).map_err(|error| {
            error.context(
                "The candidate does not hold just the staged changes, which are kept for another try",
            )
        })?;
        if !self.locked {
            client.warn(format!("Edits that had left the candidate were sent again: {}", self.describe()));
        }
        let found = self.send_again(client);
        if !matches!(found, Ok(Found::Whole(_))) {
            client.discard()?;
            if !held {
                client.unlock(CANDIDATE)?;
            }
        }
        client.remember_locks()?;
        found
    }

    fn send_again(&self, client: &mut Client) -> Result<Found> {
        for (operation, label) in self.operations.iter().zip(&self.labels) {
            // The job that staged it has shown its warnings.
            let answer = reply::parse(&client.raw(operation)?)?;
            if let Err(error) = reply::check(&answer) {
                return Ok(Found::Lost(format!("the device now refuses {label}: {error}")));
            }
        }
        let diff = (self.differ)(client)?;
        // With no diff at all, the device has come to hold all that was asked for.
        if diff.is_empty() || fingerprint(&diff) == self.fingerprint {
            return Ok(Found::Whole(diff));
        }
        Ok(Found::Lost(format!("the configuration has changed beneath them ({})", self.describe())))
    }

    /// Sends an edit, and keeps it if the server and `accept` take its reply. Otherwise the work stays as it was.
    pub fn add(
        &mut self,
        client: &mut Client,
        label: &str,
        operation: String,
        accept: impl FnOnce(&Element) -> Result<()>,
    ) -> Result<Element> {
        if self.has_work() {
            self.restore(client)?;
        } else {
            self.since = time::now().as_millis().try_into().unwrap_or_default();
            self.locked = client.holds(CANDIDATE);
            self.shared = !self.locked && !(self.differ)(client)?.is_empty();
        }
        let added = client.rpc(&operation).and_then(|answer| {
            accept(&answer)?;
            self.keep(label, operation, &(self.differ)(client)?)?;
            Ok(answer)
        });
        if added.is_err() {
            self.take_back(client);
        }
        added
    }

    fn keep(&mut self, label: &str, operation: String, diff: &str) -> Result<()> {
        self.operations.push(operation);
        self.labels.push(label.into());
        let before = std::mem::replace(&mut self.fingerprint, fingerprint(diff));
        self.dropped = None;
        self.by_hand = false;
        if let Err(error) = self.save() {
            self.operations.pop();
            self.labels.pop();
            self.fingerprint = before;
            return Err(error);
        }
        if self.operations.len() == 1 {
            salt::set_context(BEGUN_HERE, self.since)?;
        }
        Ok(())
    }

    /// Takes what this job has added out of the candidate. If that fails, the next restore does it or says so.
    pub fn take_back(&self, client: &mut Client) {
        let is_ours_alone = client.holds(CANDIDATE) || !(self.locked || self.shared);
        if !is_ours_alone {
            return;
        }
        let undone = client.rpc("<discard-changes/>").and_then(|_| {
            if self.has_work() {
                self.send_again(client)?;
            }
            Ok(())
        });
        if let Err(error) = undone {
            log::info(format!("the candidate could not be put back yet: {error}"));
        }
    }

    /// As [`Staged::restore`], for a commit, which is where lost work is reported and given up.
    pub fn restore_to_commit(&mut self, client: &mut Client) -> Result<String> {
        match self.find(client)? {
            Found::Whole(diff) => Ok(diff),
            Found::Lost(why) => {
                self.give_up(&why)?;
                self.check_not_dropped().map(|()| String::new())
            }
        }
    }

    /// Drops the work, so that a commit fails until something else is staged.
    pub fn give_up(&mut self, why: &str) -> Result<()> {
        if !self.has_work() {
            return Ok(());
        }
        *self = Self { dropped: Some(why.into()), ..Self::empty(self.differ) };
        self.save()?;
        salt::remove_context(BEGUN_HERE)
    }

    /// Drops the work, which has been committed or is not wanted.
    pub fn clear(&mut self) -> Result<()> {
        // Such a candidate stays open after a commit, and may get more edits.
        if self.is_open_by_hand() {
            return Ok(());
        }
        if self.has_work() || self.dropped.is_some() {
            salt::call("deferred.cancel", Args::new([record_name()]))?;
            salt::remove_context(BEGUN_HERE)?;
        }
        *self = Self::empty(self.differ);
        Ok(())
    }

    /// As [`Staged::clear`], after a commit, whose verdict a failure here must not change.
    pub fn committed(&mut self, client: &mut Client) {
        if let Err(error) = self.clear() {
            client.warn(format!("The record of the staged changes could not be removed: {error}"));
            *self = Self::empty(self.differ);
        }
    }
}

/// Several ids may reach one device, and each is a client of its own.
fn record_name() -> String {
    format!("staged-{}", hash([salt::opts("id").unwrap_or_default().to_string().as_str()]))
}

/// It leaves out what differs between two loads of one text: times, line numbers, and the salted form that
/// Junos gives to a secret.
fn fingerprint(diff: &str) -> String {
    let lines = diff.lines().filter(|line| !line.starts_with("@@") && !line.trim_start().starts_with('#'));
    let words = lines.flat_map(|line| line.split(['"', '<', '>', ' ']));
    let is_salted = |word: &str| word.starts_with('$') && word.matches('$').count() > 1;
    hash(words.filter(|word| !word.is_empty() && !is_salted(word)))
}

/// FNV-1a, since the standard library's hash may differ in the next release.
pub fn hash<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for byte in words.into_iter().flat_map(|word| word.bytes().chain([0])) {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    format!("{hash:016x}")
}
