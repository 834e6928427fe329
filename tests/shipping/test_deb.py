"""`make deb`. The package is unpacked, and never installed."""

import re
import shutil
from pathlib import Path

from shipping.make import make
from support import builds
from support.case import Case
from support.process import output, run


class Package(Case):
    def test_package(self):
        if not shutil.which("dpkg-shlibdeps"):
            raise builds.lacking("needs Debian's dpkg-dev")
        process = make("deb")
        self.assertEqual((process.status, process.stderr), (0, ""), process)
        package = Path(process.stdout.splitlines()[-1])
        root = self.dir / "root"
        output("dpkg-deb", "--raw-extract", package, root)

        with self.subTest("needs no part of rdma-core"):
            depends = output("dpkg-deb", "--field", package, "Depends")
            self.assertEqual(re.findall(r"lib[a-z]+", depends),
                             ["libc", "libjansson", "libncursesw", "libtinfo"])
        with self.subTest("offers its libraries to neither the loader nor other packages"):
            self.assertEqual({path.name for path in (root / "DEBIAN").iterdir()},
                             {"control", "md5sums", "prerm"})
            self.assertEqual({path.parent for path in root.rglob("*.so*")},
                             {root / "usr/lib/softhca"})
        with self.subTest("searches no directory of the builder's"):
            sections = output("readelf", "--dynamic", *root.glob("usr/lib/softhca/*so*"))
            self.assertEqual(set(re.findall(r"PATH\).*\[(.*)\]", sections)), {"$ORIGIN"})
        with self.subTest("has no file of another package"):
            files = [f"/{path.relative_to(root)}" for path in root.glob("usr/**/*")
                     if not path.is_dir()]
            owners = run("dpkg-query", "--search", *files).stdout.splitlines()
            self.assertEqual([line for line in owners if not line.startswith("softhca:")], [])
        with self.subTest("gives a program the device"):
            launcher = self.under_softhca(softhca=root / "usr/bin/softhca")
            self.assertIn("PORT_ACTIVE", output(*launcher, "ibv_devinfo"))
