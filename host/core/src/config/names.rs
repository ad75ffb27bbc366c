//! The names of functions, and the modules that are treated apart.

/// No plugin may replace these modules: they are how an operator gets control back.
pub(crate) const RESERVED: [&str; 3] = ["saltutil", "sys", "minion"];

/// These answer for a device that has no driver yet. Any other built-in might be standing in for one of the
/// driver's own functions, and `cmd.run` would then run on the wrong machine.
pub(crate) const DIAGNOSTIC: [&str; 9] =
    ["saltutil", "sys", "minion", "test", "grains", "pillar", "config", "match", "status"];

pub(crate) fn module_of(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}
