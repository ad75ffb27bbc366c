//! The lines that make, change and remove an account on each OS.

use proxyhost_sdk::prelude::*;

use super::{Account, Edit, Password, body_of, built_in, class_of, is_md5, keys_beyond, level_of};
use crate::lines::{Lines, Syntax};

fn head_of(lines: &Lines, name: &str) -> Result<String> {
    let name = lines.word("the name", name)?;
    Ok(if lines.syntax == Syntax::Junos {
        format!("system login user {name}")
    } else {
        format!("username {name}")
    })
}

/// The comment of a push that fails may quote the account's old line.
fn hide_hash(lines: &mut Lines, present: Option<&Account>) {
    let password = present.and_then(|account| account.password.as_ref());
    lines.secrets.extend(password.filter(|it| **it != Password::Locked).map(|it| it.text().to_owned()));
}

pub fn remove(lines: &mut Lines, name: &str, present: Option<&Account>) -> Result<()> {
    if built_in(lines.syntax) == Some(name) {
        return Err(Error::invocation("this OS cannot do without it"));
    }
    let head = head_of(lines, name)?;
    hide_hash(lines, present);
    if lines.syntax == Syntax::Ios && present.is_some_and(|account| !account.keys.is_empty()) {
        in_key_chain(lines, &[format!(" no {head}")]);
    }
    lines.remove(&head);
    Ok(())
}

/// IOS's section for keys has a `username` command of its own, which would take the next line if it stayed open.
fn in_key_chain(lines: &mut Lines, inner: &[String]) {
    lines.add("ip ssh pubkey-chain");
    inner.iter().for_each(|line| lines.add(line));
    lines.add("exit");
}

pub fn edit(lines: &mut Lines, name: &str, edit: &Edit, present: Option<&Account>) -> Result<()> {
    hide_hash(lines, present);
    if lines.syntax == Syntax::Junos && name == "root" {
        return authenticate_on_junos(lines, "system root-authentication", edit, present);
    }
    if edit.level.is_some_and(|level| !(0..=15).contains(&level)) {
        return Err(Error::invocation("the level must be from 0 to 15"));
    }
    if edit.role.is_some() && lines.syntax != Syntax::Eos {
        return Err(Error::invocation("only EOS takes a role; give a level"));
    }
    let head = head_of(lines, name)?;
    match lines.syntax {
        Syntax::Eos | Syntax::Ios => in_one_line(lines, &head, edit, present)?,
        Syntax::Nxos | Syntax::Xr => with_roles(lines, &head, edit, present)?,
        Syntax::Junos => {
            if let Some(level) = new_level(edit, present, Syntax::Junos).or(present.is_none().then_some(0)) {
                lines.add(&format!("{head} class {}", class_of(level)));
            }
            return authenticate_on_junos(lines, &format!("{head} authentication"), edit, present);
        }
    }
    match &edit.keys {
        Some(keys) => set_keys(lines, &head, keys, present.map_or(&[], |account| &account.keys)),
        None => Ok(()),
    }
}

fn new_level(edit: &Edit, present: Option<&Account>, syntax: Syntax) -> Option<i64> {
    edit.level.filter(|level| present.is_none_or(|account| !account.has_level(*level, syntax)))
}

/// IOS and EOS show an account as one line, so the new line has all that is to stay of the old one.
fn in_one_line(lines: &mut Lines, head: &str, edit: &Edit, present: Option<&Account>) -> Result<()> {
    let credential = match (&edit.password, present) {
        (Some(password), _) => password.words(lines)?,
        (None, Some(account)) => account.credential.clone(),
        (None, None) => Password::Locked.words(lines)?,
    };
    let mut words = vec![head.to_owned()];
    let old_level = present.map_or(1, |account| account.level);
    let level = edit.level.unwrap_or(old_level);
    // The config does not show the usual level.
    if level != 1 || old_level != 1 {
        words.push(format!("privilege {level}"));
    }
    if let Some(role) = edit.role.as_ref().or(present.and_then(|account| account.roles.first())) {
        words.push(format!("role {}", lines.word("the role", role)?));
    }
    words.extend(present.iter().flat_map(|account| account.others.clone()));
    words.extend(credential);
    lines.add(&words.join(" "));
    Ok(())
}

