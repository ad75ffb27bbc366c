//! Salt's `log` module, for messages from templates.

pub use module::functions;

#[proxyhost_macros::module(name = "log")]
mod module {
    use std::sync::Mutex;
    use std::time::Instant;

    use proxyhost_core::Context;
    use proxyhost_types::Value;

    const MAX_CHARS: usize = 8192;
    /// For all plugins together, so that a template is no way around a plugin's own limit.
    const GUEST_LINES_PER_SECOND: u32 = 100;

    fn is_admitted(cx: &Context) -> bool {
        static WINDOW: Mutex<Option<(Instant, u32)>> = Mutex::new(None);
        if !cx.is_guest() {
            return true;
        }
        let Ok(mut window) = WINDOW.lock() else { return true };
        let (start, lines) =
            window.filter(|(start, _)| start.elapsed().as_secs() == 0).unwrap_or((Instant::now(), 0));
        *window = Some((start, lines.saturating_add(1)));
        lines < GUEST_LINES_PER_SECOND
    }

    /// The message is masked before it is cut, so that half a password cannot slip through.
    macro_rules! write_at {
        ($level:ident, $cx:expr, $message:expr) => {{
            if tracing::event_enabled!(tracing::Level::$level) && is_admitted($cx) {
                let line = $cx.scrub(&$message.to_string());
                tracing::event!(tracing::Level::$level, device = $cx.id(), "{:.*}", MAX_CHARS, line);
            }
            true
        }};
    }

    /// Log a message at level debug.
    #[guest_safe]
    pub fn debug(cx: &Context, message: Value) -> bool {
        write_at!(DEBUG, cx, message)
    }

    /// Log a message at level info.
    #[guest_safe]
    pub fn info(cx: &Context, message: Value) -> bool {
        write_at!(INFO, cx, message)
    }

    /// Log a message at level warning.
    #[guest_safe]
    pub fn warning(cx: &Context, message: Value) -> bool {
        write_at!(WARN, cx, message)
    }

    /// Log a message at level error, which is the highest.
    #[guest_safe]
    #[alias("critical")]
    #[alias("exception")]
    pub fn error(cx: &Context, message: Value) -> bool {
        write_at!(ERROR, cx, message)
    }
}
