//! `log_file` as one of Salt's syslog URLs: `file:///dev/log` or `udp://HOST:514`, each with an optional facility.

use std::io;
use std::net::{ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tracing::Level;

use super::queue::{Line, Output};

const DEFAULT_PORT: u16 = 514;
/// Receivers drop a longer datagram whole.
const MAX_BYTES: usize = 8000;
const USER: u8 = 1;

pub struct Syslog {
    socket: Socket,
    facility: u8,
}

enum Socket {
    Udp(UdpSocket),
    /// It is addressed anew for each line, since a restarted daemon makes a new socket.
    #[cfg(unix)]
    Unix(std::os::unix::net::UnixDatagram, std::path::PathBuf),
}

impl Syslog {
    pub fn open(url: &str) -> anyhow::Result<Self> {
        let (scheme, rest) = url.split_once("://").context("it is not a URL")?;
        let (address, facility) = match rest.rsplit_once('/') {
            Some((address, last)) if last.to_ascii_uppercase().starts_with("LOG_") => {
                (address, facility(last)?)
            }
            _ => (rest, USER),
        };
        let socket = match scheme {
            "udp" => Socket::Udp(connect(address.trim_end_matches('/'))?),
            #[cfg(unix)]
            "file" => {
                let socket = std::os::unix::net::UnixDatagram::unbound()?;
                socket.connect(address).with_context(|| format!("cannot reach the socket {address}"))?;
                socket.set_nonblocking(true)?;
                Socket::Unix(socket, address.into())
            }
            _ => bail!("use a file's path, file:///dev/log or udp://HOST:PORT"),
        };
        Ok(Self { socket, facility })
    }

    /// False if the receiver has no room just now. One that is away loses the line.
    fn send(&self, level: Level, line: &str) -> bool {
        let severity = match level {
            Level::ERROR => 3,
            Level::WARN => 4,
            Level::INFO => 6,
            _ => 7,
        };
        let line = line.trim_end();
        let line = &line[..line.floor_char_boundary(MAX_BYTES)];
        let message = format!("<{}>proxyhost[{}]: {line}", self.facility * 8 + severity, std::process::id());
        let sent = match &self.socket {
            Socket::Udp(socket) => socket.send(message.as_bytes()),
            #[cfg(unix)]
            Socket::Unix(socket, path) => socket.send_to(message.as_bytes(), path),
        };
        !sent.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}

impl Output for Syslog {
    fn write(&mut self, lines: &[Line], patience: Option<Duration>) -> bool {
        let started = Instant::now();
        for line in lines {
            // A socket that is addressed anew for each line is not told when there is room again.
            let mut pause = Duration::from_micros(100);
            while !self.send(line.level, &line.text) {
                if patience.is_some_and(|patience| started.elapsed() >= patience) {
                    return false;
                }
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(100));
            }
        }
        true
    }
}

fn connect(address: &str) -> io::Result<UdpSocket> {
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let address = if has_port { address.to_owned() } else { format!("{address}:{DEFAULT_PORT}") };
    let receiver = address.to_socket_addrs()?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = UdpSocket::bind(if receiver.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
    socket.connect(receiver)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn facility(name: &str) -> anyhow::Result<u8> {
    const FIRST: [&str; 12] = [
        "KERN", "USER", "MAIL", "DAEMON", "AUTH", "SYSLOG", "LPR", "NEWS", "UUCP", "CRON", "AUTHPRIV", "FTP",
    ];
    let local = (0..8).map(|number| (format!("LOCAL{number}"), 16 + number));
    let mut known = FIRST.map(str::to_owned).into_iter().zip(0..).chain(local);
    let found = known.find(|(word, _)| name.eq_ignore_ascii_case(&format!("LOG_{word}")));
    found.map(|(_, number)| number).with_context(|| format!("{name} is not a syslog facility"))
}
