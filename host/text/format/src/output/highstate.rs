//! Salt's outputter for state runs, with its default settings.

use proxyhost_types::{Map, Value, map};

use super::{Color, Options, lines, nested};

/// Where the values of a state's fields start.
const MARGIN: usize = 14;
const WIDTH: usize = 80;

pub fn render(id: &Value, data: &Value, options: Options) -> String {
    let (color, body) = match data {
        Value::Str(_) | Value::Int(_) | Value::Bool(_) => {
            let line = |line: &String| options.paint(Color::Green, format!("    {line}"));
            (Color::Cyan, lines(&data.to_string()).iter().map(line).collect())
        }
        Value::List(errors) => {
            let title = format!("    {}", options.paint(Color::LightRed, "Data failed to compile:"));
            let error = |error| options.paint(Color::LightRed, format!("----------\n    {error}"));
            (Color::LightRed, [title].into_iter().chain(errors.iter().map(error)).collect())
        }
        Value::Map(map) if let Some(states) = states(map) => run(id, &states, options),
        // Salt would show an empty summary, and hide the data.
        _ => return nested::render(&map! { id.clone() => data.clone() }.into(), 0, options),
    };
    [options.paint(color, format!("{id}:"))].into_iter().chain(body).collect::<Vec<_>>().join("\n")
}

struct State<'a> {
    /// The module, the id, the name and the function.
    tag: [&'a str; 4],
    fields: &'a Map,
}

/// In the order they ran; `None` if this is not a state run.
fn states(map: &Map) -> Option<Vec<State<'_>>> {
    let mut states = Vec::new();
    for (tag, fields) in map {
        let (module, rest) = tag.as_str()?.split_once("_|-")?;
        let (id, rest) = rest.split_once("_|-")?;
        let (name, function) = rest.rsplit_once("_|-")?;
        let fields = fields.as_map().filter(|fields| fields.contains("result"))?;
        states.push(State { tag: [module, id, name, function], fields });
    }
    states.sort_by_key(|state| state.field("__run_num__").as_i64().unwrap_or(0));
    Some(states)
}

fn run(id: &Value, states: &[State], options: Options) -> (Color, Vec<String>) {
    // As in Salt, the last state that did not succeed colours the id.
    let color = states.iter().rev().find_map(State::trouble).unwrap_or(Color::Green);
    let mut body: Vec<_> = states.iter().flat_map(|state| state.lines(options)).collect();
    body.extend(summary(id, states, options));
    (color, body)
}

impl State<'_> {
    fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Nil)
    }

    fn trouble(&self) -> Option<Color> {
        match self.field("result") {
            Value::Bool(false) => Some(Color::Red),
            Value::Nil => Some(Color::LightYellow),
            _ => None,
        }
    }

    fn milliseconds(&self) -> f64 {
        self.field("duration").to_string().trim_end_matches(" ms").parse().unwrap_or(0.0)
    }

    fn comment(&self) -> String {
        let comment = self.fields.get("comment").map(Value::to_string).unwrap_or_default();
        let mut comment = comment.trim().replace('\n', &format!("\n{:MARGIN$}", ""));
        match self.fields.get("data") {
            Some(Value::List(items)) => comment.extend(items.iter().map(|item| format!(" {item}"))),
            Some(Value::Map(map)) => {
                comment.extend(map.iter().map(|(key, value)| format!("\n\t\t{key}: {value}")))
            }
            other => comment.extend(other.map(|data| format!(" {data}"))),
        }
        comment
    }

    fn lines(&self, options: Options) -> Vec<String> {
        let [module, id, name, function] = self.tag;
        let changes = self.field("changes");
        let color = self.trouble().unwrap_or(if changes.is_truthy() { Color::Cyan } else { Color::Green });
        let mut fields = vec![("ID", id.to_owned()), ("Function", format!("{module}.{function}"))];
        if name != id {
            fields.push(("Name", name.to_owned()));
        }
        fields.extend([("Result", self.field("result").to_string()), ("Comment", self.comment())]);
        if let Some(start) = self.fields.get("start_time") {
            let duration = self.fields.get("duration").map(|duration| format!("{duration} ms"));
            fields.extend([("Started", start.to_string()), ("Duration", duration.unwrap_or_default())]);
        }
        let mut lines = vec![options.paint(color, "----------")];
        for (label, text) in fields {
            lines.push(format!("    {}", options.paint(color, format!("{label:>8}: {text}"))));
        }
        let changes = match changes {
            _ if !changes.is_truthy() => String::new(),
            Value::Map(_) => {
                format!(
                    "\n{}",
                    nested::render(changes, MARGIN, Options { failed: false, ..options }).trim_end()
                )
            }
            _ => super::printable(&format!("Invalid Changes data: {changes}")),
        };
        lines.push(options.wrap(color, format!("     Changes:   {changes}")));
        if let Some(warnings) = self.fields.get("warnings") {
            let warnings = warnings.as_list().unwrap_or(std::slice::from_ref(warnings));
            let text = warnings.iter().map(Value::to_string).collect::<Vec<_>>().join(" ");
            lines.push(format!(
                "   {}",
                options.paint(Color::LightRed, format!(" Warnings: {}", fill(&text)))
            ));
        }
        lines
    }
}

