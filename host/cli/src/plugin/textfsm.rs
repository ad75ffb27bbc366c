//! `proxyhost plugin setup-textfsm`: unpacks the templates of one release of ntc-templates.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use proxyhost_net::{Connections, Endpoint, Network};
use proxyhost_options as opt;
use proxyhost_parse::textfsm::INSTALLED;
use proxyhost_types::{Map, map};
use sha2::{Digest, Sha256};

use super::python::{interpreter, tool};
use super::{read, say};

const VERSION: &str = "9.3.0";
const SHA256: &str = "ad607a137e68e302de041ed0e9973fa3f192d32ed44a0092219886f557be814f";
const FOLDER_ON_PYPI: &str = "https://files.pythonhosted.org/packages/4d/a6/18d45e81eb4d6fbf3c906f7ecf1aee4a1db4c3f748de3be15ff8119fa906";
const MAX_BYTES: usize = 16 << 20;

pub async fn run(opts: &Map, from: Option<&str>) -> Result<()> {
    let plugins = opt::PLUGINS_DIR.get(opts);
    fs::create_dir_all(&plugins).with_context(|| format!("cannot make {}", plugins.display()))?;
    let work =
        tempfile::tempdir_in(&plugins).with_context(|| format!("cannot write in {}", plugins.display()))?;
    let wheel = match from {
        Some(url) if url.contains("://") => download(url).await?,
        Some(file) => read(Path::new(file))?,
        None => fetch(work.path()).await?,
    };
    ensure!(
        hex::encode(Sha256::digest(&wheel)) == SHA256,
        "that is not {}, whose SHA-256 is {SHA256}. For other templates, set textfsm_path to their folder",
        wheel_name()
    );
    let (draft, folder) = (work.path().join("new"), plugins.join(INSTALLED));
    let count = unpack(&wheel, &draft).with_context(|| format!("cannot unpack in {}", plugins.display()))?;
    // By renaming, so that a running host never reads half of the templates.
    if folder.exists() {
        // A site may have changed templates there, or added its own.
        let is_kept = !has_same_files(&folder, &draft).unwrap_or(false);
        let old = if is_kept {
            plugins.join(format!("{INSTALLED}.{}", jiff::Zoned::now().strftime("%Y-%m-%d-%H-%M-%S")))
        } else {
            work.path().join("old")
        };
        fs::rename(&folder, &old).with_context(|| format!("cannot replace {}", folder.display()))?;
        if is_kept {
            say(format!("Kept the earlier templates, which differ, in {}.", old.display()));
        }
    }
    fs::rename(&draft, &folder).with_context(|| format!("cannot write {}", folder.display()))?;
    say(format!("Wrote the {count} templates of ntc-templates {VERSION} to {}.", folder.display()));
    Ok(())
}

/// Whether each thing in `old` is a file that `new` has too.
fn has_same_files(old: &Path, new: &Path) -> std::io::Result<bool> {
    for entry in fs::read_dir(old)? {
        let entry = entry?;
        if !entry.file_type()?.is_file() || fs::read(entry.path())? != fs::read(new.join(entry.file_name()))?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn wheel_name() -> String {
    format!("ntc_templates-{VERSION}-py3-none-any.whl")
}

/// pip knows the site's mirror and its HTTP proxy, so it is asked first. A plain machine has no pip.
async fn fetch(work: &Path) -> Result<Vec<u8>> {
    let words = format!(
        "-m pip download --disable-pip-version-check --no-deps --only-binary :all: --ignore-requires-python \
         --retries 1 ntc-templates=={VERSION}"
    );
    let pips_fault = match tool(work, interpreter(), &words) {
        Ok(()) => return read(&work.join(wheel_name())),
        Err(error) => error,
    };
    let url = format!("{FOLDER_ON_PYPI}/{}", wheel_name());
    download(&url).await.with_context(|| {
        format!("cannot fetch {url}. Copy it to this machine, and name the copy with --from.\n{pips_fault:#}\nWithout pip")
    })
}

async fn download(url: &str) -> Result<Vec<u8>> {
    let endpoint = Endpoint { name: "package".into(), settings: map! { "url" => url, "timeout" => 120 } };
    let name = url.rsplit('/').next().unwrap_or_default();
    // An endpoint's URL stands for a folder.
    let path = format!("../{name}");
    let connections = Connections::new(Network::new(&Map::new())?, MAX_BYTES);
    let response = connections.http(&endpoint, "GET", &path, Vec::new(), &Map::new()).await?;
    ensure!(response.status == 200, "the server answered with the status {}", response.status);
    Ok(response.body)
}

/// Writes the templates, their index and their licence. Gives the number of templates.
fn unpack(wheel: &[u8], folder: &Path) -> Result<usize> {
    fs::create_dir(folder)?;
    let archive = rawzip::ZipArchive::from_slice(wheel)?;
    let (mut entries, mut count) = (archive.entries(), 0);
    while let Some(entry) = entries.next_entry()? {
        let path = entry.file_path().try_normalize()?;
        let name = match path.as_str().strip_prefix("ntc_templates/templates/") {
            Some(name) => name,
            None if path.as_str() == "LICENSE" => "LICENSE",
            None => continue,
        };
        let mut contents = flate2::read::DeflateDecoder::new(archive.get_entry(entry.wayfinder())?.data());
        std::io::copy(&mut contents, &mut fs::File::create(folder.join(name))?)?;
        count += usize::from(name.ends_with(".textfsm"));
    }
    Ok(count)
}
