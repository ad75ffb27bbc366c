//! The arguments of a filter, a test or a method.

use super::{Text, Val};
use crate::fault::{Outcome, bail};

#[derive(Clone, Default)]
pub struct Call {
    pub positional: Vec<Val>,
    pub keywords: Vec<(Text, Val)>,
}

/// One parameter, which may not have been given.
pub struct Arg {
    name: &'static str,
    pub given: Option<Val>,
}

impl Call {
    pub fn of(positional: impl Into<Vec<Val>>) -> Self {
        Self { positional: positional.into(), keywords: Vec::new() }
    }

    /// Removes a keyword argument.
    pub fn take(&mut self, name: &'static str) -> Arg {
        let index = self.keywords.iter().position(|(key, _)| &**key == name);
        Arg { name, given: index.map(|index| self.keywords.remove(index).1) }
    }

    /// Gives the arguments to parameters of these names, by position or by keyword.
    pub fn bind<const N: usize>(mut self, names: [&'static str; N]) -> Outcome<[Arg; N]> {
        if self.positional.len() > N {
            bail!("expected at most {N} argument(s), got {}", self.positional.len());
        }
        let mut args = names.map(|name| self.take(name));
        if let Some((key, _)) = self.keywords.first() {
            bail!("got an unexpected keyword argument '{}'", &**key);
        }
        for (arg, val) in args.iter_mut().zip(self.positional) {
            if arg.given.replace(val).is_some() {
                bail!("got multiple values for argument '{}'", arg.name);
            }
        }
        Ok(args)
    }

    /// For what takes no arguments.
    pub fn none(self) -> Outcome<()> {
        self.bind([]).map(drop)
    }

    /// For what takes exactly one.
    pub fn one(self, name: &'static str) -> Outcome {
        let [arg] = self.bind([name])?;
        arg.need().cloned()
    }
}

impl Arg {
    pub fn need(&self) -> Outcome<&Val> {
        let Some(val) = &self.given else { bail!("missing a required argument: '{}'", self.name) };
        Ok(val)
    }

    /// Given, and not `None`.
    pub fn some(&self) -> Option<&Val> {
        self.given.as_ref().filter(|val| !val.is_none())
    }

    pub fn or(&self, default: impl Into<Val>) -> Val {
        self.given.clone().unwrap_or_else(|| default.into())
    }

    pub fn text(&self) -> Outcome<&str> {
        self.need()?.text()
    }

    pub fn text_or<'a>(&'a self, default: &'a str) -> Outcome<&'a str> {
        self.some().map_or(Ok(default), Val::text)
    }

    pub fn int_or(&self, default: i128) -> Outcome<i128> {
        self.some().map_or(Ok(default), Val::int)
    }

    /// A width or a count, for which less than 0 means 0.
    pub fn size(&self) -> Outcome<usize> {
        Ok(self.need()?.int()?.clamp(0, isize::MAX as i128) as usize)
    }

    pub fn size_or(&self, default: usize) -> Outcome<usize> {
        self.some().map_or(Ok(default), |_| self.size())
    }

    /// A most number of times, for which less than 0 means no limit.
    pub fn limit(&self) -> Outcome<usize> {
        if self.int_or(-1)? < 0 { Ok(usize::MAX) } else { self.size() }
    }

    pub fn flag(&self, default: bool) -> Outcome<bool> {
        self.given.as_ref().map_or(Ok(default), Val::truth)
    }
}
