//! Which redirects are followed.

use bytes::Bytes;
use http_body_util::Full;
use proxyhost_types::{Error, Result};
use tower_http::follow_redirect::policy::{Action, Attempt, Policy};
use url::{Origin, Url};

const MAX_REDIRECTS: usize = 5;

/// Follows one request, and keeps it and its credentials within an origin.
#[derive(Clone)]
pub(super) struct Redirects {
    /// `None` if no redirect is followed.
    origin: Option<Origin>,
    followed: usize,
}

impl Redirects {
    pub fn within(origin: Option<Origin>) -> Self {
        Self { origin, followed: 0 }
    }
}

impl Policy<Full<Bytes>, Error> for Redirects {
    fn redirect(&mut self, attempt: &Attempt<'_>) -> Result<Action> {
        let (Some(origin), Ok(target)) = (&self.origin, Url::parse(&attempt.location().to_string())) else {
            return Ok(Action::Stop);
        };
        if target.origin() != *origin {
            let target = target.origin().ascii_serialization();
            return Err(Error::denied(format!(
                "a redirect leads to {target}, outside the endpoint; set url to go there"
            )));
        }
        self.followed += 1;
        if self.followed > MAX_REDIRECTS {
            return Err(Error::denied(format!("more than {MAX_REDIRECTS} redirects")));
        }
        Ok(Action::Follow)
    }

    fn clone_body(&self, body: &Full<Bytes>) -> Option<Full<Bytes>> {
        Some(body.clone())
    }
}
