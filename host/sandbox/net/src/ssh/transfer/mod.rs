//! Copies files to and from a server, by SCP or SFTP, a piece at a time.

mod local;
mod packet;
mod pipe;
mod scp;
mod sftp;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Code, Error, Map, Result};

use super::{Session, Settings};
use crate::endpoint::{only_options, seconds};
use crate::{Connections, Endpoint};
use local::Destination;

/// A name, with the folders that lead to it, and the file on this machine. A folder has no file.
pub type Item = (String, Option<PathBuf>);

struct Options {
    is_sftp: bool,
    recursive: bool,
    preserves_times: bool,
    /// How long the server may be silent.
    silence: Duration,
    whole_time: Duration,
    /// The most that a download may write.
    max_bytes: u64,
}

impl Options {
    fn read(options: &Map) -> Result<Self> {
        let known =
            ["protocol", "recursive", "preserve_times", "socket_timeout", "transfer_timeout", "max_mb"];
        only_options(options, &known)?;
        let is_sftp = match options.read::<String>("protocol")?.map(|name| name.to_lowercase()).as_deref() {
            None | Some("scp") => false,
            Some("sftp") => true,
            Some(_) => return Err(Error::invocation("protocol must be scp or sftp")),
        };
        Ok(Self {
            is_sftp,
            recursive: options.read("recursive")?.unwrap_or(false),
            preserves_times: options.read("preserve_times")?.unwrap_or(false),
            silence: seconds(options, "socket_timeout")?.unwrap_or(Duration::from_secs(60)),
            whole_time: seconds(options, "transfer_timeout")?.unwrap_or(Duration::from_secs(6 * 3600)),
            max_bytes: options.read::<u64>("max_mb")?.unwrap_or(16 << 10).saturating_mul(1 << 20),
        })
    }
}

impl Connections {
    /// Sends files to `remote`, which is a folder or a new name. Each folder comes just before what it holds.
    ///
    /// Options: `protocol`, `preserve_times`, `socket_timeout` and `transfer_timeout`.
    pub async fn upload(
        &self,
        endpoint: &Endpoint,
        items: &[Item],
        remote: &str,
        options: &Map,
    ) -> Result<()> {
        let options = Options::read(options)?;
        check_name(remote)?;
        items.iter().try_for_each(|(name, _)| check_name(name))?;
        let session = self.log_in_apart(endpoint).await?;
        let work = async {
            if options.is_sftp {
                sftp::upload(&session, items, remote, &options).await
            } else {
                scp::upload(&session, items, remote, &options).await
            }
        };
        conclude(&session, &options, work).await
    }

    /// Fetches `remote` to `local`, which is a folder or a new name.
    ///
    /// It has the options of [`Self::upload`], and `recursive` and `max_mb`.
    pub async fn download(
        &self,
        endpoint: &Endpoint,
        remote: &str,
        local: PathBuf,
        options: &Map,
    ) -> Result<()> {
        let options = Options::read(options)?;
        check_name(remote)?;
        let destination = Destination::choose(local, remote, &options).await?;
        let session = self.log_in_apart(endpoint).await?;
        let work = async {
            if options.is_sftp {
                sftp::download(&session, remote, destination, &options).await
            } else {
                scp::download(&session, remote, destination, &options).await
            }
        };
        conclude(&session, &options, work).await
    }

    /// A connection for one transfer, since much equipment allows only one channel in a connection's life.
    async fn log_in_apart(&self, endpoint: &Endpoint) -> Result<Session> {
        let settings = Arc::new(Settings::load(&endpoint.for_ssh_login()?).await?);
        let session = Session::new(self.0.scope.clone(), settings.clone());
        session.connect(settings).await.map_err(|error| match error.code {
            Code::Disconnected => {
                Error::disconnected(format!("{error}; if SSH is on another port, set ssh_login_port"))
            }
            _ => error,
        })?;
        Ok(session)
    }
}

/// Gives a transfer its deadline, and logs out after it.
async fn conclude(
    session: &Session,
    options: &Options,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let wait = options.whole_time;
    let late = |_| Err(Error::timeout(format!("the transfer took more than {wait:?} (transfer_timeout)")));
    let outcome = tokio::time::timeout(wait, work).await.unwrap_or_else(late);
    session.close().await;
    outcome.map_err(|error| error.context(&session.settings().address))
}

/// In SCP a line feed would start another record.
fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains(char::is_control) {
        return Err(Error::invocation(format!("{name:?} cannot be the name of a file on a device")));
    }
    Ok(())
}

/// How many of the items go straight into the remote folder.
fn count_outermost(items: &[Item]) -> usize {
    items.iter().filter(|(name, _)| !name.contains('/')).count()
}

/// Nothing is removed after a failure, since the name may have been that of a file which was never touched.
fn cut_short(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| Error { message: format!("{error}; the device may have a part of {name}"), ..error }
}
