//! Salt's `match` module.

mod judge;

pub use module::functions;

#[proxyhost_macros::module(name = "match")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Error, FromValue, Kwargs, Map, Rest, Result, Value};

    use super::judge::Judge;
    use crate::lookup::{self, salt_exception};

    const TYPES: [&str; 9] =
        ["compound", "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr"];

    /// Tell whether this device, or `minion_id`, fits a compound target.
    ///
    /// ```text
    /// salt '*' match.compound 'sw* and G@os:junos'
    /// ```
    #[guest_safe]
    pub async fn compound(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, tgt, "compound", ":", minion_id.as_deref()).await
    }

    /// Tell whether this device's id, or `minion_id`, fits a glob.
    #[guest_safe]
    pub async fn glob(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, tgt, "glob", ":", minion_id.as_deref()).await
    }

    /// Tell whether this device's id, or `minion_id`, is in a list.
    #[guest_safe]
    pub async fn list(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, tgt, "list", ":", minion_id.as_deref()).await
    }

    /// Tell whether the start of this device's id, or of `minion_id`, fits a regular expression.
    #[guest_safe]
    pub async fn pcre(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, tgt, "pcre", ":", minion_id.as_deref()).await
    }

    /// Tell whether the grains fit `KEY:GLOB`.
    #[guest_safe]
    pub async fn grain(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, tgt, "grain", delimiter, None).await
    }

    /// Tell whether the grains fit `KEY:REGEX`.
    #[guest_safe]
    pub async fn grain_pcre(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, tgt, "grain_pcre", delimiter, None).await
    }

    /// Tell whether the pillar fits `KEY:GLOB`.
    #[guest_safe]
    pub async fn pillar(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, tgt, "pillar", delimiter, None).await
    }

    /// Tell whether the pillar fits `KEY:REGEX`.
    #[guest_safe]
    pub async fn pillar_pcre(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, tgt, "pillar_pcre", delimiter, None).await
    }

    /// Tell whether the grains `ipv4` or `ipv6` hold this address, or one in this network.
    #[guest_safe]
    pub async fn ipcidr(cx: &Context, tgt: Value) -> Result<bool> {
        fits(cx, tgt, "ipcidr", ":", None).await
    }

    /// Choose the first entry of `lookup` whose key is a target that fits; else the entry `default`.
    ///
    /// ```text
    /// salt '*' match.filter_by '{"core*": 9000, default: 1500}'
    /// ```
    #[guest_safe]
    pub async fn filter_by(
        cx: &Context,
        lookup: Map,
        #[default("compound")] tgt_type: &str,
        minion_id: Option<String>,
        #[default(None)] merge: Value,
        #[default(false)] merge_lists: bool,
        #[default("default")] default: Value,
    ) -> Result<Value> {
        check(tgt_type)?;
        let (targets, mut choices): (Vec<_>, Vec<_>) = lookup.clone().into_iter().unzip();
        match Judge::new(cx, tgt_type, ":", minion_id.as_deref()).first(targets).await? {
            Some(index) => lookup::overlay(choices.swap_remove(index), merge, merge_lists),
            None => Ok(lookup.get_key(&default).into()),
        }
    }

    /// List each key of `lookup` once for every target under it that fits. Returns null if none does.
    ///
    /// ```text
    /// salt '*' match.search_by '{spine: ["sp*"], leaf: ["lf*", "G@role:leaf"]}'
    /// ```
    #[guest_safe]
    pub async fn search_by(
        cx: &Context,
        lookup: Map,
        #[default("compound")] tgt_type: &str,
        minion_id: Option<String>,
    ) -> Result<Option<Vec<Value>>> {
        check(tgt_type)?;
        let (mut keys, mut targets) = (Vec::new(), Vec::new());
        for (key, listed) in lookup {
            targets.extend(Vec::<Value>::from_value(listed)?);
            keys.resize(targets.len(), key);
        }
        let fitting =
            Judge::new(cx, tgt_type, ":", minion_id.as_deref()).fitting(targets, usize::MAX).await?;
        let found: Vec<_> = fitting.into_iter().map(|index| keys[index].clone()).collect();
        Ok(Some(found).filter(|found| !found.is_empty()))
    }

    /// Given `TARGET VALUE ... OTHERWISE`, return the value after the first target that fits.
    ///
    /// Takes `tgt_type`, `minion_id`, `merge` and `merge_lists`, as `match.filter_by` does.
    #[guest_safe]
    pub async fn ifelse(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Value> {
        let mut options = lookup::only(kwargs.clean(), &["tgt_type", "minion_id", "merge", "merge_lists"])?;
        let (pairs, [otherwise]) = args.0.as_chunks() else {
            return Err(salt_exception("The ifelse function must have an odd number of arguments!"));
        };
        let tgt_type = options.read("tgt_type")?.unwrap_or_else(|| "compound".to_owned());
        let minion_id: Option<String> = options.read("minion_id")?;
        check(&tgt_type)?;
        // A condition that is true already ends the search, and one that is false is no target.
        let end = pairs.iter().position(|[tgt, _]| tgt.as_bool() == Some(true)).unwrap_or(pairs.len());
        let open: Vec<_> = pairs[..end].iter().filter(|[tgt, _]| tgt.as_bool().is_none()).collect();
        let targets = open.iter().map(|[tgt, _]| tgt.clone()).collect();
        let first = Judge::new(cx, &tgt_type, ":", minion_id.as_deref()).first(targets).await?;
        match first.map(|index| open[index]).or(pairs.get(end)) {
            Some([_, chosen]) => {
                lookup::overlay(chosen.clone(), options.take("merge")?, options.take("merge_lists")?)
            }
            None => Ok(otherwise.clone()),
        }
    }

    fn check(tgt_type: &str) -> Result<()> {
        // Salt looks the type up among its Python functions, where `list` is spelled `list_`.
        if TYPES.contains(&tgt_type) || tgt_type == "list_" {
            return Ok(());
        }
        Err(Error::invocation(format!("'tgt_type' must be one of: {}", TYPES.join(", "))))
    }

    async fn fits(
        cx: &Context,
        tgt: Value,
        tgt_type: &str,
        delimiter: &str,
        id: Option<&str>,
    ) -> Result<bool> {
        Ok(Judge::new(cx, tgt_type, delimiter, id).first(vec![tgt]).await?.is_some())
    }
}
