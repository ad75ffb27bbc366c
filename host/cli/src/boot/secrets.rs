//! Fills in the secrets that devices refer to.

use std::collections::HashMap;
use std::io;

use proxyhost_format::inventory::Inventory;

const NO_TERMINAL: &str = "there is no terminal. Run the command in one, or use secret:env:NAME or \
                           secret:file:PATH in place of the prompt, as in --set password=secret:env:NAME";

/// Each prompt is asked once, however many devices share it.
#[derive(Default)]
pub struct Secrets {
    pub answers: HashMap<String, String>,
    /// Whether a prompt that has no answer yet fails, rather than being asked.
    pub silent: bool,
}

impl Secrets {
    /// A device whose secret cannot be had becomes one of the inventory's problems.
    pub fn resolve(&mut self, inventory: &mut Inventory) {
        inventory.resolve_secrets(&mut |label| self.answer(label));
    }

    fn answer(&mut self, label: &str) -> io::Result<String> {
        if let Some(answer) = self.answers.get(label) {
            return Ok(answer.clone());
        }
        if self.silent {
            return Err(io::Error::other("prompts are asked only at the start; stop and start proxyhost"));
        }
        let answer = match rpassword::prompt_password(format!("{label}: ")) {
            // The system refused to open the terminal. Ctrl-D and bytes that are not text have no such code.
            Err(error) if error.raw_os_error().is_some() => return Err(io::Error::other(NO_TERMINAL)),
            answer => answer?,
        };
        self.answers.insert(label.to_owned(), answer.clone());
        Ok(answer)
    }
}
