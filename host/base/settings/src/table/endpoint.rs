use std::time::Duration;

use crate::Secret;

proxyhost_types::settings! {
    /// A name or an address, optionally with `:port`.
    HOST("host", "hostname", "fqdn", "ip"): Option<String>;
    /// By default 22 for SSH, 23 for telnet, 830 for NETCONF (but 22 first for napalm's `junos`), 443 or 80 for HTTP and 161 for SNMP.
    PORT("port"): Option<u16>;
    /// The port for `scp.put`, `scp.get` and `napalm.netmiko_*`. By default it is `port`, or 22 if that is for another
    /// protocol than SSH.
    SSH_LOGIN_PORT("ssh_login_port"): Option<u16>;
    /// For SSH the default is `root`.
    USERNAME("username", "user"): Option<String>;
    /// For a password or keyboard-interactive login, or for Basic authentication.
    PASSWORD("password", "passwd", "pass"): Option<Secret>;
    /// The time to connect and log in, to answer a probe, or for a whole HTTP request or NETCONF RPC. It does not
    /// limit a command over SSH.
    TIMEOUT("timeout"): Duration = 30;
    /// `https`, which is the default, or `http`. For a terminal, `ssh`, which is the default, or `telnet`.
    TRANSPORT("transport", "eos_transport", "nxos_protocol"): Option<String>;
    /// The password for a terminal's `enable` or `sudo`, or for eAPI's `enable`. With it, each login to a terminal
    /// goes on to `enable`, except on `linux`.
    SECRET("secret", "enable_password", "enablepwd"): Option<Secret>;
    /// `[USER@]HOST[:PORT]` of an SSH server to go through, several with commas between, or `none`. Only SSH can use
    /// one, so any other connection is refused.
    JUMP_HOST("jump_host"): Option<String>;
}
