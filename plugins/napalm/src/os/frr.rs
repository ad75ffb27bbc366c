//! FRRouting. vtysh has no candidate, checkpoint or timer, so every undo is typed.

use netconfig::{Refusal, Running, Tree};
use proxyhost_sdk::prelude::*;

use super::console::Console;
use super::{Change, Committed, Os, Staged, typed};

pub struct Frr<'a>(pub Console<'a>);

impl Running for Frr<'_> {
    fn read(&mut self) -> Result<Tree> {
        self.0.read()
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        self.0.write(sections, lines)
    }
}

impl Os for Frr<'_> {
    fn is_atomic(&self) -> bool {
        false
    }

    fn reconnect(&mut self) -> Result<()> {
        self.0.reconnect()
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
        self.0.cli.save().map(drop)
    }

    fn remarks(&mut self) -> Vec<String> {
        self.0.remarks()
    }
}
