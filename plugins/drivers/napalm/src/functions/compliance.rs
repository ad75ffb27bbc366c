//! NAPALM's validation: rules that say what the getters should return, and the report on them.

use proxyhost_sdk::prelude::*;

/// `ask` runs a getter with its keywords, and gives `None` if the driver lacks it.
pub fn report(rules: Value, mut ask: impl FnMut(&str, Map) -> Result<Option<Value>>) -> Result<Map> {
    let Value::List(checks) = rules else {
        return Err(Error::invocation("the rules must be a list, each entry of which names a getter"));
    };
    let (mut report, mut skipped, mut complies) = (Map::new(), Vec::new(), true);
    for check in checks {
        for (getter, rule) in
            Map::from_value(check).map_err(|error| error.context("each entry of the rules"))?
        {
            let getter = getter.to_string();
            let (name, finding) = run(&getter, rule, &mut ask).map_err(|error| error.context(&getter))?;
            let name = free_name(&report, name);
            match finding {
                Some(finding) => {
                    complies &= finding.complies();
                    report.insert(name, finding.into_report());
                }
                None => {
                    report.insert(&name, map! { "skipped" => true, "reason" => "NotImplemented" });
                    skipped.push(name);
                }
            }
        }
    }
    report.extend(map! { "skipped" => skipped, "complies" => complies });
    Ok(report)
}

fn run(
    getter: &str,
    rule: Value,
    ask: &mut impl FnMut(&str, Map) -> Result<Option<Value>>,
) -> Result<(String, Option<Finding>)> {
    let mut rule = Map::from_value(rule)?;
    let name = rule.read::<String>("_name")?.filter(|name| !name.is_empty());
    let keywords = rule.read("_kwargs")?.unwrap_or_default();
    rule.retain(|key, _| !matches!(key.as_str(), Some("_name" | "_kwargs")));
    // A report shows each value that does not comply, and this one would be all of a config with its secrets.
    let actual = if getter == "get_config" { None } else { ask(getter, keywords)? };
    let finding = actual.map(|actual| compare(&rule.into(), &actual)).transpose()?;
    Ok((name.unwrap_or_else(|| getter.to_owned()), finding))
}

/// A second check of one name must not hide the first.
fn free_name(report: &Map, name: String) -> String {
    if report.contains(&name) || matches!(&*name, "skipped" | "complies") {
        return format!("{name} (check {})", report.len() + 1);
    }
    name
}

enum Finding {
    Plain(bool),
    /// Of a mapping or a list: what is `present`, `missing` and `extra`.
    Nested(bool, Map),
}

impl Finding {
    fn nested(present: Value, missing: Vec<Value>, extra: Vec<Value>, do_all_comply: bool) -> Self {
        let complies = do_all_comply && missing.is_empty() && extra.is_empty();
        Self::Nested(complies, map! { "present" => present, "missing" => missing, "extra" => extra })
    }

    fn complies(&self) -> bool {
        matches!(self, Self::Plain(true) | Self::Nested(true, _))
    }

    fn into_report(self) -> Map {
        let mut report = map! { "complies" => self.complies() };
        if let Self::Nested(_, details) = self {
            report.extend(details);
        }
        report
    }
}

fn compare(rule: &Value, actual: &Value) -> Result<Finding> {
    Ok(match (rule, actual) {
        (Value::Map(rule), _) => match (rule.get("list"), actual) {
            (Some(items), Value::List(actual)) => compare_lists(items, actual, is_strict(rule)?)?,
            (None, Value::Map(actual)) => compare_maps(rule, actual)?,
            _ => Finding::Plain(false),
        },
        (Value::Str(rule), _) => Finding::Plain(matches_text(rule, actual)?),
        (Value::List(rules), Value::List(actual)) => {
            let mut complies = rules.len() == actual.len();
            for (rule, actual) in rules.iter().zip(actual) {
                complies = complies && compare(rule, actual)?.complies();
            }
            Finding::Plain(complies)
        }
        // As in Python, 1 equals 1.0 and True.
        _ => {
            let amount = |value: &Value| value.as_f64().or(value.as_bool().map(f64::from));
            let is_alike = std::mem::discriminant(rule) == std::mem::discriminant(actual);
            Finding::Plain(
                rule == actual || (!is_alike && amount(rule).is_some() && amount(rule) == amount(actual)),
            )
        }
    })
}

