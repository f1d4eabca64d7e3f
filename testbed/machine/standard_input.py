"""Standard input goes to the first rank without passing through the launcher.

MPICH's launcher ends the job if the rank falls a pipe's length behind, as it does while it starts. So the launcher only
holds the input open, and the rank opens it through /proc.
"""

import os
import sys

from testbed.errors import UserError

_HOLDER = "TESTBED_STANDARD_INPUT"


def hand_over_input() -> None:
    """Call this in the process that is about to become the launcher."""
    if {"-", "/dev/stdin"}.isdisjoint(sys.argv) or os.isatty(0):
        return
    os.set_inheritable(held := os.dup(0), True)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ[_HOLDER] = f"{os.uname().nodename} /proc/{os.getpid()}/fd/{held}"


def take_over_input() -> None:
    """The first rank calls this."""
    host, _, path = os.environ.pop(_HOLDER, "").rpartition(" ")
    if not path:
        return
    if host != os.uname().nodename:
        raise UserError(f"standard input is on {host}, and the first rank is not; name a file, or leave out -n")
    os.dup2(os.open(path, os.O_RDONLY), 0)
