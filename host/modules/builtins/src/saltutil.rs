//! Salt's `saltutil` module.

mod jobs;
mod sync;

pub fn functions() -> Vec<proxyhost_core::Builtin> {
    [module::functions(), jobs::functions(), sync::functions()].into_iter().flatten().collect()
}

#[proxyhost_macros::module(name = "saltutil")]
mod module {
    use std::time::Duration;

    use proxyhost_core::Context;
    use proxyhost_types::{Error, Kwargs, Result};

    use crate::{cp, lookup};

    /// Compile the pillar again. Returns once the new one is in use; with `wait=True`, fails after `timeout` seconds.
    ///
    /// ```text
    /// salt '*' saltutil.refresh_pillar
    /// ```
    #[alias("pillar_refresh")]
    pub async fn refresh_pillar(
        cx: &Context,
        #[default(false)] wait: bool,
        #[default(30)] timeout: Duration,
        #[default(true)] clean_cache: bool,
    ) -> Result<bool> {
        let late = |_| Error::timeout(format!("the pillar was not refreshed within {timeout:?}"));
        let facts = cx.facts();
        let refresh = facts.refresh_pillar(clean_cache);
        if wait { tokio::time::timeout(timeout, refresh).await.map_err(late)? } else { refresh.await }?;
        Ok(true)
    }

    /// Read the grains again, the device's too, and then the pillar unless `refresh_pillar=False`.
    pub async fn refresh_grains(cx: &Context, kwargs: Kwargs) -> Result<bool> {
        let options = lookup::only(kwargs.clean(), &["refresh_pillar", "clean_pillar_cache"])?;
        let with_pillar = options.read("refresh_pillar")?.unwrap_or(true);
        cx.facts().refresh_grains().await?;
        if with_pillar {
            cx.facts().refresh_pillar(options.read("clean_pillar_cache")?.unwrap_or(false)).await?;
        }
        Ok(true)
    }

    /// Read the grains again, as Salt does when it reloads modules. Plugins reload whenever their files change.
    pub async fn refresh_modules(cx: &Context, _kwargs: Kwargs) -> Result<bool> {
        cx.facts().refresh_grains().await.map(|()| true)
    }

    /// Return true. Targets and beacons always follow the present grains and pillar, so nothing is left to do.
    #[alias("refresh_beacons")]
    pub fn refresh_matchers() -> bool {
        true
    }

    /// Delete the files that `cp` has cached. Plugins and returns that await delivery stay.
    pub async fn clear_cache(cx: &Context) -> Result<bool> {
        cp::clear_cache(cx).await.map(|()| true)
    }

    /// Have the master delete this device's key.
    pub async fn revoke_auth(cx: &Context, #[default(false)] preserve_minion_cache: bool) -> Result<bool> {
        cx.upstream().revoke_key(cx.id(), preserve_minion_cache).await
    }
}
