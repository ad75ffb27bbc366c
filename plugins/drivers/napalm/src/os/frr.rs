//! FRRouting. vtysh has no candidate, checkpoint or timer, so every undo is typed.

use std::collections::HashSet;

use netconfig::{Refusal, Running, Tree};
use proxyhost_sdk::prelude::*;

use super::console::Console;
use super::{Change, Committed, Os, Staged, typed};

/// The key in `__context__` of the time until which bgpd may still point at a route map that was deleted.
const STALE_UNTIL: &str = "stale_route_maps_until";
const USUAL_DELAY_SECONDS: u64 = 5;

pub struct Frr<'a> {
    console: Console<'a>,
    /// The route maps that something refers to.
    maps_in_use: HashSet<String>,
    /// How long bgpd takes to notice a change to a route map.
    delay: Duration,
}

impl<'a> Frr<'a> {
    pub fn new(console: Console<'a>) -> Self {
        Self { console, maps_in_use: HashSet::new(), delay: Duration::ZERO }
    }

    /// bgpd 8 can crash if a user of a deleted route map is changed before it has noticed the deletion.
    fn outwait_stale_maps(&self) -> Result<()> {
        let until = salt::context(STALE_UNTIL).and_then(|until| Duration::from_value(until).ok());
        match until.and_then(|until| until.checked_sub(time::monotonic())) {
            Some(left) => time::sleep(left),
            None => Ok(()),
        }
    }
}

impl Running for Frr<'_> {
    fn read(&mut self) -> Result<Tree> {
        let config = self.console.read()?;
        let lines = config.lines();
        let delay =
            lines.iter().find_map(|line| line.strip_prefix("bgp route-map delay-timer ")?.parse().ok());
        self.delay = Duration::from_secs(delay.unwrap_or(USUAL_DELAY_SECONDS));
        let used =
            lines.iter().filter_map(|line| line.split_once("-map ")).filter(|(start, _)| start.contains(' '));
        self.maps_in_use = used.filter_map(|(_, rest)| rest.split(' ').next()).map(str::to_owned).collect();
        Ok(config)
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        if sections.iter().chain(lines).any(|line| line.starts_with("router bgp")) {
            self.outwait_stale_maps()?;
        }
        let written = self.console.write(sections, lines);
        let mut deleted =
            lines.iter().filter_map(|line| line.strip_prefix("no route-map ")?.split(' ').next());
        if !self.delay.is_zero() && deleted.any(|name| self.maps_in_use.contains(name)) {
            salt::set_context(STALE_UNTIL, (time::monotonic() + self.delay).as_secs_f64() + 1.0)?;
        }
        written
    }
}

impl Os for Frr<'_> {
    fn is_atomic(&self) -> bool {
        false
    }

    fn reconnect(&mut self) -> Result<()> {
        self.console.reconnect()
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        typed::stage(change)
    }

    fn commit(
        &mut self,
        change: &mut Change,
        _staged: &Staged,
        _timer: Option<Duration>,
    ) -> Result<Committed> {
        typed::commit(self, change)
    }

    fn save(&mut self) -> Result<()> {
        self.console.cli.save().map(drop)
    }

    fn remarks(&mut self) -> Vec<String> {
        self.console.remarks()
    }
}
