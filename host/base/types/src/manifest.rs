//! What a plugin says about itself. `describe` in the WIT documents the keys.

use crate::setting::Setting;
use crate::{Error, Kind, Map, Param, Result, Signature, TemplateParams, Value, map};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub doc: String,
    /// For a driver, the names that it answers to besides its file's stem.
    /// For any other plugin, the proxytypes that it is offered to; empty means all.
    pub proxytypes: Vec<String>,
    pub needs: Needs,
    /// A driver's own settings, beside those of its transports. `None` if it does not say which it reads.
    pub settings: Option<Vec<Setting>>,
    pub functions: Vec<Export>,
    /// A driver whose `init` can make all that it holds again, and which has nothing to shut down.
    /// The host may drop its instance while the device is idle.
    pub stateless: bool,
    /// A driver whose functions do not go by the grains that it gives, so a single command need not read them.
    pub ignores_grains: bool,
}

/// What a plugin asks for. It gets the part that the operator also allows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    pub transports: Vec<String>,
    /// Salt functions, as names or globs.
    pub calls: Vec<String>,
    /// Endpoints other than `device`.
    pub endpoints: Vec<String>,
    pub secrets: Vec<String>,
    pub folders: Vec<String>,
}

/// One function of a plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct Export {
    pub kind: Kind,
    /// Whether it runs in the device's standing instance, rather than in a fresh one.
    pub on_driver: bool,
    pub signature: Signature,
    /// The parameters that the host reads and renders into a config, before the call.
    pub template: Option<TemplateParams>,
    /// Whether it brings new config to the device. Every function with a `template` does.
    pub pushes: bool,
}

impl Manifest {
    pub fn into_map(self) -> Map {
        let Needs { transports, calls, endpoints, secrets, folders } = self.needs;
        // As a need, this makes a host that cannot render refuse the plugin, rather than hand it a raw template.
        let templates = self.functions.iter().any(|export| export.template.is_some());
        map! {
            "name" => self.name,
            "version" => self.version,
            "doc" => self.doc,
            "proxytypes" => self.proxytypes,
            "needs" => map! {
                "transports" => transports,
                "calls" => calls,
                "endpoints" => endpoints,
                "secrets" => secrets,
                "folders" => folders,
                "templates" => templates,
            },
            "settings" => self.settings.map(|all| all.into_iter().map(Setting::into_map).collect::<Value>()),
            "functions" => self.functions.into_iter().map(Export::into_map).collect::<Value>(),
            "stateless" => self.stateless,
            "ignores_grains" => self.ignores_grains,
        }
    }

    /// Unknown keys are ignored, but an unknown need is refused: the plugin would not work without it.
    pub fn from_map(mut map: Map) -> Result<Self> {
        let mut asked: Map = map.read("needs")?.unwrap_or_default();
        let needs = Needs {
            transports: asked.take("transports")?,
            calls: asked.take("calls")?,
            endpoints: asked.take("endpoints")?,
            secrets: asked.take("secrets")?,
            folders: asked.take("folders")?,
        };
        asked.remove("templates");
        if let Some((need, _)) = asked.iter().find(|(_, wanted)| wanted.is_truthy()) {
            return Err(Error::invocation(format!("it needs '{need}', which this release does not offer")));
        }
        let settings: Option<Vec<Map>> = map.take("settings")?;
        Ok(Self {
            name: map.take("name")?,
            version: map.read("version")?.unwrap_or_default(),
            doc: map.read("doc")?.unwrap_or_default(),
            proxytypes: map.take("proxytypes")?,
            needs,
            settings: settings.map(|all| all.into_iter().map(Setting::from_map).collect()).transpose()?,
            functions: map
                .take::<Vec<Map>>("functions")?
                .into_iter()
                .map(Export::from_map)
                .collect::<Result<_>>()?,
            stateless: map.take("stateless")?,
            ignores_grains: map.take("ignores_grains")?,
        })
    }
}

impl Export {
    fn into_map(self) -> Map {
        let Signature { name, doc, params, varargs, kwargs, outputter } = self.signature;
        let param = |Param { name, default }| match default {
            Some(default) => map! { "name" => name, "default" => default },
            None => map! { "name" => name },
        };
        map! {
            "kind" => self.kind.as_str(),
            "name" => name,
            "doc" => doc,
            "on_driver" => self.on_driver,
            "params" => params.into_iter().map(param).collect::<Value>(),
            "varargs" => varargs,
            "kwargs" => kwargs,
            "outputter" => outputter,
            "pushes" => self.pushes,
            "template" => self.template.map(TemplateParams::into_map),
        }
    }

    fn from_map(mut map: Map) -> Result<Self> {
        let param = |mut map: Map| Ok(Param { name: map.take("name")?, default: map.remove("default") });
        let kind = map.read::<String>("kind")?.as_deref().map(Kind::from).unwrap_or_default();
        let signature = Signature {
            name: map.take("name")?,
            doc: map.read("doc")?.unwrap_or_default(),
            params: map.take::<Vec<Map>>("params")?.into_iter().map(param).collect::<Result<_>>()?,
            varargs: map.take("varargs")?,
            kwargs: map.take("kwargs")?,
            outputter: map.take("outputter")?,
        };
        let declared: Option<Map> = map.take("template")?;
        let template = declared.map(|declared| TemplateParams::from_map(declared, &kind, &signature));
        let template = template
            .transpose()
            .map_err(|error| Error::invocation(format!("the template of {} {error}", signature.name)))?;
        let pushes = map.take::<bool>("pushes")? || template.is_some();
        Ok(Self { kind, on_driver: map.take("on_driver")?, signature, template, pushes })
    }
}
