//! The `cp` functions that carry files the other way: from `salt-cp`, and to the master.

pub use module::functions;

#[proxyhost_macros::module(name = "cp")]
mod module {
    use std::fs;
    use std::path::{Path, PathBuf};

    use base64::Engine;
    use proxyhost_core::{Context, FilePart};
    use proxyhost_types::{Error, Map, Result, Value};
    use tokio::io::AsyncReadExt;

    use crate::cp::disk::{self, on_file};
    use crate::cp::server::confined;

    /// Salt's default `file_buffer_size`.
    const PUSH_CHUNK: u64 = 256 * 1024;

    /// Write the files that `salt-cp` sends to the proxy's machine.
    pub async fn recv(cx: &Context, files: Map, dest: String, on_proxy: Option<bool>) -> Result<Value> {
        disk::confirm_place(cx, on_proxy)?;
        on_file(dest.into(), |dest| {
            let mut written = Map::new();
            for (source, content) in files {
                let target = match Path::new(&source.to_string()).file_name() {
                    Some(name) if dest.is_dir() => dest.join(name),
                    _ if disk::folder_of(dest).is_dir() => dest.to_owned(),
                    _ => return Ok("Destination unavailable".into()),
                };
                let done = content.as_bytes().is_some_and(|bytes| disk::write(&target, bytes, false).is_ok());
                written.insert(disk::text(&target), done);
            }
            Ok(written.into())
        })
        .await
    }

    /// Write one piece of a file that `salt-cp --chunked` sends. A null `chunk` makes a folder.
    pub async fn recv_chunked(
        cx: &Context,
        dest: String,
        chunk: Value,
        #[default(false)] append: bool,
        #[default(true)] compressed: bool,
        mode: Option<u32>,
        on_proxy: Option<bool>,
    ) -> Result<Value> {
        disk::confirm_place(cx, on_proxy)?;
        let decode = |text| base64::engine::general_purpose::STANDARD.decode(text).ok();
        let wrong = || Error::invocation("'chunk' must be base64");
        let chunk =
            if chunk.is_nil() { None } else { Some(chunk.as_bytes().and_then(decode).ok_or_else(wrong)?) };
        on_file(dest.into(), move |dest| {
            let Some(mut bytes) = chunk else {
                if dest.is_file() {
                    return Ok("Path exists and is a file".into());
                }
                return fs::create_dir_all(dest).map(|()| true.into());
            };
            if compressed && !bytes.is_empty() {
                bytes = disk::read_all(flate2::read::MultiGzDecoder::new(&bytes[..]))?;
            }
            fs::create_dir_all(disk::folder_of(dest))?;
            match mode {
                Some(mode) if !append => disk::write_with_mode(dest, &bytes, mode)?,
                _ => disk::write(dest, &bytes, append)?,
            }
            Ok(true.into())
        })
        .await
    }

    /// Send a file from the proxy's machine to the master's cache. The master needs `file_recv: True`.
    ///
    /// ```text
    /// salt sw1 cp.push /var/backups/sw1.cfg upload_path=/running.cfg
    /// ```
    pub async fn push(
        cx: &Context,
        path: &str,
        #[default(false)] keep_symlinks: bool,
        upload_path: Option<String>,
        #[default(false)] remove_source: bool,
        on_proxy: Option<bool>,
    ) -> Result<bool> {
        disk::confirm_place(cx, on_proxy)?;
        let Some(real) = resolved(path).await.filter(|real| real.is_file()) else { return Ok(false) };
        let file = if keep_symlinks { path.into() } else { real };
        let name = upload_path.filter(|name| !name.is_empty()).unwrap_or_else(|| disk::text(&file));
        let sent = upload(cx, &file, &name).await?;
        if sent && remove_source {
            on_file(file, |file| fs::remove_file(file)).await?;
        }
        Ok(sent)
    }

    /// As `cp.push`, for every file in a folder, or those whose names fit `glob`.
    pub async fn push_dir(
        cx: &Context,
        path: &str,
        glob: Option<String>,
        upload_path: Option<String>,
        on_proxy: Option<bool>,
    ) -> Result<bool> {
        disk::confirm_place(cx, on_proxy)?;
        let Some(root) = resolved(path).await else { return Ok(false) };
        if root.is_file() {
            return push(cx, path, false, upload_path, false, on_proxy).await;
        }
        let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut files = on_file(root.clone(), disk::walk).await?;
        files.retain(|file| glob.as_ref().is_none_or(|glob| proxyhost_matcher::glob(glob, &name(file))));
        let folder = upload_path.map_or_else(|| root.clone(), PathBuf::from);
        for file in &files {
            let name = folder.join(file.strip_prefix(&root).unwrap_or(file));
            if !upload(cx, file, &disk::text(&name)).await? {
                return Ok(false);
            }
        }
        Ok(!files.is_empty())
    }

    async fn resolved(path: &str) -> Option<PathBuf> {
        let plain = Path::new(path).is_absolute() && !path.contains("../");
        tokio::fs::canonicalize(plain.then_some(path)?).await.ok()
    }

    async fn upload(cx: &Context, path: &Path, name: &str) -> Result<bool> {
        let Some(name) = confined(name.trim_start_matches('/')) else {
            return Ok(false);
        };
        let failed = |error| Error::execution(format!("{}: {error}", path.display()));
        let mut file = tokio::fs::File::from_std(on_file(path.to_owned(), disk::open).await?);
        let size = file.metadata().await.map_err(failed)?.len();
        let mut sent = 0;
        loop {
            let mut data = Vec::new();
            let count = (&mut file).take(PUSH_CHUNK).read_to_end(&mut data).await.map_err(failed)? as u64;
            let part = FilePart { path: &name, size, offset: sent, data };
            if !cx.upstream().push_file(cx.id(), part).await? {
                tracing::error!(
                    device = cx.id(),
                    "The master refused {name:?}; see its file_recv and file_recv_max_size"
                );
                return Ok(false);
            }
            sent += count;
            if count < PUSH_CHUNK || sent >= size {
                return Ok(true);
            }
        }
    }
}
