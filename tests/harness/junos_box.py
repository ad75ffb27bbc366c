"""A scripted Junos with what PyEZ asks for beside the configuration: facts, files and packages.

Its files are those of the machine, so that SCP to its OpenSSH and its RPCs see the same ones.
"""

import hashlib
import shlex
from pathlib import Path
from xml.sax.saxutils import escape

from .scripted import Junos, junos_error

BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
REFUSED = junos_error("syntax error")
CHECKSUMS = {"get-checksum-information": "md5", "get-sha256-checksum-information": "sha256"}
TEXT_FILES = {
    "/etc/hosts.junos": "128.0.0.1 master\n128.0.0.4 re0 # this one\n128.0.0.5 re1\n",
    "/etc/resolv.conf": "domain example.net\n",
}
MEMORY = """
Pool usage
  Name      Bytes    Share
  ------------------------
  kernel    2048     1.5
  lan buffer  512    0.25

Queue statistics:
  sent      7
  dropped packets 2
Errors: 3 parity, 4 timeout
"""


def tree(**elements):
    """XML from keywords, with `-` for `_`. A list repeats an element, and text is taken as XML."""
    parts = []
    for name, values in elements.items():
        tag = name.replace("_", "-")
        parts += [
            f"<{tag}>{it}</{tag}>" for it in (values if isinstance(values, list) else [values])
        ]
    return "".join(parts)


def _software(engine):
    about = tree(host_name=f"mx1-{engine}", product_model="mx480", junos_version="21.4R3.15")
    return tree(re_name=engine, software_information=about)


def _engine(slot, state):
    return tree(slot=slot, mastership_state=state, status="OK", model="RE-S", up_time="2 days")


def _port(name, mtu, more=""):
    unit = tree(name=f"{name}.0", address=["192.0.2.1", "192.0.2.2"])
    flags = tree(if_device_flags="<ifdf-present/>", logical_interface=unit)
    return tree(name=name, oper_status="up", mtu=mtu) + flags + more


_ADDRESSES = tree(interface_address=[tree(ifa_local=f"128.0.0.{n}/2") for n in (1, 4)])
_INTERNAL = tree(address_family=tree(address_family_name="inet") + _ADDRESSES)
_PORTS = [_port("ge-0/0/0", 1514, '<age junos:seconds="60">1 min</age>'), _port("ge-0/0/1", 9192)]
_USERS = tree(user=[tree(name="ann", uid=2001), tree(name="bob", uid=2002)])
CANNED = {
    "show version invoke-on all-routing-engines": tree(
        multi_routing_engine_results=tree(
            multi_routing_engine_item=[_software("re0"), _software("re1")]
        )
    ),
    "show bridge mac-table count": "<l2ald-rtb-mac-count/>",
    "get-route-engine-information": tree(
        route_engine_information=tree(route_engine=[_engine(0, "master"), _engine(1, "backup")])
    ),
    "get-chassis-cluster-status": REFUSED,
    "get-virtual-chassis-information": REFUSED,
    "get-jnu-satellites-information": REFUSED,
    "get-ethernet-switching-table-information": REFUSED,
    "get-interface-information": tree(interface_information=tree(physical_interface=_PORTS)),
    "request-shell-execute": "<output>0</output>",
    "request-pfe-execute": f"<output>{MEMORY}</output>",
    "request-package-checks-pending-install": REFUSED,
    "ping": tree(ping_results=tree(target_host="192.0.2.9", ping_success="")),
}
ORDERS = {
    "request-reboot": tree(request_reboot_results=tree(request_reboot_status="Shutdown NOW!")),
    "request-power-off": tree(request_reboot_results=tree(request_reboot_status="Shutdown NOW!")),
    "request-package-add": tree(output="Installing", package_result=0),
    "request-package-validate": tree(output="Validation succeeded", package_result=0),
    "request-system-storage-cleanup": "<success/>",
    "request system zeroize": "<output>zeroizing re0</output>",
}


