//! The `proxyhost` command.

mod boot;
mod call;
mod control;
mod doctor;
mod generate;
mod lobby;
mod logging;
mod mask;
mod metrics;
mod mistakes;
mod plugin;
mod preflight;
mod run;
mod status;
mod table;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use proxyhost_format::output::printable;
use proxyhost_os::memory::Allocator;
use tokio::runtime::Builder;

/// Enough open files for the most callers and commands, beside a small fleet. A larger fleet asks for more.
const DESCRIPTORS: usize = 16_384;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

const EXAMPLES: &str = "\
Examples:
  proxyhost call --proxytype dummy '*' test.ping
  proxyhost call --proxytype ssh --host 192.0.2.1 --username admin --ask-pass '*' cmd.run uptime
  proxyhost run --inventory devices.yaml
  proxyhost run --proxyid sw1";

/// A Salt proxy minion that holds many devices in one process, with sandboxed WASM drivers.
#[derive(Parser)]
#[command(name = "proxyhost", version, after_help = EXAMPLES)]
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
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            // A call mostly waits for its devices, and each further thread spends CPU on looking for work.
            let outcome = block_on_runtime(
                Builder::new_multi_thread().worker_threads(cores.div_ceil(2)),
                call::main(args),
            );
            logging::flush(logging::FOR_A_PERSON);
            return outcome.unwrap_or_else(|error| fail(&error, call::exit_code(&error)));
        }
        Ok(Command::Status(args)) => block_on(status::main(args)),
        Ok(Command::Plugin(args)) => block_on(plugin::main(args)),
        Ok(Command::Doctor(args)) => {
            return block_on(doctor::main(args)).unwrap_or_else(|error| fail(&error, doctor::NO_REPORT));
        }
        Ok(Command::Generate(args)) => block_on(generate::main(args)),
        Err(error) => {
            let command = arguments.get(1).and_then(|word| word.to_str()).unwrap_or_default();
            let error = mistakes::explain(error, command);
            if command == "run" && error.use_stderr() {
                _ = error.print();
                return run::exit::USAGE.into();
            }
            error.exit()
        }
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
    let program = arguments.first().and_then(|path| Path::new(path).file_stem());
    if program.is_some_and(|name| name == "salt-proxy") {
        arguments.insert(1, "run".into());
    }
    arguments
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    block_on_runtime(&mut Builder::new_multi_thread(), work)
}

fn block_on_runtime<T>(
    builder: &mut Builder,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    proxyhost_os::descriptors::raise_limit(DESCRIPTORS);
    // Each blocking thread costs memory. They only touch the host's own files: what a device can make long or
    // hang goes through `proxyhost_fair`.
    let runtime = builder.max_blocking_threads(16).enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup or a compilation that is still running must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
