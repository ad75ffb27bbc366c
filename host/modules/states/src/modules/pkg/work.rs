//! Compares packages with what is asked for, and calls the driver's `pkg.*`. A dry run does not refresh the device's package lists.

use indexmap::IndexMap;
use proxyhost_core::Context;
use proxyhost_types::{Args, Code, Error, FromValue, Map, Result, Value, map};

use super::version::fulfils;
use crate::outcome::{Outcome, has, is_dry};

const NOTHING: &str = "No packages to install provided";

/// Names, each with the version that is asked for.
pub type Wanted = IndexMap<String, Option<String>>;

pub fn wanted(name: &str, version: Option<String>, pkgs: Option<Vec<Value>>) -> Result<Wanted> {
    let entry = |item: Value| {
        let (name, version) = match item {
            Value::Map(pinned) if pinned.len() == 1 => pinned.into_iter().next().unwrap_or_default(),
            name => (name, Value::Nil),
        };
        Ok((String::from_value(name)?, Option::from_value(version)?))
    };
    match pkgs {
        Some(pkgs) => pkgs
            .into_iter()
            .map(entry)
            .collect::<Result<_>>()
            .map_err(|error| Error::invocation(format!("an item of 'pkgs' {error}"))),
        None => Ok(Wanted::from([(name.to_owned(), version)])),
    }
}

async fn pkg(cx: &Context, function: &str, names: &[&String], mut keywords: Map) -> Result<Value> {
    if !has(cx, "pkg.list_pkgs") {
        return Err(Error::execution("This device's driver does not manage packages"));
    }
    keywords.retain(|_, value| !value.is_nil());
    cx.call(&format!("pkg.{function}"), Args { keywords, ..Args::new(names.iter().copied()) }).await
}

/// The installed packages.
struct Inventory(Map);

impl Inventory {
    async fn read(cx: &Context, mut keywords: Map) -> Result<Self> {
        keywords.insert("versions_as_list", true);
        Ok(Self(pkg(cx, "list_pkgs", &[], keywords).await?.into_map().unwrap_or_default()))
    }

    fn versions(&self, name: &str) -> Vec<String> {
        self.0.read(name).ok().flatten().unwrap_or_default()
    }

    /// Those of the wanted packages that are installed at a fitting version, and then the others.
    async fn sort(&self, cx: &Context, wanted: Wanted, or_later: bool) -> Result<(Wanted, Wanted)> {
        let (mut present, mut lacking) = (Wanted::new(), Wanted::new());
        for (name, version) in wanted {
            let mut fits = false;
            for installed in self.versions(&name) {
                fits |= match &version {
                    Some(version) => fulfils(cx, &installed, version, or_later).await?,
                    None => true,
                };
            }
            if fits { &mut present } else { &mut lacking }.insert(name, version);
        }
        Ok((present, lacking))
    }
}

/// The newer version that each package could have, where there is one.
async fn newer(cx: &Context, names: &[&String], mut options: Map) -> Result<IndexMap<String, String>> {
    if is_dry(cx) {
        options.insert("refresh", false);
    }
    let found = pkg(cx, "latest_version", names, options).await?;
    let of = |name: &&String| {
        Some((
            (*name).clone(),
            found.get(name).unwrap_or(&found).as_str().filter(|text| !text.is_empty())?.into(),
        ))
    };
    Ok(names.iter().filter_map(of).collect())
}

/// Installs or removes. A lone package goes by `name`, which is all that the simplest drivers read.
async fn act(cx: &Context, function: &str, targets: &Wanted, mut options: Map) -> Result<Map> {
    let item = |(name, version): (&String, &Option<String>)| {
        version.as_ref().map_or(name.into(), |version| Value::from(map! { name => version }))
    };
    match targets.first() {
        Some((name, version)) if targets.len() == 1 => {
            options.extend(map! { "name" => name, "version" => version.clone() })
        }
        _ => _ = options.insert("pkgs", Value::from_iter(targets.iter().map(item))),
    }
    Ok(pkg(cx, function, &[], options).await?.into_map().unwrap_or_default())
}

fn joined<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}

fn sorted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    joined(names.into_iter().collect::<std::collections::BTreeSet<_>>())
}

fn change(old: &str, new: &str) -> Map {
    map! { "old" => old, "new" => new }
}

