//! Unified diffs with the hunks that Python's `difflib` chooses, which are not always the shortest.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use proxyhost_core::aside;

const CONTEXT: usize = 3;
/// Texts that are no longer than this together are compared in place.
const SHORT_BYTES: usize = 512;
/// Matching can take cubic time. After this many steps, what is left counts as replaced.
const MAX_STEPS: usize = 20_000_000;

/// Lines `old..old + len` equal lines `new..new + len`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Block {
    old: usize,
    new: usize,
    len: usize,
}

/// What Salt shows for a changed file; empty if the two are equal.
pub async fn describe(old: &[u8], new: &[u8], names: [&str; 2]) -> String {
    aside::run_if(old.len() + new.len() > SHORT_BYTES, || compare(old, new, names)).await
}

fn compare(old: &[u8], new: &[u8], names: [&str; 2]) -> String {
    match (is_binary(old), is_binary(new)) {
        _ if old == new => String::new(),
        (true, true) => "Replace binary file".into(),
        (true, false) => "Replace binary file with text file".into(),
        (false, true) => "Replace text file with binary file".into(),
        (false, false) => unified(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new), names),
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(512)];
    start.contains(&0) || std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
}

fn unified(old: &str, new: &str, [from, to]: [&str; 2]) -> String {
    let (old, new): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let (mut edits, mut done) = (Vec::new(), (0, 0));
    for block in blocks(&old, &new).into_iter().chain([Block { old: old.len(), new: new.len(), len: 0 }]) {
        if (block.old, block.new) != done {
            edits.push((done.0..block.old, done.1..block.new));
        }
        done = (block.old + block.len, block.new + block.len);
    }
    let mut text = format!("--- {from}\n+++ {to}\n");
    for hunk in edits.chunk_by(|a, b| b.0.start - a.0.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) = (first.0.start.min(CONTEXT), (old.len() - last.0.end).min(CONTEXT));
        let (from, to) = (
            span(first.0.start - before..last.0.end + after),
            span(first.1.start - before..last.1.end + after),
        );
        _ = writeln!(text, "@@ -{from} +{to} @@");
        let mut show =
            |mark: char, lines: &[&str]| lines.iter().for_each(|line| _ = write!(text, "{mark}{line}"));
        let mut next = first.0.start - before;
        for (removed, added) in hunk {
            show(' ', &old[next..removed.start]);
            show('-', &old[removed.clone()]);
            show('+', &new[added.clone()]);
            next = removed.end;
        }
        show(' ', &old[next..next + after]);
    }
    text
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        len => format!("{},{len}", lines.start + 1),
    }
}

/// The longest common run, and then the same on each side of it.
fn blocks(old: &[&str], new: &[&str]) -> Vec<Block> {
    let mut places = HashMap::<&str, Vec<usize>>::new();
    new.iter().enumerate().for_each(|(at, line)| places.entry(line).or_default().push(at));
    // In a long file, a line as common as `!` cannot start a match.
    places.retain(|_, found| new.len() < 200 || found.len() <= new.len() / 100 + 1);
    let (mut blocks, mut pending, mut steps) = (Vec::new(), vec![(0..old.len(), 0..new.len())], 0);
    while steps < MAX_STEPS
        && let Some((left, right)) = pending.pop()
    {
        let mut best = Block { old: left.start, new: right.start, len: 0 };
        let (mut runs, mut next_runs) = (HashMap::<usize, usize>::new(), HashMap::new());
        for at in left.clone() {
            let candidates = places.get(old[at]).map_or(&[][..], Vec::as_slice);
            steps += 1 + candidates.len();
            if steps >= MAX_STEPS {
                break;
            }
            for &place in candidates.iter().filter(|place| right.contains(place)) {
                let len = 1 + place.checked_sub(1).and_then(|before| runs.get(&before)).unwrap_or(&0);
                next_runs.insert(place, len);
                if len > best.len {
                    best = Block { old: at + 1 - len, new: place + 1 - len, len };
                }
            }
            std::mem::swap(&mut runs, &mut next_runs);
            next_runs.clear();
        }
        while best.old > left.start && best.new > right.start && old[best.old - 1] == new[best.new - 1] {
            best = Block { old: best.old - 1, new: best.new - 1, len: best.len + 1 };
        }
        let after = old[best.old + best.len..left.end].iter().zip(&new[best.new + best.len..right.end]);
        best.len += after.take_while(|(a, b)| a == b).count();
        if best.len > 0 {
            blocks.push(best);
            let sides = [
                (left.start..best.old, right.start..best.new),
                (best.old + best.len..left.end, best.new + best.len..right.end),
            ];
            pending.extend(sides.into_iter().filter(|(left, right)| !left.is_empty() && !right.is_empty()));
        }
    }
    blocks.sort();
    blocks
}
