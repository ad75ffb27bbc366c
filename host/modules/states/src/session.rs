//! One call of a `state.*` function: its turn, its options and its pillar.

use std::sync::Arc;

use proxyhost_core::{Context, PillarQuery, pillar_errors};
use proxyhost_matcher::Glob;
use proxyhost_options as opt;
use proxyhost_types::{Error, FromValue, Kwargs, Map, Result, Value, map};

use crate::shared::Shared;
use crate::turn::{Patience, Turn};

/// Salt's exit codes.
pub const COMPILE_ERROR: i32 = 1;
pub const STATE_FAILURE: i32 = 2;
pub const PILLAR_FAILURE: i32 = 5;

/// Options on which the master has the last word.
const FROM_MASTER: [&str; 12] = [
    opt::RENDERER.key(),
    opt::STATE_TOP.key(),
    opt::STATE_TOP_SALTENV.key(),
    opt::NODEGROUPS.key(),
    opt::STATE_AUTO_ORDER.key(),
    opt::TOP_FILE_MERGING_STRATEGY.key(),
    opt::ENV_ORDER.key(),
    opt::DEFAULT_TOP.key(),
    opt::JINJA_ENV.key(),
    opt::JINJA_SLS_ENV.key(),
    opt::JINJA_LSTRIP_BLOCKS.key(),
    opt::JINJA_TRIM_BLOCKS.key(),
];

/// Keywords that any run takes. `state.single` gives all others to its state.
pub const KEYWORDS: [&str; 10] = [
    "test",
    "queue",
    "concurrent",
    "saltenv",
    "pillar",
    "pillarenv",
    "pillar_enc",
    "localconfig",
    "mock",
    "orchestration_jid",
];
/// Further keywords of the runs that read SLS files.
const FILE_KEYWORDS: [&str; 9] = [
    "exclude",
    "whitelist",
    "force",
    "terse",
    "failhard",
    "state_events",
    "sync_mods",
    "cache",
    "cache_name",
];
const UNSUPPORTED: [&str; 3] = ["pillar_enc", "localconfig", "cache"];

/// Why no state ran.
pub enum Halt {
    /// Salt returns these as a list, with a return code.
    Messages(i32, Vec<String>),
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Vec<String>> for Halt {
    fn from(errors: Vec<String>) -> Self {
        Self::Messages(COMPILE_ERROR, errors)
    }
}

pub struct Session {
    /// With the run's options and pillar.
    pub cx: Context,
    /// The options that steer the compiler and the runner.
    pub opts: Map,
    /// The caller's keywords.
    pub asked: Map,
    pub dry: bool,
    /// `None` means every environment for a highstate, and `base` for anything else.
    pub saltenv: Option<String>,
    query: PillarQuery,
    shared: Arc<Shared>,
    _turn: Turn,
}

/// The caller's keywords, with those that a function names put back among them.
pub fn asked(kwargs: Kwargs, named: Map) -> Map {
    let mut asked = kwargs.clean();
    asked.extend(named.into_iter().filter(|(_, value)| !value.is_nil()));
    asked
}

impl Session {
    /// Waits for the device's turn, and compiles pillar afresh, as Salt does for every run. It must be whole.
    pub async fn open(cx: &Context, fun: &str, asked: Map) -> Result<Self, Halt> {
        check_keywords(&asked)?;
        let opts = cx.opts();
        let saltenv = choose_saltenv(&opts, &asked)?;
        let mut pillarenv = asked.read::<String>("pillarenv")?;
        if !asked.contains("pillarenv") && opt::PILLARENV_FROM_SALTENV.get(&opts) {
            pillarenv = asked.read("saltenv")?;
        }
        let overrides = asked.read::<Map>("pillar").map_err(|_| {
            Error::invocation(
                "Pillar data must be formatted as a dictionary, unless pillar_enc is specified.",
            )
        })?;
        let query = PillarQuery {
            saltenv: saltenv.clone(),
            pillarenv,
            overrides: overrides.unwrap_or_default(),
            ..PillarQuery::default()
        };

        let _turn = Turn::take(cx, fun, patience(cx, &asked)?).await?;
        if fun.starts_with("state.show_") {
            cx.facts().seek_driver_grains(fun).await?;
        } else {
            cx.facts().require_driver_grains(fun).await?;
        }
        let pillar = cx.facts().inspect_pillar(query.clone()).await?;
        let mut errors = pillar_errors(&pillar);
        if !errors.is_empty() {
            errors.insert(0, "Pillar failed to render with the following messages:".to_owned());
            return Err(Halt::Messages(PILLAR_FAILURE, errors));
        }
        let fresh = cx.with_pillar(pillar);
        let dry = is_dry(cx, &fresh.pillar(), &opts, &asked);
        let mut overlay = map! { "test" => dry, "saltenv" => saltenv.clone() };
        overlay.extend(query.pillarenv.clone().map(|name| ("pillarenv", name)));
        Ok(Self {
            cx: fresh.with_opts(overlay),
            opts,
            asked,
            dry,
            saltenv,
            query,
            shared: Shared::of(cx),
            _turn,
        })
    }

