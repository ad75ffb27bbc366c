//! A published job, and what comes back from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use proxyhost_matcher::Target;
use proxyhost_types::{Args, Error, Map, Result, Value, map};

use crate::agenda::is_deferred;
use crate::deferred::Firing;

/// One publication, shared by all the devices that it matches.
#[derive(Clone, Debug)]
pub struct Job {
    pub jid: String,
    /// The publication as it came: `fun`, `arg`, `tgt`, `tgt_type`, `user` and any others.
    pub load: Map,
    cause: Cause,
}

/// What set a job off.
#[derive(Clone, Debug)]
enum Cause {
    Master,
    /// A caller on this machine, who gets its return.
    Local,
    Schedule {
        /// These are not parsed, as a publication's are.
        args: Args,
        /// Its `jid_include`.
        is_listed: bool,
        /// For the job of a deferred call's timer.
        firing: Option<Arc<Firing>>,
    },
}

impl Job {
    pub fn from_load(mut load: Map) -> Result<Self> {
        if let Some(key) = ["jid", "fun", "arg", "tgt"].into_iter().find(|key| !load.contains(key)) {
            return Err(Error::invocation(format!("the publication has no '{key}'")));
        }
        load.remove("serial");
        Ok(Self { jid: load.read("jid")?.unwrap_or_default(), load, cause: Cause::Master })
    }

    /// A job from this machine, with a new jid. `fun` and `arg` are as `salt` would publish them.
    pub fn local(
        tgt: impl Into<Value>,
        tgt_type: &str,
        fun: impl Into<Value>,
        arg: Vec<Value>,
        user: &str,
    ) -> Self {
        let jid = new_jid();
        let load = map! {
            "fun" => fun, "arg" => arg, "tgt" => tgt, "jid" => &jid, "ret" => "", "tgt_type" => tgt_type, "user" => user,
        };
        Self { jid, load, cause: Cause::Local }
    }

    pub(crate) fn scheduled(mut load: Map, args: Args, is_listed: bool, firing: Option<Firing>) -> Self {
        let jid = new_jid();
        load.insert("jid", &jid);
        Self { jid, load, cause: Cause::Schedule { args, is_listed, firing: firing.map(Arc::new) } }
    }

    pub(crate) fn is_scheduled(&self) -> bool {
        matches!(self.cause, Cause::Schedule { .. })
    }

    pub(crate) fn scheduled_args(&self) -> Option<&Args> {
        let Cause::Schedule { args, .. } = &self.cause else { return None };
        Some(args)
    }

    pub(crate) fn firing(&self) -> Option<&Firing> {
        let Cause::Schedule { firing, .. } = &self.cause else { return None };
        firing.as_deref()
    }

    /// Whether it is an undo, or a commit that was put off. Its config was settled when it was saved.
    pub(crate) fn is_saved_work(&self) -> bool {
        self.is_scheduled() && self.load.get("schedule").and_then(Value::as_str).is_some_and(is_deferred)
    }

    /// Whether `saltutil.running` shows it.
    pub(crate) fn is_listed(&self) -> bool {
        !matches!(self.cause, Cause::Schedule { is_listed: false, .. })
    }

    /// A name, or a list of names.
    pub fn fun(&self) -> &Value {
        self.load.get("fun").unwrap_or(&Value::Nil)
    }

    /// The arguments, or a list of them for each function.
    pub fn arg(&self) -> &[Value] {
        self.load.get("arg").and_then(Value::as_list).unwrap_or_default()
    }

    pub fn tgt_type(&self) -> &str {
        self.load.get("tgt_type").and_then(Value::as_str).unwrap_or("glob")
    }

    pub(crate) fn target(&self, nodegroups: &Map) -> Result<Target> {
        let delimiter = self.load.get("delimiter").and_then(Value::as_str).unwrap_or(":");
        Target::compile(self.load.get("tgt").unwrap_or(&Value::Nil), self.tgt_type(), delimiter, nodegroups)
    }

    /// Whether matching needs nothing but a device's id.
    pub fn targets_by_id(&self) -> bool {
        matches!(self.tgt_type(), "glob" | "list" | "pcre")
    }

    /// Whether it looks at or ends other jobs. Such a job never waits for anything.
    pub fn is_urgent(&self) -> bool {
        let name = self.fun().as_str().and_then(|fun| fun.strip_prefix("saltutil."));
        name.is_some_and(|name| {
            matches!(name, "running" | "is_running") || name.ends_with("_job") || name.ends_with("_all_jobs")
        })
    }

    /// Whether it waits while the queue of returns is full. An undo that is due never does.
    pub(crate) fn waits_for_room(&self) -> bool {
        !matches!(self.cause, Cause::Local) && !self.is_urgent() && self.firing().is_none()
    }

    /// As `saltutil.running` lists it.
    pub fn describe(&self) -> Map {
        let mut description = map! { "pid" => std::process::id() };
        description.extend(&self.load);
        description
    }
}

/// Salt's form, the time in UTC to the microsecond, and never the same twice.
fn new_jid() -> String {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = jiff::Timestamp::now().as_microsecond();
    let next = |last: i64| now.max(last + 1);
    let last =
        LAST.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |last| Some(next(last))).unwrap_or(now);
    jiff::Timestamp::from_microsecond(next(last)).unwrap_or_default().strftime("%Y%m%d%H%M%S%6f").to_string()
}

/// One device's answer. For several functions, each of the first three fields is a map or a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Return {
    pub value: Value,
    pub retcode: Value,
    pub success: Value,
    /// The outputter to show it with.
    pub out: Option<String>,
}

impl Return {
    pub(crate) fn new(value: impl Into<Value>, retcode: i32, out: Option<&str>) -> Self {
        Self {
            value: value.into(),
            retcode: retcode.into(),
            success: (retcode == 0).into(),
            out: out.map(Into::into),
        }
    }

    /// Whether every function succeeded.
    pub fn is_success(&self) -> bool {
        match &self.success {
            Value::Map(each) => each.values().all(Value::is_truthy),
            Value::List(each) => each.iter().all(Value::is_truthy),
            one => one.is_truthy(),
        }
    }

    /// The return as Salt's returners and job caches know it, but for the device's `id`.
    pub fn into_load(self, job: &Job) -> Map {
        let mut load = map! {
            "success" => self.success,
            "return" => self.value,
            "retcode" => self.retcode,
            "jid" => &job.jid,
            "fun" => job.fun(),
            "fun_args" => job.arg().to_vec(),
        };
        load.extend(self.out.map(|out| ("out", out)));
        load.extend(job.load.get("master_id").map(|id| ("master_id", id)));
        load.extend(
            job.load.get("metadata").filter(|data| data.as_map().is_some()).map(|data| ("metadata", data)),
        );
        load
    }
}
