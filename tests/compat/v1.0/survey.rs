//! The source of survey.wasm, as it was built. It uses every import and export of WIT 1.0.0.

use proxyhost_sdk::prelude::*;

struct Survey;

#[proxy(
    name = "survey",
    version = "1.0.0",
    needs(ssh, http, tcp, datagram, calls("test.echo"), secrets("password"), folders("data"))
)]
impl Survey {
    fn init(config: Map) -> Result<Self> {
        salt::set_context("colour", config.get("colour")).map(|()| Self)
    }

    fn alive(&mut self) -> bool {
        true
    }

    fn grains(&mut self) -> Map {
        map! { "wit" => "1.0.0" }
    }

    fn shutdown(&mut self) -> Result<()> {
        salt::remove_context("colour")
    }

    pub fn salt(&mut self, #[default("hi")] text: &str) -> Result<Value> {
        let id = [salt::grains("id"), salt::opts("id")].to_vec();
        let echo = salt::call("test.echo", Args::new([text]))?;
        Ok(list![echo, salt::pillar("site"), id, salt::context("colour"), salt::secret("password")?.len()])
    }

    pub fn system() -> Result<Value> {
        let start = time::monotonic();
        log::info("surveying");
        time::sleep(Duration::from_millis(5))?;
        Ok(list![time::monotonic() > start, time::now().as_secs() > 1 << 30, proxyhost_sdk::random(9).len()])
    }

    pub fn panic() {
        panic!("as planned");
    }

    pub fn files() -> Result<Value> {
        files::write("data", "a", "one")?;
        files::append("data", "a", " two")?;
        let found = list![Value::from_utf8_or_bytes(files::read("data", "a")?), files::entries("data", "")?];
        files::remove("data", "a").map(|()| found)
    }

    pub fn ssh(&mut self) -> Result<Value> {
        let session = ssh::connect()?;
        let output = session.exec_with("cat", &map! { "stdin" => "piped", "timeout" => 30 })?;
        let typed = session.shell(r"\$ $")?.run("echo typed")?;
        Ok(list![output.stdout, output.retcode, typed, session.alive()])
    }

    pub fn http(&mut self) -> Result<Value> {
        let response = http::post("/a").query("b", 1).header("C", "d").body("e").send()?;
        Ok(list![response.status, response.header("x-f").map(str::to_owned), response.text()])
    }

    pub fn tcp(&mut self) -> Result<Value> {
        let channel = tcp::connect()?;
        channel.write_secret("password")?;
        datagram::send("device", "told")?;
        channel.read(100, Duration::from_secs(30)).map(Value::from_utf8_or_bytes)
    }
}
