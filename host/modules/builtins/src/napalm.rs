//! `napalm.compliance_report`, whose rules are rendered with the caller's files and pillar. The driver checks them.

pub use module::functions;

#[proxyhost_macros::module(name = "napalm")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Args, Error, Kwargs, Result, Value, map};

    /// Check what a device's getters return against NAPALM's validation rules, from a file or a `string`.
    ///
    /// Other keywords become variables of the template.
    ///
    /// ```text
    /// salt sw1 napalm.compliance_report salt://checks/core.yml
    /// ```
    #[guest_safe]
    pub async fn compliance_report(
        cx: &Context,
        filepath: Option<String>,
        string: Option<String>,
        #[default("jinja|yaml")] renderer: &str,
        kwargs: Kwargs,
    ) -> Result<Value> {
        if cx.functions().signature("napalm.call").is_none() {
            return Err(Error::unavailable("'napalm.compliance_report' is not available."));
        }
        let mut keywords = kwargs.clean();
        keywords.extend(map! { "path" => filepath, "string" => string, "default_renderer" => renderer });
        let rules = cx.call("slsutil.renderer", Args { positional: Vec::new(), keywords }).await?;
        let keywords = map! { "method" => "compliance_report", "validation_source" => rules };
        cx.call("napalm.call", Args { positional: Vec::new(), keywords }).await
    }
}
