"""`http.query`, the DNS functions and `loop` keep within bounds, and leak no credential."""

import json
import shutil
import ssl
import subprocess
from urllib.parse import parse_qs

import pytest
from harness.guests import guest
from harness.host import Host
from harness.life import DUMMY
from harness.python import certificate
from harness.salt import REFERENCE, program
from harness.servers import NameServer, Web
from harness.site import by_id
from harness.util import free_port, require

SECRET = "planted-s3cret"
LOGIN = {"username": "u", "password": SECRET, "header_dict": {"X-Token": SECRET, "Accept": "a/b"}}
LOOKUPS = [
    ("A", "time.test", {}, ["192.0.2.1", "192.0.2.2"]),
    ("A", "nosuch.test", {}, []),
    ("A", "many.test", {}, [f"198.51.100.{number}" for number in range(100)]),
    ("AAAA", "ntp.test.", {}, ["2001:db8::1"]),
    ("CNAME", "time.test", {}, "ntp.test."),
    ("PTR", "192.0.2.1", {}, ["ntp.test."]),
    ("NS", "site.test", {}, ["192.0.2.1", "192.0.2.2"]),
    ("NS", "site.test", {"resolve": False}, ["ntp.test."]),
    ("MX", "site.test", {}, [["10", "ntp.test."]]),
    ("MX", "site.test", {"resolve": True}, [["10", "192.0.2.1"]]),
    ("SPF", "site.test", {}, ["192.0.2.0/24", "198.51.100.1", "2001:db8::/32"]),
    ("TXT", "odd.test", {}, [r'"say \"hi\"\010\255" "a=b"']),
]
SALTS_DIG = """
import json, subprocess, sys, salt.modules.dig as dig
program, port, lookups = sys.argv[1:]
def run(words, **_):
    done = subprocess.run([program, "-r", "-p", port, *words[1:]], capture_output=True, text=True)
    return {"retcode": done.returncode, "stdout": done.stdout.rstrip()}
dig.__salt__ = {"cmd.run_all": run}
print(json.dumps([
    getattr(dig, kind)(name, nameserver="127.0.0.1", **more)
    for kind, name, more, _ in json.loads(lookups)
]))
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    directory = tmp_path_factory.mktemp("services")
    (directory / "plugins").mkdir()
    shutil.copy(guest("rogue"), directory / "plugins")
    grant = {"plugin_grants": {"rogue": {"calls": ["http.query"]}}}
    rogue = {"proxytype": "rogue"}
    devices = {"plain": DUMMY, "guest": rogue, "trusted": rogue | {"pillar": grant}}
    config = {"plugins_dir": str(directory / "plugins")}
    with Host(directory, "-l", "trace", config=config, inventory=devices) as host:
        yield host.wait_ready()


@pytest.fixture(scope="module")
def web():
    with Web() as web:
        yield web


@pytest.fixture(scope="module")
def dns():
    with NameServer() as server:
        yield server


def call(host, fun, *args, id="plain", **keywords):
    words = [f"{key}={json.dumps(value)}" for key, value in keywords.items()]
    return host.call(id, fun, *args, *words)[id]


def test_a_login_follows_a_redirect_only_within_its_origin(host, web):
    near = call(host, "http.query", f"{web.url}/redirect/302?to=/echo", decode=True, **LOGIN)
    assert near["dict"]["x-token"] == SECRET and near["dict"]["authorization"].startswith("Basic ")
    with Web() as other:
        url = f"{web.url}/redirect/307?to={other.url}/echo"
        assert "body" in call(host, "http.query", url, **LOGIN)
        refused = call(host, "http.query", url, method="POST", data=SECRET)
        (request,) = other.requests
    assert "would send the data" in refused["error"]
    assert set(request["headers"]) == {"host", "accept", "user-agent"}


def test_no_credential_reaches_an_error_or_the_log(host):
    url = f"http://u:{SECRET}@127.0.0.1:{free_port()}/?token={SECRET}"
    answer = call(host, "http.query", url, status=True, **LOGIN)
    assert answer["status"] == 0 and "refused" in answer["error"]
    assert SECRET not in answer["error"]
    (result,) = call(host, "state.single", "http.query", url, status=200, **LOGIN).values()
    assert result["result"] is False
    assert SECRET not in host.log()


def test_a_certificate_is_checked(host, web, tmp_path):
    pem, context = certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with Web(context) as secure:
        url, trusted = f"{secure.url}/yaml", {"ca_bundle": str(pem)}
        for keywords in ({}, {"verify_ssl": ""}):
            assert "ca_bundle" in call(host, "http.query", url, **keywords)["error"]
        assert not secure.requests
        for keywords in (trusted, {"verify_ssl": False}):
            assert call(host, "http.query", url, **keywords) == {"body": "up: true\n"}
        downgrade = f"{secure.url}/redirect/302?to={web.url}/json"
        assert "from https to http" in call(host, "http.query", downgrade, **trusted)["error"]


def test_a_reply_is_bounded_in_size_and_time(host, web):
    assert "larger than the limit" in call(host, "http.query", f"{web.url}/huge")["error"]
    assert call(host, "http.query", f"{web.url}/hang", timeout=0.1)["status"] == 599


def test_a_dry_run_sends_only_to_its_test_url(host):
    with Web() as web:
        url = f"{web.url}/echo"
        assert call(host, "http.query", url, method="DELETE", test=True) == {}
        call(host, "http.query", url, test=True, test_url=f"{web.url}/json")
        state = ("state.single", "http.wait_for_successful_query", url)
        (result,) = call(host, *state, status=200, test=True).values()
    assert result["result"] is None
    assert [request["path"] for request in web.requests] == ["/json"]


@pytest.mark.parametrize(
    ("page", "keywords", "says"),
    [
        ("json", {"cookies": True}, "does not support 'cookies'"),
        ("json", {"pasword": "x"}, "did you mean 'password'"),
        ("json", {"header_dict": {"A": "b\r\nC: d"}}, "is not valid"),
        ("broken", {"decode": True}, "the body is not json"),
    ],
)
def test_a_faulty_request_or_reply_is_an_error(host, web, page, keywords, says):
    assert says in call(host, "http.query", f"{web.url}/{page}", **keywords)


def test_a_plugin_needs_a_grant_and_gets_no_files_with_it(host, web, dns):
    url = f"{web.url}/yaml"

    def render(id, expression):
        return call(
            host, "rogue.call", "slsutil.render_template", f"a {{{{ {expression} }}}}", id=id
        )

    for expression, needed in [
        (f"'{url}' | http_query", "http.query"),
        (f"salt.dnsutil.A('ntp.test', '{dns.address}')", "dnsutil.A"),
        ("'/etc/passwd' | file_hashsum", "file.get_hash"),
        ("'sh' | which", "file.file_exists"),
    ]:
        assert f"add {needed} to plugin_grants:rogue:calls" in render("guest", expression)
    assert render("trusted", f"('{url}' | http_query).body") == "a up: true\n"
    for keyword in ("data_file", "text_out", "cert"):
        assert "a plugin may" in render(
            "trusted", f"'{url}' | http_query({keyword}='{host.dir}/x')"
        )


@pytest.mark.parametrize(
    "expression",
    [
        "salt.iosconfig.tree(path='<file>')",
        "salt.iosconfig.diff_text('a', running_path='file://<file>')",
        "salt.textfsm.extract('<file>', 'a')",
        "salt.textfsm.index('a', 'b', output_file='<file>')",
        "salt.textfsm.index('a', 'b', output='c', textfsm_path='<file>').comment",
    ],
)
def test_a_plugin_reads_no_local_file_through_a_parser(host, expression):
    template = f"a {{{{ {expression} }}}}".replace("<file>", str(host.inventory))
    answer = call(host, "rogue.call", "slsutil.render_template", template, id="guest")
    assert "a plugin may only name salt:// files" in answer


@pytest.mark.parametrize("keyword", ["ca_bundle", "cert", "text_out"])
def test_a_keyword_that_is_off_names_no_file(host, web, keyword):
    answer = call(host, "http.query", f"{web.url}/yaml", **{keyword: ""})
    assert answer == {"body": "up: true\n"}


def test_the_names_for_a_hosts_file_may_have_spaces_between_them(host, tmp_path):
    hosts = tmp_path / "hosts"
    hosts.write_text("192.0.2.1 a b c\n")
    call(host, "dnsutil.hosts_remove", hosts, entries="a, b,")
    call(host, "dnsutil.hosts_append", hosts, "192.0.2.1", entries="d, c")
    assert hosts.read_text() == "192.0.2.1 c\n192.0.2.1 d\n"


def test_a_zone_may_be_in_lower_case(host):
    zone = "$origin test.\nntp in a 192.0.2.1\n  in mx 10 ntp\n"
    assert call(host, "dnsutil.parse_zone", zone=zone) == {
        "ORIGIN": "test.",
        "A": {"ntp.test.": "192.0.2.1"},
        "MX": [{"priority": "10", "host": "ntp"}],
    }


def test_base64_may_have_spare_padding(host):
    assert call(host, "hashutil.base64_b64decode", instr="YQ=====") == "a"


@pytest.mark.parametrize(("kind", "name", "keywords", "records"), LOOKUPS)
def test_a_lookup_gives_its_records(host, dns, kind, name, keywords, records):
    assert call(host, f"dig.{kind}", name, nameserver=dns.address, **keywords) == records


@pytest.mark.slow
def test_salt_gives_the_same_records_with_the_real_dig(dns):
    arguments = [require("dig"), str(dns.port), json.dumps(LOOKUPS)]
    command = [program(REFERENCE, "python"), "-c", SALTS_DIG, *arguments]
    answers = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert answers == [records for *_, records in LOOKUPS]


@pytest.mark.parametrize(
    ("fun", "name", "says"),
    [
        ("dnsutil.A", "failing.test", "Unable to resolve failing.test"),
        ("dnsutil.SPF", "circle.test", "includes more than 50"),
        ("dig.A", "a..b", "is not a name in DNS"),
    ],
)
def test_a_failed_lookup_never_reads_as_empty(host, dns, fun, name, says):
    assert says in call(host, fun, name, nameserver=dns.address)


def test_a_template_gets_the_addresses_of_the_hosts_file(host):
    template = "a {{ salt.dnsutil.A('localhost') }} {{ salt.network.host_to_ips('127.0.0.9') }}"
    assert call(host, "slsutil.render_template", template) == "a ['127.0.0.1'] ['127.0.0.9']"


def test_a_loop_waits_and_its_condition_can_call_nothing(host, web):
    def until(condition):
        arguments = {"name": "http.query", "m_args": [f"{web.url}/third"], "period": 0.01}
        return {
            "loop": ["until", *(dict([it]) for it in arguments.items()), {"condition": condition}]
        }

    high = {
        "met": until("'error' not in m_ret"),
        "python": until("all(it for it in m_ret)"),
        "reaching": until("'/etc/passwd' | file_hashsum"),
    }
    results = by_id(call(host, "state.high", json.dumps(high)))
    assert [results[id]["result"] for id in high] == [True, False, False]
    assert "cannot evaluate the condition" in results["python"]["comment"]
    assert "cannot call file.get_hash" in results["reaching"]["comment"]


@pytest.mark.parametrize(
    "condition", ["m_ret['peer'] is not None", "nosuch is not False", "m_ret['items']"]
)
def test_what_is_missing_never_meets_a_condition(host, condition):
    high = {"it": {"loop": ["until", {"name": "test.arg_clean"}, {"condition": condition}]}}
    result = by_id(call(host, "state.high", json.dumps(high)))["it"]
    assert result["result"] is False and "Jinja variable" in result["comment"]


def test_slack_gets_a_message_as_text_and_a_refusal_is_reported(tmp_path, web):
    slack = {"api_key": SECRET, "api_url": f"{web.url}/status/403?to=", "hook": f"{web.url}/echo"}
    with Host(tmp_path, config={"slack": slack}, inventory={"plain": DUMMY}) as host:
        host.wait_ready()
        assert call(host, "slack.call_hook", "a&b=c", channel="net") is True
        (payload,) = parse_qs(web.requests[-1]["body"])["payload"]
        assert json.loads(payload) == {"text": "a&b=c", "channel": "net"}
        assert call(host, "slack.post_message", "net", "a&b") == {
            "res": False,
            "message": "said so",
        }
        assert parse_qs(web.requests[-1]["body"]) == {"channel": ["#net"], "text": ["a&b"]}
        assert web.requests[-1]["headers"]["authorization"] == f"Bearer {SECRET}"
