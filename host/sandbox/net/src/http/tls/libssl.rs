//! The system's OpenSSL 3, which is loaded when a device first needs it.
//!
//! Linking it would make every build need its headers, and bundling it would add five minutes of CPU and Perl. This
//! way the system also keeps it patched.

#![allow(unsafe_code, reason = "it calls a C library")]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_ulong, c_void};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::pin::Pin;
use std::ptr::{NonNull, null, null_mut};
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};

use libloading::Library;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;

const FILE: &str = if cfg!(target_os = "macos") { "libssl.3.dylib" } else { "libssl.so.3" };

// From OpenSSL's headers, under their names there.
const OPENSSL_INIT_NO_ATEXIT: u64 = 0x8_0000;
const SSL_CTRL_GET_PEER_TMP_KEY: c_int = 109;
const SSL_CTRL_MODE: c_int = 33;
const SSL_CTRL_SET_TLSEXT_HOSTNAME: c_int = 55;
const SSL_CTRL_SET_MIN_PROTO_VERSION: c_int = 123;
const SSL_ERROR_WANT_READ: c_int = 2;
const SSL_ERROR_WANT_WRITE: c_int = 3;
const SSL_ERROR_SYSCALL: c_int = 5;
const SSL_ERROR_ZERO_RETURN: c_int = 6;
const SSL_FILETYPE_PEM: c_int = 1;
const SSL_MODE_ENABLE_PARTIAL_WRITE: c_long = 0x1;
const SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER: c_long = 0x2;
const SSL_MODE_RELEASE_BUFFERS: c_long = 0x10;
const SSL_OP_LEGACY_SERVER_CONNECT: u64 = 1 << 2;
const SSL_OP_IGNORE_UNEXPECTED_EOF: u64 = 1 << 7;
const SSL_OP_NO_RENEGOTIATION: u64 = 1 << 30;
const TLS1_VERSION: c_long = 0x301;
const X509_V_FLAG_PARTIAL_CHAIN: c_ulong = 0x8_0000;

/// Any of OpenSSL's objects.
type Object = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "they have OpenSSL's names")]
        pub(super) struct LibSsl {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        impl LibSsl {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: the file's name fixes the ABI, these are its signatures, and `self` keeps it loaded.
                unsafe {
                    let library = Library::new(FILE)?;
                    let loaded = Self { $($name: *library.get(stringify!($name))?,)* _library: library };
                    // Other threads may still be inside it when the process exits.
                    (loaded.OPENSSL_init_ssl)(OPENSSL_INIT_NO_ATEXIT, null());
                    Ok(loaded)
                }
            }
        }
    };
}

functions! {
    OPENSSL_init_ssl(u64, *const c_void) -> c_int;
    ERR_clear_error();
    ERR_peek_error() -> c_ulong;
    ERR_reason_error_string(c_ulong) -> Text;
    TLS_client_method() -> Object;
    SSL_CTX_new(Object) -> Object;
    SSL_CTX_free(Object);
    SSL_CTX_ctrl(Object, c_int, c_long, *mut c_void) -> c_long;
    SSL_CTX_set_options(Object, u64) -> u64;
    SSL_CTX_get0_param(Object) -> Object;
    SSL_CTX_set_cipher_list(Object, Text) -> c_int;
    SSL_CTX_set_default_verify_paths(Object) -> c_int;
    SSL_CTX_load_verify_file(Object, Text) -> c_int;
    SSL_CTX_use_certificate_chain_file(Object, Text) -> c_int;
    SSL_CTX_use_PrivateKey_file(Object, Text, c_int) -> c_int;
    SSL_CTX_check_private_key(Object) -> c_int;
    SSL_new(Object) -> Object;
    SSL_free(Object);
    SSL_ctrl(Object, c_int, c_long, *mut c_void) -> c_long;
    SSL_set_fd(Object, c_int) -> c_int;
    SSL_set1_host(Object, Text) -> c_int;
    SSL_connect(Object) -> c_int;
    SSL_read(Object, *mut c_void, c_int) -> c_int;
    SSL_write(Object, *const c_void, c_int) -> c_int;
    SSL_get_error(Object, c_int) -> c_int;
    SSL_get_verify_result(Object) -> c_long;
    SSL_get0_peer_certificate(Object) -> Object;
    X509_verify_cert_error_string(c_long) -> Text;
    X509_VERIFY_PARAM_set_flags(Object, c_ulong) -> c_int;
    X509_get0_pubkey(Object) -> Object;
    EVP_PKEY_free(Object);
    EVP_PKEY_get_security_bits(Object) -> c_int;
    i2d_X509(Object, *mut *mut u8) -> c_int;
    i2d_PUBKEY(Object, *mut *mut u8) -> c_int;
}

