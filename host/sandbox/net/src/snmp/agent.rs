//! One agent: single requests to it, and the wording of their failures.

use async_snmp::v3::ReportStatus;
use async_snmp::{
    Client, ClientBuilder, CommunityResponsePolicy, DecodeConfig, Error as Fault, ErrorStatus, Oid,
};
use async_snmp::{ResponseMetadata, VarBind};
use proxyhost_types::{Error, Result};

use super::binding::{Binding, uncut};
use super::line::{Line, Patience};
use super::security::Security;
use crate::blocking;

pub(super) const OIDS_PER_GET: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Request<'a> {
    Get(&'a [Oid]),
    /// This many objects after an OID.
    Bulk(&'a Oid, u32),
}

impl Request<'_> {
    fn is_for_several(self) -> bool {
        match self {
            Self::Get(oids) => oids.len() > 1,
            Self::Bulk(_, count) => count > 1,
        }
    }
}

pub(super) enum Answer {
    /// At least one.
    Bindings(Vec<Binding>),
    /// Only after a request for several objects.
    AskForFewer,
}

pub(super) struct Agent {
    pub security: Security,
    pub line: Line,
    client: Client<Line>,
    /// Whether it has ever answered. With version 3, the client then holds its id and its clock.
    has_answered: bool,
}

impl Agent {
    pub async fn new(security: Security, line: Line) -> Result<Self> {
        let mut decoding = DecodeConfig::default();
        // A text that is shorter than it says would pass for the whole.
        decoding.clamp_bounded_strings = false;
        let builder = ClientBuilder::new(security.auth()?)
            .request_timeout(line.patience.total())
            .max_oids_per_request(OIDS_PER_GET)
            .decode_config(decoding)
            // Some agents answer for `public@10` as `public`.
            .community_response_policy(CommunityResponsePolicy::AllowMismatchFromTarget)
            // Without this the library discards the unsigned reports that name a wrong user or password.
            .allow_unauthenticated_v3_time_correction(true);
        let transport = line.clone();
        let build = move || builder.build_with_transport(transport).map_err(Error::invocation);
        let client = match security {
            Security::Community(_) => build()?,
            // It hashes a megabyte for each password.
            Security::User(_) => blocking(line.peer.to_string(), build).await?,
        };
        Ok(Self { security, line, client, has_answered: false })
    }

    pub async fn ask(&mut self, request: Request<'_>) -> Result<Answer> {
        let mut outcome = self.exchange(request).await;
        if outcome.as_ref().is_err_and(|fault| self.may_have_changed(fault)) {
            self.client.rediscover_engine().await.map_err(|fault| self.explain(&fault))?;
            outcome = self.exchange(request).await;
        }
        let (bindings, metadata) = match outcome {
            Ok(answer) => answer,
            Err(fault) if request.is_for_several() && is_too_big(&fault) => return Ok(Answer::AskForFewer),
            Err(fault) => return Err(self.explain(&fault)),
        };
        self.has_answered = true;
        let mut bindings: Vec<Binding> = bindings.into_iter().map(Binding::from).collect();
        match (&mut bindings[..], metadata.decode_anomalies.iter().find_map(uncut)) {
            ([], _) => return Err(malformed()),
            (_, None) => {}
            ([only], Some(number)) => only.value = number,
            // The library does not say which of several numbers it cut.
            (_, Some(_)) if request.is_for_several() => return Ok(Answer::AskForFewer),
            (_, Some(_)) => return Err(malformed()),
        }
        Ok(Answer::Bindings(bindings))
    }

    async fn exchange(&self, request: Request<'_>) -> async_snmp::Result<(Vec<VarBind>, ResponseMetadata)> {
        match request {
            Request::Get(oids) => {
                let response = self.client.get_many(oids).await?;
                Ok((response.varbinds, response.metadata))
            }
            Request::Bulk(after, count) => {
                let response =
                    self.client.get_bulk_with_metadata(std::slice::from_ref(after), 0, count).await?;
                Ok((response.varbinds, response.metadata))
            }
        }
    }

    /// The client refuses all that an agent says once it has another id, or has lost count of its restarts.
    fn may_have_changed(&self, fault: &Fault) -> bool {
        let is_refused = match fault.exchange_source() {
            Fault::MalformedResponse { .. } => true,
            Fault::Report { status, .. } => matches!(**status, ReportStatus::UnknownEngineId { .. }),
            _ => false,
        };
        is_refused && self.has_answered && matches!(self.security, Security::User(_))
    }

    fn explain(&self, fault: &Fault) -> Error {
        match fault.exchange_source() {
            Fault::Network { source, .. } => unreachable(source),
            Fault::Timeout { .. } => {
                let Patience { wait, tries } = self.line.patience;
                // An agent says nothing to a request in which one of these is wrong.
                let suspects = match self.security {
                    Security::Community(_) => " and community",
                    Security::User(_) => ", version, priv_password and context",
                };
                Error::timeout(format!(
                    "no valid answer in {tries} tries of {wait:?}; check the address{suspects}"
                ))
            }
            Fault::Snmp { status, .. } => refusal(*status),
            Fault::Report { status, .. } => report(status),
            Fault::Auth { .. } => Error::auth(NOT_FOR_THIS_USER),
            // One odd value is enough for this, so it must not hold the device off as a refused login does.
            Fault::MalformedResponse { .. } if matches!(self.security, Security::User(_)) => {
                Error::execution(NOT_FOR_THIS_USER)
            }
            Fault::MalformedResponse { .. } | Fault::Decode(_) => malformed(),
            other => Error::execution(other),
        }
    }
}

const NOT_FOR_THIS_USER: &str =
    "the agent's answer is not valid SNMP for this user; check username and the passwords";

pub(super) fn unreachable(error: &std::io::Error) -> Error {
    Error::disconnected(format!("cannot reach the agent: {error}"))
}

fn malformed() -> Error {
    Error::execution("the agent's answer is not valid SNMP")
}

fn is_too_big(fault: &Fault) -> bool {
    matches!(fault.exchange_source(), Fault::Snmp { status: ErrorStatus::TooBig, .. })
}

fn refusal(status: ErrorStatus) -> Error {
    match status {
        ErrorStatus::AuthorizationError => Error::auth(format!("the agent answered {status}")),
        ErrorStatus::Unknown(number) => {
            Error::execution(format!("the agent answered with error status {number}"))
        }
        _ => Error::execution(format!("the agent answered {status}")),
    }
}

fn report(status: &ReportStatus) -> Error {
    let why = match status {
        ReportStatus::UnsupportedSecurityLevel { .. } => {
            "the user has another security level; check auth_password and priv_password"
        }
        ReportStatus::UnknownUserName { .. } => "it does not know the username",
        ReportStatus::WrongDigest { .. } => "auth_password or auth_protocol is wrong",
        ReportStatus::DecryptionError { .. } => "priv_password or priv_protocol is wrong",
        ReportStatus::UnknownEngineId { .. } | ReportStatus::NotInTimeWindow { .. } => {
            return Error::auth("the agent keeps refusing its own engine id or clock");
        }
        _ => "check context",
    };
    Error::auth(format!("the agent refused the request: {why}"))
}
