"""`make install` and `make uninstall`."""

from shipping.make import make
from support import builds
from support.case import Case
from support.process import output, run

HNS_PROGRAM = """
#include <infiniband/hnsdv.h>
int main(void)
{
    struct hnsdv_context_attr pool = {.flags = HNSDV_CONTEXT_FLAGS_DCA};
    struct hnsdv_dca_pool_attr figures;
    struct ibv_context *context = hnsdv_open_device(*ibv_get_device_list(NULL), &pool);

    return hnsdv_query_dca_pool(context, &figures, sizeof(figures));
}
"""


class Install(Case):
    def make(self, *words):
        process = make(*words)
        self.assertEqual(process.status, 0, process)

    def files(self):
        return {str(path.relative_to(self.dir)) for path in self.dir.rglob("*")
                if path.is_symlink() or path.is_file()}

    def test_nothing_lands_where_the_loader_looks(self):
        self.make("install", f"DESTDIR={self.dir}", "PREFIX=/usr")
        names = [library + suffix for library in builds.LIBRARIES for suffix in (".so", ".so.1")]
        python = builds.SOURCE / "src/python"
        names += [f"python/{path.relative_to(python)}" for path in python.rglob("*.py")]
        names += ["include/infiniband/hnsdv.h", "libsofthca-shim.so", "libsofthca-exit.so",
                  "softhca-monitor", "softhca-rdma", "bin/rdma", "softhca", "softhca-demo"]
        self.assertEqual({name for name in self.files() if not name.startswith("usr/share/")},
                         {"usr/bin/softhca", "usr/lib/pkgconfig/softhca.pc",
                          *(f"usr/lib/softhca/{name}" for name in names)})

    def test_uninstall_leaves_only_the_files_of_others(self):
        self.make("install", f"PREFIX={self.dir}")
        others = {"bin/other", "lib/pkgconfig/other.pc", "share/man/man7/other.7"}
        for name in others:
            (self.dir / name).touch()
        self.make("uninstall", f"PREFIX={self.dir}")
        self.assertEqual(self.files(), others)

    def test_pkg_config_finds_the_header_in_a_moved_tree(self):
        builds.install(self.dir / "first")
        moved = (self.dir / "first").rename(self.dir / "moved")
        flags = output("pkg-config", "--cflags", "--libs", "softhca",
                       env={"PKG_CONFIG_PATH": moved / "lib/pkgconfig"}).split()
        (self.dir / "program.c").write_text(HNS_PROGRAM)
        output("cc", "program.c", *flags, cwd=self.dir)
        output(*self.under_softhca("--device", "hns", softhca=moved / "bin/softhca"),
               self.dir / "a.out")

    def test_installed_tree_can_be_moved(self):
        self.make("install", f"PREFIX={self.dir / 'first prefix'}")
        moved = (self.dir / "first prefix").rename(self.dir / "moved")
        launcher = self.under_softhca(softhca=moved / "bin/softhca")
        self.assertIn("softhca0", output(*launcher, "ibv_devices"))
        self.assertIn(f"{moved}/lib/softhca/libibverbs.so.1",
                      output("ldd", moved / "lib/softhca/softhca-demo"))

    def test_path_that_the_loader_would_split(self):
        for character in " :;$":
            softhca = builds.install(self.dir / f"a{character}b")
            self.assert_refused(run(*self.under_softhca(softhca=softhca), "true"), 125,
                                f"contains '{character}'")

    def test_missing_library(self):
        softhca = builds.install(self.dir / "prefix")
        (builds.library_dir(softhca) / "libefa.so.1").unlink()
        self.assert_refused(run(*self.under_softhca(softhca=softhca), "true"), 125,
                            "libefa.so.1: No such file")
