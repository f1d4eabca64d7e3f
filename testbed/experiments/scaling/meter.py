"""A rank counts what a piece of work costs it. Unlike times, these counts hold even if the ranks share cores."""

import re
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from testbed.experiments.scaling.points import Counts
from testbed.machine.world import world

_STATUS, _CLEAR_REFS = Path("/proc/self/status"), Path("/proc/self/clear_refs")


class Meter:
    """An audit hook can never be removed, so only a study's own processes make one of these."""

    def __init__(self) -> None:
        self._files = 0
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: Any) -> None:
        self._files += event in ("open", "os.scandir", "os.listdir")

    def _totals(self) -> list[int]:
        ranks = world()
        return [ranks.bytes_sent, ranks.bytes_received, ranks.messages_sent, ranks.messages_received, self._files]

    def start(self) -> None:
        with suppress(OSError):
            _CLEAR_REFS.write_text("5")  # Linux forgets the peak so far.
        self._before = self._totals()

    def read(self) -> Counts:
        used = [now - before for now, before in zip(self._totals(), self._before, strict=True)]
        return Counts._make([*used, _peak_memory()])


def _peak_memory() -> int:
    if _STATUS.exists():
        return int(re.findall(r"VmHWM:\s*(\d+)", _STATUS.read_text())[0]) << 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # macOS gives bytes.