pub async fn install(cx: &Context, mut wanted: Wanted, or_later: bool, mut options: Map) -> Result<Outcome> {
    if wanted.is_empty() {
        return Ok(Outcome::ok(NOTHING));
    }
    let before = Inventory::read(cx, Map::new()).await?;
    let latest: Vec<_> = wanted
        .iter()
        .filter(|(_, version)| version.as_deref() == Some("latest"))
        .map(|(name, _)| name.clone())
        .collect();
    if !latest.is_empty() {
        let newer = newer(cx, &Vec::from_iter(&latest), options.clone()).await?;
        wanted.extend(
            latest
                .into_iter()
                .map(|name| (name.clone(), newer.get(&name).cloned().or(before.versions(&name).pop()))),
        );
        options.insert("refresh", false);
    }
    let (kept, targets) = before.sort(cx, wanted, or_later).await?;
    if targets.is_empty() {
        let pinned = if kept.values().any(Option::is_some) { " and are at the desired version" } else { "" };
        return Ok(Outcome::ok(format!("All specified packages are already installed{pinned}")));
    }
    if is_dry(cx) {
        let names = Vec::from_iter(targets.keys());
        let known =
            if has(cx, "pkg.latest_version") { newer(cx, &names, options).await? } else { IndexMap::new() };
        let planned = |(name, version): (&String, &Option<String>)| {
            let new = version.as_ref().or(known.get(name)).map_or("installed", String::as_str);
            (name.clone(), change(&before.versions(name).join(","), new))
        };
        let comment = format!("The following packages would be installed/updated: {}", joined(names));
        return Ok(Outcome::pending(comment).changing(targets.iter().map(planned).collect()));
    }
    let changes = act(cx, "install", &pin(cx, targets.clone(), &mut options).await?, options).await?;
    let after = Inventory::read(cx, Map::new()).await?;
    let (done, failed) = after.sort(cx, targets, or_later).await?;
    Ok(Outcome::new(Some(failed.is_empty()), summarise(&failed, &done, &kept)).changing(changes))
}

/// Package managers take versions and not comparisons, so each of those becomes the newest version, if that fits.
async fn pin(cx: &Context, mut targets: Wanted, options: &mut Map) -> Result<Wanted> {
    for (name, version) in &mut targets {
        let Some(range) = version.as_mut().filter(|version| version.starts_with(['<', '>', '=', '!'])) else {
            continue;
        };
        let newest = newer(cx, &[name], options.clone()).await?.swap_remove(name);
        options.insert("refresh", false);
        match newest {
            Some(newest) if fulfils(cx, &newest, range, false).await? => *range = newest,
            _ => {
                return Err(Error::execution(format!(
                    "the newest version of {name} is not {range}; name the version to install"
                )));
            }
        }
    }
    Ok(targets)
}

fn summarise(failed: &Wanted, done: &Wanted, kept: &Wanted) -> String {
    let spec = |(name, version): (&String, &Option<String>)| match version {
        Some(version) if version.starts_with(['<', '>', '=']) => format!("{name}{version}"),
        Some(version) => format!("{name}={version}"),
        None => name.clone(),
    };
    let specs = |packages: &Wanted| packages.iter().map(spec).collect::<Vec<_>>().join(", ");
    let count = |packages: &Wanted| {
        format!("{} targeted package{}", packages.len(), if packages.len() > 1 { "s were" } else { " was" })
    };
    let mut lines = Vec::new();
    if !failed.is_empty() {
        lines.push(format!("The following packages failed to install/update: {}", specs(failed)));
    }
    if !done.is_empty() {
        lines.push(match specs(done) {
            specs if specs.len() < 20 => format!("The following packages were installed/updated: {specs}"),
            _ => format!("{} installed/updated.", count(done)),
        });
    }
    if !kept.is_empty() {
        lines.push(match kept.len() {
            ..=20 => format!("The following packages were already installed: {}", specs(kept)),
            _ => format!("{} already installed", count(kept)),
        });
    }
    lines.join("\n")
}

