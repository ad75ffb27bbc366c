//! Calls a function of the module by its name, for `napalm.junos_call`.

use proxyhost_sdk::prelude::*;

use super::table::Query;
use super::{config, facts, files, install, operate, power, table};
use crate::job::{Unbound, pop};
use crate::junos::Junos;

/// `None` if the module has no such function.
pub fn call(junos: &mut Junos, function: &str, mut args: Unbound) -> Result<Option<Value>> {
    let returned = match function {
        "cli" => operate::cli(junos, args.take("command")?, without_dest(function, args.rest()?)?),
        "commit" => config::commit(junos, args.rest()?),
        "commit_check" => config::commit_check(junos, args.rest()?),
        "diff" => config::diff(junos, args.rest()?),
        "dir_copy" => {
            let (source, dest): (String, String) = (args.take("source")?, args.take("dest")?);
            return files::dir_copy(junos, &source, &dest, args.take("force")?, args.rest()?).map(Some);
        }
        "facts" => crate::job::refuse_rest(args.rest()?).and_then(|()| facts::facts(junos)),
        "facts_refresh" => facts::facts_refresh(junos, args.rest()?),
        "file_compare" => {
            let (first, second): (String, String) = (args.take("file1")?, args.take("file2")?);
            files::file_compare(junos, &first, &second, args.rest()?)
        }
        "file_copy" => {
            let (src, dest): (String, String) = (args.take("src")?, args.take("dest")?);
            files::file_copy(junos, &src, &dest, args.rest()?)
        }
        "fsentry_exists" => files::fsentry_exists(junos, &args.take::<String>("dir")?, args.rest()?),
        "get_table" => table::get_table(junos, &Query::take(&mut args)?, args.rest()?),
        "install_config" | "load" => {
            let (path, mut kwargs): (String, _) = (args.take("path")?, args.rest()?);
            let text = render(&path, &mut kwargs)?;
            let work = if function == "load" { config::load } else { config::install_config };
            work(junos, path, &text, kwargs)
        }
        "install_os" => install::install_os(junos, args.take("path")?, args.rest()?),
        "lock" => config::lock(junos, args.rest()?),
        "ping" => operate::ping(junos, args.take("dest_ip")?, args.rest()?),
        "rollback" => config::rollback(junos, args.rest()?),
        "routing_engine" => files::routing_engine(junos, args.rest()?),
        "rpc" => operate::rpc(junos, args.take("cmd")?, None, without_dest(function, args.rest()?)?),
        "rpc_file_list" => files::rpc_file_list(junos, &args.take::<String>("path")?, args.rest()?),
        "set_hostname" => config::set_hostname(junos, args.take("hostname")?, args.rest()?),
        "shutdown" => power::shutdown(junos, args.rest()?),
        "unlock" => config::unlock(junos, args.rest()?),
        "zeroize" => power::zeroize(junos, args.rest()?),
        _ => return Ok(None),
    };
    returned.map(|returned| Some(returned.into()))
}

/// The host cannot tell such a `dest` from that of `file_copy`, which is on the device, so it would not write it.
fn without_dest(function: &str, mut kwargs: Map) -> Result<Map> {
    if pop::<String>(&mut kwargs, "dest")?.is_some() {
        return Err(Error::invocation(format!("for dest, call napalm.junos_{function}")));
    }
    Ok(kwargs)
}

/// The plugin asks for this itself, so the template sees only the credentials that the plugin has been granted.
fn render(url: &str, kwargs: &mut Map) -> Result<String> {
    files::check_served(url)?;
    let saltenv = pop::<String>(kwargs, "saltenv")?;
    let Value::Str(text) =
        salt::call("cp.get_file_str", Args::new([Value::from(url), saltenv.clone().into()]))?
    else {
        return Err(Error::execution(format!("Source file {url} not found")));
    };
    let mut args = Args::new([text]);
    args.keywords = map! { "context" => map! { "template_vars" => kwargs.remove("template_vars") }, "saltenv" => saltenv };
    String::from_value(salt::call("slsutil.render_template", args)?)
}

impl Query {
    fn take(args: &mut Unbound) -> Result<Self> {
        Ok(Self {
            table: args.take("table")?,
            table_file: args.take("table_file")?,
            path: args.take("path")?,
            target: args.take("target")?,
            key: args.take("key")?,
            key_items: args.take("key_items")?,
            filters: args.take("filters")?,
            table_args: args.take("table_args")?,
        })
    }
}
