//! Logging in: keys first, then the password, which is sent once at most.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use parking_lot::Mutex;
use proxyhost_parse::regex;
use proxyhost_types::{Error, Result};
use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Reply, Prompt};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};
use tokio::time::Instant;

use super::failure::failure;
use super::keys::Identity;
use super::settings::Settings;
use super::verifier::Handle;
use crate::endpoint::printable;

const MAX_QUESTION_ROUNDS: usize = 8;

/// Passwords that a server has just refused. Trying one again for every job would lock the account.
#[derive(Default)]
pub(super) struct Refusals {
    hasher: RandomState,
    recent: Mutex<HashMap<u64, (Instant, Error)>>,
}

/// What a password was offered to.
#[derive(Clone, Copy, Hash)]
pub(super) enum Gate {
    Login,
    Sudo,
}

impl Refusals {
    /// Repeats the last refusal, until `auth_retry_interval` has passed or the credentials have changed.
    pub fn check(&self, gate: Gate, settings: &Settings) -> Result<()> {
        match self.recent.lock().get(&self.id(gate, settings)) {
            Some((until, error)) if *until > Instant::now() => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub fn record(&self, gate: Gate, settings: &Settings, error: &Error) -> Error {
        let wait = settings.login.retry_interval;
        let message = format!("{error}; it is tried once in {wait:?} at most (auth_retry_interval)");
        let error = Error { code: error.code, message };
        let mut recent = self.recent.lock();
        if recent.len() == recent.capacity() {
            recent.retain(|_, (until, _)| *until > Instant::now());
        }
        recent.insert(self.id(gate, settings), (Instant::now() + wait, error.clone()));
        error
    }

    fn id(&self, gate: Gate, Settings { address, login, sudo, .. }: &Settings) -> u64 {
        let methods: Vec<&str> = login.methods.iter().map(Into::into).collect();
        let credentials = (&login.user, &login.password, &login.key_file, &sudo.password);
        self.hasher.hash_one((gate, address, credentials, methods, login.retry_interval))
    }
}

pub(super) struct Attempt<'a> {
    handle: &'a mut Handle,
    settings: &'a Settings,
    /// What the server will go on with.
    offered: MethodSet,
    accepted: bool,
    /// What came of each credential, for the error.
    notes: Vec<String>,
    password_refused: bool,
}

pub(super) async fn log_in(
    handle: &mut Handle,
    settings: &Settings,
    identities: &[Identity],
    refusals: &Refusals,
) -> Result<()> {
    let offered = MethodSet::empty();
    let mut attempt =
        Attempt { handle, settings, offered, accepted: false, notes: Vec::new(), password_refused: false };
    attempt.run(identities).await?;
    if attempt.accepted {
        return Ok(());
    }
    attempt.notes.dedup();
    if attempt.notes.is_empty() {
        let offered: Vec<&str> = attempt.offered.iter().map(Into::into).collect();
        attempt
            .notes
            .push(format!("the server asks for {}, and no such credential is set", offered.join(" or ")));
    }
    let error = Error::auth(format!("login as {} failed: {}", settings.login.user, attempt.notes.join("; ")));
    Err(if attempt.password_refused { refusals.record(Gate::Login, settings, &error) } else { error })
}

impl Attempt<'_> {
    async fn run(&mut self, identities: &[Identity]) -> Result<()> {
        let login = &self.settings.login;
        let result = self.handle.authenticate_none(&login.user).await.map_err(failure)?;
        self.settle(result, None)?;
        let mut untried = login.methods.clone();
        // A server that wants two factors may offer the second only after the first.
        while let Some(next) = untried.iter().position(|&method| self.wants(method)) {
            match (untried.remove(next), &login.password) {
                (MethodKind::PublicKey, _) => self.keys(identities).await?,
                (_, None) => {}
                (_, Some(_)) if self.password_refused => {}
                (MethodKind::Password, Some(password)) => {
                    let result =
                        self.handle.authenticate_password(&login.user, password).await.map_err(failure)?;
                    self.settle_password(result)?;
                }
                (_, Some(password)) => self.answer_questions(password).await?,
            }
        }
        Ok(())
    }

    fn wants(&self, method: MethodKind) -> bool {
        !self.accepted && self.offered.contains(&method)
    }

    fn settle(&mut self, result: AuthResult, credential: Option<&str>) -> Result<()> {
        let AuthResult::Failure { remaining_methods, partial_success } = result else {
            self.accepted = true;
            return Ok(());
        };
        // This is how russh reports a connection that ended.
        if remaining_methods.is_empty() && self.handle.is_closed() {
            return Err(failure(russh::Error::Disconnect));
        }
        self.offered = remaining_methods;
        let verdict = if partial_success { "was not enough" } else { "was refused" };
        self.notes.extend(credential.map(|credential| format!("{credential} {verdict}")));
        Ok(())
    }

    fn settle_password(&mut self, result: AuthResult) -> Result<()> {
        self.password_refused = matches!(result, AuthResult::Failure { partial_success: false, .. });
        if self.settle(result, Some("the password")).is_err() {
            // Some servers answer a wrong password by hanging up.
            self.notes.push("the server hung up on the password".into());
            self.offered = MethodSet::empty();
        }
        Ok(())
    }

