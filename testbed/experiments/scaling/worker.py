"""Every rank of a study's job runs this program: python -m ...worker JOB.json ANSWER.json"""

import gc
import hashlib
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
from testbed.experiments.scaling.hosts import Hosts
from testbed.experiments.scaling.meter import Meter
from testbed.formats.documents.listing import Portion
from testbed.machine.world import world

_LEAST_SECONDS = 0.3  # Each repeat lasts this long, since the time of quick work is noisier.
_MOST_TURNS = 10
_JUDGED = 40  # Without judgments, every other one of a plain run's top results is taken as relevant.
_TimedWork = Callable[[], dict[str, float] | None]  # It may return the seconds of its phases.


class _Works:
    """Each method does one work. One that has an answer leaves it in the file `out`."""

    def __init__(self, asked: dict[str, Any]) -> None:
        self.asked, self.scratch = asked, Path(asked["scratch"])
        self.topics, self.settings, self.qrels = asked["topics"], asked["settings"], asked["qrels"]
        self.built, self.out = self.scratch / "index", self.scratch / "answer.txt"
        self.sources: Any = Portion(asked["sources"], asked["shares"])
        self.profiles = self.scratch / "profiles.json"
        self.opened: Index | None = None

    @property
    def index(self) -> Index:
        if self.opened is None:
            self.opened = Index(self.asked["indexes"] or self.built)
        return self.opened

    def build(self) -> dict[str, float]:
        return build(self.built, self.sources, **self.asked["building"]).build_seconds

    def embed(self) -> None:
        """A portion of the collection has only some of the documents."""
        vectors, docnos = self.scratch / "documents.npy", self.scratch / "docnos"
        Index(self.built).embed(vectors=vectors, docnos=docnos, skip_unknown=True)

    def judge(self) -> None:
        run = self.index.run(self.topics, k=_JUDGED)
        self.qrels = {topic: {docno: at % 2 for at, (docno, _) in enumerate(found, 1)} for topic, found in run.items()}

    def search(self) -> dict[str, float]:
        return self.index.run(self.topics, **self.settings).record["seconds"]

    def search_write(self) -> dict[str, float]:
        run, start = self.index.run(self.topics, **self.settings), perf_counter()
        run.write(self.out)
        return run.record["seconds"] | {"write": perf_counter() - start}

    def train(self) -> None:
        self.index.train(self.topics, self.qrels, method=self.asked["method"]).write(self.profiles)

    def route(self) -> None:
        from testbed.api.delivery import Delivery

        Delivery(self.profiles, self.sources, self.asked["reading"]).write(self.out)

    def cluster(self) -> None:
        from testbed.api.clustering import write_clusters

        write_clusters(self.index.snapshot, self.out, **self.asked["clustering"])

    def sweep(self) -> None:
        from testbed.experiments.sweep import sweep

        values = sweep(self.index, self.topics, self.qrels, self.asked["grid"], **self.settings).values
        world().on_root(lambda: self.out.write_bytes(values.tobytes()))

    def add(self) -> None:
        """Every document replaces itself, so the index stays as large as it was."""
        from testbed.api.changes import add
        from testbed.api.writing import Reading

        add(self.built, self.sources, True, Reading(**self.asked["reading"]))


class _Job:
    def __init__(self, asked: dict[str, Any]) -> None:
        self.asked, self.works = asked, _Works(asked)
        self.hosts, self.meter = Hosts(), Meter()

    def _turn(self, name: str) -> dict[str, Any]:
        """Time the work once, from a common start until the last rank is done. Only the first rank has all of this."""
        ranks = world()
        work: _TimedWork = getattr(self.works, name.replace("+", "_"))
        if name == "build":
            ranks.on_root(lambda: shutil.rmtree(self.works.built, ignore_errors=True))
        transmitted = self.hosts.bytes_transmitted()
        ranks.total(0)
        self.meter.start()
        start = perf_counter()
        phases, seconds, counts = work(), perf_counter() - start, self.meter.read()
        phases, seconds = dict(phases or {name: seconds}), float(ranks.maximum(np.array([seconds]))[0])
        transmitted = ranks.total(self.hosts.bytes_transmitted() - transmitted)
        phases_and_counts = {"phases": ranks.gather(phases), "timed_counts": ranks.gather(list(counts))}
        return {"seconds": seconds, "network_bytes": transmitted, **phases_and_counts}

    def _measure(self, name: str) -> dict[str, Any]:
        """A first turn loads the kernels. The next opens the index anew and is counted, and any others keep it open."""
        repeats, works = self.asked["repeats"], self.works
        world().on_root(lambda: works.out.unlink(missing_ok=True))
        if name != "build":
            self._turn(name)
        works.opened = None
        gc.collect()
        counted = self._turn(name)
        # Opening the index is a small part of any work but a search, so that turn is one of the repeats.
        turns = [] if name.startswith("search") else [counted]
        while len(turns) < repeats or (
            len(turns) < repeats * _MOST_TURNS and sum(turn["seconds"] for turn in turns) < repeats * _LEAST_SECONDS
        ):
            turns.append(self._turn(name))
        works.opened = None
        answer = world().on_root(lambda: _digest(works.profiles if name == "train" else works.out))
        return min(turns, key=lambda turn: turn["seconds"]) | {"counts": counted["timed_counts"], "answer": answer}

    def answer(self) -> dict[str, Any]:
        asked, works, found = self.asked, self.works, {}
        if asked["sources"]:
            build(works.scratch / "primer-index", works.scratch / "primer", overwrite=True)  # This loads the kernels.
        start = perf_counter()  # What the works need first is no part of the job's start-up.
        if not asked["indexes"] or {"build", "add"}.intersection(asked["works"]):
            found["build"] = self._measure("build") if "build" in asked["works"] else self._turn("build")
        if asked["embeds"]:
            works.embed()
        if works.qrels is None and {"train", "route", "sweep"}.intersection(asked["works"]):
            works.judge()
        if "route" in asked["works"] and "train" not in asked["works"]:
            works.train()
        found |= {name: self._measure(name) for name in asked["works"] if name != "build"}
        where = {"ranks": world().size, "hosts": self.hosts.count, "oversubscribed": self.hosts.oversubscribed}
        return {"works": found, "measuring": perf_counter() - start, **where}


def _digest(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def main(asked: Path, answered: Path) -> None:
    try:
        answer = _Job(orjson.loads(asked.read_bytes())).answer()
    except UserError as error:
        answer = {"error": str(error)}
    if world().rank == 0:
        answered.write_bytes(orjson.dumps(answer))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
