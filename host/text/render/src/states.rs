//! Renders an SLS file of states, and keeps track of what in the result is the site's own code.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value};

use crate::{Host, Lane, Template, mark};

/// Modules that give the site's own data and files, or else grains, which are looked at by themselves.
const SITE_MODULES: [&str; 5] = ["config", "cp", "defaults", "pillar", "slsutil"];

pub struct Rendered {
    /// The slots that the site wrote bear its [`mark`].
    pub data: Value,
    /// Whether Jinja tags that the site did not write may have got into it.
    pub may_hold_foreign_tags: bool,
}

/// What makes text more than text, if it is rendered.
pub struct Tags(Vec<String>);

impl Tags {
    pub fn new(opts: &Map) -> Self {
        let mut starts = ["{{", "{%", "#jinja2:"].map(String::from).to_vec();
        for (key, start) in opt::JINJA_ENV.get(opts).iter() {
            let key = key.to_string().to_lowercase();
            let opens = ["block_start_string", "variable_start_string", "line_statement_prefix"];
            if opens.contains(&&*key) && start.is_truthy() {
                starts.push(start.to_string());
            }
        }
        Self(starts)
    }

    pub fn are_in(&self, value: &Value) -> bool {
        mark::any_text(value, &mut |text| self.are_in_text(text))
    }

    fn are_in_text(&self, text: &str) -> bool {
        self.0.iter().any(|start| text.contains(start))
    }
}

/// Whether what this function returns counts as written by the site.
pub fn gives_site_data(function: &str) -> bool {
    function.split('.').next().is_some_and(|module| SITE_MODULES.contains(&module))
}

pub async fn render(host: Arc<dyn Host>, mut template: Template) -> Result<Rendered> {
    let opts = host.opts();
    let tags = Tags::new(&opts);
    let saw_tags = AtomicBool::new(opts.get("grains").is_some_and(|grains| tags.are_in(grains)));
    let border = Arc::new(Border { host, tags, saw_tags });
    template.text = mark::source(&template.text);
    let data = crate::data(border.clone(), template, None).await.map_err(|mut error| {
        error.message = mark::plain(&error.message).into_owned();
        error
    })?;
    Ok(Rendered { data, may_hold_foreign_tags: border.saw_tags.load(Ordering::Relaxed) })
}

/// Sees all that enters and leaves the render.
struct Border {
    host: Arc<dyn Host>,
    tags: Tags,
    saw_tags: AtomicBool,
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Host for Border {
    fn opts(&self) -> Map {
        self.host.opts()
    }

    async fn ready(&self) -> Result<()> {
        self.host.ready().await
    }

    async fn ready_for_config(&self) -> Result<()> {
        self.host.ready_for_config().await
    }

    fn failed(&self, error: &Error) {
        self.host.failed(error);
    }

    fn is_pillar(&self) -> bool {
        self.host.is_pillar()
    }

    fn has(&self, kind: &Kind, name: &str) -> bool {
        self.host.has(kind, name)
    }

    fn has_module(&self, kind: &Kind, module: &str) -> bool {
        self.host.has_module(kind, module)
    }

    async fn prepare(&self, name: &str) -> Result<()> {
        self.host.prepare(name).await
    }

    /// What comes back as it was given is still the site's, as with a default or the map of `grains.filter_by`.
    async fn call(&self, kind: &Kind, name: &str, mut args: Args) -> Result<Value> {
        let (mut slots, mut own_tags) = (HashSet::new(), HashSet::new());
        for argument in args.positional.iter_mut().chain(args.keywords.values_mut()) {
            mark::any_text(argument, &mut |text| {
                if mark::is_slot(text) {
                    slots.insert(mark::plain(text).into_owned());
                }
                if self.tags.are_in_text(text) {
                    own_tags.insert(mark::plain(text).into_owned());
                }
                false
            });
            mark::remove(argument);
        }
        let mut result = self.host.call(kind, name, args).await?;
        let mut is_foreign = |text: &str| self.tags.are_in_text(text) && !own_tags.contains(text);
        if !(*kind == Kind::Module && gives_site_data(name)) && mark::any_text(&result, &mut is_foreign) {
            self.saw_tags.store(true, Ordering::Relaxed);
        }
        if !slots.is_empty() {
            mark::edit_text(&mut result, &mut |text| {
                if slots.contains(text) {
                    *text = mark::source(text);
                }
            });
        }
        Ok(result)
    }

    async fn file(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        let Some(bytes) = self.host.file(saltenv, path).await? else { return Ok(None) };
        match crate::decode(path, &bytes) {
            Ok(text) if text.contains(mark::SLOT) => Ok(Some(mark::source(&text).into_bytes().into())),
            // The renderer reports a file that is not text.
            _ => Ok(Some(bytes)),
        }
    }

    fn owner(&self) -> &str {
        self.host.owner()
    }

    fn lane(&self) -> Lane {
        self.host.lane()
    }
}
