//! The `proxyhost` command.

mod boot;
mod call;
mod control;
mod doctor;
mod generate;
mod logging;
mod mask;
mod metrics;
mod plugin;
mod run;
mod status;
mod syslog;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use proxyhost_format::output::printable;

/// A Salt proxy minion that holds many devices in one process, with sandboxed WASM drivers.
#[derive(Parser)]
#[command(name = "proxyhost", version)]
enum Command {
    /// Hold devices open, for a salt-master or for `call`
    Run(run::Args),
    /// Run a function on devices, as `salt` does
    Call(call::Args),
    /// Show each device's driver, state and last error
    Status(status::Args),
    /// List, inspect, write, build, test and sign plugins
    Plugin(plugin::Args),
    /// Report what of an existing Salt site will not work here
    Doctor(doctor::Args),
    /// Write the man pages and shell completions, or print the reference
    Generate(generate::Args),
}

fn main() -> ExitCode {
    proxyhost_os::serve_as_helper();
    let arguments = arguments();
    let outcome = match Command::try_parse_from(&arguments) {
        Ok(Command::Run(args)) => return run::main(args),
        Ok(Command::Call(args)) => {
            args.mask();
            block_on(call::main(args))
        }
        Ok(Command::Status(args)) => block_on(status::main(args)),
        Ok(Command::Plugin(args)) => block_on(plugin::main(args)),
        Ok(Command::Doctor(args)) => {
            return block_on(doctor::main(args)).unwrap_or_else(|error| fail(&error, doctor::NO_REPORT));
        }
        Ok(Command::Generate(args)) => block_on(generate::main(args)),
        Err(error) if error.use_stderr() && arguments.get(1).is_some_and(|word| word == "run") => {
            _ = error.print();
            return run::exit::USAGE.into();
        }
        Err(error) => error.exit(),
    };
    outcome.unwrap_or_else(|error| fail(&error, run::exit::FAILURE))
}

fn fail(error: &anyhow::Error, code: u8) -> ExitCode {
    eprintln!("proxyhost: {}", printable(&format!("{error:#}")));
    code.into()
}

/// Under the name `salt-proxy`, the binary is `proxyhost run`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments
        .first()
        .is_some_and(|name| Path::new(name).file_stem().is_some_and(|stem| stem == "salt-proxy"))
    {
        arguments.insert(1, "run".into());
    }
    arguments
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // Each blocking thread costs memory, and they only touch small files.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().max_blocking_threads(16).enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup or a compilation that is still running must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
