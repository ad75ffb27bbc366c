//! Ordered groups of states, each of which knows what is true of some member.
//!
//! A thousand states may each wait for the same thousand others. They share one group, so that neither asking about
//! it nor telling it of a result takes a look at every member. A group is a tree, and groups share their branches.

use std::collections::HashSet;
use std::ops::{BitOr, Range};

/// The most parts that a group has directly.
const BRANCHES: usize = 8;

/// A set of things that are true of a member, or of some member of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits(u16);

impl Traits {
    pub const fn numbered(number: u32) -> Self {
        Self(1 << number)
    }

    pub fn has_any(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A member counts as a group of one. Members are numbered in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group(pub usize);

#[derive(Default)]
pub struct Groups(Vec<Branch>);

struct Branch {
    traits: Traits,
    parts: Vec<Group>,
    /// The groups that have this one among their parts.
    wholes: Vec<Group>,
}

/// A list of groups, any stretch of which can be had as a few groups.
pub struct Row {
    /// The list itself, then a group for each few of those, and so on up to one group.
    levels: Vec<Vec<Group>>,
}

impl Groups {
    pub fn add_member(&mut self, traits: Traits) -> Group {
        self.0.push(Branch { traits, parts: Vec::new(), wholes: Vec::new() });
        Group(self.0.len() - 1)
    }

    /// One group for all of these, in their order.
    pub fn join(&mut self, mut parts: Vec<Group>) -> Group {
        while parts.len() > BRANCHES {
            parts = self.level_above(&parts);
        }
        self.branch(&parts)
    }

    pub fn row(&mut self, parts: Vec<Group>) -> Row {
        let mut levels = vec![parts];
        while let Some(top) = levels.last().filter(|top| top.len() > 1) {
            levels.push(self.level_above(top));
        }
        Row { levels }
    }

    fn level_above(&mut self, level: &[Group]) -> Vec<Group> {
        level.chunks(BRANCHES).map(|parts| self.branch(parts)).collect()
    }

    fn branch(&mut self, parts: &[Group]) -> Group {
        if let [only] = parts {
            return *only;
        }
        let whole = self.add_member(self.sum(parts));
        self.0[whole.0].parts = parts.to_vec();
        for part in parts {
            self.0[part.0].wholes.push(whole);
        }
        whole
    }

    fn sum(&self, parts: &[Group]) -> Traits {
        parts.iter().fold(Traits::default(), |sum, part| sum | self.traits(*part))
    }

    pub fn traits(&self, group: Group) -> Traits {
        self.0[group.0].traits
    }

    /// Changes what is true of a member. The news goes only as far as it changes something.
    pub fn set(&mut self, member: Group, traits: Traits) {
        if std::mem::replace(&mut self.0[member.0].traits, traits) == traits {
            return;
        }
        let mut stale = self.0[member.0].wholes.clone();
        while let Some(group) = stale.pop() {
            let traits = self.sum(&self.0[group.0].parts);
            if std::mem::replace(&mut self.0[group.0].traits, traits) != traits {
                stale.extend(&self.0[group.0].wholes);
            }
        }
    }

    /// The members that have any of the wanted traits, in order, and as often as the group has them.
    pub fn members(&self, group: Group, wanted: Traits) -> impl Iterator<Item = Group> {
        let mut walk = Walk::new(group, wanted);
        std::iter::from_fn(move || walk.next(self))
    }

    /// As [`Groups::members`], but without those that an earlier call with the same `seen` has given.
    pub fn new_members(&self, group: Group, wanted: Traits, seen: &mut HashSet<Group>) -> Vec<Group> {
        let mut walk = Walk::new(group, wanted);
        std::iter::from_fn(|| walk.next_within(self, |group| seen.insert(group))).collect()
    }

    #[cfg(test)]
    pub fn size(&self) -> usize {
        self.0.iter().map(|branch| 1 + branch.parts.len()).sum()
    }
}

impl Row {
    pub fn stretch(&self, range: Range<usize>) -> Vec<Group> {
        let (mut groups, mut at) = (Vec::new(), range.start);
        let length = self.levels[0].len();
        while at < range.end {
            let (mut level, mut width) = (0, 1);
            while level + 1 < self.levels.len()
                && at.is_multiple_of(width * BRANCHES)
                && (at + width * BRANCHES).min(length) <= range.end
            {
                (level, width) = (level + 1, width * BRANCHES);
            }
            groups.push(self.levels[level][at / width]);
            at += width;
        }
        groups
    }
}

/// Goes through the members that have any of some traits. Those may change between two steps.
pub struct Walk {
    wanted: Traits,
    /// The next is the last.
    ahead: Vec<Group>,
}

impl Walk {
    pub fn new(group: Group, wanted: Traits) -> Self {
        Self { wanted, ahead: vec![group] }
    }

    pub fn next(&mut self, groups: &Groups) -> Option<Group> {
        self.next_within(groups, |_| true)
    }

    fn next_within(&mut self, groups: &Groups, mut may_enter: impl FnMut(Group) -> bool) -> Option<Group> {
        loop {
            let group = self.ahead.pop()?;
            let Branch { traits, parts, .. } = &groups.0[group.0];
            if !traits.has_any(self.wanted) || !may_enter(group) {
                continue;
            }
            if parts.is_empty() {
                return Some(group);
            }
            self.ahead.extend(parts.iter().rev());
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn any_stretch_of_a_row_follows_its_members() {
        let (on, off) = (Traits::numbered(0), Traits::numbered(1));
        let mut random = StdRng::seed_from_u64(5);
        for length in [1, 2, 8, 9, 64, 65, 600] {
            let mut groups = Groups::default();
            let members: Vec<_> = (0..length).map(|_| groups.add_member(off)).collect();
            let row = groups.row(members.clone());
            assert_eq!(row.stretch(0..length).len(), 1);
            for _ in 0..100 {
                let start = random.random_range(0..=length);
                let range = start..random.random_range(start..=length);
                let stretch = groups.join(row.stretch(range.clone()));
                groups.set(members[random.random_range(0..length)], if random.random() { on } else { off });
                let expected: Vec<_> =
                    members[range].iter().copied().filter(|member| groups.traits(*member) == on).collect();
                assert_eq!(groups.traits(stretch).has_any(on), !expected.is_empty());
                assert_eq!(Vec::from_iter(groups.members(stretch, on)), expected);
            }
        }
    }
}
