//! A command line that is logged in: one command goes in, and its answer comes out.

use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_types::{Error, Map, Result, map};
use tokio::time::{Instant, timeout_at};

use super::ahead::{ERASE_LINE, Lookahead};
use super::batch::Reading;
use super::by_hand::Cursor;
use super::echo::{Block, Command, Echo};
use super::line::Line;
use super::request::Request;
use super::screen::short_text;
use super::watch::{REACH, Waiting, Watch};
use super::{DOUBT, Style, TICK, last_words, matches};
use crate::endpoint::printable;

/// How far before the newest output a match of `until` may start, which keeps the search linear.
pub(super) const LOOK_BACK: usize = 4096;
/// More messages than this between two pagers are a page of the log.
const FEW_MESSAGES: usize = 5;
/// A longer answer comes in pieces, any of which may end just after text that looks like the prompt.
const SHORT_ANSWER: usize = 4096;
/// The longest that a prompt is doubted because its answer has stopped within a line before.
const MOST_FOR_STALLS: Duration = Duration::from_millis(100);

pub(super) struct Console {
    pub line: Line,
    /// The last one seen.
    pub prompt: String,
    /// The line above it, with its line feed, if that tells the mode.
    pub context: String,
    /// What the device showed at the login. It goes before the first echo.
    pub greeting: String,
    /// The prompt or question on which the last answer ended.
    pub asked: String,
    /// False while the device is asking a question, or may have more to say.
    pub at_prompt: bool,
    pub cursor: Cursor,
    /// Whether the device echoes commands, once it has shown that.
    echoes: Option<bool>,
    lookahead: Lookahead,
}

/// A request that is being answered.
struct Exchange<'a> {
    request: &'a Request,
    style: &'a Style,
    command: Command,
    block: Option<Block>,
    watch: Watch,
    deadline: Instant,
    has_paged: bool,
    /// The longest stop within a line of the output. The next such stop may follow text that looks like the prompt.
    stall: Option<Duration>,
}

impl Exchange<'_> {
    /// The silence that this device is unlikely to keep within a line of this answer.
    fn time_for_stall(&self) -> Duration {
        (2 * self.stall.unwrap_or_default()).clamp(TICK, MOST_FOR_STALLS)
    }
}

/// What the device seems to wait for, with the pause after which that is believed.
enum Cue {
    None,
    NextPage(Duration),
    Input(Duration),
}

/// The part of a prompt that stays as the mode changes. IOS shortens a long name to make room for the mode.
pub(super) fn stem(prompt: &str) -> &str {
    let prompt = prompt.trim_start();
    let name = &prompt[..prompt.find(['(', '>', '#', '$', '%', ':', ' ']).unwrap_or(prompt.len())];
    &name[..name.floor_char_boundary(16)]
}

/// The device's name in a prompt, where the pattern has a group for it.
fn name_in<'a>(pattern: &Regex, prompt: &'a str) -> Option<&'a str> {
    pattern.capture_names().find(|name| *name == Some("name"))?;
    Some(pattern.captures(prompt).ok()??.name("name")?.as_str())
}

/// The last of these lines, if it belongs to the prompt that follows them.
pub(super) fn context_in(lines: &[u8], style: &Style) -> String {
    let Some(pattern) = &style.context else { return String::new() };
    let last = short_text(lines.rsplit(|it| *it == b'\n').nth(1).unwrap_or_default());
    if matches(pattern, &last) { last + "\n" } else { String::new() }
}

impl Console {
    pub fn new(line: Line, prompt: String, style: &Style) -> Self {
        Self {
            context: context_in(line.screen.lines(), style),
            greeting: String::new(),
            line,
            asked: prompt.clone(),
            at_prompt: !prompt.is_empty(),
            prompt,
            cursor: Cursor::default(),
            echoes: style.is_mute.then_some(false),
            lookahead: Lookahead::default(),
        }
    }

    pub fn whole_prompt(&self) -> String {
        format!("{}{}", self.context, self.prompt)
    }

    /// The line on which the device waits, unless that is a prompt.
    pub fn question(&self) -> Option<&str> {
        (!self.at_prompt).then_some(&self.asked)
    }

