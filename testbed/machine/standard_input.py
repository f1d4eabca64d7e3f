"""Standard input goes to the first rank without passing through the launcher.

MPICH's launcher ends the job if the rank falls a pipe's length behind, as it does while it starts. So the launcher only
holds the input open, and the rank opens it through /proc. Such a job serves a stream, which Ctrl-C may end, and that
launcher then prints lines of its own on standard output. So the rank takes the output over too.
"""

import os
import sys
from pathlib import Path

from testbed.errors import UserError

_HOLDER = "TESTBED_STANDARD_INPUT"


def hand_over_input() -> None:
    """Call this in the process that is about to become the launcher."""
    if {"-", "/dev/stdin"}.isdisjoint(sys.argv) or os.isatty(0):
        return
    os.set_inheritable(held := os.dup(0), True)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(output := os.dup(1), True)
    os.dup2(2, 1)
    os.environ[_HOLDER] = f"{os.uname().nodename} /proc/{os.getpid()}/fd {held} {output}"


def take_over_input() -> None:
    """The first rank calls this."""
    if _HOLDER not in os.environ:
        return
    host, folder, held, output = os.environ.pop(_HOLDER).rsplit(" ", 3)
    if host != os.uname().nodename:
        raise UserError(f"standard input is on {host}, and the first rank is not; name a file, or leave out -n")
    os.dup2(os.open(f"{folder}/{held}", os.O_RDONLY), 0)
    # An inherited descriptor shares its place in a file with the shell's. Open MPI passes none on.
    own, launchers = Path("/proc/self/fd", output), Path(folder, output)
    is_inherited = own.exists() and own.samefile(launchers)
    os.dup2(int(output) if is_inherited else os.open(launchers, os.O_WRONLY | os.O_APPEND), 1)
