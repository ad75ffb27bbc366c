"""`proxyhost doctor` on small Salt sites, and the reference that is made from the same tables."""

import pytest
import yaml
from harness.doctor import BASE, doctor, examine, write
from harness.host import proxyhost
from harness.util import ROOT


def test_a_sound_site_has_no_findings_and_is_left_as_it_was(tmp_path):
    ntp = """
        {% from "map.jinja" import servers with context %}
        {% for server in servers | unique %}
        ntp {{ server }}:
          module.run:
            - test.echo:
              - text: {{ salt['pillar.get']('site', 'none') | yaml_encode }}
        {% endfor %}
        {% if 'acme.reboot' in salt %}{% do salt['acme.reboot']() %}{% endif %}
        short: test.nop
    """
    files = {"salt/ntp.sls": ntp, "salt/map.jinja": "{% set servers = salt.grains.get('ntp') %}"}
    write(tmp_path, files)
    before = sorted(tmp_path.rglob("*"))
    done = doctor(tmp_path)
    assert done.stdout == "0 blockers and 0 warnings in 6 files. Proxytypes: dummy.\n"
    assert done.returncode == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_a_file_state_must_say_where_if_a_device_has_files(tmp_path):
    files = {
        "pillar/web1.sls": "proxy: {proxytype: ssh, host: 127.0.0.1}\n",
        "salt/ntp.sls": "/a: file.absent\n/b:\n  file.absent:\n    - on_proxy: False\n",
    }
    assert examine(tmp_path, files) == {"warning ntp.sls:1 argument on_proxy"}
    files["etc/proxy"] = BASE["etc/proxy"] + "file_states_on_proxy: False\n"
    assert examine(tmp_path, files) == set()