    /// Gives `{echo, output, prompt, undisturbed}`. After an error, the device may be anywhere in its answer.
    pub async fn send(&mut self, request: &Request, style: &Style) -> Result<Map> {
        let unsolicited = style.unsolicited.as_ref();
        self.line.drain(self.pause_before_typing(), unsolicited).await?;
        self.cursor = Cursor::default();
        if self.echo_is_due()
            && let Some(batch) = self.lookahead.batch(request, style, &self.prompt, self.line.is_telnet())
        {
            let Some(reading) = self.lookahead.send(&mut self.line, &batch, request, style).await? else {
                return Err(self.late(request));
            };
            let typed = batch.len();
            return Ok(self.reply_to_batch(reading, typed, request));
        }
        let mut exchange = Exchange {
            request,
            style,
            command: Command::new(&request.keys),
            block: Block::new(&request.keys, &style.prompt),
            watch: Watch::new(unsolicited, &self.line.screen),
            deadline: Instant::now() + request.timeout,
            has_paged: false,
            stall: None,
        };
        let Ok(typed) = timeout_at(exchange.deadline, self.line.write(&request.keys)).await else {
            return Err(self.late(request));
        };
        typed?;
        self.await_end(&mut exchange).await?;
        let reply = self.reply(&mut exchange);
        self.line.screen.wipe();
        Ok(reply)
    }

    fn pause_before_typing(&self) -> Duration {
        if !self.at_prompt {
            DOUBT / 4
        } else if self.echo_is_due() {
            // The echo will tell the answer from whatever comes before it.
            Duration::ZERO
        } else {
            TICK
        }
    }

    fn reply_to_batch(&mut self, reading: Reading, typed: usize, request: &Request) -> Map {
        self.line.screen.wipe();
        // With answers missing, the device may have more to say.
        self.at_prompt = reading.answers.len() == typed;
        if let Some(prompt) = &reading.prompt {
            self.prompt.clone_from(prompt);
            self.asked.clone_from(prompt);
        }
        reading.reply(typed, request.encoding)
    }

    fn reply(&mut self, exchange: &mut Exchange) -> Map {
        let (waiting, echo) = (self.waiting(exchange), self.echo(exchange));
        let at_prompt = matches(&exchange.style.prompt, &waiting.text);
        // Messages can hide an echo.
        if self.at_prompt && at_prompt && (echo.is_some() || waiting.messages == 0) {
            self.echoes = Some(echo.is_some());
        }
        let mut shown = self.line.screen.all();
        self.lookahead.learn(exchange.request, &self.asked, shown, &exchange.watch, &waiting);
        let is_searched = exchange.watch.knows_messages() && !exchange.has_paged && shown.len() <= REACH;
        let undisturbed = is_searched && waiting.messages == 0;
        if at_prompt {
            shown = &shown[..waiting.place.start];
            self.prompt.clone_from(&waiting.text);
            self.context = context_in(shown, exchange.style);
        } else if is_question(exchange.request, &waiting) {
            shown = &shown[..waiting.place.end];
        }
        (self.at_prompt, self.asked) = (at_prompt, waiting.text);
        let (echo, output) = shown.split_at(echo.map_or(0, |it| it.end).min(shown.len()));
        let Request { keys, encoding, .. } = exchange.request;
        let mut echo = encoding.decode(echo);
        let holds_message = |line: &str| exchange.watch.message_start(line.as_bytes()).is_some();
        let in_pieces = exchange.watch.knows_messages() && echo.lines().count() > 1;
        if in_pieces || echo.lines().any(holds_message) {
            let typed = encoding.decode(keys);
            echo =
                typed.lines().next().unwrap_or_default().replace(|it: char| it.is_ascii_control(), "") + "\n";
        }
        map! {
            "echo" => std::mem::take(&mut self.greeting) + &echo,
            "output" => encoding.decode(output),
            "prompt" => at_prompt.then_some(&self.prompt),
            "undisturbed" => undisturbed,
        }
    }