/// Wraps words between the margin and the width.
fn fill(text: &str) -> String {
    let (mut out, mut column) = (String::new(), MARGIN);
    for word in text.split_whitespace() {
        let length = word.chars().count();
        if column > MARGIN && column + 1 + length > WIDTH {
            out += &format!("\n{:MARGIN$}", "");
            column = MARGIN;
        } else if column > MARGIN {
            out.push(' ');
            column += 1;
        }
        out += word;
        column += length;
    }
    out
}

fn summary(id: &Value, states: &[State], options: Options) -> Vec<String> {
    let count = |wanted: &dyn Fn(&State) -> bool| states.iter().filter(|state| wanted(state)).count();
    let failed = count(&|state| state.trouble() == Some(Color::Red));
    let unchanged = count(&|state| state.field("result").is_nil());
    let changed = count(&|state| state.field("changes").is_truthy());
    let warned = count(&|state| state.fields.contains("warnings"));
    let widest = failed.max(unchanged).max(warned).max(states.len() - failed - unchanged);
    let width = "Succeeded: ".len() + if states.is_empty() { 0 } else { widest.to_string().len() };
    let rule = "-".repeat(width);
    let row = |color, label: &str, count: usize| {
        options.paint(color, format!("{label}: {count:>0$}", width - label.len() - 2))
    };

    let notes = [(Color::LightYellow, "unchanged", unchanged), (Color::Green, "changed", changed)];
    let notes: Vec<_> = notes
        .into_iter()
        .filter(|(_, _, count)| *count > 0)
        .map(|(color, label, count)| options.paint(color, format!("{label}={count}")))
        .collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };

    // Parallel states overlap, so only the longest of them counts.
    let (parallel, serial): (Vec<_>, Vec<_>) =
        states.iter().partition(|state| state.fields.contains("__parallel__"));
    let total = serial.iter().fold(0.0, |sum, state| sum + state.milliseconds())
        + parallel.iter().map(|state| state.milliseconds()).fold(0.0, f64::max);
    let (total, unit) = if total > 999.0 { (total / 1000.0, "s") } else { (total, "ms") };

    let mut lines = vec![
        options.paint(Color::Cyan, format!("\nSummary for {id}\n{rule}")),
        row(Color::Green, "Succeeded", states.len() - failed) + &notes,
        row(if failed > 0 { Color::Red } else { Color::Cyan }, "Failed", failed),
    ];
    if warned > 0 {
        lines.push(row(Color::LightRed, "Warnings", warned));
    }
    lines.push(
        options.paint(Color::Cyan, format!("{rule}\nTotal states run: {:>1$}", states.len(), width - 7)),
    );
    lines.push(options.paint(Color::Cyan, format!("Total run time: {total:>0$.3} {unit}", width - 5)));
    lines
}
