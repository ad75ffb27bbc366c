"""What `proxyhost doctor` learns from the drivers, and from the top files."""

from harness.doctor import BASE, examine


def device(**settings):
    return "proxy:\n" + "".join(f"  {key}: {value}\n" for key, value in settings.items())


def test_a_device_type_passes_only_if_the_driver_or_the_site_has_it(tmp_path):
    types = ["huawei_ssh", "cisco_ios_telnet", "acme_ssh", "cisco_ios_serial", "ours", "theirs_ssh"]
    files = {f"pillar/{name}.sls": device(proxytype="netmiko", device_type=name) for name in types}
    files["etc/proxy"] = BASE["etc/proxy"] + "cli_platforms: {ours: {like: cisco_ios}}\n"
    files["pillar/platforms.sls"] = "cli_platforms:\n  theirs:\n    like: cisco_ios\n"
    assert examine(tmp_path, files) == {
        "blocker acme_ssh.sls:3 proxytype acme_ssh",
        "blocker cisco_ios_serial.sls:3 proxytype cisco_ios_serial",
    }


def test_the_arguments_of_a_call_are_checked_wherever_it_is_written(tmp_path):
    files = {
        "pillar/r1.sls": device(proxytype="napalm", driver="ios"),
        "pillar/r2.sls": device(proxytype="netmiko", device_type="cisco_ios"),
        "pillar/timed.sls": """
            mine_functions:
              napalm.call: [get_weather]
              net.arp: []
            schedule:
              parsed:
                function: netmiko.send_command
                kwargs: {use_genie: true}
        """,
        "salt/bad.sls": """
            {% do salt['napalm.call']('get_weather') %}
            {% do salt.netmiko.send_command('show version', use_genie=True) %}
            {% do salt.netmiko.call('levitate') %}
            {% do salt.grains.setval('a', 1, colour='red') %}
            newer:
              module.run:
                - napalm.call:
                  - method: get_firewall_policies
            napalm.call:
              module.run:
                - method: get_arp_table
                - kwargs: {vfr: blue}
        """,
        "salt/good.sls": """
            {% do salt['napalm.call'](pillar.getter, vrf='blue') %}
            {% do salt['napalm.call']('get_arp_table', vrf=pillar.vrf) %}
            {% do salt.netmiko.send_command('show version', use_genie=False, use_textfsm=True) %}
            a:
              module.run:
                - name: napalm.call
                - method: get_optics
                - require: [b]
        """,
    }
    assert examine(tmp_path, files) == {
        "warning timed.sls:2 argument napalm.call",
        "warning timed.sls:6 argument netmiko.send_command",
        "blocker bad.sls:1 argument napalm.call",
        "blocker bad.sls:2 argument netmiko.send_command",
        "blocker bad.sls:3 argument netmiko.call",
        "blocker bad.sls:4 argument colour",
        "blocker bad.sls:7 argument napalm.call",
        "blocker bad.sls:9 argument napalm.call",
    }


def test_a_getter_passes_if_any_platform_in_use_has_it(tmp_path):
    files = {
        "pillar/r1.sls": device(proxytype="napalm", driver="frr"),
        "salt/optics.sls": "{% do salt.napalm.call('get_optics') %}\n",
    }
    assert examine(tmp_path, files) == {"blocker optics.sls:1 argument napalm.call"}
    files["pillar/r2.sls"] = device(proxytype="napalm", driver="junos")
    assert examine(tmp_path, files) == set()


def test_pinning_is_offered_where_salt_would_not_have_checked_a_certificate(tmp_path):
    files = {
        "pillar/unsaid.sls": device(proxytype="napalm", driver="eos"),
        "pillar/eapi.sls": device(proxytype="pyeapi"),
        "pillar/pinned.sls": device(proxytype="napalm", driver="nxos", verify="first-use"),
        "pillar/ssh.sls": device(proxytype="napalm", os="eos", optional_args="{transport: ssh}"),
    }
    assert examine(tmp_path, files) == {
        "warning unsaid.sls:3 setting verify",
        "warning eapi.sls:2 setting verify",
    }


def test_a_file_that_the_top_files_keep_from_every_proxy_has_no_blockers(tmp_path):
    files = {
        "pillar/top.sls": "base:\n  'sw*':\n    - sw1\n",
        "salt/top.sls": "base:\n  master:\n    - tools\n    - shared\n  sw1:\n    - ntp\n",
        "salt/tools/init.sls": "napalm: pip.installed\n",
        "salt/shared.sls": "netmiko: pip.installed\n",
        "salt/ntp.sls": "include:\n  - shared\nntplib: pip.installed\n",
    }
    blockers = {"blocker shared.sls:1 state pip.installed", "blocker ntp.sls:3 state pip.installed"}
    assert examine(tmp_path, files) == blockers | {"warning init.sls:1 state pip.installed"}
    files["pillar/master.sls"] = "include:\n  - .sw1\n"
    assert examine(tmp_path, files) == blockers | {"blocker init.sls:1 state pip.installed"}
    files["pillar/master.sls"] = ""
    files["pillar/top.sls"] = "base:\n  'role:switch':\n    - match: grain\n    - sw1\n"
    assert examine(tmp_path, files) == blockers | {"blocker init.sls:1 state pip.installed"}