    async fn await_end(&mut self, exchange: &mut Exchange<'_>) -> Result<()> {
        let (request, mut searched) = (exchange.request, 0);
        loop {
            let waiting = self.waiting(exchange);
            let cue = self.cue(exchange, &waiting);
            if matches!(cue, Cue::NextPage(Duration::ZERO)) {
                self.turn_page(exchange, &waiting).await?;
                continue;
            }
            if self.shows_until(exchange, &waiting, &mut searched)? {
                let is_over = exchange.block.is_none() && self.is_plainly_over(exchange, &waiting);
                if is_over && !self.line.listen(Duration::ZERO).await.unwrap_or(false) {
                    return Ok(());
                }
                return self.settle(exchange).await;
            }
            let pause = match cue {
                Cue::None => request.quiet,
                Cue::NextPage(pause) | Cue::Input(pause) => Some(exchange.watch.remaining(&waiting, pause)),
            };
            let is_stalled = !matches!(cue, Cue::NextPage(_)) && self.is_within_output_line();
            let since = Instant::now();
            let left = exchange.deadline.saturating_duration_since(since);
            if !left.is_zero() && self.line.listen(pause.unwrap_or(left).min(left)).await? {
                exchange.stall = exchange.stall.max(is_stalled.then(|| since.elapsed()));
                continue;
            }
            if pause.is_none_or(|pause| pause >= left) {
                return Err(self.late(request));
            }
            if !matches!(cue, Cue::NextPage(_)) {
                return Ok(());
            }
            self.turn_page(exchange, &waiting).await?;
        }
    }

    fn is_mute(&self) -> bool {
        self.echoes == Some(false)
    }

    /// The answer to a question may be hidden.
    fn echo_is_due(&self) -> bool {
        self.at_prompt && self.echoes == Some(true)
    }

    /// Whether all that has come is the echo of the first line, which may hold anything.
    fn is_echoing(&self) -> bool {
        self.line.screen.lines().is_empty() && !self.is_mute()
    }

    fn is_within_output_line(&self) -> bool {
        let screen = &self.line.screen;
        !self.is_echoing() && screen.all().len() > screen.lines().len()
    }

    fn echo(&self, exchange: &Exchange) -> Option<Echo> {
        let lines = self.line.screen.lines();
        let echo = exchange.command.echo(lines, &exchange.watch, &self.asked);
        if echo.is_none() && self.echo_is_due() {
            return exchange.command.echo_after_prompt(lines, &self.asked);
        }
        echo
    }

    fn waiting(&self, exchange: &mut Exchange) -> Waiting {
        let screen = &self.line.screen;
        let waiting = exchange.watch.look(screen);
        let name = stem(&self.prompt).as_bytes();
        if !waiting.covered || name.is_empty() || matches(&exchange.style.prompt, &waiting.text) {
            return waiting;
        }
        // IOS ends no message with a line feed, so a prompt may follow on the same line.
        let all = screen.all();
        let from = screen.lines().len().max(all.len().saturating_sub(LOOK_BACK));
        let Some(at) = all[from..].windows(name.len()).rposition(|it| it == name) else { return waiting };
        let text = short_text(&all[from + at..]);
        if !matches(&exchange.style.prompt, &text) {
            return waiting;
        }
        Waiting { text, place: from + at..all.len(), ..waiting }
    }

    fn cue(&self, exchange: &mut Exchange, waiting: &Waiting) -> Cue {
        let (request, style) = (exchange.request, exchange.style);
        if self.is_echoing() || waiting.text.is_empty() {
            return Cue::None;
        }
        let mut least = if waiting.covered { DOUBT } else { Duration::ZERO };
        if let Some(block) = &mut exchange.block
            && !block.is_echoed(self.line.screen.lines(), &exchange.watch, &style.prompt)
        {
            if !self.is_mute() && block.may_hold(&waiting.text) {
                return Cue::None;
            }
            least = DOUBT;
        }
        if self.is_retyped(exchange, waiting) {
            return Cue::NextPage(DOUBT / 4);
        }
        if style.pager.as_ref().is_some_and(|pager| matches(pager, &waiting.text)) {
            // A pager that is only printed again has had its key, and a second one would reach the prompt.
            let repeated = waiting.among_messages && waiting.messages <= FEW_MESSAGES;
            return Cue::NextPage(if repeated { DOUBT } else { least });
        }
        let is_prompt = matches(&style.prompt, &waiting.text);
        if request.until.is_some() || !(is_prompt || is_question(request, waiting)) {
            return Cue::None;
        }
        let echo = self.echo(exchange);
        if waiting.among_messages && waiting.text == self.asked {
            // This is the last prompt or question over again, unless the device has answered with no echo.
            if echo.is_none() && self.echo_is_due() {
                return Cue::None;
            }
            least = DOUBT;
        }
        if waiting.follows_message {
            // What had been typed may be printed again after it.
            least = least.max(DOUBT / 4);
        }
        if !is_prompt {
            return Cue::Input(least.max(DOUBT / 10));
        }
        let named = self.has_usual_name(&waiting.text, style);
        let sure = named && (self.is_mute() || echo.is_some_and(|echo| echo.sure));
        if !sure {
            return Cue::Input(DOUBT);
        }
        if !self.is_plainly_over(exchange, waiting) {
            least = least.max(exchange.time_for_stall());
        }
        if style.repaints {
            least = least.max(DOUBT / 10);
        }
        Cue::Input(least)
    }

