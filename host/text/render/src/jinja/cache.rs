//! Parsed templates, for as long as they are in use.
//!
//! Many texts are rendered once and never again, such as a string with a job's own data in it. So there are two
//! generations. When the young one is full it takes the place of the old one, and only what has been used again by
//! then stays.

use std::collections::HashMap;

use super::syntax::Syntax;

/// The limits of one generation.
const MAX_TEMPLATES: usize = 512;
const MAX_SOURCE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Cache<T> {
    young: Generation<T>,
    old: Generation<T>,
}

#[derive(Default)]
struct Generation<T> {
    entries: HashMap<Syntax, HashMap<Box<str>, T>>,
    count: usize,
    bytes: usize,
}

impl<T: Clone + Default> Cache<T> {
    /// What is kept for this text, which is the default at first.
    pub fn entry(&mut self, syntax: &Syntax, text: &str) -> T {
        if let Some(entry) = self.young.entries.get(syntax).and_then(|entries| entries.get(text)) {
            return entry.clone();
        }
        let entry =
            self.old.entries.get_mut(syntax).and_then(|entries| entries.remove(text)).unwrap_or_default();
        let bytes = text.len() + syntax.bytes();
        if self.young.count == MAX_TEMPLATES || self.young.bytes + bytes > MAX_SOURCE_BYTES {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.count += 1;
        self.young.bytes += bytes;
        self.young.entries.entry(syntax.clone()).or_default().insert(text.into(), entry.clone());
        entry
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn texts_that_come_once_do_not_pile_up_and_do_not_push_out_one_in_use() {
        let (mut cache, syntax) = (Cache::<Arc<()>>::default(), Syntax::default());
        let (in_use, mut others) = (cache.entry(&syntax, "in use"), Vec::new());
        for number in 0..10 * MAX_TEMPLATES {
            others.push(Arc::downgrade(&cache.entry(&syntax, &number.to_string())));
            assert!(Arc::ptr_eq(&cache.entry(&syntax, "in use"), &in_use));
        }
        assert!(others.iter().filter(|other| other.strong_count() > 0).count() <= 2 * MAX_TEMPLATES);
    }
}
