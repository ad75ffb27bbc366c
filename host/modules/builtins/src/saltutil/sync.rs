//! `saltutil.sync_all` and each `sync_*`. They differ only in their data, so they are built from a table.

use proxyhost_core::{Builtin, Context, Form, SyncRequest, sync_plugins};
use proxyhost_types::{Error, Map, Param, Result, Signature, Value};

/// One of the kinds of module that Salt syncs.
struct Kind {
    /// As in `sync_NAME`, and in the return of `sync_all`.
    name: &'static str,
    /// The default of `refresh`, if the function has that parameter.
    refresh: Option<bool>,
    /// What Salt calls the kind when it refuses to sync it from a master.
    masterless_only: Option<&'static str>,
}

const fn kind(name: &'static str, refresh: Option<bool>) -> Kind {
    Kind { name, refresh, masterless_only: None }
}

const fn local_kind(name: &'static str, title: &'static str) -> Kind {
    Kind { name, refresh: Some(true), masterless_only: Some(title) }
}

/// In the order of Salt's return.
const KINDS: [Kind; 20] = [
    local_kind("tops", "Master top"),
    kind("clouds", Some(true)),
    kind("beacons", Some(true)),
    kind("modules", Some(true)),
    kind("states", Some(true)),
    kind("sdb", None),
    kind("grains", Some(true)),
    kind("renderers", Some(true)),
    kind("returners", Some(true)),
    kind("output", Some(true)),
    kind("utils", Some(true)),
    kind("log_handlers", Some(true)),
    kind("executors", Some(true)),
    kind("proxymodules", Some(false)),
    kind("engines", Some(false)),
    kind("thorium", Some(false)),
    kind("serializers", Some(true)),
    kind("matchers", Some(false)),
    local_kind("pillar", "Pillar"),
    local_kind("wrapper", "Wrapper"),
];

impl Kind {
    /// The folder on the file server, without its underscore.
    fn form(&self) -> &'static str {
        if self.name == "proxymodules" { "proxy" } else { self.name }
    }

    /// Whether new plugins of this kind can change grains or pillar.
    fn feeds_pillar(&self) -> bool {
        matches!(self.name, "grains" | "pillar")
    }

    fn signature(&self, name: &str) -> Signature {
        let doc = match self.form() {
            form if Form::named(form).is_some() => {
                format!("As `saltutil.sync_all`, for `salt://_{form}` alone.")
            }
            form => {
                format!("Return an empty list: `salt://_{form}` holds no kind of plugin that proxyhost runs.")
            }
        };
        signature(name, doc, self.refresh, self.feeds_pillar())
    }
}

const SYNC_ALL: &str = "\
Fetch the .wasm plugins from the file server and bring them into use, then refresh grains and pillar.

Returns what changed, by kind. A plugin that cannot be used is listed with the reason, and fails the job.

    salt '*' saltutil.sync_all saltenv=base,dev extmod_whitelist=acme";

pub fn functions() -> Vec<Builtin> {
    let mut all = vec![Builtin {
        signature: signature("all", SYNC_ALL.to_owned(), Some(true), true),
        guest_safe: false,
        call: |cx, args| Box::pin(sync_all(cx, args)),
    }];
    // A `Builtin` holds a plain function, so each kind gets a copy of `sync_one`.
    macro_rules! each {
        ($($index:literal)*) => { [$(builtin::<$index>(KINDS[$index].name)),*] };
    }
    let each: [Builtin; KINDS.len()] = each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    let output = each.iter().find(|builtin| builtin.signature.name == "saltutil.sync_output");
    all.extend(output.map(|output| Builtin {
        signature: Signature { name: "saltutil.sync_outputters".to_owned(), ..output.signature.clone() },
        ..*output
    }));
    all.extend(each);
    all.extend(module::functions());
    all
}

fn builtin<const INDEX: usize>(name: &str) -> Builtin {
    Builtin {
        signature: KINDS[INDEX].signature(name),
        guest_safe: false,
        call: |cx, args| Box::pin(sync_one(cx, &KINDS[INDEX], args)),
    }
}

fn signature(name: &str, doc: String, refresh: Option<bool>, feeds_pillar: bool) -> Signature {
    let defaults = [
        ("saltenv", Some(Value::Nil)),
        ("refresh", refresh.map(Value::from)),
        ("extmod_whitelist", Some(Value::Nil)),
        ("extmod_blacklist", Some(Value::Nil)),
        ("clean_pillar_cache", feeds_pillar.then_some(false.into())),
    ];
    let params = defaults.into_iter().filter(|(_, default)| default.is_some());
    let params = params.map(|(name, default)| Param { name: name.to_owned(), default }).collect();
    Signature { name: format!("saltutil.sync_{name}"), doc, params, ..Signature::default() }
}

async fn sync_all(cx: &Context, args: Map) -> Result<Value> {
    let kinds =
        KINDS.iter().filter(|kind| kind.masterless_only.is_none() || !cx.upstream().loads_master_modules());
    Ok(sync(cx, &kinds.collect::<Vec<_>>(), args).await?.into())
}

async fn sync_one(cx: &Context, kind: &Kind, args: Map) -> Result<Value> {
    match kind.masterless_only {
        Some(title) if cx.upstream().loads_master_modules() => {
            Err(Error::execution(format!("{title} modules can only be synced to masterless minions")))
        }
        _ => sync(cx, &[kind], args).await?.take(kind.name),
    }
}

async fn sync(cx: &Context, kinds: &[&Kind], mut args: Map) -> Result<Map> {
    let refresh = args.take::<bool>("refresh")? && kinds.iter().any(|kind| kind.feeds_pillar());
    let request = SyncRequest {
        forms: kinds.iter().filter_map(|kind| Form::named(kind.form())).collect(),
        saltenv: args.take("saltenv")?,
        whitelist: proxyhost_options::sync_list("extmod_whitelist", args.take("extmod_whitelist")?)?,
        blacklist: proxyhost_options::sync_list("extmod_blacklist", args.take("extmod_blacklist")?)?,
    };
    let mut synced = sync_plugins(cx, request).await?;
    if synced.failed {
        cx.set_retcode(1);
    }
    if refresh {
        cx.facts().refresh_grains().await?;
        cx.facts().refresh_pillar(false).await?;
    }
    let mut changed = |kind: &Kind| synced.changed.remove(&Form::named(kind.form())?);
    Ok(kinds.iter().map(|kind| (kind.name, changed(kind).unwrap_or_default())).collect())
}

#[proxyhost_macros::module(name = "saltutil")]
mod module {
    use super::{Context, Form, Map};

    /// List the plugins that have been synced, by kind.
    pub fn list_extmods(cx: &Context) -> Map {
        let synced = Form::ALL.into_iter().map(|form| (form.as_str(), cx.functions().synced(form)));
        synced.filter(|(_, names)| !names.is_empty()).collect()
    }
}
