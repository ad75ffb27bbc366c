//! All configured masters, and requests to the first of them that answers.

use std::sync::Arc;

use proxyhost_types::{Error, Map, Result, Value, map};

use crate::contact::Contact;
use crate::error::{Fault, Outcome};
use crate::keys::SharedKeys;
use crate::load::Load;
use crate::master::Master;
use crate::member::Member;
use crate::options::Options;
use crate::pool::Priority;
use crate::route::Route;

pub(crate) struct Masters {
    options: Arc<Options>,
    routes: Vec<Route>,
}

impl Masters {
    pub fn new(options: &Arc<Options>) -> Arc<Self> {
        let keys = SharedKeys::default();
        let routes = (0..options.masters.len()).map(|index| Route::new(Master::new(index, options, &keys)));
        Arc::new(Self { options: options.clone(), routes: routes.collect() })
    }

    /// In the configured order.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// The contacts through which the id can be heard.
    pub fn contacts(&self, member: &Member) -> Vec<Arc<Contact>> {
        let accepting = self.routes.iter().filter(|route| member.seat(route.master().index()).has_session());
        accepting.filter_map(Route::connected).collect()
    }

    /// Tries each connected master in the configured order, until one answers.
    async fn ask<T, F>(&self, member: &Member, request: impl Fn(Arc<Contact>) -> F) -> Result<T>
    where
        F: Future<Output = Outcome<T>>,
    {
        let mut error = None;
        for contact in self.contacts(member) {
            match Box::pin(contact.during(request(contact.clone()))).await {
                Ok(result) => return Ok(result),
                Err(fault @ Fault::Refused(_)) => return Err(fault.into_error(contact.master().name())),
                Err(fault) => error = Some(fault.into_error(contact.master().name())),
            }
        }
        let error = error.or_else(|| member.why_out(&self.options));
        Err(error.unwrap_or_else(|| Error::disconnected("no master is connected")))
    }

    /// Sends any command, such as `_mine_get`, and gives its result. Fails at once if no master is connected.
    pub async fn request(&self, member: &Member, fields: Map) -> Result<Value> {
        let load = &Load::sendable(fields, &self.options)?;
        self.ask(member, |contact| async move { contact.request(member, load, Priority::Normal).await }).await
    }

    /// Has a master compile the id's pillar. `fields` holds `grains`, and may override `saltenv`,
    /// `pillarenv`, `pillar_override`, `extra_minion_data` and the like.
    pub async fn pillar(&self, member: &Member, fields: Map) -> Result<Map> {
        let mut request = map! {
            "cmd" => "_pillar", "ver" => "2", "grains" => Map::new(), "saltenv" => (), "pillarenv" => (),
            "pillar_override" => Map::new(), "extra_minion_data" => Map::new(),
        };
        request.extend(fields);
        let load = &Load::new(request.clone());
        let fetch = |contact: Arc<Contact>| async move {
            Ok((contact.master().index(), contact.pillar(member, load, Priority::Normal).await?))
        };
        let (source, pillar) = self.ask(member, fetch).await?;
        let one_off =
            ["pillar_override", "ext"].iter().any(|key| request.get(key).is_some_and(Value::is_truthy));
        if self.routes.len() > 1 && !one_off {
            member.note_pillar(source, request);
        }
        Ok(pillar)
    }
}
