"""`doctor` finds out whether this installation can do its work."""

import platform
import subprocess
import sys
from importlib.metadata import version
from typing import NamedTuple

from testbed.errors import UserError, count_noun
from testbed.keywords import checks_keywords
from testbed.machine.launcher import find_library, launch_command, load_mpi, python_command
from testbed.machine.membership import launched_as
from testbed.machine.world import world
from testbed.native.cache import cache_root
from testbed.native.target import lanes
from testbed.version import __version__

_LIBRARIES = ("numpy", "numba", "h5py", "mpi4py", "PyStemmer", "pytrec-eval-terrier")
_COUNT_RANKS = "from testbed.machine.world import world; assert sum(world().allgather(1)) == 2"


class Finding(NamedTuple):
    subject: str
    detail: str
    sound: bool = True


def _mpi() -> list[Finding]:
    if launched_as().size > 1:
        ranks = world()
        library = " ".join(load_mpi().Get_library_version().splitlines()[0].replace("\0", "").split())
        hosts = len(ranks.union([platform.node()]))
        return [Finding("MPI", library), Finding("ranks", f"{ranks.size}, on {count_noun(hosts, 'host')}")]
    if not (found := find_library()):
        return [Finding("MPI", "none, so everything runs as one rank; for more, pip install '.[mpich]'")]
    library = f"{found.version} ({found.path})"
    try:
        command = launch_command(2)
        trial = subprocess.run(
            [*command, *python_command("-c", _COUNT_RANKS)], capture_output=True, text=True, timeout=60
        )
    except (UserError, subprocess.TimeoutExpired) as error:
        return [Finding("MPI", library), Finding("launcher", str(error), False)]
    outcome = "two ranks found each other" if trial.returncode == 0 else f"failed:\n{trial.stderr.strip()[-600:]}"
    return [Finding("MPI", library), Finding("launcher", f"{command[0]}: {outcome}", trial.returncode == 0)]


@checks_keywords
def doctor() -> list[Finding]:
    return [
        Finding("cm5-testbed", __version__),
        Finding("Python", f"{platform.python_version()} ({sys.executable})"),
        Finding("libraries", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)),
        Finding("processor", f"{platform.machine()}, {lanes()} lanes a vector"),
        Finding("kernel cache", str(cache_root())),
        *_mpi(),
    ]
