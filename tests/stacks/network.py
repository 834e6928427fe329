"""A network namespace for one test.

Launchers talk to every address that they find, servers have fixed ports, and libfabric ignores
loopback. In here none of that depends on the machine, or reaches beyond it."""

import os

from support import namespaces

ADDRESS = "198.51.100.1"
# The name is one that resolves in here, whatever the machine's own resolves to.
SET_UP = f"""
    hostname localhost
    ip link set lo up
    ip link add veth0 type veth peer name veth1
    ip link set veth0 addrgenmode none
    ip link set veth1 addrgenmode none
    ip address add {ADDRESS}/24 dev veth0
    ip link set veth0 up
    ip link set veth1 up
    echo ready
    exec cat
"""


class Network:
    """Lasts as long as `case`. `enter` has the words that run a program in it."""

    def __init__(self, case):
        create = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() else []
        join = ["--user", "--preserve-credentials"] if os.geteuid() else []
        holder = namespaces.hold(case, ["unshare", *create, "--net", "--uts", "sh", "-ec", SET_UP],
                                 "a network namespace with a veth pair")
        self.enter = ["nsenter", "--target", holder, *join, "--net", "--uts", "--"]
