//! Inventories in each format and encoding, and the values of `--set`.
#![no_main]

use std::collections::HashSet;

use proxyhost_format::inventory;
use proxyhost_fuzz::has_controls;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    // Without an extension, the content gives the format.
    for name in ["devices", "devices.csv", "devices.yaml"] {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        match inventory::read(&path) {
            Ok(read) => check(&read),
            Err(error) => assert!(!has_controls(&format!("{error:#}")), "{error:?}"),
        }
    }
    let sets: Vec<_> = String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect();
    if let Ok(device) = inventory::from_settings(None, "dummy", &sets) {
        assert_eq!(inventory::check_id(&device.id), Ok(()));
    }
});

fn check(read: &inventory::Inventory) {
    let mut ids = HashSet::new();
    for device in &read.devices {
        assert_eq!(inventory::check_id(&device.id), Ok(()));
        assert!(ids.insert(&device.id), "{} is there twice", device.id);
    }
    for message in read.problems.iter().chain(&read.notes) {
        assert!(!has_controls(message), "{message:?}");
    }
}