FAULTY = {
    "etc/proxy": "master: 127.0.0.1\n\ntransport: ws\ncache_jobs: True\n",
    "pillar/esx.sls": "# A host.\nproxy:\n  proxytype: esxi\n  password: hunter22\n",
    "salt/old.sls": "#!mako|yaml\n",
    "salt/ntp.sls": """
        {% set peers = salt['ntp.nothing']() %}
        peers:
          netntp.nothing:
            - peers: {{ peers | no_such_filter }}
        motd:
          file.managed:
            - source: salt://motd.txt
            - template: jinja
        page:
          file.managed:
            - source: https://me:hunter22@127.0.0.1/page
        run:
          module.run:
            - acme.reboot:
              - now: true
    """,
    "salt/motd.txt": "Hello\n{{ salt.acme.motd() }}\n",
}
FAULTS = {
    "blocker proxy:3 config transport",
    "warning proxy:4 config cache_jobs",
    "blocker esx.sls:3 proxytype esxi",
    "blocker old.sls:1 renderer mako",
    "blocker ntp.sls:1 function ntp.nothing",
    "blocker ntp.sls:3 state netntp.nothing",
    "blocker ntp.sls:4 filter no_such_filter",
    "blocker ntp.sls:11 argument source",
    "blocker ntp.sls:14 function acme.reboot",
    "blocker motd.txt:2 function acme.motd",
}
SAVED = {
    "plain": str.encode,
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "untidy": lambda text: text.replace("\n", "  \n").rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_fault_has_its_file_and_line_however_the_files_were_saved(tmp_path, form):
    assert examine(tmp_path, FAULTY, save=SAVED[form]) == FAULTS


def test_the_table_gives_remedies_and_no_secrets(tmp_path):
    write(tmp_path, FAULTY)
    done = doctor(tmp_path)
    assert done.returncode == 1
    assert "pillar/esx.sls:3" in done.stdout
    assert "Fix: Put its Python module in _proxy/esxi.py" in done.stdout
    assert "9 blockers and 1 warning" in done.stdout
    assert "hunter22" not in done.stdout + done.stderr


def test_a_misspelt_safety_word_is_a_blocker_unless_a_template_may_use_it(tmp_path):
    states = """
        reboot:
          cmd.run:
            - dry_run: true
        /etc/motd:
          file.managed:
            - template: jinja
            - noop: true
    """
    assert examine(tmp_path, {"salt/ntp.sls": states}) == {"blocker ntp.sls:3 argument dry_run"}


def test_what_only_others_run_is_left_out(tmp_path):
    files = {
        "salt/web/init.sls": "nginx:\n  docker_container.running: []\n",
        "salt/orch.sls": "all:\n  salt.state:\n    - tgt: {{ salt['saltutil.runner']('x') }}\n",
        "salt/_runners/report.py": "import subprocess\n",
        "pillar/vault.sls": "#!jinja|yaml|gpg\nkey: {{ salt['vault.read_secret']('x') }}\n",
    }
    assert examine(tmp_path, files) == {"blocker init.sls:2 state docker_container.running"}
    assert examine(tmp_path, files, "--skip", "web") == set()


def test_functions_are_those_of_the_proxytypes_in_use(tmp_path):
    files = {"salt/arp.sls": "{% do salt['net.arp']() %}\n"}
    assert examine(tmp_path, files) == {"blocker arp.sls:1 function net.arp"}
    files["pillar/r1.sls"] = "proxy:\n  proxytype: napalm\n  driver: ios\n"
    assert examine(tmp_path, files) == set()
    files["pillar/r2.sls"] = "proxy:\n  proxytype: napalm\n  driver: acmeos\n"
    assert examine(tmp_path, files) == {"blocker r2.sls:3 proxytype acmeos"}


def test_a_proxytype_is_never_passed_over_in_silence(tmp_path):
    files = {
        "pillar/typo.sls": "proxy:\n  proxytype: napalm.\n",
        "pillar/computed.sls": "proxy:\n  proxytype: {{ kind }}\n",
        "pillar/code.sls": "#!py\ndef run():\n    return {'proxy': {'proxytype': 'ssh'}}\n",
    }
    assert examine(tmp_path, files) == {
        "blocker typo.sls:2 proxytype napalm.",
        "warning computed.sls:2 proxytype",
        "warning code.sls:None proxytype",
    }


def test_python_reaches_into_a_bundled_driver(tmp_path):
    code = "def run():\n    __proxy__['dummy.fns']()\n    __proxy__['dummy.nothing']()\n"
    found = examine(tmp_path, {"salt/_modules/own.py": code})
    assert found == {"blocker own.py:3 function dummy.nothing"}


def test_config_names_functions_and_plugins(tmp_path):
    config = """
        schedule:
          backup:
            function: acme.backup
            returner: mysql
        beacons:
          inotify: []
    """
    files = {"etc/proxy.d/jobs.conf": config, "etc/proxy.d/sw1/own.conf": "proxy_keep_alive: maybe"}
    assert examine(tmp_path, files) == {
        "blocker jobs.conf:3 function acme.backup",
        "blocker jobs.conf:4 returner mysql",
        "blocker jobs.conf:6 beacon inotify",
        "blocker own.conf:1 config proxy_keep_alive",
    }


def test_with_no_master_pillar_is_rendered_here(tmp_path):
    files = {
        "etc/proxy": "file_client: local\n" + BASE["etc/master"],
        "pillar/keys.sls": "#!yaml|gpg\nkey: text\n",
    }
    assert examine(tmp_path, files) == {"blocker keys.sls:1 renderer gpg"}


def test_the_sites_python_supplies_proxytypes_functions_and_states(tmp_path):
    files = {
        "pillar/sw1.sls": "proxy: {proxytype: acme}\n",
        "salt/_proxy/acme.py": "import json, helper\ndef init(opts): pass\ndef send(text): pass\n",
        "salt/_utils/helper.py": "from salt.utils import http\ndef tidy(): pass\n",
        "salt/_modules/acme_mod.py": """
            __virtualname__ = "acme"
            __func_alias__ = {"list_": "list"}
            def __virtual__():
                return __virtualname__
            def list_():
                def inner(): pass
                return __utils__["helper.tidy"](__proxy__["acme.send"]("list"))
        """,
        "salt/_states/vlan.py": "def present(name):\n    return __salt__['acme.list']()\n",
        "salt/ntp.sls": """
            {{ salt.acme.list() }}:
              vlan.present: []
            {% do salt.acme.inner() %}
            {% do salt.acme_mod.list() %}
        """,
    }
    assert examine(tmp_path, files) == {
        "blocker ntp.sls:3 function acme.inner",
        "blocker ntp.sls:4 function acme_mod.list",
    }


def test_python_in_the_plugins_folder_counts(tmp_path):
    driver = "__proxyenabled__ = ['acme']\ndef init(opts): pass\ndef shutdown(opts): pass\n"
    files = {
        "pillar/sw1.sls": "proxy: {proxytype: acme}\n",
        "etc/plugins/acme.py": driver,
        "etc/plugins/disk.py": "__virtual_aliases__ = ('flash',)\ndef init(): pass\n",
        "salt/ntp.sls": "{% do salt.disk.init() %}{% do salt.flash.init() %}\n",
    }
    assert examine(tmp_path, files) == set()


PYTHON = '''
    """Not an import:
    import telnetlib
    """
    import os, paramiko
    from salt.utils import (
        json,  # import this
        vt,
    )
    from threading import Lock, Thread as Worker
    import socket
    try: import lxml.etree
    except ImportError: import xml.etree.ElementTree
    try:
        import json
    except ImportError:
        import simplejson

    def run():
        import subprocess
        Worker(target=Lock()).start()
        socket.create_connection(("127.0.0.1", 23), socket.timeout)
        __salt__["cmd.run"]("id"); __salt__["pillar.get"]("x")
        return __salt__["acme.nothing"](), __utils__["vmware.call"]()

    if __name__ == "__main__":
        import readline
'''


@pytest.mark.parametrize("form", ["plain", "bom-crlf", "untidy"])
def test_python_that_the_sandbox_refuses(tmp_path, form):
    files = {"salt/_modules/old.py": PYTHON, "salt/_beacons/b.py": "", "salt/_returners/r.py": ""}
    assert examine(tmp_path, files, save=SAVED[form]) == {
        "blocker old.py:4 import paramiko",
        "blocker old.py:5 import salt.utils.vt",
        "warning old.py:11 import lxml.etree",
        "blocker old.py:19 import subprocess",
        "blocker old.py:20 python threading.Thread",
        "blocker old.py:21 python socket.create_connection",
        "blocker old.py:22 grant cmd.run",
        "blocker old.py:23 function acme.nothing",
        "blocker old.py:23 function vmware.call",
        "warning b.py:None python b",
        "warning r.py:None python r",
    }


def test_it_prints_the_grants_that_python_needs_for_secrets(tmp_path):
    files = {
        "pillar/sw1.sls": """
            proxy: {proxytype: dummy, host: sw1, password: hunter22}
            snmp: {community: "{{ grains.id }}-ro", location: hall}
            bgp: {match_community: CUSTOMERS, md5_key: b9p-key}
            tacacs:
              servers:
                - host: 10.0.0.1
                  key: t4c-key
        """,
        "salt/_modules/own.py": """
            def lines():
                yield __salt__["pillar.get"]("snmp:community", "public")
                yield __opts__.get("proxy", {}).get("password")
                yield [it["key"] for it in __pillar__["tacacs"]["servers"]]
                yield __pillar__["vault"]["api_token"]
                yield __pillar__["bgp"], __pillar__["bgp"]["match_community"]
                yield __pillar__["snmp"]["location"], __opts__["proxy"]["host"]
                yield __salt__["cmd.run"]("id")
        """,
        "salt/_utils/kit.py": "def key():\n    return __pillar__['bgp']['md5_key']\n",
    }
    assert examine(tmp_path, files) == {
        "blocker own.py:2 grant snmp:community",
        "blocker own.py:3 grant proxy:password",
        "warning own.py:4 grant tacacs:servers:*:key",
        "warning own.py:5 grant vault:api_token",
        "blocker own.py:8 grant cmd.run",
        "blocker kit.py:2 grant bgp:md5_key",
    }
    table = doctor(tmp_path).stdout
    assert "hunter22" not in table
    block = table[table.index("\nplugin_grants:\n") :].split("\n\n")[0]
    assert yaml.safe_load(block)["plugin_grants"] == {
        "all_python": {"pillar": ["bgp:md5_key"]},
        "own": {
            "calls": ["cmd.run"],
            "pillar": ["snmp:community", "tacacs:servers:*:key", "vault:api_token"],
            "secrets": ["password"],
        },
    }
    assert examine(tmp_path, files | {"etc/proxy.d/grants.conf": block}) == set()


def test_it_finds_a_secret_that_is_read_indirectly(tmp_path):
    files = {
        "pillar/sw1.sls": """
            radius_key: r4d-key
            peers: {10.0.0.1: {password: first-pw}, 10.0.0.2: {password: second-pw}}
        """,
        "salt/_modules/alias.py": "get = __salt__['pillar.get']\nget('radius_key')\n",
        "salt/_modules/named.py": "KEY = 'radius_key'\n__pillar__.get(KEY)\n",
        "salt/_modules/dotted.py": "__salt__.pillar.get('radius_key')\n",
        "salt/_modules/walk.py": "[it['password'] for it in __pillar__['peers'].values()]\n",
    }
    assert examine(tmp_path, files) == {
        "warning alias.py:1 grant radius_key",
        "warning named.py:2 grant radius_key",
        "blocker dotted.py:1 grant radius_key",
        "warning walk.py:1 grant peers:*:password",
    }


def test_it_finds_a_secret_in_an_f_string_or_in_a_template_that_python_renders(tmp_path):
    files = {
        "pillar/sw1.sls": """
            ntp: {md5_key: ntp-k3y, server: 10.0.0.2}
            bgp: {md5_key: b9p-key}
            radius_key: r4d-key
            tacacs: {servers: [{host: 10.0.0.1, key: t4c-key}]}
        """,
        "salt/_modules/fields.py": """
            def lines():
                yield [f"it's {s['key']}" for s in __salt__["pillar.get"]("tacacs:servers", [])]
                yield f"key {__pillar__['radius_key']:>8}"
        """,
        "salt/_modules/clock.py": "__salt__['slsutil.renderer']('salt://time/ntp.j2')\n",
        "salt/time/ntp.j2": """
            {# pillar.radius_key #}
            ntp server {{ pillar.ntp.server }} key {{ pillar.ntp.md5_key }}
            {% include './aaa.j2' %}
        """,
        "salt/time/aaa.j2": "{% for it in salt['pillar.get']('tacacs:servers') %}{{ it.key }}"
        "{% endfor %}",
        "salt/for_the_host.j2": "{{ pillar.bgp.md5_key }}",
    }
    table = examine(tmp_path, files) and doctor(tmp_path).stdout
    block = table[table.index("\nplugin_grants:\n") :].split("\n\n")[0]
    assert yaml.safe_load(block)["plugin_grants"] == {
        "clock": {"pillar": ["ntp:md5_key", "tacacs:servers:*:key"]},
        "fields": {"pillar": ["radius_key", "tacacs:servers:*:key"]},
    }
    assert examine(tmp_path, files | {"etc/proxy.d/grants.conf": block}) == set()


def test_the_remedies_for_a_package_and_a_grant_work(tmp_path):
    files = {
        "salt/_modules/own.py": "import tidy\ndef run():\n    __salt__['cmd.run']('id')\n",
        "etc/packages/tidy/__init__.py": "from . import core\n",
        "etc/packages/tidy/core.py": "import re\n",
    }
    assert examine(tmp_path, files) == {
        "blocker own.py:1 import tidy",
        "blocker own.py:3 grant cmd.run",
    }
    settings = f"python_path: {tmp_path}/etc/packages\nplugin_grants: {{own: {{calls: [cmd.run]}}}}"
    files["etc/proxy.d/python.conf"] = settings
    assert examine(tmp_path, files) == set()
    files["etc/packages/tidy/core.py"] = "import re\nfrom ._fast import clean\n"
    files["etc/packages/tidy/_fast.abi3.so"] = b"\x7fELF"
    assert examine(tmp_path, files) == {"blocker core.py:2 import ._fast"}
    assert "needs C extensions" in doctor(tmp_path).stdout


def test_a_file_that_cannot_be_read_is_a_finding(tmp_path):
    files = {
        "salt/latin.sls": "# café\n".encode("latin-1"),
        "salt/cut.sls": "a: test.nop\n{% if %}\n",
        "salt/tabs.sls": "a:\n\ttest.nop: []\n",
        "salt/_modules/wide.py": "import re\n".encode("utf-16"),
        "salt/_modules/named.py": "# -*- coding: latin-1 -*-\n# café\n".encode("latin-1"),
        "salt/_modules/cut.py": "import re\nx = (1,\n",
        "salt/_proxy/cut.wasm": b"\0asm",
        "etc/proxy": "master: 127.0.0.1\nid: a: b\n",
    }
    assert examine(tmp_path, files) == {
        "blocker latin.sls:None file",
        "blocker cut.sls:2 syntax",
        "blocker tabs.sls:2 syntax",
        "blocker wide.py:None file",
        "blocker cut.py:2 syntax",
        "blocker cut.wasm:None plugin cut",
        "blocker proxy:2 config",
    }


def test_roots_can_be_given_away_from_the_master(tmp_path):
    write(tmp_path, FAULTY)
    (tmp_path / "etc/master").unlink()
    assert "its file_roots were not read" in doctor(tmp_path).stdout
    assert "9 blockers and 1 warning" in doctor(tmp_path, "salt", "--pillar-root", "pillar").stdout


def test_nothing_to_look_at_is_not_a_clean_report(tmp_path):
    (tmp_path / "etc").mkdir()
    for args, why in [((), "holds neither"), (("missing",), "missing is not a folder")]:
        done = doctor(tmp_path, *args)
        assert (done.returncode, done.stdout) == (2, "")
        assert why in done.stderr


def test_the_reference_is_current():
    done = proxyhost("generate", "--reference", timeout=600)
    assert done.returncode == 0, done.stderr
    is_current = done.stdout == (ROOT / "docs/reference/functions.md").read_text()
    assert is_current, "docs/reference/functions.md is stale: run make reference"
