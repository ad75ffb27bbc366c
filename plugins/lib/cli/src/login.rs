//! Tells the host how to log in to a platform.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::terminal::Terminal;

use crate::settings::of_host::USERNAME;
use crate::{Platform, Steps};

/// In `setup` and `logout`, it stands for the name of the account.
const PLACEHOLDER: &str = "{username}";
/// Set in `__context__` once `enable_by_login` has failed. To try it at each login could lock the account.
const LOGIN_REFUSED: &str = "enable_by_login_refused";

impl Platform {
    pub(crate) fn fill_in_username(&mut self, config: &Map) -> Result<()> {
        let texts = self.setup.0.iter_mut().chain(&mut self.logout.0).filter_map(|step| step.text.as_mut());
        for text in texts.filter(|text| text.contains(PLACEHOLDER)) {
            *text = text.replace(PLACEHOLDER, &USERNAME.read(config)?.unwrap_or_default());
        }
        Ok(())
    }

    /// Steps as the host takes them.
    fn for_host(&self, steps: &Steps) -> Vec<Value> {
        let mut all = Vec::new();
        for step in steps.0.iter().filter(|step| self.allow_auto_change || !step.changes) {
            let at = if step.mode.is_empty() { &step.at } else { self.prompt_of(&step.mode) };
            if at.is_empty() && !step.is_key && step.script.is_empty() {
                all.push(step.text.clone().into());
                continue;
            }
            let mut fields = step.script.clone();
            fields.insert(if step.is_key { "press" } else { "send" }, step.text.clone());
            fields.insert("at", at);
            all.push(fields.into());
        }
        all
    }

    /// Logs in, unless the terminal is still up.
    pub(crate) fn log_in(&self, privileged: bool, is_second: bool) -> Result<Terminal> {
        let mut options = self.login_options(privileged, is_second);
        if self.enable_by_login.is_empty() || salt::context(LOGIN_REFUSED).is_some() {
            return terminal::open(&options);
        }
        options.insert("enable_by_login", &self.enable_by_login);
        match terminal::open(&options) {
            // The account itself was let in, since a refusal of that has another code.
            Err(error) if error.code == Code::Execution => {
                log::warning(format!("'{}' gave no privilege, and is not tried again", self.enable_by_login));
                salt::set_context(LOGIN_REFUSED, true)?;
                terminal::open(&self.login_options(privileged, is_second))
            }
            outcome => outcome,
        }
    }

    fn login_options(&self, privileged: bool, is_second: bool) -> Map {
        let mut options = map! {
            "prompt" => self.any_prompt(),
            "enable_at_login" => self.enable_at_login,
            "enable_prompt" => &self.enable_prompt,
        };
        // Every job opens the terminal, so only what is set goes to the host.
        let mut set = |name: &str, value: Value| {
            if value.is_truthy() {
                options.insert(name, value);
            }
        };
        macro_rules! pass_on {
            ($($field:ident)*) => { $(set(stringify!($field), self.$field.clone().into());)* };
        }
        pass_on! {
            pager login_errors second_login skip_login user_suffix ssh_user ssh_consent enter telnet_enter
            login_enter encoding echo_end prompt_ends_line repaints retypes width enable_first enable_again
        }
        let detours = self.modes.detours();
        for (name, steps) in [
            ("login", &self.login),
            ("detours", &detours),
            ("enable", &self.enable),
            ("setup", &self.setup),
            ("logout", &self.logout),
        ] {
            set(name, self.for_host(steps).into());
        }
        set("unsolicited", self.log_message.clone().into());
        set("context", self.mode_in_context.then(|| self.context.clone()).into());
        set("greeting", (!self.detect.is_empty()).into());
        set("privileged", privileged.into());
        set("second", is_second.into());
        if !self.echo {
            options.insert("echo", false);
        }
        options
    }

    fn any_prompt(&self) -> String {
        match self.modes.prompts() {
            others if others.is_empty() => self.prompt.clone(),
            others => format!("(?:{})|{others}", self.prompt),
        }
    }
}
