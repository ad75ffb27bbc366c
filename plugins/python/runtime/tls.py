"""Stands in for `ssl`. The host does TLS, so all that counts here is what it is asked to check."""

import enum
from typing import Any

import certifi

from .web import CertificateError

SSLError = SSLCertVerificationError = CertificateError
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = range(3)
PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLSv1, PROTOCOL_TLSv1_1, PROTOCOL_TLSv1_2 = 3, 4, 5
PROTOCOL_TLS_CLIENT = 16
Purpose = enum.Enum("Purpose", "SERVER_AUTH CLIENT_AUTH")
TLSVersion = enum.Enum("TLSVersion", "TLSv1 TLSv1_1 TLSv1_2 TLSv1_3")


class SSLContext:
    options = 0
    post_handshake_auth = None
    trusts_file = shows_file = False

    def __init__(self, protocol: int = PROTOCOL_TLS) -> None:
        self.check_hostname = protocol == PROTOCOL_TLS_CLIENT
        self.verify_mode = CERT_REQUIRED if self.check_hostname else CERT_NONE

    def _leave_to_the_host(self, *args: Any, **kwargs: Any) -> None:
        """Certificates and ciphers come from the device's settings."""

    load_default_certs = set_alpn_protocols = set_ciphers = _leave_to_the_host

    def load_verify_locations(
        self, cafile: Any = None, capath: Any = None, cadata: Any = None
    ) -> None:
        self.trusts_file |= any(map(is_own_file, (cafile, capath, cadata)))

    def load_cert_chain(self, *args: Any, **kwargs: Any) -> None:
        self.shows_file = True


def is_own_file(roots: Any) -> bool:
    """Whether it names CAs other than the usual ones."""
    return bool(roots) and not isinstance(roots, int) and roots != certifi.where()


def create_default_context(purpose: Any = None, **locations: Any) -> SSLContext:
    context = SSLContext(PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(**locations)
    return context


def _create_unverified_context(*args: Any, **kwargs: Any) -> SSLContext:
    return SSLContext()


_create_default_https_context = create_default_context
