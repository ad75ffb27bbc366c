//! Salt's filter `xml`. In a mapping, a plain value is an attribute, and a list or a mapping is elements.

use super::Table;
use crate::fault::{Fault, Outcome, bail};
use crate::python::Val;
use crate::python::budget::{Out, descend};

pub const FILTERS: Table = &[("xml", |_, val, call| {
    call.none()?;
    if val.is_undefined() { Ok(val) } else { document(&val) }
})];

fn document(val: &Val) -> Outcome {
    let Val::Dict(dict) = val else { return Err(not_xml()) };
    let (entries, mut out) = (dict.entries(), Out::default());
    let [(name, content)] = &entries[..] else { bail!("XML has one root, so the mapping must have one key") };
    if matches!(content, Val::Seq(_)) {
        bail!("XML has one root, so the mapping's value cannot be a list");
    }
    out.push("<?xml version=\"1.0\" ?>\n")?;
    element(&mut out, &name.val(), content, 0)?;
    Ok(out.into())
}

fn not_xml() -> Fault {
    Fault::syntax("Value is not a dict or list. Cannot render as XML")
}

fn element(out: &mut Out, name: &Val, content: &Val, depth: usize) -> Outcome<()> {
    let deeper = descend(depth)?;
    if let Val::Seq(_) = content.defined()? {
        for item in content.items()? {
            if let Val::Seq(_) = item {
                bail!("a list in a list cannot be written as XML");
            }
            element(out, name, &item, depth)?;
        }
        return Ok(());
    }
    let (name, indent) = (checked(name)?, " ".repeat(depth));
    out.show(format_args!("{indent}<{name}"))?;
    let Val::Dict(dict) = content else {
        if content.is_none() {
            return Err(not_xml());
        }
        let text = escape(&content.string()?)?;
        return if text.is_empty() { out.push("/>\n") } else { out.show(format_args!(">{text}</{name}>\n")) };
    };
    let (mut children, mut attributes): (Vec<_>, Vec<_>) =
        dict.entries().into_iter().partition(|(_, val)| matches!(val, Val::Seq(_) | Val::Dict(_)));
    // Python's minidom writes the namespaces first.
    attributes.sort_by_key(|(key, _)| !key.val().as_str().is_some_and(|key| key.starts_with("xmlns")));
    for (key, value) in attributes {
        out.show(format_args!(" {}=\"{}\"", checked(&key.val())?, escape(&value.string()?)?))?;
    }
    children.retain(|(_, val)| !matches!(val, Val::Seq(items) if items.read().is_empty()));
    if children.is_empty() {
        return out.push("/>\n");
    }
    out.push(">\n")?;
    for (key, child) in children {
        element(out, &key.val(), &child, deeper)?;
    }
    out.show(format_args!("{indent}</{name}>\n"))
}

/// A name cannot be escaped, so one that would change the markup is refused.
fn checked(name: &Val) -> Outcome<&str> {
    let text = name.text()?;
    let starts_well = text.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if !starts_well || !text.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c)) {
        bail!("{} cannot be a name in XML", name.repr()?);
    }
    Ok(text)
}

fn escape(text: &str) -> Outcome<String> {
    if text.contains(|c: char| c < ' ' && !"\t\n\r".contains(c)) {
        bail!("XML cannot hold a control character");
    }
    Ok(text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"))
}