    /// Whether the command is back behind the prompt, where it would run into the next one.
    fn is_retyped(&self, exchange: &Exchange, waiting: &Waiting) -> bool {
        let typed = exchange.request.keys.trim_ascii();
        let is_command = |rest: &str| !typed.is_empty() && rest.as_bytes().trim_ascii() == typed;
        exchange.style.retypes && waiting.text.strip_prefix(&self.prompt).is_some_and(is_command)
    }

    fn has_usual_name(&self, prompt: &str, style: &Style) -> bool {
        if prompt == self.prompt {
            return true;
        }
        let name = |prompt| name_in(&style.prompt, prompt).unwrap_or_else(|| stem(prompt));
        !name(prompt).is_empty() && name(prompt) == name(&self.prompt)
    }

    /// Whether a short answer follows its echo, comes in whole lines and ends in the very prompt at which the command
    /// was typed, with nothing like that prompt before. Only such an end is believed without any pause.
    fn is_plainly_over(&self, exchange: &Exchange, waiting: &Waiting) -> bool {
        let screen = &self.line.screen;
        let is_in_pieces = exchange.stall.is_some() || screen.all().len() > SHORT_ANSWER;
        if waiting.text != self.prompt || waiting.messages > 0 || is_in_pieces {
            return false;
        }
        let Some(echo) = self.echo(exchange).filter(|echo| echo.sure) else { return false };
        let prompt = self.prompt.trim_ascii_end().as_bytes();
        let mut output = screen.lines()[echo.end..].split(|it| *it == b'\n');
        !output.any(|line| line.starts_with(prompt))
    }

    async fn turn_page(&mut self, exchange: &mut Exchange<'_>, pager: &Waiting) -> Result<()> {
        let keys = if self.is_retyped(exchange, pager) { ERASE_LINE } else { b" " };
        self.line.screen.cut(pager.place.start);
        exchange.has_paged = true;
        exchange.watch = Watch::new(exchange.style.unsolicited.as_ref(), &self.line.screen);
        self.line.write(keys).await
    }

    /// Whether the output matches `until`. `searched` is how much of it needs no second look.
    fn shows_until(&self, exchange: &Exchange, waiting: &Waiting, searched: &mut usize) -> Result<bool> {
        let Some(until) = &exchange.request.until else { return Ok(false) };
        if self.is_echoing() {
            return Ok(false);
        }
        let (screen, mut start) = (&self.line.screen, *searched);
        if start == 0 {
            let echo = self.echo(exchange);
            // A prompt that is printed again after a message is no answer.
            let unanswered = waiting.among_messages && self.echo_is_due();
            if unanswered && echo.is_none() && waiting.text == self.asked {
                return Ok(false);
            }
            start = echo.map_or(0, |echo| echo.end);
        }
        let window = exchange.request.encoding.decode(screen.all().get(start..).unwrap_or_default());
        let done = screen.all().len().saturating_sub(LOOK_BACK);
        if done > start {
            *searched = done;
        }
        until.is_match(&window).map_err(regex::gave_up)
    }

    /// A pattern often matches a moment before the end of its line, or the prompt.
    async fn settle(&mut self, exchange: &Exchange<'_>) -> Result<()> {
        let pause = exchange.time_for_stall().max(DOUBT / 40);
        while Instant::now() < exchange.deadline && self.line.listen(pause).await.unwrap_or(false) {}
        Ok(())
    }

    /// The command is left out, since it may hold a secret.
    fn late(&self, request: &Request) -> Error {
        let prompt = format!("the prompt '{}'", printable(&self.prompt));
        let what = if request.until.is_some() { "the expected pattern" } else { &prompt };
        let said =
            if self.line.screen.lines().is_empty() { String::new() } else { last_words(&self.line.screen) };
        Error::timeout(format!("timed out after {:?} waiting for {what}{said}", request.timeout))
            .context(&self.line.address)
    }
}

fn is_question(request: &Request, waiting: &Waiting) -> bool {
    request.question.as_ref().is_some_and(|question| matches(question, &waiting.text))
}
