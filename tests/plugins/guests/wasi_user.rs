//! A plugin that goes round the SDK to WASI, as a guest in another language would.

use proxyhost_sdk::prelude::*;
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::{cli, clocks, filesystem, sockets};

#[plugin(name = "wasi", needs(folders("data")))]
mod wasi {
    use super::*;

    pub fn surroundings() -> Map {
        let folders = filesystem::preopens::get_directories().into_iter().map(|(_, name)| name);
        map! {
            "environment" => cli::environment::get_environment().len(),
            "arguments" => cli::environment::get_arguments(),
            "folders" => folders.collect::<Value>(),
        }
    }

    pub fn print(text: &str) -> Result<()> {
        let stdout = cli::stdout::get_stdout();
        stdout.blocking_write_and_flush(format!("{text}\n").as_bytes()).map_err(Error::execution)
    }

    pub fn read(path: &str) -> Result<Value> {
        let (folder, _) =
            filesystem::preopens::get_directories().pop().ok_or(Error::execution("no folder"))?;
        let file = folder.open_at(PathFlags::SYMLINK_FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ);
        let read = file.and_then(|file| file.read(1000, 0));
        read.map(|(bytes, _)| Value::from_utf8_or_bytes(bytes)).map_err(Error::execution)
    }

    /// Connect to a port of 127.0.0.1.
    pub fn dial(port: u16) -> Result<bool> {
        let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
        let dialled =
            sockets::tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).and_then(|socket| {
                socket.start_connect(&sockets::instance_network::instance_network(), address)?;
                socket.subscribe().block();
                socket.finish_connect().map(|_| true)
            });
        dialled.map_err(Error::execution)
    }

    /// Wait where the host's own `sleep` cannot cut it short.
    pub fn sleep(seconds: Duration) -> bool {
        clocks::monotonic_clock::subscribe_duration(seconds.as_nanos() as u64).block();
        true
    }

    pub fn hoard(count: usize) -> usize {
        (0..count).map(|_| cli::stdout::get_stdout()).collect::<Vec<_>>().len()
    }

    pub fn exit() {
        cli::exit::exit(Err(()));
    }
}
