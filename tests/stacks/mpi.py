"""Builds and launches the program in mpi/, with each MPI and over each of its stacks."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from stacks import system
from support import builds
from support.process import output, run

SOURCES = sorted(Path(__file__).with_name("mpi").glob("*.c"))
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
# Ranks in another namespace cannot reach Open MPI's launcher on loopback. MPICH's inherit a socket.
REACHABLE = {"PMIX_MCA_ptl_base_remote_connections": 1, "PMIX_MCA_ptl_base_if_include": "veth0"}
OVERSUBSCRIBED = ["--oversubscribe", "--bind-to", "none"]


@dataclass(frozen=True)
class Mpi:
    compiler: list
    launcher: list
    env: dict = field(default_factory=dict)
    is_the_systems: bool = False

    def using(self, settings):
        return replace(self, env={**self.env, **settings})

    def run(self, directory, launcher_words, *hosts):
        """`launcher_words` enter a Network. Each host is a count of ranks, and the words that
        precede the program there, which may enter a namespace at the other end of `veth0`."""
        if self.is_the_systems:
            system.require_what_is_named(str(self.env))
        program = directory / "app"
        output(*self.compiler, "-O2", "-o", program, *SOURCES, env=self.env)
        groups = [word for ranks, words in hosts for word in (":", "-n", ranks, *words, program)]
        return run(*launcher_words, *self.launcher, *groups[1:], cwd=directory,
                   env={**self.env, "TMPDIR": directory})


def checked_bytes(job, ranks):
    """How many bytes a finished job says went from one rank to another."""
    report = re.search(rf"^{ranks} ranks exchanged and checked (\d+) bytes$", job.stdout,
                       re.MULTILINE)
    if not report:
        raise AssertionError(job)
    return int(report[1])


def open_mpi():
    return Mpi(["mpicc.openmpi"], ["mpirun.openmpi", *OVERSUBSCRIBED], AS_ROOT | REACHABLE,
               is_the_systems=True)


def mpich():
    return Mpi(["mpicc.mpich"], ["mpiexec.mpich"], {"MPIR_CVAR_NOLOCAL": 1}, is_the_systems=True)


def newer_open_mpi():
    prefix = builds.newer_stacks()
    return Mpi([prefix / "bin/mpicc"], [prefix / "bin/mpirun", *OVERSUBSCRIBED],
               AS_ROOT | REACHABLE | {"OMPI_CC": "cc"})


def newer_mpich():
    prefix = builds.newer_mpich()
    return Mpi([prefix / "bin/mpicc", f"-Wl,-rpath,{prefix}/lib"], [prefix / "bin/mpiexec"],
               {"MPIR_CVAR_NOLOCAL": 1, "MPICH_CC": "cc"})


def mca(**parameters):
    return {f"OMPI_MCA_{name}": value for name, value in parameters.items()}


def over_ucx(transport):
    """Settings for either MPI."""
    return {"UCX_TLS": f"{transport},self", "MPIR_CVAR_CH4_NETMOD": "ucx",
            **mca(pml="ucx", osc="ucx", pml_ucx_tls="any", pml_ucx_devices="any")}


def over_libfabric(provider):
    """Likewise. Open MPI's one-sided calls need more, which depends on its version."""
    return {"FI_PROVIDER": provider, "FI_EFA_ENABLE_SHM_TRANSFER": 0, "MPIR_CVAR_CH4_NETMOD": "ofi",
            **mca(pml="cm", mtl="ofi", mtl_ofi_provider_include=provider)}
