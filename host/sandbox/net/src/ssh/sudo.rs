//! Running a command through sudo, so that the password goes to sudo's prompt and nowhere else.
//!
//! sudo and the command share one stdin, and sudo may or may not ask. So both announce themselves on stderr,
//! with markers that are new for each command. The password follows only the prompt's marker, and the
//! command's input follows only the command's, after which stderr is no longer examined.

use proxyhost_types::{Error, Result};

use super::quote::quote;
use crate::endpoint::printable;

pub(super) struct Elevation<'a> {
    nonce: String,
    password: Option<&'a str>,
    asked: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Wait,
    Answer(String),
    /// sudo asked again.
    Refused,
    Started,
}

impl<'a> Elevation<'a> {
    pub fn new(password: Option<&'a str>) -> Result<Self> {
        if password.is_some_and(|password| password.contains(['\n', '\r', '\0'])) {
            // What follows the break would reach the command.
            return Err(Error::invocation("the password for sudo has a line break in it"));
        }
        Ok(Self { nonce: format!("{:016x}", rand::random::<u64>()), password, asked: false })
    }

    /// Neither marker appears as such in the command line, which sudo and shells sometimes quote on stderr.
    pub fn wrap(&self, command: &str, user: &str) -> String {
        let nonce = &self.nonce;
        let asking = if self.password.is_some() { format!("-S -p {nonce}%%ask") } else { "-n".into() };
        // The login user cannot signal another user's processes, so this shell passes on what sudo relays.
        let script = format!(
            "printf %s: {nonce} run >&2; exec 3<&0; trap \"trap : TERM; kill 0; sleep 1; kill -KILL 0\" TERM; \
             /bin/sh -c \"$1\" <&3 3<&- & wait $! 2>/dev/null"
        );
        format!("sudo -H {asking} -u {} -- /bin/sh -c {} sh {}", quote(user), quote(&script), quote(command))
    }

    /// Looks at the stderr so far, and takes out what belongs to sudo.
    pub fn step(&mut self, stderr: &mut Vec<u8>) -> Step {
        let mut passed = |marker: String| {
            let at = stderr.windows(marker.len()).position(|window| window == marker.as_bytes());
            at.map(|at| stderr.drain(..at + marker.len())).is_some()
        };
        if passed(format!("{}:run:", self.nonce)) {
            return Step::Started;
        }
        let Some(password) = self.password else { return Step::Wait };
        if !passed(format!("{}%ask", self.nonce)) {
            return Step::Wait;
        }
        if self.asked {
            return Step::Refused;
        }
        self.asked = true;
        Step::Answer(format!("{password}\n"))
    }

    /// The error for a sudo that ended without starting the command. It is not `auth`: the login stands.
    pub fn failure(&self, stderr: &[u8]) -> Error {
        let said = String::from_utf8_lossy(stderr);
        let (said, hint) = match self.password {
            Some(password) => (said.replace(password, "***"), ""),
            None if said.contains("password") => (said.into_owned(), "; set sudo_password"),
            None => (said.into_owned(), ""),
        };
        Error::execution(format!("sudo did not run the command: {}{hint}", printable(&said)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_password_answers_one_prompt_and_not_an_echo_of_the_command_line() {
        let mut sudo = Elevation::new(Some("pw")).unwrap();
        let mut stderr = sudo.wrap("id", "root").into_bytes();
        assert_eq!(sudo.step(&mut stderr), Step::Wait);
        stderr.extend(sudo.nonce.bytes());
        assert_eq!(sudo.step(&mut stderr), Step::Wait);
        stderr.extend(b"%ask");
        assert_eq!(sudo.step(&mut stderr), Step::Answer("pw\n".into()));
        assert_eq!(sudo.step(&mut stderr), Step::Wait);
        stderr.extend(format!("Sorry, try again.\n{}%ask", sudo.nonce).bytes());
        assert_eq!(sudo.step(&mut stderr), Step::Refused);
    }

    #[test]
    fn a_command_that_imitates_the_prompt_gets_nothing() {
        let mut sudo = Elevation::new(Some("pw")).unwrap();
        let mut stderr = format!("{0}:run:{0}%ask", sudo.nonce).into_bytes();
        assert_eq!(sudo.step(&mut stderr), Step::Started);
    }
}
