//! The one way for a plugin to read a local file outside its folders: its caller has named that file to it.

pub use module::functions;

#[proxyhost_macros::module(name = "cp")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_core::location::read_local;
    use proxyhost_types::{Result, Value};

    /// As `cp.get_file_str`, for a local file whose path the caller of a plugin's function gave among the arguments.
    ///
    /// It is for a plugin, which cannot read any other local file this way.
    #[guest_safe]
    pub async fn get_argument_str(cx: &Context, path: &str) -> Result<Value> {
        let Some(bytes) = read_local(cx.file_among_arguments(path)?).await? else { return Ok(false.into()) };
        Ok(proxyhost_encoding::decode(&bytes).map_or(Value::Bytes(bytes), Value::Str))
    }
}
