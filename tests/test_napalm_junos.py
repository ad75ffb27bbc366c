"""napalm's changes on Junos, against a script of the RPCs that Juniper documents."""

import yaml
from harness.guests import bundled
from harness.host import proxyhost


def rpc(request, answer="<ok/>"):
    return {"netconf": request, "reply": f"<rpc-reply>{answer}</rpc-reply>"}


def test_junos_by_script(tmp_path):
    text, diff = 'set system location building "A & B"', "[edit system]\n+  location;"
    lock = "<lock><target><candidate/></target></lock>"
    leave = [rpc("<discard-changes/>"), rpc("<unlock><target><candidate/></target></unlock>")]
    load = (
        '<load-configuration action="set" format="text"><configuration-set>set system location '
        "building &quot;A &amp; B&quot;</configuration-set></load-configuration>"
    )
    compare = '<get-configuration compare="rollback" rollback="0" format="text"/>'
    loaded = [rpc(lock), rpc(load)]
    loaded += [rpc(compare, f"<configuration-output>{diff}</configuration-output>")]
    history = "<get-commit-information/>"
    waiting = rpc(
        history,
        '<commit-history><date-time seconds="1000"/><log>proxyhost commit 7</log>'
        "<comment>commit confirmed, rollback in 60mins</comment></commit-history>",
    )

    router_clock = rpc(
        "<get-system-uptime-information/>",
        '<current-time><date-time seconds="1060"/></current-time>',
    )

    def last(log):
        return rpc(history, f"<commit-history><log>{log}</log></commit-history>")

    def error(message):
        return f"<rpc-error><error-message>{message}</error-message></rpc-error>"

    def commit(options):
        return rpc(f"<commit-configuration>{options}</commit-configuration>")

    def push(device, comment, diff="", more=(), **kwargs):
        returns = {"result": bool(diff), "comment": comment, "already_configured": False}
        return {
            "call": "net.load_config",
            "kwargs": {"text": text, "__pub_jid": "7"} | kwargs,
            "device": [{"salt": "deferred.list", "returns": {}}, *device],
            "returns": returns | {"diff": diff, "loaded_config": ""} | dict(more),
        }

    confirmed = "<confirmed/><confirm-timeout>2</confirm-timeout><log>proxyhost commit 7</log>"
    clock = {"salt": "deferred.time", "kwargs": {"seconds": 120.0}, "returns": {"local": "T"}}
    steps = [
        push([*loaded, *leave], "Configuration discarded.", diff, test=True),
        # Someone else's edits are in the candidate, so nothing may be discarded.
        push([rpc(lock, error("database modified"))], "cannot lock candidate: database modified"),
        push([rpc(lock), rpc(load, error("syntax error")), leave[0], *leave], "syntax error"),
        push(
            [*loaded, rpc(history), commit(confirmed), *leave, clock],
            "The commit ID is: 7.\nThis commit will be reverted at: T, unless confirmed.\n"
            "To confirm the commit and avoid reverting, you can execute:\n\n"
            "salt mx1 net.confirm_commit 7",
            diff,
            {"commit_id": "7"},
            revert_in="90s",
        ),
        push(
            [*loaded, waiting, router_clock, *leave],
            "Nothing was changed: the last commit (proxyhost commit 7) is waiting to be confirmed,"
            " and any other commit would confirm it",
        ),
        {
            "call": "net.confirm_commit",
            "args": ["7"],
            "device": [rpc(lock), waiting, commit("<log>proxyhost commit 7 confirmed</log>")]
            + leave,
            "returns": {"result": True, "comment": "Commit #7 confirmed."},
        },
        {
            "call": "net.rollback",
            "device": [rpc(lock), last("proxyhost commit 7 confirmed")]
            + [
                rpc('<load-configuration rollback="2"/>'),
                commit("<log>proxyhost rollback</log>"),
                *leave,
            ],
            "returns": {"result": True, "comment": "", "out": None},
        },
        {
            "call": "net.rollback",
            "device": [rpc(lock), last("by hand"), *leave],
            "returns": {"result": False, "out": {}, "traceback": ""}
            | {"comment": "The router's last commit is not one of net.load_config's"},
        },
        {
            "call": "napalm.junos_rpc",
            "args": ["get_interface_information"],
            "kwargs": {"terse": True, "interface_name": "a<b"},
            "device": [
                rpc(
                    '<get-interface-information format="xml"><terse></terse>'
                    "<interface-name>a&lt;b</interface-name></get-interface-information>",
                    '<ports style="terse"><name>a</name><name>b</name></ports>',
                )
            ],
            "returns": {"result": True, "comment": "", "out": {"ports": {"name": ["a", "b"]}}},
        },
    ]
    script = {"id": "mx1", "proxy": {"driver": "junos"}, "steps": steps}
    script["shutdown"] = {"device": [rpc("<close-session/>")]}
    (tmp_path / "junos.yaml").write_text(yaml.safe_dump(script, sort_keys=False))
    done = proxyhost("plugin", "test", tmp_path / "junos.yaml", "--plugin", bundled("napalm"))
    assert done.returncode == 0, done.stdout + done.stderr
