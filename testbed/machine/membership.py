"""A launcher's variables are inherited by everything that a rank starts, so they do not prove that a process is a rank.

A process that surely is none works alone. One that may be a rank must meet the others, or stop.
"""

import os
import select
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

# These are the rank and the size as Open MPI, MPICH's Hydra, MVAPICH and srun announce them.
_OPEN_MPI, _PMI = ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE")
_MVAPICH, _SLURM = ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
_RANK_ONLY = ("PMI_ID", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE")  # Hydra's -pmi-port, PMIx and Cray give no size.
_CHANNELS = ("PMI_FD", "PMI_PORT", "PMI_JOBID", "PMIX_NAMESPACE", "MPI_LOCALNRANKS")


class Launch(NamedTuple):
    rank: int = 0
    size: int = 1
    is_size_known: bool = True  # If it is not, `size` is 2 and only MPI can tell.
    by_srun: bool = False  # Unlike mpirun's processes, Slurm's tasks may have nothing to do with MPI.


def _process_file(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def _parent_of(pid: int) -> int:
    return int(status.rpartition(b")")[2].split()[1]) if (status := _process_file(pid, "stat")) else 0


def _slurm_task() -> int:
    """Return the process that Slurm itself started."""
    return int(os.environ.get("SLURM_TASK_PID", 0))


def _announced(rank: str, size: str) -> Launch:
    return Launch(int(os.environ.get(rank, 0)), int(os.environ.get(size, 1)))


def _is_srun_nearest() -> bool:
    """Launchers nest: mpirun starts its daemons by srun, and a task may call mpirun."""
    if _SLURM[1] not in os.environ:
        return False
    if _announced(*_SLURM).size > 1 and os.getpgrp() == _slurm_task():  # mpirun gives each rank a group of its own.
        return True
    return not (
        any(name in os.environ for name in (_OPEN_MPI[1], _MVAPICH[1], "MPI_LOCALNRANKS"))
        or ("PMI_FD" in os.environ and "PMI_JOBID" not in os.environ)
        or not os.environ.get("PMIX_NAMESPACE", "slurm").startswith("slurm")
    )


def _read_variables() -> Launch:
    if _is_srun_nearest():
        return max(_announced(*_SLURM), _announced(*_PMI), key=lambda one: one.size)._replace(by_srun=True)
    for rank, size in (_OPEN_MPI, _PMI, _MVAPICH):
        if size in os.environ:
            return _announced(rank, size)
    return next((Launch(int(os.environ[rank]), 2, False) for rank in _RANK_ONLY if rank in os.environ), Launch())


def _is_typed_at_terminal() -> bool:
    """`srun --pty` gives its first task a terminal, and a shell there puts each command in a new process group."""
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0):
        return _slurm_task() not in (0, os.getpgrp())
    return False


def _is_in_batch_script() -> bool:
    """A job that was submitted from within a step has that step's variables. Its daemon's title tells them apart."""
    return b".batch]" in _process_file(_parent_of(_slurm_task()), "cmdline")


def _descends_from_rank() -> bool:
    """Return whether an ancestor within this launch has loaded mpi4py, and so has taken the rank for itself."""
    own = {f"{name}={os.environ[name]}".encode() for name in _variables() if name in os.environ}
    ancestor = os.getppid()
    while own <= set(_process_file(ancestor, "environ").split(b"\0")):
        if b"/mpi4py/MPI." in _process_file(ancestor, "maps"):
            return True
        ancestor = _parent_of(ancestor)
    return False


def _variables() -> list[str]:
    return [*_OPEN_MPI, *_PMI, *_MVAPICH, *_SLURM, *_RANK_ONLY, *_CHANNELS]


@cache
def launched_as() -> Launch:
    """Return this process's place in the job of the nearest launcher."""
    launch = _read_variables()
    if launch.size == 1:
        return Launch()
    if launch.by_srun and launch.rank == 0 and (_is_typed_at_terminal() or _is_in_batch_script()):
        return Launch()
    return Launch() if _descends_from_rank() else launch


def is_slurm_task() -> bool:
    """Return whether srun started this very process, and not a shell or a script that did."""
    return os.getpid() == _slurm_task()


def has_lost_channel() -> bool:
    """Return whether the socket to the launcher is closed. It serves one MPI program, and a child may not have it."""
    if "PMI_FD" not in os.environ:
        return False
    channel, waiting = int(os.environ["PMI_FD"]), select.poll()
    waiting.register(channel, select.POLLHUP)
    return bool(waiting.poll(0)) or not stat.S_ISSOCK(os.fstat(channel).st_mode)


def can_meet() -> bool:
    """Return whether the launcher offers the processes a way to find each other."""
    is_offered = not launched_as().by_srun or any(name.startswith(("PMI_", "PMIX_R")) for name in os.environ)
    return is_offered and not has_lost_channel()


def leave_job() -> None:
    """Make this process a job of one rank, and free it to start a job of its own."""
    if _SLURM[1] in os.environ:
        os.environ.setdefault("SLURM_OVERLAP", "1")  # Otherwise mpirun's srun would wait for this step's cores.
    for name in _variables():
        os.environ.pop(name, None)
    launched_as.cache_clear()
