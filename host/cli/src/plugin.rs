//! `proxyhost plugin`: the tools of a plugin's author and of whoever installs it.

mod build;
mod device;
mod new;
mod python;
mod script;
mod show;
mod sign;
mod templates;
mod test;
mod textfsm;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use proxyhost_core::{Plugin as _, Source};
use proxyhost_format::output::printable;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value, map};
use proxyhost_wasm::{Plugin, Runtime, bundled};

use crate::boot::{ConfigDir, user_compiled_dir};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a Rust project for a new driver
    New {
        /// The plugin's name, and the folder to make
        name: PathBuf,
        /// A plugin of plain functions, in place of a driver
        #[arg(long)]
        module: bool,
    },
    /// Build a project into DIR/NAME.wasm
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Replay scripted devices against a built plugin
    Test {
        /// [default: tests/*.yaml]
        #[arg(value_name = "SCRIPT")]
        scripts: Vec<PathBuf>,
        /// The plugin [default: the one .wasm in this folder]
        #[arg(long, value_name = "FILE")]
        plugin: Option<PathBuf>,
    },
    /// Show a plugin's functions, needs, hash and signer
    Inspect {
        /// A .wasm file, or the name of a bundled plugin such as ssh
        #[arg(value_name = "FILE_OR_NAME")]
        file: PathBuf,
        #[arg(long, value_enum, default_value_t)]
        out: Out,
    },
    /// Show the plugins that would load, and those that running hosts use
    List {
        #[command(flatten)]
        config: ConfigDir,
        /// The folder of .wasm plugins
        #[arg(long, value_name = "DIR")]
        plugins_dir: Option<PathBuf>,
        #[arg(long, value_enum, default_value_t)]
        out: Out,
    },
    /// Build the runtime that Python modules need, and put it in the plugins folder
    SetupPython {
        #[command(flatten)]
        config: ConfigDir,
        /// The folder of plugins
        #[arg(long, value_name = "DIR")]
        plugins_dir: Option<PathBuf>,
    },
    /// Fetch the TextFSM templates of ntc-templates, and put them in the plugins folder
    SetupTextfsm {
        #[command(flatten)]
        config: ConfigDir,
        /// The folder of plugins
        #[arg(long, value_name = "DIR")]
        plugins_dir: Option<PathBuf>,
        /// A copy of the package's wheel, for a machine that cannot reach PyPI
        #[arg(long, value_name = "FILE_OR_URL")]
        from: Option<String>,
    },
    /// Write FILE.sig, an SSH signature that `plugin_trusted_keys` can accept
    Sign {
        /// An OpenSSH private key; its passphrase is asked for, or is $PROXYHOST_SIGN_PASSPHRASE
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
}

#[derive(clap::ValueEnum, Clone, Copy, Default, PartialEq)]
enum Out {
    #[default]
    Text,
    Json,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::New { name, module } => {
            new::run(&name, module)?;
            say(format!(
                "Made {0}. Next: cd {0} && proxyhost plugin build && proxyhost plugin test",
                name.display()
            ));
        }
        Command::Build { dir } => {
            let file = build::run(&dir)?;
            let plugin = load(&file).await?;
            say(format!("Built {}, version {}", file.display(), plugin.manifest().version));
        }
        Command::Test { scripts, plugin } => return test::run(plugin, scripts).await,
        Command::Inspect { file, out } => show::inspect(&file, out).await?,
        Command::List { config, plugins_dir, out } => {
            show::list(&config, plugins_dir.as_deref(), out).await?
        }
        Command::SetupPython { config, plugins_dir } => {
            python::run(&config.opts(plugins_dir.as_deref())?).await?
        }
        Command::SetupTextfsm { config, plugins_dir, from } => {
            textfsm::run(&config.opts(plugins_dir.as_deref())?, from.as_deref()).await?
        }
        Command::Sign { key, files } => sign::run(&key, &files)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Loads a file in the sandbox, whatever any host's config says of trust.
async fn load(file: &Path) -> Result<Plugin> {
    compile(file_source(file)?).await.with_context(|| file.display().to_string())
}

async fn compile(source: Source) -> Result<Plugin> {
    let opts = map! { opt::COMPILED_DIR.name => user_compiled_dir().map(|dir| dir.display().to_string()) };
    Runtime::new(&opts, false)?.plugin(source).await
}

fn file_source(file: &Path) -> Result<Source> {
    let name = file.file_stem().unwrap_or_default().display().to_string();
    Ok(Source::new(&name, read(file)?, std::fs::read(signature_path(file)).ok()))
}

pub fn bundled_source(wanted: &str) -> Option<Source> {
    let &(name, bytes) = bundled().iter().find(|(name, _)| *name == wanted)?;
    Some(Source { bundled: true, ..Source::new(name, bytes, None) })
}

/// Whether a row of a fleet's report on its plugins is for one that is inside the binary.
pub fn is_bundled_row(row: &Map) -> bool {
    let text = |key| row.get(key).and_then(Value::as_str).unwrap_or_default();
    text("file") == format!("bundled {}.wasm", text("name"))
}

/// Prints a line, much of which a plugin wrote. A reader that has gone, such as `head`, is no error.
fn say(line: impl ToString) {
    _ = writeln!(std::io::stdout(), "{}", printable(&line.to_string()));
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn signature_path(file: &Path) -> PathBuf {
    file.with_added_extension("sig")
}

/// By renaming, since a host may be watching the folder.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("part");
    let written = std::fs::write(&draft, bytes).and_then(|()| std::fs::rename(&draft, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}
