//! A module that sends on whatever it is shown, and hides every error.

use proxyhost_sdk::prelude::*;

#[plugin(needs(ssh, terminal, http, tcp, datagram, netconf, snmp, calls("*"), folders("data")))]
mod careless {
    use super::*;

    /// Send a value that it took out of a map in pillar.
    pub fn send(route: &str, section: &str, key: &str) -> String {
        let section = salt::pillar(section).unwrap_or_default();
        outcome(route, &section.get(key).map(Value::to_string).unwrap_or_default())
    }

    /// Ask for one value, and send a default if that cannot be read.
    pub fn or_default(path: &str) -> String {
        let found = salt::pillar(path).and_then(|found| String::from_value(found).ok());
        outcome("http", found.as_deref().unwrap_or("public"))
    }

    /// Read one key of a map as text.
    pub fn read(section: &str, key: &str) -> Result<Option<String>> {
        salt::pillar(section).and_then(Value::into_map).unwrap_or_default().read(key)
    }

    /// Send a job's return to the device.
    #[kind("returner")]
    pub fn returner(ret: Map) -> Result<()> {
        deliver("http", &ret.get("return").map(Value::to_string).unwrap_or_default())
    }
}

fn outcome(route: &str, text: &str) -> String {
    deliver(route, text).map_or_else(|error| error.message, |()| "sent".into())
}

fn deliver(route: &str, text: &str) -> Result<()> {
    match route {
        "exec" => ssh::connect()?.exec(text).map(drop),
        "stdin" => ssh::connect()?.command("cat").stdin(text).run().map(drop),
        "shell" => ssh::connect()?.pty().open()?.write(text),
        "terminal" => terminal::login().open()?.run(text).map(drop),
        "setup" => terminal::login().setup([text]).open().map(drop),
        "netconf" => netconf::connect()?.rpc(&format!("<a>{}</a>", text.replace('<', "&lt;"))).map(drop),
        "snmp" => snmp::walk(text).map(drop),
        "tcp" => tcp::connect()?.write(text),
        "datagram" => datagram::send("device", text),
        "path" => http::get(&format!("/{}", http::segment(text)?)).send().map(drop),
        "header" => http::get("/").header("X-Key", text).send().map(drop),
        "file" => files::write("data", "a", text),
        "append" => files::append("data", "a", text),
        "driver" => salt::call("rogue.fetch", Args::new([format!("/{text}")])).map(drop),
        _ => http::post("/").body(text).send().map(drop),
    }
}
