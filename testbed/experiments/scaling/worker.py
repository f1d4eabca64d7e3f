"""Every rank of a study's job runs this program: python -m ...worker JOB.json ANSWER.json"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import orjson

from testbed.api.index import Index, build
from testbed.errors import UserError
from testbed.experiments.scaling import traffic
from testbed.experiments.scaling.hosts import Hosts
from testbed.formats.documents.listing import Portion
from testbed.machine.world import world

_LEAST_SECONDS = 0.3  # Each repeat lasts this long, since the time of quick work is noisier.
_MOST_TURNS = 10


class _Timer:
    def __init__(self, asked: dict[str, Any]) -> None:
        self.asked, self.scratch = asked, Path(asked["scratch"])
        self.hosts = Hosts()
        self.measuring = 0.0  # This many seconds have been spent on timed work.

    def _time(self, work: Callable[[], dict[str, float]]) -> dict[str, Any]:
        """Time the work once, from a common start until the last rank is done."""
        ranks = world()
        transmitted = self.hosts.bytes_transmitted()
        ranks.maximum(np.zeros(1))
        sent, start = ranks.bytes_sent, perf_counter()
        phases = dict(work())
        seconds, sent = perf_counter() - start, ranks.bytes_sent - sent
        seconds = float(ranks.maximum(np.array([seconds]))[0])
        transmitted = self.hosts.bytes_transmitted() - transmitted
        sent, transmitted = ranks.sum(np.array([sent, transmitted])).tolist()
        return {"seconds": seconds, "phases": ranks.allgather(phases), "bytes_sent": sent, "network_bytes": transmitted}

    def _best(self, work: Callable[[], dict[str, float]], reset: Callable[[], object] = dict) -> dict[str, Any]:
        start, repeats = perf_counter(), self.asked["repeats"]
        turns: list[dict[str, Any]] = []
        while len(turns) < repeats or (
            len(turns) < repeats * _MOST_TURNS and sum(turn["seconds"] for turn in turns) < repeats * _LEAST_SECONDS
        ):
            world().on_root(reset)
            turns.append(self._time(work))
        self.measuring += perf_counter() - start
        return min(turns, key=lambda turn: turn["seconds"])

    def time_building(self) -> dict[str, Any]:
        path, options = self.scratch / "index", self.asked["building"]
        sources = Portion(self.asked["sources"], self.asked["shares"])
        build(self.scratch / "primer-index", self.scratch / "primer", overwrite=True)  # This loads the kernels.
        best = self._best(
            lambda: build(path, sources, **options).build_seconds, lambda: shutil.rmtree(path, ignore_errors=True)
        )
        # The ranks do not count what they exchange in a build.
        return best | {"bytes_sent": None, "payload": traffic.build_payload(len(Index(path)))}

    def time_searching(self) -> dict[str, dict[str, Any]]:
        index = Index(self.asked["indexes"] or self.scratch / "index")
        topics, settings = self.asked["topics"], self.asked["settings"]

        def search_and_write() -> dict[str, float]:
            run, start = index.run(topics, **settings), perf_counter()
            run.write(self.scratch / "run.txt")
            return run.record["seconds"] | {"write": perf_counter() - start}

        search_and_write()  # This loads the kernels, and verifies the pages that the search touches.
        payload = {"payload": traffic.search_payload(index, topics, settings)}
        return {
            "search": self._best(lambda: index.run(topics, **settings).record["seconds"]) | payload,
            "search+write": self._best(search_and_write) | payload,
        }

    def answer(self) -> dict[str, Any]:
        works = {"build": self.time_building()} if self.asked["sources"] else {}
        works |= self.time_searching() if self.asked["topics"] else {}
        where = {"ranks": world().size, "hosts": self.hosts.count, "oversubscribed": self.hosts.oversubscribed}
        return {"works": works, "measuring": self.measuring, **where}


def main(asked: Path, answered: Path) -> None:
    try:
        answer = _Timer(orjson.loads(asked.read_bytes())).answer()
    except UserError as error:
        answer = {"error": str(error)}
    if world().rank == 0:
        answered.write_bytes(orjson.dumps(answer))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
