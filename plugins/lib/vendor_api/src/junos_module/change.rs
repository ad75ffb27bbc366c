//! One job's use of the candidate. Each change is made under the lock, so none commits or discards another
//! client's edits.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::database::Database;
use super::load::{Ignored, Load};
use super::quoting;
use crate::junos::{Commit, Junos, Timer, compare, shaped, timer};
use crate::netconf::Client;
use crate::netconf::reply::ChangeError;
use crate::netconf::staged::Staged;

/// A key of `__context__`: the lock came from `junos.lock`, and so stays until `junos.unlock`.
const KEEPS_LOCK: &str = "keeps_lock";
const LOAD_FAILED: &str = "Could not load configuration due to :";
const ONLY_LOADED: &str = "The configuration loads, and was taken back for the dry-run.";
const INSTALLED: &str = "Successfully loaded and committed!";
const CONFIRMED: &str = "This confirmed an earlier commit, which was to be rolled back unless confirmed";

pub struct Job<'a> {
    junos: &'a mut Junos,
    staged: Staged,
    dry: bool,
}

pub struct Done {
    pub message: &'static str,
    pub diff: String,
    pub dry: bool,
    /// Whether the device had the configuration already.
    pub is_idle: bool,
    /// The device's own account of the commit, if `detail` asked for that.
    pub detail: Option<Value>,
}

/// Salt's words for a commit that fails at its check, and for one that fails after it.
struct Failures(&'static str, &'static str);

const OF_COMMIT: Failures =
    Failures("Could not perform commit check due to", "Commit check succeeded but actual commit failed with");
const OF_INSTALL: Failures =
    Failures("Commit check threw the following exception:", "Commit check successful but commit failed with");

fn pending_diff(client: &mut Client) -> Result<String> {
    compare(client, 0)
}

impl<'a> Job<'a> {
    pub fn begin(junos: &'a mut Junos, wait: Option<Duration>, dry: bool) -> Result<Self> {
        let staged = Staged::begin(&mut junos.netconf, pending_diff)?;
        junos.netconf.timeout = wait.or(junos.usual_timeout);
        if !staged.has_work() && !junos.is_locked() {
            salt::remove_context(KEEPS_LOCK)?;
        }
        Ok(Self { junos, staged, dry })
    }

    /// Does the work, and then leaves the candidate with what is staged, or else empty.
    fn run<T>(self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.run_failing_with(work)
    }

    fn run_failing_with<T, E: From<Error>>(
        mut self,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let outcome = work(&mut self);
        if !self.staged.is_waiting() {
            self.junos.netconf.discard()?;
            if !self.junos.is_always_locked && salt::context(KEEPS_LOCK).is_none() {
                self.junos.unlock()?;
            }
        }
        self.junos.netconf.remember_locks()?;
        outcome
    }

    fn lock(&mut self) -> Result<()> {
        self.junos.lock().map_err(quoting("Could not gain lock due to :"))
    }

    /// Takes the lock for a change that must not carry staged work along.
    fn lock_alone(&mut self) -> Result<()> {
        self.check_nothing_waits()?;
        self.lock()
    }

    fn check_nothing_waits(&self) -> Result<()> {
        if self.staged.is_waiting() {
            let work = self.staged.describe();
            return Err(Error::execution(format!(
                "The candidate holds changes from junos.load ({work}); commit them or unlock it."
            )));
        }
        Ok(())
    }

    fn done(&self, message: &'static str, diff: String) -> Done {
        Done { message, diff, dry: self.dry, is_idle: false, detail: None }
    }

    fn committed(&self, message: &'static str, reply: &Element, options: &Commit) -> Result<Done> {
        let detail = if options.detail { Some(shaped(reply, "xml")?) } else { None };
        Ok(Done { detail, ..self.done(message, String::new()) })
    }

    pub fn load(self, load: Load) -> Result<Done> {
        self.run(|job| {
            job.lock()?;
            if job.dry {
                job.staged.restore(&mut job.junos.netconf)?;
                let diff = job.send(&load).and_then(|()| job.junos.diff(0));
                job.staged.take_back(&mut job.junos.netconf);
                return Ok(job.done(ONLY_LOADED, diff?));
            }
            let accept = |answer: &Element| load.ignored.check(answer);
            let added = job.staged.add(&mut job.junos.netconf, &load.path, load.request, accept);
            added.map_err(quoting(LOAD_FAILED))?;
            Ok(job.done("Successfully loaded the configuration.", String::new()))
        })
    }

    fn send(&mut self, load: &Load) -> Result<()> {
        let answer = self.junos.netconf.rpc(&load.request);
        answer.and_then(|answer| load.ignored.check(&answer)).map_err(quoting(LOAD_FAILED))
    }

