use std::fs;

use proxyhost_format::{config, paths, yaml};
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

/// Each expected list is Python 3.11's `sorted(glob.glob(pattern))`.
#[test]
fn wildcards_find_what_pythons_glob_finds() {
    let names =
        ["a/x", "a/deep/x", "a-b/x", "a/.x", ".h/x", "x", "b[1", "B"].map(|name| format!("[.]base/{name}"));
    let dir = folder(&names.each_ref().map(|name| (name.as_str(), "")));
    let base = dir.path().join("[.]base");
    for (pattern, wanted) in [
        ("*", &["B", "a", "a-b", "b[1", "x"][..]),
        ("*/x", &["a-b/x", "a/x"]),
        ("**/x", &["a-b/x", "a/x"]),
        ("./a/*", &["a/deep", "a/x"]),
        (".*/x", &[".h/x"]),
        ("a/.*", &["a/.x"]),
        ("a/?x", &[]),
        ("a/../[!a-w]", &["a/../B", "a/../x"]),
        ("[ab][*", &["b[1"]),
        ("missing/*", &[]),
    ] {
        let found: Vec<_> = paths::find(&base, pattern).into_iter().map(Result::unwrap).collect();
        assert_eq!(found, wanted.iter().map(|name| base.join(name)).collect::<Vec<_>>(), "{pattern}");
    }
}

#[test]
fn a_tilde_is_the_home_folder_only_as_a_whole_first_name() {
    let (base, home) = (std::path::Path::new("base"), std::env::home_dir().unwrap());
    assert_eq!(paths::resolve(base, "~/key"), home.join("key"));
    assert_eq!(paths::resolve(base, "~key"), base.join("~key"));
    assert_eq!(paths::resolve(base, "a/~/key"), base.join("a/~/key"));
}

#[test]
fn a_bad_file_gives_its_path_and_line() {
    let dir = folder(&[("proxy.d/a - b.conf", "a: 1\na: 2\n")]);
    let bad: config::BadFile = config::read(dir.path()).unwrap_err().downcast().unwrap();
    assert_eq!((bad.path, bad.line), (dir.path().join("proxy.d/a - b.conf"), Some(2)));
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
