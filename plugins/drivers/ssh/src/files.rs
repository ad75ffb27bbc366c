//! The device's files, in the steps from which the host makes its `file` states and functions.
//!
//! Each step is one script, run through sudo if that is set. Contents travel on stdin and stdout, never in a
//! command line, which anyone on the device can read.

use std::fmt::Write;

use proxyhost_sdk::prelude::*;

use crate::{Unix, after_start, launcher};

const FAIL: &str = r#"fail() { printf '%s\n' "$1" >&2; exit 1; }; "#;

/// Sets `$_stat` to the options that make GNU's, BusyBox's or BSD's `stat` print the fields of [`parse_stat`].
const STAT: &str = r#"command -v stat >/dev/null || fail 'the device has no stat command';
            if stat -c %f / >/dev/null 2>&1; then _stat='-c %f,%u,%g,%s,%i,%X,%Y,%Z';
            else _stat='-f %Xp,%u,%g,%z,%i,%a,%m,%c'; fi; "#;

const REGULAR: &str =
    r#"[ -e "$p" ] || fail 'No such file or directory'; [ -f "$p" ] || fail 'it is not a regular file'; "#;

/// Removes this user's drafts beside `$p` that have not grown for an hour, as after a lost connection.
const SWEEP: &str = r#"for d in "${p%/*}"/.proxyhost-??????; do [ -O "$d" ] && [ ! -L "$d" ] &&
            [ -n "$(find "$d/new" -prune -mmin +60)" ] && rm -f "$d/new" && rmdir "$d"; done 2>/dev/null; "#;

/// Bytes of dd's blocks.
const BLOCK: usize = 1 << 16;

/// Runs a script, and gives its output unchanged.
fn run(device: &Unix, script: &str, stdin: Value) -> Result<Vec<u8>> {
    let command = launcher(&[FAIL, script].concat());
    let input = match &stdin {
        Value::Nil => &[],
        given => given.as_bytes().ok_or_else(|| Error::invocation("stdin must be text or bytes"))?,
    };
    let output = device.session.command(&command).stdin(input).run_bytes()?;
    let stdout = after_start(&output.stdout).and_then(|rest| rest.strip_prefix(b"\n"));
    match (stdout, output.retcode, String::from_utf8_lossy(&output.stderr).trim_ascii()) {
        (Some(stdout), 0, _) => Ok(stdout.to_vec()),
        (None, _, said) => Err(Error::execution(format!("the device did not run /bin/sh: {said}"))),
        (_, retcode, "") => Err(Error::execution(format!("exit status {retcode}"))),
        (_, _, said) => Err(Error::execution(said)),
    }
}

fn path_bytes(path: &Value) -> Result<&[u8]> {
    path.as_bytes().ok_or_else(|| Error::invocation("a path must be text or bytes"))
}

