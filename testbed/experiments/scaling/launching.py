"""A launcher starts each job of a study. This process never starts MPI itself."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from testbed.errors import UserError
from testbed.machine.cores import usable_cores
from testbed.machine.launcher import launch_command, python_command
from testbed.machine.membership import launched_as

_RANK_BYTES = 200 << 20  # Python, Numba and MPI take this much in each rank.
_ALLOCATIONS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PE_HOSTFILE", "HYDRA_HOST_FILE")


def doublings(most: int) -> list[int]:
    return sorted({most, *(1 << power for power in range(most.bit_length()))})


def rank_counts(given: str | int | Iterable[int] | None) -> list[int]:
    if given is None:
        return doublings(len(usable_cores()))
    written = str(given).replace(",", " ").split() if isinstance(given, str | int) else list(map(str, given))
    if not written or not all(word.isdecimal() and int(word) for word in written):
        raise UserError(f"cannot read --ranks {given}; write counts from 1 up, such as 1,2,4")
    return sorted(set(map(int, written)))


def launchers(counts: list[int], template: str | None) -> dict[int, list[str]]:
    """Return, for each count, the words to put before the worker."""
    if launched_as().size > 1 or "mpi4py.MPI" in sys.modules:
        raise UserError("scale starts the ranks itself. Run it without mpirun or srun, and give --ranks 1,2,4.")
    if template is not None:
        try:
            words = shlex.split(template)
        except ValueError:
            words = []
        if not any("{ranks}" in word for word in words):
            raise UserError("--launcher must be a command with {ranks} in it, such as 'srun -n {ranks}'")
        return {count: [word.replace("{ranks}", str(count)) for word in words] for count in counts}
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if counts[-1] * _RANK_BYTES > memory and not any(name in os.environ for name in _ALLOCATIONS):
        raise UserError(
            f"{counts[-1]:,} ranks would not fit this machine's memory. Give fewer, or a --launcher for more hosts."
        )
    return {count: launch_command(count) if count > 1 else [] for count in counts}


def run_job(launcher: list[str], job: dict[str, Any], scratch: Path) -> dict[str, Any]:
    """Return what the worker found, and how long the job took besides its measuring."""
    asked, answered = scratch / "job.json", scratch / "answer.json"
    asked.write_bytes(orjson.dumps(job, default=_plain))
    answered.unlink(missing_ok=True)
    command = [*launcher, *python_command("-m", "testbed.experiments.scaling.worker", str(asked), str(answered))]
    start = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    elapsed = time.perf_counter() - start
    if not answered.exists():
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-2000:]
        raise UserError(f"`{shlex.join(command[: len(launcher) + 1])} ...` ended with status {done.returncode}. {said}")
    answer = orjson.loads(answered.read_bytes())
    if "error" in answer:
        raise UserError(answer["error"])
    return answer | {"startup": elapsed - answer["measuring"]}


def check_portable(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        try:
            orjson.dumps(value, default=_plain)
        except TypeError:
            raise UserError(f"{name} must reach other processes: give it as text, as `testbed run` takes it") from None


def _plain(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else os.fspath(value)
