"""Check that a rank's costs follow its own share, and that many ranks give the answers of one.

    python scripts/many_ranks.py [--ranks 4,16,64] [--share 16] [--cap MIB] [--spare MIB] [--only NAME,NAME]

Each rank has the same share of a synthetic collection. From the fewest ranks to the most, a rank's peak memory must
grow by under 20%, and its bytes received by no more than log(ranks) does. The answers of the most ranks must be those
that one rank gives on the whole collection. The exit status is 1 if any of this fails.
"""

import argparse
import math
import os
import re
import shlex
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from testbed.experiments.scaling.launching import rank_counts
from testbed.experiments.scaling.points import Counts, Point, largest_counts
from testbed.experiments.scaling.synthetic import draw_topics
from testbed.machine.launcher import launch_command
from testbed.pipeline.settings import PRESETS
from testbed.tabulation import Table

MOST_MEMORY = 1.2
# By default, the number of clusters and the passes that they take depend on the collection, so both are fixed.
STUDIES: dict[str, dict[str, Any]] = {
    "plain": {"works": "build,search+write,sweep,add"},
    # Each rank that fits a topic holds its sample, and 64 such ranks would not fit in one machine.
    "routing": {"works": "train,route", "topics": draw_topics(np.random.default_rng(0), 4), "fields": "desc"},
    "cluster": {"works": "cluster", "cluster_count": 100, "passes": 3},
    "feedback": {"works": "search+write", "feedback": "rm3"},
    "dense": {"works": "search+write", "dense": True},
    **{name: {"works": "search+write", "preset": name} for name in PRESETS},
}


def costs(point: Point) -> Counts:
    """Where the output grows with the collection, the first rank must receive all of it, so its bytes are left out."""
    most = largest_counts(point.counts)
    if point.work in ("route", "cluster"):
        return most._replace(bytes_received=largest_counts(point.counts[1:]).bytes_received)
    return most


def descendants(process: int) -> list[int]:
    children = []
    with suppress(OSError):
        children = list(map(int, Path(f"/proc/{process}/task/{process}/children").read_text().split()))
    return children + [descendant for child in children for descendant in descendants(child)]


def guard_memory(spare: int) -> None:
    """A rank reserves far more than it uses, so caps that let it run add up to more than the machine may have.

    The ranks are killed directly, since a launcher passes a signal on too slowly when they outnumber the cores.
    """
    while True:
        time.sleep(0.1)
        if int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0]) >> 10 < spare:
            for process in descendants(os.getpid()):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            print(f"Under {spare:,} MiB of memory are left, so the job is ended.", file=sys.stderr)


def check(name: str, counts: list[int], share: float, cap: int) -> Iterator[list[Any]]:
    options = STUDIES[name] | {"repeats": 1, "memory": "400M", "scaling": "weak"}
    launcher = shlex.join(["prlimit", f"--data={cap << 20}", *launch_command(1)[:-1], "{ranks}"])
    testbed.scale(synthetic=1, ranks=[2], **options)  # The compiler's memory would otherwise count in the first job.
    options["synthetic"] = share * counts[-1]
    alone = {point.work: point.answer for point in testbed.scale(ranks=[1], **options).points}
    for work, _, (first, *_, last) in testbed.scale(ranks=counts, launcher=launcher, **options).series:
        few, many, is_same = costs(first), costs(last), last.answer == alone[work]
        memory, received = many.peak_memory / few.peak_memory, many.bytes_received / few.bytes_received
        passes = is_same and memory < MOST_MEMORY and received <= math.log(last.ranks, first.ranks)
        yield [
            *(name, work, f"{few.peak_memory >> 20} to {many.peak_memory >> 20}", f"{memory:.2f}"),
            *(f"{few.bytes_received >> 10:,} to {many.bytes_received >> 10:,}", f"{received:.2f}"),
            *(f"{few.messages_received:,} to {many.messages_received:,}", f"{few.files_opened} to {many.files_opened}"),
            *(("same" if is_same else "DIFFERS") if last.answer else "", "ok" if passes else "FAILS"),
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", default="4,16,64")
    parser.add_argument("--share", type=float, default=16, help="a rank's megabytes of documents")
    parser.add_argument("--cap", type=int, default=1500, help="a rank's MiB of data, reserved or used")
    parser.add_argument("--spare", type=int, default=3000, help="end the job if the machine has fewer MiB left")
    parser.add_argument("--only", default=",".join(STUDIES), help="by default, %(default)s")
    asked = parser.parse_args()
    counts, names = rank_counts(asked.ranks), asked.only.split(",")
    if len(counts) < 2 or counts[0] < 2 or not STUDIES.keys() >= set(names):
        parser.error(f"give two or more --ranks from 2 up, and --only some of {', '.join(STUDIES)}")
    cap = asked.cap
    threading.Thread(target=guard_memory, args=[asked.spare], daemon=True).start()
    print(f"From {counts[0]} to {counts[-1]} ranks, each with {asked.share:g} MB and at most {cap:,} MiB of data.")
    header, rows = "study work peak_MiB growth KiB_received growth messages files answer verdict".split(), []
    for name in names:
        rows += (own := list(check(name, counts, asked.share, cap)))
        print(Table(header, own).text(), flush=True)
    return any(row[-1] != "ok" for row in rows)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except testbed.UserError as error:
        sys.exit(str(error))