/// Quotes a name for the shell. It need not be UTF-8.
fn word(bytes: &[u8]) -> String {
    let mut word = String::new();
    for chunk in bytes.utf8_chunks() {
        word += &quote(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(word, r#""$(printf '\{byte:o}')""#));
    }
    word
}

/// Sets a variable to a path, made absolute so that no tool takes it for an option.
fn assign(variable: &str, path: &Value) -> Result<String> {
    let bytes = path_bytes(path)?;
    let folder = if bytes.is_empty() || bytes.starts_with(b"/") { "" } else { r#""$PWD"/"# };
    Ok(format!("{variable}={folder}{}; ", word(bytes)))
}

/// Runs a script with `$p` set to a path.
fn on(device: &Unix, path: &Value, script: &str, stdin: Value) -> Result<Vec<u8>> {
    run(device, &(assign("p", path)? + script), stdin)
}

fn garbled() -> Error {
    Error::execution("cannot read what the device's tools printed")
}

fn parse_stat(line: &[u8]) -> Result<Map> {
    let mut fields = str::from_utf8(line).map_err(|_| garbled())?.trim_ascii().split(',');
    let mut stat = Map::new();
    for key in ["mode", "uid", "gid", "size", "inode", "atime", "mtime", "ctime"] {
        let radix = if key == "mode" { 16 } else { 10 };
        let number = fields.next().and_then(|field| i128::from_str_radix(field, radix).ok());
        stat.insert(key, Value::Int(number.ok_or_else(garbled)?));
    }
    Ok(stat)
}

/// A path on a line of its own. The path may itself end in a line break.
fn parse_path(line: &[u8]) -> Value {
    Value::from_utf8_or_bytes(line.strip_suffix(b"\n").unwrap_or(line).to_vec())
}

fn set_ids(file: &str, uid: Option<u32>, gid: Option<u32>, mode: Option<u32>) -> String {
    let mut script = String::new();
    script.extend(uid.map(|uid| format!("chown -h {uid} {file} || exit; ")));
    script.extend(gid.map(|gid| format!("chgrp -h {gid} {file} || exit; ")));
    // With fewer than five digits, GNU's chmod leaves the set-id bits of a folder as they are.
    script.extend(mode.map(|mode| format!("chmod {mode:05o} {file} || exit; ")));
    script
}

/// Adds stdin to the draft of `$p`, and stays in the draft's folder `$d`, which goes when the script ends.
///
/// The folder is private, so the draft can have the mode of any new file, and nobody can put a link in its place.
fn add_to_draft(draft: Option<Value>) -> Result<String> {
    let folder = match draft {
        Some(draft) => assign("d", &draft)?,
        None => [SWEEP, r#"d=$(mktemp -d "${p%/*}/.proxyhost-XXXXXX") || exit; "#].concat(),
    };
    Ok(folder
        + r#"trap 'cd /; rm -rf "$d"' EXIT; trap 'exit 143' HUP TERM PIPE; cd "$d" || exit;
            [ -O . ] || fail 'someone has replaced the folder of the draft'; cat >>new || exit; "#)
}

#[module(name = "fs", kind = "proxy")]
pub mod functions {
    use super::*;

    /// What is at a path: its own `stat`, that of what it leads to, and the text of a link.
    pub fn fs_look(device: &mut Unix, path: Value) -> Result<Map> {
        let script = r#"if [ -e "$p" ] || [ -L "$p" ]; then stat $_stat "$p" || exit;
            if [ -e "$p" ]; then stat -L $_stat "$p" || exit; else echo; fi; [ ! -L "$p" ] || readlink "$p";
            else while [ -n "$p" ] && [ ! -e "$p" ]; do p=${p%/*}; done;
            [ ! -d "$p" ] || [ -x "$p" ] || printf hidden; fi"#;
        let output = on(device, &path, &[STAT, script].concat(), Value::Nil)?;
        match Vec::from_iter(output.splitn(3, |byte| *byte == b'\n'))[..] {
            [b""] => Ok(Map::new()),
            [b"hidden"] => Ok(map! { "hidden" => true }),
            [own, followed, link] => Ok(map! {
                "own" => parse_stat(own)?,
                "followed" => (!followed.is_empty()).then(|| parse_stat(followed)).transpose()?,
                "link" => (!link.is_empty()).then(|| parse_path(link)),
            }),
            _ => Err(garbled()),
        }
    }

    /// What a folder holds, as {name: stat}.
    pub fn fs_list(device: &mut Unix, path: Value) -> Result<Map> {
        // Each batch is its names, an empty name, and a line for each name. A NUL ends each of these.
        let script = r#"cd "$p" && export _stat && find . ! -name . -prune \
            -exec /bin/sh -c 'printf "%s\000" "$@" "" && stat $_stat "$@" && printf "\000"' sh {} +"#;
        let output = on(device, &path, &[STAT, script].concat(), Value::Nil)?;
        let (mut fields, mut entries) = (output.split(|byte| *byte == 0), Map::new());
        loop {
            let names = Vec::from_iter(fields.by_ref().take_while(|name| !name.is_empty()));
            if names.is_empty() {
                return Ok(entries);
            }
            let mut lines = fields.next().unwrap_or_default().split(|byte| *byte == b'\n');
            for name in names {
                let name = name.strip_prefix(b"./").ok_or_else(garbled)?;
                let stat = parse_stat(lines.next().unwrap_or_default())?;
                entries.insert(Value::from_utf8_or_bytes(name.to_vec()), stat);
            }
        }
    }

    /// An absolute path with no links in it.
    pub fn fs_real_path(device: &mut Unix, path: Value) -> Result<Value> {
        Ok(parse_path(&on(device, &path, r#"readlink -f "$p""#, Value::Nil)?))
    }

    /// At most `size` bytes of a regular file, from `offset`. Both are multiples of 64 KiB.
    pub fn fs_read(device: &mut Unix, path: Value, offset: usize, size: usize) -> Result<Value> {
        if !offset.is_multiple_of(BLOCK) || !size.is_multiple_of(BLOCK) {
            return Err(Error::invocation("'offset' and 'size' must be multiples of 64 KiB"));
        }
        // dd would count the short reads of a file in /proc as whole blocks, so it only skips.
        let skip = format!("dd bs={BLOCK} skip={} count=0 2>/dev/null", offset / BLOCK);
        let script = format!(r#"{REGULAR} exec <"$p"; {skip} && head -c {size}"#);
        on(device, &path, &script, Value::Nil).map(Value::Bytes)
    }

    /// Add to what `fs_write` will put at a path. Gives the `draft` for the next call.
    pub fn fs_draft(device: &mut Unix, path: Value, data: Value, draft: Option<Value>) -> Result<Value> {
        let script = add_to_draft(draft)? + r#"trap - EXIT; printf '%s\n' "$d""#;
        Ok(parse_path(&on(device, &path, &script, data)?))
    }

    /// Replace a file, in one step, with any `draft` and then `data`: `size` bytes in all.
    /// Gives the `stat` of the new file, from before its owner and mode were set.
    pub fn fs_write(
        device: &mut Unix,
        path: Value,
        data: Value,
        size: usize,
        draft: Option<Value>,
        uid: Option<u32>,
        gid: Option<u32>,
        mode: Option<u32>,
    ) -> Result<Map> {
        let (add, set) = (add_to_draft(draft)?, set_ids("new", uid, gid, mode));
        let script = format!(
            r#"{STAT}{add}[ $(wc -c <new) -eq {size} ] || fail 'the contents did not arrive whole';
            stat $_stat new || exit; {set}sync new 2>/dev/null;
            [ ! -d "$p" ] || fail 'Is a directory'; mv -f new "$p""#
        );
        parse_stat(&on(device, &path, &script, data)?)
    }

    /// Add to a regular file, on a new line.
    pub fn fs_append(device: &mut Unix, path: Value, data: Value) -> Result<()> {
        let script = r#"{ [ ! -s "$p" ] || [ $(tail -c 1 "$p" | wc -l) -eq 1 ] || echo; cat; } >>"$p""#;
        on(device, &path, &[REGULAR, script].concat(), data).map(drop)
    }

    /// Make a file if there is none, and set its time to now.
    pub fn fs_touch(device: &mut Unix, path: Value) -> Result<()> {
        on(device, &path, r#"touch -m "$p""#, Value::Nil).map(drop)
    }

    /// Set the owner, of a link itself, and then the mode.
    pub fn fs_set_ids(
        device: &mut Unix,
        path: Value,
        uid: Option<u32>,
        gid: Option<u32>,
        mode: Option<u32>,
    ) -> Result<()> {
        on(device, &path, &set_ids(r#""$p""#, uid, gid, mode), Value::Nil).map(drop)
    }

    /// Make one folder. False if there was one already.
    pub fn fs_mkdir(device: &mut Unix, path: Value) -> Result<bool> {
        Ok(!on(device, &path, r#"mkdir "$p" && echo made || [ -d "$p" ]"#, Value::Nil)?.is_empty())
    }

    /// Remove a file, a link or a whole folder.
    pub fn fs_remove(device: &mut Unix, path: Value) -> Result<()> {
        on(device, &path, r#"rm -rf "$p""#, Value::Nil).map(drop)
    }

    /// Rename a file or a folder. Unlike `mv`, it never moves into a folder.
    pub fn fs_rename(device: &mut Unix, path: Value, to: Value) -> Result<()> {
        let script = r#"[ -e "$p" ] || [ -L "$p" ] || fail 'No such file or directory'; [ ! "$p" -ef "$to" ] || exit 0;
            if [ -d "$to" ]; then [ -d "$p" ] && [ ! -L "$p" ] || fail 'Is a directory'; rmdir "$to" || exit; fi;
            mv -f "$p" "$to""#;
        on(device, &path, &(assign("to", &to)? + script), Value::Nil).map(drop)
    }

    /// Make a symbolic link, in place of any file or link and in one step.
    pub fn fs_link(device: &mut Unix, path: Value, target: Value) -> Result<()> {
        // Given the link's own path, `mv` would move into a folder that an old link leads to.
        let script = r#"[ ! -d "$p" ] || [ -L "$p" ] || fail 'Is a directory';
            d=$(mktemp -d "${p%/*}/.proxyhost-XXXXXX") || exit; trap 'rm -rf "$d"' EXIT; trap 'exit 143' HUP TERM PIPE;
            ln -s -- "$target" "$d/${p##*/}" && mv -f "$d/${p##*/}" "${p%/*}/""#;
        on(device, &path, &format!("target={}; {script}", word(path_bytes(&target)?)), Value::Nil).map(drop)
    }

    /// The name, id and home of an account in `passwd` or `group`, by name or number; or None.
    pub fn fs_account(device: &mut Unix, database: String, key: String) -> Result<Option<Map>> {
        if !matches!(&*database, "passwd" | "group") {
            return Err(Error::invocation("'database' must be passwd or group"));
        }
        let script = format!("getent {database} -- {} 2>/dev/null || cat /etc/{database}", quote(&key));
        let output = run(device, &script, Value::Nil)?;
        let output = String::from_utf8_lossy(&output);
        let rows: Vec<Vec<&str>> = output.lines().map(|line| line.split(':').collect()).collect();
        let with = |column: usize| rows.iter().find(|row| row.len() > 2 && row[column] == key);
        let Some(row) = with(0).or_else(|| with(2)) else { return Ok(None) };
        let id: u32 = row[2].parse().map_err(|_| garbled())?;
        Ok(Some(map! { "name" => row[0], "id" => id, "home" => row.get(5).copied() }))
    }

    /// The home folder of the user that files are handled as.
    pub fn fs_home(device: &mut Unix) -> Result<Option<String>> {
        let home = run(device, r#"printf %s "$HOME""#, Value::Nil)?;
        Ok(String::from_utf8(home).ok().filter(|home| !home.is_empty()))
    }
}
