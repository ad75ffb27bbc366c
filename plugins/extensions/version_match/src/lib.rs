//! The target type `version`: `osrelease<17.3`, where 17.10 is later than 17.9.

use std::cmp::Ordering;

use proxyhost_sdk::prelude::*;

/// The runs of digits and of letters, in an order that compares numbers by value.
fn parts(version: &str) -> Vec<(Option<u128>, String)> {
    let runs = version.as_bytes().chunk_by(|a, b| {
        a.is_ascii_digit() == b.is_ascii_digit() && a.is_ascii_alphabetic() == b.is_ascii_alphabetic()
    });
    let runs = runs
        .filter(|run| run[0].is_ascii_alphanumeric())
        .map(|run| String::from_utf8_lossy(run).to_ascii_lowercase());
    let mut parts: Vec<_> =
        runs.map(|run| run.parse().map_or((None, run), |number| (Some(number), String::new()))).collect();
    while parts.pop_if(|(number, _)| *number == Some(0)).is_some() {}
    parts
}

/// Targets devices by version.
#[plugin]
mod version_match {
    use super::*;

    /// Compare a grain with a version, by `<`, `<=`, `==`, `!=`, `>=` or `>`. A device without the grain never matches.
    #[kind("matcher")]
    pub fn r#match(tgt: &str) -> Result<bool> {
        let wrong = || Error::invocation(format!("'{tgt}' is not a comparison such as osrelease<17.3"));
        let (grain, rest) = tgt.split_at(tgt.find(['<', '>', '=', '!']).ok_or_else(wrong)?);
        let version = rest.trim_start_matches(['<', '>', '=', '!']);
        let accepts = match &rest[..rest.len() - version.len()] {
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            "==" | "=" => Ordering::is_eq,
            "!=" => Ordering::is_ne,
            ">=" => Ordering::is_ge,
            ">" => Ordering::is_gt,
            _ => return Err(wrong()),
        };
        let own = salt::grains(grain.trim()).map(|own| parts(&own.to_string()));
        Ok(own.is_some_and(|own| {
            own.iter().any(|(number, _)| number.is_some()) && accepts(own.cmp(&parts(version)))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::parts;

    #[test]
    fn vendors_versions_are_in_order() {
        for pair in
            [["17.9", "17.10"], ["15.2(4)M3", "15.2(4)M11"], ["21.4R3", "21.4R3-S5"], ["4.28.3M", "4.30.1F"]]
        {
            assert!(parts(pair[0]) < parts(pair[1]), "{pair:?}");
        }
        assert_eq!(parts("17.03.0"), parts("17.3"));
    }
}
