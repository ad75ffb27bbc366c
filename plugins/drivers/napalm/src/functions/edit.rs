//! The functions of Salt's `net` module that edit the text of a device's config, and push the result.

use netconfig::bytes;
use proxyhost_sdk::prelude::*;

use super::load::{failure, load, tidy};
use crate::Napalm;
use crate::rewrite::{self, Otherwise, Substitution};

/// What all three functions take.
struct Request {
    source: Option<String>,
    /// A file on the proxy's machine that gets the edited text.
    path: Option<String>,
    show_changes: bool,
    /// `test`, `commit`, `debug` and `replace`.
    switches: [bool; 4],
}

impl Request {
    /// `edit` gives `None` to leave the device alone.
    fn run(self, device: &mut Napalm, edit: impl FnOnce(&str) -> Result<Option<String>>) -> Map {
        let source = self.source.as_deref().filter(|source| !source.is_empty()).unwrap_or("running");
        let edited = device.config(source).and_then(|config| {
            if config.trim().is_empty() {
                return Err(Error::execution(format!("The device has no {source} config")));
            }
            let edited = edit(&config)?.filter(|edited| *edited != config || source != "running");
            if let Some(path) = self.path.clone().filter(|path| !path.is_empty()) {
                let text = bytes::readable(edited.as_ref().unwrap_or(&config));
                salt::call("cp.write_output", Args::new([path, text]))?;
            }
            Ok((config, edited))
        });
        let [test, commit, debug, replace] = self.switches;
        match edited {
            Err(error) => failure(&error.message),
            Ok((config, None)) => {
                let is_dry = test || state::is_dry_run();
                map! {
                    "result" => true, "already_configured" => true, "diff" => "",
                    "comment" => if is_dry { "Configuration discarded." } else { "Already configured." },
                    "loaded_config" => if debug { bytes::readable(&config) } else { String::new() },
                }
            }
            Ok((_, Some(edited))) => {
                let options =
                    map! { "test" => test, "commit" => commit, "debug" => debug, "replace" => replace };
                let mut loaded = load(device, Value::Bytes(bytes::encode(&edited)), options);
                if !self.show_changes && loaded.get("diff").is_some_and(Value::is_truthy) {
                    loaded.insert("diff", "<show_changes=False>");
                }
                loaded
            }
        }
    }
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use super::*;

    /// Replace each match of a regular expression in the config, and make the result the device's whole config.
    ///
    /// The arguments up to `backslash_literal` are those of Salt's `file.replace`, and the last four those of
    /// `net.load_config`.
    ///
    /// ```text
    /// salt sw1 net.replace_pattern OLD-POLICY NEW-POLICY test=True
    /// ```
    #[pushes]
    pub fn replace_pattern(
        device: &mut Napalm,
        pattern: &str,
        repl: &str,
        #[default(0)] count: u32,
        #[default(8)] flags: Value,
        #[default(1)] _bufsize: Value,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        not_found_content: Option<String>,
        #[default(false)] search_only: bool,
        #[default(true)] show_changes: bool,
        #[default(false)] backslash_literal: bool,
        source: Option<String>,
        path: Option<String>,
        #[default(false)] test: bool,
        #[default(true)] replace: bool,
        #[default(false)] debug: bool,
        #[default(true)] commit: bool,
    ) -> Map {
        Request { source, path, show_changes, switches: [test, commit, debug, replace] }.run(
            device,
            |config| {
                let substitution = Substitution {
                    pattern: rewrite::with_flags(pattern, flags)?,
                    with: if backslash_literal { repl.replace('\\', r"\\") } else { repl.to_owned() },
                    count,
                    otherwise: Otherwise::new(append_if_not_found, prepend_if_not_found)?,
                    addition: not_found_content
                        .filter(|text| !text.is_empty())
                        .unwrap_or_else(|| repl.to_owned()),
                };
                Ok(Some(substitution.apply(config)?).filter(|_| !search_only))
            },
        )
    }

    /// Replace the lines between two markers in the config, and make the result the device's whole config.
    ///
    /// ```text
    /// salt sw1 net.blockreplace 'ip access-list standard NMS' '!' ' permit 192.0.2.0 0.0.0.255' test=True
    /// ```
    #[pushes]
    pub fn blockreplace(
        device: &mut Napalm,
        marker_start: &str,
        marker_end: &str,
        #[default("")] content: &str,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        #[default(true)] show_changes: bool,
        #[default(false)] _append_newline: Value,
        #[default("running")] source: Option<String>,
        path: Option<String>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(true)] replace: bool,
    ) -> Map {
        Request { source, path, show_changes, switches: [test, commit, debug, replace] }.run(
            device,
            |config| {
                let otherwise = Otherwise::new(append_if_not_found, prepend_if_not_found)?;
                rewrite::block(config, [marker_start, marker_end], content, otherwise).map(Some)
            },
        )
    }

    /// Apply a unified diff, from a salt:// or a local file, and make the result the device's whole config.
    ///
    /// With `options=-R`, it applies the reverse.
    pub fn patch(
        device: &mut Napalm,
        #[template(file = "patchfile", saltenv, verbatim, on_error = failure)] diff: Value,
        _patchfile: Value,
        #[default("")] options: &str,
        #[default("base")] _saltenv: Value,
        source_hash: Option<Value>,
        #[default(true)] show_changes: bool,
        #[default("running")] source: Option<String>,
        path: Option<String>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(true)] replace: bool,
    ) -> Map {
        if source_hash.is_some_and(|hash| hash.is_truthy()) {
            return failure("source_hash is for files on the web, which cannot be read");
        }
        let request = Request { source, path, show_changes, switches: [test, commit, debug, replace] };
        request.run(device, |config| rewrite::patch(config, &tidy(&diff), options).map(Some))
    }
}
