//! The states that change part of a file which exists.

use std::path::Path;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Code, Map, Result, Value, map};

use super::additions::Sources;
use super::comment::Comments;
use super::document::{Backup, Document};
use super::functions::{self as work, check_encoding};
use super::pattern::Flags;
use crate::file::access::{Access, Mode};
use crate::file::disk::Disk;
use crate::file::{locate, relative};
use crate::outcome::{Outcome, caught, is_dry};
use crate::place::OnProxy;

pub use module::functions;

/// The state's failure, unless there is a file to edit.
async fn refusal(disk: &dyn Disk, name: &str) -> Result<Option<Outcome>> {
    if let Some(refusal) = relative(name) {
        return Ok(Some(refusal));
    }
    let is_missing = disk.followed(Path::new(name)).await?.is_none();
    Ok(is_missing.then(|| Outcome::failed(format!("{name}: file not found")).named(name)))
}

/// From what an execution function returns. `pending` is the comment of a dry run.
fn outcome_of(cx: &Context, name: &str, diff: Value, pending: &str) -> Outcome {
    let outcome = if !diff.is_truthy() {
        Outcome::ok("No changes needed to be made")
    } else if is_dry(cx) {
        Outcome::pending(pending).changing(map! { "diff" => diff })
    } else {
        Outcome::ok("Changes were made").changing(map! { "diff" => diff })
    };
    outcome.named(name)
}

/// `file.comment`, or else `file.uncomment`. `None` if no line matches, as a comment or not.
async fn set_comments(
    cx: &Context,
    disk: &dyn Disk,
    name: &str,
    comments: &Comments<'_>,
    to_comment: bool,
    backup: Backup,
) -> Result<Option<Outcome>> {
    let document = Document::existing(cx, disk, name).await?;
    let changed = document.examine(|text| comments.apply(text, to_comment)).await?;
    let verb = if to_comment { "Commented" } else { "Uncommented" };
    if changed.old_lines.is_empty() {
        let is_done = document.examine(|text| comments.has_line(text, to_comment)).await?;
        return Ok(is_done.then(|| Outcome::ok(format!("Pattern already {}", verb.to_lowercase()))));
    }
    if is_dry(cx) {
        return Ok(Some(
            Outcome::pending(format!("File {name} is set to be updated"))
                .changing(map! { name => "updated" }),
        ));
    }
    let diff = document.save(&changed.text, &backup, false).await?;
    Ok(Some(Outcome::ok(format!("{verb} lines successfully")).changing(map! { "diff" => diff })))
}

#[module(name = "file")]
mod module {
    use super::*;

    /// Replace what a regular expression matches in a file. `repl` may refer to groups, as `\1` does.
    ///
    /// With `append_if_not_found` or `prepend_if_not_found`, a file with no match gets `not_found_content` or `repl`.
    pub async fn replace(
        cx: &Context,
        name: &str,
        pattern: &str,
        repl: String,
        #[default(0)] count: usize,
        #[default(8)] flags: Flags,
        #[default(1)] bufsize: Value,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        not_found_content: Option<String>,
        #[default(".bak")] backup: Backup,
        #[default(true)] show_changes: bool,
        #[default(false)] ignore_if_missing: bool,
        #[default(false)] backslash_literal: bool,
        encoding: Option<String>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        let refused = if ignore_if_missing { relative(&name) } else { refusal(&*disk, &name).await? };
        if let Some(refusal) = refused {
            return Ok(refusal);
        }
        let diff = work::replace(
            cx,
            &name,
            pattern,
            repl,
            count,
            flags,
            bufsize,
            append_if_not_found,
            prepend_if_not_found,
            not_found_content,
            backup,
            is_dry(cx),
            false,
            show_changes,
            ignore_if_missing,
            true,
            backslash_literal,
            encoding,
            on_proxy,
        );
        Ok(outcome_of(cx, &name, diff.await?, "Changes would have been made"))
    }

