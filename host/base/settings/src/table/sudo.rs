use proxyhost_types::setting::Refused;

use crate::Secret;

proxyhost_types::settings! {
    /// Run commands through sudo. The default is true if `sudo_user` is set.
    SUDO("sudo"): Option<bool>;
    /// Whom commands then run as.
    USER("sudo_user"): String = "root";
    /// By default the login's password.
    PASSWORD("sudo_password"): Option<Secret>;
    /// Give each command its own `umask`.
    CMD_UMASK("cmd_umask"): Refused;
}
