//! `proxyhost doctor`: what of an existing Salt site will not work here.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use proxyhost_doctor::{Level, Request};
use proxyhost_format::output::{Options, Outputter};
use proxyhost_options as opt;

use crate::boot::{self, ConfigDir};
use crate::call::terminal::Terminal;

/// As for a wrong command line, so that 1 always means a report with blockers.
pub const NO_REPORT: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigDir,
    /// A folder of states and modules [default: the file_roots of `master` in the config folder]
    #[arg(value_name = "FILE_ROOT")]
    file_roots: Vec<PathBuf>,
    /// A folder of pillar; repeat it for more [default: the pillar_roots of the same file]
    #[arg(long = "pillar-root", value_name = "DIR")]
    pillar_roots: Vec<PathBuf>,
    /// Leave out what no proxy uses, by its path under a root, such as 'web*'; repeat it for more
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// The folder of plugins
    #[arg(long, value_name = "DIR")]
    plugins_dir: Option<PathBuf>,
    /// How to print the findings
    #[arg(long, alias = "output", value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = PossibleValuesParser::new(["table", "json"]))]
    out: String,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    for folder in args.config.config_dir.iter().chain(&args.plugins_dir) {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    }
    let config_dir = args.config.path();
    let plugins_dir = match args.plugins_dir {
        Some(folder) => folder,
        None => match args.config.opts(None) {
            Ok(opts) => opt::PLUGINS_DIR.get(&opts),
            // A config that is wrong is for the report to name.
            Err(_) => config_dir.join("plugins"),
        },
    };
    let request = Request {
        plugins_dir,
        config_dir,
        file_roots: args.file_roots,
        pillar_roots: args.pillar_roots,
        skip: args.skip,
        compiled_dir: boot::user_compiled_dir(),
    };
    let report = proxyhost_doctor::examine(&request).await?;
    let text = match Outputter::from_name(&args.out) {
        Some(outputter) => outputter.render(&report.to_map(), Options { color: false, failed: false }),
        None => report.to_table(),
    };
    let mut terminal = Terminal::new();
    terminal.print(&text).await;
    terminal.finish()?;
    Ok(if report.count(Level::Blocker) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