    /// As [`Session::open`], for a run that reads SLS files: the master's options count.
    pub async fn for_files(cx: &Context, fun: &str, asked: Map) -> Result<Self, Halt> {
        let mut session = Self::open(cx, fun, asked).await?;
        let master = session.shared.master_opts(cx).await?;
        let mut overlay: Map =
            FROM_MASTER.into_iter().filter_map(|key| Some((key, master.get(key)?))).collect();
        overlay.extend(
            [opt::FAILHARD.name, opt::STATE_EVENTS.name]
                .into_iter()
                .filter(|key| flag(master, key))
                .map(|key| (key, true)),
        );
        for key in [opt::FAILHARD.name, opt::STATE_EVENTS.name] {
            overlay.extend(session.asked.read::<bool>(key)?.map(|on| (key, on)));
        }
        session.opts.extend(&overlay);
        session.cx = session.cx.with_opts(overlay);
        Ok(session)
    }

    pub async fn reload_pillar(&mut self) -> Result<()> {
        self.cx = self.cx.with_pillar(self.cx.facts().fetch_pillar(self.query.clone()).await?);
        Ok(())
    }

    pub fn env(&self) -> &str {
        self.saltenv.as_deref().unwrap_or("base")
    }

    /// Every environment, `base` first, or else as `env_order` has them.
    pub async fn envs(&self) -> Result<Vec<String>> {
        let mut served = match self.shared.master_opts(&self.cx).await?.read::<Map>("file_roots")? {
            Some(roots) => roots.keys().map(Value::to_string).collect(),
            None => self.cx.upstream().file_envs(self.cx.id()).await?,
        };
        let mut order = opt::ENV_ORDER.read(&self.opts)?;
        if order.is_empty() {
            served.insert(0, "base".into());
            order = served;
        } else {
            order.retain(|env| served.contains(env));
        }
        Ok(order.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect())
    }

    pub async fn has_env(&self, saltenv: &str) -> Result<bool> {
        Ok(saltenv == "base" || self.envs().await?.iter().any(|env| env == saltenv || env == "__env__"))
    }

    pub async fn sls_names(&self, saltenv: &str) -> Result<Arc<[String]>> {
        self.shared.sls_names(&self.cx, saltenv).await
    }

