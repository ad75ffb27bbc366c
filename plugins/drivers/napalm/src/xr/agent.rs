//! XR's XML agent, which the command `xml` starts on a terminal.

use proxyhost_getters::Device;
use proxyhost_getters::iosxr::agent as requests;
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::terminal::Terminal;

use super::{Router, Trial, UNSURE, bare, marked_diff, slowly, unified_diff};
use crate::change::Load;
use crate::settings::{TIMEOUT, config_lock};

const PROMPT: &str = r"^(?:XML>|[^\s#>][^#>]{0,120}#) ?\Z";
/// A response holds lines that look like a prompt. The agent may also give up, and leave the router's own prompt.
const END: &str = r"(?:\A|[\s>])(?:XML>|\w*RP/[\w/]+:\S+#) ?\Z";
const ENVELOPE: &str = r#"<?xml version="1.0" encoding="UTF-8"?><Request MajorVersion="1" MinorVersion="0">"#;
/// The codes with which a commit says that the candidate changes nothing.
const NOTHING_TO_COMMIT: [&str; 2] = ["0x41864e00", "0x43682c00"];

pub struct Agent {
    terminal: Terminal,
    timeout: Duration,
    /// The setting `config_lock`.
    always_locks: bool,
    is_locked: bool,
    /// Whether this job has yet to get a response. The agent may have ended while it was idle.
    is_untried: bool,
}

fn log_in() -> Result<Terminal> {
    let login = terminal::login().prompt(PROMPT).setup(["terminal width 511", "terminal length 0"]);
    login.enable_at_login(false).open()
}

impl Agent {
    pub fn open(settings: &Map) -> Result<Self> {
        let (timeout, always_locks) = (TIMEOUT.read(settings)?, config_lock(settings)?);
        let is_locked = Trial::read().is_some();
        let mut agent = Self { terminal: log_in()?, timeout, always_locks, is_locked, is_untried: false };
        // A job that was killed may have left its lock and its candidate there.
        if agent.is_running() && !is_locked {
            agent.end_session();
        }
        agent.ready()?;
        Ok(agent)
    }

    fn is_running(&self) -> bool {
        self.terminal.prompt().trim() == "XML>"
    }

    /// Starts a session of the agent, from the router's own prompt.
    fn start(&mut self) -> Result<()> {
        self.forget_session();
        let said = self.terminal.line("xml").until(END).timeout(self.timeout).send()?.output;
        if !self.is_running() {
            self.end_session();
            let cause = said.trim().lines().last().unwrap_or_default();
            return Err(Error::execution(format!(
                "the XML agent does not start; the router needs 'xml agent tty' in its config: {cause}"
            )));
        }
        Ok(())
    }

    /// A session cannot commit once another has committed since it began, so each change has a new one.
    fn restart(&mut self) -> Result<()> {
        // The agent echoes nothing, so the prompt may come on a line that the terminal takes for the echo.
        match self.terminal.line("exit").until(END).quiet(Duration::from_secs(2)).timeout(self.timeout).send()
        {
            Ok(_) if !self.is_running() => {}
            // Where the agent had ended by itself, that was a logout.
            _ => {
                self.end_session();
                self.terminal = log_in()?;
            }
        }
        self.start()
    }

    fn forget_session(&mut self) {
        self.is_locked = false;
        Trial::forget();
    }

    fn perform(&mut self, name: &str) -> Result<()> {
        requests::perform(self, name, &format!("<{name}/>")).map(drop)
    }

    fn lock(&mut self) -> Result<()> {
        self.perform("Lock").map_err(|error| error.context("cannot lock the config"))?;
        self.is_locked = true;
        Ok(())
    }

    fn lock_if_always(&mut self) -> Result<()> {
        if self.always_locks && !self.is_locked {
            self.lock().map_err(|error| error.context("config_lock"))?;
        }
        Ok(())
    }

    /// The response to a commit or a rollback, whatever it says. Without one, the outcome is not known.
    fn change(&mut self, operation: &str) -> Result<xml::Element> {
        slowly(self, |agent| requests::response(agent, operation)).map_err(|error| {
            let code = if error.code == Code::Execution { Code::Exception } else { error.code };
            Error { code, ..error.context(UNSURE) }
        })
    }

    /// Adds the lines at fault, with the router's reason for each, to its refusal of a commit.
    fn explain(&mut self, refusal: Error) -> Error {
        let failed = requests::configure(self, "show configuration failed").unwrap_or_default();
        Error::execution(format!("{refusal}\n{}", failed.trim()).trim_end())
    }
}

/// `None` if the agent has printed an error in its place, which means that it has ended or is out of step.
fn response_in(transcript: &str) -> Option<&str> {
    let end = transcript.rfind("</Response>").map(|at| at + "</Response>".len());
    let start = transcript.find("<Response")?;
    // A request that the agent cannot read gets an element without content.
    transcript.get(start..end.or(transcript.rfind("/>").map(|at| at + "/>".len()))?)
}

