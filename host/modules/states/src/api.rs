//! `state.*`, as callers see it.

use proxyhost_builtins::rendering::mark;
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

use self::runs::*;
use crate::compile::{self, High};
use crate::session::{Halt, PILLAR_FAILURE, Session, asked};

mod runs;

pub use module::functions;

/// Gives a run that could not start Salt's form: a list of messages, with a return code.
async fn answer(cx: &Context, work: impl Future<Output = Result<Value, Halt>>) -> Result<Value> {
    match work.await {
        Ok(value) => Ok(value),
        Err(Halt::Messages(retcode, messages)) => {
            cx.set_retcode(retcode);
            Ok(messages.iter().map(|message| cx.scrub(&mark::plain(message))).collect())
        }
        Err(Halt::Error(error)) => Err(Error { message: mark::plain(&error.message).into(), ..error }),
    }
}

/// As [`answer`], for what only shows: a template's failed command is not its failure.
async fn show(
    cx: &Context,
    fun: &str,
    asked: Map,
    work: impl AsyncFnOnce(&Session) -> Result<Value, Halt>,
) -> Result<Value> {
    answer(cx, async {
        let mut shown = work(&Session::for_files(cx, fun, asked).await?).await?;
        mark::remove(&mut shown);
        cx.set_retcode(0);
        Ok(shown)
    })
    .await
}

