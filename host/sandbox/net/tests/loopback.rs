//! TCP channels and the confinement of HTTP, against listeners on loopback. SSH is tested end to end.

#![allow(clippy::unwrap_used)]

use std::time::Duration;

use proxyhost_net::{Channel, Connections, Endpoint, Network};
use proxyhost_types::{Code, Map, map};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const LONG: Duration = Duration::from_secs(60);
const SHORT: Duration = Duration::from_millis(50);

async fn device(max_bytes: usize) -> (Connections, Endpoint, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let settings =
        map! { "host" => "127.0.0.1", "port" => port, "transport" => "http", "token" => "hunter2" };
    let connections = Connections::new(Network::new(&Map::new()).unwrap(), max_bytes);
    (connections, Endpoint { name: "device".into(), settings }, listener)
}

async fn channel(max_bytes: usize) -> (Channel, TcpStream) {
    let (connections, endpoint, listener) = device(max_bytes).await;
    let channel = connections.tcp(&endpoint, &Map::new()).await.unwrap();
    (channel, listener.accept().await.unwrap().0)
}

#[tokio::test]
async fn what_arrived_survives_a_timeout_and_a_close() {
    let (channel, mut peer) = channel(1000).await;
    peer.write_all(b"one\nsw").await.unwrap();
    assert_eq!(channel.read_until("sw1#", SHORT).await.unwrap_err().code, Code::Timeout);
    peer.write_all(b"1#rest").await.unwrap();
    drop(peer);
    assert_eq!(channel.read_until("sw1#", LONG).await.unwrap(), b"one\nsw1#");
    assert_eq!(channel.read_until("sw1#", LONG).await.unwrap_err().code, Code::Disconnected);
    assert_eq!(channel.read(3, LONG).await.unwrap(), b"res");
    assert_eq!(channel.read(3, LONG).await.unwrap(), b"t");
    assert_eq!(channel.read(3, LONG).await.unwrap_err().code, Code::Disconnected);
}

#[tokio::test]
async fn megabytes_pass_up_to_the_limit() {
    let (channel, mut peer) = channel(3 << 20).await;
    let output = [&[0xff; 2 << 20][..], b"\nsw1#"].concat();
    let sent = [&output[..], &[b'x'; 4 << 20]].concat();
    tokio::spawn(async move { peer.write_all(&sent).await });
    assert!(channel.read_until(r"\n\w+#", LONG).await.unwrap() == output);
    assert!(channel.read_until("#", LONG).await.unwrap_err().message.contains("limit of 3145728 bytes"));
}

#[tokio::test]
async fn dropping_the_last_clone_closes_the_stream() {
    let (channel, mut peer) = channel(1000).await;
    drop(channel.clone());
    channel.write(b"bye").await.unwrap();
    drop(channel);
    let mut got = String::new();
    peer.read_to_string(&mut got).await.unwrap();
    assert_eq!(got, "bye");
}

#[tokio::test]
async fn an_abandoned_ssh_login_lets_go_of_its_socket() {
    let (connections, mut endpoint, listener) = device(1000).await;
    endpoint.settings.extend(map! { "no_host_keys" => true, "password" => "hunter2" });
    let login = tokio::spawn(async move { connections.ssh(&endpoint, &Map::new()).await.map(drop) });
    let mut peer = listener.accept().await.unwrap().0;
    peer.write_all(b"SSH-2.0-stalling\r\n").await.unwrap();
    // Past the greeting, into the key exchange.
    peer.read_exact(&mut [0; 200]).await.unwrap();
    login.abort();
    tokio::time::timeout(Duration::from_secs(10), peer.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_request_cannot_leave_the_origin_or_take_over_its_headers() {
    let (connections, endpoint, listener) = device(1000).await;
    let other = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (here, there) = (listener.local_addr().unwrap(), other.local_addr().unwrap());
    let header = |name: &str, value: &str| map! { "headers" => map! { name => value } };
    for (method, path, options, code) in [
        ("GET", format!("http://{there}/"), map! {}, Code::Denied),
        ("GET", format!("//{there}/"), map! {}, Code::Denied),
        ("GET", format!("\\\\{there}/"), map! {}, Code::Denied),
        ("GET", format!("https://{here}/"), map! {}, Code::Denied),
        ("GET", format!("http://other:login@{here}/"), map! {}, Code::Denied),
        ("trace", "/".into(), map! {}, Code::Denied),
        ("GET", "/".into(), header("HOST", "other"), Code::Denied),
        ("GET", "/".into(), header("Authorization", "other"), Code::Denied),
        ("GET", "/".into(), header("X", "a\r\nHost: other"), Code::Invocation),
        ("GET /", "/".into(), map! {}, Code::Invocation),
        ("GET", "/".into(), map! { "proxy" => "other" }, Code::Invocation),
    ] {
        let error = connections.http(&endpoint, method, &path, Vec::new(), &options).await.unwrap_err();
        assert_eq!(error.code, code, "{method} {path}: {error}");
    }
    for listener in [listener, other] {
        assert!(tokio::time::timeout(SHORT, listener.accept()).await.is_err());
    }
}

#[tokio::test]
async fn a_query_is_encoded_and_a_response_is_capped() {
    let (connections, endpoint, listener) = device(5).await;
    let server = tokio::spawn(async move {
        let (mut peer, mut request) = (listener.accept().await.unwrap().0, Vec::new());
        while !request.ends_with(b"\r\n\r\n") {
            request.push(peer.read_u8().await.unwrap());
        }
        peer.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n123456").await.unwrap();
        String::from_utf8(request).unwrap()
    });
    let options = map! { "query" => map! { "q" => "a&b=c", "n" => vec![1, 2] } };
    let error = connections.http(&endpoint, "get", "x", Vec::new(), &options).await.unwrap_err();
    assert!(error.message.ends_with("the response is larger than the limit of 5 bytes"), "{error}");
    assert!(server.await.unwrap().starts_with("GET /x?q=a%26b%3Dc&n=1&n=2 HTTP/1.1\r\n"));
}
