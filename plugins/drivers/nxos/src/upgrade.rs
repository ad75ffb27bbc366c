//! Salt's `nxos_upgrade`, whose functions and state also go by `nxos`. The images must be in `bootflash:`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;
use vendor_api::job::refuse_dry_run;

use crate::Nxos;
use crate::link::Answer;
use crate::users::word;

const TIMEOUT_SECONDS: u32 = 900;
/// How often, and for how long each time, an upgrade waits for another install to end.
const MAX_WAITS: usize = 59;
const WAIT: Duration = Duration::from_secs(30);
const BUSY: &str = "install.*may be in progress";
/// The switch's last words before it goes down.
const FAREWELL: &str = "Finishing the upgrade, switch will reboot in|Switching over onto standby";
const UNSURE: &str = "The install got no clear answer, and is not sent again. It may be going on";

#[module(name = "nxos")]
pub mod module {
    use super::*;

    /// What an upgrade to these images would do to each module. With `issu`, it asks for one without disruption.
    #[alias("nxos_upgrade.check_upgrade_impact")]
    pub fn check_upgrade_impact(
        nxos: &mut Nxos,
        system_image: &str,
        kickstart_image: Option<String>,
        #[default(true)] issu: bool,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let images = Images::new(system_image, kickstart_image, issu)?;
        nxos.reading(patient(kwargs), |nxos| images.impact(nxos))?.into_return()
    }

    /// Upgrade to these images, unless they are running. With `issu`, refuse an upgrade that would be disruptive.
    ///
    /// It has no dry run; use `nxos.check_upgrade_impact`.
    #[pushes]
    #[alias("nxos_upgrade.upgrade")]
    pub fn upgrade(
        nxos: &mut Nxos,
        system_image: &str,
        kickstart_image: Option<String>,
        #[default(true)] issu: bool,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let (images, mut kwargs) = (Images::new(system_image, kickstart_image, issu)?, patient(kwargs));
        refuse_dry_run("nxos.upgrade", &mut kwargs)?;
        nxos.reading(kwargs, |nxos| images.upgrade(nxos))?.into_return()
    }

    /// Have the switch run these images. A dry run asks it only for the impact.
    #[pushes]
    #[kind("state")]
    #[alias("nxos_upgrade.image_running")]
    pub fn image_running(
        nxos: &mut Nxos,
        _name: Value,
        system_image: &str,
        kickstart_image: Option<String>,
        #[default(true)] issu: bool,
        kwargs: Kwargs,
    ) -> Outcome {
        let images = Images::new(system_image, kickstart_image, issu);
        let outcome = images.and_then(|images| nxos.reading(patient(kwargs), |nxos| images.ensure(nxos)));
        outcome.unwrap_or_else(|error| Outcome::failed(error.message))
    }
}

fn patient(kwargs: Kwargs) -> Map {
    let mut all = map! { "timeout" => TIMEOUT_SECONDS };
    all.extend(kwargs.clean());
    all
}

struct Images {
    /// As `install all` takes them.
    names: String,
    has_kickstart: bool,
    issu: bool,
}

/// What the switch has said about an install or its impact.
#[derive(Default)]
struct Report {
    text: Option<String>,
    error: Option<String>,
    modules: Map,
    has_succeeded: bool,
    is_required: bool,
    is_non_disruptive: bool,
    is_in_progress: bool,
    is_busy: bool,
    is_invalid: bool,
    has_broken: bool,
}

impl Images {
    fn new(system: &str, kickstart: Option<String>, issu: bool) -> Result<Self> {
        let system = word(system)?;
        let names = match &kickstart {
            Some(kickstart) => format!("kickstart bootflash:{} system bootflash:{system}", word(kickstart)?),
            None if issu => format!("nxos bootflash:{system} non-disruptive"),
            None => format!("nxos bootflash:{system}"),
        };
        Ok(Self { names, has_kickstart: kickstart.is_some(), issu })
    }

    fn impact(&self, nxos: &mut Nxos) -> Result<Report> {
        Report::read(nxos.link.unattended(&format!("show install all impact {}", self.names), FAREWELL)?)
    }

    /// The impact, and whether the install should follow it.
    fn plan(&self, nxos: &mut Nxos) -> Result<(Report, bool)> {
        let mut impact = when_free(|| self.impact(nxos))?;
        // Some releases cannot show the impact. With a kickstart image, nothing else would rule out a disruption.
        if impact.is_invalid && !(self.issu && self.has_kickstart) {
            return Ok((Report::default(), true));
        }
        let is_refused =
            impact.modules.is_empty() || (self.issu && impact.is_required && !impact.is_non_disruptive);
        if impact.error.is_none() && is_refused {
            impact.error = impact.text.clone();
        }
        let proceeds = impact.error.is_none() && impact.is_required;
        impact.has_succeeded = impact.error.is_none() && !impact.is_required;
        Ok((impact, proceeds))
    }

