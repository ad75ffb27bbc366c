//! Renders a file once for the whole fleet, unless it asks something about the device.
//!
//! A render that read no grains, pillar or options, called no function and drew no chance has the same result on every
//! device. That result is used again for as long as the file and all that it imported have the same bytes.

mod load;
pub(crate) mod trace;

use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_options as opt;
use proxyhost_types::sharing::{share_value, weight_of_value};
use proxyhost_types::{Code, Map, Result, Value};
use tokio_util::sync::{CancellationToken, DropGuard};

pub(crate) use self::load::load;
use crate::pool::{self, Link};
use crate::{Cache, Host, Template, pipeline};

/// How often a device gives way to another's render. Two versions of a file could otherwise displace each other for ever.
const MAX_WAITS: usize = 3;
/// The device that renders for all may be waiting for a file that only its own link is slow to bring.
const LEAD_TIME: std::time::Duration = std::time::Duration::from_secs(60);

/// The options that decide how any file is rendered.
const SETTINGS: [&str; 10] = [
    opt::RENDERER.key(),
    opt::RENDERER_WHITELIST.key(),
    opt::RENDERER_BLACKLIST.key(),
    opt::DISABLE_RENDERS.key(),
    opt::JINJA_ENV.key(),
    opt::JINJA_SLS_ENV.key(),
    opt::JINJA_TRIM_BLOCKS.key(),
    opt::JINJA_LSTRIP_BLOCKS.key(),
    opt::ALLOW_UNDEFINED.key(),
    opt::CACHEDIR.key(),
];

static RENDERS: Cache<Key, Mutex<Record>> = Cache::new();

/// A file that many devices may render. The fields are those of a [`Template`].
#[derive(Clone, Default)]
pub struct FleetFile {
    pub name: String,
    pub saltenv: String,
    /// It takes no time to find these unchanged if they are the very bytes that another device had.
    pub bytes: Arc<[u8]>,
    pub sls: Option<String>,
    pub context: Map,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    is_pillar: bool,
    name: String,
    saltenv: String,
    sls: Option<String>,
    /// As text, since the order of a map counts here.
    context: String,
    settings: [Option<Value>; SETTINGS.len()],
}

#[derive(Default)]
struct Record {
    last: Option<Arc<Finding>>,
    /// Not cancelled while a device is rendering for all.
    lead: Option<CancellationToken>,
}

/// What came of one version of a file.
struct Finding {
    source: Version,
    imports: Vec<(String, Option<Version>)>,
    /// `None` if each device has to render for itself.
    data: Option<Value>,
}

struct Version(Mutex<Arc<[u8]>>);

/// The task of rendering for all. The others wait until it is dropped.
struct Lead {
    record: Arc<Mutex<Record>>,
    source: Arc<[u8]>,
    _waiting: DropGuard,
}

/// As [`data`](crate::data). What it gives is [shared](proxyhost_types::sharing).
pub async fn fleet_data(host: Arc<dyn Host>, file: FleetFile) -> Result<Value> {
    host.ready().await?;
    let record = RENDERS.cell(Key::new(&*host, &file));
    let mut waits = 0;
    loop {
        let lead = record.lock().lead.clone();
        let mut is_alone = waits == MAX_WAITS;
        if let Some(lead) = lead {
            is_alone |= tokio::time::timeout(LEAD_TIME, lead.cancelled()).await.is_err();
        }
        let last = record.lock().last.clone();
        if let Some(last) = &last
            && last.source.is(&file.bytes)
        {
            match &last.data {
                Some(data) if last.has_same_imports(&*host, &file.saltenv).await => return Ok(data.clone()),
                Some(_) => {}
                None => is_alone = true,
            }
        }
        let (record, file) = (record.clone(), file.clone());
        // The lead is taken only on a thread, so nobody waits for a device that is itself waiting for one.
        let attempt = move |link: &Link| {
            let lead = if is_alone { None } else { Lead::take(&record, last.as_ref(), &file.bytes) };
            if is_alone || lead.is_some() { render(link, file, &record, lead).map(Some) } else { Ok(None) }
        };
        if let Some(data) = Box::pin(pool::run(host.clone(), attempt)).await? {
            return Ok(data);
        }
        waits += 1;
    }
}

