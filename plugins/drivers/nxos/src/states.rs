//! Salt's `nxos` states. Each reads the switch again after its change, and fails unless that shows it.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;
use vendor_api::job::{commands, literal};

use crate::Nxos;
use crate::config::{check_single, negation};
use crate::link::PLATFORM;
use crate::replace::Replacement;
use crate::users::{Password, word};

/// An error is the state's failure, and not an exception.
fn settled(work: impl FnOnce() -> Result<Outcome>) -> Outcome {
    work().unwrap_or_else(|error| Outcome::failed(error.message))
}

#[module(name = "nxos", kind = "state")]
pub mod module {
    use super::*;

    /// Have this user, with this password and just these roles. What is None is left as it is.
    #[pushes]
    pub fn user_present(
        nxos: &mut Nxos,
        name: &str,
        password: Option<String>,
        roles: Option<Vec<String>>,
        #[default(false)] encrypted: bool,
        crypt_salt: Option<String>,
        #[default("sha256")] algorithm: &str,
    ) -> Outcome {
        let password = password.map(|text| Password { text, is_hash: encrypted });
        settled(|| User { name, password, roles, salt: crypt_salt, algorithm }.ensure(nxos))
    }

    /// Have no such user.
    #[pushes]
    pub fn user_absent(nxos: &mut Nxos, name: &str) -> Outcome {
        settled(|| {
            let old = nxos.user(name)?;
            if old.is_empty() {
                return Ok(Outcome::ok("User does not exist"));
            }
            let changes = map! { "old" => old, "new" => "" };
            if state::is_dry_run() {
                return Ok(Outcome::pending("User will be removed").with_changes(changes));
            }
            nxos.changing(Map::new(), |nxos| nxos.edit_user(&["no", "username", name]))?;
            if !nxos.user(name)?.is_empty() {
                return Ok(Outcome::failed("Failed to remove user"));
            }
            Ok(Outcome::ok("User removed").with_changes(changes))
        })
    }

    /// Have a line of the configuration that starts with the words of `name`.
    #[pushes]
    pub fn config_present(nxos: &mut Nxos, name: &str) -> Outcome {
        settled(|| {
            let config = nxos.running()?;
            if !starting_with(name, &config)?.is_empty() {
                return Ok(Outcome::ok("Config is already set"));
            }
            check_no_pattern(name, &config)?;
            let changes = map! { "new" => name };
            if state::is_dry_run() {
                return Ok(Outcome::pending("Config will be added").with_changes(changes));
            }
            nxos.changing(Map::new(), |nxos| nxos.apply(&commands(PLATFORM, name)?))?;
            if starting_with(name, &nxos.running()?)?.is_empty() {
                return Ok(Outcome::failed("Failed to add config"));
            }
            Ok(Outcome::ok("Successfully added config").with_changes(changes))
        })
    }

    /// Have no line at the top of the configuration that starts with the words of `name`.
    #[pushes]
    pub fn config_absent(nxos: &mut Nxos, name: &str) -> Outcome {
        settled(|| {
            check_single(name)?;
            let config = nxos.running()?;
            let found = starting_with(name, &config)?;
            if found.is_empty() {
                check_no_pattern(name, &config)?;
                return Ok(Outcome::ok("Config is already absent"));
            }
            if let Some(inner) = found.iter().find(|line| line.starts_with(' ')) {
                return Ok(Outcome::failed(format!(
                    "Failed to delete config: '{}' is in a section",
                    inner.trim()
                )));
            }
            let changes = map! { "new" => name };
            if state::is_dry_run() {
                return Ok(Outcome::pending("Config will be removed").with_changes(changes));
            }
            nxos.changing(Map::new(), |nxos| nxos.apply(&[negation(name)]))?;
            if !starting_with(name, &nxos.running()?)?.is_empty() {
                return Ok(Outcome::failed("Failed to delete config"));
            }
            Ok(Outcome::ok("Successfully deleted config").with_changes(changes))
        })
    }

    /// Have `repl` wherever the configuration has `name`, as `nxos.replace` does it.
    #[pushes]
    pub fn replace(nxos: &mut Nxos, name: &str, repl: &str, #[default(false)] full_match: bool) -> Outcome {
        settled(|| {
            let left = |nxos: &mut Nxos| Replacement::find(&nxos.running()?, name, repl, full_match);
            let replacement = left(nxos)?;
            if replacement.is_empty() {
                if !full_match && text::is_match(name, &nxos.running()?).unwrap_or(false) {
                    return Ok(Outcome::failed(format!(
                        "\"{name}\" matches only as a pattern, which needs full_match"
                    )));
                }
                return Ok(Outcome::ok("Nothing found to replace"));
            }
            if state::is_dry_run() {
                return Ok(Outcome::pending("Configs will be changed").with_changes(replacement.lines()));
            }
            nxos.changing(Map::new(), |nxos| replacement.apply(nxos))?;
            let outcome = if left(nxos)?.is_empty() {
                Outcome::ok(format!("Successfully replaced all instances of \"{name}\" with \"{repl}\""))
            } else {
                Outcome::failed(format!("Failed to replace all instances of \"{name}\""))
            };
            Ok(outcome.with_changes(replacement.lines()))
        })
    }
}