impl LibSsl {
    /// `None` if this machine has none.
    pub fn get() -> Option<&'static Self> {
        static LOADED: LazyLock<Option<LibSsl>> =
            LazyLock::new(|| LibSsl::load().inspect_err(|error| tracing::debug!("{FILE}: {error}")).ok());
        LOADED.as_ref()
    }

    /// The first error that OpenSSL has noted on this thread. It forgets them all.
    fn error(&self) -> io::Error {
        // SAFETY: a reason is null, or a static string.
        let reason = unsafe {
            let reason = static_text((self.ERR_reason_error_string)((self.ERR_peek_error)()));
            (self.ERR_clear_error)();
            reason
        };
        io::Error::other(reason)
    }

    fn check(&self, outcome: impl Into<c_long>) -> io::Result<()> {
        if outcome.into() == 1 { Ok(()) } else { Err(self.error()) }
    }
}

/// # Safety
///
/// `text` is null, or a C string that outlives the call.
unsafe fn static_text(text: Text) -> String {
    if text.is_null() {
        return "OpenSSL gives no reason".into();
    }
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// An `SSL_CTX`. It checks a server's chain, but leaves it to [`Stream::peer`] to tell the verdict.
pub(super) struct Client {
    lib: &'static LibSsl,
    context: NonNull<c_void>,
}

// SAFETY: threads may share a context that is no longer changed, and every change takes `&mut self`.
unsafe impl Send for Client {}
unsafe impl Sync for Client {}

// SAFETY, for all these methods: `context` lives as long as `self`, and each C string outlives its call.
impl Client {
    /// It speaks TLS 1.0 and later, also to a server from before RFC 5746, and never renegotiates.
    pub fn new(lib: &'static LibSsl, ciphers: &CStr) -> io::Result<Self> {
        let options = SSL_OP_LEGACY_SERVER_CONNECT | SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF;
        let mode =
            SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS;
        unsafe {
            let context = (lib.SSL_CTX_new)((lib.TLS_client_method)());
            let client = Self { lib, context: NonNull::new(context).ok_or_else(|| lib.error())? };
            (lib.SSL_CTX_set_options)(context, options);
            (lib.SSL_CTX_ctrl)(context, SSL_CTRL_MODE, mode, null_mut());
            lib.check((lib.SSL_CTX_ctrl)(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_VERSION, null_mut()))?;
            lib.check((lib.SSL_CTX_set_cipher_list)(context, ciphers.as_ptr()))?;
            // As with rustls, a trusted CA need not be a root.
            let checks = (lib.SSL_CTX_get0_param)(context);
            lib.check((lib.X509_VERIFY_PARAM_set_flags)(checks, X509_V_FLAG_PARTIAL_CHAIN))?;
            Ok(client)
        }
    }

    pub fn trust_system_roots(&mut self) -> io::Result<()> {
        self.lib.check(unsafe { (self.lib.SSL_CTX_set_default_verify_paths)(self.context.as_ptr()) })
    }

    pub fn trust_file(&mut self, path: &Path) -> io::Result<()> {
        self.lib.check(unsafe {
            (self.lib.SSL_CTX_load_verify_file)(self.context.as_ptr(), c_path(path)?.as_ptr())
        })
    }

    /// The key must not be encrypted, or OpenSSL would ask for its passphrase on the terminal.
    pub fn identify_with(&mut self, chain: &Path, key: &Path) -> io::Result<()> {
        let (lib, context) = (self.lib, self.context.as_ptr());
        unsafe {
            lib.check((lib.SSL_CTX_use_certificate_chain_file)(context, c_path(chain)?.as_ptr()))?;
            lib.check((lib.SSL_CTX_use_PrivateKey_file)(context, c_path(key)?.as_ptr(), SSL_FILETYPE_PEM))?;
            lib.check((lib.SSL_CTX_check_private_key)(context))
        }
    }

    /// `host` is a name or an address, which the certificate has to be for.
    pub async fn connect(&self, host: &str, socket: TcpStream) -> io::Result<Stream> {
        let mut stream = self.prepare(host, socket)?;
        let connect = |lib: &LibSsl, ssl| unsafe { (lib.SSL_connect)(ssl) };
        match std::future::poll_fn(|cx| stream.poll_call(cx, connect)).await? {
            0 => Err(io::Error::other("the server closed the connection")),
            _ => Ok(stream),
        }
    }

    fn prepare(&self, host: &str, socket: TcpStream) -> io::Result<Stream> {
        let (lib, name) = (self.lib, CString::new(host)?);
        unsafe {
            // It holds a reference to the context, and so may outlive `self`.
            let ssl = (lib.SSL_new)(self.context.as_ptr());
            let stream = Stream { lib, ssl: NonNull::new(ssl).ok_or_else(|| lib.error())?, socket };
            lib.check((lib.SSL_set_fd)(ssl, stream.socket.as_raw_fd()))?;
            lib.check((lib.SSL_set1_host)(ssl, name.as_ptr()))?;
            if host.parse::<std::net::IpAddr>().is_err() {
                lib.check((lib.SSL_ctrl)(
                    ssl,
                    SSL_CTRL_SET_TLSEXT_HOSTNAME,
                    0,
                    name.as_ptr().cast_mut().cast(),
                ))?;
            }
            Ok(stream)
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // SAFETY: it gives up the one reference that `self` holds.
        unsafe { (self.lib.SSL_CTX_free)(self.context.as_ptr()) }
    }
}

/// What a server has shown in its handshake.
pub(super) struct Peer {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
    /// The strength of that key, or of the key exchange if that is less. It is 80 for RSA with 1,024 bits.
    pub security_bits: c_int,
    /// Why its chain or its name is not good, if it is not.
    pub fault: Option<String>,
}

/// An `SSL`, and the socket that it reads and writes.
pub(super) struct Stream {
    lib: &'static LibSsl,
    ssl: NonNull<c_void>,
    socket: TcpStream,
}

// SAFETY: an `SSL` may move between threads, and `Stream` is not `Sync`.
unsafe impl Send for Stream {}

impl Stream {
    pub fn peer(&self) -> Option<Peer> {
        let (lib, ssl) = (self.lib, self.ssl.as_ptr());
        // SAFETY: the certificate and its key belong to `ssl`. Each `i2d` function gives the length that it will write.
        unsafe {
            let encode = |function: unsafe extern "C" fn(Object, *mut *mut u8) -> c_int, object| {
                let mut der = vec![0; usize::try_from(function(object, null_mut())).ok()?];
                (!der.is_empty() && function(object, &mut der.as_mut_ptr()) > 0).then_some(der)
            };
            let certificate = NonNull::new((lib.SSL_get0_peer_certificate)(ssl))?.as_ptr();
            let key = NonNull::new((lib.X509_get0_pubkey)(certificate))?.as_ptr();
            let verdict = (lib.SSL_get_verify_result)(ssl);
            Some(Peer {
                certificate: encode(lib.i2d_X509, certificate)?,
                key: encode(lib.i2d_PUBKEY, key)?,
                security_bits: (lib.EVP_PKEY_get_security_bits)(key).min(self.bits_of_exchange()),
                fault: (verdict != 0).then(|| static_text((lib.X509_verify_cert_error_string)(verdict))),
            })
        }
    }

    /// An exchange by RSA has no key of its own, and so sets no limit.
    fn bits_of_exchange(&self) -> c_int {
        let (lib, mut key): (_, Object) = (self.lib, null_mut());
        // SAFETY: on success it has put a new reference in `key`, which is given up here.
        unsafe {
            if (lib.SSL_ctrl)(self.ssl.as_ptr(), SSL_CTRL_GET_PEER_TMP_KEY, 0, (&raw mut key).cast()) != 1 {
                return c_int::MAX;
            }
            let bits = (lib.EVP_PKEY_get_security_bits)(key);
            (lib.EVP_PKEY_free)(key);
            bits
        }
    }

    /// Repeats a call of OpenSSL's until it no longer waits for the socket. Gives its count, or 0 at the end.
    fn poll_call(
        &mut self,
        cx: &mut Context<'_>,
        mut call: impl FnMut(&LibSsl, Object) -> c_int,
    ) -> Poll<io::Result<usize>> {
        let mut outcome = self.attempt(&mut call);
        loop {
            let interest = match outcome {
                Attempt::Over(outcome) => return Poll::Ready(outcome),
                Attempt::Waits(interest) => interest,
            };
            if interest.is_readable() {
                ready!(self.socket.poll_read_ready(cx))?;
            } else {
                ready!(self.socket.poll_write_ready(cx))?;
            }
            // Tokio forgets that the socket was ready only if a call within `try_io` finds that it is not.
            let again = self.socket.try_io(interest, || match self.attempt(&mut call) {
                Attempt::Waits(next) if next == interest => Err(io::ErrorKind::WouldBlock.into()),
                other => Ok(other),
            });
            outcome = again.unwrap_or(Attempt::Waits(interest));
        }
    }

    fn attempt(&self, call: &mut impl FnMut(&LibSsl, Object) -> c_int) -> Attempt {
        let (lib, ssl) = (self.lib, self.ssl.as_ptr());
        // SAFETY: `ssl` lives as long as `self`. `SSL_get_error` is only right if no older error is noted.
        unsafe { (lib.ERR_clear_error)() };
        let count = call(lib, ssl);
        let system_error = io::Error::last_os_error();
        if count > 0 {
            return Attempt::Over(Ok(count as usize));
        }
        match unsafe { (lib.SSL_get_error)(ssl, count) } {
            SSL_ERROR_WANT_READ => Attempt::Waits(Interest::READABLE),
            SSL_ERROR_WANT_WRITE => Attempt::Waits(Interest::WRITABLE),
            SSL_ERROR_ZERO_RETURN => Attempt::Over(Ok(0)),
            SSL_ERROR_SYSCALL => Attempt::Over(Err(io::Error::other(system_error))),
            _ => Attempt::Over(Err(lib.error())),
        }
    }
}

enum Attempt {
    Over(io::Result<usize>),
    Waits(Interest),
}

fn c_length(bytes: &[u8]) -> c_int {
    bytes.len().try_into().unwrap_or(c_int::MAX)
}

impl AsyncRead for Stream {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let room = buf.initialize_unfilled();
        // SAFETY: it writes no more than `room` holds.
        let read =
            |lib: &LibSsl, ssl| unsafe { (lib.SSL_read)(ssl, room.as_mut_ptr().cast(), c_length(room)) };
        let count = ready!(self.get_mut().poll_call(cx, read))?;
        buf.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        // SAFETY: it reads no more than `data` holds.
        let write = |lib: &LibSsl, ssl| unsafe { (lib.SSL_write)(ssl, data.as_ptr().cast(), c_length(data)) };
        self.get_mut().poll_call(cx, write)
    }

    /// OpenSSL counts as written only what the socket has taken.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().socket).poll_shutdown(cx)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing else holds `ssl`. It does not close the socket, which is dropped after it.
        unsafe { (self.lib.SSL_free)(self.ssl.as_ptr()) }
    }
}