    pub fn install(mut self, load: &Load, options: &Commit, database: &Database) -> Result<Done> {
        let Some(opening) = database.opening()? else {
            return self.run(|job| job.lock_alone().and_then(|()| job.load_and_commit(load, options)));
        };
        self.check_nothing_waits()?;
        self.junos.open_database(&opening).map_err(quoting("Could not open the configuration due to :"))?;
        let done = if database.has_diff() {
            self.load_and_commit(load, options)
        } else {
            self.commit_unseen(load, options)
        };
        self.junos.close_private();
        done
    }

    fn load_and_commit(&mut self, load: &Load, options: &Commit) -> Result<Done> {
        self.send(load)?;
        let diff = self.junos.diff(0)?;
        if diff.is_empty() {
            return Ok(Done { is_idle: true, ..self.done("Configuration already applied!", diff) });
        }
        if self.dry {
            return self.rehearse(diff, &OF_INSTALL);
        }
        self.commit_alone(options, &OF_INSTALL)?;
        Ok(self.done(INSTALLED, diff))
    }

    /// For a database that has no diff and no commit check.
    fn commit_unseen(&mut self, load: &Load, options: &Commit) -> Result<Done> {
        self.send(load)?;
        if self.dry {
            return Ok(self.done(ONLY_LOADED, String::new()));
        }
        self.junos.commit(options).map_err(|error| error.reword(quoting("Commit failed with")))?;
        Ok(self.done(INSTALLED, String::new()))
    }

    /// Commits what `load` puts into an empty candidate.
    pub fn change(
        self,
        load: impl FnOnce(&mut Junos) -> Result<()>,
        options: &Commit,
        message: &'static str,
    ) -> Result<Done> {
        self.run(|job| {
            job.lock_alone()?;
            load(job.junos)?;
            if job.dry {
                let diff = job.junos.diff(0)?;
                return job.rehearse(diff, &OF_COMMIT);
            }
            let reply = job.commit_alone(options, &OF_COMMIT)?;
            job.committed(message, &reply, options)
        })
    }

    pub fn rollback(self, id: u32, options: &Commit) -> Result<Done> {
        self.run(|job| {
            job.lock()?;
            let loaded = job.junos.rollback(id).map_err(quoting("Rollback failed due to"));
            let outcome = loaded.and_then(|()| {
                let diff = job.junos.diff(0)?;
                if job.dry {
                    return job.rehearse(diff, &OF_COMMIT);
                }
                job.staged.clear()?;
                job.commit_alone(options, &OF_COMMIT)?;
                Ok(job.done("Rollback successful", diff))
            });
            if job.staged.is_waiting() {
                job.staged.take_back(&mut job.junos.netconf);
            }
            outcome
        })
    }

    pub fn commit(self, options: &Commit) -> Result<Done> {
        self.run(|job| {
            if job.dry {
                job.staged.check_not_dropped()?;
                let mut diff = job.staged.restore(&mut job.junos.netconf)?;
                if job.staged.is_open_by_hand() {
                    diff = job.junos.diff(0)?;
                } else {
                    job.lock()?;
                }
                return job.rehearse(diff, &OF_COMMIT);
            }
            job.staged.restore_to_commit(&mut job.junos.netconf)?;
            let is_by_hand = job.staged.is_open_by_hand();
            if !is_by_hand {
                job.lock()?;
            }
            let timer = job.before_commit()?;
            if !job.staged.has_work() && !is_by_hand && timer == Timer::Clear {
                job.junos.netconf.warn("Nothing was loaded, so the commit changes no configuration");
            }
            let outcome = job.check_and_commit(timer, options, &OF_COMMIT);
            let reply = job.after_commit(outcome)?;
            job.committed("Commit Successful.", &reply, options)
        })
    }

    /// With lost work, the only thing left for a commit to do is to confirm an earlier one.
    fn before_commit(&mut self) -> Result<Timer> {
        let timer = timer(&mut self.junos.netconf)?;
        if let Err(lost) = self.staged.check_not_dropped() {
            if timer != Timer::Waiting {
                return Err(lost);
            }
            self.junos.netconf.warn(lost.message);
        }
        Ok(timer)
    }

    /// Settles what becomes of the staged work.
    fn after_commit<T>(&mut self, outcome: Result<T, ChangeError>) -> Result<T, ChangeError> {
        let why = match &outcome {
            Ok(_) => {
                self.staged.committed(&mut self.junos.netconf);
                return outcome;
            }
            Err(ChangeError::Unsure(_)) => "their commit got no clear answer, and may have taken effect",
            Err(ChangeError::Failed(error)) if error.code == Code::Execution => {
                "the device refused their commit"
            }
            // It never came to the commit, so the next one may have them.
            Err(ChangeError::Failed(_)) => return outcome,
        };
        if self.staged.has_work() {
            self.junos.netconf.warn("The loaded changes are no longer staged");
        }
        if let Err(error) = self.staged.give_up(why) {
            self.junos.netconf.warn(error.message);
        }
        outcome
    }

    fn commit_alone(&mut self, options: &Commit, failures: &Failures) -> Result<Element> {
        let timer = timer(&mut self.junos.netconf)?;
        let reply = self.check_and_commit(timer, options, failures)?;
        // Work that is too old stays on record until a commit has said so.
        if !self.staged.has_work() {
            self.staged.committed(&mut self.junos.netconf);
        }
        Ok(reply)
    }

