//! The interface `text`.

use std::path::Path;

use proxyhost_options as opt;
use proxyhost_parse::textfsm::{self, Folder};
use proxyhost_parse::{Budget, regex, xml};
use proxyhost_types::{Error, Map, Result, Value, msgpack};

use super::State;
use super::network::apart;
use crate::bindings::{Reply, wit};
use crate::{Environment, Tree};

async fn compute<T: Send + 'static>(
    env: &dyn Environment,
    work: impl FnOnce(&mut Budget) -> Result<T> + Send + 'static,
) -> Reply<T> {
    let (limits, owner) = (env.limits(), env.owner().to_owned());
    let within_budget = move || {
        let mut budget = Budget::new(limits.cpu, limits.reply);
        (work(&mut budget), budget.is_over_limit())
    };
    let (outcome, is_over_limit) =
        apart(async move { proxyhost_fair::compute(&owner, within_budget).await }).await?;
    outcome.map_err(|mut error| {
        // A budget knows its limit, but not the setting that it came from.
        if is_over_limit {
            error.message += &env.remedy("reply_mb");
        }
        error.into()
    })
}

/// Grains are never read, since drivers write them.
fn folder_setting(env: &dyn Environment) -> Result<Option<String>> {
    let key = opt::TEXTFSM_PATH.name;
    let (own, general) = ([opt::PROXY.name.into(), key.into()], [key.into()]);
    let places: [(_, &[String]); 3] = [(Tree::Opts, &own), (Tree::Opts, &general), (Tree::Pillar, &general)];
    let found =
        places.into_iter().find_map(|(tree, path)| env.lookup(tree, path).filter(|it| it.is_truthy()));
    opt::TEXTFSM_PATH.parse(found)
}

impl wit::text::Host for State {
    async fn find(&mut self, pattern: String, text: String, limit: u32) -> Reply<Vec<u8>> {
        compute(&*self.env, move |budget| {
            Ok(msgpack::encode_map(&regex::find(&pattern, &text, limit as usize, budget)?))
        })
        .await
    }

    async fn replace(&mut self, pattern: String, with: String, text: String, limit: u32) -> Reply<String> {
        compute(&*self.env, move |budget| regex::replace(&pattern, &with, &text, limit as usize, budget))
            .await
    }

    async fn textfsm(&mut self, text: String, options: Vec<u8>) -> Reply<Vec<u8>> {
        let (mut options, setting) = (self.options(&options)?, folder_setting(&*self.env)?);
        let plugins_dir = self.env.lookup(Tree::Opts, &[opt::PLUGINS_DIR.name.into()]);
        let work = move |budget: &mut Budget| {
            let folder =
                || Folder::find(setting, plugins_dir.as_ref().and_then(Value::as_str).map(Path::new));
            let keys: Vec<_> = options.keys().map(ToString::to_string).collect();
            let templates = match keys.join(" ").as_str() {
                "templates" => {
                    let named = options.take::<Map>("templates")?.into_iter();
                    named.map(|(name, text)| (name.to_string(), text.to_string())).collect()
                }
                "file" => vec![folder()?.template(&options.take::<String>("file")?)?],
                "platform command" | "command platform" => {
                    let (platform, command): (String, String) =
                        (options.take("platform")?, options.take("command")?);
                    folder()?.choose(&platform, &command, budget)?
                }
                _ => {
                    return Err(Error::invocation(
                        "the options must be templates, file, or platform and command",
                    ));
                }
            };
            if templates.is_empty() {
                return Ok(msgpack::encode(&Value::Nil));
            }
            Ok(msgpack::encode(&textfsm::parse(&templates, &text, budget)?.into()))
        };
        compute(&*self.env, work).await
    }

    async fn textfsm_index(
        &mut self,
        index: String,
        platform: String,
        command: String,
    ) -> Reply<Vec<String>> {
        compute(&*self.env, move |budget| textfsm::choose(&index, &platform, &command, budget)).await
    }

    async fn diff(&mut self, old: String, new: String, context: u32) -> Reply<String> {
        compute(&*self.env, move |budget| proxyhost_parse::diff(&old, &new, context as usize, budget)).await
    }

    async fn parse_xml(&mut self, text: String) -> Reply<Vec<u8>> {
        compute(&*self.env, move |budget| Ok(msgpack::encode(&xml::parse(&text, budget)?))).await
    }
}