fn render(link: &Link, file: FleetFile, record: &Arc<Mutex<Record>>, lead: Option<Lead>) -> Result<Value> {
    let FleetFile { name, saltenv, bytes, sls, context } = file;
    let (outcome, trace) = trace::record(lead, || {
        let template = Template { text: crate::decode(&name, &bytes)?, name, saltenv, sls, context };
        pipeline::render(link, &template, None).map(share_value)
    });
    match &outcome {
        Ok(data) if !trace.differs => {
            let imported: usize =
                trace.imports.iter().flat_map(|(_, bytes)| bytes).map(|bytes| bytes.len()).sum();
            RENDERS.charge(record, bytes.len() + imported + weight_of_value(data));
            let imports = trace.imports.into_iter().map(|(path, bytes)| (path, bytes.map(Version::new)));
            let finding =
                Finding { source: Version::new(bytes), imports: imports.collect(), data: Some(data.clone()) };
            record.lock().last = Some(Arc::new(finding));
        }
        // The others would fail one after the other, each after the same long time.
        Err(error) if error.code != Code::Cancelled => trace.lead.into_iter().for_each(Lead::give_up),
        _ => {}
    }
    outcome
}

impl Key {
    fn new(host: &dyn Host, file: &FleetFile) -> Self {
        let opts = host.opts();
        Self {
            is_pillar: host.is_pillar(),
            name: file.name.clone(),
            saltenv: file.saltenv.clone(),
            sls: file.sls.clone(),
            context: Value::Map(file.context.clone()).repr(),
            settings: SETTINGS.map(|name| opts.get(name).cloned()),
        }
    }
}

impl Finding {
    async fn has_same_imports(&self, host: &dyn Host, saltenv: &str) -> bool {
        for (path, known) in &self.imports {
            match (host.file(saltenv, path).await, known) {
                (Ok(Some(bytes)), Some(known)) if known.is(&bytes) => {}
                (Ok(None), None) => {}
                // A render tells what is wrong, and where.
                _ => return false,
            }
        }
        true
    }
}

impl Version {
    fn new(bytes: Arc<[u8]>) -> Self {
        Self(Mutex::new(bytes))
    }

    fn is(&self, bytes: &Arc<[u8]>) -> bool {
        let known = self.0.lock().clone();
        if Arc::ptr_eq(&known, bytes) {
            return true;
        }
        let is_same = known == *bytes;
        if is_same {
            // The devices that follow will most likely bring this copy.
            *self.0.lock() = bytes.clone();
        }
        is_same
    }
}

impl Lead {
    /// `None` if another device has it, or has found something newer than `seen`.
    fn take(record: &Arc<Mutex<Record>>, seen: Option<&Arc<Finding>>, source: &Arc<[u8]>) -> Option<Self> {
        let mut state = record.lock();
        let is_taken = state.lead.as_ref().is_some_and(|lead| !lead.is_cancelled());
        if is_taken || state.last.as_ref().map(Arc::as_ptr) != seen.map(Arc::as_ptr) {
            return None;
        }
        let waiting = state.lead.insert(CancellationToken::new()).clone().drop_guard();
        Some(Self { record: record.clone(), source: source.clone(), _waiting: waiting })
    }

    /// Lets each device render for itself.
    fn give_up(self) {
        RENDERS.charge(&self.record, self.source.len());
        let finding = Finding { source: Version::new(self.source), imports: Vec::new(), data: None };
        self.record.lock().last = Some(Arc::new(finding));
    }
}

#[cfg(test)]
mod tests;
