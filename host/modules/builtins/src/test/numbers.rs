//! The arithmetic behind `test.fib` and `test.collatz`.

use proxyhost_types::Value;

/// A number too large for MessagePack is returned as text, as Salt returns it.
pub fn fibonacci(index: u32) -> Value {
    const BASE: u64 = 10_u64.pow(18);
    // Least significant limb first.
    let (mut current, mut next) = (vec![0_u64], vec![1_u64]);
    for _ in 0..index {
        current.resize(next.len(), 0);
        let mut carry = 0;
        for (limb, other) in current.iter_mut().zip(&next) {
            let sum = *limb + other + carry;
            (*limb, carry) = (sum % BASE, sum / BASE);
        }
        if carry > 0 {
            current.push(carry);
        }
        std::mem::swap(&mut current, &mut next);
    }
    let digits: String = current.iter().rev().map(|limb| format!("{limb:018}")).collect();
    digits.parse::<u64>().map_or_else(|_| digits.trim_start_matches('0').into(), Value::from)
}

/// Salt halves with Python's `/`, so its numbers are floats from the first even one on.
pub fn collatz(start: u32) -> Vec<Value> {
    // Several times the longest sequence of any 32-bit start, should rounding ever close a cycle.
    const MAX_STEPS: usize = 5000;
    let step = |number: &Value| match *number {
        Value::Int(whole) if whole % 2 == 1 => Some(Value::Int(whole * 3 + 1)),
        _ => number.as_f64().map(|real| if real % 2.0 == 0.0 { real / 2.0 } else { real * 3.0 + 1.0 }.into()),
    };
    let steps = std::iter::successors(Some(start.into()), step);
    steps.take_while(|number| number.as_f64() != Some(1.0)).take(MAX_STEPS).collect()
}
