//! Prometheus metrics and a health check over HTTP. Both are off unless `metrics_listen` is set.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::{Display, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use proxyhost_core::{Fleet, State};
use proxyhost_master::Link;
use proxyhost_options as opt;
use proxyhost_types::Map;
use tokio::net::{TcpListener, TcpStream};

use crate::lobby::{Lobby, Visit};

const REQUEST_TIME: Duration = Duration::from_secs(10);

/// Starts serving, if the options ask for it. A bare port means the loopback address.
pub async fn start(opts: &Map, fleet: &Arc<Fleet>, link: Option<&Arc<Link>>) -> anyhow::Result<()> {
    let Some(address) = opt::METRICS_LISTEN.get(opts) else { return Ok(()) };
    let listener = match address.trim().parse() {
        Ok(port) => TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port))).await,
        Err(_) => TcpListener::bind(address.trim()).await,
    };
    let listener = listener.with_context(|| format!("metrics_listen: cannot listen on {address}"))?;
    let per_device = opt::METRICS_PER_DEVICE.get(opts);
    tokio::spawn(
        Arc::new(Endpoint { fleet: fleet.clone(), link: link.cloned(), per_device }).serve(listener),
    );
    Ok(())
}

struct Endpoint {
    fleet: Arc<Fleet>,
    link: Option<Arc<Link>>,
    per_device: bool,
}

impl Endpoint {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let lobby = Lobby::new((proxyhost_os::descriptors::limit() / 64).clamp(8, 128));
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely out of descriptors, which trying again at once would not mend.
                lobby.clear_idle();
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let visit = lobby.enter().await;
            tokio::spawn(tokio::time::timeout(REQUEST_TIME, self.clone().attend(stream, visit)));
        }
    }

    async fn attend(self: Arc<Self>, stream: TcpStream, visit: Visit) {
        let has_asked = AtomicBool::new(false);
        let service = hyper::service::service_fn(|request| {
            has_asked.store(true, Ordering::Relaxed);
            let answer = self.clone().answer(request.method().clone(), request.uri().path().to_owned());
            async { Ok::<_, Infallible>(answer.await) }
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        let connection =
            http.keep_alive(false).max_buf_size(16 << 10).serve_connection(TokioIo::new(stream), service);
        let mut connection = std::pin::pin!(connection);
        // Only a client that has sent no request makes way.
        if visit.unless_crowded_out(&mut connection).await.is_none() && has_asked.load(Ordering::Relaxed) {
            _ = connection.await;
        }
    }

    async fn answer(self: Arc<Self>, method: Method, path: String) -> Response<Full<Bytes>> {
        let (status, body) = match path.as_str() {
            _ if !matches!(method, Method::GET | Method::HEAD) => {
                (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".into())
            }
            // The page looks at every device.
            "/metrics" => match proxyhost_fair::compute("metrics page", move || self.metrics()).await {
                Ok(page) => (StatusCode::OK, page),
                Err(error) => (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")),
            },
            "/health" | "/healthz" => match self.trouble() {
                None => (StatusCode::OK, "ok\n".into()),
                Some(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
            },
            _ => (StatusCode::NOT_FOUND, "see /metrics or /health\n".into()),
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = status;
        let kind = hyper::header::HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
        response.headers_mut().insert(hyper::header::CONTENT_TYPE, kind);
        response
    }

    /// Devices that are down are the network's trouble, not this process's.
    fn trouble(&self) -> Option<String> {
        let health = self.link.as_ref()?.health();
        if health.queue.problem.is_some() {
            return health.queue.problem;
        }
        let is_connected = health.masters.iter().any(|master| master.connected);
        if is_connected { None } else { Some("no master is connected".into()) }
    }

    fn metrics(&self) -> String {
        let (mut page, devices, counters) =
            (Page::default(), self.fleet.process().devices(), self.fleet.process().counters());
        page.family(
            "build_info",
            "The release that is running.",
            [(label("version", env!("CARGO_PKG_VERSION")), 1)],
        );
        let mut states = BTreeMap::from(State::ALL.map(|state| (state.as_str(), 0)));
        devices.iter().for_each(|device| *states.entry(device.status().state.as_str()).or_default() += 1);
        page.family(
            "devices",
            "Devices in each state.",
            states.iter().map(|(state, count)| (label("state", state), count)),
        );
        if self.per_device {
            let up = devices
                .iter()
                .map(|device| (label("device", device.id()), u8::from(device.status().state.is_usable())));
            page.family("device_up", "Whether the device is usable.", up);
        }
        page.single(
            "jobs_running",
            "Jobs that have not returned.",
            self.fleet.minions().iter().map(|it| it.job_count()).sum::<usize>(),
        );
        page.single("jobs_total", "Jobs that have ended, one for each device.", counters.jobs.get());
        page.single("job_failures_total", "Jobs that failed or were killed.", counters.job_failures.get());
        page.single(
            "job_seconds_total",
            "Time that those jobs took.",
            counters.job_microseconds.get() as f64 / 1e6,
        );
        page.single("logins_total", "Attempts to open a device.", counters.logins.get());
        page.single("login_failures_total", "Attempts that failed.", counters.login_failures.get());
        page.single(
            "instances_replaced_total",
            "Instances replaced after a trap, a kill or growth.",
            counters.instances_replaced.get(),
        );
        page.single(
            "instances_rested_total",
            "Instances dropped because they were idle.",
            counters.instances_rested.get(),
        );
        page.single("pillar_fetches_total", "Requests for pillar.", counters.pillar_fetches.get());
        let unused = self
            .fleet
            .plugin_report()
            .iter()
            .filter(|row| row.get("error").is_some_and(|why| !why.is_nil()))
            .count();
        page.single("plugins_failed", "Plugin files that are not in use.", unused);
        if let Some(health) = self.link.as_ref().map(|link| link.health()) {
            let masters = || health.masters.iter().map(|master| (label("master", &master.name), master));
            page.family(
                "master_connected",
                "Whether the master's jobs can arrive.",
                masters().map(|(name, it)| (name, u8::from(it.connected))),
            );
            page.family(
                "master_connections_total",
                "Times that the master became connected.",
                masters().map(|(name, it)| (name, it.connections)),
            );
            page.single("queue_length", "Returns and events that wait for a master.", health.queue.length);
            page.single("queue_bytes", "Their size.", health.queue.bytes);
            page.single("queue_dropped_total", "Returns and events that were lost.", health.queue.dropped);
        }
        page.0
    }
}

/// Prometheus's text format, in which a name that ends in `_total` is a counter.
#[derive(Default)]
struct Page(String);

impl Page {
    fn single(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, [(String::new(), value)]);
    }

    fn family(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, impl Display)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(self.0, "# HELP proxyhost_{name} {help}\n# TYPE proxyhost_{name} {kind}");
        for (labels, value) in samples {
            _ = writeln!(self.0, "proxyhost_{name}{labels} {value}");
        }
    }
}

fn label(name: &str, value: &str) -> String {
    format!("{{{name}=\"{}\"}}", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
