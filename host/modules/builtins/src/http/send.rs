//! Sends a request, and follows its redirects without taking a credential to another origin.

use std::sync::{Arc, LazyLock};

use proxyhost_fair::Pool;
use proxyhost_net::http::Response;
use proxyhost_net::{Connections, Endpoint, Network};
use proxyhost_types::{Code, Error, Map, Result, map};

use super::request::Request;

const MAX_REDIRECTS: usize = 5;
/// Any other header may be a credential, since every API has a name of its own for that.
const HARMLESS_HEADERS: [&str; 3] = ["accept", "accept-language", "user-agent"];

/// The system's CAs are read once, for all requests.
static NETWORK: LazyLock<Result<Arc<Network>>> = LazyLock::new(|| Network::new(&Map::new()));
/// A job may make a request on every device at once. The rest wait their turn.
static TURNS: LazyLock<Pool> = LazyLock::new(|| Pool::new(128, 8));

pub async fn send(device: &str, request: Request) -> Result<Response> {
    let timeout = request.timeout;
    let work = async {
        let _turn = TURNS.take(device).await;
        follow(request).await
    };
    tokio::time::timeout(timeout, work).await.map_err(Error::timeout)?
}

async fn follow(mut request: Request) -> Result<Response> {
    let remedy = ", which is the most that http.query reads";
    let connections = Connections::for_plugin(NETWORK.clone()?, request.max_bytes, remedy, None);
    let mut redirects = 0;
    loop {
        let response = exchange(&connections, &request).await?;
        let location = response.headers.iter().find(|(name, _)| name == "location");
        match (response.status, location) {
            (301..=303 | 307 | 308, Some((_, location))) if redirects < MAX_REDIRECTS => {
                redirect(&mut request, response.status, location)?;
                redirects += 1;
            }
            _ => return Ok(response),
        }
    }
}

async fn exchange(connections: &Connections, request: &Request) -> Result<Response> {
    let origin = request.url.origin().ascii_serialization();
    let mut settings = request.tls.clone();
    settings.extend(
        map! { "url" => &origin, "follow_redirects" => false, "timeout" => request.timeout.as_secs_f64() },
    );
    let endpoint = Endpoint { name: "http.query".into(), settings };
    let options = map! { "headers" => request.headers.clone() };
    let sent =
        connections.http(&endpoint, &request.method, request.url.as_str(), request.body.clone(), &options);
    // The client's own message names a device's settings, which are not this function's keywords.
    sent.await.map_err(|error| match error.code {
        Code::Auth => Error::auth(format!(
            "the certificate of {origin} is from an unknown CA, is for another name, or has expired. To trust a CA \
             or the certificate itself, name its file with ca_bundle"
        )),
        _ => error,
    })
}

fn redirect(request: &mut Request, status: u16, location: &str) -> Result<()> {
    let refusal = |why: &str| Error::execution(format!("a redirect was not followed, since {why}"));
    let mut next = request.url.join(location).map_err(|_| refusal("it names no valid URL"))?;
    _ = (next.set_username(""), next.set_password(None));
    if next.scheme() != "https" && next.scheme() != request.url.scheme() {
        return Err(refusal(&format!("it leads from {} to {}", request.url.scheme(), next.scheme())));
    }
    let becomes_get = match status {
        301 | 302 => request.method == "POST",
        _ => status == 303 && request.method != "HEAD",
    };
    if becomes_get {
        request.method = "GET".into();
        request.body.clear();
        request.headers.remove("content-type");
    }
    if next.origin() != request.url.origin() {
        if !request.body.is_empty() {
            return Err(refusal(&format!(
                "it would send the data to {}",
                next.origin().ascii_serialization()
            )));
        }
        request.headers.retain(|name, _| name.as_str().is_some_and(|name| HARMLESS_HEADERS.contains(&name)));
        request.tls.remove("client_cert");
        request.tls.remove("client_key");
    }
    request.url = next;
    Ok(())
}
