"""Standard input and output reach the first rank without passing through the launcher.

MPICH's launcher ends the job if the rank falls a pipe's length behind its input, as it does while it starts. So the
launcher only holds the input open, and the rank opens it through /proc. The rank then takes the output over too, since
that launcher prints lines of its own there at Ctrl-C. It also takes over an output that is a pipe, since launchers
crash if the reader goes away, as `head` does.
"""

import os
import sys
from pathlib import Path

from testbed.errors import UserError

_HOLDER = "TESTBED_STANDARD_STREAMS"
_OWN = "/proc/self/fd"


def _hold(descriptor: int) -> int:
    os.set_inheritable(copy := os.dup(descriptor), True)
    return copy


def _identify(path: Path) -> str:
    """Name the open file, so that no other host's or other process's is taken for it."""
    status = path.stat() if os.access(path, os.F_OK) else None
    return f"{os.uname().nodename}:{status.st_dev}:{status.st_ino}" if status else ""


def hand_over_streams() -> None:
    """Call this in the process that is about to become the launcher."""
    reads_input = not {"-", "/dev/stdin"}.isdisjoint(sys.argv) and not os.isatty(0)
    if not (reads_input or Path(_OWN, "1").is_fifo()):
        return
    held = _hold(0) if reads_input else -1
    os.environ[_HOLDER] = f"{_identify(Path(_OWN, '1'))} /proc/{os.getpid()}/fd {held} {_hold(1)}"
    if reads_input:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)


def take_over_streams() -> None:
    """The first rank calls this."""
    if _HOLDER not in os.environ:
        return
    identity, folder, held, output = os.environ.pop(_HOLDER).rsplit(" ", 3)
    is_within_reach = _identify(launchers := Path(folder, output)) == identity
    if int(held) >= 0:
        if not is_within_reach:
            raise UserError("standard input is not on the first rank's host; name a file, or leave out -n")
        os.dup2(os.open(f"{folder}/{held}", os.O_RDONLY), 0)
    # An inherited descriptor shares its place in a file with the shell's. Open MPI passes none on.
    if _identify(Path(_OWN, output)) == identity:
        os.dup2(int(output), 1)
    elif int(held) >= 0 or (is_within_reach and os.access(launchers, os.W_OK)):
        os.dup2(os.open(launchers, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK), 1)  # A pipe may have lost its reader.
        os.set_blocking(1, True)
