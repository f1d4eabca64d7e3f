"""A process may use some of its host's cores."""

import os
import socket

from testbed.machine.world import world


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def threads_of_rank() -> int:
    """Return this rank's share of its cores, which other ranks of the host may have too. All ranks call this."""
    host, cores = socket.gethostname(), usable_cores()
    rivals = sum(other == host and not cores.isdisjoint(theirs) for other, theirs in world().allgather((host, cores)))
    return max(len(cores) // rivals, 1)
