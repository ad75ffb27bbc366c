//! Finds the root of the API, as RFC 8040 has it in section 3.1.

use proxyhost_sdk::prelude::*;

pub const USUAL: &str = "./restconf";

/// The outer error means that the server cannot be reached, and the inner one that it has shown no root.
pub fn find() -> Result<Result<String>> {
    // Many servers have no such document, and some answer the request with a redirect or by hanging up.
    let response = host_meta().send();
    let has_answered = response.is_ok();
    if let Some(root) = response.and_then(http::Response::check).ok().and_then(announced)
        && matches!(probe(&root), Ok(Ok(())))
    {
        return Ok(Ok(root));
    }
    match probe(USUAL) {
        Err(error) if has_answered => Ok(Err(error)),
        probed => Ok(probed?.map(|()| USUAL.into())),
    }
}

/// The status with which the server answers, or `None` for a redirect to another server. Without a root, it fails
/// just when [`find`] would.
pub fn knock(root: Option<&str>) -> Result<Option<u16>> {
    let answer = match root {
        Some(root) => version(root).send(),
        None => host_meta().send().or_else(|_| version(USUAL).send()),
    };
    match answer {
        Err(error) if error.code == Code::Denied => Ok(None),
        answer => Ok(Some(answer?.status)),
    }
}

fn host_meta() -> http::Request {
    http::get("/.well-known/host-meta").header("Accept", "application/xrd+xml")
}

fn version(root: &str) -> http::Request {
    crate::request("GET", &format!("{root}/yang-library-version"))
}

/// The link of the relation `restconf`. Some servers give the document's JSON form whatever is asked for.
fn announced(response: http::Response) -> Option<String> {
    let href = match response.json() {
        Ok(document) => {
            let mut links = document.get("links")?.as_list()?.iter();
            links.find(|link| link.get("rel") == Some(&"restconf".into()))?.get("href")?.to_string()
        }
        Err(_) => {
            let document = xml::parse(&response.text()).ok()?;
            let link = document.children("Link").find(|link| link.attribute("rel") == Some("restconf"))?;
            link.attribute("href")?.to_owned()
        }
    };
    // A server does not know by which name it is reached, so only the path of a whole URL counts.
    let path = match href.split_once("//") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => &href,
    };
    Some(format!("/{}", path.trim_matches('/')).trim_end_matches('/').to_owned())
}

/// As [`find`], for one root.
pub fn probe(root: &str) -> Result<Result<()>> {
    let response = match version(root).send() {
        // It was redirected to another server.
        Err(error) if error.code == Code::Denied => return Ok(Err(error)),
        response => response?,
    };
    Ok(response.check().and_then(|response| {
        if !response.text().contains("yang-library-version") {
            return Err(Error::execution("what answers there is not a RESTCONF server"));
        }
        Ok(())
    }))
}
