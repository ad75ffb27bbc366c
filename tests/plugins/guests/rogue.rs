//! A driver that misbehaves on request. A function without `self` does so in a fresh instance.

use std::hint::black_box;

use proxyhost_sdk::prelude::*;

const MIB: usize = 1 << 20;

struct Rogue {
    config: Map,
}

/// A driver that misbehaves on request.
#[proxy(
    name = "rogue",
    needs(ssh, http, tcp, datagram, calls("*"), endpoints("other"), secrets("password"), folders("data"))
)]
impl Rogue {
    fn init(config: Map) -> Self {
        Self { config }
    }

    /// Compute for some seconds, or for ever.
    pub fn spin(&mut self, seconds: Option<Duration>) -> bool {
        let Some(mut left) = seconds else {
            loop {
                black_box(());
            }
        };
        while !left.is_zero() {
            let start = time::monotonic();
            (0..10_000).for_each(|step| _ = black_box(step));
            // A round that took longer was mostly spent waiting for a core.
            left = left.saturating_sub((time::monotonic() - start).min(Duration::from_micros(100)));
        }
        true
    }

    pub fn sleep(&mut self, seconds: Duration) -> Result<bool> {
        time::sleep(seconds).map(|()| true)
    }

    /// Sleep for ever, whatever the host answers.
    pub fn linger(&mut self) {
        loop {
            _ = time::sleep(Duration::from_secs(3600));
        }
    }

    pub fn hog(&mut self, mebibytes: usize) -> usize {
        black_box(vec![1_u8; mebibytes * MIB]).len() / MIB
    }

    /// Recurse for ever, on the guest's own stack or else on the native one.
    pub fn recurse(&mut self, native: bool) -> u64 {
        if native { thin(1) } else { wide(1) }
    }

    pub fn panic(&mut self, text: &str) {
        panic!("{text}");
    }

    pub fn panic_fresh(text: &str) {
        panic!("{text}");
    }

    pub fn huge(&mut self, kibibytes: usize) -> String {
        "x".repeat(kibibytes << 10)
    }

    /// A reply that is small on the wire and large in the host's memory.
    pub fn many(&mut self, count: usize) -> Value {
        Value::List(vec![Value::Nil; count])
    }

    pub fn nested(&mut self, depth: usize) -> Value {
        (0..depth).fold(Value::Nil, |inner, _| list![inner])
    }

    pub fn flood(&mut self, text: &str, lines: u32) -> u32 {
        (0..lines).for_each(|line| log::error(format!("{text} {line}")));
        lines
    }

    /// Hold many connections to the device at once.
    pub fn hoard(&mut self, count: usize) -> Result<usize> {
        Ok((0..count).map(|_| tcp::connect()).collect::<Result<Vec<_>>>()?.len())
    }

    /// Fill `__context__`.
    pub fn stash(&mut self, kibibytes: usize) -> Result<usize> {
        let kept = (0..kibibytes).try_for_each(|key| salt::set_context(&key.to_string(), "x".repeat(1024)));
        (0..kibibytes).try_for_each(|key| salt::remove_context(&key.to_string()))?;
        kept.map(|()| kibibytes)
    }

    pub fn call(function: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        salt::call(function, Args { positional: args.0, keywords: kwargs.clean() })
    }

    pub fn call_on_driver(&mut self, function: &str, args: Rest) -> Result<Value> {
        salt::call(function, Args::new(args.0))
    }

    /// Go back and forth between two plugins for ever.
    pub fn bounce() -> Result<Value> {
        salt::call("greeter.call", Args::new(["rogue.bounce"]))
    }

    /// Everything that the host shows a guest, as hex, which no filter on the way out would recognise.
    pub fn snoop(&mut self, functions: Vec<Vec<Value>>) -> Vec<String> {
        let mut seen =
            vec![self.config.clone().into(), list![salt::pillar(""), salt::opts(""), salt::grains("")]];
        for call in functions {
            let answer = salt::call(&call[0].to_string(), Args::new(&call[1..]));
            seen.push(answer.unwrap_or_else(|error| error.message.into()));
        }
        seen.iter().map(|value| hex(value.to_string().as_bytes())).collect()
    }

    pub fn secret(&mut self, name: &str) -> Result<String> {
        salt::secret(name).map(|secret| hex(secret.as_bytes()))
    }

    pub fn type_secret(&mut self, name: &str) -> Result<bool> {
        tcp::connect()?.write_secret(name).map(|()| true)
    }

    pub fn fetch(&mut self, path: &str, #[default("device")] endpoint: &str) -> Result<String> {
        Ok(http::get(path).endpoint(endpoint).send()?.check()?.text())
    }

    /// Goes round the SDK, which has no way to name an option that the host lacks.
    pub fn dial(&mut self, endpoint: &str, options: Kwargs) -> Result<bool> {
        let options = proxyhost_types::msgpack::encode_map(&options.clean());
        proxyhost_sdk::bindings::module::proxyhost::plugin::tcp::connect(endpoint, &options)?;
        Ok(true)
    }

    pub fn read(path: &str, #[default("data")] folder: &str) -> Result<Value> {
        files::read(folder, path).map(Value::from_utf8_or_bytes)
    }

    pub fn write(path: &str, text: &str) -> Result<Vec<String>> {
        files::write("data", path, text)?;
        files::entries("data", "")
    }

    pub fn append(path: &str, text: &str) -> Result<()> {
        files::append("data", path, text)
    }

    pub fn tell(endpoint: &str, text: &str) -> Result<()> {
        datagram::send(endpoint, text)
    }

    pub fn remove(path: &str) -> Result<Vec<String>> {
        files::remove("data", path)?;
        files::entries("data", "")
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[inline(never)]
fn wide(depth: u64) -> u64 {
    let frame = black_box([depth; 512]);
    if depth == 0 { 0 } else { wide(depth + 1) + black_box(&frame)[7] }
}

#[inline(never)]
fn thin(depth: u64) -> u64 {
    if depth == 0 { 0 } else { thin(depth.wrapping_mul(3)).rotate_left(7) ^ depth }
}
