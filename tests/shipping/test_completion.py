"""The installed completions: bash's and zsh's by pressing Tab in tmux, and fish's by asking it."""

import re

from monitor.terminal import terminal
from shipping import usage
from support import builds
from support.case import Case
from support.process import output

# What has been typed after `softhca`, and the last word once it is completed.
LINES = {
    "doc": "doctor",
    "--device ib ru": "run",
    "run --no-s": "--no-shortcut",
    "run --device ef": "efa",
    "run --device=hn": "--device=hns",
    "env --leaks no": "none",
    "env --net l": "lo",
    "run --fault qp": "qp-error=",
    "run --pcap lone": "lonely-file",
    "top --fabric only": "only-folder/",
    "fault cl": "clear",
    "run ibv_devin": "ibv_devinfo",
    "run --device=ib --fault loss=1% --check -- ibv_devin": "ibv_devinfo",
    "run -- cat lone": "lonely-file",
    "doctor ibv_devin": "ibv_devinfo",
}


class Completion(Case):
    def setUp(self):
        super().setUp()
        self.softhca = builds.install(self.dir / "prefix")
        self.share = self.dir / "prefix/share"
        (self.dir / "lonely-file").touch()
        (self.dir / "only-folder").mkdir()
        self.settings = ["env", "-C", self.dir, f"HOME={self.dir}", f"XDG_DATA_DIRS={self.share}"]

    def check_by_tab(self, shell, start_up):
        with terminal(self.dir, [*self.settings, "TERM=screen", "HISTFILE=", *shell]) as screen:
            screen.press(f"{start_up}; PS1='ready> '", "Enter")
            screen.expect("^ready>")
            for typed, word in LINES.items():
                screen.press("C-u", f"softhca {typed}", "Tab")
                line = " ".join(["ready> softhca", *typed.split()[:-1], word])
                screen.expect(f"^{re.escape(line)}$")

    def test_bash(self):
        self.check_by_tab(["bash", "--norc"], ". /usr/share/bash-completion/bash_completion")

    def test_zsh(self):
        self.check_by_tab(["zsh", "-f"], "bindkey -e; fpath+=(prefix/share/zsh/site-functions); "
                          "autoload compinit; compinit -uD")

    def ask_fish(self, *lines):
        script = """source prefix/share/fish/vendor_completions.d/softhca.fish
            for line in $argv; echo (complete -C "softhca $line" | cut -f 1); end"""
        answers = output(*self.settings, "fish", "--no-config", "-c", script, "--", *lines)
        return [answer.split() for answer in answers.splitlines()]

    def test_fish(self):
        for (typed, word), offered in zip(LINES.items(), self.ask_fish(*LINES), strict=True):
            self.assertIn(word, offered, typed)

    def test_offers_what_the_command_takes(self):
        """One generator fills all three scripts."""
        commands, options, *values = self.ask_fish("", "run --", "run --device=", "run --leaks=")
        self.assertCountEqual(commands, usage.commands())
        self.assertCountEqual(options, [re.match(r"[\w-]+", each)[0] for each in usage.options()])
        for choices in values:
            self.assertGreater(len(choices), 2)
            output(self.softhca, *choices, "--version")
