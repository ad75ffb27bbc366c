//! The files of a device, through its driver's `fs_*` functions. `docs/operate/files.md` has the contract.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use proxyhost_builtins::digest;
use proxyhost_core::{Context, MAX_FILE_BYTES};
use proxyhost_types::{Args, Code, Error, FromValue, Kind, Map, Result, Value, map};

use super::disk::{Account, Accounts, Disk, Found, Ids, Stat, fault, too_large};
use crate::place::Place;

/// Contents travel in pieces that fit well within a plugin's memory.
const PIECE: usize = 2 << 20;

pub struct Device(pub Context);

impl Device {
    async fn ask<T: FromValue>(&self, function: &str, keywords: Map) -> Result<T> {
        let answer =
            self.0.call_kind(&Kind::Proxy, function, Args { positional: Vec::new(), keywords }).await?;
        T::from_value(answer).map_err(|error| Error::execution(format!("the driver's {function} {error}")))
    }

    /// For work on one path, which an error then names.
    async fn on<T: FromValue>(&self, function: &str, path: &Path, mut keywords: Map) -> Result<T> {
        keywords.insert("path", path_value(path));
        self.ask(function, keywords).await.map_err(|error| match error.code {
            Code::Execution => error.context(format!("{} on the device", path.display())),
            _ => error,
        })
    }

    async fn change(&self, function: &str, path: &Path, keywords: Map) -> Result<()> {
        self.on::<Value>(function, path, keywords).await.map(drop)
    }
}

/// What a write has stored on the device so far. It is removed if the write fails, or its job is killed.
struct Draft<'a> {
    cx: &'a Context,
    path: Option<Value>,
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let Some(path) = self.path.take() else { return };
        let device = Device(self.cx.outlasting());
        // If the device is out of reach, its driver finds the draft at a later write.
        tokio::spawn(async move { device.ask::<Value>("fs_remove", map! { "path" => path }).await });
    }
}

fn path_value(path: &Path) -> Value {
    Value::from_utf8_or_bytes(path.as_os_str().as_bytes().to_vec())
}

fn id_keywords(ids: Ids) -> Map {
    map! { "uid" => ids.uid, "gid" => ids.gid, "mode" => ids.mode.map(|mode| mode.0) }
}

/// Text or bytes.
struct Raw(Vec<u8>);

impl Raw {
    fn path(self) -> PathBuf {
        OsStr::from_bytes(&self.0).into()
    }
}

impl FromValue for Raw {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(text) => Ok(Self(text.into_bytes())),
            Value::Bytes(bytes) => Ok(Self(bytes)),
            _ => Err(Error::invocation("must be text or bytes")),
        }
    }
}

fn field<T: FromValue>(map: &Map, key: &str) -> Result<T> {
    map.read(key)?.ok_or_else(|| Error::execution(format!("the driver's answer has no '{key}'")))
}

impl FromValue for Stat {
    fn from_value(value: Value) -> Result<Self> {
        let map = Map::from_value(value)?;
        Ok(Self {
            bits: field(&map, "mode")?,
            uid: field(&map, "uid")?,
            gid: field(&map, "gid")?,
            size: field(&map, "size")?,
            inode: field(&map, "inode")?,
            times: [field(&map, "atime")?, field(&map, "mtime")?, field(&map, "ctime")?],
        })
    }
}

#[async_trait]
impl Disk for Device {
    fn place(&self) -> Place {
        Place::Device
    }

    async fn peek(&self, path: &Path) -> Result<Found> {
        let found: Map = self.on("fs_look", path, Map::new()).await?;
        Ok(Found {
            own: found.read("own")?,
            followed: found.read("followed")?,
            link: found.read("link")?.map(Raw::path),
            is_hidden: found.read("hidden")?.unwrap_or(false),
        })
    }