    async fn keys(&mut self, identities: &[Identity]) -> Result<()> {
        let login = &self.settings.login;
        for Identity { key, certificate } in identities {
            for hash in self.hashes(key.algorithm()).await? {
                let signer = || PrivateKeyWithHashAlg::new(key.clone(), hash);
                if self.wants(MethodKind::PublicKey)
                    && let Some(certificate) = certificate.as_deref()
                {
                    let result = self
                        .handle
                        .authenticate_openssh_cert(&login.user, signer(), certificate.clone())
                        .await;
                    self.settle(result.map_err(failure)?, Some("the certificate"))?;
                }
                if self.wants(MethodKind::PublicKey) {
                    let result =
                        self.handle.authenticate_publickey(&login.user, signer()).await.map_err(failure)?;
                    self.settle(result, Some(&format!("the key {}", key.fingerprint(HashAlg::Sha256))))?;
                }
            }
        }
        if login.agent && self.wants(MethodKind::PublicKey) { self.agent().await } else { Ok(()) }
    }

    async fn agent(&mut self) -> Result<()> {
        let login = &self.settings.login;
        let from_environment = || std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from);
        let Some(socket) = login.agent_socket.clone().or_else(from_environment) else { return Ok(()) };
        let listed = async {
            #[cfg(unix)]
            let mut agent = AgentClient::connect_uds(&socket).await?;
            #[cfg(windows)]
            let mut agent = AgentClient::connect_named_pipe(&socket).await?;
            agent.request_identities().await.map(|identities| (agent, identities))
        };
        let (mut agent, identities) = match listed.await {
            Ok(listed) => listed,
            Err(error) => {
                self.notes.push(format!("cannot use the agent at {}: {error}", socket.display()));
                return Ok(());
            }
        };
        for identity in identities {
            for hash in self.hashes(identity.public_key().algorithm()).await? {
                let (handle, user) = (&mut *self.handle, &login.user);
                let result = match identity.clone() {
                    _ if self.accepted || !self.offered.contains(&MethodKind::PublicKey) => return Ok(()),
                    AgentIdentity::PublicKey { key, .. } => {
                        handle.authenticate_publickey_with(user, key, hash, &mut agent).await
                    }
                    AgentIdentity::Certificate { certificate, .. } => {
                        handle.authenticate_certificate_with(user, certificate, hash, &mut agent).await
                    }
                };
                match result {
                    Ok(result) => self.settle(result, Some("a key of the agent"))?,
                    Err(error) => self.notes.push(format!("the agent did not sign: {error}")),
                }
            }
        }
        Ok(())
    }

    /// The hashes to sign with, in turn. For RSA, None is SHA-1.
    async fn hashes(&mut self, algorithm: Algorithm) -> Result<Vec<Option<HashAlg>>> {
        if !algorithm.is_rsa() || !self.wants(MethodKind::PublicKey) {
            return Ok(vec![None]);
        }
        let announced = self.handle.best_supported_rsa_hash().await.map_err(failure)?.flatten();
        let mut hashes = match announced {
            _ if !self.settings.legacy => vec![announced.or(Some(HashAlg::Sha256))],
            // OpenSSH announces SHA-2 even when it is set to accept only SHA-1.
            Some(_) => vec![announced, None],
            None => vec![None],
        };
        let disabled = &self.settings.disabled_signatures;
        hashes.retain(|&hash| !disabled.iter().any(|name| name == Algorithm::Rsa { hash }.as_str()));
        Ok(hashes)
    }

    fn consents_to(&self, question: &str) -> Result<bool> {
        let Some(pattern) = &self.settings.login.consent else { return Ok(false) };
        regex::compile(pattern)?.is_match(question).map_err(regex::gave_up)
    }

    async fn answer_questions(&mut self, password: &str) -> Result<()> {
        let user = &self.settings.login.user;
        let mut reply =
            self.handle.authenticate_keyboard_interactive_start(user, None).await.map_err(failure)?;
        let mut sent = false;
        for _ in 0..MAX_QUESTION_ROUNDS {
            let prompts = match reply {
                Reply::Success => return self.settle(AuthResult::Success, None),
                Reply::Failure { remaining_methods, partial_success } => {
                    let result = AuthResult::Failure { remaining_methods, partial_success };
                    return if sent {
                        self.settle_password(result)
                    } else {
                        self.settle(result, Some("keyboard-interactive"))
                    };
                }
                Reply::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for Prompt { prompt, echo } in prompts {
                let asks_for = |words: &[&str]| words.iter().any(|word| prompt.to_lowercase().contains(word));
                if self.consents_to(&prompt)? {
                    answers.push("yes".into());
                } else if echo && asks_for(&["user", "login"]) {
                    answers.push(user.clone());
                } else if !sent && (!echo || asks_for(&["password"])) {
                    sent = true;
                    answers.push(password.to_owned());
                } else {
                    // A repeat, a change of password or a second factor: the password answers none of them.
                    let prompt = printable(&prompt.replace(password, "***"));
                    self.notes.push(format!("the server went on to ask '{prompt}'"));
                    (self.password_refused, self.offered) = (sent, MethodSet::empty());
                    return Ok(());
                }
            }
            reply = match self.handle.authenticate_keyboard_interactive_respond(answers).await {
                Err(_) if sent => {
                    Reply::Failure { remaining_methods: MethodSet::empty(), partial_success: false }
                }
                reply => reply.map_err(failure)?,
            };
        }
        Err(Error::auth("the server keeps asking questions"))
    }
}
