//! SFTP, with many reads or writes on their way at once, so that a long round trip does not set the speed.

use std::collections::{HashMap, VecDeque};

use bytes::{Buf, Bytes};
use proxyhost_types::{Error, Result};

use super::local::{Destination, Draft, MAX_ENTRIES, Source};
use super::packet::{self, Attributes, Reply, Request, VERSION};
use super::pipe::Pipe;
use super::{Item, Options, count_outermost, cut_short};
use crate::endpoint::printable;
use crate::ssh::Session;

/// Every server must take a read or a write of this size.
const PIECE: u32 = 32 << 10;
const SMALLEST_READ: u32 = 1 << 10;
const MOST_IN_FLIGHT: usize = 32;
/// OpenSSH's own limit.
const MAX_PACKET: usize = 256 << 10;
/// For the names of all the folders of one download.
const MAX_LISTING_BYTES: usize = 16 << 20;

struct Client {
    pipe: Pipe,
    last_id: u32,
    /// The requests whose replies have not been asked for. A server may answer them in any order.
    awaited: HashMap<u32, Option<Reply>>,
    listed_bytes: usize,
}

fn unexpected(reply: Reply) -> Error {
    match reply {
        Reply::Failed(why) => Error::execution(why),
        _ => Error::execution("the server's answer does not fit the request"),
    }
}

impl Client {
    async fn start(session: &Session, options: &Options) -> Result<Self> {
        let pipe = Pipe::sftp(session, options.silence).await?;
        let mut client = Self { pipe, last_id: 0, awaited: HashMap::new(), listed_bytes: 0 };
        client.pipe.write(Request::Init.encode(VERSION)).await?;
        match client.receive().await? {
            (VERSION, Reply::Version) => Ok(client),
            _ => Err(Error::execution("the server does not speak version 3 of SFTP; try protocol=scp")),
        }
    }

    async fn receive(&mut self) -> Result<(u32, Reply)> {
        let length = self.pipe.read_exactly(4).await?.get_u32() as usize;
        if length > MAX_PACKET {
            return Err(Error::execution(
                "the server's answer is not SFTP; a login script may be printing text",
            ));
        }
        packet::decode(self.pipe.read_exactly(length).await?)
    }

    async fn send(&mut self, request: Request<'_>) -> Result<u32> {
        self.last_id = self.last_id.wrapping_add(1);
        self.awaited.insert(self.last_id, None);
        self.pipe.write(request.encode(self.last_id)).await.map(|()| self.last_id)
    }

    async fn reply_to(&mut self, id: u32) -> Result<Reply> {
        loop {
            if let Some(reply) = self.awaited.get_mut(&id).and_then(Option::take) {
                self.awaited.remove(&id);
                return Ok(reply);
            }
            let (answered, reply) = self.receive().await?;
            match self.awaited.get_mut(&answered) {
                Some(place @ None) => *place = Some(reply),
                _ => return Err(Error::execution("the server answers a request that was not made")),
            }
        }
    }

    async fn ask(&mut self, request: Request<'_>) -> Result<Reply> {
        let id = self.send(request).await?;
        self.reply_to(id).await
    }

    async fn await_done(&mut self, id: u32) -> Result<()> {
        match self.reply_to(id).await? {
            Reply::Done => Ok(()),
            other => Err(unexpected(other)),
        }
    }

    async fn order(&mut self, request: Request<'_>) -> Result<()> {
        let id = self.send(request).await?;
        self.await_done(id).await
    }

    async fn open(&mut self, request: Request<'_>) -> Result<Bytes> {
        match self.ask(request).await? {
            Reply::Handle(handle) => Ok(handle),
            other => Err(unexpected(other)),
        }
    }

    async fn is_folder(&mut self, path: &str) -> Result<bool> {
        Ok(matches!(self.ask(Request::Stat(path)).await?, Reply::Attributes(found) if found.is_folder()))
    }

    async fn put(&mut self, source: Source, path: &str, options: &Options) -> Result<()> {
        let handle = self.open(Request::Create { path, mode: source.mode }).await?;
        let times = source.times;
        self.send_contents(source, &handle).await.map_err(cut_short("it"))?;
        if options.preserves_times {
            self.order(Request::SetTimes(&handle, times)).await?;
        }
        self.order(Request::Close(&handle)).await.map_err(cut_short("it"))
    }

    async fn send_contents(&mut self, mut source: Source, handle: &[u8]) -> Result<()> {
        let (mut offset, mut in_flight) = (0, VecDeque::new());
        while let Some(block) = source.next().await? {
            for data in block.chunks(PIECE as usize) {
                in_flight.push_back(self.send(Request::Write { handle, offset, data }).await?);
                offset += data.len() as u64;
                if in_flight.len() == MOST_IN_FLIGHT
                    && let Some(oldest) = in_flight.pop_front()
                {
                    self.await_done(oldest).await?;
                }
            }
        }
        for id in in_flight {
            self.await_done(id).await?;
        }
        Ok(())
    }

