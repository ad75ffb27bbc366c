//! Flattens high data into chunks, one for each call of a state function, and puts them in order.

use indexmap::IndexSet;
use proxyhost_builtins::rendering::mark;
use proxyhost_types::{FromValue, Map, Value, map};

use super::inverse::Gains;
use super::requisites::{self, Entries, REQUISITES, Span};
use super::{Declaration, FAULTS, declarations, is_internal, keywords};

/// How far `order: last` is behind everything else.
const LAST: i128 = 1_000_000;

#[derive(Clone)]
pub struct Chunk {
    pub state: String,
    pub id: String,
    pub name: String,
    pub fun: String,
    /// Salt's low data: all of the above, with the arguments. The list of a requisite is empty here.
    pub low: Map,
    /// Those arguments that hold slots which the site wrote, with their marks. `low` has no marks.
    pub marked: Map,
    /// These can be long, and the same for thousands of chunks.
    requisites: Vec<(&'static str, Entries)>,
}

impl Chunk {
    pub fn new(low: Map) -> Self {
        let marked: Map = low.iter().filter(|(_, value)| mark::is_in(value)).collect();
        let mut low = Value::Map(low);
        mark::remove(&mut low);
        let (mut low, mut requisites) = (low.into_map().unwrap_or_default(), Vec::new());
        for requisite in Vec::from_iter(low.keys().filter_map(requisites::named)) {
            let entries = match low.slot(requisite) {
                Value::List(entries) => std::mem::take(entries),
                entry => vec![entry.clone()],
            };
            requisites.push((requisite, Entries::from([Span::whole(entries.into())])));
        }
        Self::of_parts(low, marked, requisites)
    }

