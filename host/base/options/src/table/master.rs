use std::path::PathBuf;
use std::time::Duration;

use proxyhost_types::Value;

crate::declare::options! {
    "The master";

    /// `HOST`, `HOST:PORT`, an IPv6 address, `[::1]:PORT`, or a list of these. A name is resolved at each connection.
    MASTER "master": Value = "salt", shown;
    /// With `str` every master is used at once, with `failover` one at a time, and with `disable` none.
    MASTER_TYPE "master_type": String = "str", shown, one of ["str", "failover", "disable"];
    /// The request port.
    MASTER_PORT "master_port": u16 = 4506, shown;
    /// Any other value overrides the port that the master announces.
    PUBLISH_PORT "publish_port": u16 = 4505, shown;
    /// It must be the master's.
    TRANSPORT "transport": String = "zeromq", shown, one of ["zeromq", "tcp"];
    /// TLS to the master is not supported, so this is refused with `transport: tcp`.
    SSL "ssl": Value;
    /// Try a name's IPv6 addresses first. Both families are tried either way.
    IPV6 "ipv6": bool = false;
    /// The local address to connect from.
    SOURCE_ADDRESS "source_address": Option<String>;
    /// Try the masters in a random order.
    RANDOM_MASTER "random_master": bool = false;
    /// The older name of `random_master`.
    MASTER_SHUFFLE "master_shuffle": bool = false;
    /// With `failover`, go back to the first master once it answers.
    MASTER_FAILBACK "master_failback": bool = false;
    /// How often to look for it. With 0, `master_alive_interval` or else a minute.
    MASTER_FAILBACK_INTERVAL "master_failback_interval": Duration = 0;
    /// The period of ZeroMQ's heartbeat, or the silence before TCP's first probe. 0 means 10 s, or `tcp_keepalive_idle`.
    MASTER_ALIVE_INTERVAL "master_alive_interval": Duration = 0;
    /// Use TCP keepalive where `master_alive_interval` is 0.
    TCP_KEEPALIVE "tcp_keepalive": bool = true;
    /// The seconds of silence before the first probe.
    TCP_KEEPALIVE_IDLE "tcp_keepalive_idle": i64 = 300;
    /// The first wait before reconnecting, in milliseconds, ±25%.
    RECON_DEFAULT "recon_default": f64 = 1000;
    /// The longest such wait.
    RECON_MAX "recon_max": f64 = 10_000;
    /// How long a request waits for its reply.
    REQUEST_CHANNEL_TIMEOUT "request_channel_timeout": Duration = 60;
    /// Requests in flight to each master, from 2 to 256.
    MASTER_REQUEST_SOCKETS "master_request_sockets": usize = 4;
    /// Bits in a new key, from 2048 to 8192.
    KEYSIZE "keysize": usize = 2048;
    /// The wait between sign-ins while a key is pending.
    ACCEPTANCE_WAIT_TIME "acceptance_wait_time": Duration = 10, shown;
    /// If set, the wait grows by `acceptance_wait_time` up to this.
    ACCEPTANCE_WAIT_TIME_MAX "acceptance_wait_time_max": Duration = 0;
    /// The longest random wait before a process that has failed is started again.
    RANDOM_REAUTH_DELAY "random_reauth_delay": Duration = 10, shown;
    /// Treat a rejected key as a pending one.
    REJECTED_RETRY "rejected_retry": bool = false;
    /// Grains to send with a sign-in.
    AUTOSIGN_GRAINS "autosign_grains": Vec<String>;
    /// Refuse a master with another fingerprint, made with `hash_type`.
    MASTER_FINGER "master_finger": Option<String>;
    /// Trust any master key that is signed by `<pki_dir>/master_sign.pub`, and no other.
    VERIFY_MASTER_PUBKEY_SIGN "verify_master_pubkey_sign": bool = false;
    /// The stem of that file.
    MASTER_SIGN_KEY_NAME "master_sign_key_name": String = "master_sign";
    /// Drop jobs that the master has not signed. Set `False` only if the master does.
    SIGN_PUB_MESSAGES "sign_pub_messages": bool = true;
    /// Sign returns, at one RSA operation each. The master's own config must set `signing_algorithm`.
    MINION_SIGN_MESSAGES "minion_sign_messages": bool = false;
    /// How RSA encrypts. It must suit the master.
    ENCRYPTION_ALGORITHM "encryption_algorithm": String = "OAEP-SHA1", one of ["OAEP-SHA1", "OAEP-SHA224"];
    /// How RSA signs. It must suit the master.
    SIGNING_ALGORITHM "signing_algorithm": String = "PKCS1v15-SHA1", one of ["PKCS1v15-SHA1", "PKCS1v15-SHA224"];
    /// Fire `minion_start` beside `salt/minion/<id>/start`.
    ENABLE_LEGACY_STARTUP_EVENTS "enable_legacy_startup_events": bool = true;
    /// Grains to put in the start events.
    START_EVENT_GRAINS "start_event_grains": Vec<String>;
    /// Options to send as `extra_minion_data`.
    PASS_TO_EXT_PILLARS "pass_to_ext_pillars": Vec<String>;
    /// A larger return becomes an error return. By default just under 100 MiB on TCP, and 1 GiB on ZeroMQ.
    MASTER_MAX_MESSAGE_BYTES "master_max_message_bytes": Option<u64>;
    /// The folder of the return queue, for one process alone. By default `<cachedir>/return_queue/<id>.d`.
    RETURN_QUEUE_DIR "return_queue_dir": Option<PathBuf>;
    /// With more than this in the return queue, jobs wait. It is also the limit of the queue's files.
    RETURN_QUEUE_MAX_BYTES "return_queue_max_bytes": u64 = 268_435_456;
    /// The same limit, as a number of returns and events.
    RETURN_QUEUE_MAX_ENTRIES "return_queue_max_entries": usize = 1_000_000;
    /// How long a return may wait for a master that is away, counted while the process runs.
    RETURN_QUEUE_MAX_AGE "return_queue_max_age": Duration = 604_800;
}
