//! The function and its arguments, as the `salt` command reads them.

use anyhow::{Result, ensure};
use proxyhost_format::args::from_command_line;
use proxyhost_types::Value;

/// A job's `fun` and `arg`. Commas part several functions, and then their arguments too.
pub fn parse(function: &str, words: &[String]) -> Result<(Value, Vec<Value>)> {
    let names: Vec<&str> = function.split(',').collect();
    ensure!(!names.contains(&""), "a function's name is empty");
    if names.len() == 1 {
        return Ok((function.into(), from_command_line(words)));
    }
    let mut groups: Vec<Vec<String>> = words.split(|word| word == ",").map(<[_]>::to_vec).collect();
    if words.is_empty() {
        groups.resize(names.len(), Vec::new());
    } else if groups.len() != names.len() {
        groups = split_inside(words);
    }
    ensure!(groups.len() >= names.len(), "Cannot execute compound command without defining all arguments.");
    ensure!(
        groups.len() <= names.len(),
        "Cannot execute compound command with more arguments than commands."
    );
    Ok((names.into(), groups.iter().map(|group| from_command_line(group).into()).collect()))
}

/// Salt's older form, in which a comma need not stand alone: `a,b`.
fn split_inside(words: &[String]) -> Vec<Vec<String>> {
    let (mut groups, mut group) = (Vec::new(), Vec::new());
    for word in words {
        for (index, part) in word.split(',').enumerate() {
            if index > 0 {
                groups.push(std::mem::take(&mut group));
            }
            if !part.is_empty() || word.is_empty() {
                group.push(part.to_owned());
            }
        }
    }
    groups.push(group);
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(function: &str, words: &[&str]) -> String {
        let words: Vec<_> = words.iter().map(|word| word.to_string()).collect();
        parse(function, &words).map_or_else(|error| error.to_string(), |(_, arg)| Value::List(arg).repr())
    }

    #[test]
    fn commas_part_the_arguments_of_several_functions() {
        assert_eq!(check("a", &["x,y", ","]), "['x,y', ',']");
        assert_eq!(check("a,b", &[]), "[[], []]");
        assert_eq!(check("a,b", &["x,y", ",", "1"]), "[['x,y'], [1]]");
        assert_eq!(check("a,b,c", &["x,,y", "k=1"]), "[['x'], [], ['y', {'__kwarg__': True, 'k': 1}]]");
        assert_eq!(check("a,b", &["x"]), "Cannot execute compound command without defining all arguments.");
        assert_eq!(
            check("a,b", &["x,y,z"]),
            "Cannot execute compound command with more arguments than commands."
        );
    }
}
