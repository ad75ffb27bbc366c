//! What a driver asks to have typed, and how it wants the answer.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_types::{Error, Map, Result};

use crate::endpoint::{only_options, printable, seconds};

pub(super) struct Request {
    pub keys: Vec<u8>,
    /// The lines that may be typed before this one is answered, without their line feeds.
    pub ahead: Vec<Vec<u8>>,
    pub encoding: Encoding,
    pub timeout: Duration,
    pub until: Option<Arc<Regex>>,
    pub question: Option<Arc<Regex>>,
    pub quiet: Option<Duration>,
}

impl Request {
    /// `usual` is the device's own encoding.
    pub fn new(text: &str, options: &Map, usual: Encoding) -> Result<Self> {
        only_options(options, &["timeout", "until", "question", "quiet", "raw", "encoding", "ahead"])?;
        let encoding =
            options.read::<String>("encoding")?.map_or(Ok(usual), |name| Encoding::named(&name))?;
        let mut keys = encoding.encode(text)?;
        if !options.read("raw")?.unwrap_or(false) {
            encoding.check_line(text)?;
            keys.push(b'\n');
        }
        let mut ahead = Vec::new();
        for line in options.read::<Vec<String>>("ahead")?.unwrap_or_default() {
            encoding.check_line(&line)?;
            ahead.push(encoding.encode(&line)?);
        }
        let pattern = |key| options.read::<String>(key)?.map(|it| regex::compile(&it)).transpose();
        Ok(Self {
            keys,
            ahead,
            encoding,
            timeout: seconds(options, "timeout")?.unwrap_or(Duration::from_secs(30)),
            until: pattern("until")?,
            question: pattern("question")?,
            quiet: seconds(options, "quiet")?,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    /// One character for each byte, so that no byte is lost.
    Latin1,
    /// One that agrees with ASCII, such as GBK or Shift JIS.
    Other(&'static encoding_rs::Encoding),
}

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "ascii" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            "cp932" => Ok(Self::Other(encoding_rs::SHIFT_JIS)),
            "cp936" => Ok(Self::Other(encoding_rs::GBK)),
            _ => Self::labelled(name),
        }
    }

    fn labelled(name: &str) -> Result<Self> {
        match encoding_rs::Encoding::for_label(name.replace('_', "-").as_bytes()) {
            Some(encoding) if encoding.is_ascii_compatible() => Ok(Self::Other(encoding)),
            _ => Err(Error::invocation(format!(
                "unknown encoding '{}': use one such as utf-8, latin-1, cp1251, gbk or shift_jis",
                printable(name)
            ))),
        }
    }

    fn check_line(self, text: &str) -> Result<()> {
        if text.contains(|it| self.is_control(it)) {
            return Err(Error::invocation("a command must be one line, without control characters"));
        }
        Ok(())
    }

    fn is_control(self, character: char) -> bool {
        match self {
            Self::Utf8 | Self::Other(_) => character.is_control(),
            // The bytes 128 to 159 are parts of letters in UTF-8, and letters in Windows's code pages.
            Self::Latin1 => character.is_ascii_control(),
        }
    }

    /// The error leaves the text out, since it may hold a secret.
    fn encode(self, text: &str) -> Result<Vec<u8>> {
        let beyond = |_| Error::invocation("a character above U+00FF cannot be typed as latin-1");
        match self {
            Self::Utf8 => Ok(text.as_bytes().to_vec()),
            Self::Latin1 => text.chars().map(|it| u8::try_from(it).map_err(beyond)).collect(),
            Self::Other(encoding) => match encoding.encode(text) {
                (bytes, _, false) => Ok(bytes.into_owned()),
                _ => Err(Error::invocation(format!("a character cannot be typed as {}", encoding.name()))),
            },
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes).into_owned(),
            Self::Latin1 => bytes.iter().copied().map(char::from).collect(),
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes).0.into_owned(),
        }
    }
}
