//! Salt's `test` module.

mod exceptions;
mod numbers;

pub use module::functions;

#[proxyhost_macros::module(name = "test")]
mod module {
    use std::time::{Duration, Instant};

    use proxyhost_core::Context;
    use proxyhost_types::{Args, Error, Kwargs, Map, Rest, Result, Value, list, map};

    use super::exceptions::{self, raised};
    use super::numbers;
    use crate::{config, digest};

    /// Python refuses to write out numbers a little larger than this one's.
    const MAX_FIBONACCI: u32 = 20_000;
    const QUICK_FIBONACCI: i64 = 1000;

    /// Ask the driver whether the device answers.
    ///
    /// ```text
    /// salt '*' test.ping
    /// ```
    #[guest_safe]
    pub async fn ping(cx: &Context) -> Result<bool> {
        cx.driver().ping().await
    }

    /// Return true, without asking the device.
    #[guest_safe]
    pub fn r#true() -> bool {
        true
    }

    /// Return false. The job still succeeds.
    #[guest_safe]
    pub fn r#false() -> bool {
        false
    }

    /// Return the argument.
    #[guest_safe]
    pub fn echo(text: Value) -> Value {
        text
    }

    /// Return the argument, to try an outputter on.
    #[guest_safe]
    pub fn outputter(data: Value) -> Value {
        data
    }

    /// Wait this many seconds, then return true.
    #[guest_safe]
    pub async fn sleep(length: Duration) -> bool {
        tokio::time::sleep(length).await;
        true
    }

    /// Wait up to `max` seconds, then return true.
    #[guest_safe]
    pub async fn rand_sleep(#[default(60)] max: Duration) -> bool {
        sleep(max.mul_f64(rand::random())).await
    }

    /// Return true, with this retcode.
    #[guest_safe]
    pub fn retcode(cx: &Context, #[default(42)] code: i32) -> bool {
        cx.set_retcode(code);
        true
    }

    /// Return the arguments as they were bound, with the job's `__pub_*` keys.
    #[guest_safe]
    pub fn arg(args: Rest, kwargs: Kwargs) -> Map {
        map! { "args" => args.0, "kwargs" => kwargs.0 }
    }

    /// As `test.arg`, without the keywords that start with two underscores.
    #[guest_safe]
    pub fn arg_clean(args: Rest, kwargs: Kwargs) -> Map {
        arg(args, Kwargs(kwargs.clean()))
    }

    /// As `test.arg`, with each value's Python type in its place.
    #[guest_safe]
    pub fn arg_type(args: Rest, kwargs: Kwargs) -> Map {
        let class = |value: &Value| Value::from(format!("<class '{}'>", value.type_name()));
        let keywords = kwargs.0.iter().map(|(key, value)| (key, class(value)));
        arg(Rest(args.0.iter().map(class).collect()), Kwargs(keywords.collect()))
    }

    /// As `test.arg`, written as Python would print it.
    #[guest_safe]
    pub fn arg_repr(args: Rest, kwargs: Kwargs) -> Map {
        map! { "args" => exceptions::tuple(&args.0), "kwargs" => Value::from(kwargs.0).repr() }
    }

    /// Return the keyword arguments, with the job's `__pub_*` keys.
    #[guest_safe]
    pub fn kwarg(kwargs: Kwargs) -> Map {
        kwargs.0
    }

    /// Return the release of Salt that this proxy answers like.
    #[guest_safe]
    pub fn version(cx: &Context) -> Value {
        cx.grains().get("saltversion").into()
    }

    /// Return the versions of Salt's interface and of proxyhost, and the kind of machine that it runs on.
    pub fn versions_information(cx: &Context) -> Map {
        map! {
            "Salt Version" => map! { "Salt" => version(cx) },
            "Dependency Versions" => map! { "proxyhost" => env!("CARGO_PKG_VERSION") },
            "System Versions" => map! { "machine" => std::env::consts::ARCH, "system" => std::env::consts::OS },
        }
    }

    /// As `test.versions_information`, as text.
    #[alias("versions")]
    pub fn versions_report(cx: &Context) -> String {
        let section = |(title, entries): (Value, Value)| {
            let entries = entries.into_map().unwrap_or_default();
            let lines = entries.iter().map(|(name, value)| format!("{:>14}: {value}\n", name.to_string()));
            format!("{title}:\n{} ", lines.collect::<String>())
        };
        versions_information(cx).into_iter().map(section).collect::<Vec<_>>().join("\n")
    }

    /// Return the setting `test.foo`.
    #[guest_safe]
    pub fn conf_test(cx: &Context) -> Value {
        config::setting(cx, "test.foo")
    }

    /// Return what `grains.items` does, by calling it.
    #[guest_safe]
    pub async fn attr_call(cx: &Context) -> Result<Value> {
        cx.call("grains.items", Args::default()).await
    }

    /// Call another function with a list of arguments.
    ///
    /// ```text
    /// salt '*' test.cross_test grains.get '[os]'
    /// ```
    pub async fn cross_test(cx: &Context, func: &str, #[default(None)] args: Vec<Value>) -> Result<Value> {
        cx.call(func, Args::new(args)).await
    }

    /// Call another function with keywords. If it fails return null, or with `return_try_exception` the reason.
    pub async fn r#try(
        cx: &Context,
        module: &str,
        #[default(false)] return_try_exception: bool,
        kwargs: Kwargs,
    ) -> Value {
        let outcome = cx.call(module, Args { positional: Vec::new(), keywords: kwargs.clean() }).await;
        match outcome {
            Ok(value) => value,
            Err(error) if return_try_exception => error.message.into(),
            Err(_) => Value::Nil,
        }
    }

    /// Return a Fibonacci number, and the seconds that it took.
    pub async fn fib(num: i64) -> Result<Value> {
        proxyhost_core::aside::enter_if(num > QUICK_FIBONACCI).await;
        let start = Instant::now();
        match u32::try_from(num) {
            Ok(index @ ..=MAX_FIBONACCI) => {
                Ok(list![numbers::fibonacci(index), start.elapsed().as_secs_f64()])
            }
            _ if num < 0 => Err(raised("ValueError", "Negative number is not allowed!")),
            _ => Err(Error::invocation(format!("'num' must be at most {MAX_FIBONACCI}"))),
        }
    }

    /// Return the Collatz sequence from `start`, and the seconds that it took.
    pub fn collatz(start: i64) -> Result<Value> {
        let began = Instant::now();
        let start = u32::try_from(start).ok().filter(|start| *start > 0);
        let start =
            start.ok_or_else(|| Error::invocation(format!("'start' must be from 1 to {}", u32::MAX)))?;
        Ok(list![numbers::collatz(start), began.elapsed().as_secs_f64()])
    }

    /// Return the hash of a random number from 0 to `size`.
    #[guest_safe]
    #[alias("rand_str")]
    pub fn random_hash(
        cx: &Context,
        #[default(9_999_999_999_u64)] size: u64,
        hash_type: Option<String>,
    ) -> Result<String> {
        let hash_type = hash_type.filter(|name| !name.is_empty()).unwrap_or_else(|| digest::configured(cx));
        digest::hex(&hash_type, rand::random_range(0..=size).to_string().as_bytes())
    }

    /// Fail as a function with a fault does.
    #[guest_safe]
    pub fn exception(#[default("Test Exception")] message: Value) -> Result<()> {
        Err(raised("Exception", &message.to_string()))
    }

    /// Fail as a function that raises this Python or Salt exception does. Returns false for an unknown name.
    ///
    /// ```text
    /// salt '*' test.raise_exception salt.exceptions.CommandExecutionError 'Out of paper'
    /// ```
    #[guest_safe]
    pub fn raise_exception(name: &str, args: Rest, _kwargs: Kwargs) -> Result<bool> {
        exceptions::by_name(name, &args.0).map_or(Ok(false), Err)
    }

    /// Fail unless the argument counts as true.
    #[guest_safe]
    pub fn assertion(assertion: Value) -> Result<()> {
        if assertion.is_truthy() { Ok(()) } else { Err(raised("AssertionError", "")) }
    }
}
