"""The docs, and the man pages that are made of them."""

import re

from shipping import usage
from support import builds
from support.case import Case
from support.process import output, run

LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)]


def words(text):
    return set(re.findall(r"[A-Za-z0-9]+", text.lower()))


class Docs(Case):
    def test_command_page_agrees_with_the_help(self):
        page = (builds.SOURCE / "docs/cli.md").read_text()

        def terms(heading):
            section = page.split(f"\n## {heading}\n")[1].split("\n#")[0]
            return re.findall(r"^\| (?:`-\w`, )?`([^`]*)` \|", section, re.MULTILINE)

        self.assertEqual(page.split("```")[1].strip().splitlines(), usage.synopsis())
        self.assertCountEqual(terms("Commands"), usage.commands())
        self.assertCountEqual(terms("Options"), usage.options())

    def test_links_lead_somewhere(self):
        pages = [page for pattern in ("*.md", "docs/*.md", "tests/*/*.md")
                 for page in builds.SOURCE.glob(pattern)]
        broken = []
        for page in pages:
            for path, anchor in LINK.findall(prose(page)):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])


class ManPages(Case):
    def setUp(self):
        super().setUp()
        builds.install(self.dir)
        self.pages = sorted(self.dir.glob("share/man/man?/*"))
        self.assertIn(self.dir / "share/man/man1/softhca.1", self.pages)

    def test_mandoc_finds_no_fault(self):
        process = run("mandoc", "-Tlint", "-Wwarning", *self.pages)
        self.assertEqual((process.status, process.stdout), (0, ""), process)

    def test_every_word_is_kept_and_no_markup(self):
        for page in self.pages:
            source = builds.SOURCE / "docs" / f"{page.stem.partition('-')[2] or 'cli'}.md"
            shown = re.sub(".\b", "", output("mandoc", "-Tutf8", "-Owidth=1000", page))
            # A table's heading row is shown only where it tells columns apart.
            written = re.sub(r"^```\w*$|^\|.*\n\|-.*|\]\([^)]*\)", " ", source.read_text(),
                             flags=re.MULTILINE)
            with self.subTest(page.name):
                self.assertEqual(words(written) - words(shown), set())
                self.assertNotRegex(shown, r"```|\]\(|\|---|\\f[BIRP]")