    /// Have a line in a file, or not. `mode` is ensure, insert, replace or delete.
    ///
    /// `match`, `before` and `after` are regular expressions or plain text, and `location` is start or end.
    pub async fn line(
        cx: &Context,
        name: &str,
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
        #[default(false)] create: bool,
        user: Option<Value>,
        group: Option<Value>,
        file_mode: Option<Mode>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        let failed = |why: &str| Ok(Outcome::failed(why).named(&name));
        let refused = if create { relative(&name) } else { refusal(&*disk, &name).await? };
        if let Some(refusal) = refused {
            return Ok(refusal);
        }
        match &mode {
            None => return failed("Mode was not defined. How to process the file?"),
            Some(mode) if content.is_none() && !mode.eq_ignore_ascii_case("delete") => {
                return failed("Content can only be empty if mode is ['delete']");
            }
            Some(_) => {}
        }
        let access = Access::new(&*disk, user, group, file_mode).await?;
        if let Some(complaint) = access.unknown().filter(|_| !is_dry(cx)) {
            return failed(&complaint);
        }
        let Some(mut changes) = Document::open(cx, &*disk, &name).await?.settle(&access, is_dry(cx)).await?
        else {
            return Ok(Outcome::pending("Changes would be made")
                .changing(map! { "newfile" => &name })
                .named(name));
        };
        let diff = work::line(
            cx,
            &name,
            content,
            r#match,
            mode,
            location,
            before,
            after,
            show_changes,
            backup,
            quiet,
            indent,
            on_proxy,
        );
        let diff = diff.await?;
        changes.extend(diff.is_truthy().then_some(("diff", diff)));
        Ok(outcome_of(cx, &name, (!changes.is_empty()).into(), "Changes would be made").changing(changes))
    }

    /// Have these contents between two marker lines of a file. They are `content`, and then any `source` or `sources`.
    pub async fn blockreplace(
        cx: &Context,
        name: &str,
        #[default("#-- start managed zone --")] marker_start: String,
        #[default("#-- end managed zone --")] marker_end: String,
        source: Option<Value>,
        _source_hash: Option<Value>,
        #[default("jinja")] template: Option<String>,
        sources: Option<Vec<Value>>,
        _source_hashes: Option<Value>,
        defaults: Option<Map>,
        context: Option<Map>,
        #[default("")] content: Option<String>,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        #[default(".bak")] backup: Backup,
        #[default(true)] show_changes: bool,
        append_newline: Option<bool>,
        insert_before_match: Option<String>,
        insert_after_match: Option<String>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        if let Some(refusal) = refusal(&*disk, &name).await? {
            return Ok(refusal);
        }
        let texts = match (Sources { source, sources, template, defaults, context }).read(cx, &*disk).await {
            Ok(texts) => texts,
            Err(error) => return caught(cx, "", Err(error)),
        };
        // A variable that is not set would empty the block.
        if content.is_none() && texts.is_empty() {
            return Ok(Outcome::failed("'content' has no value").named(name));
        }
        let diff = work::blockreplace(
            cx,
            &name,
            marker_start,
            marker_end,
            content.unwrap_or_default() + &texts.concat(),
            append_if_not_found,
            prepend_if_not_found,
            backup,
            is_dry(cx),
            show_changes,
            append_newline,
            insert_before_match,
            insert_after_match,
            on_proxy,
        );
        match diff.await {
            Ok(diff) => Ok(outcome_of(cx, &name, diff, "Changes would be made")),
            Err(error) if matches!(error.code, Code::Execution | Code::Invocation) => {
                let why = cx.scrub(&error.message);
                Ok(Outcome::failed(format!(
                    "Encountered error managing block: {why}. See the log for details."
                ))
                .named(name))
            }
            Err(error) => Err(error),
        }
    }

    /// Have the lines that a regular expression matches be comments.
    pub async fn comment(
        cx: &Context,
        name: &str,
        regex: &str,
        #[default("#")] char: &str,
        #[default(".bak")] backup: Backup,
        #[default(false)] ignore_missing: bool,
        encoding: Option<String>,
        #[default("strict")] _encoding_errors: Value,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        check_encoding(encoding)?;
        let (disk, name) = locate(cx, name, on_proxy).await?;
        if let Some(refusal) = refusal(&*disk, &name).await? {
            return Ok(refusal);
        }
        let comments = Comments { regex, mark: char };
        let outcome = match set_comments(cx, &*disk, &name, &comments, true, backup).await? {
            Some(outcome) => outcome,
            None if ignore_missing => Outcome::ok("Pattern not found and ignore_missing set to True"),
            None => Outcome::failed(format!("{}: Pattern not found", comments.unanchored())),
        };
        Ok(outcome.named(name))
    }

    /// Have the lines that a regular expression matches be no comments. The expression leaves out `char`.
    pub async fn uncomment(
        cx: &Context,
        name: &str,
        regex: &str,
        #[default("#")] char: &str,
        #[default(".bak")] backup: Backup,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        if let Some(refusal) = refusal(&*disk, &name).await? {
            return Ok(refusal);
        }
        let outcome = set_comments(cx, &*disk, &name, &Comments { regex, mark: char }, false, backup).await?;
        Ok(outcome.unwrap_or_else(|| Outcome::failed(format!("{regex}: Pattern not found"))).named(name))
    }
}
