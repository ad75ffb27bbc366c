//! The two ways to a switch.

use cli::{Cli, Platform, Push, Verdict};
use netconfig::Rules;
use proxyhost_sdk::prelude::*;
use vendor_api::ins_api::{InsApi, Output};
use vendor_api::job::{answered, literal};

use crate::settings::{CONNECTION, TIMEOUT};

pub const PLATFORM: &str = "cisco_nxos";
pub const SAVE: &str = "copy running-config startup-config";
const AS_TEXT: &str = "cli_show_ascii";
const AS_CONFIG: &str = "cli_conf";

pub enum Link {
    Ssh(Box<Cli>),
    /// With the time for a request.
    Api(InsApi, Duration),
}

/// How a command of an upgrade has ended.
pub enum Answer {
    Said(String),
    Rejected(String),
    /// NX-API's web server has lost what was running the command, as it does when the switch goes down.
    Broke(String),
}

impl Link {
    pub fn open(config: &Map) -> Result<Self> {
        match CONNECTION.read(config)?.to_ascii_lowercase().as_str() {
            "ssh" => {
                let mut cli = Cli::open(Platform::find(PLATFORM, config)?)?;
                cli.timeout = TIMEOUT.read(config)?;
                Ok(Self::Ssh(cli.into()))
            }
            "nxapi" => {
                let mut link = Self::Api(InsApi::default(), TIMEOUT.read(config)?);
                link.text("show clock").map(|_| link)
            }
            _ => Err(Error::invocation("connection must be ssh or nxapi")),
        }
    }

    pub fn alive(&mut self) -> bool {
        match self {
            Self::Ssh(cli) => cli.alive(),
            Self::Api(..) => answered(self.text("show clock")),
        }
    }

    pub fn close(&mut self) {
        if let Self::Ssh(cli) = self {
            cli.close();
        }
    }

    /// The time for a command.
    pub fn timeout(&mut self) -> &mut Duration {
        match self {
            Self::Ssh(cli) => &mut cli.timeout,
            Self::Api(_, timeout) => timeout,
        }
    }

    pub fn text(&mut self, command: &str) -> Result<String> {
        match self {
            Self::Ssh(cli) => cli.ready().and_then(|()| cli.checked(command)),
            Self::Api(api, timeout) => joined(api.send(&[command], AS_TEXT, *timeout)?),
        }
    }

    /// Text over SSH, and a list of each command's output over NX-API.
    pub fn send(&mut self, commands: &[String], method: &str) -> Result<Value> {
        let Self::Api(api, timeout) = self else { return self.text(&commands.join(" ; ")).map(Into::into) };
        let outputs = api.send(commands, method, *timeout)?;
        outputs.into_iter().map(|output| Ok(output.accepted()?.body)).collect()
    }

    /// What the device said. A rejected line ends it.
    pub fn configure(&mut self, lines: &[String]) -> Result<String> {
        match self {
            Self::Ssh(cli) => type_config(cli, lines),
            Self::Api(api, timeout) => {
                let (platform, mut said) = (Platform::find(PLATFORM, &Map::new())?, String::new());
                for output in api.send(lines, AS_CONFIG, *timeout)? {
                    let output = output.accepted()?;
                    // Some complaints come as the text of a success.
                    if platform.judge(&output.text())? == Verdict::Rejected {
                        return Err(output.rejection());
                    }
                    said += &output.text();
                }
                Ok(said)
            }
        }
    }

    /// What the device said, which has to be that it has saved its config.
    pub fn save(&mut self) -> Result<String> {
        match self {
            Self::Ssh(cli) => {
                cli.ready()?;
                let reply = cli.save_by(SAVE)?;
                cli.bare(reply)
            }
            Self::Api(api, timeout) => {
                let said = joined(api.send(&[SAVE], AS_CONFIG, *timeout)?)?;
                // A success without any text is its word too.
                if !said.trim().is_empty() {
                    Platform::find(PLATFORM, &Map::new())?.check_saved(&said)?;
                }
                Ok(said)
            }
        }
    }

    /// Runs a command without its questions. After words that match `farewell`, the switch may show no more prompt.
    pub fn unattended(&mut self, command: &str, farewell: &str) -> Result<Answer> {
        let line = format!("terminal dont-ask ; {command}");
        match self {
            Self::Ssh(cli) => {
                cli.ready()?;
                let prompt = cli.prompt();
                let until = format!(r"{farewell}|\n{} ?\Z", literal(prompt.trim()));
                let reply = cli.line(&line).until(&until).send();
                // The next job gets a terminal that asks again.
                cli.close();
                let said = reply?.output;
                if !text::is_match(farewell, &said)? {
                    answered(cli.ready());
                }
                let said = said.trim_end().strip_suffix(prompt.trim()).unwrap_or(&said).trim_end().to_owned();
                Ok(if said.contains("% Invalid") { Answer::Rejected(said) } else { Answer::Said(said) })
            }
            Self::Api(api, timeout) => {
                let outputs = api.send(&[line], AS_TEXT, *timeout)?;
                match outputs.iter().find(|output| output.code != 200) {
                    None => joined(outputs).map(Answer::Said),
                    Some(output) if output.code == 400 => Ok(Answer::Rejected(output.text())),
                    Some(output) if output.code == 500 => Ok(Answer::Broke(output.text())),
                    Some(output) => Err(output.rejection()),
                }
            }
        }
    }
}

fn joined(outputs: Vec<Output>) -> Result<String> {
    outputs.into_iter().map(|output| Ok(output.accepted()?.text())).collect()
}

fn type_config(cli: &mut Cli, lines: &[String]) -> Result<String> {
    let rules = Rules::load(PLATFORM)?;
    let mut push = Push::new(&rules);
    push.check(lines)?;
    cli.enter_config(None)?;
    let pushed = cli.push(lines, &mut push);
    let left = cli.exit_config();
    match pushed?.rejected {
        Some(rejection) => Err(rejection.into()),
        None => left.map(|_| push.remarks.join("\n")),
    }
}