/// The starts of lines that are these whole words.
fn starting_with(words: &str, config: &str) -> Result<Vec<String>> {
    starts_of_lines(&literal(words.trim()), config)
}

fn starts_of_lines(pattern: &str, config: &str) -> Result<Vec<String>> {
    let found = text::find_all(&format!(r"(?m)^ *(?:{pattern})(?=\s|$)"), config)?;
    Ok(found.iter().map(|found| found[0].to_owned()).filter(|line| !line.trim().is_empty()).collect())
}

/// Salt reads `name` as a pattern, but a command such as `... permit .*` holds one of its own. Where the two readings
/// differ, neither is safe to act on.
fn check_no_pattern(name: &str, config: &str) -> Result<()> {
    // A dot by itself is part of an address or a name, and a command need not be a valid pattern.
    let pattern = name.trim();
    let has_marks = literal(&pattern.replace('.', "")) != pattern.replace('.', "");
    if has_marks && starts_of_lines(pattern, config).is_ok_and(|found| !found.is_empty()) {
        return Err(Error::execution(format!(
            "\"{name}\" matches only as a pattern; name the line as it stands, or use nxos.config or delete_config"
        )));
    }
    Ok(())
}

struct User<'a> {
    name: &'a str,
    password: Option<Password>,
    roles: Option<Vec<String>>,
    salt: Option<String>,
    algorithm: &'a str,
}

/// How the switch differs from a [`User`].
struct Gap {
    line: String,
    old_roles: Vec<String>,
    has_other_password: bool,
    roles_to_add: Vec<String>,
    roles_to_remove: Vec<String>,
}

impl Gap {
    fn has_other_roles(&self) -> bool {
        !self.roles_to_add.is_empty() || !self.roles_to_remove.is_empty()
    }
}

impl User<'_> {
    fn ensure(&self, nxos: &mut Nxos) -> Result<Outcome> {
        self.roles.iter().flatten().try_for_each(|role| word(role).map(drop))?;
        let before = self.gap(nxos)?;
        if !before.line.is_empty() && !before.has_other_password && !before.has_other_roles() {
            return Ok(Outcome::ok("User already exists"));
        }
        if state::is_dry_run() {
            return Ok(self.forecast(before));
        }
        let mut changes = Map::new();
        let outcome = nxos.changing(Map::new(), |nxos| self.close(nxos, &before, &mut changes));
        let after = self.gap(nxos)?;
        if before.has_other_roles() && after.old_roles != before.old_roles {
            changes.insert("roles", map! { "new" => after.old_roles.clone(), "old" => before.old_roles });
        }
        let outcome = match outcome {
            Err(error) => Outcome::failed(error.message),
            Ok(()) if after.has_other_roles() => Outcome::failed("Failed to set correct roles"),
            Ok(()) if after.has_other_password => Outcome::failed("Failed to set correct password"),
            Ok(()) if after.line.is_empty() => Outcome::failed("Failed to create user"),
            Ok(()) => Outcome::ok("User set correctly"),
        };
        Ok(outcome.with_changes(changes))
    }

    fn gap(&self, nxos: &mut Nxos) -> Result<Gap> {
        let line = nxos.user(self.name)?;
        let old_roles = if self.roles.is_some() { nxos.roles(self.name)? } else { Vec::new() };
        let wanted = self.roles.as_deref().unwrap_or_default();
        let lacking =
            |all: &[String], from: &[String]| all.iter().filter(|it| !from.contains(it)).cloned().collect();
        Ok(Gap {
            has_other_password: self.password.as_ref().map(|it| it.is_in(&line)).transpose()? == Some(false),
            roles_to_add: lacking(wanted, &old_roles),
            roles_to_remove: lacking(&old_roles, wanted),
            line,
            old_roles,
        })
    }

    fn forecast(&self, gap: Gap) -> Outcome {
        let is_new = gap.line.is_empty();
        let mut changes = Map::new();
        if gap.has_other_password {
            changes.insert("password", true);
        }
        if gap.has_other_roles() {
            // Salt has the two names for it.
            let key = if is_new { "role" } else { "roles" };
            changes.insert(key, map! { "add" => gap.roles_to_add, "remove" => gap.roles_to_remove });
        }
        Outcome::pending(if is_new { "User will be created" } else { "User will be updated" })
            .with_changes(changes)
    }

    fn close(&self, nxos: &mut Nxos, gap: &Gap, changes: &mut Map) -> Result<()> {
        let name = self.name;
        if let Some(password) = self.password.as_ref().filter(|_| gap.has_other_password) {
            let first_role = self.roles.iter().flatten().next().map(String::as_str);
            let said =
                nxos.set_hash(name, &password.hash(self.algorithm, self.salt.as_deref())?, first_role)?;
            changes.insert("password", map! { "new" => said, "old" => &gap.line });
        } else if gap.line.is_empty() && !gap.has_other_roles() {
            changes.insert("new", nxos.edit_user(&["username", name])?);
        }
        // A user must always have a role, so the new ones come first.
        for role in &gap.roles_to_add {
            nxos.edit_user(&["username", name, "role", role])?;
        }
        for role in &gap.roles_to_remove {
            nxos.edit_user(&["no", "username", name, "role", role])?;
        }
        Ok(())
    }
}
