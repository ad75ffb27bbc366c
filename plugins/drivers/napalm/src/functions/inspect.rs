//! The `napalm.config_*` functions, which search, merge and compare a device's configs as text.

use netconfig::bytes;
use proxyhost_sdk::prelude::*;

use super::call::fetch;
use super::load::tidy;
use super::staged::Staged;
use crate::{Napalm, outline};

fn config(device: &mut Napalm, source: &str) -> Result<String> {
    if source == "candidate" && !Staged::read()?.loads.is_empty() {
        return Err(Error::execution(
            "the staged config is not in the device's candidate; use net.compare_config",
        ));
    }
    Ok(bytes::readable(&device.config(source)?))
}

/// A line that matches, with the lines right under it that match too.
struct Family {
    parent: String,
    children: Vec<String>,
}

fn search(device: &mut Napalm, source: &str, parents: &str, children: Option<&str>) -> Result<Vec<Family>> {
    let config = config(device, source)?;
    let lines = outline::parse(&config, Some(&device.with(|link| link.rules())?))?;
    let mut found: Vec<Option<Family>> = Vec::new();
    for line in lines {
        if let (Some(pattern), Some(family)) = (children, line.parent.and_then(|at| found[at].as_mut()))
            && text::is_match(pattern, line.text)?
        {
            family.children.push(line.text.to_owned());
        }
        let is_parent = text::is_match(parents, line.text)?;
        found.push(is_parent.then(|| Family { parent: line.text.to_owned(), children: Vec::new() }));
    }
    Ok(found.into_iter().flatten().collect())
}

fn parents(families: Vec<Family>, have_children: bool) -> Vec<String> {
    let chosen = families.into_iter().filter(|family| family.children.is_empty() != have_children);
    chosen.map(|family| family.parent).collect()
}

/// The marks that Salt's `iosconfig.tree` adds for `with_tags`.
fn tagged(tree: &Map) -> Map {
    let Some(last) = tree.keys().next_back() else { return Map::new() };
    let mut level = map! { "#list" => list![], "#text" => last };
    for (line, children) in tree {
        let mut children = children.as_map().map(tagged).unwrap_or_default();
        children.insert("#standalone", true);
        level.insert(line, children);
    }
    level
}

/// The tree of a config before and after some text is merged into it.
fn merge(device: &mut Napalm, source: &str, text: &Value) -> Result<(Map, Map)> {
    let before = outline::tree(&config(device, source)?)?;
    let mut after = before.clone();
    after.merge(outline::tree(&bytes::readable(&tidy(text)))?, false);
    Ok((before, after))
}

/// A file takes the place of the device's config.
fn tree_of(device: &mut Napalm, source: &str, path: Option<String>) -> Result<Map> {
    match path.filter(|path| !path.is_empty()) {
        Some(url) => outline::tree(&bytes::readable(&tidy(&fetch(&url)?))),
        None => outline::tree(&config(device, source)?),
    }
}

/// The lines of one tree that the other lacks, in their sections. A section that only the other has more in is empty.
fn only_in(tree: &Map, other: &Map) -> Map {
    let mut found = Map::new();
    for (line, children) in tree {
        match (children, other.get_key(line)) {
            (_, Some(same)) if same == children => {}
            (Value::Map(children), Some(Value::Map(others))) => {
                _ = found.insert(line, only_in(children, others))
            }
            _ => _ = found.insert(line, children),
        }
    }
    found
}

fn diff(old: &Map, new: &Map) -> Result<String> {
    vendor_api::job::running_diff(&outline::text(old), &outline::text(new))
}

#[proxyhost_sdk::module(name = "napalm")]
pub mod module {
    use super::*;

    /// The lines of the config that match a regular expression.
    pub fn config_find_lines(
        device: &mut Napalm,
        regex: &str,
        #[default("running")] source: &str,
    ) -> Result<Vec<String>> {
        Ok(parents(search(device, source, regex, None)?, false))
    }

