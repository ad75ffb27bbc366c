"""Follows the manual's first page, and the README's first screen, against a real FRR.

A `console` block is typed into a shell, and must print what it shows. A block whose first line is
a comment with a file's name is saved as that file. `sh` blocks install things, and are not run.
"""

import os
import re
import select
import tempfile
import termios
from pathlib import Path

import pytest
from harness.frr_lab import FrrLab
from harness.host import binary, environment
from harness.process import Process
from harness.sshd import PASSWORD, USER
from harness.util import ROOT, wait_for

ADDRESS, LOGIN = "192.0.2.1", "netops"
CUT = "..."
COMMIT_ID = r"\b\d{20}\b"
# These differ from run to run, or with FRR's release.
VARYING = [
    COMMIT_ID,
    r"\d{4}-\d\d-\d\dT[\d:]+Z?",
    r"SHA256:\S+",
    r"Started: .*",
    r"(Duration|Total run time): .*",
    r"\b(8|9|10)\.\d+(\.\d+)?$",
]


class Shell:
    """An interactive bash on a terminal of its own, whose user knows the router's password."""

    def __init__(self, home):
        (home / "bin").mkdir()
        (home / "bin/proxyhost").symlink_to(binary())
        env = environment(home) | {"TERM": "dumb", "NO_COLOR": "1"}
        env["PATH"] = f"{home / 'bin'}:{env['PATH']}"
        self.terminal, theirs = os.openpty()
        # The leader of a new session gets the first terminal that it opens as its own.
        start = "PS1='<exit $?>' exec bash --norc --noediting -i <>$0 >&0 2>&0"
        command = ["bash", "-c", start, os.ttyname(theirs)]
        self.process = Process(command, os.devnull, env=env, cwd=home)
        self._read_to_prompt()
        os.close(theirs)

    def _read_to_prompt(self):
        shown = ""
        while not (prompt := re.search(r"<exit (\d+)>", shown)):
            assert select.select([self.terminal], [], [], 120)[0], f"no prompt after: {shown}"
            shown += os.read(self.terminal, 1 << 16).decode()
            if re.search(r"(?i)\npassword[^\n]*: \Z", shown):
                wait_for(self._hides_typing, what="the terminal to stop echoing")
                os.write(self.terminal, f"{PASSWORD}\n".encode())
        return int(prompt[1]), shown[: prompt.start()]

    def _hides_typing(self):
        return not termios.tcgetattr(self.terminal)[3] & termios.ECHO

    def run(self, command):
        """The exit code and the output, without the command's echo."""
        os.write(self.terminal, f"{command}\n".encode())
        code, shown = self._read_to_prompt()
        return code, "\n".join(line.rstrip() for line in shown.splitlines()[1:])

    def folder(self):
        return Path(f"/proc/{self.process.pid}/cwd")

    def close(self):
        # A job has a process group of its own, so it would outlive the shell's.
        self.run("kill $(jobs -p); wait")
        self.process.end()
        os.close(self.terminal)


class Reader:
    """Does what a page says, with the lab's address and login in place of the page's."""

    def __init__(self, shell, port):
        self.shell, self.port = shell, port
        self.commit_id = None

    def _for_the_lab(self, text):
        return text.replace(ADDRESS, f"127.0.0.1:{self.port}").replace(LOGIN, USER)

    def _for_the_page(self, text):
        return re.sub(rf"\[?127\.0\.0\.1\]?:{self.port}", ADDRESS, text)

    def save(self, name, text):
        (self.shell.folder() / name).write_text(self._for_the_lab(text))

    def type(self, command):
        """The output of a command, which must succeed."""
        if self.commit_id:
            command = re.sub(COMMIT_ID, self.commit_id, command)
        code, output = self.shell.run(self._for_the_lab(command))
        assert code == 0, f"$ {command}\n{output}"
        assert PASSWORD not in output
        if found := re.search(COMMIT_ID, output):
            self.commit_id = found[0]
        if command.endswith("&"):
            wait_for(lambda: " ready " in self.shell.run("proxyhost status")[1], 120, "the login")
        return self._for_the_page(output)

    def follow(self, page):
        """Gives the number of commands that were typed."""
        typed = 0
        for language, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text()):
            if language == "console":
                for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
                    assert_shows(self.type(command), shown, command)
                    typed += 1
            elif language != "sh":
                self.save(re.match(r"\{?# (\S+)", text)[1], text)
        return typed


def steady(text):
    for pattern in VARYING:
        text = re.sub(pattern, "<varies>", text, flags=re.MULTILINE)
    return text.strip()


def assert_shows(output, shown, command):
    """A page may leave out a whole output, or the lines that it replaces with CUT."""
    if not shown:
        return
    lines = steady(shown).splitlines()
    parts = [r"(?:.*\n)*" if line.strip() == CUT else re.escape(f"{line}\n") for line in lines]
    assert re.fullmatch("".join(parts), f"{steady(output)}\n"), f"$ {command}\n{output}"


@pytest.fixture(scope="module")
def lab():
    with FrrLab("8") as lab:
        yield lab


@pytest.fixture
def reader(lab):
    # The path of a control socket must be short, and pytest's own folders have long paths.
    with tempfile.TemporaryDirectory(prefix="home-") as home:
        shell = Shell(Path(home))
        yield Reader(shell, lab.sshd.port)
        shell.close()


def test_the_first_quarter_of_an_hour_goes_as_the_page_shows(reader, lab):
    before = lab.r1.running()
    assert reader.follow(ROOT / "docs/start/first-router.md") > 15
    assert "ip prefix-list CUSTOMERS seq 10 permit 198.51.100.128/25" in lab.typed()
    assert lab.r1.running() == before
    wait_for(lambda: lab.sshd.connections() == 0, what="the host to log out")


def test_the_readme_shows_what_a_router_answers(reader):
    assert reader.follow(ROOT / "README.md") > 0
