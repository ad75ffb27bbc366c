//! The `loop` states, which call a function until its return is as wanted.

use std::time::Duration;

use proxyhost_builtins::rendering::Condition;
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_matcher::{Subject, Target};
use proxyhost_types::{Args, Code, Map, Result, Value, map};
use tokio::time::{Instant, sleep, sleep_until};

use crate::outcome::{Outcome, has, is_dry};

pub use states::functions;

/// With no pause at all, a function that needs no device would take a whole core.
const MIN_PERIOD: Duration = Duration::from_millis(10);

/// The functions of Python's `operator` that compare, on the return `a` and the expected value `b`.
const OPERATORS: [(&str, &str); 11] = [
    ("eq", "a == b"),
    ("ne", "a != b"),
    ("lt", "a < b"),
    ("le", "a <= b"),
    ("gt", "a > b"),
    ("ge", "a >= b"),
    ("contains", "b in a"),
    ("is", "a is sameas b"),
    ("is_not", "a is not sameas b"),
    ("and", "a and b"),
    ("or", "a or b"),
];

struct Rounds {
    deadline: Instant,
    period: Duration,
    count: usize,
}

impl Rounds {
    fn new(period: Duration, timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, period: period.max(MIN_PERIOD), count: 0 }
    }

    /// Waits for the next round. False if the time is up, which it never is before the first.
    async fn begin(&mut self) -> bool {
        if self.count > 0 {
            sleep_until(self.deadline.min(Instant::now() + self.period)).await;
            if Instant::now() >= self.deadline {
                return false;
            }
        }
        self.count += 1;
        true
    }
}

enum Comparison<'a> {
    Operator(Condition),
    Function(&'a str),
    /// Salt's utility `data.subdict_match`, which matches as a target on grains does.
    Subdict,
}

impl<'a> Comparison<'a> {
    async fn named(cx: &Context, name: &'a str) -> Result<Option<Self>> {
        if name == "data.subdict_match" {
            return Ok(Some(Self::Subdict));
        }
        if name.contains('.') {
            return Ok(exists(cx, name).await.then_some(Self::Function(name)));
        }
        let operator = OPERATORS.iter().find(|(known, _)| *known == name.trim_matches('_'));
        operator.map(|(_, expression)| Condition::new(expression).map(Self::Operator)).transpose()
    }

    async fn holds(&self, cx: &Context, returned: Value, expected: &Value) -> Result<bool> {
        match self {
            Self::Operator(condition) => condition.holds(cx, map! { "a" => returned, "b" => expected }).await,
            Self::Function(name) => {
                Ok(cx.call(name, Args::new([returned, expected.clone()])).await?.is_truthy())
            }
            Self::Subdict => {
                let (data, nothing) = (returned.into_map().unwrap_or_default(), Map::new());
                let target = Target::compile(expected, "grain", ":", &nothing)?;
                target.decide(&Subject { id: "", grains: &data, pillar: &nothing })
            }
        }
    }
}

async fn exists(cx: &Context, function: &str) -> bool {
    cx.prepare(function.split('.').next()).await;
    has(cx, function)
}

#[module(name = "loop")]
mod states {
    use super::*;

    /// Call the function `name` every `period` seconds until `condition` holds, for `timeout` seconds at most.
    ///
    /// The condition is an expression in which `m_ret` is the return, such as `m_ret['out'] is True`.
    pub async fn until(
        cx: &Context,
        name: &str,
        m_args: Option<Vec<Value>>,
        m_kwargs: Option<Map>,
        condition: Option<String>,
        #[default(1)] period: Duration,
        #[default(60)] timeout: Duration,
    ) -> Result<Outcome> {
        if !exists(cx, name).await {
            return Ok(Outcome::failed(format!("Cannot find module {name}")));
        }
        let Some(text) = condition else { return Ok(Outcome::failed("An exit condition must be specified")) };
        let condition = match Condition::new(&text) {
            Ok(condition) => condition,
            Err(error) => {
                return Ok(Outcome::failed(format!("proxyhost cannot evaluate the condition: {error}")));
            }
        };
        if is_dry(cx) {
            return Ok(Outcome::pending(format!("The execution module {name} will be run")));
        }
        let args = Args { positional: m_args.unwrap_or_default(), keywords: m_kwargs.unwrap_or_default() };
        let mut rounds = Rounds::new(period, timeout);
        while rounds.begin().await {
            let returned = cx.call(name, args.clone()).await?;
            let variables = map! {
                "m_ret" => returned, "m_args" => args.positional.clone(), "m_kwargs" => args.keywords.clone(),
                "__grains__" => cx.grains(), "__pillar__" => cx.pillar(),
            };
            if condition.holds(cx, variables).await? {
                return Ok(Outcome::ok(format!("Condition {text} was met")));
            }
        }
        Ok(Outcome::failed(format!("Timed out while waiting for condition {text}")))
    }

    /// Call the function `name` every `period` seconds until it returns `expected`, for `timeout` seconds at most.
    ///
    /// `compare_operator` is one of Python's, such as `ge` or `contains`, or `data.subdict_match`, or a function.
    pub async fn until_no_eval(
        cx: &Context,
        name: &str,
        expected: Value,
        #[default("eq")] compare_operator: &str,
        #[default(60)] timeout: Duration,
        #[default(1)] period: Duration,
        #[default(0)] init_wait: Duration,
        args: Option<Vec<Value>>,
        kwargs: Option<Map>,
    ) -> Result<Outcome> {
        if is_dry(cx) {
            return Ok(Outcome::pending(format!(
                "Would have waited for \"{name}\" to produce \"{expected}\"."
            )));
        }
        if !exists(cx, name).await {
            return Ok(Outcome::failed(format!("Module.function \"{name}\" is unavailable.")));
        }
        let Some(comparison) = Comparison::named(cx, compare_operator).await? else {
            return Ok(Outcome::failed(format!("Invalid operator \"{compare_operator}\" supplied.")));
        };
        sleep(init_wait).await;
        let args = Args { positional: args.unwrap_or_default(), keywords: kwargs.unwrap_or_default() };
        let mut rounds = Rounds::new(period, timeout);
        while rounds.begin().await {
            let returned = match cx.call(name, args.clone()).await {
                Ok(returned) => returned,
                Err(error) if error.code == Code::Cancelled => return Err(error),
                Err(error) => {
                    let why = cx.scrub(&error.message);
                    return Ok(Outcome::failed(format!("Exception occurred while executing {name}: {why}")));
                }
            };
            if comparison.holds(cx, returned, &expected).await? {
                return Ok(Outcome::ok(format!(
                    "Call provided the expected results in {} attempts",
                    rounds.count
                )));
            }
        }
        Ok(Outcome::failed(format!(
            "Call did not produce the expected result after {} attempts",
            rounds.count
        )))
    }
}
