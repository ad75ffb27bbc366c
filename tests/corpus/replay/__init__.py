"""Plays NAPALM's recorded cases as devices on loopback."""

from .cisco import Ios, Nxos, NxosSsh
from .eos import Eos
from .iosxr import Iosxr, IosxrNetconf
from .junos import Junos
from .recording import Recording

RECORDINGS: dict[str, type[Recording]] = {
    kind.driver: kind for kind in (Ios, Eos, Junos, Nxos, NxosSsh, Iosxr, IosxrNetconf)
}
