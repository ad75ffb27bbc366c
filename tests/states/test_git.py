"""The `git` functions and states, on real git."""

import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("git"), {"sw1": {"proxytype": "dummy"}}) as host:
        yield host.wait_ready()


def git(folder, *args):
    command = ["git", "-c", "user.name=lab", "-c", "user.email=lab@example.com", *map(str, args)]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


@pytest.fixture
def server(tmp_path):
    """A bare repository with the branches main and sw1, and a function that adds to sw1."""
    git(tmp_path, "init", "--bare", "-b", "main", "server")
    git(tmp_path, "init", "-b", "main", "other")

    def commit(text):
        (tmp_path / "other/notes").write_text(text)
        git(tmp_path / "other", "add", "notes")
        git(tmp_path / "other", "commit", "-m", text)
        git(tmp_path / "other", "push", "--force", tmp_path / "server", "HEAD:refs/heads/sw1")
        return git(tmp_path / "other", "rev-parse", "HEAD")

    commit("first")
    git(tmp_path / "other", "push", tmp_path / "server", "main")
    return commit


def test_a_config_is_archived(site, server, tmp_path):
    clone = tmp_path / "clones/sw1"
    sls = f"""
clone: {{git.latest: [name: {tmp_path}/server, target: {clone}, branch: sw1, rev: sw1]}}
user.name: {{git.config_set: [value: lab, repo: {clone}]}}
user.email: {{git.config_set: [value: lab@example.com, repo: {clone}]}}
{clone}/show run.txt: {{file.managed: [contents: hostname sw1]}}
add: {{module.run: [name: git.add, cwd: {clone}, filename: {clone}/show run.txt]}}
commit: {{module.run: [name: git.commit, cwd: {clone}, message: '$(touch x); -a']}}
push: {{module.run: [name: git.push, cwd: {clone}]}}
"""
    assert {result["result"] for result in site.apply("sw1", sls, "test=True").values()} == {None}
    assert not clone.exists()
    results = site.apply("sw1", sls)
    assert all(result["result"] for result in results.values()), results
    assert results["user.name"]["changes"] == {"user.name": {"old": None, "new": ["lab"]}}
    assert git(tmp_path / "server", "log", "-1", "--format=%s", "sw1") == "$(touch x); -a"
    assert git(tmp_path / "server", "show", "sw1:show run.txt") == "hostname sw1"

    again = site.apply("sw1", sls)
    assert again["clone"]["comment"] == f"Repository {clone} is up-to-date"
    assert again["user.name"]["changes"] == {}
    assert "nothing to commit" in again["commit"]["comment"]
    (clone / "notes").write_text("edited")
    (clone / "new file").touch()
    status = site.call("sw1", "git.status", clone)["sw1"]
    assert status == {"modified": ["notes"], "untracked": ["new file"]}


def test_latest_discards_nothing_unless_it_is_forced(site, server, tmp_path):
    clone = tmp_path / "clone"

    def latest(*args, force=False):
        state = f"name: {tmp_path}/server, target: {clone}, rev: sw1, force_reset: {force}"
        return site.apply("sw1", f"a: {{git.latest: [{state}]}}", *args)["a"]

    old = latest()["changes"]["revision"]["new"]
    new = server("second")
    assert latest("test=True")["result"] is None
    assert latest()["changes"] == {"revision": {"old": old, "new": new}}

    newest = server("third")
    (clone / "notes").write_text("mine")
    assert "there are uncommitted changes" in latest()["comment"]
    git(clone, "commit", "-am", "mine")
    assert "not a fast-forward" in latest()["comment"]
    assert (clone / "notes").read_text() == "mine"
    assert latest(force=True)["changes"]["revision"]["new"] == newest
    assert (clone / "notes").read_text() == "third"


def test_a_password_reaches_the_server_and_no_return(site, tmp_path):
    logins = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusing) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"http://lab:hunter%402@127.0.0.1:{web.server_port}/configs.git"
        said = site.call("sw1", "git.clone", tmp_path / "clone", url)["sw1"]
        web.shutdown()
    assert logins == ["Basic " + base64.b64encode(b"lab:hunter@2").decode()]
    assert "403" in said and "hunter" not in said
    git(tmp_path, "init")
    assert "hunter" not in site.call("sw1", "git.push", tmp_path, url, "main")["sw1"]
    sls = f"'https://lab:hunter/2@127.0.0.1:1/a': {{git.latest: [target: {tmp_path}/b]}}"
    (result,) = site.apply("sw1", sls).values()
    assert "is not a URL" in result["comment"]
    assert "hunter" not in result["comment"] + site.log()


def test_a_name_is_never_taken_for_an_option(site, tmp_path):
    git(tmp_path, "init")
    said = site.call("sw1", "git.push", tmp_path, f"remote='--exec=touch {tmp_path}/x'")["sw1"]
    assert "starts with a dash" in said
