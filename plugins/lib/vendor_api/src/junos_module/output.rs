//! The file on the proxy's machine that `dest` or `diffs_file` names. The host writes it.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use crate::junos::{Junos, output};

pub struct Output {
    path: Option<String>,
    is_held_back: bool,
}

impl Output {
    /// It fails for a file that cannot be written, before anything has been sent to the device.
    pub fn open(path: Option<String>, is_dry: bool) -> Result<Self> {
        // Trees give an empty text to mean no file, as Salt lets them.
        let path = path.filter(|path| !path.is_empty());
        // `test=True` alone spares only the device, since it is how Salt's users get a diff into a file.
        let file = Self { path, is_held_back: is_dry && state::is_dry_run() };
        if !file.is_held_back {
            file.hand_over(None)?;
        }
        Ok(file)
    }

    pub fn write(&self, junos: &mut Junos, contents: impl FnOnce() -> String) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        if self.is_held_back {
            junos.netconf.warn(format!("{path} was not written, as this is a dry run"));
            return Ok(());
        }
        self.hand_over(Some(contents()))
    }

    fn hand_over(&self, contents: Option<String>) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let written = salt::call("cp.write_output", Args::new([Value::from(path), contents.into()]));
        written.map(drop).map_err(|error| error.context(format!("Unable to open \"{path}\" to write")))
    }
}

/// What a file holds of an `<rpc-reply>`.
pub fn contents(reply: &Element, format: &str) -> String {
    if format != "xml" {
        return output(reply);
    }
    let mut text = String::new();
    if let Some(body) = reply.children.iter().find(|child| child.name != "rpc-error") {
        write_xml(body, &mut text);
    }
    text
}

/// As PyEZ has it: laid out as Junos does, and without namespaces.
fn write_xml(element: &Element, out: &mut String) {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    out.extend(["<", &element.name]);
    for (name, value) in attributes(element) {
        *out += &format!(" {name}=\"{}\"", escaped(value).replace('"', "&quot;"));
    }
    if element.text.is_empty() && element.children.is_empty() {
        *out += "/>\n";
        return;
    }
    out.extend([">", &escaped(&element.text)]);
    if !element.children.is_empty() {
        out.push('\n');
    }
    for child in &element.children {
        write_xml(child, out);
    }
    out.extend(["</", &element.name, ">\n"]);
}

/// An element's attributes without their prefixes, and without the declarations of namespaces.
pub fn attributes(element: &Element) -> impl Iterator<Item = (&str, &str)> {
    element.attributes.iter().filter_map(|(name, value)| {
        let name = name.as_str().filter(|name| name.split(':').next() != Some("xmlns"))?;
        Some((name.rsplit(':').next()?, value.as_str()?))
    })
}
