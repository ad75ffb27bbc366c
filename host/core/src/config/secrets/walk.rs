//! Visits each value of a tree, knowing whether its place makes it a credential.

use std::borrow::Cow;

use proxyhost_format::credential::Place;
use proxyhost_options as opt;
use proxyhost_types::sharing::{Identity, Portion, portions};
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

impl Step<'_> {
    fn to_value(&self) -> Value {
        match self {
            Self::Key(key) => Value::clone(key),
            Self::Index(index) => Value::from(*index),
        }
    }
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

    /// What is searched for the credentials of other places.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        self.value.as_bytes().map(String::from_utf8_lossy)
    }

    pub fn is_identity(&self) -> bool {
        let Some(Step::Key(Value::Str(key))) = self.steps.last() else { return false };
        let names_something = IDENTITY.contains(&key.as_str()) || key.ends_with("chain");
        names_something && !self.value.as_str().is_some_and(|text| text.contains(['@', ' ']))
    }
}

/// What a walk does with what it meets.
pub(super) trait Visitor: Sized {
    /// Gives what is to stand in the leaf's place, if anything.
    fn leaf(&mut self, leaf: &Leaf) -> Option<Value>;

    /// Meets entries that other devices may have too. `walk` goes through them, and gives those that change.
    fn common(&mut self, _spot: Spot, walk: impl FnOnce(&mut Self) -> Map) -> Map {
        walk(self)
    }
}

/// A visitor that goes through everything.
pub(super) struct EachLeaf<F>(pub F);

impl<F: FnMut(&Leaf) -> Option<Value>> Visitor for EachLeaf<F> {
    fn leaf(&mut self, leaf: &Leaf) -> Option<Value> {
        self.0(leaf)
    }
}

/// Some entries, with all else that decides which leaves a walk through them meets.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Spot {
    entries: Identity,
    path: Vec<Value>,
    place: Place,
    names: Vec<String>,
}

/// The tree, with whatever the visitor gives in place of a leaf. A map in which nothing changes is shared, not copied.
///
/// `names` are further keys that hold credentials.
pub(super) fn rewrite(tree: &Map, names: &[String], visitor: &mut impl Visitor) -> Map {
    Walk { names, steps: Vec::new() }.map(tree, Place::default(), visitor).unwrap_or_else(|| tree.clone())
}

struct Walk<'a> {
    names: &'a [String],
    steps: Vec<Step<'a>>,
}

impl<'a> Walk<'a> {
    /// `None` if nothing in it changes.
    fn value(&mut self, value: &'a Value, place: Place, visitor: &mut impl Visitor) -> Option<Value> {
        let is_secret = place.is_secret(value);
        match value {
            Value::Map(map) if !is_secret => self.map(map, place, visitor).map(Value::Map),
            Value::List(items) => self.list(items, place, visitor).map(Value::List),
            _ if value.is_withheld() => None,
            _ => {
                let is_doubtful = is_secret && place.is_doubtful(value);
                visitor.leaf(&Leaf { value, is_secret, is_doubtful, steps: &self.steps })
            }
        }
    }

    fn map(&mut self, map: &'a Map, place: Place, visitor: &mut impl Visitor) -> Option<Map> {
        let changes = self.entries(portions(map), place.holding(map), visitor);
        if changes.is_empty() {
            return None;
        }
        let mut changed = map.clone();
        changed.overwrite(changes);
        Some(changed)
    }

    /// Those that change, with their new values.
    fn entries(&mut self, portions: Vec<Portion<'a>>, place: Place, visitor: &mut impl Visitor) -> Map {
        let mut changes = Map::new();
        for portion in portions {
            match portion {
                Portion::Entry(key, value) => {
                    let Some(place) = self.enter(place, key, value) else { continue };
                    self.steps.push(Step::Key(key));
                    changes.extend(self.value(value, place, visitor).map(|new| (key, new)));
                    self.steps.pop();
                }
                Portion::Common(common) => {
                    let path = self.steps.iter().map(Step::to_value).collect();
                    let spot = Spot { entries: common.identity(), path, place, names: self.names.to_vec() };
                    changes.overwrite(
                        visitor.common(spot, |visitor| self.entries(common.portions(), place, visitor)),
                    );
                }
            }
        }
        changes
    }

    fn list(&mut self, items: &'a [Value], place: Place, visitor: &mut impl Visitor) -> Option<Vec<Value>> {
        let mut changed = None;
        for (index, item) in items.iter().enumerate() {
            self.steps.push(Step::Index(index));
            if let Some(new) = self.value(item, place, visitor) {
                changed.get_or_insert_with(|| items.to_vec())[index] = new;
            }
            self.steps.pop();
        }
        changed
    }

    /// The place of an entry; `None` for one of the host's own settings that only names credentials.
    fn enter(&self, place: Place, key: &Value, value: &Value) -> Option<Place> {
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
            _ => Some(place.enter(&key, value)),
        }
    }
}
