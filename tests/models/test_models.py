"""Spin checks each model in this folder, and must refute each flaw that the model can be given."""

import re
from pathlib import Path

from support.case import Case, add_test
from support.process import output, run

FLAW = re.compile(r"\bFLAW_\w+")


class Models(Case):
    def search(self, model, *flaws):
        """What the verifier prints after a search of every state, or at the first error."""
        output("spin", *(f"-D{flaw}" for flaw in flaws), "-a", model, cwd=self.dir)
        output("cc", "-w", "-DSAFETY", "-DNOFAIR", "-o", "pan", "pan.c", cwd=self.dir)
        report = run(self.dir / "pan", "-m10000", "-n", "-w22", cwd=self.dir).stdout
        self.assertNotIn("max search depth too small", report)
        return report


def holds(case, model):
    report = case.search(model)
    case.assertIn("errors: 0\n", report)
    case.assertNotIn("Search not completed", report)


def is_refuted(case, model, flaw):
    case.assertRegex(case.search(model, flaw), r"assertion violated (?!- invalid array index)")


def add_tests():
    for model in sorted(Path(__file__).parent.glob("*.pml")):
        add_test(Models, model.stem, holds, model)
        for flaw in sorted(set(FLAW.findall(model.read_text()))):
            add_test(Models, f"{model.stem}/{flaw.lower()}", is_refuted, model, flaw)


add_tests()
