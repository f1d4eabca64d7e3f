"""The MPI library is found here, with the launcher that belongs to it."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from testbed.errors import UserError

# Rank and size as Open MPI, MPICH's Hydra, MVAPICH and srun announce them. A Slurm batch script itself has no step.
_ANNOUNCEMENTS = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
_NO_MPI = "no MPI library could be loaded. Install the extra (pip install '.[mpich]') or load your site's MPI module."
_ASK_VERSION = (
    "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; "
    "print(MPI.Get_library_version().splitlines()[0])"
)


def launched_as() -> tuple[int, int]:
    """Return this process's rank and the job's size, according to the launcher."""
    for rank, size in _ANNOUNCEMENTS:
        if size in os.environ:
            return int(os.environ.get(rank, 0)), int(os.environ[size])
    return 0, 1


def started_by_srun() -> bool:
    """Return whether Slurm started this task. Unlike mpirun's processes, its tasks may have nothing to do with MPI."""
    mpirun = ("OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_SIZE")
    return "SLURM_STEP_NUM_TASKS" in os.environ and not any(name in os.environ for name in mpirun)


def ignore_launcher() -> None:
    """Make this task a job of one rank."""
    for _, size in _ANNOUNCEMENTS:
        os.environ.pop(size, None)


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
    if not MPI.Is_initialized():
        vendor = MPI.get_vendor()[0]
        if vendor == "MPICH" and "OMPI_COMM_WORLD_SIZE" in os.environ:  # Starting would abort, and not say why.
            raise _wrong_launcher("Open MPI started these processes, but they have loaded MPICH")
        MPI.Init_thread()
    size = launched_as()[1]
    if size > 1 and MPI.COMM_WORLD.size != size:
        raise _wrong_launcher(f"the launcher started {size} processes, but MPI sees {MPI.COMM_WORLD.size}")
    return MPI


def _wrong_launcher(evidence: str) -> UserError:
    return UserError(
        f"{evidence}: the launcher belongs to another MPI than the one loaded. Use `testbed ... -n N`, or the "
        "launcher that `testbed doctor` names (with srun, add --mpi=pmi2 or --mpi=pmix). If srun starts "
        "independent tasks, add -n 1 to the command."
    )


def library_version() -> str | None:
    """Ask another process which MPI library mpi4py would load."""
    answer = subprocess.run(python_command("-c", _ASK_VERSION), capture_output=True, text=True, check=False)
    return " ".join(answer.stdout.replace("\0", "").split()) if answer.returncode == 0 else None


def launch_command(ranks: int) -> list[str]:
    """Return the words to put before a program to start it on that many ranks."""
    version = library_version()
    if version is None:
        raise UserError(_NO_MPI)
    open_mpi = "Open MPI" in version
    # A wheel's launcher lies beside Python. Debian names each MPI's launcher after it.
    folders = os.pathsep.join([str(Path(sys.executable).parent), *filter(os.path.isabs, os.get_exec_path())])
    for name in ["mpiexec.openmpi" if open_mpi else "mpiexec.hydra", "mpiexec", "mpirun"]:
        if launcher := shutil.which(name, path=folders):
            consent = ["--oversubscribe", *["--allow-run-as-root"] * (os.geteuid() == 0)] if open_mpi else []
            return [launcher, *consent, "-n", str(ranks)]
    raise UserError(f"found {version} but no mpiexec on PATH. Add its bin folder to PATH.")