    fn check_and_commit(
        &mut self,
        timer: Timer,
        options: &Commit,
        failures: &Failures,
    ) -> Result<Element, ChangeError> {
        if timer == Timer::Waiting {
            // A check of its own would confirm the earlier commit even if this one then failed.
            let reply = self.junos.commit_for_reply(options);
            let reply = reply.map_err(|error| error.reword(quoting("Commit failed with")))?;
            self.junos.netconf.warn(CONFIRMED);
            return Ok(reply);
        }
        self.send_check().map_err(quoting(failures.0))?;
        self.junos.commit_for_reply(options).map_err(|error| error.reword(quoting(failures.1)))
    }

    fn send_check(&mut self) -> Result<()> {
        Ok(self.junos.commit(&Commit { check: true, ..Commit::default() })?)
    }

    /// What a dry run has in place of the commit.
    fn rehearse(&mut self, diff: String, failures: &Failures) -> Result<Done> {
        let message = match timer(&mut self.junos.netconf)? {
            Timer::Clear => {
                self.send_check().map_err(quoting(failures.0))?;
                "Commit check passed, but skipping commit for dry-run and rolling back configuration."
            }
            Timer::Waiting => {
                "Skipping commit for dry-run, and the commit check too: it would confirm a commit that is waiting."
            }
            Timer::Unknown => {
                "Skipping commit for dry-run, and the commit check too: it would confirm a commit that is waiting, \
                 and the device does not show whether one is."
            }
        };
        Ok(self.done(message, diff))
    }

    pub fn check(self) -> Result<()> {
        self.run(|job| {
            job.staged.restore(&mut job.junos.netconf)?;
            let timer = job.before_commit()?;
            if job.dry && timer != Timer::Clear {
                return Err(Error::execution("a dry run: the check could confirm a commit that is waiting"));
            }
            // Whoever checks a load does not mean to confirm something else.
            if job.staged.has_work() && timer == Timer::Waiting {
                return Err(Error::execution("a commit that is waiting, which the check would confirm"));
            }
            job.send_check()?;
            if timer == Timer::Waiting {
                job.junos.netconf.warn(CONFIRMED);
            }
            Ok(())
        })
    }

    pub fn keep_lock(self) -> Result<()> {
        self.run(|job| job.lock().and_then(|()| salt::set_context(KEEPS_LOCK, true)))
    }

    pub fn unlock(self) -> Result<()> {
        self.run(|job| {
            salt::remove_context(KEEPS_LOCK)?;
            if !job.junos.is_locked() && !job.staged.has_work() && job.staged.check_not_dropped().is_ok() {
                return Err(Error::execution("this proxy does not hold the lock"));
            }
            job.staged.clear()
        })
    }
}

/// How the candidate, with what is staged, differs from a past commit.
pub fn diff(junos: &mut Junos, id: u32) -> Result<String> {
    Staged::read(pending_diff)?.restore(&mut junos.netconf)?;
    junos.diff(id)
}

/// Before an RPC that reads the candidate.
pub fn show_staged(junos: &mut Junos) -> Result<()> {
    Staged::show(&mut junos.netconf, pending_diff)
}

fn raw_job(junos: &mut Junos) -> Result<Job<'_>> {
    let wait = junos.netconf.timeout;
    Job::begin(junos, wait, false)
}

/// As [`Staged::send_by_hand`].
pub fn send_by_hand(junos: &mut Junos, rpc: &str, request: &str) -> Result<Option<Element>> {
    let mut job = raw_job(junos)?;
    job.staged.send_by_hand(&mut job.junos.netconf, rpc, request)
}

pub fn raw_load(junos: &mut Junos, request: String, ignored: &Ignored) -> Result<Element> {
    let mut job = raw_job(junos)?;
    if !job.junos.is_locked() && !job.staged.has_work() {
        // It goes to the shared candidate, which outlasts the session, and a later commit is about that.
        job.staged.clear()?;
        return job.junos.netconf.rpc(&request);
    }
    let accept = |answer: &Element| ignored.check(answer);
    job.run(|job| job.staged.add(&mut job.junos.netconf, "load-configuration", request, accept))
}

pub fn raw_commit(junos: &mut Junos, request: &str, only_checks: bool) -> Result<Element, ChangeError> {
    raw_job(junos)?.run_failing_with(|job| {
        job.staged.restore_to_commit(&mut job.junos.netconf)?;
        job.before_commit()?;
        if only_checks {
            return Ok(job.junos.netconf.rpc(request)?);
        }
        let outcome = job.junos.netconf.apply("commit", request);
        job.after_commit(outcome)
    })
}

pub fn raw_discard(junos: &mut Junos, request: &str) -> Result<Element> {
    raw_job(junos)?.run(|job| {
        job.staged.clear()?;
        job.junos.netconf.rpc(request)
    })
}
