//! `netmiko.send_config`, which is built in for the same reason as `net.load_template`.

pub use module::functions;

#[proxyhost_macros::module(name = "netmiko")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Args, Code, Error, Kwargs, Map, Result, Value};

    use crate::rendering::{self, Template};

    /// Render config from a file or from commands, type it, and return the transcript.
    ///
    /// A line that the device rejects stops the push and fails the job. With `test=True` nothing is typed.
    ///
    /// ```text
    /// salt sw1 netmiko.send_config config_commands="['ntp server {{ pillar.ntp }}']"
    /// salt mx1 netmiko.send_config salt://ntp.jinja commit=True
    /// ```
    #[guest_safe]
    pub async fn send_config(
        cx: &Context,
        config_file: Option<String>,
        config_commands: Option<Vec<String>>,
        #[default("jinja")] template_engine: Value,
        #[default(false)] commit: bool,
        context: Option<Map>,
        defaults: Option<Map>,
        #[default("base")] saltenv: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let mut template = match (config_file.filter(|file| !file.is_empty()), config_commands) {
            (Some(file), _) => rendering::read(cx, &file, saltenv)
                .await?
                .ok_or_else(|| Error::execution(format!("Source file {file} not found")))?,
            (None, Some(commands)) => Template {
                name: "<string>".into(),
                saltenv: saltenv.unwrap_or("base".into()),
                text: commands.join("\n"),
                ..Template::default()
            },
            (None, None) => return Err(Error::invocation("give config_file or config_commands")),
        };
        let config = if template_engine.is_truthy() {
            rendering::check_engine(&template_engine.to_string())?;
            template.context = defaults.into_iter().chain(context).flatten().collect();
            rendering::text(cx, template).await?
        } else {
            template.text
        };
        let args = Args { positional: vec![config.into(), commit.into()], keywords: kwargs.clean() };
        cx.call_kind("proxy", "send_rendered", args).await.map_err(|error| match error.code {
            Code::Unavailable => Error::unavailable("'netmiko.send_config' is not available."),
            _ => error,
        })
    }
}
