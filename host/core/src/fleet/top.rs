//! The state top file, as far as it says which environments a device's plugins come from.

use std::sync::Arc;

use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_render::{Template, top};
use proxyhost_types::{Result, Value};
use tracing::warn;

use crate::job::{Context, Job, Minion, Process};

/// Each environment with its targets.
pub(super) type Environments = Vec<(String, Vec<Target>)>;

pub(super) struct Top {
    template: Template,
    /// Stands for this reading of the file, so that all devices share one fetch of what it imports.
    job: Arc<Job>,
    /// As last rendered.
    environments: Option<Environments>,
    /// Whether it has failed to render for any device, so that environments may be missing.
    pub is_broken: bool,
}

impl Top {
    pub async fn read(process: &Process, id: &str) -> Result<Self> {
        let name = opt::STATE_TOP.get(process.opts());
        let name = name.trim_start_matches("salt://").to_owned();
        let has_fixed_environment = opt::SALTENV.get(process.opts()).is_some();
        let bytes =
            if has_fixed_environment { None } else { process.upstream().file(id, "base", &name).await? };
        let text = proxyhost_render::decode(&name, &bytes.unwrap_or_default());
        let is_broken = text.as_ref().inspect_err(|error| warn!("Syncing from base: {error}")).is_err();
        let text = text.unwrap_or_default();
        let template =
            Template { name, saltenv: "base".into(), text, sls: Some(String::new()), ..Template::default() };
        let job = Arc::new(Job::local("*", "glob", "state.show_top", Vec::new(), "proxyhost"));
        Ok(Self { template, job, environments: None, is_broken })
    }

    /// As the file renders for this device. A file that does not render names no environments.
    pub async fn environments(&mut self, minion: &Arc<Minion>) -> &Environments {
        let may_differ = ["{{", "{%", "#jinja2:"].iter().any(|mark| self.template.text.contains(mark));
        let environments = match self.environments.take() {
            Some(known) if !may_differ => known,
            _ => self.render(minion).await,
        };
        self.environments.insert(environments)
    }

    async fn render(&mut self, minion: &Arc<Minion>) -> Environments {
        // The driver may itself be waiting for this sync.
        let cx = Context::new(minion, Some(self.job.clone()), minion.device().stop().clone()).detached();
        let top = proxyhost_render::data(Arc::new(cx.clone()), self.template.clone(), None)
            .await
            .unwrap_or_else(|error| {
                let error = cx.scrub(&proxyhost_render::without_excerpt(error).message);
                warn!(device = minion.id(), "Syncing from base, as the top file does not render: {error}");
                self.is_broken = true;
                Value::Nil
            });
        let nodegroups = opt::NODEGROUPS.get(minion.process().opts());
        let target = |(tgt, entries): (&Value, &Value)| {
            top::compile(tgt, entries.as_list().unwrap_or_default(), &nodegroups).ok()
        };
        let environment = |(env, body): (&Value, &Value)| {
            Some((env.to_string(), body.as_map()?.iter().filter_map(target).collect()))
        };
        top.as_map().into_iter().flatten().filter_map(environment).collect()
    }
}
