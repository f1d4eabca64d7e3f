"""A job's ranks find out about the machines that they run on. All ranks make the same calls."""

import platform
from pathlib import Path

from testbed.machine.cores import usable_cores
from testbed.machine.world import world

_INTERFACES, _QUOTA = Path("/proc/net/dev"), Path("/sys/fs/cgroup/cpu.max")


def _core_quota() -> float:
    """A container may see more cores than it is allowed to keep busy."""
    allowed, period = _QUOTA.read_text().split() if _QUOTA.exists() else ("max", "")
    return float("inf") if allowed == "max" else int(allowed) / int(period)


class Hosts:
    def __init__(self) -> None:
        ranks = world().allgather((platform.node(), usable_cores(), _core_quota()))
        by_host: dict[str, list[int]] = {}
        for rank, (host, _, _) in enumerate(ranks):
            by_host.setdefault(host, []).append(rank)
        self.count = len(by_host)
        self.oversubscribed = any(
            len(here) > min(len(set().union(*(ranks[rank][1] for rank in here))), ranks[here[0]][2])
            for here in by_host.values()
        )
        self._speaks_for_host = by_host[platform.node()][0] == world().rank

    def bytes_transmitted(self) -> int:
        """Return what Linux has counted on this host's network interfaces. All but one rank of a host return zero."""
        if not self._speaks_for_host or not _INTERFACES.exists():
            return 0
        return sum(int(line.rpartition(":")[2].split()[8]) for line in _INTERFACES.read_text().splitlines()[2:])
