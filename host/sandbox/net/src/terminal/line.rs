//! The connection beneath a terminal: an SSH shell, or telnet.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::Regex;
use proxyhost_settings::endpoint::PORT;
use proxyhost_settings::ssh::CONN_TIMEOUT;
use proxyhost_types::{Code, Error, Result, map};
use tokio::task::{coop, yield_now};
use tokio::time::{Instant, timeout};

use super::TICK;
use super::log::Log;
use super::plan::{Enter, Plan};
use super::screen::Screen;
use super::telnet::{self, PROBE, Telnet};
use super::watch::Watch;
use crate::endpoint::Address;
use crate::{Channel, Endpoint, Scope, ssh};

const PROBE_TIME: Duration = Duration::from_secs(10);
/// The time limit of a write holds for this many bytes, so that a slow device can take a long text.
const WRITE_SIZE: usize = 4096;
/// More bytes than a prompt has line endings after it.
const MOST_HELD: usize = 16;

pub(super) struct Line {
    pub address: Address,
    pub screen: Screen,
    /// When something last arrived.
    pub heard: Instant,
    pub log: Log,
    /// What is typed for a line feed.
    pub enter: Enter,
    /// What the device shows in place of the line feed of an echo.
    pub echo_end: Option<String>,
    /// Where the prompt is a whole line: the end of the last line, which is shown only when more text follows.
    held: Option<Vec<u8>>,
    scope: Scope,
    channel: Channel,
    carrier: Carrier,
}

enum Carrier {
    /// A connection of its own, since much equipment allows only one channel in a connection's life.
    Ssh(ssh::Session),
    Telnet(Telnet),
}

impl Line {
    pub async fn open(scope: &Scope, endpoint: &Endpoint, plan: &Plan, log: Log) -> Result<Self> {
        let (address, channel, carrier) = if endpoint.is_telnet()? {
            endpoint.refuse_jump_host("telnet")?;
            let mut endpoint = endpoint.clone();
            let address = endpoint.address(Some(23))?;
            endpoint.set(&PORT, address.port);
            let options = map! { "timeout" => endpoint.get(&CONN_TIMEOUT)?.map(|time| time.as_secs_f64()) };
            let channel = scope.tcp(&endpoint, &options).await?;
            channel.write(&PROBE).await?;
            (address, channel, Carrier::Telnet(Telnet::default()))
        } else {
            let mut settings = ssh::Settings::load(endpoint).await?;
            plan.adapt(&mut settings);
            let settings = Arc::new(settings);
            let (address, session) = (settings.address.clone(), ssh::Session::new(scope.clone(), settings));
            (address, session.shell(&map! { "width" => plan.width }).await?, Carrier::Ssh(session))
        };
        let (scope, screen) = (scope.clone(), Screen::default());
        let enter = if endpoint.is_telnet()? { plan.telnet_enter } else { plan.ssh_enter };
        let held = plan.prompt_ends_line.then(Vec::new);
        Ok(Self {
            address,
            screen,
            heard: Instant::now(),
            log,
            enter,
            echo_end: None,
            held,
            scope,
            channel,
            carrier,
        })
    }

    /// How the SSH server names itself.
    pub fn software(&self) -> Option<String> {
        if let Carrier::Ssh(session) = &self.carrier { session.software() } else { None }
    }

    /// Whether this text is all of a line that the device has not ended.
    pub fn waits_behind(&self, text: &str) -> bool {
        self.screen.last_line() == text && self.held.as_ref().is_none_or(Vec::is_empty)
    }

    pub fn is_telnet(&self) -> bool {
        matches!(self.carrier, Carrier::Telnet(_))
    }

    pub async fn has_hung_up(&self) -> bool {
        self.channel.has_ended().await
    }

    /// Types, and meanwhile adds what arrives to the screen: a device stops reading when its echo is not read.
    pub async fn write(&mut self, keys: &[u8]) -> Result<()> {
        self.log.typed(keys);
        let channel = self.channel.clone();
        let mut owed = Vec::new();
        self.held.iter_mut().for_each(Vec::clear);
        for piece in keys.chunks(WRITE_SIZE) {
            let piece = piece.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(self.enter);
            let piece = if self.is_telnet() { telnet::encode(&piece) } else { piece };
            let mut writing = pin!(channel.write(&piece));
            loop {
                tokio::select! {
                    biased;
                    written = &mut writing => break written?,
                    read = channel.read(usize::MAX, PROBE_TIME) => match read {
                        Err(error) if error.code == Code::Timeout => {}
                        read => owed.extend(self.show(read?)?),
                    },
                }
            }
        }
        self.answer(&owed).await
    }

