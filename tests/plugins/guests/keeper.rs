//! A driver that saves work for later, step by step as a test tells it.
//!
//! A step is a list: the name of one of the steps in `take`, or of a function such as `deferred.guard`, and its
//! arguments. It tells the test what it has done in the file `notes` of the folder `data`.

use std::hint::black_box;

use proxyhost_sdk::prelude::*;

struct Keeper {
    /// `ssh` or `http`, if it is to connect at all.
    via: Option<String>,
}

/// A driver that saves work for later.
#[proxy(name = "keeper", needs(ssh, http, calls("deferred.*"), folders("data")))]
impl Keeper {
    fn init(config: Map) -> Result<Self> {
        let keeper = Self { via: config.read("via")? };
        if !config.read("lazy")?.unwrap_or(false) {
            keeper.connect()?;
        }
        Ok(keeper)
    }

    fn ping(&mut self) -> Result<bool> {
        self.connect().map(|()| true)
    }

    /// Take steps, and give what each returned.
    pub fn steps(&mut self, steps: Vec<Vec<Value>>) -> Result<Vec<Value>> {
        steps.iter().map(|step| self.take(step)).collect()
    }

    /// Call one function from a fresh instance.
    pub fn apart(function: &str, args: Rest) -> Result<Value> {
        salt::call(function, Args::new(args.0))
    }

    /// Take the steps that are a record's data, and cancel it.
    pub fn settle(&mut self, name: &str) -> Result<Map> {
        self.steps(FromValue::from_value(salt::call("deferred.get", Args::new([name]))?)?)?;
        salt::call("deferred.cancel", Args::new([name]))?;
        note(&format!("settled {name}"))?;
        Ok(map! { "result" => true, "comment" => format!("{name} is undone") })
    }

    fn take(&self, step: &[Value]) -> Result<Value> {
        let first = step.get(1).cloned().unwrap_or_default();
        match step[0].to_string().as_str() {
            "note" => note(&first.to_string())?,
            "connect" => self.connect()?,
            "await" => await_file(&first.to_string())?,
            "spin" => loop {
                black_box(());
            },
            "hog" => _ = black_box(vec![1_u8; 200 << 20]),
            "panic" => panic!("on request"),
            // Hangs the first few times that it is taken.
            "stall" => {
                let stalls = salt::context("stalls").and_then(|count| count.as_i64()).unwrap_or(0);
                salt::set_context("stalls", stalls + 1)?;
                if Some(stalls) < first.as_i64() {
                    await_file("never")?;
                }
            }
            "keep_mebibytes" => {
                let data = "x".repeat(usize::from_value(first)? << 20);
                salt::call("deferred.keep", Args::new(["big", &data]))?;
            }
            // JSON output sorts a map's keys.
            "names" => {
                return Ok(Map::from_value(salt::call("deferred.list", Args::default())?)?.keys().collect());
            }
            "measure" => return Ok(salt::call("deferred.get", Args::new([first]))?.to_string().len().into()),
            function => return salt::call(function, Args::new(&step[1..])),
        }
        Ok(Value::Nil)
    }

    fn connect(&self) -> Result<()> {
        match self.via.as_deref() {
            Some("ssh") => ssh::connect()?.exec("true").map(drop),
            Some(_) => http::get("/").send().map(drop),
            None => Ok(()),
        }
    }
}

fn note(text: &str) -> Result<()> {
    files::append("data", "notes", format!("{}: {text}\n", salt::opts("id").unwrap_or_default()))
}

fn await_file(name: &str) -> Result<()> {
    while files::read("data", name).is_err() {
        time::sleep(Duration::from_millis(20))?;
    }
    Ok(())
}
