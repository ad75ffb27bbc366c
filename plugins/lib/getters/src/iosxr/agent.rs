//! The requests of XR's XML agent. Here [`Device::rpc`] takes the operations that go inside `<Request>`, and gives one
//! `<Response>`.

use proxyhost_sdk::xml::{self, Element};
use proxyhost_sdk::{Error, Result};

use super::{Trees, nest};
use crate::Device;
use crate::ask::Reply;
use crate::scan::expected;

/// A block has 48 kB unless the router is told otherwise, and 1 kB at the least.
const MOST_BLOCKS: usize = 20_000;
const MOST_COMPLAINTS: usize = 10;

/// The whole `<Response>`, whatever it says. A router with `iteration on` gives a long one in blocks.
pub fn response(device: &mut dyn Device, operations: &str) -> Result<Element> {
    let mut whole = block(device, operations)?;
    for _ in 0..MOST_BLOCKS {
        let Some(iterator) = whole.attributes.remove("IteratorID") else { return Ok(whole) };
        let next = format!("<GetNext IteratorID=\"{}\"/>", xml::escape(&iterator.to_string())?);
        join(&mut whole, block(device, &next)?);
    }
    Err(Error::execution(format!("the reply has more than {MOST_BLOCKS} blocks")))
}

fn block(device: &mut dyn Device, operations: &str) -> Result<Element> {
    let text = device.rpc(operations)?;
    let block = xml::parse_lenient(&text)?;
    if block.name != "Response" {
        return Err(expected("<Response>", &text));
    }
    Ok(block)
}

/// Each block is a whole document, which opens again the elements that the block before it was cut in.
fn join(whole: &mut Element, next: Element) {
    whole.attributes.extend(next.attributes);
    whole.text += &next.text;
    let mut rest = next.children.into_iter().filter(|child| child.name != "Naming").peekable();
    let summary = whole.children.pop_if(|last| last.name == "ResultSummary");
    let holds_text = whole.name == "CLI";
    if let Some(last) = whole.children.last_mut()
        && let Some(first) = rest.next_if(|first| holds_text || continues(last, first))
    {
        join(last, first);
    }
    whole.children.extend(summary.filter(has_errors));
    whole.children.extend(rest);
}

/// A row's keys come first in it, so a long table need not be searched for them.
fn naming(element: &Element) -> Option<&Element> {
    element.children.first().filter(|child| child.name == "Naming")
}

fn continues(last: &Element, first: &Element) -> bool {
    let is_list_item = first.name == "Entry" && naming(first).is_none();
    last.name == first.name && naming(last) == naming(first) && !first.children.is_empty() && !is_list_item
}

fn has_errors(summary: &Element) -> bool {
    summary.attribute("ErrorCount").is_some_and(|count| count != "0")
}

/// Fails, in the router's words, if a response reports an error.
pub fn check(response: &Element) -> Result<()> {
    // Older releases have no summary, and mark only the operation.
    let has_code = response.children.iter().chain([response]).any(|it| it.attribute("ErrorCode").is_some());
    if !has_code && !response.children("ResultSummary").any(has_errors) {
        return Ok(());
    }
    let mut complaints = Vec::new();
    gather_complaints(response, &mut complaints);
    if complaints.is_empty() {
        return Err(Error::execution("the router reports an error, without a message"));
    }
    Err(Error::execution(complaints.join("; ")))
}

fn gather_complaints(element: &Element, complaints: &mut Vec<String>) {
    if let Some(message) = element.attribute("ErrorMsg")
        && complaints.len() < MOST_COMPLAINTS
    {
        complaints.push(format!("{}: {message}", element.name));
    }
    element.children.iter().for_each(|child| gather_complaints(child, complaints));
}

/// The agent's element for one operation, unless it reports an error.
pub fn perform(device: &mut dyn Device, name: &str, operation: &str) -> Result<Element> {
    let response = response(device, operation)?;
    check(&response)?;
    let answer = response.children.into_iter().find(|child| child.name == name);
    answer.ok_or_else(|| Error::execution(format!("the response holds no <{name}>")))
}

/// What a command prints.
pub fn exec(device: &mut dyn Device, command: &str) -> Result<String> {
    shown(command, cli(device, "Exec", command)?, is_refusal)
}

/// What a command prints in config mode, where this session's candidate can be seen.
pub fn show_in_config(device: &mut dyn Device, command: &str) -> Result<String> {
    // Taken for a diff, a failure would say that there is nothing to change.
    let is_failure = |line: &str| is_complaint(line) && !line.contains("No such configuration item");
    shown(command, configure(device, command)?, is_failure)
}

/// Enters lines in config mode, and gives whatever the router says to them.
pub fn configure(device: &mut dyn Device, lines: &str) -> Result<String> {
    cli(device, "Configuration", lines)
}

fn cli(device: &mut dyn Device, mode: &str, text: &str) -> Result<String> {
    let answer = perform(device, "CLI", &nest(&format!("CLI/{mode}"), &xml::escape(text)?))?;
    Ok(answer.children(mode).map(|output| output.text.as_str()).collect())
}

/// Whether the router says that it has not run a command.
fn is_refusal(line: &str) -> bool {
    const REFUSALS: [&str; 5] = [
        "% Invalid input",
        "% Incomplete command",
        "% Ambiguous command",
        "% This command is not authorized",
        "Command authorization failed",
    ];
    REFUSALS.iter().any(|words| line.trim_start().starts_with(words))
}

/// Whether a line that the router prints in config mode tells of any failure.
pub fn is_complaint(line: &str) -> bool {
    let is_marked = line.trim_start().trim_start_matches("!!").starts_with('%');
    is_refusal(line) || (is_marked && !line.to_lowercase().contains("warning"))
}

/// A complaint follows the command and a caret. Further down, the same words may be part of a banner or a log.
fn shown(command: &str, output: String, is_failure: fn(&str) -> bool) -> Result<String> {
    let mut opening = output.trim().lines().take(3).map(str::trim);
    if let Some(refusal) = opening.find(|line| is_failure(line)) {
        return Err(Error::execution(format!("the device rejected '{command}': {refusal}")));
    }
    Ok(output.trim().to_owned())
}

/// `what` starts with `<Operational>`, `<AdminOperational>` or `<Configuration>`.
pub(super) fn get(device: &mut dyn Device, what: &str) -> Result<Trees> {
    let mut tags = what.split(['<', '>', '/']).filter(|tag| !tag.is_empty());
    let (kind, tree) = (tags.next().unwrap_or_default(), tags.next().unwrap_or_default());
    let answer = perform(device, "Get", &nest("Get", what));
    let trees = answer.map(|answer| answer.children.into_iter().next().unwrap_or_default());
    Reply::new(&format!("Get {kind} {tree}"), trees).map(Trees)
}
