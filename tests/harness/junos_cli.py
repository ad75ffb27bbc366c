"""The command line of Junos with its shared candidate, as far as a push needs it."""

from .toy import Toy

SETUP = {
    "set cli screen-width 511": "Screen width set to 511\n",
    "set cli complete-on-space off": "Disabling complete-on-space\n",
    "set cli screen-length 0": "Screen length set to 0\n",
}


class JunosCli(Toy):
    """A line with the word `bogus` is rejected. `replies` maps a line to what is said in place of
    doing it, and None there hangs up.
    """

    def __init__(self):
        super().__init__(self._answer, "\nlab@mx> ")
        self.is_editing = False
        self.reset()

    def reset(self):
        self.running, self.candidate, self.replies, self.garble = [], [], {}, str
        self.heard, self.bursts, self.loses_ends = [], [], False

    def _answer(self, line):
        said = self.replies[line] if line in self.replies else self._run(line)
        if said is None:
            return None
        return said + ("\n[edit]\nlab@mx# " if self.is_editing else "\nlab@mx> ")

    def _run(self, line):
        if line in SETUP:
            self.is_editing = False
            return SETUP[line]
        match line.split():
            case words if "bogus" in words:
                return f"{' ' * (len('lab@mx# ') + line.index('bogus'))}^\nsyntax error.\n"
            case ["configure"]:
                self.is_editing = True
                is_edited = self.candidate != self.running
                warning = "The configuration has been changed but not committed\n"
                return "Entering configuration mode\n" + (warning if is_edited else "")
            case ["exit", "configuration-mode"]:
                self.is_editing = False
                return "Exiting configuration mode\n"
            case ["commit"]:
                self.running = list(self.candidate)
                return "commit complete\n"
            case ["rollback", "0"]:
                self.candidate = list(self.running)
                return "load complete\n"
            case ["delete", *_]:
                return "warning: statement not found\n"
            case ["set", *_]:
                self.candidate.append(line)
        return ""
