//! The checks on one call, and the tables that say how each built-in treats its keywords.

use proxyhost_types::{Args, Error, Kind, Map, Result, TemplateParams, Value};

use super::flags::settle;
use super::keywords::misspelt;
use super::words::{Slip, is_word};
use super::{flags, keywords, positional, words};
use crate::catalog::Origin;
use crate::config::module_of;
use crate::policy::callee::Callee;

/// Built-in modules and functions that change nothing. Their arguments are data, or go to a call that is checked.
const READ_ONLY: [&str; 14] = [
    "config",
    "defaults",
    "log",
    "match",
    "pillar",
    "slsutil",
    "sys",
    "test",
    "beacons.list",
    "beacons.list_available",
    "grains.get",
    "grains.item",
    "schedule.build_schedule_item",
    "schedule.show_next_fire_time",
];

/// Built-in modules and functions that find `test` among their `**kwargs`, and obey it.
const OBEY_TEST: [&str; 26] = [
    "http",
    "state",
    "napalm.netmiko_config",
    "napalm.netmiko_fun",
    "napalm.scp_get",
    "napalm.scp_put",
    "beacons.add",
    "beacons.delete",
    "beacons.disable",
    "beacons.disable_beacon",
    "beacons.enable",
    "beacons.enable_beacon",
    "beacons.modify",
    "beacons.reset",
    "beacons.save",
    "schedule.add",
    "schedule.delete",
    "schedule.disable",
    "schedule.disable_job",
    "schedule.enable",
    "schedule.enable_job",
    "schedule.modify",
    "schedule.postpone_job",
    "schedule.purge",
    "schedule.save",
    "schedule.skip_job",
];

/// Built-ins whose slips are found further on, by code that knows the template or the function that gets the keywords.
const DEFER_SLIPS: [&str; 5] = ["module", "netconfig.managed", "pkg", "cp.get_template", "net.load_template"];

/// The same holds for these when they are given a `template`.
const MAY_RENDER: [&str; 4] = ["cmd.script", "cmd.script_retcode", "cmd.wait_script", "file.managed"];

/// Salt's modules that a bundled driver supplies in place of a built-in. None of them has a dry run.
const STANDARD_MODULES: [&str; 3] = ["cmd", "pkg", "service"];

/// The switches whose values are checked.
const FLAGS: [&str; 4] = ["test", "commit", "replace", "confirm"];
const TIMES: [&str; 4] = ["commit_in", "commit_at", "revert_in", "revert_at"];

/// A function, with what is known of how it treats its arguments.
struct Screen<'a> {
    function: Callee<'a>,
    is_state: bool,
}

impl<'a> Screen<'a> {
    /// `None` if there is nothing to check: the function only reads, or no person writes its arguments.
    fn new(function: Callee<'a>) -> Option<Self> {
        let callee = Self { function, is_state: *function.kind() == Kind::State };
        match function.kind() {
            Kind::Module if callee.is_builtin_in(&READ_ONLY) => None,
            Kind::Module | Kind::Proxy | Kind::State => Some(callee),
            _ => None,
        }
    }

