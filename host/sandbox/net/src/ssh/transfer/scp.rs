//! SCP: one side sends a line for each file and folder, and the other confirms each line and each file's contents.

use proxyhost_types::{Error, Result};

use super::local::{Destination, Source, Times};
use super::pipe::Pipe;
use super::{Item, Options, count_outermost, cut_short};
use crate::endpoint::printable;
use crate::ssh::Session;
use crate::ssh::quote::quote;

const CONFIRMED: &[u8] = &[0];
const MAX_LINE: usize = 4096;

/// What the sending side says.
#[derive(Debug, PartialEq)]
enum Record {
    Times(Times),
    File { size: u64, name: String },
    Enter(String),
    Leave,
}

/// A network OS has no shell to take quotes away, so a path is quoted only if a shell would misread it.
fn command(flags: &str, remote: &str) -> String {
    let path = if remote.starts_with('-') { format!("./{remote}") } else { remote.to_owned() };
    let is_safe = path.chars().all(|it| it.is_ascii_alphanumeric() || "_@%+=:,./~-".contains(it));
    format!("scp {flags} {}", if is_safe { path } else { quote(&path) })
}

pub(super) async fn upload(session: &Session, items: &[Item], remote: &str, options: &Options) -> Result<()> {
    let has_folders = items.iter().any(|(_, file)| file.is_none());
    // Without `-d`, several files that are sent to one file's name overwrite each other.
    let flags =
        [if has_folders { "-r " } else { "" }, if count_outermost(items) > 1 { "-d " } else { "" }, "-t"];
    let mut pipe = Pipe::exec(session, command(&flags.concat(), remote), options.silence).await?;
    await_confirmation(&mut pipe).await?;
    let mut depth = 0;
    for (path, file) in items {
        for _ in path.matches('/').count()..depth {
            tell(&mut pipe, "E".into()).await?;
        }
        depth = path.matches('/').count();
        let name = path.rsplit('/').next().unwrap_or(path);
        let Some(file) = file else {
            tell(&mut pipe, format!("D0755 0 {name}")).await?;
            depth += 1;
            continue;
        };
        let source = Source::open(file).await?;
        if options.preserves_times {
            tell(&mut pipe, format!("T{} 0 {} 0", source.times.modified, source.times.accessed)).await?;
        }
        tell(&mut pipe, format!("C{:04o} {} {name}", source.mode, source.size)).await?;
        send_contents(&mut pipe, source).await.map_err(cut_short(path))?;
    }
    for _ in 0..depth {
        tell(&mut pipe, "E".into()).await?;
    }
    pipe.finish().await;
    Ok(())
}

async fn send_contents(pipe: &mut Pipe, mut source: Source) -> Result<()> {
    while let Some(block) = source.next().await? {
        pipe.write(block).await?;
    }
    pipe.write(CONFIRMED).await?;
    await_confirmation(pipe).await
}

async fn tell(pipe: &mut Pipe, line: String) -> Result<()> {
    pipe.write(line + "\n").await?;
    await_confirmation(pipe).await
}

async fn await_confirmation(pipe: &mut Pipe) -> Result<()> {
    match pipe.read(1).await?[0] {
        0 => Ok(()),
        first => Err(complaint(&rest_of_line(pipe, first).await?)),
    }
}

async fn rest_of_line(pipe: &mut Pipe, first: u8) -> Result<String> {
    let mut line = vec![first];
    // IOS puts an empty line before a complaint.
    while line.last() != Some(&b'\n') || line.trim_ascii().is_empty() {
        if line.len() > MAX_LINE {
            return Err(complaint(&String::from_utf8_lossy(&line)));
        }
        match pipe.read(1).await {
            Ok(next) => line.extend(next),
            // A device may hang up on its complaint, without ending the line.
            Err(_) if !line.trim_ascii().is_empty() => {
                return Err(complaint(&String::from_utf8_lossy(&line)));
            }
            Err(error) => return Err(error),
        }
    }
    line.pop();
    String::from_utf8(line).map_err(|error| complaint(&String::from_utf8_lossy(error.as_bytes())))
}

fn complaint(line: &str) -> Error {
    Error::execution(match line.strip_prefix(['\x01', '\x02']) {
        Some(message) => printable(message),
        None => format!("the server does not speak SCP, and says: {}", printable(line)),
    })
}

pub(super) async fn download(
    session: &Session,
    remote: &str,
    mut destination: Destination,
    options: &Options,
) -> Result<()> {
    let flags =
        [if options.recursive { "-r " } else { "" }, if options.preserves_times { "-p " } else { "" }, "-f"];
    let mut pipe = Pipe::exec(session, command(&flags.concat(), remote), options.silence).await?;
    pipe.write(CONFIRMED).await?;
    let mut times = None;
    // One thing was asked for, so whatever the server offers after it is never read.
    while !destination.is_complete() {
        let first = pipe.read(1).await?[0];
        let line = rest_of_line(&mut pipe, first).await?;
        match parse(&line).ok_or_else(|| complaint(&line))? {
            Record::Times(given) => times = Some(given),
            Record::Enter(_) if !options.recursive => {
                return Err(Error::execution("the server sends a folder; give recursive=True to fetch one"));
            }
            Record::Enter(name) => {
                times = None;
                destination.enter(&name).await?;
            }
            Record::Leave => destination.leave()?,
            Record::File { mut size, name } => {
                let mut draft = destination.create(&name, Some(size), times.take()).await?;
                pipe.write(CONFIRMED).await?;
                while size > 0 {
                    let piece = pipe.read(size.try_into().unwrap_or(usize::MAX)).await?;
                    draft.write(&piece).await?;
                    size -= piece.len() as u64;
                }
                await_confirmation(&mut pipe).await?;
                draft.finish().await?;
            }
        }
        // A server that has sent everything need not wait to hear that it arrived.
        if let Err(error) = pipe.write(CONFIRMED).await
            && !destination.is_complete()
        {
            return Err(error);
        }
    }
    pipe.finish().await;
    Ok(())
}

fn parse(line: &str) -> Option<Record> {
    let (kind, rest) = line.split_at_checked(1)?;
    match (kind, &rest.splitn(3, ' ').collect::<Vec<_>>()[..]) {
        ("E", [""]) => Some(Record::Leave),
        ("D", [_mode, _, name]) => Some(Record::Enter((*name).to_owned())),
        ("C", [_mode, size, name]) => {
            Some(Record::File { size: size.parse().ok()?, name: (*name).to_owned() })
        }
        ("T", [modified, _, rest]) => {
            let accessed = rest.split(' ').next()?;
            Some(Record::Times(Times { modified: modified.parse().ok()?, accessed: accessed.parse().ok()? }))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_path_stays_one_word_and_is_never_a_flag() {
        assert_eq!(command("-t", "flash:/c3750-mz.150.bin"), "scp -t flash:/c3750-mz.150.bin");
        assert_eq!(command("-f", "a b;$(id)*'"), r"scp -f 'a b;$(id)*'\'''");
        assert_eq!(command("-t", "-Sid"), "scp -t ./-Sid");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_file_keeps_its_size_and_name(size: u64, name in "[ -~é]{1,20}", noise in "[CDET0-9 é-]{0,12}") {
            prop_assert_eq!(parse(&format!("C0644 {size} {name}")), Some(Record::File { size, name }));
            prop_assert!(parse(&noise).is_none() || noise.starts_with(['C', 'D', 'E', 'T']));
        }
    }
}
