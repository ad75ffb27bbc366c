use std::fs;

use proxyhost_format::{config, yaml};
use proxyhost_types::Map;
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

fn map(text: &str) -> Map {
    yaml::load(text).unwrap().into_map().unwrap()
}

#[test]
fn no_file_differs_from_an_empty_one() {
    assert_eq!(config::read(folder(&[]).path()).unwrap(), None);
    assert_eq!(config::read(folder(&[("proxy", "# nothing\n")]).path()).unwrap(), Some(Map::new()));
    assert_eq!(config::read(folder(&[("proxy.d/a.conf", "id: 7")]).path()).unwrap(), Some(map("id: '7'")));
}

#[test]
fn includes_merge_with_each_other_and_replace_keys_of_the_main_file() {
    let dir = folder(&[
        ("proxy", "include: extra/*\nkept: 1\ngrains: {main: 1}\nlast: main\nproxy: {password: 0123}"),
        ("proxy.d/b.conf", "grains: {b: 1, list: [2]}\nschedule: {job: {hours: 1}}\nlast: b"),
        ("proxy.d/a.conf", "grains: {a: 1, list: [1]}\nschedule: {job: {seconds: 5}}"),
        ("proxy.d/.hidden.conf", "{"),
        ("proxy.d/a.conf.bak", "{"),
        ("proxy.d/_schedule.conf", "{"),
        ("extra/one", "last: extra"),
    ]);
    let wanted = "{include: extra/*, kept: 1, grains: {a: 1, b: 1, list: [1, 2]}, last: extra,
        schedule: {job: {hours: 1}}, proxy: {password: '0123'}}";
    assert_eq!(config::read(dir.path()).unwrap(), Some(map(wanted)));
}

#[test]
fn a_device_reads_only_its_own_folder() {
    let dir = folder(&[("proxy.d/all.conf", "a: 1"), ("proxy.d/sw1/own.conf", "b: 2")]);
    assert_eq!(config::read_device(dir.path(), "sw1").unwrap(), map("b: 2"));
    assert_eq!(config::read_device(dir.path(), "sw*").unwrap(), Map::new());
    assert!(config::read_device(dir.path(), "../proxy.d").is_err());
}

#[test]
fn errors_name_the_file_and_the_cause() {
    for (text, cause) in [
        ("a: 1\nb: c: hunter2\n", "line 2, column 5: mapping values are not allowed in this context"),
        ("a: 1\na: 2\n", "line 2, column 1: found conflicting ID 'a'"),
        ("- a\n", "conf should be a document, not <class 'list'>."),
        ("include: bad.conf\n", "it includes itself, or lies over 16 includes deep"),
    ] {
        let dir = folder(&[("proxy.d/bad.conf", text)]);
        let path = dir.path().join("proxy.d/bad.conf");
        let wanted = format!("Error parsing configuration file: {} - {cause}", path.display());
        assert_eq!(format!("{:#}", config::read(dir.path()).unwrap_err()), wanted);
    }
}