/// On NX-OS and IOS XR the rights of all roles add up, so a new level takes the roles of other levels away.
fn with_roles(lines: &mut Lines, head: &str, edit: &Edit, present: Option<&Account>) -> Result<()> {
    let is_nxos = lines.syntax == Syntax::Nxos;
    let keyword = if is_nxos { "role" } else { "group" };
    let level = new_level(edit, present, lines.syntax);
    let role = match level {
        Some(level) if is_nxos => Some(format!("priv-{level}")),
        None | Some(0) => None,
        Some(level) => {
            let groups = ["root-lr", "operator", "serviceadmin", "sysadmin"];
            let group = groups.into_iter().find(|group| level_of(group) == Some(level));
            Some(
                group
                    .ok_or_else(|| Error::invocation("IOS XR has groups for the levels 1, 2, 5 and 15"))?
                    .into(),
            )
        }
    };
    let credential = edit.password.as_ref().map(|password| password.words(lines)).transpose()?.flatten();
    let settings: Vec<_> =
        credential.iter().cloned().chain(role.map(|role| format!("{keyword} {role}"))).collect();
    if is_nxos && !settings.is_empty() {
        // A new account that is not given its role at once gets network-operator too.
        lines.add(&format!("{head} {}", settings.join(" ")));
    } else if settings.is_empty() && present.is_none() {
        lines.add(head);
    } else {
        settings.iter().for_each(|setting| lines.add(&format!("{head} {setting}")));
    }
    let Some(account) = present else { return Ok(()) };
    for role in account.roles.iter().filter(|role| level.is_some() && level_of(role).is_some()) {
        if level_of(role) != level {
            lines.remove(&format!("{head} {keyword} {role}"));
        }
    }
    // An old `secret` would still open the account beside a new `password`.
    let is_kept = |keyword: &str| credential.as_ref().is_some_and(|words| words.starts_with(keyword));
    for keyword in account.keywords.iter().filter(|keyword| edit.password.is_some() && !is_kept(keyword)) {
        lines.remove(&format!("{head} {keyword}"));
    }
    Ok(())
}

/// A key as it is typed: its type, its body and any comment.
fn typable_key(lines: &Lines, key: &str) -> Result<String> {
    let is_typed = ["ssh-", "ecdsa-"].iter().any(|start| key.starts_with(start)) && key.contains(' ');
    if !is_typed {
        return Err(Error::invocation("a key must start with its type, as in 'ssh-rsa AAAA...'"));
    }
    lines.phrase("a key", key)
}

fn set_keys(lines: &mut Lines, head: &str, keys: &[String], present: &[String]) -> Result<()> {
    let slots: &[&str] = match lines.syntax {
        Syntax::Eos => &["ssh-key", "ssh-key secondary"],
        Syntax::Nxos => &["sshkey"],
        Syntax::Ios => return set_key_hashes(lines, head, keys, present),
        Syntax::Junos | Syntax::Xr => &[],
    };
    if keys.len() > slots.len() {
        return Err(Error::invocation(format!("this OS's config has room for {} of its keys", slots.len())));
    }
    for (at, slot) in slots.iter().enumerate() {
        match keys.get(at) {
            // It may be given without its type, as the getter shows it.
            Some(key) if present.get(at).is_some_and(|old| old.ends_with(key)) => {}
            Some(key) => lines.add(&format!("{head} {slot} {}", typable_key(lines, key)?)),
            None if at < present.len() => lines.remove(&format!("{head} {slot}")),
            None => {}
        }
    }
    Ok(())
}

/// IOS keeps only the MD5 hash of a key.
fn set_key_hashes(lines: &mut Lines, head: &str, keys: &[String], present: &[String]) -> Result<()> {
    let (added, removed) = (keys_beyond(keys, present), keys_beyond(present, keys));
    if added.is_empty() && removed.is_empty() {
        return Ok(());
    }
    let mut inner = vec![format!(" {head}")];
    // It has room for two, so the old ones go first.
    inner.extend(removed.iter().map(|key| format!("  no key-hash {key}")));
    for key in added {
        if !is_md5(body_of(&key)) {
            return Err(Error::invocation(
                "IOS takes a key as its type and its MD5 hash, as users.config shows it",
            ));
        }
        inner.push(format!("  key-hash {}", typable_key(lines, &key)?));
    }
    in_key_chain(lines, &inner);
    Ok(())
}

fn authenticate_on_junos(
    lines: &mut Lines,
    head: &str,
    edit: &Edit,
    present: Option<&Account>,
) -> Result<()> {
    if let Some(password) = &edit.password {
        match password.words(lines)? {
            Some(words) => lines.add(&format!("{head} {words}")),
            None => lines.remove(&format!("{head} encrypted-password")),
        }
    }
    let Some(keys) = &edit.keys else { return Ok(()) };
    let statement = |lines: &Lines, key: &str| -> Result<String> {
        let kind = match key.split(' ').next().unwrap_or_default() {
            "ssh-dss" => "ssh-dsa",
            "ssh-rsa" => "ssh-rsa",
            "ssh-ed25519" => "ssh-ed25519",
            kind if kind.starts_with("ecdsa-") => "ssh-ecdsa",
            _ => return Err(Error::invocation("Junos takes keys of the types RSA, DSA, ECDSA and Ed25519")),
        };
        Ok(format!("{head} {kind} {}", typable_key(lines, key)?))
    };
    let present = present.map_or(&[][..], |account| &account.keys);
    for key in keys_beyond(keys, present) {
        lines.add(&statement(lines, &key)?);
    }
    for key in keys_beyond(present, keys) {
        lines.remove(&statement(lines, &key)?);
    }
    Ok(())
}