    async fn get(&mut self, path: &str, found: Attributes, mut draft: Draft<'_>) -> Result<()> {
        let handle = self.open(Request::OpenToRead(path)).await?;
        let size = self.receive_contents(&handle, &mut draft).await?;
        // A log may have grown meanwhile, and a file that is made on demand may have had no size.
        if found.size.is_some_and(|announced| size < announced) {
            return Err(Error::execution("it ended before the size that the server gave for it"));
        }
        self.order(Request::Close(&handle)).await?;
        draft.finish().await
    }

    /// Gives the size. More reads go out at once for as long as each comes back full.
    async fn receive_contents(&mut self, handle: &[u8], draft: &mut Draft<'_>) -> Result<u64> {
        let (mut received, mut length, mut window) = (0, PIECE, 1);
        let mut in_flight = VecDeque::new();
        loop {
            while in_flight.len() < window {
                let offset = received + in_flight.len() as u64 * u64::from(length);
                in_flight.push_back(self.send(Request::Read { handle, offset, length }).await?);
            }
            let Some(oldest) = in_flight.pop_front() else { return Ok(received) };
            let data = match self.reply_to(oldest).await? {
                Reply::Data(data) if !data.is_empty() && data.len() <= length as usize => data,
                Reply::End => Bytes::new(),
                other => return Err(unexpected(other)),
            };
            draft.write(&data).await?;
            received += data.len() as u64;
            if data.len() == length as usize {
                window = MOST_IN_FLIGHT.min(window + 1);
                continue;
            }
            // The later reads have left a gap, or are past the end.
            for id in std::mem::take(&mut in_flight) {
                self.reply_to(id).await?;
            }
            if data.is_empty() {
                return Ok(received);
            }
            (length, window) = (SMALLEST_READ.max(data.len() as u32), 1);
        }
    }

    async fn list(&mut self, path: &str) -> Result<Vec<String>> {
        let handle = self.open(Request::OpenFolder(path)).await?;
        let mut names = Vec::new();
        loop {
            match self.ask(Request::ReadFolder(&handle)).await? {
                Reply::Names(more) if !more.is_empty() => {
                    self.listed_bytes +=
                        more.iter().map(|name| name.len() + size_of::<String>()).sum::<usize>();
                    names.extend(more);
                }
                Reply::End => break,
                other => return Err(unexpected(other)),
            }
            if names.len() > MAX_ENTRIES || self.listed_bytes > MAX_LISTING_BYTES {
                return Err(Error::execution("it has too many entries"));
            }
        }
        names.retain(|name| name != "." && name != "..");
        self.order(Request::Close(&handle)).await.map(|()| names)
    }

    /// Fetches a file, or enters a folder and gives the names in it.
    async fn visit(
        &mut self,
        path: &str,
        name: &str,
        destination: &mut Destination,
        options: &Options,
    ) -> Result<Option<Vec<String>>> {
        let found = match self.ask(Request::Stat(path)).await? {
            Reply::Attributes(found) => found,
            other => return Err(unexpected(other)),
        };
        if found.is_regular() {
            let draft = destination.create(name, found.size, found.times).await?;
            return self.get(path, found, draft).await.map(|()| None);
        }
        if !found.is_folder() {
            return Err(Error::execution("it is not a regular file"));
        }
        if !options.recursive {
            return Err(Error::execution("it is a folder; give recursive=True to fetch one"));
        }
        destination.enter(name).await?;
        self.list(path).await.map(Some)
    }
}

fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub(super) async fn upload(session: &Session, items: &[Item], remote: &str, options: &Options) -> Result<()> {
    let mut client = Client::start(session, options).await?;
    let goes_inside = remote.ends_with(':') || client.is_folder(remote).await?;
    if !goes_inside && (count_outermost(items) > 1 || remote.ends_with('/')) {
        return Err(Error::execution(format!("{remote} is not a folder")));
    }
    for (name, file) in items {
        let path = match name.split_once('/') {
            _ if goes_inside => join(remote, name),
            Some((_outermost, rest)) => join(remote, rest),
            None => remote.to_owned(),
        };
        let outcome = match file {
            Some(file) => client.put(Source::open(file).await?, &path, options).await,
            None if client.is_folder(&path).await? => Ok(()),
            None => client.order(Request::MakeFolder(&path)).await,
        };
        outcome.map_err(|error| error.context(&path))?;
    }
    client.pipe.finish().await;
    Ok(())
}

pub(super) async fn download(
    session: &Session,
    remote: &str,
    mut destination: Destination,
    options: &Options,
) -> Result<()> {
    let mut client = Client::start(session, options).await?;
    // The folders that have been entered, each with the names that are still to be fetched.
    let mut folders: Vec<(String, Vec<String>)> = Vec::new();
    while !destination.is_complete() {
        let (path, name) = match folders.last_mut().map(|(folder, names)| (&*folder, names.pop())) {
            None => (remote.to_owned(), String::new()),
            Some((folder, Some(name))) => (join(folder, &name), name),
            Some((_, None)) => {
                folders.pop();
                destination.leave()?;
                continue;
            }
        };
        let visited = client.visit(&path, &name, &mut destination, options).await;
        if let Some(names) = visited.map_err(|error| error.context(printable(&path)))? {
            folders.push((path, names));
        }
    }
    client.pipe.finish().await;
    Ok(())
}
