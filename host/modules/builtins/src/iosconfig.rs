//! Salt's `iosconfig` module: indented configs as trees.

use std::iter::Peekable;

use proxyhost_core::{Context, aside};
use proxyhost_types::{Error, Map, Result, Value, list};

use crate::lookup::salt_exception;
use crate::{diff, rendering};

pub use module::functions;

const MAX_LEVELS: usize = 64;
/// A longer config is worked on off the runtime's threads.
const SHORT_BYTES: usize = 2048;

/// The text of a config. As in Salt, the path wins. `prefix` starts the names of both arguments.
async fn read(
    cx: &Context,
    prefix: &str,
    text: Option<String>,
    path: Option<String>,
    saltenv: &str,
) -> Result<String> {
    let Some(path) = path.filter(|path| !path.is_empty()) else {
        return text.ok_or_else(|| Error::invocation(format!("give '{prefix}config' or '{prefix}path'")));
    };
    let file = rendering::read(cx, &path, Some(saltenv.into())).await?;
    file.map(|file| file.text).ok_or_else(|| salt_exception(&format!("{path} is not available")))
}

async fn parse(config: &str, with_tags: bool) -> Result<Map> {
    aside::enter_if(config.len() > SHORT_BYTES).await;
    let lines = config.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let lines = lines.filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('!'));
    let mut lines = lines.map(|line| (line.len() - line.trim_start().len(), line.trim_start())).peekable();
    section(&mut lines, 0, with_tags, 0)
}

/// Takes the lines that are indented by at least `least`. Each comes as its indentation and its text.
fn section<'a>(
    lines: &mut Peekable<impl Iterator<Item = (usize, &'a str)>>,
    least: usize,
    with_tags: bool,
    level: usize,
) -> Result<Map> {
    if level > MAX_LEVELS {
        return Err(Error::execution(format!("the config is nested more than {MAX_LEVELS} deep")));
    }
    let mut tree = Map::new();
    while let Some((indentation, line)) = lines.next_if(|(indentation, _)| *indentation >= least) {
        let mut children = section(lines, indentation + 1, with_tags, level + 1)?;
        if with_tags {
            tree.insert("#list", list![]);
            tree.insert("#text", line);
            children.insert("#standalone", true);
        }
        match tree.slot(line) {
            Value::Map(earlier) => earlier.merge(children, false),
            slot => *slot = children.into(),
        }
    }
    Ok(tree)
}

fn text_of(tree: &Map) -> String {
    fn write(out: &mut String, tree: &Map, level: usize) {
        for (line, children) in tree {
            *out += &format!("{:level$}{line}\n", "");
            if let Value::Map(children) = children {
                write(out, children, level + 1);
            }
        }
    }
    let mut out = String::new();
    write(&mut out, tree, 0);
    out
}

async fn diff_of(old: &Map, new: &Map) -> String {
    diff::describe(text_of(old).as_bytes(), text_of(new).as_bytes(), ["", ""]).await
}

/// What `tree` has that is not the same in `other`, under the lines that lead to it.
fn apart_from(tree: &Map, other: &Map) -> Map {
    let mut rest = Map::new();
    for (line, children) in tree {
        match (children, other.get_key(line)) {
            (_, Some(theirs)) if theirs == children => None,
            (Value::Map(ours), Some(Value::Map(theirs))) => rest.insert(line, apart_from(ours, theirs)),
            _ => rest.insert(line, children),
        };
    }
    rest
}

/// The trees of two configs. Each comes as the prefix of its arguments, its text and its path.
async fn both(
    cx: &Context,
    given: [(&str, Option<String>, Option<String>); 2],
    saltenv: &str,
) -> Result<[Map; 2]> {
    let mut texts = Vec::new();
    for (prefix, text, path) in given {
        texts.push(read(cx, prefix, text, path, saltenv).await?);
    }
    Ok([parse(&texts[0], false).await?, parse(&texts[1], false).await?])
}

#[proxyhost_macros::module(name = "iosconfig")]
mod module {
    use super::*;

    /// Return a config as nested mappings, with each line as a key. Here and in the other functions, a path is a
    /// salt:// URL or a file on the proxy's machine.
    #[guest_safe]
    pub async fn tree(
        cx: &Context,
        config: Option<String>,
        path: Option<String>,
        #[default(false)] with_tags: bool,
        #[default("base")] saltenv: &str,
    ) -> Result<Map> {
        parse(&read(cx, "", config, path, saltenv).await?, with_tags).await
    }

    /// Return a config without comments and blank lines, indented by one space for each level.
    #[guest_safe]
    pub async fn clean(
        cx: &Context,
        config: Option<String>,
        path: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<String> {
        Ok(text_of(&tree(cx, config, path, false, saltenv).await?))
    }

    /// Return the tree of one config with the lines of another added.
    #[guest_safe]
    pub async fn merge_tree(
        cx: &Context,
        initial_config: Option<String>,
        initial_path: Option<String>,
        merge_config: Option<String>,
        merge_path: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<Map> {
        let given = [("initial_", initial_config, initial_path), ("merge_", merge_config, merge_path)];
        let [mut merged, added] = both(cx, given, saltenv).await?;
        merged.merge(added, false);
        Ok(merged)
    }

    /// As `iosconfig.merge_tree`, as text.
    #[guest_safe]
    pub async fn merge_text(
        cx: &Context,
        initial_config: Option<String>,
        initial_path: Option<String>,
        merge_config: Option<String>,
        merge_path: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<String> {
        Ok(text_of(&merge_tree(cx, initial_config, initial_path, merge_config, merge_path, saltenv).await?))
    }

    /// Return the diff that adding the lines of another config would make.
    #[guest_safe]
    pub async fn merge_diff(
        cx: &Context,
        initial_config: Option<String>,
        initial_path: Option<String>,
        merge_config: Option<String>,
        merge_path: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<String> {
        let given = [("initial_", initial_config, initial_path), ("merge_", merge_config, merge_path)];
        let [initial, added] = both(cx, given, saltenv).await?;
        let mut merged = initial.clone();
        merged.merge(added, false);
        Ok(diff_of(&initial, &merged).await)
    }

    /// Return the parts in which two configs differ, as the trees `old` and `new`.
    #[guest_safe]
    pub async fn diff_tree(
        cx: &Context,
        candidate_config: Option<String>,
        candidate_path: Option<String>,
        running_config: Option<String>,
        running_path: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<Map> {
        let given =
            [("candidate_", candidate_config, candidate_path), ("running_", running_config, running_path)];
        let [new, old] = both(cx, given, saltenv).await?;
        let sides = [("old", apart_from(&old, &new)), ("new", apart_from(&new, &old))];
        Ok(sides.into_iter().filter(|(_, tree)| !tree.is_empty()).collect())
    }

    /// Return the unified diff of two configs, each as `iosconfig.clean` gives it.
    #[guest_safe]
    pub async fn diff_text(
        cx: &Context,
        candidate_config: Option<String>,
        candidate_path: Option<String>,
        running_config: Option<String>,
        running_path: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<String> {
        let given =
            [("candidate_", candidate_config, candidate_path), ("running_", running_config, running_path)];
        let [new, old] = both(cx, given, saltenv).await?;
        Ok(diff_of(&old, &new).await)
    }
}
