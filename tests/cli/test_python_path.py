"""How pyverbs.providers.hns reaches Python programs. The pyverbs here is an empty stand-in."""

import sys

from support import builds
from support.case import Case
from support.process import output, run

PRINT_FILES = ("import pyverbs, pyverbs.providers.hns.hns_enums as enums;"
               "print(pyverbs.__file__, enums.__file__)")


def python_dir(softhca):
    return builds.library_dir(softhca) / "python"


class PythonPath(Case):
    def setUp(self):
        super().setUp()
        self.site = self.dir / "site"
        self.write("pyverbs/__init__.py")
        self.hns = self.under_softhca("--device", "hns")

    def write(self, name, text=""):
        (self.site / name).parent.mkdir(parents=True, exist_ok=True)
        (self.site / name).write_text(text)

    def python(self, launcher, script):
        return output(*launcher, sys.executable, "-c", script, env={"PYTHONPATH": self.site},
                      cwd=self.dir).split()

    def assert_modules_from(self, launcher, directory):
        self.assertEqual(self.python(launcher, PRINT_FILES),
                         [f"{self.site}/pyverbs/__init__.py",
                          f"{directory}/pyverbs/providers/hns/hns_enums.py"])

    def test_only_an_hns_device_changes_it(self):
        def path_under(*launcher):
            return output(*launcher, "printenv", "PYTHONPATH", env={"PYTHONPATH": "/own"}).strip()

        extended = f"{python_dir(builds.softhca())}:/own"
        self.assertEqual(path_under(*self.under_softhca()), "/own")
        self.assertEqual(path_under(*self.under_softhca("--device", "roce,hns")), extended)
        self.assertEqual(path_under("env", "SOFTHCA_DEVICES=HNS", *self.under_softhca()), extended)
        self.assertEqual(path_under(*self.hns, *self.hns), extended)

    def test_env(self):
        command = [builds.softhca(), "env", "--fabric", self.fabric]
        self.assertNotIn("PYTHONPATH", output(*command, env={"PYTHONPATH": self.site}))
        exports = output(*command, "--device", "hns", env={"PYTHONPATH": self.site})
        self.assert_modules_from(["sh", "-c", 'eval "$0"; exec "$@"', exports],
                                 python_dir(builds.softhca()))

    def test_providers_as_a_regular_package(self):
        self.write("pyverbs/providers/__init__.py")
        self.assert_modules_from(self.hns, python_dir(builds.softhca()))

    def test_a_vendors_own_provider_prevails(self):
        self.write("pyverbs/providers/hns/__init__.py")
        self.write("pyverbs/providers/hns/hns_enums.py")
        self.assert_modules_from(self.hns, self.site)

    def test_inner_installation_replaces_the_outer(self):
        inner = builds.install(self.dir / "prefix")
        self.assert_modules_from([*self.hns, inner, "run"], python_dir(inner))

    def test_start_up_is_the_users_own(self):
        self.write("sitecustomize.py", "print('customized')")
        script = "import sys; print(*sorted(sys.modules))"
        printed = self.python(self.hns, script)
        self.assertEqual(printed[0], "customized")
        self.assertEqual(printed, self.python([], script))

    def test_without_pyverbs(self):
        process = run(*self.hns, sys.executable, "-S", "-c", "import pyverbs", cwd=self.dir,
                      env={"PYTHONPATH": ""})
        self.assertIn("ModuleNotFoundError: No module named 'pyverbs'", process.stderr)
