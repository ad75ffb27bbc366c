//! The lines that our own connection may depend on.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use crate::Rules;
use crate::tree::{Node, Tree};
use crate::words::{canonical, starts};

/// How we reach the device.
#[derive(Clone, Debug, Default)]
pub struct Login {
    pub address: Option<IpAddr>,
    pub username: String,
}

impl Login {
    /// Whether `now` has the account or the address that we use, and `target` lacks it.
    pub fn needs_change(&self, now: &Tree, target: &Tree, rules: &Rules) -> bool {
        let has = |config: &Tree| {
            let counts = Lifelines::new(config, &Tree::default(), true, self, rules).counts;
            counts.into_keys().collect::<HashSet<_>>()
        };
        !has(now).is_subset(&has(target))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Need {
    Account,
    Address,
    /// The VLAN of the interface that has the address.
    Vlan,
    /// Any route to this destination. Which one leads back to us is not known.
    Route(String),
}

/// Decides, removal by removal, whether the last line that meets a need would go.
pub(crate) struct Lifelines<'a> {
    rules: &'a Rules,
    login: &'a Login,
    vlan: Option<String>,
    /// How many lines meet each need that has to stay met.
    counts: HashMap<Need, usize>,
}

impl<'a> Lifelines<'a> {
    /// A need stays met if `wanted` meets it. With `may_rely_on_new`, the connection is younger than the lines
    /// that only `now` has, so its account and address stay in any case.
    pub fn new(now: &Tree, wanted: &Tree, may_rely_on_new: bool, login: &'a Login, rules: &'a Rules) -> Self {
        let mut lifelines = Self { rules, login, vlan: None, counts: HashMap::new() };
        let holder = now.0.iter().find(|top| lifelines.needs("", top).contains(&Need::Address));
        let number = holder
            .and_then(|top| top.line.to_ascii_lowercase().strip_prefix("interface vlan").map(str::to_owned));
        lifelines.vlan = number.map(|number| format!("vlan {number}"));
        let wanted: HashSet<_> = wanted.0.iter().flat_map(|top| lifelines.needs("", top)).collect();
        for need in now.0.iter().flat_map(|top| lifelines.needs("", top)).collect::<Vec<_>>() {
            if wanted.contains(&need) || (may_rely_on_new && !matches!(need, Need::Route(_))) {
                *lifelines.counts.entry(need).or_default() += 1;
            }
        }
        lifelines
    }

    fn needs(&self, parent: &str, node: &Node) -> Vec<Need> {
        let mut needs = Vec::new();
        node.visit(parent, &mut |parent, node| needs.extend(self.need(parent, &node.line)));
        needs
    }

    fn need(&self, parent: &str, line: &str) -> Option<Need> {
        if let Some(found) = self.rules.routes.find(parent, line)
            && !self.rules.discards.has(parent, line)
        {
            let table = found.key();
            let destination = canonical(&found.rest.take(2).collect::<Vec<_>>().join(" "), self.rules);
            return Some(Need::Route(format!("{parent} {table} {}", destination.first()?)));
        }
        if let Some(mut found) = self.rules.accounts.find(parent, line) {
            return (found.words.pop() == Some(&self.login.username)).then_some(Need::Account);
        }
        if parent.is_empty() {
            return (self.vlan.as_deref() == Some(line)).then_some(Need::Vlan);
        }
        if !starts(line, "ip address") && !starts(line, "ipv6 address") {
            return None;
        }
        let address = line.split([' ', '/']).nth(2);
        (address?.parse().ok() == Some(self.login.address?)).then_some(Need::Address)
    }

    /// Whether the node may go. If so, it no longer counts.
    pub fn release(&mut self, parent: &str, node: &Node) -> bool {
        let needs = self.needs(parent, node);
        // To negate any line of an account is to delete it.
        let is_last =
            |need: &Need| self.counts.get(need).is_some_and(|count| *count <= 1 || *need == Need::Account);
        if needs.iter().any(is_last) {
            return false;
        }
        needs.iter().for_each(|need| {
            _ = self.counts.entry(need.clone()).and_modify(|count| *count = count.saturating_sub(1).max(1))
        });
        true
    }
}
