//! `proxyhost generate`: man pages, shell completions and the reference, from what they describe.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::call::terminal::Terminal;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A `share` folder, such as /usr/local/share or ~/.local/share
    #[arg(value_name = "DIR", required_unless_present_any = ["reference", "options"])]
    share: Option<PathBuf>,
    /// Print every function and state in the binary, as Markdown
    #[arg(long, conflicts_with = "share")]
    reference: bool,
    /// Print every option of the config, as Markdown
    #[arg(long, conflicts_with_all = ["share", "reference"])]
    options: bool,
}

pub async fn main(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(share) = &args.share {
        write(share).with_context(|| format!("cannot write under {}", share.display()))?;
    }
    if args.reference {
        print(&proxyhost_doctor::reference(crate::boot::user_compiled_dir()).await?).await?;
    }
    if args.options {
        print(&proxyhost_options::reference()).await?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn print(page: &str) -> anyhow::Result<()> {
    let mut terminal = Terminal::new();
    terminal.print(page).await;
    terminal.finish()?;
    Ok(())
}

fn write(share: &Path) -> std::io::Result<()> {
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(crate::Command::command(), folder("man/man1")?)?;
    let shells = [
        (Shell::Bash, "bash-completion/completions", "proxyhost"),
        (Shell::Zsh, "zsh/vendor-completions", "_proxyhost"),
        (Shell::Fish, "fish/vendor_completions.d", "proxyhost.fish"),
    ];
    for (shell, place, name) in shells {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut crate::Command::command(), "proxyhost", &mut script);
        fs::write(folder(place)?.join(name), script)?;
    }
    Ok(())
}
