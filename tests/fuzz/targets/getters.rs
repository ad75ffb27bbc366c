//! NAPALM's getters on any answers from a device, the guests' XML tree, and the hiding of secrets in any config.
#![no_main]

use proxyhost_getters::Device;
use proxyhost_sdk::xml;
use proxyhost_types::{Error, Map, Result, Value};

const SECRET: &str = "hunter2-hunter2";
/// NX-OS gives a checkpoint only by way of a file. `ping` and `traceroute` get no destination here, and send nothing.
const CHECKPOINT: [&str; 2] =
    ["checkpoint file temp_cp_file_from_napalm", "delete temp_cp_file_from_napalm no-prompt"];

/// Answers each command with the next section of the input.
struct Recording<'a>(std::str::Split<'a, &'static str>);

impl Device for Recording<'_> {
    fn text(&mut self, command: &str) -> Result<String> {
        // Some commands hold words from an earlier answer.
        let only_reads = command.starts_with("show ") || CHECKPOINT.contains(&command);
        assert!(only_reads && !command.contains(char::is_control), "{command:?}");
        Ok(self.0.next().unwrap_or_default().to_owned())
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        proxyhost_format::json::load(&self.text(command)?).map_err(Error::execution)
    }

    fn rpc(&mut self, operation: &str) -> Result<String> {
        assert!(xml::parse(operation).is_ok(), "{operation:?}");
        Ok(self.0.next().unwrap_or_default().to_owned())
    }

    fn now(&self) -> f64 {
        1.7e9
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    for driver in proxyhost_getters::drivers() {
        for getter in proxyhost_getters::offered(driver) {
            let mut device = Recording(input.split(proxyhost_fuzz::DIVIDER));
            if let Ok(result) = proxyhost_getters::get(driver, getter, &mut device, &Map::new()) {
                let is_data = matches!(result, Value::Map(_) | Value::List(_));
                assert!(is_data || getter == "_get_checkpoint_file", "{driver} {getter}");
            }
        }
    }

    if let Ok(tree) = xml::parse(input) {
        let again = xml::parse(&tree.to_xml()).expect("what is written reads back");
        assert_eq!(
            (&again.name, &again.text, again.children.len()),
            (&tree.name, &tree.text, tree.children.len())
        );
    }

    // Nothing that comes before a password lets it through.
    for (driver, line) in
        [("ios", "username ops password 0"), ("junos", "set system tacplus-server a secret")]
    {
        let config = format!("{}\n{line} {SECRET}\n", input.replace("hunter2", ""));
        let hidden = proxyhost_getters::sanitize(driver, &config).unwrap();
        assert!(!hidden.contains(SECRET), "{driver}: {hidden}");
    }
});
