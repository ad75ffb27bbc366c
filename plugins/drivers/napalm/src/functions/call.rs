//! `napalm.call`, which takes the methods of NAPALM's drivers by name, and the functions for the connection.

use proxyhost_sdk::prelude::*;

use super::staged::Staged;
use super::{commands, commit, compliance, load};
use crate::{Napalm, reply};

/// The methods that are not getters, with their parameters.
const METHODS: [(&str, &[&str]); 13] = [
    ("cli", &["commands", "encoding"]),
    ("close", &[]),
    ("commit_config", &["message", "revert_in"]),
    ("compare_config", &[]),
    ("compliance_report", &["validation_file", "validation_source"]),
    ("confirm_commit", &[]),
    ("discard_config", &[]),
    ("has_pending_commit", &[]),
    ("is_alive", &[]),
    ("load_merge_candidate", &["filename", "config"]),
    ("load_replace_candidate", &["filename", "config"]),
    ("open", &[]),
    ("rollback", &[]),
];

/// The base class of NAPALM's drivers has these, and none of the drivers fills them in.
const UNIMPLEMENTED: [&str; 4] =
    ["get_firewall_policies", "pre_connection_tests", "connection_tests", "post_connection_tests"];

/// Whether NAPALM has a method of this name that only reads, for whatever driver.
pub(super) fn is_getter(method: &str) -> bool {
    let mut drivers = proxyhost_getters::drivers();
    UNIMPLEMENTED.contains(&method)
        || drivers.any(|driver| proxyhost_getters::offered(driver).contains(&method))
}

/// Gives each argument its name. As in Salt, None counts as left out.
pub(super) fn bind(method: &str, positional: Vec<Value>, mut keywords: Map) -> Result<Map> {
    let parameters = match METHODS.iter().find(|(name, _)| *name == method) {
        Some((_, parameters)) => parameters,
        None if is_getter(method) => proxyhost_getters::parameters(method),
        None if method == "load_template" => {
            return Err(Error::invocation("napalm.call does not offer load_template; use net.load_template"));
        }
        None => return Err(Error::invocation(format!("NAPALM's drivers have no method '{method}'"))),
    };
    keywords.retain(|_, value| !value.is_nil());
    if let Some(key) = keywords.keys().find(|key| !key.as_str().is_some_and(|key| parameters.contains(&key)))
    {
        return Err(Error::arguments(format!("{method}() got an unexpected keyword argument '{key}'")));
    }
    if positional.len() > parameters.len() {
        return Err(Error::arguments(format!("{method}() takes at most {} arguments", parameters.len())));
    }
    for (name, value) in parameters.iter().zip(positional) {
        if keywords.insert(*name, value).is_some() {
            return Err(Error::arguments(format!("{method}() got multiple values for argument '{name}'")));
        }
    }
    Ok(keywords)
}

/// The text of a `salt://` file.
pub(super) fn fetch(url: &str) -> Result<Value> {
    match salt::call("cp.get_file_str", Args::new([url]))? {
        Value::Bool(false) => Err(Error::execution(format!("Source file {url} not found"))),
        text => Ok(text),
    }
}

fn stage(device: &mut Napalm, args: &Map, replace: bool) -> Result<()> {
    commit::for_real()?;
    // With `#[pushes]`, a broken pillar would stop the getters too. The host holds back a template on the same terms.
    salt::call("slsutil.render_template", Args::new(["{{ 1 }}"]))
        .map_err(|error| error.context("Nothing was loaded"))?;
    let text = match (args.read::<String>("filename")?, args.read::<Vec<String>>("config")?) {
        (Some(url), None) => fetch(&url)?,
        (None, Some(lines)) => lines.join("\n").into(),
        _ => return Err(Error::invocation("Give the config as filename or as config")),
    };
    let mut loaded = load::load(device, text, map! { "commit" => false, "replace" => replace });
    if loaded.take("result")? { Ok(()) } else { Err(Error::execution(loaded.take::<String>("comment")?)) }
}