    /// The lines that match `parent_regex`, and have a line right under them that matches `child_regex`.
    ///
    /// ```text
    /// salt sw1 napalm.config_lines_w_child '^interface' 'shutdown'
    /// ```
    pub fn config_lines_w_child(
        device: &mut Napalm,
        parent_regex: &str,
        child_regex: &str,
        #[default("running")] source: &str,
    ) -> Result<Vec<String>> {
        Ok(parents(search(device, source, parent_regex, Some(child_regex))?, true))
    }

    /// The lines that match `parent_regex`, and have no line right under them that matches `child_regex`.
    pub fn config_lines_wo_child(
        device: &mut Napalm,
        parent_regex: &str,
        child_regex: &str,
        #[default("running")] source: &str,
    ) -> Result<Vec<String>> {
        Ok(parents(search(device, source, parent_regex, Some(child_regex))?, false))
    }

    /// Each line that matches `parent_regex` as `{match, parent, child}`, once for each child that matches.
    pub fn config_filter_lines(
        device: &mut Napalm,
        parent_regex: &str,
        child_regex: &str,
        #[default("running")] source: &str,
    ) -> Result<Vec<Map>> {
        let mut rows = Vec::new();
        for Family { parent, children } in search(device, source, parent_regex, Some(child_regex))? {
            if children.is_empty() {
                rows.push(map! { "match" => false, "parent" => &parent, "child" => () });
            }
            rows.extend(
                children.iter().map(|child| map! { "match" => true, "parent" => &parent, "child" => child }),
            );
        }
        Ok(rows)
    }

    /// The config as a mapping of each line to the lines under it.
    pub fn config_tree(
        device: &mut Napalm,
        #[default("running")] source: &str,
        #[default(false)] with_tags: bool,
    ) -> Result<Map> {
        let tree = tree_of(device, source, None)?;
        Ok(if with_tags { tagged(&tree) } else { tree })
    }

    /// The config's tree with the lines of a text or a file added. The device is only read.
    pub fn config_merge_tree(
        device: &mut Napalm,
        #[default("running")] source: &str,
        #[template(text = "merge_config", file = "merge_path", saltenv, verbatim)] text: Value,
        #[default("base")] _saltenv: Value,
    ) -> Result<Map> {
        Ok(merge(device, source, &text)?.1)
    }

    /// The same as text.
    pub fn config_merge_text(
        device: &mut Napalm,
        #[default("running")] source: &str,
        #[template(text = "merge_config", file = "merge_path", saltenv, verbatim)] text: Value,
        #[default("base")] _saltenv: Value,
    ) -> Result<String> {
        Ok(outline::text(&merge(device, source, &text)?.1))
    }

    /// What that adds, as a unified diff. For what a push would do, use `net.load_config` with `test=True`.
    pub fn config_merge_diff(
        device: &mut Napalm,
        #[default("running")] source: &str,
        #[template(text = "merge_config", file = "merge_path", saltenv, verbatim)] text: Value,
        #[default("base")] _saltenv: Value,
    ) -> Result<String> {
        let (before, after) = merge(device, source, &text)?;
        diff(&before, &after)
    }

    /// The lines that only `source2` has, as `old`, and that only `source1` has, as `new`.
    ///
    /// A salt:// file in `candidate_path` takes the place of `source1`, and one in `running_path` of `source2`.
    pub fn config_diff_tree(
        device: &mut Napalm,
        #[default("candidate")] source1: &str,
        candidate_path: Option<String>,
        #[default("running")] source2: &str,
        running_path: Option<String>,
    ) -> Result<Map> {
        let (new, old) = (tree_of(device, source1, candidate_path)?, tree_of(device, source2, running_path)?);
        let sides = [("old", only_in(&old, &new)), ("new", only_in(&new, &old))];
        Ok(sides.into_iter().filter(|(_, lines)| !lines.is_empty()).collect())
    }

    /// The same as a unified diff.
    ///
    /// ```text
    /// salt sw1 napalm.config_diff_text source1=running source2=startup
    /// ```
    pub fn config_diff_text(
        device: &mut Napalm,
        #[default("candidate")] source1: &str,
        candidate_path: Option<String>,
        #[default("running")] source2: &str,
        running_path: Option<String>,
    ) -> Result<String> {
        diff(&tree_of(device, source2, running_path)?, &tree_of(device, source1, candidate_path)?)
    }
}
