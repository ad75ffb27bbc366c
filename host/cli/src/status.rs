//! `proxyhost status`: every device of the running hosts.

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use proxyhost_format::output::{Color, Options, Outputter};
use proxyhost_types::{Map, Value};

use crate::boot::ConfigDir;
use crate::call::terminal::{ColorArgs, Terminal};
use crate::control::Host;
use crate::table::Table;

const COLUMNS: [&str; 6] = ["id", "driver", "version", "state", "since", "error"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigDir,
    /// Ask only the host that was started with this id
    #[arg(long, value_name = "ID")]
    proxyid: Option<String>,
    /// Show each host's masters and its queue of returns, in place of the devices
    #[arg(long)]
    masters: bool,
    /// How to print the devices
    #[arg(long, alias = "output", value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = PossibleValuesParser::new(["table", "nested", "json", "yaml"]))]
    out: String,
    #[command(flatten)]
    color: ColorArgs,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let mut terminal = Terminal::new();
    let (mut devices, mut links, mut code) = (Map::new(), Map::new(), ExitCode::SUCCESS);
    for host in Host::required(&args.config, args.proxyid.as_deref()).await? {
        match host.ask("status", &Map::new()).await {
            Ok(mut reply) => {
                devices.extend(reply.take::<Map>("devices")?);
                links.extend(reply.take::<Option<Map>>("links")?.unwrap_or_default());
            }
            Err(error) => {
                terminal.note(format!("proxyhost: {error:#}"));
                code = ExitCode::FAILURE;
            }
        }
    }
    let options = Options { color: args.color.wanted(), failed: false };
    let outputter = Outputter::from_name(&args.out);
    if args.masters {
        terminal.print(&outputter.unwrap_or(Outputter::Nested).render(&links, options)).await;
    } else {
        let text = match outputter {
            Some(outputter) => outputter.render(&devices, options),
            None => table(&devices, options),
        };
        terminal.print(&text).await;
        for (id, link) in &links {
            for trouble in troubles(link) {
                terminal.note(format!("proxyhost: {id}: {trouble}"));
            }
        }
    }
    terminal.finish()?;
    Ok(code)
}

/// Devices are `ready` with their master away, so their rows would not show these.
fn troubles(link: &Value) -> Vec<String> {
    let error = |part: &Value| part.get("error").filter(|error| !error.is_nil()).map(Value::to_string);
    let mut found = Vec::new();
    for (name, master) in link.get("masters").and_then(Value::as_map).into_iter().flatten() {
        if let Some(error) = error(master) {
            found.push(format!("master {name}: {error}"));
        }
    }
    let queue = link.get("queue").unwrap_or(&Value::Nil);
    found.extend(error(queue));
    if queue.get("full").is_some_and(Value::is_truthy) {
        found.push("jobs wait for the master to take the returns of earlier ones".into());
    }
    let count = |key| queue.get(key).and_then(Value::as_i64).unwrap_or(0);
    if count("dropped") > 0 || (count("length") > 0 && !found.is_empty()) {
        found.push(format!("returns and events: {} queued, {} dropped", count("length"), count("dropped")));
    }
    found
}

fn table(devices: &Map, options: Options) -> String {
    let mut table = Table::default();
    table.row(COLUMNS.map(str::to_uppercase));
    for (id, fields) in devices {
        let cell = |name| {
            let value = if name == "id" { Some(id) } else { fields.get(name) };
            match value {
                None | Some(Value::Nil) => "-".to_owned(),
                Some(value) => value.to_string(),
            }
        };
        table.painted_row(COLUMNS.map(cell), |column, text| match (COLUMNS[column], text.as_str()) {
            ("state", "ready" | "idle") => options.paint(Color::Green, text),
            ("state", "starting" | "connecting") => options.paint(Color::LightYellow, text),
            ("state", "waiting" | "backoff") => options.paint(Color::Red, text),
            _ => text,
        });
    }
    table.render()
}