/// NAPALM's `revert_in` is in seconds.
fn commit_config(device: &mut Napalm, args: &Map) -> Result<Vec<String>> {
    if args.get("message").is_some_and(Value::is_truthy) {
        return Err(Error::invocation(
            "commit_config takes no message: a commit's own id stands in its place",
        ));
    }
    let revert = args.read::<u32>("revert_in")?;
    if revert == Some(0) {
        return Err(Error::invocation("revert_in must be at least one second"));
    }
    commit::commit_staged(device, &Map::new(), revert.map(|seconds| Duration::from_secs(seconds.into())))
}

fn confirm_commit(device: &mut Napalm) -> Result<Vec<String>> {
    commit::for_real()?;
    device.change(|engine| {
        let ids = engine.unconfirmed()?;
        if ids.is_empty() {
            return Err(Error::execution("No commit of this proxy's waits to be confirmed"));
        }
        let mut notes = Vec::new();
        for id in ids {
            // Only the last one's notes hold, since nothing is saved until then.
            notes = engine.confirm(&id)?.unwrap_or_default();
        }
        Ok(notes)
    })
}

fn compliance_report(device: &mut Napalm, mut args: Map) -> Result<Map> {
    let rules = match args.read::<String>("validation_file")? {
        Some(url) => salt::call("slsutil.deserialize", Args::new(["yaml".into(), fetch(&url)?]))?,
        None => args.take("validation_source")?,
    };
    compliance::report(rules, |method, keywords| {
        let args = bind(method, Vec::new(), keywords)?;
        match method {
            "cli"
                if args
                    .read::<Vec<String>>("commands")?
                    .iter()
                    .flatten()
                    .all(|it| commands::only_shows(it)) =>
            {
                cli(device, args).map(|outputs| Some(outputs.into()))
            }
            _ if device.offers(method) => device.get(method, &args).map(Some),
            _ if is_getter(method) => Ok(None),
            _ => Err(Error::invocation("a report runs only getters and show commands")),
        }
    })
}

fn cli(device: &mut Napalm, mut args: Map) -> Result<Map> {
    commands::run(device, &args.take::<Vec<String>>("commands")?, args.read("encoding")?)
}

fn dispatch(device: &mut Napalm, method: &str, args: Map) -> Map {
    match method {
        "cli" => reply(cli(device, args)),
        "compliance_report" => reply(compliance_report(device, args)),
        "open" => reply(device.with(|_| Ok(()))),
        "close" => {
            device.disconnect();
            reply(Ok(()))
        }
        "load_merge_candidate" => reply(stage(device, &args, false)),
        "load_replace_candidate" => reply(stage(device, &args, true)),
        "compare_config" => commit::compare(device),
        "discard_config" => reply(Staged::discard()),
        "commit_config" => commit::finished(commit_config(device, &args)),
        "confirm_commit" => commit::finished(confirm_commit(device)),
        "has_pending_commit" => reply(device.change(|engine| engine.has_unconfirmed())),
        "rollback" => commit::finished(commit::roll_back(device)),
        getter => reply(device.get(getter, &args)),
    }
}

#[proxyhost_sdk::module(name = "napalm")]
pub mod module {
    use super::*;

    /// Call a method of NAPALM's drivers by its name: a getter, `cli`, or one that loads or commits config.
    ///
    /// ```text
    /// salt sw1 napalm.call get_arp_table vrf=mgmt
    /// salt sw1 napalm.call get_route_to 192.0.2.0/24 bgp
    /// ```
    #[kind("module", "proxy")]
    pub fn call(device: &mut Napalm, method: &str, args: Rest, kwargs: Kwargs) -> Map {
        match bind(method, args.0, kwargs.clean()) {
            Ok(args) => dispatch(device, method, args),
            Err(error) => reply(Err::<Value, _>(error)),
        }
    }

    /// Whether the connection stands.
    pub fn alive(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("is_alive", &Map::new()))
    }

    /// Open a new session if the present one has ended, or with `force` in any case.
    pub fn reconnect(device: &mut Napalm, #[default(false)] force: bool, kwargs: Kwargs) -> Map {
        if kwargs.0.get("test").is_some_and(Value::is_truthy) {
            return reply(Err::<Value, _>(Error::invocation("napalm.reconnect has no dry run")));
        } else if !force && device.alive() {
            return map! { "out" => (), "result" => true, "comment" => "Already alive." };
        }
        device.disconnect();
        commit::finished(device.with(|_| Ok(vec!["Connection restarted!".to_owned()])))
    }
}
