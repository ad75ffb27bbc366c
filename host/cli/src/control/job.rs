//! The `call` request: runs a job on the devices that it matches, and reports as they answer.

use std::collections::VecDeque;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use proxyhost_core::{Device, Fleet, Job, Minion, Return, Selection, State, run_job};
use proxyhost_types::{Map, Value, map};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use super::HEARTBEAT;
use super::room::Room;
use super::wire::Writer;

/// In seconds.
pub const DEFAULT_TIMEOUT: f64 = 600.0;
/// After starting the job on so many devices, other tasks get their turn.
const STARTS_PER_TURN: usize = 128;

/// How many devices run a job at once.
#[derive(Clone, Copy, Debug)]
pub enum Batch {
    Count(usize),
    Percent(f64),
}

impl FromStr for Batch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let batch = match text.strip_suffix('%') {
            Some(share) => {
                share.parse().ok().filter(|share| *share > 0.0 && *share <= 100.0).map(Self::Percent)
            }
            None => text.parse().ok().filter(|count| *count > 0).map(Self::Count),
        };
        batch.ok_or("a batch is a number of devices, such as 10, or a share, such as 25%")
    }
}

impl From<Batch> for Value {
    fn from(batch: Batch) -> Self {
        match batch {
            Batch::Count(count) => count.into(),
            Batch::Percent(share) => format!("{share}%").into(),
        }
    }
}

fn job(request: &Map) -> Result<Job> {
    let field = |name| request.get(name).with_context(|| format!("the request has no '{name}'"));
    let tgt_type = request.read::<String>("tgt_type")?;
    let arg = request.read("arg")?.unwrap_or_default();
    let user = request.read::<String>("user")?.unwrap_or_else(|| "local".to_owned());
    let fun = field("fun")?;
    ensure!(
        fun.is_truthy() && matches!(fun, Value::Str(_) | Value::List(_)),
        "'fun' must be a name or a list of names"
    );
    let mut job = Job::local(field("tgt")?, tgt_type.as_deref().unwrap_or("glob"), fun, arg, &user);
    job.load.extend(request.read::<String>("delimiter")?.map(|delimiter| ("delimiter", delimiter)));
    let passed = ["ret", "ret_config", "ret_kwargs", "module_executors", "executor_opts"];
    job.load.extend(passed.into_iter().filter_map(|key| Some((key, request.get(key)?))));
    Ok(job)
}

/// When the client leaves, the devices that have started the job finish it, and no other starts.
pub async fn run(fleet: &Arc<Fleet>, room: &Room, request: &Map, writer: &mut Writer) -> Result<()> {
    let job = Arc::new(job(request)?);
    let patience = request.read("timeout")?.unwrap_or(Duration::from_secs_f64(DEFAULT_TIMEOUT));
    let batch = request.read::<String>("batch")?.map(|batch| batch.parse::<Batch>());
    let batch = batch.transpose().map_err(|why| anyhow!(why))?;
    room.admit(&job, patience, writer).await?;
    // A costly target may take long to match, and is given up if the client leaves meanwhile.
    let Selection { aim, devices } = writer.probe_during(fleet.dispatcher().select(&job)).await??;

    let (mut queue, mut starting) = (VecDeque::new(), FuturesUnordered::new());
    for (minion, verdict) in devices {
        match verdict {
            Some(true) => queue.push_back(minion),
            Some(false) => {}
            None => {
                // A key may wait for days to be accepted.
                let patience =
                    if minion.device().status().state == State::Waiting { Duration::ZERO } else { patience };
                let (aim, job) = (&aim, &job);
                starting.push(async move { (aim.hits(&minion, job, patience).await, minion) });
            }
        }
    }
    let mut matched = queue.len();
    writer.send("job", map! { "jid" => &job.jid }).await?;
    writer
        .send("matched", map! { "ids" => queue.iter().map(|minion| minion.id()).collect::<Value>() })
        .await?;

    let (mut running, mut ended) = (FuturesUnordered::new(), VecDeque::new());
    let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
    heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let width = match batch {
            None => usize::MAX,
            Some(Batch::Count(count)) => count,
            Some(Batch::Percent(share)) => ((matched as f64 * share / 100.0) as usize).max(1),
        };
        let starts = queue.len().min(width.saturating_sub(running.len()));
        if starts > 0 {
            // This fails if the client has left.
            writer.flush().await?;
        }
        for (index, minion) in queue.drain(..starts).enumerate() {
            running.push(timeout(patience, run_job(&minion, &job)).map(move |outcome| (minion, outcome)));
            if (index + 1) % STARTS_PER_TURN == 0 {
                tokio::task::yield_now().await;
                // A job's task keeps its memory until its return is collected.
                while let Some(Some(end)) = running.next().now_or_never() {
                    ended.push_back(end);
                }
            }
        }
        if !ended.is_empty() {
            for (minion, outcome) in std::mem::take(&mut ended) {
                report(fleet, &minion, &job, outcome, writer).await?;
                tokio::task::coop::consume_budget().await;
            }
            continue;
        }
        if running.is_empty() && starting.is_empty() {
            return Ok(());
        }
        tokio::select! {
            biased;
            _ = heartbeat.tick() => writer.probe().await?,
            Some((verdict, minion)) = starting.next() => {
                if verdict.is_none() {
                    writer.send("skipped", trouble(minion.device())).await?;
                } else if verdict == Some(true) {
                    writer.send("matched", map! { "ids" => vec![minion.id()] }).await?;
                    matched += 1;
                    queue.push_back(minion);
                }
            }
            Some((minion, outcome)) = running.next() => report(fleet, &minion, &job, outcome, writer).await?,
            () = std::future::ready(()), if writer.has_unsent() => writer.flush().await?,
        }
    }
}

async fn report(
    fleet: &Fleet,
    minion: &Minion,
    job: &Job,
    outcome: Result<Return, Elapsed>,
    writer: &mut Writer,
) -> Result<()> {
    let Ok(ret) = outcome else {
        let fields = trouble(minion.device());
        // A single command would cut the job short anyway, once the other devices were done.
        if !fleet.process().is_lasting() {
            minion.kill(&job.jid);
        }
        return writer.send("timeout", fields).await;
    };
    let success = ret.is_success();
    let fields = map! {
        "id" => minion.id(), "return" => ret.value, "retcode" => ret.retcode, "success" => success, "out" => ret.out,
    };
    writer.send("return", fields).await
}

fn trouble(device: &Device) -> Map {
    let status = device.status();
    map! { "id" => device.id(), "state" => status.state.as_str(), "error" => status.error }
}
