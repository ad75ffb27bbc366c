//! The state top file, as far as it says which environments a device's plugins come from.

use std::sync::Arc;

use proxyhost_matcher::{Index, Subject, Target};
use proxyhost_options as opt;
use proxyhost_render::{FleetFile, top};
use proxyhost_types::sharing::Identity;
use proxyhost_types::{Map, Result, Value};
use tracing::warn;

use crate::device::Device;
use crate::job::{Context, Job, Minion, Process};

pub(super) struct Top {
    file: FleetFile,
    has_jinja: bool,
    /// Stands for this reading of the file, so that all devices share one fetch of what it imports.
    job: Arc<Job>,
    /// As last rendered, and what was made of that.
    rendered: Option<Map>,
    environments: Arc<[Environment]>,
    /// Whether it has failed to render for any device, so that environments may be missing.
    pub is_broken: bool,
}

struct Environment {
    name: String,
    targets: Vec<Target>,
    index: Index,
    is_slow: bool,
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
        let has_jinja = ["{{", "{%", "#jinja2:"].iter().any(|mark| text.contains(mark));
        let (bytes, sls) = (text.into_bytes().into(), Some(String::new()));
        let file = FleetFile { name, saltenv: "base".into(), bytes, sls, context: Map::new() };
        let job = Arc::new(Job::local("*", "glob", "state.show_top", Vec::new(), "proxyhost"));
        Ok(Self { file, has_jinja, job, rendered: None, environments: Arc::default(), is_broken })
    }

    /// All that the file names, as it rendered for the last device. A file that does not render names none.
    pub fn environments(&self) -> impl Iterator<Item = &String> {
        self.environments.iter().map(|environment| &environment.name)
    }

    /// Those in which a target may match the device.
    pub async fn environments_of(&mut self, minion: &Arc<Minion>) -> Result<Vec<String>> {
        if self.rendered.is_none() || self.has_jinja {
            Box::pin(self.render(minion)).await?;
        }
        let (environments, device) = (self.environments.clone(), minion.device().clone());
        let work = move || {
            let matching = environments.iter().filter(|environment| environment.may_match(&device));
            matching.map(|environment| environment.name.clone()).collect()
        };
        if self.environments.iter().any(|environment| environment.is_slow) {
            return Box::pin(proxyhost_fair::compute(minion.id(), work)).await;
        }
        Ok(work())
    }

    async fn render(&mut self, minion: &Arc<Minion>) -> Result<()> {
        // The driver may itself be waiting for this sync.
        let cx = Context::new(minion, Some(self.job.clone()), minion.device().stop().clone()).detached();
        let top = proxyhost_render::fleet_data(Arc::new(cx.clone()), self.file.clone()).await.unwrap_or_else(
            |error| {
                let error = cx.scrub(&proxyhost_render::without_excerpt(error).message);
                warn!(device = minion.id(), "Syncing from base, as the top file does not render: {error}");
                self.is_broken = true;
                Value::Nil
            },
        );
        let top = top.into_map().unwrap_or_default();
        if self.rendered.as_ref().map(Identity::of) != Some(Identity::of(&top)) {
            let (rendered, nodegroups) = (top.clone(), opt::NODEGROUPS.get(minion.process().opts()));
            self.environments =
                proxyhost_fair::compute(minion.id(), move || compile(&rendered, &nodegroups)).await?;
            self.rendered = Some(top);
        }
        Ok(())
    }
}

fn compile(top: &Map, nodegroups: &Map) -> Arc<[Environment]> {
    let target = |(tgt, entries): (&Value, &Value)| {
        top::compile(tgt, entries.as_list().unwrap_or_default(), nodegroups).ok()
    };
    // A device that matches nothing syncs from base as well, so a file with nothing else need not be matched.
    let has_only_base = top.keys().all(|env| env.as_str() == Some("base"));
    let environment = |(env, body): (&Value, &Value)| {
        let body = body.as_map()?;
        let targets: Vec<_> =
            if has_only_base { Vec::new() } else { body.iter().filter_map(target).collect() };
        Some(Environment {
            name: env.to_string(),
            index: Index::new(&targets),
            is_slow: top::are_slow(&targets),
            targets,
        })
    };
    top.iter().filter_map(environment).collect()
}

impl Environment {
    fn may_match(&self, device: &Device) -> bool {
        let facts = device.facts();
        let candidates =
            self.index.candidates(&Subject { id: device.id(), grains: &facts.grains, pillar: &facts.pillar });
        let mut numbers = candidates.iter().chain(self.index.while_starting());
        numbers.any(|number| device.matches(&self.targets[*number]) != Some(false))
    }
}
