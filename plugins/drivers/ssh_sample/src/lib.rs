//! Salt's `ssh_sample` proxy: packages and services behind a toy command line that answers in JSON.

use proxyhost_sdk::prelude::*;

const PROMPT: &str = r"(?m)^\(Cmd\) ?\z";

pub struct Sample {
    session: ssh::Session,
    /// None after the terminal was lost.
    shell: Option<Shell>,
}

/// Salt's example of a device with a command line.
#[proxy(name = "ssh_sample", settings(), needs(ssh), modules(pkg, service))]
impl Sample {
    fn init() -> Result<Self> {
        let session = ssh::connect()?;
        Ok(Self { shell: Some(session.shell(PROMPT)?), session })
    }

    fn alive(&mut self) -> bool {
        self.session.alive()
    }

    #[kind("proxy")]
    pub fn ping(&mut self) -> bool {
        self.send("help").inspect_err(|error| log::warning(format!("ping failed: {error}"))).is_ok()
    }

    #[kind("proxy")]
    #[alias("grains_refresh")]
    pub fn grains(&mut self) -> Result<Map> {
        let details = "This key is here because a function in grains/ssh_sample.py called fns() here in the proxymodule.";
        let mut grains = map! {
            "os_data" => "DumbShell Endpoint release 4.09.g",
            "location" => "At the other end of an SSH Tunnel!!",
            "proxy_functions" => map! { "details" => details },
        };
        grains.extend(Map::from_value(self.ask(&["info"])?)?);
        Ok(grains)
    }
}

impl Sample {
    fn send(&mut self, line: &str) -> Result<String> {
        // A terminal that has closed shows it on a read, before anything is sent that could not be repeated.
        let open = |shell: &Shell| {
            !shell.channel.read(4096, Duration::ZERO).is_err_and(|it| it.code != Code::Timeout)
        };
        let mut shell = match self.shell.take().filter(open) {
            Some(shell) => shell,
            None => self.session.shell(PROMPT)?,
        };
        let output = shell.run(line)?;
        self.shell = Some(shell);
        Ok(output)
    }

    /// Sends a command, and reads the JSON object in its answer.
    fn ask(&mut self, words: &[&str]) -> Result<Value> {
        if let Some(word) = words.iter().find(|word| word.is_empty() || word.contains(|c: char| c <= ' ')) {
            return Err(Error::invocation(format!("{} is not one word", Value::from(*word).repr())));
        }
        let output = self.send(&words.join(" "))?;
        match (output.find('{'), output.rfind('}')) {
            (Some(start), Some(end)) if start < end => json::parse(&output[start..=end]),
            _ => Err(Error::execution(format!(
                "the device answered {} with: {}",
                words[0],
                output.trim_ascii()
            ))),
        }
    }
}

#[module(name = "pkg")]
pub mod pkg {
    use super::*;

    /// The installed packages.
    pub fn list_pkgs(
        device: &mut Sample,
        #[default(false)] _versions_as_list: bool,
        _kwargs: Kwargs,
    ) -> Result<Value> {
        device.ask(&["pkg_list"])
    }

    /// Install a package, optionally at a version.
    pub fn install(device: &mut Sample, name: &str, kwargs: Kwargs) -> Result<Value> {
        match kwargs.0.read::<String>("version")?.filter(|version| !version.is_empty()) {
            Some(version) => device.ask(&["pkg_install", name, &version]),
            None => device.ask(&["pkg_install", name]),
        }
    }

    /// Remove a package.
    pub fn remove(device: &mut Sample, name: &str, _kwargs: Kwargs) -> Result<Value> {
        device.ask(&["pkg_remove", name])
    }
}

#[module(name = "service")]
pub mod service {
    use super::*;

    /// All services and their states.
    #[alias("list")]
    pub fn get_all(device: &mut Sample) -> Result<Value> {
        device.ask(&["ps"])
    }

    /// Start a service.
    pub fn start(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        device.ask(&["start", name])
    }

    /// Stop a service.
    pub fn stop(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        device.ask(&["stop", name])
    }

    /// Restart a service.
    pub fn restart(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        device.ask(&["restart", name])
    }

    /// Whether a service is running. A name with wildcards gives a mapping of the services that match.
    #[alias("running")]
    pub fn status(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        let services = Map::from_value(get_all(device)?)?;
        let runs = |state: &Value| state.as_str() == Some("running");
        Ok(match glob::Pattern::new(name) {
            Ok(pattern) if name.contains(['*', '?', '[']) => {
                let matching = services.iter().filter(|(name, _)| pattern.matches(&name.to_string()));
                matching.map(|(name, state)| (name, runs(state))).collect::<Map>().into()
            }
            _ => services.get(name).is_some_and(runs).into(),
        })
    }

    /// Whether a service starts at boot. The sample device has no such notion; Salt says so of redbull alone.
    pub fn enabled(name: &str, _sig: Option<Value>) -> bool {
        name == "redbull"
    }
}
