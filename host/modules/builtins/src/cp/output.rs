//! How a plugin writes the file that its caller has asked for.

pub use module::functions;

#[proxyhost_macros::module(name = "cp")]
mod module {
    use std::io;
    use std::path::Path;

    use proxyhost_core::Context;
    use proxyhost_types::{Error, Result};

    use crate::cp::disk::{self, on_file};

    /// For a plugin: write the file that the caller named in an argument such as the `dest` of `junos.cli`.
    ///
    /// Without `contents`, only check the path. A new file is for its owner alone.
    #[guest_safe]
    pub async fn write_output(cx: &Context, path: String, contents: Option<String>) -> Result<bool> {
        if cx.named_output() != Some(path.as_str()) {
            return Err(Error::denied(
                "no job or state has named this file; a plugin that names one needs cp.write_output in its \
                 calls under plugin_grants",
            ));
        }
        if !Path::new(&path).is_absolute() {
            return Err(Error::invocation(format!("Path '{path}' is not absolute")));
        }
        let write = move |file: &Path| -> io::Result<bool> {
            if !disk::folder_of(file).is_dir() {
                return Err(io::Error::other("its folder does not exist"));
            }
            match contents {
                None => {}
                Some(text) if file.exists() => disk::write(file, text.as_bytes(), false)?,
                Some(text) => disk::write_with_mode(file, text.as_bytes(), 0o600)?,
            }
            Ok(true)
        };
        on_file(path.into(), write).await
    }
}
