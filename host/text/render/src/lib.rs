//! Salt's renderers: Jinja with Python's values, shebang pipelines, and top files.
//!
//! This crate knows no device. All that a template can reach outside itself is a [`Host`].

mod cache;
pub mod condition;
pub mod config;
mod fault;
mod filters;
mod flaw;
mod jinja;
pub mod mark;
mod masks;
mod merge;
mod pipeline;
mod pool;
mod python;
mod reuse;
mod seats;
pub mod states;
pub mod top;

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value};

pub use cache::Cache;
pub use filters::{Address, regex_escape};
pub use flaw::{Cause, Flaw};
pub use jinja::{Outline, UNKNOWN, normal_path};
pub use merge::Merge;
pub use pipeline::RENDERERS;
pub use python::wrap::wrap;
pub use reuse::{FleetFile, fleet_data};

/// Text to render, and where it came from.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// Its path under `salt://`, or a label: for errors, `tpldir` and relative imports.
    pub name: String,
    /// Where its imports are looked for.
    pub saltenv: String,
    pub text: String,
    /// The dotted name, if this is an SLS file. It sets `slspath` and its kin, and selects `jinja_sls_env`.
    pub sls: Option<String>,
    /// Extra variables. They win over all others, even `pillar`.
    pub context: Map,
}

/// What a template sees of the world.
#[async_trait]
pub trait Host: Send + Sync {
    /// With `grains` and `pillar` in it, as Salt keeps them.
    fn opts(&self) -> Map;

    /// Fails if nothing may be rendered just now. It is asked before `opts`.
    async fn ready(&self) -> Result<()> {
        Ok(())
    }

    /// As [`Host::ready`], for what more a template needs if its result will be sent to the device.
    async fn ready_for_config(&self) -> Result<()> {
        Ok(())
    }

    /// Hears why a render failed, even if its caller goes on to hide that.
    fn failed(&self, _error: &Error) {}

    /// Whether there is a function of this kind and name.
    fn has(&self, kind: &Kind, name: &str) -> bool;

    /// Whether there may be functions named `module.*`.
    fn has_module(&self, kind: &Kind, module: &str) -> bool;

    /// Until this has been called for a function, `has` may say yes where it is only likely.
    async fn prepare(&self, _name: &str) -> Result<()> {
        Ok(())
    }

    async fn call(&self, kind: &Kind, name: &str, args: Args) -> Result<Value>;

    /// A file to import or include; `None` if there is none.
    async fn file(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>>;

    /// The id of the device whose share of the threads the render uses.
    fn owner(&self) -> &str;

    /// Which threads to render on. A render may wait only for renders in other lanes, and never in a circle.
    fn lane(&self) -> Lane;

    /// Whether the files are those of pillar, whose logins stay the text that was typed.
    fn is_pillar(&self) -> bool {
        false
    }
}

/// A share of the rendering threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lane {
    /// Tells apart callers that others may have to wait for, such as one that occupies a driver.
    pub group: u8,
    /// How many calls led here.
    pub depth: usize,
}

/// Renders Jinja, and nothing else. Dropping the future stops the work.
pub async fn text(host: Arc<dyn Host>, template: Template) -> Result<String> {
    pool::run(host, move |link| jinja::render(link, &template, &template.text)).await
}

/// Those of `names` that a Jinja template never reads, nor any file that it includes, imports or extends.
///
/// The template is rendered only if it computes the name of such a file.
pub async fn unused(host: Arc<dyn Host>, template: Template, names: Vec<String>) -> Result<Vec<String>> {
    pool::run(host, move |link| jinja::unused(link, &template, names)).await
}

/// Renders through the pipeline of the first line, or else `default_renderer`, or else the option `renderer`.
pub async fn data(host: Arc<dyn Host>, template: Template, default_renderer: Option<&str>) -> Result<Value> {
    let default = default_renderer.map(str::to_owned);
    pool::run(host, move |link| pipeline::render(link, &template, default.as_deref())).await
}

/// The flaws that show without rendering: renderers, syntax, and the names of filters and tests.
///
/// A template with `sls` is checked through its pipeline, and any other as Jinja. Imports are not followed.
pub fn check(opts: &Map, template: &Template) -> Vec<Flaw> {
    let work = || match &template.sls {
        Some(_) => pipeline::check(opts, template),
        None => jinja::check(opts, template),
    };
    match on_deep_stack(|| Ok(work())) {
        Ok(Ok(flaws)) => flaws,
        Ok(Err(flaw)) => vec![flaw],
        Err(error) => vec![error.into()],
    }
}

/// What a template writes, calls and imports, as far as that shows without rendering. `sls` is as for [`check`].
pub fn outline(opts: &Map, template: &Template) -> Result<Outline> {
    on_deep_stack(|| match &template.sls {
        Some(_) => pipeline::outline(opts, template),
        None => jinja::outline(opts, template),
    })
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(pool::STACK_BYTES).spawn_scoped(scope, work);
        thread
            .map_err(Error::exception)?
            .join()
            .unwrap_or_else(|_| Err(Error::exception("the parser failed")))
    })
}

/// The names of the Jinja filters, sorted.
pub fn filters() -> Vec<&'static str> {
    filters::filter_names().collect()
}

/// The names of the Jinja tests.
pub fn tests() -> Vec<&'static str> {
    filters::test_names().collect()
}

/// The text of a template file: UTF-8 or UTF-16, without its byte order mark, with `\n` ending each line.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    proxyhost_format::text::decode(bytes)
        .map_err(|error| Error::execution(format!("cannot read {name}: {error}")))
}

/// An error of rendering without the lines that it quotes, for files that may hold secrets.
pub fn without_excerpt(mut error: Error) -> Error {
    // The cut is made in the text, as the first excerpt may be that of a template which a function has rendered.
    if let Some(start) = error.message.find(fault::EXCERPT_START) {
        error.message.truncate(start);
    }
    error
}
