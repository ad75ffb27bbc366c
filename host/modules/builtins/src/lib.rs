//! Salt's execution modules that need no driver.
//!
//! They know a device only through its `Context`, and so neither which upstream it has nor who is calling.

mod beacons;
mod cmd;
mod config;
mod cp;
mod defaults;
mod deferred;
pub mod diff;
pub mod digest;
mod dns;
mod event;
pub mod git;
mod grains;
mod hashutil;
pub mod http;
mod iosconfig;
mod log;
mod lookup;
mod matching;
mod mine;
mod minion;
mod napalm;
mod net;
mod network;
mod pass_through;
mod pillar;
pub mod rendering;
mod saltutil;
mod schedule;
mod scp;
mod slsutil;
mod status;
mod sys;
mod test;
mod textfsm;

use proxyhost_core::Builtin;

pub use config::setting;

/// Every built-in function.
pub fn all() -> Vec<Builtin> {
    let modules = [
        cmd::functions,
        beacons::functions,
        config::functions,
        cp::functions,
        defaults::functions,
        deferred::functions,
        dns::functions,
        event::functions,
        git::functions,
        grains::functions,
        hashutil::functions,
        http::functions,
        http::slack::functions,
        iosconfig::functions,
        log::functions,
        matching::functions,
        minion::functions,
        mine::functions,
        napalm::functions,
        net::functions,
        network::functions,
        pass_through::functions,
        pillar::functions,
        saltutil::functions,
        schedule::functions,
        scp::functions,
        status::functions,
        slsutil::functions,
        sys::functions,
        test::functions,
        textfsm::functions,
    ];
    modules.into_iter().flat_map(|functions| functions()).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_function_has_a_name_of_its_own_and_a_doc() {
        let mut names = BTreeSet::new();
        for Builtin { signature, .. } in all() {
            assert!(!signature.doc.is_empty(), "{}", signature.name);
            assert!(names.insert(signature.name.clone()), "{}", signature.name);
        }
    }

    /// The manual is the second opinion: marking a function safe takes a change there too.
    #[test]
    fn the_manual_lists_each_function_and_whether_plugins_may_call_it() {
        let mut documented = BTreeSet::new();
        for line in include_str!("../../../../docs/reference/builtins.md")
            .lines()
            .take_while(|line| *line != "## Left out")
        {
            let ["", module, safe, others, ""] = line.split('|').map(str::trim).collect::<Vec<_>>()[..]
            else {
                continue;
            };
            for (cell, guest_safe) in
                [(safe, true), (others, false)].into_iter().filter(|_| module.starts_with('`'))
            {
                let names = cell.split('`').skip(1).step_by(2).flat_map(str::split_whitespace);
                documented
                    .extend(names.map(|name| (format!("{}.{name}", module.trim_matches('`')), guest_safe)));
            }
        }
        let built: BTreeSet<_> =
            all().into_iter().map(|builtin| (builtin.signature.name, builtin.guest_safe)).collect();
        assert_eq!(built.symmetric_difference(&documented).collect::<Vec<_>>(), [] as [&(String, bool); 0]);
    }
}