    fn upgrade(&self, nxos: &mut Nxos) -> Result<Report> {
        let (impact, proceeds) = self.plan(nxos)?;
        if proceeds { self.install(nxos, impact) } else { Ok(impact) }
    }

    fn install(&self, nxos: &mut Nxos, impact: Report) -> Result<Report> {
        let force = if self.has_kickstart && !self.issu { "force " } else { "" };
        let command = format!("install all {force}{}", self.names);
        let mut report = when_free(|| {
            Report::read(nxos.link.unattended(&command, FAREWELL).map_err(|error| error.context(UNSURE))?)
        })?;
        if report.has_broken {
            return Ok(Report { is_in_progress: true, ..impact });
        }
        if report.error.is_none() && !report.has_succeeded && !report.is_in_progress {
            report.error = report.text.clone();
        }
        Ok(report)
    }

    fn ensure(&self, nxos: &mut Nxos) -> Result<Outcome> {
        let (impact, proceeds) = self.plan(nxos)?;
        if proceeds && state::is_dry_run() {
            return Ok(Outcome::pending("NX-OS Device Will Be Upgraded").with_changes(impact.modules));
        }
        let report = if proceeds { self.install(nxos, impact)? } else { impact };
        if let Some(error) = report.error {
            return Ok(Outcome::failed(format!("Upgrade Failed: {error}.")));
        }
        if report.is_in_progress {
            let comment = "NX-OS Device Now Being Upgraded - See Change Details Below";
            return Ok(Outcome::ok(comment).with_changes(report.modules));
        }
        let about = nxos.about()?;
        let version =
            ["software:NXOS", "software:kickstart"].into_iter().find_map(|path| about.lookup(path, ":"));
        let outcome =
            Outcome::ok(format!("NX-OS Device Running Image: {}", version.unwrap_or(&"unknown".into())));
        Ok(if proceeds { outcome.with_changes(report.modules) } else { outcome })
    }
}

/// Asks again for as long as the switch refuses because of another install.
fn when_free(mut ask: impl FnMut() -> Result<Report>) -> Result<Report> {
    for _ in 0..MAX_WAITS {
        let report = ask()?;
        if !report.is_busy {
            return Ok(report);
        }
        time::sleep(WAIT)?;
    }
    ask()
}

impl Report {
    fn read(answer: Answer) -> Result<Self> {
        match answer {
            Answer::Broke(said) => Ok(Self { error: Some(said), has_broken: true, ..Self::default() }),
            Answer::Rejected(said) => Self::of_refusal(said),
            Answer::Said(said) if text::is_match(&format!("{BUSY}|Pre-upgrade check failed"), &said)? => {
                Self::of_refusal(said)
            }
            Answer::Said(said) => Self::of_output(said),
        }
    }

    fn of_refusal(said: String) -> Result<Self> {
        let (is_busy, is_invalid) = (text::is_match(BUSY, &said)?, said.contains("Invalid command"));
        Ok(Self { error: Some(said), is_busy, is_invalid, ..Self::default() })
    }

    fn of_output(said: String) -> Result<Self> {
        let mut report = Self::default();
        for row in text::find_all(r"(?m)^ *(\d+) +(\S+) +(\S+) +(\S+) +(yes|no)\b", &said)? {
            let mut module = map! { "running_version" => &row[3], "new_version" => &row[4] };
            if &row[5] == "yes" {
                module.insert("upgrade_required", true);
                report.is_required = true;
            }
            report.modules.insert(format!("module {}:image {}", &row[1], &row[2]), module);
        }
        // One module that has to be reset disrupts traffic, whatever the others do.
        report.is_non_disruptive =
            said.contains("non-disruptive") && !text::is_match(r"(?m)^ *\d+ +\S+ +disruptive", &said)?;
        report.has_succeeded = said.contains("Install has been successful");
        // The switch announces its reload before it installs, and so before it may fail.
        if said.contains("Install has failed") {
            return Ok(Self { error: Some(said.clone()), text: Some(said), ..report });
        }
        report.is_in_progress =
            text::is_match(&format!("{FAREWELL}|Switch will be reloaded for disruptive upgrade"), &said)?;
        Ok(Self { text: Some(said), ..report })
    }

    /// Salt's return. An error fails the job too.
    fn into_return(self) -> Result<Map> {
        if self.error.is_some() {
            salt::set_retcode(1)?;
        }
        Ok(map! {
            "upgrade_data" => self.text,
            "succeeded" => self.has_succeeded,
            "upgrade_required" => self.is_required,
            "upgrade_non_disruptive" => self.is_non_disruptive,
            "upgrade_in_progress" => self.is_in_progress,
            "installing" => self.is_busy,
            "module_data" => self.modules,
            "error_data" => self.error,
            "backend_processing_error" => self.has_broken,
            "invalid_command" => self.is_invalid,
        })
    }
}
