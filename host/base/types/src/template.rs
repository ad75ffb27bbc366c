//! How a plugin's function asks the host to read and render a config for it.

use crate::{Error, Kind, Map, Result, Signature, Value, map};

/// Names the parameters that a config comes from. The host turns them into one argument, before the call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateParams {
    /// The argument that gets the result. It need not be one of the parameters.
    pub into: String,
    /// Holds a URL or a path, or a list of them.
    pub file: Option<String>,
    /// Holds text, or a list of lines.
    pub text: Option<String>,
    /// Holds `jinja`, or None for a config that is not a template. Without it, the engine is always Jinja.
    pub engine: Option<String>,
    pub context: Option<String>,
    pub defaults: Option<String>,
    pub saltenv: Option<String>,
    /// Holds one variable, which has the parameter's name.
    pub variable: Option<String>,
    /// The config is never a template, and comes as bytes if it is not UTF-8.
    pub verbatim: bool,
    /// What the function returns, in place of an error, when there is no config to give it.
    pub on_error: Option<Map>,
}

impl TemplateParams {
    /// The value in `on_error` that stands for the error's message.
    pub const MESSAGE: &str = "{error}";

    pub(crate) fn into_map(self) -> Map {
        map! {
            "into" => self.into,
            "file" => self.file,
            "text" => self.text,
            "engine" => self.engine,
            "context" => self.context,
            "defaults" => self.defaults,
            "saltenv" => self.saltenv,
            "variable" => self.variable,
            "verbatim" => self.verbatim,
            "on_error" => self.on_error,
        }
    }

    pub(crate) fn from_map(mut map: Map, kind: &Kind, signature: &Signature) -> Result<Self> {
        let params = Self {
            into: map.take("into")?,
            file: map.take("file")?,
            text: map.take("text")?,
            engine: map.take("engine")?,
            context: map.take("context")?,
            defaults: map.take("defaults")?,
            saltenv: map.take("saltenv")?,
            variable: map.take("variable")?,
            verbatim: map.take("verbatim")?,
            on_error: map.take("on_error")?,
        };
        // To ignore one would be to give the function another config than it expects.
        let known = Self::default().into_map();
        if let Some(key) = map.keys().find(|key| !known.keys().any(|known| known == *key)) {
            return Err(Error::invocation(format!("has '{key}', which this release does not offer")));
        }
        params.check(kind, signature)?;
        Ok(params)
    }

    /// A template sees credentials, so all that shapes it must come from the caller, and nothing from the plugin.
    fn check(&self, kind: &Kind, signature: &Signature) -> Result<()> {
        if !matches!(kind, Kind::Module | Kind::Proxy | Kind::State) {
            return Err(Error::invocation(format!("is not for a function of kind {kind}")));
        }
        if self.file.is_none() && self.text.is_none() {
            return Err(Error::invocation("names neither a file nor a text"));
        }
        let roles = [
            (&self.file, None),
            (&self.text, None),
            (&self.context, None),
            (&self.defaults, None),
            (&self.variable, None),
            (&self.engine, Some("jinja")),
            (&self.saltenv, Some("base")),
        ];
        for (name, usual) in roles {
            let Some(name) = name else { continue };
            let Some(param) = signature.params.iter().find(|param| param.name == *name) else {
                return Err(Error::invocation(format!("names '{name}', which is not a parameter")));
            };
            let default = param.default.as_ref().unwrap_or(&Value::Nil);
            if default.is_truthy() && *default != Value::from(usual) {
                return Err(Error::invocation(format!("names '{name}', which may not have that default")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Param;

    fn read(kind: &str, template: Map, default: impl Into<Value>) -> Result<TemplateParams> {
        let params = vec![Param { name: "lines".into(), default: Some(default.into()) }];
        TemplateParams::from_map(template, &kind.into(), &Signature { params, ..Signature::default() })
    }

    #[test]
    fn a_declaration_survives_the_manifest() {
        let declared =
            TemplateParams { into: "config".into(), text: Some("lines".into()), ..TemplateParams::default() };
        assert_eq!(read("module", declared.clone().into_map(), ()).ok(), Some(declared));
    }

    #[test]
    fn a_plugin_cannot_supply_its_own_template() {
        let template = map! { "into" => "config", "text" => "lines" };
        assert!(read("module", template.clone(), "{{ pillar }}").is_err());
        assert!(read("returner", template, ()).is_err());
    }

    #[test]
    fn a_faulty_declaration_is_refused() {
        for template in [
            map! { "into" => "config" },
            map! { "into" => "config", "text" => "other" },
            map! { "into" => "config", "text" => "lines", "filter" => "lines" },
        ] {
            assert!(read("module", template, ()).is_err());
        }
    }
}
