//! What an `<rpc-reply>` says: its errors, its warnings, and whether a change was made.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

const ENGINE: &str = "routing-engine";

/// Why a change to the running configuration did not end in the server's word that it was made.
pub enum ChangeError {
    /// The change was refused, or was never sent.
    Failed(Error),
    /// The change may have been made. The message says so.
    Unsure(Error),
}

impl ChangeError {
    /// Puts other words on a failure. They would be wrong for a change that may have been made.
    pub fn reword(self, words: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Failed(error) => Self::Failed(words(error)),
            unsure => unsure,
        }
    }
}

impl From<Error> for ChangeError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<ChangeError> for Error {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Failed(error) | ChangeError::Unsure(error) => error,
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Element> {
    match xml::parse_lenient(text) {
        Err(error) if text.contains(ENGINE) => xml::parse_lenient(&close_engines(text)).map_err(|_| error),
        parsed => parsed,
    }
    .map_err(|error| Error::execution(format!("the reply cannot be read: {error}")))
}

/// Junos can leave `<routing-engine>` open in its reply to a commit. This ends each where its parent ends.
fn close_engines(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut mended = pieces.next().unwrap_or_default().to_owned();
    let mut open = Vec::new();
    for piece in pieces {
        let tag = piece.split('>').next().unwrap_or_default();
        if let Some(ending) = tag.strip_prefix('/') {
            while let Some(name) = open.pop()
                && name != ending.trim()
                && is_engine(name)
            {
                mended.extend(["</", name, ">"]);
            }
        } else if !tag.ends_with('/') && !tag.starts_with(['!', '?']) {
            open.extend(tag.split_whitespace().next());
        }
        mended.extend(["<", piece]);
    }
    mended
}

fn is_engine(name: &str) -> bool {
    name.rsplit(':').next() == Some(ENGINE)
}

pub fn has(reply: &Element, name: &str) -> bool {
    !reply.descendants(name).is_empty()
}

fn is_warning(problem: &Element) -> bool {
    problem.text_at("error-severity") == Some("warning")
}

/// Junos's own `<xnm:error>` or `<xnm:warning>`.
fn native<'a>(reply: &'a Element, name: &str) -> Vec<&'a Element> {
    let mut found = reply.descendants(name);
    found
        .retain(|it| it.prefix == "xnm" || (it.namespace.ends_with("/xnm") && it.child("message").is_some()));
    found
}

pub fn warnings(reply: &Element) -> Vec<&Element> {
    let mut found = reply.descendants("rpc-error");
    found.retain(|problem| is_warning(problem));
    found.extend(native(reply, "warning"));
    found
}

/// Fails if the reply holds an error.
pub(crate) fn check(reply: &Element) -> Result<()> {
    let mut errors = reply.descendants("rpc-error");
    errors.retain(|problem| !is_warning(problem));
    errors.extend(native(reply, "error"));
    let complaints: Vec<_> = errors.into_iter().map(complaint).collect();
    if complaints.is_empty() { Ok(()) } else { Err(Error::execution(complaints.join("; "))) }
}

/// Whether a change was made, by the server's own word.
pub(super) fn verdict(what: &str, reply: &Element, is_standard: bool) -> Result<(), ChangeError> {
    let committed = has(reply, "commit-success");
    match check(reply) {
        Err(error) if committed => Err(unsure(what, error.context("one routing engine committed, but"))),
        Err(error) => Err(ChangeError::Failed(error)),
        Ok(()) if committed || has(reply, "ok") => Ok(()),
        // RFC 6241, 4.4: a warning takes the place of <ok/>.
        Ok(()) if is_standard && !warnings(reply).is_empty() => Ok(()),
        Ok(()) => Err(unsure(what, Error::execution("the reply holds neither <ok/> nor an error"))),
    }
}

pub(super) fn unsure(what: &str, cause: Error) -> ChangeError {
    let lead = format!("The {what} got no clear answer, and is not sent again. It may have taken effect");
    ChangeError::Unsure(cause.context(lead))
}

/// The words of an error or a warning, without its details.
pub fn message(problem: &Element) -> &str {
    let message = ["error-message", "message", "error-tag"].iter().find_map(|name| problem.text_at(name));
    message.unwrap_or("an error without a message")
}

pub fn complaint(problem: &Element) -> String {
    let mut facts: Vec<_> = problem.children("error-tag").chain(problem.children("error-path")).collect();
    facts.extend(problem.find_all("error-info/*").into_iter().chain(problem.children("token")));
    facts.retain(|fact| !fact.text.trim().is_empty());
    let facts: Vec<_> = facts.iter().map(|fact| format!("{}: {}", fact.name, fact.text.trim())).collect();
    let message = message(problem);
    if facts.is_empty() { message.into() } else { format!("{message} ({})", facts.join(", ")) }
}
