//! The times of `commit_in`, `commit_at`, `revert_in` and `revert_at`.

use proxyhost_sdk::prelude::*;

const LONGEST: u64 = 366 * 86_400;

fn host_time(keywords: Map) -> Result<Map> {
    Map::from_value(salt::call("deferred.time", Args { positional: Vec::new(), keywords })?)
}

/// The time on the host's clock after a delay.
pub fn local(delay: Duration) -> Result<String> {
    host_time(map! { "seconds" => delay.as_secs_f64() })?.take("local")
}

/// The delay that `{verb}_in` or else `{verb}_at` asks for.
pub fn delay(verb: &str, after: Value, at: Value) -> Result<Option<Duration>> {
    let wrong = |text| {
        Error::invocation(format!(
            "{verb}_in must be minutes, or a time such as 1h30m or 45s within a year, not '{text}'"
        ))
    };
    match (after.is_truthy(), at.is_truthy()) {
        (false, false) => Ok(None),
        (true, true) => Err(Error::invocation(format!("{verb}_in and {verb}_at cannot be used together"))),
        (true, false) => span(&after.to_string()).map(Some).ok_or_else(|| wrong(after)),
        (false, true) => {
            let time = host_time(map! { "at" => at }).map_err(|error| error.context(format!("{verb}_at")));
            time?.take("seconds").map(Some)
        }
    }
}

/// Reads `90`, `1:30`, `1h30`, `1h 30m` or `45s`. As in Salt, a bare number is minutes.
fn span(text: &str) -> Option<Duration> {
    let text = text.to_lowercase().replace(' ', "").replacen(':', "h", 1);
    let mut seconds = 0u64;
    for part in text.split_inclusive(['h', 'm', 's']) {
        let unit = [('h', 3600), ('s', 1), ('m', 60)]
            .iter()
            .find_map(|(mark, size)| Some((part.strip_suffix(*mark)?, *size)));
        let (count, size) = unit.unwrap_or((part, 60));
        seconds = seconds.checked_add(u64::from(count.parse::<u32>().ok()?) * size)?;
    }
    (1..=LONGEST).contains(&seconds).then(|| Duration::from_secs(seconds))
}

#[cfg(test)]
mod tests {
    #[test]
    fn spans_read_as_in_salt() {
        let seconds = |text| super::span(text).map(|span| span.as_secs());
        assert_eq!(["90", "1:30", "1h30", "1H 30m", "5400s"].map(seconds), [Some(5400); 5]);
        assert_eq!(["", "0m", "-5", "m", "1d", "1.5h", "soon", "9999999h"].map(seconds), [None; 8]);
    }
}
