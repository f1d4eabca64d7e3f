"""Wall time and peak memory of a command."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # of its largest process: one rank, under a launcher


def measure(command: list[str], log: Path, folder: Path = ROOT) -> Cost:
    """Run the command in that folder, with its output in the log."""
    # A child starts with its parent's peak memory, and ours may be gigabytes, so a small process does the starting.
    # os.environ leaves out whatever an MPI library has set in this process since.
    with log.open("w") as output:
        timer = subprocess.run(
            [sys.executable, "-m", __name__, folder, *command],
            stdout=subprocess.PIPE,
            stderr=output,
            cwd=ROOT,
            env=os.environ,
        )
    if timer.returncode:
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-10:])
        raise SystemExit(f"{' '.join(command)} failed. The end of {log}:\n{ending}")
    return Cost(*json.loads(timer.stdout))


def _time(folder: str, *command: str) -> int:
    start = time.perf_counter()
    status = subprocess.run(command, stdout=sys.stderr, cwd=folder).returncode
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    print(json.dumps(Cost(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)))
    return status


if __name__ == "__main__":
    sys.exit(_time(*sys.argv[1:]))
