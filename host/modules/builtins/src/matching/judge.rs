//! Tries targets on the calling device, on another thread if that may take long.

use proxyhost_core::Context;
use proxyhost_matcher::{Subject, Target};
use proxyhost_options as opt;
use proxyhost_types::{Result, Value};

/// So few plain targets are tried sooner than the work is handed to a thread.
const FEW_TARGETS: usize = 64;

pub struct Judge {
    cx: Context,
    tgt_type: String,
    delimiter: String,
    id: String,
}

impl Judge {
    /// `id` stands in for the device's own.
    pub fn new(cx: &Context, tgt_type: &str, delimiter: &str, id: Option<&str>) -> Self {
        Self {
            cx: cx.clone(),
            tgt_type: tgt_type.trim_end_matches('_').to_owned(),
            delimiter: delimiter.to_owned(),
            id: id.filter(|id| !id.is_empty()).unwrap_or(cx.id()).to_owned(),
        }
    }

    /// The position of the first target that fits.
    pub async fn first(self, targets: Vec<Value>) -> Result<Option<usize>> {
        Ok(self.fitting(targets, 1).await?.pop())
    }

    /// The positions of the targets that fit, up to `most` of them.
    pub async fn fitting(self, targets: Vec<Value>, most: usize) -> Result<Vec<usize>> {
        if targets.len() <= FEW_TARGETS && !targets.iter().any(|tgt| Target::may_be_slow(tgt, &self.tgt_type))
        {
            return self.search(&targets, most);
        }
        let device = self.cx.device().clone();
        proxyhost_fair::compute(device.id(), move || self.search(&targets, most)).await?
    }

    fn search(&self, targets: &[Value], most: usize) -> Result<Vec<usize>> {
        let Self { cx, tgt_type, delimiter, id } = self;
        let nodegroups = opt::NODEGROUPS.get(&cx.opts());
        let subject = Subject { id, grains: &cx.grains(), pillar: &cx.pillar() };
        let mut found = Vec::new();
        for (index, tgt) in targets.iter().enumerate() {
            match Target::compile(tgt, tgt_type, delimiter, &nodegroups) {
                Ok(target) if target.decide(&subject)? => found.push(index),
                Ok(_) => {}
                // A target that cannot be read fits nothing, as in Salt.
                Err(error) => tracing::debug!(device = cx.id(), "match.{tgt_type}: {error}"),
            }
            if found.len() == most {
                break;
            }
        }
        Ok(found)
    }
}
