"""`softhca doctor`, alone and with a program."""

import os
import shutil
import struct
import subprocess

from stacks.network import ADDRESS, Network
from support import builds
from support.case import Case
from support.process import output, run
from support.user import NOBODY, unprivileged

COUNT_DEVICES = """
    void *ibv_get_device_list(int *count);
    int main(void) { int count; ibv_get_device_list(&count); return count != 1; }
"""
NOTHING = "int main(void) { return 0; }"
ELF_CLASS, ELF_MACHINE, EM_386, EM_RISCV = 4, 18, 3, 243


class DoctorCase(Case):
    def doctor(self, *words, before=(), softhca=None, **options):
        return run(*before, softhca or builds.softhca(), "doctor", "--fabric", self.fabric, *words,
                   **{"cwd": self.dir, **options})

    def assert_finding(self, process, status, mark, text):
        self.assertEqual((process.status, process.stderr), (status, ""), process)
        self.assertRegex(process.stdout, r"\A((ok|note|FAIL) +[a-z-]+ +[ -~]+\n)+\Z")
        lines = process.stdout.splitlines()
        self.assertTrue(any(line.startswith(mark) and text in line for line in lines), process)
        self.assertEqual(any(line.startswith("FAIL") for line in lines), bool(status), process)


class Machine(DoctorCase):
    def test_all_is_well(self):
        process = self.doctor("--device", "roce,ib", before=Network(self).enter)
        for text in (f"{self.fabric} is private", "softhca1 (ib) opens", "LID 2", "socket buffers",
                     f"softhca0 GID 1 is {ADDRESS} on veth0"):
            self.assert_finding(process, 0, "ok", text)

    def test_bad_fabric(self):
        self.fabric.mkdir()
        self.fabric.chmod(0o755)
        self.assert_finding(self.doctor("true"), 125, "FAIL", "mode 0755")

    def test_fabric_that_cannot_be_joined(self):
        self.fabric.mkdir(mode=0o700)
        (self.fabric / "numbers").mkdir()
        self.assert_finding(self.doctor(), 125, "FAIL", "cannot join the fabric: Is a directory")

    def test_shortcut_turned_off(self):
        self.assert_finding(self.doctor("--no-shortcut"), 0, "note", "shortcut  turned off")

    def test_shortcut_is_as_the_kernel_has_it(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sibling:
            allowed = not run("sh", "-c", f": <>/proc/{sibling.pid}/mem").status
        self.assert_finding(self.doctor(), 0, "ok" if allowed else "note", " shortcut ")

    def test_shortcut_refused(self):
        """The kernel closes the memory of a program that its user cannot read."""
        softhca, user = unprivileged(self)
        softhca = softhca if user else builds.install(self.dir / "prefix")
        softhca.chmod(0o111)
        self.assert_finding(self.doctor(softhca=softhca, **user), 0, "note",
                            "/proc/PID/mem (Permission denied)")

    def test_few_descriptors(self):
        self.assert_finding(self.doctor(before=["prlimit", "--nofile=63"]), 0, "note",
                            "enough for 10 peers")

    def test_small_files(self):
        self.assert_finding(self.doctor(before=["prlimit", "--fsize=65536"]), 125, "FAIL",
                            "limited to 64 KiB")


class Program(DoctorCase):
    def compile(self, source, *flags, name="program"):
        (self.dir / "source.c").write_text(source)
        output("cc", "source.c", "-o", name, *flags, cwd=self.dir)
        return self.dir / name

    def write(self, content, name="program"):
        (self.dir / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (self.dir / name).chmod(0o755)
        return self.dir / name

    def true(self):
        with open(shutil.which("true"), "rb") as file:
            return bytearray(file.read())

    def assert_verdict(self, program, status, text, **options):
        self.assert_finding(self.doctor(program, "--its-own", **options), status,
                            "FAIL" if status else "ok", text)

    def test_verbs_program(self):
        self.assert_verdict("ibv_devices", 0, "uses verbs, and gets the device")

    def test_other_program_is_not_started(self):
        self.assert_finding(self.doctor("touch", "started"), 0, "ok", "does not itself link")
        self.assertFalse((self.dir / "started").exists())

    def test_missing(self):
        self.assert_verdict("no\x1bsuch", 127, "'no?such' is not found in PATH")
        self.assert_verdict("./absent", 127, "No such file")

    def test_not_executable(self):
        self.write("").chmod(0o644)
        self.assert_verdict("program", 126, "may execute", env={"PATH": self.dir})
        self.assert_verdict(self.dir, 126, "may execute")

    def test_later_directory_of_path_serves(self):
        self.write("", "true").chmod(0o644)
        self.assert_verdict("true", 0, "bin/true", env={"PATH": f"{self.dir}:/usr/bin:/bin"})

    def test_static(self):
        for flag in "-static", "-static-pie":
            self.assert_verdict(self.compile(NOTHING, flag), 1, "linked statically")

    def test_rdma_core_linked_in(self):
        program = self.compile(COUNT_DEVICES, "-l:libibverbs.a", "-lnl-route-3", "-lnl-3")
        self.assert_verdict(program, 1, "libibverbs linked into it")

    def test_another_architecture(self):
        image = self.true()
        struct.pack_into("H", image, ELF_MACHINE, EM_RISCV)
        self.assert_verdict(self.write(bytes(image)), 1, "built for RISC-V")
        struct.pack_into("H", image, ELF_MACHINE, EM_386)
        image[ELF_CLASS] = 1
        self.assert_verdict(self.write(bytes(image)), 1, "built for 32-bit x86")

    def test_another_libc(self):
        program = self.compile(NOTHING, "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1")
        self.assert_verdict(program, 1, "another C library (its loader is /lib/ld-musl")

    def test_cut_short(self):
        for size in 4, 64, 2000:
            self.assert_verdict(self.write(bytes(self.true()[:size])), 126, "not a whole ELF")

    def link_with(self, soname, version):
        (self.dir / "map").write_text(f"{version} {{ future; }};")
        library = self.compile("void future(void) {}", "-shared", f"-Wl,-soname,{soname}",
                               "-Wl,--version-script=map", name="library.so")
        return self.compile("void future(void); int main(void) { future(); }", library)

    def test_what_softhca_lacks(self):
        for version, text in (("IBVERBS_1.99", "`IBVERBS_1.99' not found"),
                              ("IBVERBS_1.1", "undefined symbol: future")):
            program = self.link_with("libibverbs.so.1", version)
            self.assert_verdict(program, 1, "softhca lacks")
            self.assert_verdict(program, 1, text)
            self.assertIn(text, run(*self.under_softhca(), program).stderr)

    def test_missing_library(self):
        self.assert_verdict(self.link_with("libabsent.so.1", "ONE"), 1, "libabsent.so.1 => not")

    def test_scripts_are_followed(self):
        static = self.compile(NOTHING, "-static", name="static")
        inner = self.write(f"#! {static} -x\n", "inner")
        for line in (inner, "/usr/bin/env  inner ", "/usr/bin/env -S -u A B=1 inner -y",
                     "/usr/bin/env --split-string=--chdir / --unset A inner -i"):
            self.assert_verdict(self.write(f"#!{line}\n"), 1, f"{static} is linked statically",
                                env={"PATH": self.dir})

    def test_shell_scripts(self):
        for text in "#!/bin/sh\n", "echo no first line\n", "", "#!":
            self.assert_verdict(self.write(text), 0, "is a script for /bin/sh")

    def test_broken_scripts(self):
        for line, status, text in (("/absent", 127, "/absent: No such file"),
                                   ("/usr/bin/env absent", 127, "'absent' is not found"),
                                   ("/bin/sh\r", 127, "DOS line ends"),
                                   ("/usr/bin/env sh -e", 127, "'sh -e' is not found"),
                                   (self.dir / "program", 126, "too many scripts")):
            self.assert_verdict(self.write(f"#!{line}\n"), status, text)

    def test_scripts_that_drop_the_libraries(self):
        for options in ("-S -i", "-iS", "-S -", "-S --ignore-environment", "-S LD_PRELOAD=",
                        "-vS -u LD_PRELOAD", "-S-uLD_PRELOAD", "-S --unset=LD_PRELOAD"):
            self.assert_verdict(self.write(f"#!/usr/bin/env {options} sh\n"), 1,
                                "drops softhca's LD_PRELOAD")

    def check_privilege(self, grant, text):
        """Root grants it to a program that only counts devices, and another user asks."""
        if os.geteuid() or os.statvfs(self.dir).f_flag & os.ST_NOSUID:
            self.skipTest("needs root, and a file system that honours set-user-ID")
        softhca, user = unprivileged(self)
        program = self.compile(COUNT_DEVICES, "-libverbs")
        grant(program)
        self.assert_verdict(program, 1, text, softhca=softhca, **user)

    def test_set_user_id(self):
        def grant(program):
            os.chown(program, 1, NOBODY.pw_gid)
            program.chmod(0o4755)
        self.check_privilege(grant, "is set-user-ID")

    def test_set_group_id(self):
        def grant(program):
            os.chown(program, 0, 1)
            program.chmod(0o2755)
        self.check_privilege(grant, "is set-group-ID")

    def test_capabilities(self):
        lock_memory = struct.pack("<5I", 0x02000001, 1 << 14, 0, 0, 0)
        self.check_privilege(lambda path: os.setxattr(path, "security.capability", lock_memory),
                             "has file capabilities")

    def test_set_user_id_to_oneself(self):
        program = self.compile(COUNT_DEVICES, "-libverbs")
        program.chmod(0o4700)
        self.assert_verdict(program, 0, "gets the device")
        output(*self.under_softhca(), program)