/// What `show_sls` gave, for a yes or a no. A broken pillar says nothing of what exists.
fn unless_pillar_failed(cx: &Context, shown: Value) -> Result<Value> {
    match shown.as_list() {
        Some(messages) if cx.retcode() == PILLAR_FAILURE => {
            Err(Error::execution(messages.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")))
        }
        _ => Ok(shown),
    }
}

#[module(name = "state")]
mod module {
    use super::*;

    /// Apply the named SLS files, or with no name the highstate.
    ///
    /// Keywords: test, queue, concurrent, saltenv, pillar, pillarenv, exclude, whitelist, failhard, force, terse,
    /// mock, state_events, sync_mods.
    ///
    /// ```text
    /// salt '*' state.apply ntp,snmp test=True pillar='{"site": "ams"}'
    /// ```
    #[outputter("highstate")]
    pub async fn apply(cx: &Context, mods: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        match mods.filter(Value::is_truthy) {
            Some(mods) => answer(cx, run_sls(cx, mods, kwargs.clean())).await,
            None => answer(cx, run_top(cx, None, kwargs.clean())).await,
        }
    }

    /// As `state.apply`, but always a dry run.
    #[outputter("highstate")]
    pub async fn test(cx: &Context, mods: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        apply(cx, mods, Kwargs(asked(kwargs, map! { "test" => true }))).await
    }

    /// Apply the named SLS files: a list, or names with commas between them. A name may be a glob.
    #[outputter("highstate")]
    pub async fn sls(
        cx: &Context,
        mods: Value,
        test: Option<Value>,
        exclude: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        answer(
            cx,
            run_sls(cx, mods, asked(kwargs, map! { "test" => test, "exclude" => exclude, "queue" => queue })),
        )
        .await
    }

    /// Apply the SLS files that the top file gives this device.
    #[outputter("highstate")]
    pub async fn highstate(
        cx: &Context,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        answer(cx, run_top(cx, None, asked(kwargs, map! { "test" => test, "queue" => queue }))).await
    }

    /// As `state.highstate`, with another top file.
    #[outputter("highstate")]
    pub async fn top(
        cx: &Context,
        topfn: &str,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        answer(cx, run_top(cx, Some(topfn), asked(kwargs, map! { "test" => test, "queue" => queue }))).await
    }

    /// Apply one ID of the named SLS files, and whatever it requires.
    #[outputter("highstate")]
    pub async fn sls_id(
        cx: &Context,
        #[name = "id_"] id: &str,
        mods: Value,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        answer(cx, run_id(cx, id, mods, asked(kwargs, map! { "test" => test, "queue" => queue }))).await
    }

    /// Run one state function.
    ///
    /// ```text
    /// salt '*' state.single service.running name=ntp
    /// ```
    #[outputter("highstate")]
    pub async fn single(
        cx: &Context,
        fun: &str,
        name: Value,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        answer(cx, run_single(cx, fun, name, asked(kwargs, map! { "test" => test, "queue" => queue }))).await
    }

    /// Apply high data: what `state.show_sls` returns.
    pub async fn high(
        cx: &Context,
        data: Map,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let asked = asked(kwargs, map! { "test" => test, "queue" => queue });
        answer(cx, async {
            run_high(
                Session::open(cx, "state.high", asked).await?,
                High::from_data(with_typed_slots(cx, data))?,
            )
            .await
        })
        .await
    }

    /// Apply an SLS file that is on the proxy's machine.
    #[outputter("highstate")]
    pub async fn template(cx: &Context, tem: &str, queue: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        answer(cx, run_file(cx, tem, asked(kwargs, map! { "queue" => queue }))).await
    }

    /// Apply the text of an SLS file.
    #[outputter("highstate")]
    pub async fn template_str(
        cx: &Context,
        tem: String,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        answer(cx, run_text(cx, tem, asked(kwargs, map! { "queue" => queue }))).await
    }

    /// The high data of the named SLS files, rendered for this device.
    pub async fn show_sls(
        cx: &Context,
        mods: Value,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let asked = asked(kwargs, map! { "test" => test, "queue" => queue });
        show(cx, "state.show_sls", asked, async |session| Ok(verified(session, &mods).await?.into())).await
    }

    /// The chunks of the named SLS files, in order, before `extend`, `exclude` and the `_in` requisites.
    pub async fn show_low_sls(
        cx: &Context,
        mods: Value,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let asked = asked(kwargs, map! { "test" => test, "queue" => queue });
        let work =
            async |session: &Session| Ok(compile::flatten(&verified(session, &mods).await?.states).into());
        show(cx, "state.show_low_sls", asked, work).await
    }

    /// The high data of the highstate.
    pub async fn show_highstate(cx: &Context, queue: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        let asked = asked(kwargs, map! { "queue" => queue });
        show(cx, "state.show_highstate", asked, async |session| Ok(of_top(session).await?.into())).await
    }

    /// The chunks of the highstate, in order.
    pub async fn show_lowstate(cx: &Context, queue: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        let work =
            async |session: &Session| Ok(compile::chunks(of_top(session).await?, &session.opts)?.into());
        show(cx, "state.show_lowstate", asked(kwargs, map! { "queue" => queue }), work).await
    }

    /// The names of the SLS files that the highstate would apply.
    pub async fn show_states(cx: &Context, queue: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        let work = async |session: &Session| {
            let chunks = compile::chunks(of_top(session).await?, &session.opts)?;
            let names: indexmap::IndexSet<_> =
                chunks.iter().filter_map(|chunk| chunk.low.get("__sls__")).collect();
            Ok(names.into_iter().collect())
        };
        show(cx, "state.show_states", asked(kwargs, map! { "queue" => queue }), work).await
    }

    /// What the top file gives this device, by environment.
    pub async fn show_top(cx: &Context, queue: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        let work = async |session: &Session| Ok(Map::from_iter(compile::top::matches(session).await?).into());
        show(cx, "state.show_top", asked(kwargs, map! { "queue" => queue }), work).await
    }

    /// For each environment, which SLS files the top file names and which it does not.
    pub async fn show_state_usage(cx: &Context, queue: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        show(cx, "state.show_state_usage", asked(kwargs, map! { "queue" => queue }), async |session| {
            usage(session).await
        })
        .await
    }

    /// Whether the named SLS files exist and render.
    pub async fn sls_exists(
        cx: &Context,
        mods: Value,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<bool> {
        let high = unless_pillar_failed(cx, show_sls(cx, mods, test, queue, kwargs).await?)?;
        Ok(high.as_map().is_some())
    }

    /// Whether all these IDs are in the named SLS files.
    pub async fn id_exists(
        cx: &Context,
        ids: Value,
        mods: Value,
        test: Option<Value>,
        queue: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<bool> {
        let high = unless_pillar_failed(cx, show_sls(cx, mods, test, queue, kwargs).await?)?;
        Ok(crate::session::split(Some(&ids)).iter().all(|id| high.get(id).is_some()))
    }

    /// A line for each state run that is in progress or queued on this device.
    pub fn running(cx: &Context, #[default(false)] concurrent: bool) -> Vec<String> {
        if concurrent { Vec::new() } else { crate::turn::running(cx) }
    }
}