pub async fn update(cx: &Context, wanted: Wanted, mut options: Map) -> Result<Outcome> {
    if wanted.is_empty() {
        return Ok(Outcome::ok(NOTHING));
    }
    let names = Vec::from_iter(wanted.keys());
    let (newer, before) = (newer(cx, &names, options.clone()).await?, Inventory::read(cx, Map::new()).await?);
    let current: Vec<_> = names.iter().copied().filter(|name| !newer.contains_key(*name)).collect();
    let unknown = current.iter().filter(|name| before.versions(name).is_empty());
    let problems: Vec<_> = unknown.map(|name| format!("No information found for '{name}'.")).collect();
    if !problems.is_empty() {
        return Ok(Outcome::failed(problems.join(" ")));
    }
    if newer.is_empty() {
        return Ok(Outcome::ok(match names[..] {
            [name] => format!("Package {name} is already up-to-date"),
            _ if names.len() > 10 => format!("All {} packages are up-to-date.", names.len()),
            _ => format!("All packages are up-to-date ({}).", sorted(names)),
        }));
    }
    if is_dry(cx) {
        let old = |name| before.versions(name).join(",");
        let mut comment =
            format!("The following packages would be installed/upgraded: {}", sorted(newer.keys()));
        if !current.is_empty() {
            let versions: Vec<_> = current.iter().map(|name| format!("{name} ({})", old(name))).collect();
            comment += &format!("\nThe following packages are already up-to-date: {}", sorted(&versions));
        }
        return Ok(Outcome::pending(comment)
            .changing(newer.iter().map(|(name, new)| (name, change(&old(name), new))).collect()));
    }
    options.insert("refresh", false);
    let changes =
        act(cx, "install", &newer.keys().map(|name| (name.clone(), None)).collect(), options).await?;
    let after = Inventory::read(cx, Map::new()).await?;
    let expected = newer.iter().map(|(name, version)| (name.clone(), Some(version.clone()))).collect();
    let (done, failed) = after.sort(cx, expected, true).await?;
    let (done, failed) = (Vec::from_iter(done.keys()), Vec::from_iter(failed.keys()));
    let groups = [
        ("failed to update", &failed),
        ("were successfully installed/upgraded", &done),
        ("were already up-to-date", &current),
    ];
    let sentence = |(what, names): (&str, &Vec<&String>)| {
        (!names.is_empty())
            .then(|| format!("The following packages {what}: {}", sorted(names.iter().copied())))
    };
    Ok(Outcome::new(
        Some(failed.is_empty()),
        groups.into_iter().filter_map(sentence).collect::<Vec<_>>().join(" "),
    )
    .changing(changes))
}

/// `action` is `remove` or `purge`.
pub async fn uninstall(cx: &Context, action: &str, wanted: Wanted, options: Map) -> Result<Outcome> {
    let purging = action == "purge";
    let present = async |among: &Wanted| {
        let installed = Inventory::read(cx, Map::new()).await?;
        let remains = if purging {
            // Not every driver can list the packages that left their configuration behind.
            match Inventory::read(cx, map! { "removed" => true }).await {
                Err(error) if error.code == Code::Invocation => Map::new(),
                listed => listed?.0,
            }
        } else {
            Map::new()
        };
        let (fitting, _) = installed.sort(cx, among.clone(), false).await?;
        let there = among.keys().filter(|name| fitting.contains_key(*name) || remains.contains(name));
        Ok::<Wanted, Error>(there.map(|name| (name.clone(), None)).collect())
    };
    let targets = present(&wanted).await?;
    if targets.is_empty() {
        let comment = if purging {
            "None of the targeted packages are installed or partially installed"
        } else if wanted.values().any(Option::is_some) {
            "All specified packages (matching specified versions) are already absent"
        } else {
            "All specified packages are already absent"
        };
        return Ok(Outcome::ok(comment));
    }
    if is_dry(cx) {
        let changes = targets.keys().map(|name| (name, change("", &format!("{action}d")))).collect();
        return Ok(Outcome::pending(format!(
            "The following packages will be {action}d: {}.",
            sorted(targets.keys())
        ))
        .changing(changes));
    }
    let changes = act(cx, action, &targets, options).await?;
    let (failed, absent) =
        (present(&targets).await?, sorted(wanted.keys().filter(|name| !targets.contains_key(*name))));
    let outcome = match () {
        () if !failed.is_empty() => {
            Outcome::failed(format!("The following packages failed to {action}: {}.", sorted(failed.keys())))
        }
        () if absent.is_empty() => Outcome::ok(format!("All targeted packages were {action}d.")),
        () => Outcome::ok(format!(
            "The following packages were not installed: {absent} The following packages were {action}d: {}.",
            sorted(targets.keys())
        )),
    };
    Ok(outcome.changing(changes))
}

pub async fn upgrade(cx: &Context, refresh: bool, mut options: Map) -> Result<Outcome> {
    if !has(cx, "pkg.list_upgrades") {
        return Ok(Outcome::failed("State pkg.uptodate is not available"));
    }
    options.insert("refresh", refresh && !is_dry(cx));
    let newer = pkg(cx, "list_upgrades", &[], options.clone()).await?.into_map().unwrap_or_default();
    if newer.is_empty() {
        return Ok(Outcome::ok("System is already up-to-date"));
    }
    if is_dry(cx) {
        let before = Inventory::read(cx, Map::new()).await?;
        let planned = newer.iter().map(|(name, new)| {
            (name, change(&before.versions(&name.to_string()).join(","), &new.to_string()))
        });
        return Ok(Outcome::pending("System update will be performed").changing(planned.collect()));
    }
    options.insert("refresh", false);
    Ok(Outcome::ok("Upgrade ran successfully")
        .changing(pkg(cx, "upgrade", &[], options).await?.into_map().unwrap_or_default()))
}
