#!/usr/bin/env python3
"""Turns pages of docs/ into man pages, so that nothing is written twice.

It knows the Markdown that they use: headings, paragraphs, lists, tables, code and links."""

import argparse
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

BLOCK = re.compile(r"^```.*?^```$|^\S.*?(?=\n\n|\n?\Z)", re.MULTILINE | re.DOTALL)
MARKUP = re.compile(r"`([^`]+)`|\*\*(.+?)\*\*|\*(\w[^*]*)\*|\[((?:`[^`]*`|[^]`])+)\]\(([^)]*)\)")
CELL_BORDER = re.compile(r"(?<!\\)\|")


def escape(text: str) -> str:
    """Plain ASCII, in which what a reader copies is what was written."""
    special = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti",
               '"': r"\(dq"}
    return "".join(special.get(char, char if char.isascii() else rf"\[u{ord(char):04X}]")
                   for char in text)


def text_line(roff: str) -> str:
    return rf"\&{roff}" if roff.startswith(".") else roff


def reference(page: Path) -> str:
    return rf"\fB{escape(page.stem)}\fP({page.suffix[1:]})"


class Page:
    def __init__(self, source: Path, manual: dict[str, Path]) -> None:
        """`manual` has the man page for each file of docs/ that has one."""
        self.source = source
        self.target = manual[source.name]
        self.manual = manual
        self.related: set[Path] = set()

    def inline(self, text: str) -> str:
        roff, done = "", 0
        for match in MARKUP.finditer(text):
            code, strong, emphasis, label, link = match.groups()
            roff += escape(text[done:match.start()])
            done = match.end()
            if label:
                roff += self.inline(label) + self.pointer(link)
            elif code:
                roff += rf"\fB{escape(code)}\fR"
            else:
                roff += rf"\fI{self.inline(strong or emphasis)}\fR"
        return roff + escape(text[done:])

    def pointer(self, link: str) -> str:
        """Names another page, the first time that a link leads to it."""
        page = self.manual.get(link.partition("#")[0], self.target)
        if page == self.target or page in self.related:
            return ""
        self.related.add(page)
        return f" (see {reference(page)})"

    def paragraph(self, text: str) -> str:
        return text_line(self.inline(" ".join(text.split())))

    def table(self, block: str) -> Iterator[str]:
        """A terminal has no room for columns of prose, so each row is an item of a list."""
        header, _, *rows = ([cell.strip().replace(r"\|", "|")
                             for cell in CELL_BORDER.split(line)[1:-1]]
                            for line in block.splitlines())
        for term, *cells in rows:
            yield from (".TP", self.paragraph(term))
            lines = [cell if len(cells) == 1 or title in ("", "Meaning") else f"{title}: {cell}"
                     for title, cell in zip(header[1:], cells) if cell]
            yield "\n.br\n".join(map(self.paragraph, lines))

    def block(self, block: str) -> Iterator[str]:
        if block.startswith("```"):
            yield from (".PP", ".RS 2", ".nf")
            yield from (text_line(escape(line)) for line in block.splitlines()[1:-1])
            yield from (".fi", ".RE")
        elif block.startswith("#"):
            marks, title = block.replace("`", "").split(" ", 1)
            yield f".SH {escape(title.upper())}" if marks == "##" else f".SS {escape(title)}"
        elif block.startswith("|"):
            yield from self.table(block)
        elif block.startswith("- "):
            for item in re.split(r"^- ", block, flags=re.MULTILINE)[1:]:
                yield from (r".IP \(bu 2", self.paragraph(item))
        else:
            yield from (".PP", self.paragraph(block))

    def lines(self, version: str) -> Iterator[str]:
        title, *blocks = BLOCK.findall(self.source.read_text(encoding="utf-8"))
        name, section = escape(self.target.stem), self.target.suffix[1:]
        changed = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", self.source.stat().st_mtime)))

        yield f'.TH {name.upper()} {section} {time.strftime("%F", changed)} "softhca {version}"'
        yield from (".nh", ".ad l", ".SH NAME")
        yield rf"{name} \- {escape(title.lstrip('# ').replace('`', ''))}"
        yield ".SH SYNOPSIS" if blocks[0].startswith("```") else ".SH DESCRIPTION"
        for block in blocks:
            yield from self.block(block)
        # The command's page leads to all the others, and each leads back to it.
        others = [page for page in self.manual.values() if page != self.target
                  and (page in self.related or ".1" in (page.suffix, self.target.suffix))]
        yield from (".SH SEE ALSO", ",\n".join(map(reference, others)))

    def write(self, version: str) -> None:
        roff = "\n".join(self.lines(version)) + "\n"
        # A heading starts a paragraph itself.
        self.target.write_text(re.sub(r"^(\.S[HS] .*\n)\.PP\n", r"\1", roff, flags=re.MULTILINE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--to", nargs="+", type=Path, required=True, help="a page for each source")
    arguments = parser.parse_args()

    manual = {source.name: page for source, page in zip(arguments.sources, arguments.to)}
    for source in arguments.sources:
        Page(source, manual).write(arguments.version)


if __name__ == "__main__":
    main()
