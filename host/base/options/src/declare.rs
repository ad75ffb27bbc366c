//! What a declaration holds, and how an option is read through it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use proxyhost_types::{Error, Map, Result, Value};

use crate::names::Names;
use crate::{Kind, forms};

/// An option, apart from its Rust type.
#[derive(Clone, Copy)]
pub struct Declared {
    pub name: &'static str,
    /// Markdown, for the reference.
    pub doc: &'static str,
    /// The name of its type.
    pub kind: &'static str,
    /// If there are any, the only texts that it may be, in any letter case.
    pub choices: &'static [&'static str],
    /// Whether `config.get` and `__opts__` show the default. Such a default hides a grain or a pillar key of that name.
    pub is_shown: bool,
    pub default: fn() -> Value,
    pub(crate) normal: fn(Value) -> Result<Value>,
    /// Checks what its type does not, once it has that type.
    pub(crate) form: fn(Value) -> Result<Value>,
    /// What its entries name, if those are modules.
    pub(crate) names: Option<Names>,
}

/// The options of one topic.
pub struct Group {
    pub title: &'static str,
    pub options: &'static [Declared],
}

/// An option whose value is a `T`.
pub struct Opt<T> {
    pub(crate) declared: Declared,
    pub(crate) kind: PhantomData<fn() -> T>,
}

impl<T> Clone for Opt<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Opt<T> {}

impl<T> Deref for Opt<T> {
    type Target = Declared;

    fn deref(&self) -> &Declared {
        &self.declared
    }
}

impl<T> fmt::Display for Opt<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl<T: Kind> Opt<T> {
    /// Its name, where that must be a constant.
    pub const fn key(&self) -> &'static str {
        self.declared.name
    }

    pub fn default(&self) -> T {
        self.parse(None).unwrap_or_default()
    }

    /// Its value in `opts`, or its default.
    ///
    /// The config was checked at the start, so only pillar can supply a wrong value, which counts as unset.
    pub fn get(&self, opts: &Map) -> T {
        self.read(opts).unwrap_or_else(|_| self.default())
    }

    /// As [`Opt::get`], but a wrong value is an error that names the option.
    pub fn read(&self, opts: &Map) -> Result<T> {
        self.parse(self.given(opts).cloned())
    }

    /// As [`Opt::read`], for a value that was found elsewhere, such as in pillar.
    pub fn parse(&self, found: Option<Value>) -> Result<T> {
        let value = found.filter(|value| !value.is_nil()).unwrap_or_else(self.declared.default);
        if value.is_nil() {
            return Ok(T::default());
        }
        T::parse(self.choose(value)?).map_err(|why| self.refusal(&why.message))
    }
}

impl Declared {
    /// What `opts` holds, untyped. A key with nothing after it is how people comment a value out.
    pub fn given<'a>(&self, opts: &'a Map) -> Option<&'a Value> {
        opts.get(self.name).filter(|value| !value.is_nil())
    }

    /// Checks a value, and gives it the option's type.
    pub fn normalise(&self, value: Value) -> Result<Value> {
        if value.is_nil() {
            return Ok(value);
        }
        (self.normal)(self.choose(value)?).and_then(self.form).map_err(|why| self.refusal(&why.message))
    }

    /// The choice that `value` names, as it is declared.
    fn choose(&self, value: Value) -> Result<Value> {
        if self.choices.is_empty() {
            return Ok(value);
        }
        if !value.is_truthy() {
            let default = (self.default)();
            return Ok(if default.is_nil() { value } else { default });
        }
        let text = value.to_string();
        if let Some(choice) = self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
            return Ok((*choice).into());
        }
        Err(self.refusal(&format!("must be {}", forms::not_among(self.choices, &text))))
    }

    fn refusal(&self, why: &str) -> Error {
        Error::invocation(format!("'{}' {why}", self.name))
    }
}

/// Declares a constant for each option, and `GROUP` for them all.
///
/// An entry is `CONSTANT "name": Type = default, shown, one of ["a", "b"], form [forms::f], naming [names::N];`.
/// All after the type may be left out.
macro_rules! options {
    ($title:literal; $(
        $(#[doc = $doc:literal])+
        $constant:ident $name:literal: $type:ty $(= $default:expr)? $(, $($word:ident)+ $([$($choice:expr),+])?)*;
    )+) => {
        $(
            $(#[doc = $doc])+
            pub const $constant: $crate::Opt<$type> = $crate::Opt {
                declared: $crate::declare::options!(@traits $crate::Declared {
                    name: $name,
                    doc: concat!($($doc),+).trim_ascii(),
                    kind: <$type as $crate::Kind>::NAME,
                    choices: &[],
                    is_shown: false,
                    default: || proxyhost_types::Value::from($crate::declare::options!(@default $($default)?)),
                    normal: <$type as $crate::Kind>::normal,
                    form: Ok,
                    names: None,
                } $(, $($word)+ $([$($choice),+])?)*),
                kind: std::marker::PhantomData,
            };
        )+
        pub(super) const GROUP: $crate::Group = $crate::Group { title: $title, options: &[$($constant.declared),+] };
    };
    (@default) => { () };
    (@default $default:expr) => { $default };
    (@traits $base:expr) => { $base };
    (@traits $base:expr, shown $($rest:tt)*) => {
        $crate::declare::options!(@traits $crate::Declared { is_shown: true, ..$base } $($rest)*)
    };
    (@traits $base:expr, form [$form:expr] $($rest:tt)*) => {
        $crate::declare::options!(@traits $crate::Declared { form: $form, ..$base } $($rest)*)
    };
    (@traits $base:expr, naming [$names:expr] $($rest:tt)*) => {
        $crate::declare::options!(@traits $crate::Declared { names: Some($names), ..$base } $($rest)*)
    };
    (@traits $base:expr, one of [$($choice:expr),+] $($rest:tt)*) => {
        $crate::declare::options!(@traits $crate::Declared { choices: &[$($choice),+], ..$base } $($rest)*)
    };
}
pub(crate) use options;
