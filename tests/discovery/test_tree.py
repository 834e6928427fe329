"""The sysfs tree: what it says, how programs reach it, and its place in the fabric directory."""

import contextlib
import ipaddress
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from stacks.network import ADDRESS, Network
from support import builds
from support.case import Case, add_test
from support.counters import BYTES_PER_DATA_UNIT, NAMES, counters
from support.process import Process, output, run

PYVERBS = "/usr/bin/python3"
CM_SUPPORTED = 1 << 16

# Prints what verbs say of the first device.
QUERY = """if True:
    import json, pyverbs.device
    context = pyverbs.device.Context(name='softhca0')
    device, port = context.query_device(), context.query_port(1)
    print(json.dumps({
        **{name: getattr(device, name)
           for name in 'fw_version node_guid vendor_id vendor_part_id'.split()},
        **{name: getattr(port, name)
           for name in 'lid sm_lid lmc link_layer port_cap_flags state phys_state'.split()},
        'gids': [context.query_gid(1, i).gid for i in range(port.gid_tbl_len)]}))
"""

# Prints the first device's two paths, the tree's, and the files that the arguments name.
PATHS = """if True:
    import ctypes, sys
    class Device(ctypes.Structure):
        _fields_ = [('head', ctypes.c_char * 152), ('dev_path', ctypes.c_char * 256),
                    ('ibdev_path', ctypes.c_char * 256)]
    verbs = ctypes.CDLL('libibverbs.so.1')
    verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.POINTER(Device))
    verbs.ibv_get_sysfs_path.restype = ctypes.c_char_p
    device = verbs.ibv_get_device_list(None)[0][0]
    for path in device.dev_path, device.ibdev_path, verbs.ibv_get_sysfs_path():
        print(path.decode())
    for name in sys.argv[1:]:
        text = ctypes.create_string_buffer(64)
        assert verbs.ibv_read_sysfs_file(device.ibdev_path, name.encode(), text, 64) >= 0
        print(text.value.decode())
"""

# One QP sends itself 4 KiB.
TRAFFIC = """if True:
    from pyverbs import addr, cq, device, enums, mr, pd, qp, wr
    context = device.Context(name='softhca0')
    domain, queue = pd.PD(context), cq.CQ(context, 2)
    pair = qp.QP(domain, qp.QPInitAttr(enums.IBV_QPT_RC, scq=queue, rcq=queue, cap=qp.QPCap()))
    attributes = qp.QPAttr()
    attributes.dest_qp_num, attributes.ah_attr = pair.qp_num, addr.AHAttr(dlid=1)
    pair.to_rts(attributes)
    region = mr.MR(domain, 8192, enums.IBV_ACCESS_LOCAL_WRITE)
    half = [[wr.SGE(region.buf + offset, 4096, region.lkey)] for offset in (0, 4096)]
    pair.post_recv(wr.RecvWR(num_sge=1, sg=half[0]))
    pair.post_send(wr.SendWR(num_sge=1, sg=half[1]))
    done = []
    while len(done) < 2:
        done += queue.poll()[1]
    assert [completion.status for completion in done] == [0, 0]
"""


def read(directory, *names):
    return [(directory / name).read_text().removesuffix("\n") for name in names]


def contents(root):
    return {path: os.readlink(path) if path.is_symlink() else path.is_file() and path.read_text()
            for path in root.rglob("*")}


def age(root, hours):
    then = time.time() - hours * 3600
    for path in root.rglob("*"):
        os.utime(path, (then, then), follow_symlinks=False)


class TreeCase(Case):
    def tree(self, *options, enter=(), **keywords):
        return Path(output(*enter, *self.under_softhca(*options), "printenv", "SYSFS_PATH",
                           **keywords).removesuffix("\n"))

    def paths(self, *names, launcher=None):
        """Without a launcher, the program has the libraries and nothing else of softhca's."""
        alone = {"LD_LIBRARY_PATH": builds.library_dir(builds.softhca()),
                 "SOFTHCA_FABRIC": self.fabric, "SOFTHCA_DEVICES": "ib"}
        return output(*launcher or [], sys.executable, "-c", PATHS, *names,
                      env={} if launcher else alone).splitlines()


