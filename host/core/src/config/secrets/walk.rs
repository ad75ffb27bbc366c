//! Visits each value of a tree, knowing whether its place makes it a credential.

use proxyhost_format::credential::Place;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value};

/// These say who and what a device is. A lab's password often equals one of them.
const IDENTITY: [&str; 12] = [
    "id",
    "user",
    "username",
    "host",
    "hostname",
    "fqdn",
    "proxytype",
    "driver",
    "os",
    "device_type",
    "vendor",
    "model",
];

enum Step<'a> {
    Key(&'a Value),
    Index(usize),
}

/// A scalar, or a map whose very keys are credentials.
pub(super) struct Leaf<'a> {
    pub value: &'a Value,
    pub is_secret: bool,
    /// It is taken for a credential to be safe, and may be none.
    pub is_doubtful: bool,
    steps: &'a [Step<'a>],
}

impl Leaf<'_> {
    /// As `pillar.get` takes it.
    pub fn path(&self) -> String {
        let spell = |step: &Step| match step {
            Step::Key(key) => key.to_string(),
            Step::Index(index) => index.to_string(),
        };
        self.steps.iter().map(spell).collect::<Vec<_>>().join(":")
    }

    pub fn is_identity(&self) -> bool {
        let Some(Step::Key(Value::Str(key))) = self.steps.last() else { return false };
        let names_something = IDENTITY.contains(&key.as_str()) || key.ends_with("chain");
        names_something && !self.value.as_str().is_some_and(|text| text.contains(['@', ' ']))
    }
}

type Visit<'a> = &'a mut dyn FnMut(&Leaf) -> Option<Value>;

/// The tree, with whatever `visit` gives in place of a leaf. A map in which nothing changes is shared, not copied.
///
/// `names` are further keys that hold credentials.
pub(super) fn rewrite(tree: &Map, names: &[String], visit: Visit) -> Map {
    Walk { names, visit, steps: Vec::new() }.map(tree, Place::default()).unwrap_or_else(|| tree.clone())
}

struct Walk<'a, 'v> {
    names: &'a [String],
    visit: Visit<'v>,
    steps: Vec<Step<'a>>,
}

impl<'a> Walk<'a, '_> {
    /// `None` if nothing in it changes.
    fn value(&mut self, value: &'a Value, place: Place) -> Option<Value> {
        let is_secret = place.is_secret(value);
        match value {
            Value::Map(map) if !is_secret => self.map(map, place).map(Value::Map),
            Value::List(items) => self.list(items, place).map(Value::List),
            _ if value.is_withheld() => None,
            _ => {
                let is_doubtful = is_secret && place.is_doubtful(value);
                (self.visit)(&Leaf { value, is_secret, is_doubtful, steps: &self.steps })
            }
        }
    }

    fn map(&mut self, map: &'a Map, place: Place) -> Option<Map> {
        let mut changed = None;
        for (key, value) in map {
            let Some(place) = self.enter(place, map, key, value) else { continue };
            self.steps.push(Step::Key(key));
            if let Some(new) = self.value(value, place) {
                changed.get_or_insert_with(|| map.clone()).insert(key, new);
            }
            self.steps.pop();
        }
        changed
    }

    fn list(&mut self, items: &'a [Value], place: Place) -> Option<Vec<Value>> {
        let mut changed = None;
        for (index, item) in items.iter().enumerate() {
            self.steps.push(Step::Index(index));
            if let Some(new) = self.value(item, place) {
                changed.get_or_insert_with(|| items.to_vec())[index] = new;
            }
            self.steps.pop();
        }
        changed
    }

    /// The place of an entry; `None` for one of the host's own settings that only names credentials.
    fn enter(&self, place: Place, map: &Map, key: &Value, value: &Value) -> Option<Place> {
        let key = key.to_string();
        let in_grants = matches!(self.steps.first(), Some(Step::Key(top)) if top.as_str() == Some(opt::PLUGIN_GRANTS.key()));
        match self.steps.len() {
            0 if key == opt::SECRET_KEYS.key() => None,
            0 if key == opt::PROXY.key() => Some(Place::of_settings()),
            1 if key == "literal_secrets" => None,
            2 if in_grants && key != "endpoints" => None,
            // The names of a plugin and of an endpoint say nothing about what is under them.
            1..=3 if in_grants => Some(Place::of_settings()),
            // Nor does the key of a state's result, which holds its id and name.
            _ if key.contains("_|-") => Some(Place::default()),
            _ if self.names.iter().any(|name| name.eq_ignore_ascii_case(&key)) => Some(place.named_secret()),
            _ => Some(place.enter(map, &key, value)),
        }
    }
}
