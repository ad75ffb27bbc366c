//! Salt's filters on this machine's files and network.
//!
//! Each is made of execution functions, so `disable_modules` and a plugin's grants apply to it as they do to those.

use std::path::Path;

use proxyhost_types::Kind;

use super::Table;
use crate::fault::{Outcome, bail};
use crate::jinja::Vm;
use crate::python::{Call, Text, Val};

pub const FILTERS: Table = &[
    ("dns_check", dns_check),
    ("file_hashsum", |vm, path, call| {
        let [form, _] = call.bind(["form", "chunk_size"])?;
        file(vm, "file.get_hash", [path, form.or("sha256")])
    }),
    ("get_uid", |vm, user, call| {
        call.none()?;
        let id = file(vm, "file.user_to_uid", [user])?;
        Ok(id.as_int().into())
    }),
    ("http_query", http_query),
    ("is_bin_file", |vm, path, call| {
        call.none()?;
        Ok((starts_as_text(vm, &path, 2048)? == Some(false)).into())
    }),
    ("is_empty", |vm, path, call| {
        call.none()?;
        let is_empty =
            is_file(vm, &path)? && !vm.attribute(&file(vm, "file.stats", [path])?, "size")?.truth()?;
        Ok(is_empty.into())
    }),
    ("is_text_file", |vm, path, call| {
        let length = call.bind(["blocksize"])?[0].size_or(512)?;
        Ok((starts_as_text(vm, &path, length)? == Some(true)).into())
    }),
    ("list_files", list_files),
    ("which", which),
];

/// Calls a `file` function on the proxy's machine.
fn file(vm: &Vm, function: &str, arguments: impl Into<Vec<Val>>) -> Outcome {
    let keywords = vec![(Text::new("on_proxy"), true.into())];
    vm.call_function(&Kind::Module, function, Call { positional: arguments.into(), keywords })
}

fn is_file(vm: &Vm, path: &Val) -> Outcome<bool> {
    file(vm, "file.file_exists", [path.clone()])?.truth()
}

/// Salt's guess from the first bytes. `None` if there is no such file.
fn starts_as_text(vm: &Vm, path: &Val, length: usize) -> Outcome<Option<bool>> {
    if !is_file(vm, path)? {
        return Ok(None);
    }
    let contents = file(vm, "file.read", [path.clone(), true.into()])?;
    let bytes = contents.bytes()?;
    let start = &bytes[..bytes.len().min(length)];
    let is_utf8 = !str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    let is_usual = |byte: u8| matches!(byte, b' '..=b'~' | 8..=10 | 12 | 13) || (is_utf8 && !byte.is_ascii());
    let unusual = start.iter().filter(|byte| !is_usual(**byte)).count();
    Ok(Some(!start.contains(&0) && unusual * 10 <= start.len() * 3))
}

/// The folder and all beneath it, in order. Links to folders are listed and not followed.
fn list_files(vm: &Vm, root: Val, call: Call) -> Outcome {
    call.none()?;
    let (mut found, mut next) = (vec![root], 0);
    while let Some(path) = found.get(next).cloned() {
        next += 1;
        let ask = |function| file(vm, function, [path.clone()]);
        if !ask("file.directory_exists")?.truth()? || (next > 1 && ask("file.is_link")?.truth()?) {
            continue;
        }
        for name in ask("file.readdir")?.items()? {
            if !matches!(name.text()?, "." | "..") {
                found.push(Path::new(path.text()?).join(name.text()?).display().to_string().into());
            }
        }
    }
    found.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(found.into())
}

fn which(vm: &Vm, program: Val, call: Call) -> Outcome {
    call.none()?;
    // `cmd.which` may be the device's, so the search is made here. The function decides who may learn its result.
    let found = proxyhost_os::which(program.text()?).map(|path| Val::from(path.display().to_string()));
    let is_there = is_file(vm, found.as_ref().unwrap_or(&program))?;
    Ok(found.filter(|_| is_there).into())
}

fn http_query(vm: &Vm, url: Val, mut call: Call) -> Outcome {
    const BY_POSITION: [&str; 3] = ["method", "params", "data"];
    if call.positional.len() > BY_POSITION.len() {
        bail!("give the arguments of http_query after 'data' by name");
    }
    let given = std::mem::replace(&mut call.positional, vec![url]);
    call.keywords.extend(BY_POSITION.into_iter().map(Text::new).zip(given));
    vm.call_function(&Kind::Module, "http.query", call)
}

/// The first of a host's addresses that accepts a connection, or else its first.
fn dns_check(vm: &Vm, host: Val, call: Call) -> Outcome {
    let [port, _, ipv6] = call.bind(["port", "safe", "ipv6"])?;
    let found = vm.call_function(&Kind::Module, "network.host_to_ips", Call::of([host.clone()]))?;
    let mut addresses = if found.is_none() { Vec::new() } else { found.items()? };
    let is_ipv6 = |address: &Val| address.as_str().is_some_and(|text| text.contains(':'));
    if ipv6.some().is_some() {
        // Salt falls back from version 6 to version 4, and never the other way.
        let wants_ipv6 = ipv6.flag(false)? && addresses.iter().any(is_ipv6);
        addresses.retain(|address| is_ipv6(address) == wants_ipv6);
    }
    let Some(mut chosen) = addresses.first() else {
        bail!("DNS lookup or connection check of '{}' failed.", &*host.string()?)
    };
    for address in &addresses {
        let keywords = vec![(Text::new("timeout"), Val::Int(2))];
        let attempt = Call { positional: vec![address.clone(), port.need()?.clone()], keywords };
        if vm.attribute(&vm.call_function(&Kind::Module, "network.connect", attempt)?, "result")?.truth()? {
            chosen = address;
            break;
        }
    }
    Ok(if is_ipv6(chosen) { format!("[{}]", chosen.text()?).into() } else { chosen.clone() })
}
