"""The MPI library is found here, with the launcher that belongs to it."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from testbed.errors import UserError
from testbed.machine.membership import can_meet, has_lost_channel, launched_as, leave_job

_NO_MPI = "no MPI library could be loaded. Install the extra (pip install '.[mpich]') or load your site's MPI module."
_IF_INDEPENDENT = "If they are independent tasks, add -n 1 to the command."
# dladdr names the file that holds a function, in the first of its four fields.
_ASK_LIBRARY = """
import ctypes, mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
place = (ctypes.c_char_p * 4)()
ctypes.CDLL(None).dladdr(ctypes.CDLL(MPI.__file__).PMPI_Get_version, place)
print(MPI.Get_library_version().splitlines()[0], place[0].decode(), sep="\\n")
"""


class Library(NamedTuple):
    version: str
    path: Path


def python_command(*arguments: str) -> list[str]:
    """Return the command for a child Python. Without -P it would import whatever lies in the current folder."""
    return [sys.executable, "-P", *arguments]


def allow_open_files(count: int) -> None:
    """Raise this process's limit, as far as it may, to leave room for so many more descriptors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count + 256:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count + 256 if hard < 0 else min(count + 256, hard), hard))


def load_mpi() -> Any:
    """Start MPI. This must not happen in a process that will itself call a launcher."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise UserError(_NO_MPI) from error
    launch = launched_as()
    if not MPI.Is_initialized():  # In these two cases, starting would abort and not say why.
        if MPI.get_vendor()[0] == "MPICH" and "OMPI_COMM_WORLD_SIZE" in os.environ:
            raise _cannot_meet("Open MPI started these processes, but they have loaded MPICH")
        if has_lost_channel():
            raise UserError(
                "these processes cannot meet: a launcher serves one MPI program, which has run already or has not "
                f"passed on its connection. Give each command its own mpirun or srun. {_IF_INDEPENDENT}"
            )
        MPI.Init_thread()
    seen = MPI.COMM_WORLD.size
    if launch.is_size_known and 1 < launch.size != seen:
        raise _cannot_meet(f"the launcher started {launch.size} processes, but MPI sees {seen}")
    if not launch.is_size_known and seen < max(launch.rank + 1, int(os.environ.get("MPI_LOCALNRANKS", 1))):
        raise _cannot_meet(f"the launcher started several processes, but MPI sees {seen}")
    return MPI


def _cannot_meet(evidence: str) -> UserError:
    cause = "the launcher belongs to another MPI than the one loaded" if can_meet() else "srun was given no --mpi"
    if launched_as().by_srun:
        remedy = f"Give srun --mpi=pmi2 for MPICH, or --mpi=pmix for Open MPI. {_IF_INDEPENDENT}"
    else:
        remedy = "Use `testbed ... -n N`, or the launcher that `testbed doctor` names."
    return UserError(f"{evidence}: {cause}. {remedy}")


def find_library() -> Library | None:
    """Ask another process which MPI library mpi4py would load."""
    answer = subprocess.run(python_command("-c", _ASK_LIBRARY), capture_output=True, text=True, check=False)
    if answer.returncode:
        return None
    version, path = answer.stdout.replace("\0", "").splitlines()[-2:]
    return Library(" ".join(version.split()), Path(path).resolve())


def _list_launchers(library: Library) -> Iterator[str]:
    """Yield those of the library's own installation first. Debian names each MPI's launcher after it."""
    own = [folder.with_name("bin") for folder in library.path.parents[:2] if folder.name in ("lib", "lib64")]
    for folder in [*own, Path(sys.executable).parent, *filter(Path.is_absolute, map(Path, os.get_exec_path()))]:
        for name in ("mpiexec.openmpi" if "Open MPI" in library.version else "mpiexec.hydra", "mpiexec", "mpirun"):
            if launcher := shutil.which(name, path=folder):
                yield launcher


def _belongs_to(launcher: str, library: Library) -> bool:
    """Open MPI needs the launcher of its own release. MPICH and its relatives can share theirs."""
    answer = subprocess.run([launcher, "--version"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if release := re.search(r"Open MPI v?(\d+\.\d+)", library.version):
        return f") {release[1]}.".encode() in answer.stdout
    return b"(Open" not in answer.stdout


def launch_command(ranks: int) -> list[str]:
    """Return the words to put before a program to start it on that many ranks, and leave any job around this one."""
    leave_job()
    library = find_library()
    if library is None:
        raise UserError(_NO_MPI)
    launcher = next((one for one in _list_launchers(library) if _belongs_to(one, library)), None)
    if launcher is None:
        raise UserError(
            f"no mpiexec on PATH belongs to {library.path} ({library.version}). Add its bin folder to PATH."
        )
    consent = ["--oversubscribe", *["--allow-run-as-root"] * (os.geteuid() == 0)]
    return [launcher, *consent * ("Open MPI" in library.version), "-n", str(ranks)]
