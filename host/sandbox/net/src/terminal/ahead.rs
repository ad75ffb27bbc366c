//! Types several lines before the first is answered, so that they share a round trip.
//!
//! The driver says which lines can do no harm behind a rejected one. How many of them a terminal can take is
//! decided here. They are typed in one go at an idle prompt, and nothing follows until all are answered, so the
//! device is never more than one batch behind.

use std::time::Duration;

use proxyhost_types::{Error, Result};
use tokio::time::{Instant, timeout};

use super::batch::{Batch, Reading, echo_length};
use super::line::Line;
use super::request::Request;
use super::watch::{Waiting, Watch};
use super::{DOUBT, Style};

const MOST_LINES: usize = 64;
/// A full terminal holds up its SSH server. This much also fits the 4 KiB that Linux keeps of unread lines.
const MOST_BYTES: usize = 2000;
/// Telnet often leads to a serial console, which drops what its input queue cannot hold. Old ones have 1 KiB.
const MOST_BYTES_BY_TELNET: usize = 1000;
/// The answers to a batch are read anew as they grow, which this keeps cheap.
const MOST_OUTPUT: usize = 64 << 10;
/// Ctrl-U, and the return key.
pub(super) const ERASE_LINE: &[u8] = b"\x15\n";

/// What a terminal has shown about its fitness for typing ahead.
#[derive(Default)]
pub(super) struct Lookahead {
    /// The longest line, with its prompt, that came back whole. A longer one may scroll, and then its echo could
    /// not show that nothing was lost.
    widest_echo: usize,
    /// Whether the last answer had log messages, which may cut into an echo.
    is_noisy: bool,
}

impl Lookahead {
    /// Takes note of the answer to a line that was typed alone, at `prompt`.
    pub fn learn(&mut self, request: &Request, prompt: &str, shown: &[u8], watch: &Watch, waiting: &Waiting) {
        self.is_noisy = waiting.messages > 0;
        if !request.ahead.is_empty()
            && let Some(line) = request.keys.strip_suffix(b"\n")
            && echo_length(shown, line, watch).is_some()
        {
            self.widest_echo = self.widest_echo.max(prompt.len() + line.len());
        }
    }

    /// The lines of a request that can be typed together. Nothing if its first line has to go alone.
    pub fn batch<'a>(
        &self,
        request: &'a Request,
        style: &'a Style,
        prompt: &'a str,
        is_telnet: bool,
    ) -> Option<Batch<'a>> {
        if request.ahead.is_empty() || request.until.is_some() || request.quiet.is_some() || self.is_noisy {
            return None;
        }
        let first = request.keys.strip_suffix(b"\n")?;
        let mut batch = Batch::new(prompt, &style.prompt)?;
        let mut room = if is_telnet { MOST_BYTES_BY_TELNET } else { MOST_BYTES };
        for line in [first].into_iter().chain(request.ahead.iter().map(Vec::as_slice)).take(MOST_LINES) {
            // Telnet ends a line with two bytes.
            let size = line.len() + 2;
            if size > room || prompt.len() + line.len() > self.widest_echo || !batch.can_hold(line) {
                break;
            }
            room -= size;
            batch.push(line);
        }
        (batch.len() > 1).then_some(batch)
    }

    /// Types a batch and reads its answers. Each line has the request's time limit. If that runs out at a
    /// prompt or within a line, some answers are missing. If it runs out anywhere else, there is no reading.
    pub async fn send(
        &mut self,
        line: &mut Line,
        batch: &Batch<'_>,
        request: &Request,
        style: &Style,
    ) -> Result<Option<Reading>> {
        let mut watch = Watch::new(style.unsolicited.as_ref(), &line.screen);
        let Ok(typed) = timeout(request.timeout, line.write(&batch.keys())).await else { return Ok(None) };
        typed?;
        let (mut deadline, mut prompts) = (Instant::now() + request.timeout, 0);
        let mut answered_at = None;
        loop {
            let shown = line.screen.all();
            if shown.len() > MOST_OUTPUT {
                let problem = format!("the answers to {} lines are over {MOST_OUTPUT} bytes", batch.len());
                return Err(Error::execution(problem).context(&line.address));
            }
            let waiting = watch.look(&line.screen);
            self.is_noisy = waiting.messages > 0;
            let is_late = Instant::now() >= deadline;
            if is_late || answered_at.is_some() || waiting.covered || batch.may_end(shown) {
                let reading = batch.read(shown, &watch);
                if reading.answers.len() == batch.len() {
                    // The last prompt may only have been printed again after a message.
                    let is_sure = batch.may_end(shown) && !self.is_noisy;
                    let doubt = if is_sure { Duration::ZERO } else { DOUBT };
                    let waited = answered_at.get_or_insert_with(Instant::now).elapsed();
                    if waited > DOUBT || !line.listen(doubt.saturating_sub(waited)).await? {
                        return Ok(Some(reading));
                    }
                    continue;
                }
                if reading.prompts > prompts {
                    (deadline, prompts) = (Instant::now() + request.timeout, reading.prompts);
                } else if is_late && batch.ends_in_echo(shown) {
                    return Ok(erase_line(line, batch, request.timeout).await?.then_some(reading));
                } else if is_late {
                    return Ok(batch.may_end(shown).then_some(reading));
                }
            }
            line.listen(deadline.saturating_duration_since(Instant::now())).await?;
        }
    }
}

/// Gets back to a prompt from a line whose end was lost, so that the candidate can be discarded. False if none comes.
async fn erase_line(line: &mut Line, batch: &Batch<'_>, patience: Duration) -> Result<bool> {
    let deadline = Instant::now() + patience;
    line.screen.wipe();
    line.write(ERASE_LINE).await?;
    while !(line.screen.all().contains(&b'\n') && batch.may_end(line.screen.all())) {
        if !line.listen(deadline.saturating_duration_since(Instant::now())).await?
            || Instant::now() > deadline
        {
            return Ok(false);
        }
    }
    Ok(true)
}
