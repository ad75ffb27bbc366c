//! How a command ended, in the shape of `cmd.run_all`.

use proxyhost_types::{Error, Map, Result, Value, map};

use crate::Options;

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn in_background(pid: u32) -> Self {
        Self { pid, ..Self::default() }
    }

    pub fn exited(pid: u32, code: i32, stdout: &[u8], stderr: &[u8], options: &Options) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| {
            let mut text = options.output_encoding.decode(bytes);
            if options.rstrip {
                text.truncate(text.trim_end().len());
            }
            text
        });
        let holds = |text: &str, wanted: &[String]| wanted.iter().any(|part| text.contains(part));
        let succeeded = options.success_retcodes.contains(&code)
            || holds(&stdout, &options.success_stdout)
            || holds(&stderr, &options.success_stderr);
        Self { pid, retcode: Some(if succeeded { 0 } else { code }), stdout, stderr }.visible(options)
    }

    /// `shown` names the command.
    pub fn timed_out(pid: u32, shown: &str, options: &Options) -> Self {
        let seconds = options.timeout.as_ref().map_or("", |timeout| &timeout.written);
        let stdout = format!("{shown} : Timed out after {seconds} seconds");
        let retcode = if options.ignore_timeout { 0 } else { 1 };
        Self { pid, retcode: Some(retcode), stdout, stderr: String::new() }.visible(options)
    }

    fn visible(self, options: &Options) -> Self {
        if options.hide_output {
            Self { pid: self.pid, retcode: self.retcode, ..Self::default() }
        } else {
            self
        }
    }

    /// The return code of the job that ran the command.
    pub fn job_retcode(&self, options: &Options) -> i32 {
        if options.ignore_retcode { 0 } else { self.retcode.unwrap_or(0) }
    }

    /// What `cmd.run` returns.
    pub fn into_text(self, options: &Options) -> Result<String> {
        if options.raise_err && self.job_retcode(options) != 0 {
            return Err(Error::execution(self.stdout));
        }
        Ok(self.stdout)
    }

    pub fn into_map(self) -> Map {
        map! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => self.stdout, "stderr" => self.stderr }
    }
}

impl From<Outcome> for Value {
    fn from(outcome: Outcome) -> Self {
        outcome.into_map().into()
    }
}

/// What `cmd.script` returns if its source does not exist.
pub fn missing_script() -> Map {
    map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignore_timeout_forgives_a_timeout_and_not_a_command_that_speaks_of_one() -> Result<()> {
        let kwargs = map! { "timeout" => 0.5, "ignore_timeout" => true };
        let options = Options::read(None, None, None, &kwargs, true)?;
        let late = Outcome::timed_out(7, "sleep 9", &options);
        assert_eq!((late.retcode, late.stdout.as_str()), (Some(0), "sleep 9 : Timed out after 0.5 seconds"));
        assert_eq!(Outcome::exited(7, 1, b"Timed out after 3 tries", b"", &options).retcode, Some(1));
        Ok(())
    }

    #[test]
    fn output_that_is_hidden_still_decides_success() -> Result<()> {
        let kwargs = map! { "hide_output" => true, "success_stdout" => "é", "output_encoding" => "latin-1" };
        let options = Options::read(None, None, None, &kwargs, true)?;
        let outcome = Outcome::exited(7, 3, b"caf\xe9\n", b"noise", &options);
        assert_eq!(outcome, Outcome { pid: 7, retcode: Some(0), ..Outcome::default() });
        Ok(())
    }
}
