//! The manual's page of options, made from the declarations.

use proxyhost_types::Value;

use crate::{Declared, GROUPS, salt};

/// The page, as Markdown.
pub fn reference() -> String {
    let mut page = include_str!("reference.md").to_owned();
    for group in GROUPS {
        page +=
            &format!("\n## {}\n\n| Option | Type | Default | Meaning |\n|---|---|---|---|\n", group.title);
        for option in group.options {
            page += &row(&[&code(&[option.name]), &kind(option), &default(option), option.doc]);
        }
    }
    page += "\n## Salt's options that are refused\n\n\
             Each asks for a restriction that proxyhost cannot apply, so the host does not start with it.\n\n\
             | Option | Refused when | Instead |\n|---|---|---|\n";
    for refused in salt::REFUSED {
        page += &row(&[&code(refused.names), refused.when, &plain(refused.remedy)]);
    }
    page += "\n## Salt's options that have no effect\n\n\
             The log and `doctor` warn of these. Salt's other options are accepted in silence: they are the master's, tune\n\
             Salt's own machinery, or govern a feature that is not here at all.\n\n\
             | Option | Instead |\n|---|---|\n";
    for (names, remedy) in salt::NO_EFFECT {
        page += &row(&[&code(names), &plain(remedy)]);
    }
    page
}

fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn code(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// Text that was written for a terminal.
fn plain(text: &str) -> String {
    let escape = |word: &str| if word.starts_with('_') { word.replace('_', "\\_") } else { word.to_owned() };
    text.split(' ').map(escape).collect::<Vec<_>>().join(" ")
}

fn kind(option: &Declared) -> String {
    if option.choices.is_empty() { option.kind.into() } else { code(option.choices) }
}

fn default(option: &Declared) -> String {
    match (option.default)() {
        Value::Nil => String::new(),
        empty @ (Value::List(_) | Value::Map(_)) if !empty.is_truthy() => String::new(),
        value => format!("`{value}`"),
    }
}
