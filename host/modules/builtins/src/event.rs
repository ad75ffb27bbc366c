//! Salt's `event` module.

pub use module::functions;

#[proxyhost_macros::module(name = "event")]
mod module {
    use proxyhost_core::{Context, Event};
    use proxyhost_options as opt;
    use proxyhost_types::{Kwargs, Map, Result, Value};

    /// Put an event on this device's own bus, where its engines hear it.
    pub fn fire(cx: &Context, data: Value, tag: &str) -> bool {
        cx.minion().fire_local(tag, &data);
        true
    }

    /// Send an event to the master, or queue it while the master is away. False if there is no master.
    ///
    /// `preload` adds keys beside `data`.
    pub async fn fire_master(cx: &Context, data: Value, tag: &str, preload: Option<Map>) -> Result<bool> {
        cx.minion().fire_local(tag, &data);
        let event = Event { preload: preload.unwrap_or_default(), ..Event::new(tag, data) };
        cx.upstream().send_event(cx.id(), event).await
    }

    /// Send an event, with any keyword arguments in its data. With no master, only engines hear it.
    ///
    /// `with_env`, `with_grains` and `with_pillar` add that data: all of it, or the keys of a list.
    ///
    /// ```text
    /// salt sw1 event.send site/link/down port=Gi0/1
    /// ```
    pub async fn send(
        cx: &Context,
        tag: &str,
        data: Option<Value>,
        preload: Option<Map>,
        #[default(false)] with_env: Value,
        #[default(false)] with_grains: Value,
        #[default(false)] with_pillar: Value,
        #[default(false)] with_env_opts: bool,
        kwargs: Kwargs,
    ) -> Result<bool> {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        // A plugin that may send events may still not read this machine's environment.
        let environ = std::env::vars_os()
            .filter(|(name, _)| !cx.is_guest() && !proxyhost_format::inventory::is_secret_variable(name))
            .map(|(name, value)| (text(name), text(value)))
            .collect();
        let mut body = Map::new();
        for (key, wanted, mut tree) in [
            ("environ", with_env, environ),
            ("grains", with_grains, cx.grains()),
            ("pillar", with_pillar, cx.pillar()),
        ] {
            if let Value::List(keys) = &wanted {
                let keys: std::collections::HashSet<_> = keys.iter().collect();
                tree.retain(|key, _| keys.contains(key));
            }
            if wanted.is_truthy() {
                if cx.is_guest() {
                    tree.values().try_for_each(proxyhost_types::withheld::refuse_within)?;
                }
                body.insert(key, tree);
            }
        }
        if with_env_opts {
            let opts = cx.opts();
            body.extend([opt::SALTENV.name, opt::PILLARENV.name].map(|key| (key, opts.get(key))));
        }
        body.extend(kwargs.0);
        body.extend(data.and_then(Value::into_map).unwrap_or_default());
        fire_master(cx, body.into(), tag, preload).await.map(|_| true)
    }
}