impl Device for Agent {
    fn text(&mut self, command: &str) -> Result<String> {
        if command.contains(char::is_control) {
            return Err(Error::invocation("a command must be one line, without control characters"));
        }
        requests::exec(self, command)
    }

    fn json(&mut self, _command: &str) -> Result<Value> {
        Err(Error::unavailable("the iosxr driver gives a command's output only as text"))
    }

    fn rpc(&mut self, operations: &str) -> Result<String> {
        let request = format!("{ENVELOPE}{operations}</Request>\n");
        let reply = self.terminal.line(&request).raw().until(END).timeout(self.timeout).send()?;
        let (transcript, was_untried) = (reply.transcript(), std::mem::take(&mut self.is_untried));
        if let Some(response) = response_in(&transcript) {
            return Ok(response.to_owned());
        }
        let went_to_cli = !self.is_running() && transcript.contains("% Invalid input detected");
        let had_trial = Trial::read().is_some();
        self.end_session();
        // The agent never saw that request, and the job has left nothing in its session.
        if was_untried && went_to_cli && !had_trial {
            self.ready()?;
            self.is_untried = false;
            return self.rpc(operations);
        }
        // An echo of the request may hold secrets.
        let said = transcript.lines().find(|line| line.starts_with("ERROR: 0x")).unwrap_or("it has ended");
        Err(Error::disconnected(format!("the XML agent gave no response: {said}")))
    }
}

impl Router for Agent {
    fn ready(&mut self) -> Result<()> {
        self.terminal = log_in()?;
        self.is_untried = self.is_running();
        if !self.is_running() {
            self.start()?;
        }
        self.lock_if_always()
    }

    fn alive(&self) -> bool {
        self.terminal.alive()
    }

    fn timeout(&mut self) -> &mut Duration {
        &mut self.timeout
    }

    fn end_session(&mut self) {
        self.terminal.close();
        self.forget_session();
    }

    fn leave(&mut self) {
        if Trial::read().is_none() {
            self.end_session();
        }
    }

    fn running(&mut self) -> Result<String> {
        requests::show_in_config(self, "show running-config")
    }

    fn load(&mut self, loads: &[Load]) -> Result<Vec<String>> {
        if self.is_locked {
            self.perform("Clear")?;
        } else {
            self.restart()?;
            self.lock()?;
        }
        let mut remarks = Vec::new();
        for load in loads {
            let said = slowly(self, |agent| requests::configure(agent, &load.text))?;
            if said.lines().any(requests::is_complaint) {
                return Err(Error::execution(format!("the device rejected the config:\n{}", said.trim())));
            }
            remarks.extend(said.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned));
        }
        Ok(remarks)
    }

    fn diff(&mut self, replaces: bool) -> Result<String> {
        if replaces {
            return Ok(marked_diff(&requests::show_in_config(self, "show configuration changes diff")?));
        }
        let merged = requests::show_in_config(self, "show configuration merge")?;
        unified_diff(&bare(&self.running()?), &bare(&merged))
    }

    fn longest_trial(&self) -> Duration {
        Duration::from_secs(300)
    }

    fn commit(&mut self, id: &str, replaces: bool, trial: Option<Duration>) -> Result<bool> {
        // Unless it is told otherwise, the agent commits as many of the lines as it can.
        let mut options = format!(r#"Mode="Atomic" Comment="proxyhost commit {}""#, xml::escape(id)?);
        if replaces {
            options += r#" Replace="true""#;
        }
        if let Some(trial) = trial {
            options += &format!(r#" Confirmed="{}""#, trial.as_secs());
        }
        let response = self.change(&format!("<Commit {options}/>"))?;
        let answer = response.child("Commit");
        if answer
            .and_then(|it| it.attribute("ErrorCode"))
            .is_some_and(|code| NOTHING_TO_COMMIT.contains(&code))
        {
            return Ok(false);
        }
        requests::check(&response).map_err(|refusal| self.explain(refusal))?;
        if answer.is_none() {
            return Err(Error::exception("the response holds no <Commit>").context(UNSURE));
        }
        Ok(true)
    }

    fn confirm(&mut self) -> Result<()> {
        requests::check(&self.change("<Commit/>")?)
    }

    fn release(&mut self) {
        if !self.is_locked {
            return;
        }
        let mut released = self.perform("Clear");
        if !self.always_locks {
            released = released.and_then(|()| self.perform("Unlock"));
            self.is_locked = false;
        }
        if released.is_err() {
            self.end_session();
        }
    }

    /// The agent rolls back only without a lock, and that commit counts as another session's.
    fn roll_back(&mut self) -> Result<()> {
        self.restart()?;
        let response = self.change("<Rollback><Previous>1</Previous></Rollback>")?;
        self.restart()?;
        requests::check(&response).and(self.lock_if_always())
    }
}