    fn name(&self) -> &'a str {
        &self.function.signature().name
    }

    fn is_builtin(&self) -> bool {
        matches!(self.function, Callee::Builtin { .. })
    }

    fn is_bundled(&self) -> bool {
        matches!(self.function, Callee::Plugin(plugin, _) if plugin.origin == Origin::Bundled)
    }

    fn is_builtin_in(&self, table: &[&str]) -> bool {
        self.is_builtin() && (table.contains(&self.name()) || table.contains(&module_of(self.name())))
    }

    fn declares(&self, key: &str) -> bool {
        self.function.signature().params.iter().any(|param| param.name == key)
    }

    fn template(&self) -> Option<&TemplateParams> {
        let Callee::Plugin(_, export) = self.function else { return None };
        export.template.as_ref()
    }

    /// A function that takes a config and names one switch is taken to name all that it obeys, `test` aside.
    fn names_its_switches(&self) -> bool {
        self.template().is_some() && FLAGS.iter().any(|word| self.declares(word))
    }

    /// Whether it may act on keywords in ways that the host does not know.
    fn is_opaque(&self) -> bool {
        let Callee::Plugin(_, export) = self.function else { return false };
        let is_standard = self.is_bundled() && STANDARD_MODULES.contains(&module_of(self.name()));
        !is_standard
            && !self.names_its_switches()
            && export.signature.kwargs.as_deref().is_some_and(|name| name != "ignored")
    }

    /// Makes each switch plainly true or false.
    fn settle_flags(&self, args: &mut Args) -> Result<()> {
        let params = &self.function.signature().params;
        for word in FLAGS {
            let at = params.iter().position(|param| param.name == word);
            let default = at.and_then(|at| params[at].default.as_ref());
            let placed = at.and_then(|at| args.positional.get_mut(at));
            let Some(value) = placed.or(args.keywords.get_mut(word)) else { continue };
            // Elsewhere the name may hold something else: a commit's hash, minutes, or text to put in.
            let is_switch = match word {
                // A driver may pass keywords on to its device, where `test` can be the name of one.
                // Each bundled function that does not do so refuses such text itself.
                "test" if at.is_none() && self.is_bundled() && self.is_opaque() => {
                    value.as_str().is_none_or(|text| text.trim().is_empty())
                }
                "test" if at.is_none() || self.is_builtin() => true,
                "confirm" => false,
                _ => matches!(default, Some(Value::Bool(_))),
            };
            let is_spelt_like_one = word != "replace" && value.as_str().is_some() && flags::resembles(value);
            if is_switch || is_spelt_like_one {
                settle(word, value)?;
            }
        }
        Ok(())
    }

    /// Whether `test=True` is among the keywords that it does not name.
    fn gets_unnamed_test(&self, args: &Args) -> bool {
        !self.declares("test") && args.keywords.get("test").is_some_and(Value::is_truthy)
    }

    fn check_test(&self, args: &Args) -> Result<()> {
        let may_obey =
            self.is_state || self.is_opaque() || self.names_its_switches() || self.is_builtin_in(&OBEY_TEST);
        if self.gets_unnamed_test(args) && !may_obey {
            return Err(Error::invocation(format!("{} has no dry run, so it refuses 'test'", self.name())));
        }
        Ok(())
    }

    /// `also` are the keywords that its caller acts on.
    fn slips(&self, args: &Args, also: &[&str]) -> Vec<Slip> {
        // These take the arguments of some state, which are checked against that state.
        if self.name().ends_with(".mod_watch") || self.is_builtin_in(&["state.single"]) {
            return Vec::new();
        }
        let mut slips = Slip::among(&args.keywords);
        slips.retain(|slip| !self.declares(&slip.key));
        if let Callee::Plugin(plugin, _) = self.function
            && self.is_opaque()
        {
            slips.retain(|slip| slip.is_certain && !plugin.own_words(words::named_in).contains(&slip.key));
        }
        // Its keywords are the data of an event, which may well tell of a commit or a rollback.
        if self.is_builtin_in(&["event"]) {
            slips.retain(|slip| slip.meant == "test");
        }
        // `text=True` asks for the reply's text.
        if self.is_builtin_in(&["http"]) {
            slips.retain(|slip| slip.key != "text");
        }
        slips.extend(self.misspelt(args, also));
        slips
    }

    /// Someone else's function may hand its `**kwargs` on as data, or read one that is like a parameter.
    fn misspelt(&self, args: &Args, also: &[&str]) -> Vec<Slip> {
        let signature = self.function.signature();
        let find =
            if self.is_builtin() || self.is_bundled() { misspelt } else { keywords::misspelt_for_site };
        let mut slips = find(signature, self.is_state, &args.keywords, also);
        // A safety word has rules of its own, which weigh its value.
        slips.retain(|slip| !is_word(&slip.meant));
        if let Callee::Plugin(plugin, _) = self.function
            && !self.is_bundled()
            && signature.kwargs.as_deref().is_some_and(|name| name != "ignored")
        {
            slips.retain(|slip| {
                slip.is_certain && !args.keywords.contains(&slip.meant) && !plugin.wording.has(&slip.key)
            });
        }
        slips
    }

    fn defers_slips(&self, args: &Args) -> bool {
        let renders =
            self.is_builtin_in(&MAY_RENDER) && args.keywords.get("template").is_some_and(Value::is_truthy);
        renders || self.template().is_some() || self.is_builtin_in(&DEFER_SLIPS)
    }

    fn check_positional(&self, args: &Args) -> Result<()> {
        let is_strict = (self.is_builtin() && self.declares("test"))
            || self.names_its_switches()
            || self.is_builtin_in(&OBEY_TEST);
        positional::check(self.function.signature(), &args.positional, is_strict)
    }
}

