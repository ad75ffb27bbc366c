//! Calls a plugin's function whose manifest asks the host to read and render its config.
//!
//! That is done in the caller's context, before the plugin is in the chain of calls and before the driver's turn is
//! taken. So the template sees what the caller may see, and it can query the device.

use std::sync::Arc;

use proxyhost_render::config;
use proxyhost_types::{Args, Error, Export, Map, Result, TemplateParams, Value, map};

use crate::Context;
use crate::catalog::Loaded;
use crate::function::Function;

impl Context {
    /// Calls an execution function with a config that has been rendered already, and must not be again.
    pub async fn call_with_rendered(&self, name: &str, args: Args) -> Result<Value> {
        let mut function = self.find("module", name).await?;
        if let Function::Plugin(_, export) = &mut function
            && export.template.is_some()
        {
            Arc::make_mut(export).template.iter_mut().for_each(|template| template.verbatim = true);
        }
        self.invoke(&function, args).await
    }

    pub(crate) async fn run_with_config(
        &self,
        plugin: &Arc<Loaded>,
        export: &Arc<Export>,
        template: &TemplateParams,
        mut args: Map,
    ) -> Result<Value> {
        let variables = variables(template, &args);
        let supplied = async {
            self.refuse_slips(&Function::Plugin(plugin.clone(), export.clone()), &args)?;
            config::supply(Arc::new(self.clone()), template, &mut args).await
        };
        if let Err(error) = supplied.await {
            return self.answer_for(export, template, self.scrub_error(error, &variables));
        }
        let mut outcome = self.run_plugin(plugin, export, args).await;
        self.scrub_failure(&mut outcome, &variables);
        // Some functions tell of a failure in a shape of their own, and by the job's return code.
        if let Ok(Value::Map(returned)) = &mut outcome
            && (self.retcode() != 0 || tells_of_failure(returned))
        {
            for key in message_keys(template) {
                self.scrub_said(returned.get_mut(&key.to_string()), &variables);
            }
            self.scrub_said(returned.get_mut("warnings"), &variables);
        }
        outcome
    }

    /// Masks credentials in what a failed push says, since a device quotes the line that it rejects.
    pub fn scrub_failure(&self, outcome: &mut Result<Value>, variables: &Map) {
        match outcome {
            Err(error) => error.message = self.scrub_rendered(&error.message, variables),
            Ok(Value::Map(returned)) if tells_of_failure(returned) => {
                self.scrub_said(returned.get_mut("comment"), variables);
            }
            Ok(_) => {}
        }
    }

    /// What a function gives when there is no config to call it with.
    fn answer_for(&self, export: &Export, template: &TemplateParams, error: Error) -> Result<Value> {
        if export.kind == "state" {
            return Ok(map! { "result" => false, "changes" => Map::new(), "comment" => error.message }.into());
        }
        let Some(mut answer) = template.on_error.clone() else { return Err(error) };
        answer.extend(message_keys(template).map(|key| (key, &error.message)));
        if !tells_of_failure(&answer) {
            self.set_retcode(1);
        }
        Ok(answer.into())
    }

    /// Masks the credentials that a template may have had: the device's, a state run's, and those among `variables`.
    pub fn scrub_error(&self, error: Error, variables: &Map) -> Error {
        Error { message: self.scrub_rendered(&error.message, variables), ..error }
    }

    fn scrub_said(&self, said: Option<&mut Value>, variables: &Map) {
        match said {
            Some(Value::Str(text)) => *text = self.scrub_rendered(text, variables),
            Some(Value::List(items)) => items.iter_mut().for_each(|it| self.scrub_said(Some(it), variables)),
            _ => {}
        }
    }

    fn scrub_rendered(&self, text: &str, variables: &Map) -> String {
        let seen = map! { "pillar" => self.pillar(), "variables" => variables.clone() };
        self.device.facts().secrets_with(&seen).scrub(&self.scrub(text))
    }
}

/// The arguments that hold a template's variables.
fn variables(template: &TemplateParams, args: &Map) -> Map {
    let names = [&template.defaults, &template.context, &template.variable].into_iter().flatten();
    names.map(|name| (name, args.get(name))).collect()
}

/// The keys of `on_error` that hold the message.
fn message_keys(template: &TemplateParams) -> impl Iterator<Item = &Value> {
    let entries = template.on_error.iter().flatten();
    entries.filter(|(_, value)| value.as_str() == Some(TemplateParams::MESSAGE)).map(|(key, _)| key)
}

fn tells_of_failure(returned: &Map) -> bool {
    ["result", "success"].iter().any(|key| returned.get(key) == Some(&Value::Bool(false)))
}