    /// The SLS names that a glob stands for, or else the text itself. Only a glob costs a listing.
    pub async fn expand(&self, saltenv: &str, pattern: &str) -> Result<Vec<String>> {
        let (glob, mut found) = (Glob::new(pattern), Vec::new());
        if !glob.is_literal() {
            // The names are sorted, so those that start as the glob does lie together.
            let names = self.sls_names(saltenv).await?;
            let start = pattern.split(['*', '?', '[']).next().unwrap_or_default();
            let rest = names[names.partition_point(|name| name.as_str() < start)..].iter();
            found.extend(
                rest.take_while(|name| name.starts_with(start)).filter(|name| glob.matches(name)).cloned(),
            );
        }
        Ok(if found.is_empty() { vec![pattern.to_owned()] } else { found })
    }
}

/// A setting that is off unless it is plainly on.
pub fn flag(settings: &Map, key: &str) -> bool {
    settings.read(key) == Ok(Some(true))
}

/// Salt's `split_input`: a list, or text with commas.
pub fn split(value: Option<&Value>) -> Vec<String> {
    match value {
        None | Some(Value::Nil) => Vec::new(),
        Some(Value::List(items)) => items.iter().map(Value::to_string).collect(),
        Some(text) => text.to_string().split(',').map(|item| item.trim().to_owned()).collect(),
    }
}

/// A mistyped `test=True` must not become a real run.
fn check_keywords(asked: &Map) -> Result<()> {
    if let Some(key) = UNSUPPORTED.into_iter().find(|key| asked.get(key).is_some_and(Value::is_truthy)) {
        return Err(Error::invocation(format!("proxyhost does not support the argument '{key}'")));
    }
    // `flag` would take a misspelt value for false.
    asked.read::<bool>("mock")?;
    let known = |key: &String| KEYWORDS.iter().chain(&FILE_KEYWORDS).any(|known| known == key);
    let unknown: Vec<_> = asked.keys().map(Value::to_string).filter(|key| !known(key)).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let mut message = format!("The following keyword arguments are not valid: {}", unknown.join(", "));
    let meant = |key: &String| proxyhost_options::near::miss(key, KEYWORDS.into_iter().chain(FILE_KEYWORDS));
    message.extend(unknown.iter().find_map(meant).map(|meant| format!("; did you mean '{meant}'?")));
    Err(Error::invocation(message))
}

pub fn is_dry(cx: &Context, fresh_pillar: &Map, opts: &Map, asked: &Map) -> bool {
    if cx.overlaid("test").is_some_and(Value::is_truthy) {
        return true;
    }
    if let Some(given) = asked.get("test").filter(|given| !given.is_nil()) {
        return *given != Value::Bool(false);
    }
    // `test` is also a likely name for ordinary data, so only a boolean or its spelling counts.
    let says =
        |tree: &Map| matches!(tree.get("test"), Some(Value::Bool(_) | Value::Str(_))) && flag(tree, "test");
    let master = fresh_pillar.get("master").and_then(Value::as_map);
    flag(opts, opt::TEST.name)
        || [&cx.grains(), &cx.pillar(), fresh_pillar].into_iter().chain(master).any(says)
}

fn choose_saltenv(opts: &Map, asked: &Map) -> Result<Option<String>> {
    let (configured, wanted) = (opt::SALTENV.read(opts)?, asked.read::<String>("saltenv")?);
    if opt::LOCK_SALTENV.get(opts) && wanted.is_some() && wanted != configured {
        return Err(Error::execution("lock_saltenv is enabled, saltenv cannot be changed"));
    }
    Ok(wanted.or(configured))
}

fn patience(cx: &Context, asked: &Map) -> Result<Patience> {
    let queue =
        asked.get("queue").cloned().unwrap_or_else(|| proxyhost_builtins::setting(cx, opt::STATE_QUEUE.name));
    Ok(match queue {
        Value::Int(room) if room > 0 => Patience::Queue(room.try_into().unwrap_or(usize::MAX)),
        Value::Int(_) => Patience::Queue(usize::MAX),
        queue => {
            let waits =
                bool::from_value(queue).map_err(|error| Error::invocation(format!("'queue' {error}")))?;
            if waits {
                Patience::Queue(usize::MAX)
            } else if asked.read("concurrent")? == Some(true) {
                Patience::Concurrent
            } else {
                Patience::Refuse
            }
        }
    })
}
