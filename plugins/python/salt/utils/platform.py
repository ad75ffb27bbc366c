"""A module always runs for a proxy, and on no particular system."""


def is_proxy() -> bool:
    return True


def _never() -> bool:
    return False


is_aix = is_darwin = is_freebsd = is_junos = is_linux = is_netbsd = is_openbsd = _never
is_smartos = is_smartos_globalzone = is_smartos_zone = is_sunos = is_windows = _never