/// A function that only reads has no safety words, but `sanitise=True` would still show what it was meant to hide.
fn slips_of_read(function: Callee, keywords: &Map, also: &[&str]) -> Vec<Slip> {
    let Callee::Builtin { signature, .. } = function else { return Vec::new() };
    if keywords::are_listed(&signature.name) {
        return misspelt(signature, false, keywords, also);
    }
    keywords::misspelt_beside_data(signature, keywords, also)
}

/// Refuses a call whose safety words or other keywords would be lost. True if it is to be made with `test` on.
pub(crate) fn screen(function: Callee, args: &mut Args) -> Result<bool> {
    let Some(callee) = Screen::new(function) else {
        if let Some(slip) = slips_of_read(function, &args.keywords, &[]).first() {
            return Err(slip.refusal(&function.signature().name));
        }
        return Ok(false);
    };
    callee.settle_flags(args)?;
    // Without `**kwargs` the binder refuses these, in Salt's words.
    if function.signature().kwargs.is_some() {
        callee.check_test(args)?;
        if !callee.defers_slips(args)
            && let Some(slip) = callee.slips(args, &[]).first()
        {
            return Err(slip.refusal(callee.name()));
        }
    }
    // A state asks `opts` whether it is dry. Someone else's plugin may, and so may whatever it calls.
    let is_foreign = !callee.is_builtin() && !callee.is_bundled();
    let rehearses = callee.gets_unnamed_test(args) && (callee.is_state || is_foreign);
    if callee.is_state && callee.is_builtin() && !callee.declares("test") {
        args.keywords.remove("test");
    }
    Ok(rehearses)
}

/// For a function that takes a config, whose refusals have a shape of its own. `bound` is its arguments.
pub(crate) fn refuse_slips(function: Callee, bound: &Map) -> Result<()> {
    let Some(callee) = Screen::new(function) else { return Ok(()) };
    let Some(name) = &function.signature().kwargs else { return Ok(()) };
    let args = Args { positional: Vec::new(), keywords: bound.read(name)?.unwrap_or_default() };
    callee.slips(&args, &[]).first().map_or(Ok(()), |slip| Err(slip.refusal(callee.name())))
}

/// Refuses the mistakes of a command line. From a program, the same arguments would be meant as they are.
pub(crate) fn screen_job(function: Callee, args: &Args) -> Result<()> {
    let Some(callee) = Screen::new(function) else { return Ok(()) };
    // `revert_in= 5`, or `revert_in=$UNSET`, would commit with no timer.
    for word in TIMES {
        if args.keywords.get(word).and_then(Value::as_str).is_some_and(str::is_empty) {
            return Err(Error::invocation(format!("'{word}' has no value")));
        }
    }
    callee.check_positional(args)
}

/// Checks a call without making it. The slips are left to the caller, who may know of a template that uses them.
///
/// `also` are the keywords that the caller itself acts on, as a state run does on `onlyif`.
pub(crate) fn vet(function: Callee, mut args: Args, also: &[&str]) -> Result<Vec<Slip>> {
    let Some(callee) = Screen::new(function) else {
        return Ok(slips_of_read(function, &args.keywords, also));
    };
    callee.check_positional(&args)?;
    callee.settle_flags(&mut args)?;
    callee.check_test(&args)?;
    Ok(callee.slips(&args, also))
}

/// Whether an execution function may act on keywords that the host does not know, as a site's own may.
pub(crate) fn is_opaque(function: Callee) -> bool {
    Screen { function, is_state: false }.is_opaque()
}

/// The slips among the `**kwargs` of an execution function.
pub(crate) fn slips(function: Callee, keywords: &Map) -> Vec<Slip> {
    let args = Args { positional: Vec::new(), keywords: keywords.clone() };
    Screen { function, is_state: false }.slips(&args, &[])
}
