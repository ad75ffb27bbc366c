//! The end of a call that opened its own devices: it waits for the changes that were cut short to be undone.

use std::process::ExitCode;
use std::time::Duration;

use proxyhost_core::{Fleet, Undos};

use super::Signals;
use super::report::some;
use super::terminal::Terminal;

/// Gives an exit code if a signal ended the wait.
pub async fn shut_down(
    fleet: &Fleet,
    terminal: &mut Terminal,
    signals: &mut Signals,
    was_interrupted: bool,
) -> Option<ExitCode> {
    let mut narrator = Narrator { terminal, was_interrupted, has_announced: false, told: 0 };
    let mut undos = fleet.undos();
    let mut shutdown = std::pin::pin!(fleet.shutdown(Duration::ZERO));
    let code = loop {
        narrator.follow(&undos.borrow_and_update());
        tokio::select! {
            () = &mut shutdown => break None,
            code = signals.next() => break Some(code),
            _ = undos.changed() => {}
        }
    };
    narrator.conclude(&undos.borrow());
    code
}

struct Narrator<'a> {
    terminal: &'a mut Terminal,
    was_interrupted: bool,
    has_announced: bool,
    /// How many comments it has printed.
    told: usize,
}

impl Narrator<'_> {
    fn follow(&mut self, undos: &Undos) {
        if !self.has_announced && !undos.is_idle() {
            self.has_announced = true;
            let (ids, again) = (some(&undos.pending()), if self.was_interrupted { " again" } else { "" });
            self.terminal.note(format!(
                "Now undoing the change on {ids}; press Ctrl-C{again} to leave it for the next push."
            ));
        }
        self.print_comments(undos);
    }

    fn print_comments(&mut self, undos: &Undos) {
        for (id, comment) in undos.comments().iter().skip(self.told) {
            for line in comment.lines() {
                self.terminal.note(format!("{id}: {line}"));
            }
            self.told += 1;
        }
    }

    fn conclude(&mut self, undos: &Undos) {
        self.print_comments(undos);
        if !undos.is_idle() {
            self.terminal.note(format!(
                "The change on {} may be half made. Its undo stays saved, for a running host or the next push.",
                some(&undos.pending())
            ));
        }
    }
}
