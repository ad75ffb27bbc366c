//! Salt's `sys` module.

pub use module::functions;

#[proxyhost_macros::module(name = "sys")]
mod module {
    use std::collections::BTreeSet;

    use proxyhost_core::Context;
    use proxyhost_matcher::glob;
    use proxyhost_types::{Kind, Kwargs, Map, Rest, Signature, Value, map};

    /// Return the documentation of every function, or of the named modules, functions or globs.
    ///
    /// ```text
    /// salt sw1 sys.doc grains test.ping 'pillar.i*'
    /// ```
    #[guest_safe]
    pub fn doc(cx: &Context, args: Rest) -> Map {
        docs(cx, &Kind::Module, &args)
    }

    /// As `sys.doc`, for states.
    #[guest_safe]
    pub fn state_doc(cx: &Context, args: Rest) -> Map {
        docs(cx, &Kind::State, &args)
    }

    /// As `sys.doc`, for returners.
    #[guest_safe]
    pub fn returner_doc(cx: &Context, args: Rest) -> Map {
        docs(cx, &Kind::Returner, &args)
    }

    /// List every function, or those of the named modules or globs.
    #[guest_safe]
    pub fn list_functions(cx: &Context, args: Rest, _kwargs: Kwargs) -> Value {
        names(cx, &Kind::Module, &args)
    }

    /// As `sys.list_functions`, for states.
    #[guest_safe]
    pub fn list_state_functions(cx: &Context, args: Rest, _kwargs: Kwargs) -> Value {
        names(cx, &Kind::State, &args)
    }

    /// As `sys.list_functions`, for returners.
    #[guest_safe]
    pub fn list_returner_functions(cx: &Context, args: Rest, _kwargs: Kwargs) -> Value {
        names(cx, &Kind::Returner, &args)
    }

    /// List every module, or those that fit the names or globs.
    #[guest_safe]
    pub fn list_modules(cx: &Context, args: Rest) -> Value {
        modules(cx, &Kind::Module, &args)
    }

    /// As `sys.list_modules`, for states.
    #[guest_safe]
    pub fn list_state_modules(cx: &Context, args: Rest) -> Value {
        modules(cx, &Kind::State, &args)
    }

    /// As `sys.list_modules`, for returners.
    #[guest_safe]
    pub fn list_returners(cx: &Context, args: Rest) -> Value {
        modules(cx, &Kind::Returner, &args)
    }

    /// Return the parameters of a function, or of each in a module or glob.
    ///
    /// ```text
    /// salt sw1 sys.argspec grains.get
    /// ```
    #[guest_safe]
    pub fn argspec(cx: &Context, #[default("")] module: Value) -> Map {
        specs(cx, &Kind::Module, module)
    }

    /// As `sys.argspec`, for states.
    #[guest_safe]
    pub fn state_argspec(cx: &Context, #[default("")] module: Value) -> Map {
        specs(cx, &Kind::State, module)
    }

    /// As `sys.argspec`, for returners.
    #[guest_safe]
    pub fn returner_argspec(cx: &Context, #[default("")] module: Value) -> Map {
        specs(cx, &Kind::Returner, module)
    }

    /// Return true. Plugins are reloaded whenever their files change, so nothing is left to do.
    #[guest_safe]
    pub fn reload_modules() -> bool {
        true
    }

    /// The functions that any of `patterns` selects, or all of them if there is none.
    fn select(
        cx: &Context,
        kind: &Kind,
        patterns: &Rest,
        fits: fn(&str, &str) -> bool,
    ) -> impl Iterator<Item = Signature> {
        let patterns: Vec<_> = patterns.0.iter().map(Value::to_string).collect();
        let wanted =
            move |name: &str| patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern, name));
        cx.functions().list(kind).into_iter().filter(move |function| wanted(&function.name))
    }

    fn module_of(name: &str) -> &str {
        name.split('.').next().unwrap_or_default()
    }

    // Salt reads a pattern a little differently in each of the next three.

    fn fits_doc(pattern: &str, name: &str) -> bool {
        fits_module(pattern.trim_end_matches('.'), name) || pattern.is_empty() || pattern == name
    }

    fn fits_function(pattern: &str, name: &str) -> bool {
        if pattern.contains('.') { glob(pattern, name) } else { fits_module(pattern, name) }
    }

    fn fits_module(pattern: &str, name: &str) -> bool {
        if pattern.contains('*') { glob(pattern, name) } else { pattern == module_of(name) }
    }

    fn docs(cx: &Context, kind: &Kind, patterns: &Rest) -> Map {
        select(cx, kind, patterns, fits_doc)
            .map(|function| (function.name.clone(), doc_of(function)))
            .collect()
    }

    /// A function's text, under a line that shows its parameters if it has any.
    fn doc_of(signature: Signature) -> String {
        let list = signature.parameter_list();
        if list.is_empty() {
            return signature.doc;
        }
        let text = format!("{}({list})\n\n{}", signature.name, signature.doc.trim_start_matches('\n'));
        text.trim_end().to_owned()
    }

    fn names(cx: &Context, kind: &Kind, patterns: &Rest) -> Value {
        select(cx, kind, patterns, fits_function).map(|function| function.name).collect()
    }

    fn modules(cx: &Context, kind: &Kind, patterns: &Rest) -> Value {
        let modules =
            select(cx, kind, patterns, fits_module).map(|function| module_of(&function.name).to_owned());
        modules.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn specs(cx: &Context, kind: &Kind, pattern: Value) -> Map {
        let or_null = |items: Value| Some(items).filter(Value::is_truthy);
        let spec = |Signature { name, params, varargs, kwargs, .. }| {
            let spec = map! {
                "args" => or_null(params.iter().map(|param| &param.name).collect()),
                "defaults" => or_null(params.into_iter().filter_map(|param| param.default).collect()),
                "varargs" => varargs.map(|_| true),
                "kwargs" => kwargs.map(|_| true),
            };
            (name, spec)
        };
        select(cx, kind, &Rest(vec![pattern]), fits_function).map(spec).collect()
    }
}
