#!/usr/bin/env python3
"""Fills a shell's completion script with the commands and options of `softhca --help`."""

import argparse
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

COMMAND = re.compile(r"^  ([a-z]+) +(.*)", re.MULTILINE)
OPTION = re.compile(r"^  (?:-(\w), )?--([a-z-]+)(?:( |\[=)([A-Z]+)\]?)? +(.*(?:\n {3,}.*)*)",
                    re.MULTILINE)
# How to find a value's choices in its option's help.
CHOICES = {
    "MODEL": re.compile(r"^ +(\w+) ", re.MULTILINE),
    "SPEC": re.compile(r"[\w-]+="),
    "WHOSE": re.compile(r"(?:: |\), | or )(\w+)"),
}


@dataclass
class Option:
    letter: str
    name: str
    joint: str  # what stands before the value, if there is one
    value: str
    help: str

    @property
    def needs_value(self) -> bool:
        return self.joint == " "

    @property
    def spellings(self) -> list[str]:
        return [f"--{self.name}"] + ([f"-{self.letter}"] if self.letter else [])

    @property
    def choices(self) -> str:
        return " ".join(CHOICES[self.value].findall(self.help)) if self.value in CHOICES else ""

    @property
    def summary(self) -> str:
        return brief(self.help)


def brief(text: str) -> str:
    return re.split(r": |\s\(|, any of", " ".join(text.split()))[0]


def for_bash(commands: dict[str, str], options: list[Option]) -> dict[str, str]:
    actions = {"DIR": "_filedir -d", "FILE": "_filedir", "IFACE": "_softhca_interfaces"}

    def case(option: Option) -> str:
        action = actions.get(option.value, f"_softhca_offer {option.choices}".strip())
        if not option.needs_value:
            action = f"$split && {action}"
        return f"    --{option.name}) {action} && return ;;"

    return {
        "COMMANDS": " ".join(commands),
        "OPTIONS": " ".join(f"--{option.name}" for option in options),
        "VALUES": "\n".join(case(option) for option in options if option.value),
    }


def for_zsh(commands: dict[str, str], options: list[Option]) -> dict[str, str]:
    actions = {"DIR": "_files -/", "FILE": "_files", "IFACE": "_net_interfaces",
               "SPEC": "_softhca_faults"}

    def specification(option: Option, spelling: str) -> str:
        if not option.value:
            return f"{spelling}[{option.summary}]"
        action = actions.get(option.value, f"({option.choices})" if option.choices else " ")
        joint = "=" if option.needs_value else "=-"
        return f"*{spelling}{joint}[{option.summary}]:{option.value}:{action}"

    return {
        "COMMANDS": "\n".join(f"    {shlex.quote(f'{name}:{summary}')}"
                              for name, summary in commands.items()),
        "OPTIONS": "\n".join(f"    {shlex.quote(specification(option, spelling))}"
                             for option in options for spelling in option.spellings),
    }


def for_fish(commands: dict[str, str], options: list[Option]) -> dict[str, str]:
    actions = {"DIR": "-xa '(__fish_complete_directories)'", "FILE": "-rF",
               "IFACE": "-xa '(__fish_print_interfaces)'"}

    def line(option: Option) -> str:
        words = [f"-l {option.name}"] + ([f"-s {option.letter}"] if option.letter else [])
        if option.needs_value:
            words.append(actions.get(option.value, f"-xa '{option.choices}'"))
        return (f"complete -c softhca -n __softhca_takes_options {' '.join(words)} "
                f"-d {shlex.quote(option.summary)}")

    return {
        "COMMANDS": "\n".join(f"complete -c softhca -n __softhca_takes_command -a {name} "
                              f"-d {shlex.quote(summary)}" for name, summary in commands.items()),
        "OPTIONS": "\n".join(map(line, options)),
    }


def main() -> None:
    shells = {"bash": for_bash, "fish": for_fish, "zsh": for_zsh}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shell", choices=shells)
    parser.add_argument("template", type=Path)
    parser.add_argument("help_text", type=Path)
    arguments = parser.parse_args()

    text = arguments.help_text.read_text()
    commands = {name: brief(summary) for name, summary in COMMAND.findall(text)}
    options = [Option(*parts) for parts in OPTION.findall(text)]
    fields = shells[arguments.shell](commands, options) | {
        "WITH_VALUE": " ".join(f"--{option.name}" for option in options if option.needs_value),
        "FAULTS": next(option.choices for option in options if option.name == "fault"),
    }
    script = arguments.template.read_text()
    for name, value in fields.items():
        script = script.replace(f"@{name}@", value)
    print(script, end="")


if __name__ == "__main__":
    main()