    async fn list(&self, folder: &Path) -> Result<Vec<(OsString, Stat)>> {
        let mut entries = Vec::new();
        for (name, stat) in self.on::<Map>("fs_list", folder, Map::new()).await? {
            let name = Raw::from_value(name)?.path();
            // Anything else would lead a walk out of its folder, or round in a circle.
            if !name.components().eq([Component::Normal(name.as_os_str())]) {
                return Err(fault(folder, format!("the device lists {name:?}, which is not a name")));
            }
            entries.push((name.into(), Stat::from_value(stat)?));
        }
        Ok(entries)
    }

    async fn real_path(&self, path: &Path) -> Result<PathBuf> {
        let real = self.on::<Raw>("fs_real_path", path, Map::new()).await?.path();
        // The path of a backup on the proxy's machine is made from this.
        if !real.is_absolute() || real.components().any(|step| step == Component::ParentDir) {
            return Err(fault(path, format!("the device gives {real:?} as its real path")));
        }
        Ok(real)
    }

    async fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let Raw(piece) =
                self.on("fs_read", path, map! { "offset" => bytes.len(), "size" => PIECE }).await?;
            bytes.extend_from_slice(&piece);
            if bytes.len() > MAX_FILE_BYTES {
                return Err(fault(path, too_large()));
            }
            if piece.len() < PIECE {
                return Ok(bytes);
            }
        }
    }

    async fn digest(&self, path: &Path, form: String) -> Result<String> {
        let bytes = self.read(path).await?;
        proxyhost_fair::compute(self.0.id(), move || digest::hex(&form, &bytes[..])).await?
    }

    async fn write(&self, path: &Path, bytes: &[u8], ids: Ids) -> Result<Stat> {
        let mut draft = Draft { cx: &self.0, path: None };
        if bytes.len() > PIECE {
            // It starts empty, so that its path is known before the slow part.
            let Raw(made) = self.on("fs_draft", path, map! { "data" => Value::Bytes(Vec::new()) }).await?;
            draft.path = Some(Value::from_utf8_or_bytes(made));
        }
        let mut rest = bytes;
        while rest.len() > PIECE {
            let (piece, later) = rest.split_at(PIECE);
            let keywords = map! { "data" => Value::Bytes(piece.to_vec()), "draft" => draft.path.clone() };
            self.change("fs_draft", path, keywords).await?;
            rest = later;
        }
        let mut keywords = id_keywords(ids);
        keywords.extend(
            map! { "data" => Value::Bytes(rest.to_vec()), "draft" => draft.path.clone(), "size" => bytes.len() },
        );
        let written = self.on("fs_write", path, keywords).await?;
        draft.path = None;
        Ok(written)
    }

    async fn append(&self, path: &Path, lines: String) -> Result<()> {
        self.change("fs_append", path, map! { "data" => Value::Bytes(lines.into_bytes()) }).await
    }

    async fn touch(&self, path: &Path) -> Result<()> {
        self.change("fs_touch", path, Map::new()).await
    }

    async fn set_ids(&self, path: &Path, ids: Ids) -> Result<()> {
        self.change("fs_set_ids", path, id_keywords(ids)).await
    }

    async fn make_folder(&self, path: &Path) -> Result<bool> {
        self.on("fs_mkdir", path, Map::new()).await
    }

    async fn delete(&self, path: &Path) -> Result<()> {
        self.change("fs_remove", path, Map::new()).await
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.change("fs_rename", from, map! { "to" => path_value(to) }).await
    }

    async fn link(&self, path: &Path, target: &Path) -> Result<()> {
        self.change("fs_link", path, map! { "target" => path_value(target) }).await
    }

    async fn account(&self, among: Accounts, key: &str) -> Result<Option<Account>> {
        let database = match among {
            Accounts::Users => "passwd",
            Accounts::Groups => "group",
        };
        let found: Option<Map> =
            self.ask("fs_account", map! { "database" => database, "key" => key }).await?;
        let Some(found) = found else { return Ok(None) };
        let home = found.read("home")?.unwrap_or_default();
        Ok(Some(Account { name: field(&found, "name")?, id: field(&found, "id")?, home }))
    }

    async fn home(&self) -> Result<Option<String>> {
        self.ask("fs_home", Map::new()).await
    }

    fn temp_folder(&self) -> PathBuf {
        "/tmp".into()
    }
}