class JunosBox(Junos):
    """An MX with two routing engines. `orders` has each RPC that would act on it, with its
    arguments. `canned` maps the name of an RPC, or a command, to its reply.
    """

    def reset(self):
        super().reset()
        self.orders, self.canned = [], dict(CANNED)

    def _reply(self, rpc, session):
        said = super()._reply(rpc, session)
        return said and said.replace("<rpc-reply ", f'<rpc-reply xmlns="{BASE}" ', 1)

    def _answer(self, rpc, session):
        name = rpc.text if rpc.tag == "command" else rpc.tag
        if name in ORDERS:
            self.orders.append([name, {it.tag: it.text for it in rpc}])
            return self.canned.get(name, ORDERS[name])
        if rpc.findtext("routing-instance"):
            return tree(interface_information=_INTERNAL)
        if name in self.canned:
            return self.canned[name]
        if name.startswith("file") or name in CHECKSUMS:
            return self._files(name, rpc)
        if rpc.find("configuration/system/login") is not None:
            return tree(configuration=tree(system=tree(login=_USERS)))
        said = super()._answer(rpc, session)
        if rpc.get("compare") and name == "get-configuration":
            return tree(configuration_information=said)
        if rpc.get("detail") and not said:
            return tree(commit_results=tree(routing_engine=tree(name="re0", commit_success="")))
        return said

    def _files(self, name, rpc):
        path = Path(rpc.findtext("path", ""))
        match shlex.split(name):
            case ["file-show"]:
                text = TEXT_FILES.get(rpc.findtext("filename"))
                return tree(file_content=text) if text else junos_error("could not resolve file")
            case ["file-list"]:
                return self._listing(path)
            case ["file-copy"]:
                contents = self._own(rpc.findtext("source")).read_bytes()
                self._own(rpc.findtext("destination")).write_bytes(contents)
            case ["file", "make-directory", folder]:
                self._own(folder).mkdir()
            case ["file", "compare", "files", *pair]:
                first, second = (self._own(it).read_bytes() for it in pair)
                return tree(output="" if first == second else "1c1")
            case _ if path.is_file():
                digest = hashlib.new(CHECKSUMS[name], self._own(path).read_bytes()).hexdigest()
                return tree(checksum_information=tree(file_checksum=tree(checksum=digest)))
            case _:
                return junos_error(f"{escape(str(path))}: No such file or directory")
        return None

    def _own(self, path):
        assert Path(path).resolve().is_relative_to(self.sshd.home), path
        return Path(path)

    def _listing(self, path):
        if str(path) == "~":
            entry = tree(file_information=tree(file_name="\nnotes\n", file_directory=""))
            folder = tree(directory=entry)
            return f'<directory-list root-path="/var/home/lab/">{folder}</directory-list>'
        if not path.exists():
            return tree(directory_list=tree(output=f"{path}: No such file or directory"))
        if not path.is_dir():
            entry = tree(file_information=tree(file_name=path))
            return tree(directory_list=f'<directory name="">{entry}</directory>')
        names = sorted(path.iterdir()) if path.is_relative_to(self.sshd.home) else []
        entries = [tree(file_name=it.name) + "<file-directory/>" * it.is_dir() for it in names]
        inside = tree(directory_name=path, file_information=entries)
        return tree(directory_list=f'<directory name="{path}">{inside}</directory>')


# A site's file of PyEZ tables, for the replies above.
TABLES = """
Ports:
  rpc: get-interface-information
  args: {terse: true}
  item: physical-interface
  view: Port
Port:
  groups: {flags: if-device-flags, absent: no-such}
  fields:
    mtu: {mtu: int}
    is_up: {oper-status: True=up}
    is_gigabit: {name: True=regex(^ge)}
    slot: {name: 'Search=-(\\d+)/'}
    age: {age/@seconds: int}
    description: description
    first: logical-interface/address[1]
    units: Units
  fields_flags:
    present: {ifdf-present: flag}
    kind: ifdf-present
  fields_absent:
    nothing: anything
  eval:
    payload: '{% raw %}{{ mtu }} - 14{% endraw %}'
Units:
  item: logical-interface[starts-with(name, 'ge')]
  key: [name, ../mtu]
  view: Unit
Unit:
  fields: {addresses: address}
Users:
  get: system/login/user
  view: User
User:
  fields: {uid: {uid: int}}
Pools:
  command: show memory
  target: fpc0
  key: pool
  view: Pool
Pool:
  columns: {pool: Name, bytes: Bytes, share: Share}
Queues:
  command: show memory
  target: fpc0
  title: Queue statistics
Errors:
  command: show memory
  target: fpc0
  item: '*'
  view: Error
Error:
  regex: {parity: '(\\d+) parity', timeout: '(\\d+) timeout'}
  exists: {has_crc: crc}
"""
