//! The execution functions that search a file or change part of it.

use proxyhost_builtins::diff;
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, Kwargs, Rest, Result, Value};

use super::block::{Block, Fallback};
use super::comment::Comments;
use super::document::{Backup, Document};
use super::line::Change;
use super::pattern::{self, End, Flags, Pattern, Replacement};
use crate::file::functions::{Spot, lines_given};
use crate::outcome::is_dry;
use crate::place::OnProxy;

pub use module::*;

/// Refuses an `encoding` other than UTF-8.
pub fn check_encoding(encoding: Option<String>) -> Result<()> {
    if encoding.is_some_and(|name| !matches!(&*name.to_lowercase(), "utf-8" | "utf8")) {
        return Err(Error::execution("proxyhost does not support an 'encoding' other than utf-8"));
    }
    Ok(())
}

/// The diff, or else only whether there is one.
fn shown(diff: String, show_changes: bool) -> Value {
    if show_changes { diff.into() } else { (!diff.is_empty()).into() }
}

#[module(name = "file")]
mod module {
    use super::*;

    /// Replace what a regular expression matches in a file, and return the diff. `dry_run` changes nothing.
    ///
    /// The old file is kept with the ending `backup`, unless that is False.
    pub async fn replace(
        cx: &Context,
        path: &str,
        pattern: &str,
        repl: String,
        #[default(0)] count: usize,
        #[default(8)] flags: Flags,
        #[default(1)] _bufsize: Value,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        not_found_content: Option<String>,
        #[default(".bak")] backup: Backup,
        #[default(false)] dry_run: bool,
        #[default(false)] search_only: bool,
        #[default(true)] show_changes: bool,
        #[default(false)] ignore_if_missing: bool,
        #[default(true)] _preserve_inode: bool,
        #[default(false)] backslash_literal: bool,
        encoding: Option<String>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        check_encoding(encoding)?;
        let if_not_found = End::chosen(prepend_if_not_found, append_if_not_found)?;
        if search_only && if_not_found.is_some() {
            return Err(Error::invocation("search_only cannot be used with append/prepend_if_not_found"));
        }
        if search_only {
            return search(cx, path, pattern, flags, Value::Nil, ignore_if_missing, false, on_proxy)
                .await
                .map(Value::from);
        }
        let spot = Spot::to_change(cx, path, on_proxy).await?;
        if ignore_if_missing && spot.disk.followed(&spot.path).await?.is_none() {
            return Ok(false.into());
        }
        let mut document = Document::existing(cx, &*spot.disk, &spot.name()).await?;
        if pattern::names_carriage_return(pattern) {
            document.show_line_ends();
        }
        let replacement = Replacement {
            pattern: flags.before(pattern),
            with: repl,
            is_literal: backslash_literal,
            count,
            if_not_found,
            fallback: not_found_content,
        };
        let text = document.examine(|text| replacement.apply(text)).await?;
        Ok(shown(document.save(&text, &backup, dry_run).await?, show_changes))
    }