class Contents(TreeCase):
    def check_agrees_with_verbs(self, model):
        verbs = json.loads(output(*self.under_softhca("--device", model), PYVERBS, "-c", QUERY))
        device = self.tree("--device", model) / "class/infiniband/softhca0"
        port = device / "ports/1"

        guid = verbs["node_guid"].to_bytes(8, sys.byteorder).hex(":", 2)
        self.assertEqual(read(device, "fw_ver", "node_guid"), [verbs["fw_version"], guid])
        self.assertEqual([int(text, 16) for text in read(device / "device", "vendor", "device")],
                         [verbs["vendor_id"] & 0xffff, verbs["vendor_part_id"]])
        numbers = read(port, "lid", "sm_lid", "lid_mask_count", "cap_mask", "state", "phys_state")
        self.assertEqual([int(text.split(":")[0], 0) for text in numbers], [
            verbs[name] for name in "lid sm_lid lmc port_cap_flags state phys_state".split()])
        self.assertEqual(read(port, "link_layer"),
                         [["Unknown", "InfiniBand", "Ethernet"][verbs["link_layer"]]])
        self.assertEqual(read(port / "gids", *map(str, range(len(os.listdir(port / "gids"))))),
                         verbs["gids"])
        self.assertEqual(bool(verbs["port_cap_flags"] & CM_SUPPORTED), model != "efa")

    def test_addresses_follow_the_namespace(self):
        device = self.tree(enter=Network(self).enter) / "class/infiniband/softhca0"
        gid, kind, interface = read(device / "ports/1", "gids/1", "gid_attrs/types/1",
                                    "gid_attrs/ndevs/1")
        self.assertEqual((str(ipaddress.IPv6Address(gid).ipv4_mapped), kind, interface),
                         (ADDRESS, "RoCE v2", "veth0"))
        self.assertEqual(os.listdir(device / "device/net"), ["veth0"])

    def test_what_libfabric_reads_of_efa(self):
        root = self.tree("--device", "roce,efa")
        function = (root / "class/infiniband/softhca1/device").resolve()
        self.assertEqual(function.name, "0000:00:00.0")  # MPICH looks up any other
        self.assertEqual((function / "driver").resolve(strict=True).name, "efa")
        self.assertEqual((root / "class/infiniband_verbs/uverbs1/device").resolve(), function)
        self.assertEqual(read(root / "class/infiniband_verbs", "abi_version", "uverbs1/ibdev"),
                         ["6", "softhca1"])

    def test_every_cpu_is_local(self):
        mask, = read(self.tree(), "class/infiniband/softhca0/device/local_cpus")
        self.assertEqual(int(mask.replace(",", ""), 16), 2 ** os.sysconf("SC_NPROCESSORS_CONF") - 1)


for name in "roce", "ib", "efa", "hns":
    add_test(Contents, f"{name}_agrees_with_verbs", Contents.check_agrees_with_verbs, name)


class Paths(TreeCase):
    def test_with_and_without_the_command(self):
        alone = self.paths("board_id")
        root = self.tree("--device", "ib")
        self.assertEqual(alone, [f"{root}/class/infiniband_verbs/uverbs0",
                                 f"{root}/class/infiniband/softhca0", str(root), "softhca-ib"])
        self.assertEqual(self.paths("board_id", launcher=self.under_softhca("--device", "ib")),
                         alone)

    def test_child_with_other_devices(self):
        launcher = [*self.under_softhca(), "env", "SOFTHCA_DEVICES=efa"]
        self.assertEqual(self.paths("board_id", launcher=launcher)[-1], "softhca-efa")

    def test_fabric_too_long_for_the_struct(self):
        self.fabric = self.dir / ("f" * 250)
        _, device, _, board = self.paths("board_id", launcher=self.under_softhca())
        self.assertEqual((device, board), ("/sys/class/infiniband/softhca0", "softhca-roce"))


