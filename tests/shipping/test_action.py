"""action.yml, with its step run as GitHub's runner would run it."""

import json
import os
import re
import shutil

from shipping import make
from support import builds
from support.case import Case
from support.process import output, run

# Debian's modules are for its own Python.
READ_YAML = ["/usr/bin/python3", "-c",
             "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))"]
FILES = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"]


class Action(Case):
    def run_action(self, **given):
        action = json.loads(output(*READ_YAML, builds.SOURCE / "action.yml"))
        inputs = {name: each["default"] for name, each in action["inputs"].items()} | given
        [step] = action["runs"]["steps"]
        env = {name: re.sub(r"\${{ inputs\.(\w+) }}", lambda use: inputs[use[1]], value)
               for name, value in step["env"].items()}
        for name in FILES:
            env[name] = self.dir / name
            env[name].touch()
        env |= {"GITHUB_ACTION_PATH": builds.SOURCE, "RUNNER_TEMP": self.dir}
        # The job's own settings must not reach softhca's build.
        env |= make.environment() | {"DESTDIR": self.dir / "elsewhere"}
        return run(step["shell"], "-eo", "pipefail", "-c", step["run"], env=env, cwd=self.dir)

    def later_step(self, script):
        variables = re.findall(r"^(\w+)<<(\w+)\n(.*?)\n\2$", (self.dir / "GITHUB_ENV").read_text(),
                               re.MULTILINE | re.DOTALL)
        path = [*reversed((self.dir / "GITHUB_PATH").read_text().splitlines()), os.environ["PATH"]]
        env = {name: value for name, _, value in variables} | {"PATH": ":".join(path)}
        return output("bash", "-ec", script, env=env, cwd=self.dir)

    def test_later_steps_have_the_devices(self):
        process = self.run_action(options="--device roce,ib\n--fabric 'a fabric'")
        self.assertEqual(process.status, 0, process)
        self.assertEqual((self.dir / "GITHUB_OUTPUT").read_text(), f"prefix={self.dir}/softhca\n")
        self.assertRegex(self.later_step("ibv_devinfo -d softhca1"), r"link_layer:\s+InfiniBand")
        self.assertEqual(self.later_step("echo /sys/class/infiniband/*1; rdma link | wc -l"),
                         "/sys/class/infiniband/softhca1\n2\n")
        self.assertEqual(json.loads(self.later_step("softhca stat --json"))["fabric"],
                         str(self.dir / "a fabric"))

    def test_bad_option_fails_the_step(self):
        process = self.run_action(options="--device $(touch${IFS}ran)")
        self.assertNotEqual(process.status, 0, process)
        self.assertIn("softhca: unknown device '$(touch${IFS}ran)'", process.stderr)
        self.assertEqual((self.dir / "GITHUB_ENV").read_text(), "")

    def test_actionlint_passes_the_recipe(self):
        """It checks an action only when a workflow of the same repository uses it."""
        [workflow] = re.findall(r"^```yaml\n(on: .*?)^```$",
                                (builds.SOURCE / "docs/recipes.md").read_text(),
                                re.MULTILINE | re.DOTALL)
        for folder in ".git", ".github/workflows":
            (self.dir / folder).mkdir(parents=True)
        shutil.copy(builds.SOURCE / "action.yml", self.dir)
        workflow, uses = re.subn(r"OWNER/softhca@\w+", "./", workflow)
        self.assertEqual(uses, 1)
        (self.dir / ".github/workflows/test.yml").write_text(workflow)
        output(builds.actionlint(), cwd=self.dir)