    /// Adds what arrives next to the screen. False if nothing does in that time.
    pub async fn listen(&mut self, wait: Duration) -> Result<bool> {
        let Some(read) = self.read_within(wait).await else { return Ok(false) };
        let owed = self.show(read?)?;
        self.answer(&owed).await?;
        Ok(true)
    }

    async fn read_within(&self, wait: Duration) -> Option<Result<Vec<u8>>> {
        if wait.is_zero() {
            return self.read_arrived().await;
        }
        match self.channel.read(usize::MAX, wait).await {
            // On a busy machine, the time may run out before the runtime has seen what came within it.
            Err(error) if error.code == Code::Timeout => self.read_arrived().await,
            read => Some(read),
        }
    }

    /// Reads without waiting. A timer would round even a wait of zero up to its next tick.
    async fn read_arrived(&self) -> Option<Result<Vec<u8>>> {
        // The runtime looks at its sockets, and the tasks that carry the stream hand on what they hold.
        yield_now().await;
        tokio::select! {
            biased;
            // A task that has used up its turn would be told that there is nothing to read.
            read = coop::unconstrained(self.channel.read(usize::MAX, PROBE_TIME)) => Some(read),
            () = std::future::ready(()) => None,
        }
    }

    /// Adds what has arrived to the screen. Gives the answers that a telnet server is owed.
    fn show(&mut self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let mut owed = Vec::new();
        if let Carrier::Telnet(telnet) = &mut self.carrier {
            (bytes, owed) = telnet.decode(&bytes);
        }
        self.heard = Instant::now();
        self.log.shown(&bytes);
        self.mend_line_ends(&mut bytes);
        self.screen.feed(&bytes);
        if self.screen.all().len() > self.scope.max_bytes {
            return Err(self.scope.too_large("the output").context(&self.address));
        }
        Ok(owed)
    }

    fn mend_line_ends(&mut self, bytes: &mut Vec<u8>) {
        if let Some(mark) = self.echo_end.as_ref().filter(|_| self.screen.lines().is_empty())
            && let Some(at) = bytes.windows(mark.len()).position(|it| it == mark.as_bytes())
            && !bytes[..at].contains(&b'\n')
        {
            bytes.splice(at..at + mark.len(), [b'\n']);
        }
        if let Some(held) = &mut self.held {
            bytes.splice(..0, held.drain(..));
            let ends = bytes.iter().rev().take(MOST_HELD).take_while(|byte| b"\r\n".contains(byte)).count();
            *held = bytes.split_off(bytes.len() - ends);
        }
    }

    async fn answer(&self, owed: &[u8]) -> Result<()> {
        if owed.is_empty() { Ok(()) } else { self.channel.write(owed).await }
    }

    /// Throws away what the device has said unasked, until it pauses this long. Neither a log message
    /// nor the line that is printed again after it breaks the pause.
    pub async fn drain(&mut self, mut pause: Duration, unsolicited: Option<&Arc<Regex>>) -> Result<()> {
        let deadline = Instant::now() + PROBE_TIME;
        let mut spoke = Instant::now();
        loop {
            self.screen.wipe();
            let mut watch = Watch::new(unsolicited, &self.screen);
            if !self.listen(pause.saturating_sub(spoke.elapsed())).await? {
                return Ok(());
            }
            if !watch.look(&self.screen).among_messages {
                spoke = Instant::now();
            }
            // A device that has said something may be about to say more.
            pause = pause.max(TICK);
            if Instant::now() > deadline {
                return Err(Error::timeout("the device does not stop talking").context(&self.address));
            }
        }
    }

    /// Whether the other end is still there. Its command line sees nothing of this.
    pub async fn answers(&mut self) -> bool {
        let marks = |line: &Self| if let Carrier::Telnet(telnet) = &line.carrier { telnet.marks } else { 0 };
        let probe = async {
            match (&self.carrier, marks(self)) {
                (Carrier::Ssh(session), _) => return Ok(session.alive().await),
                // It ignored the probe at the login, so its silence would mean nothing.
                (_, 0) => {}
                (_, before) => {
                    self.channel.write(&PROBE).await?;
                    while marks(self) == before {
                        self.listen(PROBE_TIME).await?;
                    }
                }
            }
            Ok::<_, Error>(true)
        };
        let answered = timeout(PROBE_TIME, probe).await == Ok(Ok(true));
        self.heard = Instant::now();
        answered
    }

    pub async fn close(self) {
        self.log.flush(true).await;
        if let Carrier::Ssh(session) = &self.carrier {
            session.close().await;
        }
    }
}
