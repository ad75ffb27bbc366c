//! Looking at a device's jobs, and ending them.

pub use module::functions;

#[proxyhost_macros::module(name = "saltutil")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_matcher::Glob;
    use proxyhost_types::{Error, Map, Result, Value};

    const SIGKILL: i32 = 9;
    const SIGTERM: i32 = 15;
    /// With HUP, INT and QUIT. A job is not a process, so it cannot be paused or told anything else.
    const ENDING: [i32; 5] = [1, 2, 3, SIGKILL, SIGTERM];

    /// List this device's other jobs, running or waiting their turn.
    pub fn running(cx: &Context) -> Vec<Map> {
        cx.other_jobs()
    }

    /// List the jobs whose function fits a glob.
    ///
    /// ```text
    /// salt '*' saltutil.is_running 'state.*'
    /// ```
    pub fn is_running(cx: &Context, fun: &str) -> Vec<Map> {
        let glob = Glob::new(fun);
        let fits = |fun: &Value| fun.as_str().is_some_and(|name| glob.matches(name));
        let mut jobs = cx.other_jobs();
        jobs.retain(|job| {
            job.get("fun")
                .is_some_and(|fun| fits(fun) || fun.as_list().is_some_and(|all| all.iter().any(fits)))
        });
        jobs
    }

    /// Return the job with this jid, or an empty mapping if it is not running.
    pub fn find_job(cx: &Context, jid: &str) -> Map {
        cx.other_jobs().into_iter().find(|job| jid_of(job) == jid).unwrap_or_default()
    }

    /// End a job on this device, if `sig` is 1, 2, 3, 9 or 15. With 0, only look for it.
    pub fn signal_job(cx: &Context, jid: &str, sig: i32) -> Result<String> {
        if sig != 0 && !ENDING.contains(&sig) {
            return Err(Error::invocation("'sig' must be 0, 1, 2, 3, 9 or 15: a job can only be ended"));
        }
        Ok(signal(cx, jid, sig))
    }

    /// End a job on this device. It sends no return.
    ///
    /// ```text
    /// salt sw1 saltutil.kill_job 20260102030405060708
    /// ```
    pub fn kill_job(cx: &Context, jid: &str) -> String {
        signal(cx, jid, SIGKILL)
    }

    /// As `saltutil.kill_job`, reporting signal 15.
    pub fn term_job(cx: &Context, jid: &str) -> String {
        signal(cx, jid, SIGTERM)
    }

    /// End all of this device's other jobs.
    pub fn kill_all_jobs(cx: &Context) -> Vec<String> {
        signal_all(cx, SIGKILL)
    }

    /// As `saltutil.kill_all_jobs`, reporting signal 15.
    pub fn term_all_jobs(cx: &Context) -> Vec<String> {
        signal_all(cx, SIGTERM)
    }

    fn jid_of(job: &Map) -> String {
        job.get("jid").map(Value::to_string).unwrap_or_default()
    }

    fn signal(cx: &Context, jid: &str, sig: i32) -> String {
        let found = if sig == 0 { !find_job(cx, jid).is_empty() } else { cx.minion().kill(jid) };
        if found {
            format!("Signal {sig} sent to job {jid} at pid {}", std::process::id())
        } else {
            String::new()
        }
    }

    fn signal_all(cx: &Context, sig: i32) -> Vec<String> {
        cx.other_jobs().iter().map(|job| signal(cx, &jid_of(job), sig)).collect()
    }
}