    /// Whether a regular expression matches anywhere in a file.
    pub async fn search(
        cx: &Context,
        path: &str,
        pattern: &str,
        #[default(8)] flags: Flags,
        #[default(1)] _bufsize: Value,
        #[default(false)] ignore_if_missing: bool,
        #[default(false)] multiline: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<bool> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        if ignore_if_missing && spot.disk.followed(&spot.path).await?.is_none() {
            return Ok(false);
        }
        let mut document = Document::existing(cx, &*spot.disk, &spot.name()).await?;
        if pattern::names_carriage_return(pattern) {
            document.show_line_ends();
        }
        let pattern = [if multiline { "(?m)" } else { "" }, &flags.before(pattern)].concat();
        document.examine(|text| pattern::is_in(&pattern, text)).await
    }

    /// Whether a file holds a text. False if there is no such file.
    pub async fn contains(cx: &Context, path: &str, text: &str, on_proxy: Option<OnProxy>) -> Result<bool> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        let document = Document::open(cx, &*spot.disk, &spot.name()).await?;
        Ok(document.stat.is_some() && document.text.contains(text.trim()))
    }

    /// Whether a regular expression matches in a line of a file, once any leading `lchar` is off it.
    pub async fn contains_regex(
        cx: &Context,
        path: &str,
        regex: &str,
        #[default("")] lchar: &str,
        on_proxy: Option<OnProxy>,
    ) -> Result<bool> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        let is_in_a_line = |text: &str| {
            let pattern = Pattern::new(regex)?;
            for line in text.split_inclusive('\n') {
                if pattern.is_in(line.trim_start_matches(|c| lchar.contains(c)))? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        Document::open(cx, &*spot.disk, &spot.name()).await?.examine(is_in_a_line).await
    }

    /// Change one line of a file, and return the diff. `mode` is ensure, insert, replace or delete.
    pub async fn line(
        cx: &Context,
        path: &str,
        content: Option<String>,
        r#match: Option<String>,
        mode: Option<String>,
        location: Option<String>,
        before: Option<String>,
        after: Option<String>,
        #[default(true)] show_changes: bool,
        #[default(false)] backup: bool,
        #[default(false)] quiet: bool,
        #[default(true)] indent: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        let spot = Spot::to_change(cx, path, on_proxy).await?;
        if !spot.disk.look(&spot.path).await?.is_file() {
            let missing =
                Error::execution(format!("File \"{}\" does not exists or is not a file.", spot.name()));
            return if quiet { Ok(false.into()) } else { Err(missing) };
        }
        let mode = mode.ok_or_else(|| Error::execution("Mode was not defined. How to process the file?"))?;
        let change =
            Change { mode: mode.to_lowercase(), content, pattern: r#match, location, before, after, indent };
        let document = Document::existing(cx, &*spot.disk, &spot.name()).await?;
        let text = document.examine(|text| change.apply(text)).await?;
        let stamp = backup.then(|| jiff::Zoned::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string());
        let diff = document.save(&text, &Backup(stamp), is_dry(cx)).await?;
        Ok(if diff.is_empty() { false.into() } else { shown(diff, show_changes) })
    }

    /// Replace what stands between two marker lines of a file, and return the diff. `dry_run` changes nothing.
    pub async fn blockreplace(
        cx: &Context,
        path: &str,
        #[default("#-- start managed zone --")] marker_start: String,
        #[default("#-- end managed zone --")] marker_end: String,
        #[default("")] content: String,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        #[default(".bak")] backup: Backup,
        #[default(false)] dry_run: bool,
        #[default(true)] show_changes: bool,
        #[default(false)] append_newline: Option<bool>,
        insert_before_match: Option<String>,
        insert_after_match: Option<String>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        let fallback = Fallback::chosen(
            prepend_if_not_found,
            append_if_not_found,
            insert_before_match,
            insert_after_match,
        )?;
        let block = Block { start: marker_start, end: marker_end, content, append_newline, fallback };
        let spot = Spot::to_change(cx, path, on_proxy).await?;
        let document = Document::existing(cx, &*spot.disk, &spot.name()).await?;
        let text = document.examine(|text| block.apply(text)).await?;
        Ok(shown(document.save(&text, &backup, dry_run).await?, show_changes))
    }

    /// Put `char` before the lines that a regular expression matches, or with `cmnt=False` take it away.
    ///
    /// It returns the diff of those lines, or False if there are none.
    pub async fn comment_line(
        cx: &Context,
        path: &str,
        regex: &str,
        #[default("#")] char: &str,
        #[default(true)] cmnt: bool,
        #[default(".bak")] backup: Backup,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        let spot = Spot::to_change(cx, path, on_proxy).await?;
        let document = Document::existing(cx, &*spot.disk, &spot.name()).await?;
        let changed = document.examine(|text| Comments { regex, mark: char }.apply(text, cmnt)).await?;
        if document.save(&changed.text, &backup, false).await?.is_empty() {
            return Ok(false.into());
        }
        Ok(diff::describe(changed.old_lines.as_bytes(), changed.new_lines.as_bytes(), ["", ""]).await.into())
    }

    /// Make comments of the lines that a regular expression matches.
    pub async fn comment(
        cx: &Context,
        path: &str,
        regex: &str,
        #[default("#")] char: &str,
        #[default(".bak")] backup: Backup,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        comment_line(cx, path, regex, char, true, backup, on_proxy).await
    }

    /// Take `char` off the comments that a regular expression matches.
    pub async fn uncomment(
        cx: &Context,
        path: &str,
        regex: &str,
        #[default("#")] char: &str,
        #[default(".bak")] backup: Backup,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        comment_line(cx, path, regex, char, false, backup, on_proxy).await
    }

    /// Put these lines at the top of a file. It takes the keyword `on_proxy`.
    pub async fn prepend(cx: &Context, path: &str, args: Rest, kwargs: Kwargs) -> Result<String> {
        let (spot, lines) = lines_given(cx, path, args, kwargs).await?;
        let document = Document::open(cx, &*spot.disk, &spot.name()).await?;
        document.save(&(lines.concat() + &document.text), &Backup(None), false).await?;
        Ok(format!("Prepended {} lines to \"{}\"", lines.len(), spot.name()))
    }
}