class Counters(TreeCase):
    def test_live_by_every_route(self):
        launcher = self.under_softhca("--device", "ib,ib")
        self.assertEqual(counters(launcher), dict.fromkeys(NAMES, 0))
        output(*launcher, PYVERBS, "-c", TRAFFIC)
        counts = counters(launcher)
        self.assertEqual(counts["port_xmit_data"], 4096 // BYTES_PER_DATA_UNIT)
        self.assertEqual(counts["port_rcv_data"], counts["port_xmit_data"])
        self.assertGreater(counts["port_rcv_packets"], 0)
        self.assertEqual(counters(launcher, "softhca1"), dict.fromkeys(NAMES, 0))

        directory = "class/infiniband/softhca0/ports/1/counters"
        for script in (f"cd /sys/{directory}; cat port_rcv_data",
                       f"sed -n p $SYSFS_PATH/{directory}/port_rcv_data",
                       f"grep -rh --include=port_rcv_data . /sys/{directory}"):
            self.assertEqual(int(output(*launcher, "sh", "-c", script)), counts["port_rcv_data"])
        self.assertEqual(int(self.paths("ports/1/counters/port_rcv_data")[-1]),
                         counts["port_rcv_data"])


class Upkeep(TreeCase):
    def test_runs_share_one_tree(self):
        with contextlib.ExitStack() as stack:
            racers = [stack.enter_context(Process(*self.under_softhca(), "sh", "-c",
                                                  "grep -r . /sys/class/infiniband/softhca0/"))
                      for _ in range(8)]
            self.assertEqual([racer.wait() for racer in racers], [0] * 8)
        self.assertEqual(len({frozenset(racer.stdout.splitlines())
                              for racer in racers}), 1)
        self.assertEqual(list(self.fabric.glob("sysfs*")), [self.tree()])

    def test_unfinished_tree_is_completed(self):
        self.check_is_mended(lambda root: (root / "stamp").write_text(""))

    def test_old_tree_is_mended(self):
        self.check_is_mended(lambda root: age(root, hours=2))

    def check_is_mended(self, discredit):
        root = self.tree()
        whole = contents(root)
        device = root / "class/infiniband/softhca0"
        (device / "node_guid").write_text("")
        (device / "fw_ver").write_text("longer than it should be")
        (device / "ports/1/pkeys/0").unlink()
        (device / "ports/1/pkeys").rmdir()
        device.unlink()
        discredit(root)
        self.assertEqual(contents(self.tree()), whole)

    def test_no_entry_is_older_than_the_stamp_says(self):
        root = self.tree()
        age(root, hours=2)
        before = (root / "stamp").stat().st_mtime
        self.tree()
        self.assertEqual([path for path in root.rglob("*") if path.lstat().st_mtime <= before], [])

    def outlasts_a_new_tree(self, root, hours=25):
        age(root, hours)
        age(self.tree("--device", "efa"), hours=2)
        self.tree("--device", "efa")
        return root.exists()

    def test_tree_goes_after_a_day(self):
        root = self.tree()
        own = self.fabric / "sysfs-notes"
        own.mkdir()
        (self.fabric / f"sysfs-{'0' * 16}.doomed/left/by/a/killed/run").mkdir(parents=True)
        self.assertTrue(self.outlasts_a_new_tree(root, hours=23))
        self.assertFalse(self.outlasts_a_new_tree(root))
        self.assertEqual({*self.fabric.iterdir()}, {own, self.tree("--device", "efa")})

    def check_stays_while_it_runs(self, *command, load=()):
        root = self.tree()
        script = ("import ctypes, os, sys; os.closerange(3, 1000)\n"
                  "if sys.argv[1:]: ctypes.CDLL(sys.argv[1]).ibv_get_device_list(None)\n"
                  "print(flush=True); sys.stdin.read()")
        with subprocess.Popen([*command, sys.executable, "-c", script, *load],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            program.stdout.readline()
            self.assertTrue(self.outlasts_a_new_tree(root))
        self.assertFalse(self.outlasts_a_new_tree(root))

    def test_tree_stays_for_a_program(self):
        self.check_stays_while_it_runs(*self.under_softhca())

    def test_tree_stays_for_the_libraries_alone(self):
        library = builds.library_dir(builds.softhca()) / "libibverbs.so.1"
        self.check_stays_while_it_runs("env", f"SOFTHCA_FABRIC={self.fabric}", load=[library])

    def test_tree_stays_for_a_shell(self):
        output(builds.softhca(), "env", "--fabric", self.fabric)
        self.assertTrue(self.outlasts_a_new_tree(self.tree()))

    def test_moved_fabric(self):
        self.tree()
        self.fabric = self.fabric.rename(self.dir / "elsewhere")
        self.assertEqual(read(self.tree(), "class/infiniband/softhca0/node_type"), ["1: CA"])

    def test_tree_that_cannot_be_made(self):
        root = self.tree()
        root.rename(self.dir / "away")
        root.touch()
        self.assert_refused(run(*self.under_softhca(), "true"), 125, "cannot make the sysfs tree")
