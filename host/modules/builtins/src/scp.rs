//! Salt's `scp` module. The host streams the files, so none passes through a plugin or is held in memory.

mod keywords;
mod sources;

pub use module::functions;

#[proxyhost_macros::module(name = "scp")]
mod module {
    use std::path::Path;

    use proxyhost_core::Context;
    use proxyhost_types::{Error, FromValue, Kwargs, Result, Value, map};

    use super::keywords::Keywords;
    use super::sources;

    /// Copy files to the device, by SCP or SFTP. They are salt:// URLs or local paths, and may have any size.
    ///
    /// Keywords: socket_timeout (60), transfer_timeout (21600), and for another server hostname, port, username,
    /// password, key_filename, passphrase and auto_add_policy.
    ///
    /// ```text
    /// salt sw1 scp.put salt://images/os.bin flash:os.bin
    /// salt mx1 scp.put salt://scripts /var/db recursive=True protocol=sftp
    /// ```
    #[guest_safe]
    pub async fn put(
        cx: &Context,
        files: Vec<String>,
        remote_path: Option<String>,
        #[default(false)] recursive: bool,
        #[default(false)] preserve_times: bool,
        #[default("base")] saltenv: Option<String>,
        #[default("scp")] protocol: &str,
        test: Option<bool>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let Keywords { login, mut options } = Keywords::read(kwargs, protocol)?;
        options.insert("preserve_times", preserve_times);
        let transfers = cx.transfers(login).await?;
        let found = sources::find(cx, &files, saltenv, recursive).await?;
        if is_dry(cx, test)? {
            return Ok(rehearsal(
                found.iter().filter(|entry| !entry.is_folder()).map(|entry| &entry.name).collect(),
            ));
        }
        let remote = remote_path.filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned());
        transfers.upload(&sources::fetch(cx, found).await?, &remote, &options).await?;
        Ok(Value::Nil)
    }

    /// Copy a file or a folder from the device to the proxy's machine. `local_path` is a folder, or the new name.
    ///
    /// It has the keywords of `scp.put`, and max_mb (16384).
    ///
    /// ```text
    /// salt sw1 scp.get flash:config.text /var/backups/sw1.cfg
    /// ```
    pub async fn get(
        cx: &Context,
        remote_path: &str,
        #[default("")] local_path: Option<String>,
        #[default(false)] recursive: bool,
        #[default(false)] preserve_times: bool,
        #[default("scp")] protocol: &str,
        test: Option<bool>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let Keywords { login, mut options } = Keywords::read(kwargs, protocol)?;
        options.extend([("recursive", recursive), ("preserve_times", preserve_times)]);
        let Some(local) = local_path.filter(|path| Path::new(path).is_absolute()) else {
            return Err(Error::invocation("local_path must be an absolute path on the proxy's machine"));
        };
        let transfers = cx.transfers(login).await?;
        if is_dry(cx, test)? {
            return Ok(rehearsal(vec![remote_path].into()));
        }
        transfers.download(remote_path, local.into(), &options).await?;
        Ok(Value::Nil)
    }

    fn is_dry(cx: &Context, test: Option<bool>) -> Result<bool> {
        test.map_or_else(|| bool::from_value(cx.opts().get("test").cloned().unwrap_or_default()), Ok)
    }

    fn rehearsal(files: Value) -> Value {
        map! { "test" => true, "files" => files }.into()
    }
}