    fn of_parts(low: Map, marked: Map, requisites: Vec<(&'static str, Entries)>) -> Self {
        let [state, id, name, fun] = ["state", "__id__", "name", "fun"]
            .map(|key| low.get(key).map(Value::to_string).unwrap_or_default());
        Self { state, id, name, fun, low, marked, requisites }
    }

    /// This chunk, with some low data added or replaced.
    pub fn with(&self, more: Map) -> Self {
        let more = Self::new(more);
        let (mut low, mut marked, mut requisites) =
            (self.low.clone(), self.marked.clone(), self.requisites.clone());
        marked.retain(|key, _| more.low.get_key(key).is_none());
        marked.extend(more.marked);
        requisites.retain(|(requisite, _)| !more.low.contains(requisite));
        requisites.extend(more.requisites);
        low.extend(more.low);
        Self::of_parts(low, marked, requisites)
    }

    pub fn without_requisites(mut self) -> Self {
        self.low.retain(|key, _| !REQUISITES.iter().any(|name| key.as_str() == Some(name)));
        self.requisites.retain(|(requisite, _)| !REQUISITES.contains(requisite));
        self
    }

    pub fn entries(&self, requisite: &str) -> Option<&Entries> {
        self.requisites.iter().find(|(name, _)| *name == requisite).map(|(_, entries)| entries)
    }

    fn gain(&mut self, requisite: &str, spans: Vec<Span>) {
        if let Some((_, entries)) = self.requisites.iter_mut().find(|(name, _)| *name == requisite) {
            *entries = entries.iter().cloned().chain(spans).collect();
        }
    }

    /// A value of `low` as Salt has it, which for a requisite is with all its entries.
    pub fn in_full(&self, key: &Value, value: &Value) -> Value {
        match (key.as_str().and_then(|key| self.entries(key)), value) {
            (Some(entries), Value::List(_)) => entries.iter().flat_map(Span::items).collect(),
            _ => value.clone(),
        }
    }

    /// An argument, with the marks of its slots.
    pub fn written(&self, key: &str) -> Option<&Value> {
        self.marked.get(key).or_else(|| self.low.get(key))
    }

    /// Its ID for the log. The ID of an `http` state is often a URL, which may hold a password or a token.
    pub fn logged_id(&self) -> String {
        let Some((scheme, rest)) = self.id.split_once("://") else { return self.id.clone() };
        let after_login = rest.rsplit('@').next().unwrap_or_default();
        format!("{scheme}://{}", after_login.split(['/', '?', '#']).next().unwrap_or_default())
    }

    /// The key of its result.
    pub fn tag(&self) -> String {
        format!("{}_|-{}_|-{}_|-{}", self.state, self.id, self.name, self.fun)
    }

    pub fn function(&self) -> String {
        format!("{}.{}", self.state, self.fun)
    }

    pub fn sls(&self) -> &Value {
        self.low.get("__sls__").unwrap_or(&Value::Nil)
    }

    /// Makes the state fail when its turn comes.
    pub fn blame(&mut self, fault: String) {
        match self.low.slot(FAULTS) {
            Value::List(faults) => faults.push(fault.into()),
            slot => *slot = vec![fault].into(),
        }
    }

    /// The call that a `watch` or a `listen` sets off.
    pub fn reaction(&self) -> Self {
        self.with(map! { "sfun" => &self.fun, "fun" => "mod_watch" })
    }
}

impl From<Chunk> for Value {
    fn from(chunk: Chunk) -> Self {
        Value::Map(chunk.low.iter().map(|(key, value)| (key, chunk.in_full(key, value))).collect())
    }
}

pub(super) fn flatten(states: &Map, mut gains: Gains) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    for (id, body) in states {
        for (module, arguments) in declarations(body) {
            let module = module.to_string();
            let listed = arguments.as_list().into_iter().flatten().find_map(Value::as_str);
            let (state, fun) = module.split_once('.').unwrap_or((&module, listed.unwrap_or_default()));
            let mut low = map! { "state" => state, "name" => id };
            low.extend(body.as_map().into_iter().flatten().filter(|(key, _)| is_internal(key)));
            low.insert("__id__", id);
            let mut names = IndexSet::new();
            for (key, value) in keywords(arguments) {
                match key.as_str() {
                    Some("names") => names.extend(value.as_list().unwrap_or_default()),
                    Some("state") => {}
                    Some("name") if value.as_str().is_none() => {}
                    _ => _ = low.insert(key, value),
                }
            }
            low.insert("fun", fun);
            let mut chunk = Chunk::new(low);
            for (requisite, spans) in gains.remove(&Declaration::new(id, &module)).unwrap_or_default() {
                chunk.gain(requisite, spans);
            }
            chunks.extend(
                names.iter().zip(1..).map(|(entry, place)| (chunk.with(of_name(entry)), Some(place))),
            );
            if names.is_empty() {
                chunks.push((chunk, None));
            }
        }
    }
    sort(chunks)
}

/// An entry of `names` is a name, or a name with arguments of its own.
fn of_name(entry: &Value) -> Map {
    let (name, own) = entry.as_map().and_then(|entry| entry.iter().next()).unwrap_or((entry, &Value::Nil));
    let mut low = map! { "name" => name };
    low.extend(keywords(own).chain(own.as_map().into_iter().flatten()));
    low
}

/// Salt's `order_chunks`. Each chunk comes with its place among `names`.
fn sort(chunks: Vec<(Chunk, Option<u32>)>) -> Vec<Chunk> {
    let whole = |chunk: &Chunk| chunk.low.read::<i64>("order").ok().flatten().map(i128::from);
    let cap = chunks
        .iter()
        .filter_map(|(chunk, _)| whole(chunk))
        .fold(1, |cap, order| if order >= cap { order + 100 } else { cap });
    let place = |(mut chunk, among_names): (Chunk, Option<u32>)| {
        let given = chunk.low.get("order").cloned().unwrap_or_default();
        let mut order = match (whole(&chunk), f64::from_value(given.clone())) {
            (Some(order), _) => Value::Int(order),
            (_, Ok(order)) if order.is_finite() => Value::Float(order),
            _ if given.to_string().eq_ignore_ascii_case("first") => Value::Int(0),
            _ if given.to_string().eq_ignore_ascii_case("last") => Value::Int(cap + LAST),
            _ => {
                if !given.is_nil() {
                    chunk.blame(format!("The order '{given}' is not a number, 'first' or 'last'"));
                }
                Value::Int(cap)
            }
        };
        if let Some(place) = among_names {
            order = Value::Float(order.as_f64().unwrap_or_default() + f64::from(place) / 10_000.0);
        }
        match &mut order {
            Value::Int(order) if *order < 0 => *order += cap + LAST,
            Value::Float(order) if *order < 0.0 => *order += (cap + LAST) as f64,
            _ => {}
        }
        let key = (order.as_f64().unwrap_or_default(), [&*chunk.state, &chunk.name, &chunk.fun].concat());
        chunk.low.insert("order", order);
        (key, chunk)
    };
    let mut placed: Vec<_> = chunks.into_iter().map(place).collect();
    placed.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    placed.into_iter().map(|(_, chunk)| chunk).collect()
}
