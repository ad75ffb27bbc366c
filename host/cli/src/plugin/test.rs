//! `proxyhost plugin test`: replays scripts against a real `.wasm`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use proxyhost_core::{Call, Folder, Guest as _, Health, Plugin as _, withhold};
use proxyhost_format::{text, yaml};
use proxyhost_types::{Args, Error, Manifest, Map, Value, map};
use proxyhost_wasm::{Environment, Guest, Plugin, Tree};

use super::device::Device;
use super::say;
use super::script::{Outcome, Script, Step};
use super::templates::Templates;

pub async fn run(file: Option<PathBuf>, mut scripts: Vec<PathBuf>) -> Result<ExitCode> {
    let file = match (file, &files_in(".", &["wasm"])[..]) {
        (Some(file), _) => file,
        (None, [only]) => only.clone(),
        (None, []) => bail!("there is no .wasm here; run `proxyhost plugin build`, or give --plugin FILE"),
        (None, _) => bail!("there are several .wasm files here; choose one with --plugin FILE"),
    };
    if scripts.is_empty() {
        scripts = files_in("tests", &["yaml", "yml"]);
        ensure!(!scripts.is_empty(), "there is no tests/*.yaml here, and no script was named");
    }
    let plugin = super::load(&file).await?;
    let mut tally = Tally::default();
    for path in scripts {
        let script = yaml::load(&text::read(&path)?).map_err(Into::into).and_then(Script::read);
        let script = script.with_context(|| path.display().to_string())?;
        say(path.display());
        replay(&plugin, script, &mut tally).await?;
    }
    say(format!("{} passed, {} failed", tally.passed, tally.failed));
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn files_in(folder: &str, endings: &[&str]) -> Vec<PathBuf> {
    let wanted =
        |path: &PathBuf| path.extension().is_some_and(|it| endings.iter().any(|ending| it == *ending));
    let entries = Path::new(folder).read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(wanted).collect();
    files.sort();
    files
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    /// Whether it passed.
    fn record(&mut self, name: &str, fault: Option<String>) -> bool {
        if let Some(fault) = &fault {
            say(format!("  FAIL  {name}: {fault}"));
            self.failed += 1;
        } else {
            say(format!("  ok    {name}"));
            self.passed += 1;
        }
        fault.is_none()
    }
}

async fn replay(plugin: &Plugin, script: Script, tally: &mut Tally) -> Result<()> {
    let Script { id, proxy, mut pillar, mut grains, files, init, steps, shutdown } = script;
    grains.insert("id", &id);
    pillar.insert("proxy", proxy.clone());
    let opts = map! { "id" => id, "proxy" => proxy, "test" => false };
    let templates = Arc::new(Templates::new(&opts, &pillar, &grains, files));
    let stage = Arc::new(Stage {
        manifest: plugin.manifest().clone(),
        trees: [pillar, grains, opts].map(Value::Map),
        context: Mutex::default(),
        folders: tempfile::tempdir()?,
        device: Device::default(),
    });
    for (_, folder) in stage.folders() {
        std::fs::create_dir_all(folder.path)?;
    }
    let new_guest = || Guest::new(plugin.clone(), Some(Arc::new(stage.device.clone())));
    let mut driver = new_guest();
    if plugin.is_driver() {
        let config =
            stage.lookup(Tree::Opts, &["proxy".into()]).and_then(Value::into_map).unwrap_or_default();
        let fault = stage.play(&mut driver, init, Ok(Call::Init(config))).await;
        if !tally.record("init", fault) || steps.is_empty() {
            return Ok(());
        }
    }
    for mut step in steps {
        let name = step.call.clone();
        let (call, on_driver) = resolve(plugin, &templates, &mut step).await;
        let fault = if !on_driver {
            stage.play(&mut new_guest(), step, call).await
        } else if driver.health() == Health::Gone {
            Some("the driver ended in an earlier step".to_owned())
        } else {
            stage.play(&mut driver, step, call).await
        };
        tally.record(&name, fault);
    }
    if driver.health() != Health::Gone {
        tally.record("shutdown", stage.play(&mut driver, shutdown, Ok(Call::Shutdown)).await);
    }
    Ok(())
}

/// The export that a step names, and whether it runs on the driver.
async fn resolve(
    plugin: &Plugin,
    templates: &Arc<Templates>,
    step: &mut Step,
) -> (Result<Call, Error>, bool) {
    let mut exports = plugin.manifest().functions.iter();
    let export = exports.find(|export| export.kind == step.kind && export.signature.name == step.call);
    match (export, step.call.as_str()) {
        (Some(export), name) => {
            let args = templates.bind(export, std::mem::take(&mut step.args)).await;
            let call =
                args.map(|args| Call::Invoke { kind: export.kind.clone(), name: name.to_owned(), args });
            (call, export.on_driver)
        }
        (None, "test.ping") if plugin.is_driver() => (Ok(Call::Ping), true),
        (None, "grains.items") if plugin.is_driver() => (Ok(Call::Grains), true),
        (None, name) => (Err(Error::unavailable(format!("'{name}' is not available."))), false),
    }
}

/// A device whose operator has granted all that the manifest needs.
struct Stage {
    manifest: Manifest,
    /// In the order of [`Tree`], with their credentials.
    trees: [Value; 3],
    context: Mutex<HashMap<String, Vec<u8>>>,
    folders: tempfile::TempDir,
    device: Device,
}

impl Stage {
    /// Makes one call, and gives what was wrong with it.
    async fn play(
        self: &Arc<Self>,
        guest: &mut Guest,
        step: Step,
        call: Result<Call, Error>,
    ) -> Option<String> {
        self.device.plan(step.device);
        let result = async { guest.run(self.clone(), call?).await }.await;
        let fault = match (step.outcome, result) {
            (Outcome::Returns(wanted), Ok(got)) if wanted != got => {
                Some(format!("it returned {}, not {}", got.repr(), wanted.repr()))
            }
            (Outcome::Fails(_), Ok(got)) => Some(format!("it was to fail, but returned {}", got.repr())),
            (Outcome::Fails(text), Err(error)) if error.message.contains(&text) => None,
            (Outcome::Fails(text), Err(error)) => {
                Some(format!("it failed with {:?}, not {text:?}", error.message))
            }
            (_, Err(error)) => Some(format!("it failed: {error}")),
            (_, Ok(_)) => None,
        };
        self.device.complaint().or(fault).or_else(|| self.device.left_over())
    }

    fn settings(&self) -> Map {
        self.trees[Tree::Opts as usize].get("proxy").and_then(Value::as_map).cloned().unwrap_or_default()
    }

    fn needs(&self, key: &str, listed: &[String], name: &str) -> Result<(), Error> {
        if listed.iter().any(|pattern| proxyhost_matcher::glob(pattern, name)) {
            return Ok(());
        }
        Err(Error::denied(format!("the plugin's manifest must list {name} in needs.{key}")))
    }
}

#[async_trait]
impl Environment for Stage {
    async fn call(&self, kind: String, name: String, args: Args) -> Result<Value, Error> {
        if kind != "proxy" && !self.manifest.functions.iter().any(|own| own.signature.name == name) {
            self.needs("calls", &self.manifest.needs.calls, &name)?;
        }
        self.device.salt(&name, args)
    }

    fn lookup(&self, tree: Tree, path: &[String]) -> Option<Value> {
        let seen = Value::Map(withhold(&self.manifest.name, self.trees[tree as usize].as_map()?));
        seen.descend(path.iter().map(String::as_str)).cloned()
    }

    fn get_context(&self, key: &str) -> Option<Vec<u8>> {
        self.context.lock().get(key).cloned()
    }

    fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<(), Error> {
        let mut context = self.context.lock();
        context.remove(key);
        context.extend(packed.map(|packed| (key.to_owned(), packed)));
        Ok(())
    }

    fn endpoint(&self, transport: &str, name: &str) -> Result<Map, Error> {
        self.needs("transports", &self.manifest.needs.transports, transport)?;
        if name != "device" {
            self.needs("endpoints", &self.manifest.needs.endpoints, name)?;
        }
        Ok(Map::new())
    }

    fn secret(&self, name: &str) -> Result<String, Error> {
        self.needs("secrets", &self.manifest.needs.secrets, name)?;
        let secret = self.settings().lookup(name, ":").map(Value::to_string);
        secret.ok_or_else(|| Error::invocation(format!("the script has no setting proxy:{name}")))
    }

    fn folder(&self, name: &str, _write: bool) -> Result<Folder, Error> {
        let found = self.folders().into_iter().find(|(needed, _)| needed == name).map(|(_, folder)| folder);
        found.ok_or_else(|| Error::denied(format!("the plugin's manifest must list {name} in needs.folders")))
    }

    fn folders(&self) -> Vec<(String, Folder)> {
        // By number, since the names are the plugin's to choose.
        let folder =
            |index: usize| Folder { path: self.folders.path().join(index.to_string()), writable: true };
        self.manifest
            .needs
            .folders
            .iter()
            .enumerate()
            .map(|(index, name)| (name.clone(), folder(index)))
            .collect()
    }

    fn log(&self, level: &str, message: &str) {
        say(format!("        {level}: {message}"));
    }
}
