//! A function that a name can lead to: a built-in, or a plugin's.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use proxyhost_types::{Export, Kind, Map, Result, Signature, Value};

use super::context::Context;
use crate::catalog::Loaded;
use crate::policy::Callee;

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// An execution function or a state function that is part of the binary.
pub struct Builtin {
    pub signature: Signature,
    /// Whether a plugin may call it without a grant.
    pub guest_safe: bool,
    /// Takes the arguments as `Signature::bind` gives them.
    pub call: for<'a> fn(&'a Context, Map) -> BoxFuture<'a, Result<Value>>,
}

impl Builtin {
    pub fn names(builtins: &[Self]) -> Vec<&str> {
        builtins.iter().map(|builtin| builtin.signature.name.as_str()).collect()
    }
}

/// By kind, then by name.
pub(crate) struct Builtins {
    modules: HashMap<String, Arc<Builtin>>,
    states: HashMap<String, Arc<Builtin>>,
}

impl Builtins {
    pub fn new(modules: Vec<Builtin>, states: Vec<Builtin>) -> Self {
        Self { modules: by_name(modules), states: by_name(states) }
    }

    fn table(&self, kind: &Kind) -> Option<&HashMap<String, Arc<Builtin>>> {
        match kind {
            Kind::Module => Some(&self.modules),
            Kind::State => Some(&self.states),
            _ => None,
        }
    }

    pub fn get(&self, kind: &Kind, name: &str) -> Option<Function> {
        Some(Function::Builtin(kind.clone(), self.table(kind)?.get(name)?.clone()))
    }

    pub fn names(&self, kind: &Kind) -> impl Iterator<Item = &str> {
        self.table(kind).into_iter().flat_map(HashMap::keys).map(String::as_str)
    }
}

fn by_name(builtins: Vec<Builtin>) -> HashMap<String, Arc<Builtin>> {
    builtins.into_iter().map(|builtin| (builtin.signature.name.clone(), Arc::new(builtin))).collect()
}

#[derive(Clone)]
pub(crate) enum Function {
    /// A state and an execution function may have one name, as with `cmd.run`.
    Builtin(Kind, Arc<Builtin>),
    Plugin(Arc<Loaded>, Arc<Export>),
}

impl Function {
    pub fn signature(&self) -> &Signature {
        self.callee().signature()
    }

    pub fn callee(&self) -> Callee<'_> {
        match self {
            Self::Builtin(kind, builtin) => {
                Callee::Builtin { kind, signature: &builtin.signature, guest_safe: builtin.guest_safe }
            }
            Self::Plugin(plugin, export) => Callee::Plugin(plugin, export),
        }
    }
}