fn is_strict(rule: &Map) -> Result<bool> {
    let modes = rule.read::<String>("_mode")?.unwrap_or_default();
    match modes.split_whitespace().find(|mode| *mode != "strict") {
        Some(mode) => Err(Error::invocation(format!("mode '{mode}' not recognized"))),
        None => Ok(!modes.trim().is_empty()),
    }
}

fn is_mode(key: &Value) -> bool {
    key.as_str() == Some("_mode")
}

/// A rule as the report shows it.
fn without_modes(rule: &Value) -> Value {
    match rule {
        Value::Map(rule) => {
            let kept = rule.iter().filter(|(key, _)| !is_mode(key));
            Value::Map(kept.map(|(key, inner)| (key, without_modes(inner))).collect())
        }
        Value::List(rules) => rules.iter().map(without_modes).collect(),
        other => other.clone(),
    }
}

fn compare_maps(rules: &Map, actual: &Map) -> Result<Finding> {
    let (mut present, mut missing, mut do_all_comply) = (Map::new(), Vec::new(), true);
    for (key, rule) in rules.iter().filter(|(key, _)| !is_mode(key)) {
        let Some(value) = actual.get_key(key) else {
            missing.push(key.clone());
            continue;
        };
        let finding = compare(rule, value).map_err(|error| error.context(key))?;
        do_all_comply &= finding.complies();
        let mut entry =
            map! { "complies" => finding.complies(), "nested" => matches!(finding, Finding::Nested(..)) };
        match finding {
            Finding::Nested(false, _) => entry.extend(map! { "diff" => finding.into_report() }),
            Finding::Plain(false) => {
                entry.extend(map! { "expected_value" => without_modes(rule), "actual_value" => value })
            }
            _ => {}
        }
        present.insert(key, entry);
    }
    let is_strict = is_strict(rules)?;
    let extra = actual.keys().filter(|key| is_strict && rules.get_key(key).is_none()).cloned().collect();
    Ok(Finding::nested(present.into(), missing, extra, do_all_comply))
}

/// Each rule takes the first item that complies with it, and that no rule has taken yet.
fn compare_lists(rules: &Value, actual: &[Value], is_strict: bool) -> Result<Finding> {
    let rules = rules.as_list().ok_or_else(|| Error::invocation("'list' must hold a list"))?;
    let (mut left, mut present, mut missing) = (Vec::from_iter(actual), Vec::new(), Vec::new());
    'rules: for rule in rules {
        for at in 0..left.len() {
            if compare(rule, left[at])?.complies() {
                left.remove(at);
                present.push(without_modes(rule));
                continue 'rules;
            }
        }
        missing.push(without_modes(rule));
    }
    let extra = if is_strict { left.into_iter().cloned().collect() } else { Vec::new() };
    Ok(Finding::nested(present.into(), missing, extra, true))
}

/// A rule for a number, or else a regular expression.
fn matches_text(rule: &str, actual: &Value) -> Result<bool> {
    let number = f64::from_value(actual.clone()).ok();
    let bound = |text: &str| {
        let wrong = |_| Error::invocation(format!("'{rule}' does not compare with a number"));
        text.trim().parse::<f64>().map_err(wrong)
    };
    if let Some((low, high)) = rule.split_once("<->") {
        let range = bound(low)?..=bound(high)?;
        return Ok(number.is_some_and(|number| range.contains(&number)));
    }
    for operator in ["<=", ">=", "==", "!=", "<", ">"] {
        let Some(limit) = rule.strip_prefix(operator).map(bound) else { continue };
        // A pattern may start with these two.
        if limit.is_err() && matches!(operator, "==" | "!=") {
            break;
        }
        let limit = limit?;
        return Ok(number.is_some_and(|number| match operator {
            "<=" => number <= limit,
            ">=" => number >= limit,
            "==" => number == limit,
            "!=" => number != limit,
            "<" => number < limit,
            _ => number > limit,
        }));
    }
    // As in `10%1500`, which is 1,500 give or take a tenth.
    if let Some((Ok(percent), Ok(middle))) =
        rule.split_once('%').map(|(a, b)| (a.parse::<u32>(), b.parse::<u64>()))
    {
        let leeway = middle as f64 * f64::from(percent) / 100.0;
        return Ok(number.is_some_and(|number| (number - middle as f64).abs() <= leeway));
    }
    Ok(actual.as_str() == Some(rule) || text::is_match(rule, &actual.to_string())?)
}
