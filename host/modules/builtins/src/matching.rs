//! Salt's `match` module.

pub use module::functions;

#[proxyhost_macros::module(name = "match")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_matcher::{Subject, Target};
    use proxyhost_options as opt;
    use proxyhost_types::{Error, FromValue, Kwargs, Map, Rest, Result, Value};

    use crate::lookup::{self, salt_exception};

    const TYPES: [&str; 9] =
        ["compound", "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr"];

    /// Tell whether this device, or `minion_id`, fits a compound target.
    ///
    /// ```text
    /// salt '*' match.compound 'sw* and G@os:junos'
    /// ```
    #[guest_safe]
    pub fn compound(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, &tgt, "compound", ":", minion_id.as_deref())
    }

    /// Tell whether this device's id, or `minion_id`, fits a glob.
    #[guest_safe]
    pub fn glob(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, &tgt, "glob", ":", minion_id.as_deref())
    }

    /// Tell whether this device's id, or `minion_id`, is in a list.
    #[guest_safe]
    pub fn list(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, &tgt, "list", ":", minion_id.as_deref())
    }

    /// Tell whether the start of this device's id, or of `minion_id`, fits a regular expression.
    #[guest_safe]
    pub fn pcre(cx: &Context, tgt: Value, minion_id: Option<String>) -> Result<bool> {
        fits(cx, &tgt, "pcre", ":", minion_id.as_deref())
    }

    /// Tell whether the grains fit `KEY:GLOB`.
    #[guest_safe]
    pub fn grain(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, &tgt, "grain", delimiter, None)
    }

    /// Tell whether the grains fit `KEY:REGEX`.
    #[guest_safe]
    pub fn grain_pcre(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, &tgt, "grain_pcre", delimiter, None)
    }

    /// Tell whether the pillar fits `KEY:GLOB`.
    #[guest_safe]
    pub fn pillar(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, &tgt, "pillar", delimiter, None)
    }

    /// Tell whether the pillar fits `KEY:REGEX`.
    #[guest_safe]
    pub fn pillar_pcre(cx: &Context, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
        fits(cx, &tgt, "pillar_pcre", delimiter, None)
    }

    /// Tell whether the grains `ipv4` or `ipv6` hold this address, or one in this network.
    #[guest_safe]
    pub fn ipcidr(cx: &Context, tgt: Value) -> Result<bool> {
        fits(cx, &tgt, "ipcidr", ":", None)
    }

    /// Choose the first entry of `lookup` whose key is a target that fits; else the entry `default`.
    ///
    /// ```text
    /// salt '*' match.filter_by '{"core*": 9000, default: 1500}'
    /// ```
    #[guest_safe]
    pub fn filter_by(
        cx: &Context,
        lookup: Map,
        #[default("compound")] tgt_type: &str,
        minion_id: Option<String>,
        #[default(None)] merge: Value,
        #[default(false)] merge_lists: bool,
        #[default("default")] default: Value,
    ) -> Result<Value> {
        check(tgt_type)?;
        for (tgt, chosen) in &lookup {
            if fits(cx, tgt, tgt_type, ":", minion_id.as_deref())? {
                return lookup::overlay(chosen.clone(), merge, merge_lists);
            }
        }
        Ok(lookup.get_key(&default).into())
    }

    /// List each key of `lookup` once for every target under it that fits. Returns null if none does.
    ///
    /// ```text
    /// salt '*' match.search_by '{spine: ["sp*"], leaf: ["lf*", "G@role:leaf"]}'
    /// ```
    #[guest_safe]
    pub fn search_by(
        cx: &Context,
        lookup: Map,
        #[default("compound")] tgt_type: &str,
        minion_id: Option<String>,
    ) -> Result<Option<Vec<Value>>> {
        check(tgt_type)?;
        let mut found = Vec::new();
        for (key, targets) in lookup {
            for tgt in Vec::from_value(targets)? {
                if fits(cx, &tgt, tgt_type, ":", minion_id.as_deref())? {
                    found.push(key.clone());
                }
            }
        }
        Ok(Some(found).filter(|found| !found.is_empty()))
    }

    /// Given `TARGET VALUE ... OTHERWISE`, return the value after the first target that fits.
    ///
    /// Takes `tgt_type`, `minion_id`, `merge` and `merge_lists`, as `match.filter_by` does.
    #[guest_safe]
    pub fn ifelse(cx: &Context, args: Rest, kwargs: Kwargs) -> Result<Value> {
        let mut options = lookup::only(kwargs.clean(), &["tgt_type", "minion_id", "merge", "merge_lists"])?;
        let (pairs, [otherwise]) = args.0.as_chunks() else {
            return Err(salt_exception("The ifelse function must have an odd number of arguments!"));
        };
        let tgt_type = options.read("tgt_type")?.unwrap_or_else(|| "compound".to_owned());
        let minion_id: Option<String> = options.read("minion_id")?;
        check(&tgt_type)?;
        for [tgt, chosen] in pairs {
            if tgt.as_bool().map_or_else(|| fits(cx, tgt, &tgt_type, ":", minion_id.as_deref()), Ok)? {
                return lookup::overlay(chosen.clone(), options.take("merge")?, options.take("merge_lists")?);
            }
        }
        Ok(otherwise.clone())
    }

    fn check(tgt_type: &str) -> Result<()> {
        // Salt looks the type up among its Python functions, where `list` is spelled `list_`.
        if TYPES.contains(&tgt_type) || tgt_type == "list_" {
            return Ok(());
        }
        Err(Error::invocation(format!("'tgt_type' must be one of: {}", TYPES.join(", "))))
    }

    /// A target that cannot be read fits nothing, as in Salt.
    fn fits(cx: &Context, tgt: &Value, tgt_type: &str, delimiter: &str, id: Option<&str>) -> Result<bool> {
        let nodegroups = opt::NODEGROUPS.get(&cx.opts());
        let id = id.filter(|id| !id.is_empty()).unwrap_or(cx.id());
        Target::compile(tgt, tgt_type.trim_end_matches('_'), delimiter, &nodegroups)
            .inspect_err(|error| tracing::debug!(device = cx.id(), "match.{tgt_type}: {error}"))
            .map_or(Ok(false), |target| {
                target.decide(&Subject { id, grains: &cx.grains(), pillar: &cx.pillar() })
            })
    }
}
