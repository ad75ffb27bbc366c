//! Types config at a device on which each line takes effect at once.

use cli::Push;
use proxyhost_sdk::prelude::*;
use vendor_api::nxapi;

use super::deferred::Task;
use crate::config::{Dialect, Script, Tree, says_absent, steps};
use crate::link::Link;

/// One line may undo or need another, so a config is approached in several passes.
const PASSES: usize = 3;

struct Rejection {
    /// Which of the lines.
    at: usize,
    answer: String,
}

impl Rejection {
    fn error(&self, lines: &[String]) -> Error {
        let line = lines.get(self.at).map_or("", String::as_str);
        Error::execution(format!("The device rejected '{line}': {}", self.answer.trim()))
    }
}

pub fn dialect(link: &Link) -> Dialect {
    if let Link::Terminal(_, dialect) = link { *dialect } else { Dialect::Nxos }
}

pub fn running(link: &mut Link) -> Result<Tree> {
    let config = Tree::parse(&link.checked("show running-config")?, dialect(link))?;
    // An undo towards a config that was not really read would remove everything.
    match config.is_empty() {
        true => Err(Error::execution("the device showed no running config")),
        false => Ok(config),
    }
}

/// Gives a warning if it fails, or has to wait: a reboot must still remove a commit that is not confirmed.
pub fn save(link: &mut Link) -> String {
    if Task::Revert.pending().is_ok_and(|unconfirmed| !unconfirmed.is_empty()) {
        return "It is saved as the startup config once no commit waits to be confirmed.".into();
    }
    super::unsaved(match link {
        // FRR says this without the % of an error.
        Link::Terminal(cli, _) => {
            cli.save().and_then(|said| match said.lines().find(|line| line.starts_with("Can't ")) {
                Some(complaint) => Err(Error::execution(complaint)),
                None => Ok(said),
            })
        }
        _ => link.checked("copy running-config startup-config"),
    })
}

/// Enters config mode, types up to the first line that is rejected, and leaves.
fn type_lines(link: &mut Link, lines: &[String]) -> Result<Option<Rejection>> {
    let Link::Terminal(cli, dialect) = link else { return post_lines(lines) };
    let lines: Vec<_> = lines.iter().map(|line| typable(line, *dialect)).collect();
    cli.enter_config(None)?;
    let pushed = cli.push(&lines, &Push::default())?;
    // A question that no line answered has ended the session.
    if pushed.rejected.is_some() && !cli.alive() {
        cli.ready()?;
    }
    cli.exit_config()?;
    Ok(pushed.rejected.map(|rejected| Rejection { at: pushed.applied, answer: rejected.answer }))
}

/// NX-API stops at a rejected line too.
fn post_lines(lines: &[String]) -> Result<Option<Rejection>> {
    let rejection = |(at, reply): (usize, &Value)| {
        let error = reply.get("error")?;
        let answer = error.descend(["data", "msg"]).or(error.get("message")).unwrap_or(error).to_string();
        let id = reply.get("id").and_then(Value::as_i64).and_then(|id| usize::try_from(id - 1).ok());
        Some(Rejection { at: id.unwrap_or(at), answer })
    };
    Ok(nxapi::rpc(lines, "cli")?.iter().enumerate().find_map(rejection))
}

/// IOS shows `^C` around a banner, but typed, that would be the delimiter `^` and a stray C.
fn typable(line: &str, dialect: Dialect) -> String {
    let free = ["#", "@", "~", "|", "%"].into_iter().find(|mark| !line.contains(mark));
    match free.filter(|_| dialect == Dialect::Ios && line.starts_with("banner ")) {
        Some(mark) => line.replace("^C", mark),
        None => line.to_owned(),
    }
}

/// Types a script as it is written. To remove what is already absent is no failure.
pub fn merge(link: &mut Link, script: &Script) -> Result<()> {
    let mut at = 0;
    while at < script.lines.len() {
        let (lines, end) = script.batch(at);
        at = match type_lines(link, &lines)? {
            None => end,
            Some(rejection) => {
                let left = lines.len().saturating_sub(rejection.at + 1);
                let removes = lines.get(rejection.at).is_some_and(|line| line.starts_with("no "));
                if !(removes && says_absent(&rejection.answer) && end > at + left) {
                    return Err(rejection.error(&lines));
                }
                end - left
            }
        };
    }
    Ok(())
}

/// Works towards a config, and gives the diff that is left to it. With `strict`, a line of that config that the
/// device rejects is an error; otherwise as much as possible is done.
pub fn converge(link: &mut Link, target: &Tree, strict: bool) -> Result<String> {
    let (mut target, mut now) = (target.clone(), running(link)?);
    for pass in 0..PASSES {
        let steps = steps(&now, &target, pass > 0);
        if steps.is_empty() {
            break;
        }
        for step in steps {
            for lines in &step.spellings {
                match type_lines(link, lines)? {
                    None => break,
                    Some(rejection) if strict && step.adds => return Err(rejection.error(lines)),
                    Some(_) => {}
                }
            }
        }
        now = running(link)?;
        if strict {
            target.drop_defaults(Some(&now));
        }
    }
    Ok(now.diff(&target))
}
