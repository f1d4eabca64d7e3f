"""`fuse` takes whole runs, from files or from a program's objects."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np

from testbed.errors import UserError, notes, some_of
from testbed.formats.frames import is_frame
from testbed.formats.ids import topic_id
from testbed.formats.ranked_lists import RankedLists, select_topics, topic_order
from testbed.formats.run import Run
from testbed.formats.run_reader import RunSource, read_run
from testbed.fusion.combination import Fusion, FusionMethod, RunWeights
from testbed.inputs import is_path, job
from testbed.keywords import checks_keywords
from testbed.methods import recorded_name
from testbed.strings import join_strings
from testbed.version import __version__


@checks_keywords
@job()
def fuse(
    runs: Iterable[RunSource],
    method: FusionMethod = "rrf",
    *,
    weights: RunWeights = None,
    norm: str | None = None,
    k: int | None = None,
    tag: str = "testbed",
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
) -> Run:
    """Fuse runs by "rrf:k=60", "combsum", "combmnz" or a function. Each topic keeps its best `k` documents, or all.

    `norm` is "min-max" (the default), "z-score", "sum", "max", "rank" or "none". RRF takes none.

    >>> fuse(["runs/bm25.txt", other], "combsum", weights=[1, 0.5], norm="z-score").write("runs/fused.txt")
    """
    is_one = is_path(runs) or is_frame(runs) or isinstance(runs, Mapping) or not isinstance(runs, Iterable)
    if is_one or len(sources := list(runs)) < 2:
        raise UserError("give a list of two or more runs to fuse")
    if k is not None and not (isinstance(k, Integral) and k > 0):
        raise UserError(f"k is {k!r:.60}; give a whole number, 1 or more")
    fusion = Fusion(len(sources), method, norm, weights)
    decoding = {"encoding": encoding, "encoding_errors": encoding_errors}
    loaded = [read_run(source, **decoding) for source in sources]
    paths = [os.fspath(source) if is_path(source) else None for source in sources]
    lists = _align(loaded, [path or f"run {number}" for number, path in enumerate(paths, 1)])
    offsets, scores, rows = fusion(lists, k)
    options = {"method": recorded_name(method), "weights": fusion.weights, "norm": fusion.norm, "k": k and int(k)}
    record = {
        "version": __version__,
        "settings": options | {"tag": tag} | decoding,
        "fused": [{"path": path, "record": run.record} for path, run in zip(paths, loaded, strict=True)],
    }
    return Run(lists[0].topics, offsets, scores, join_strings([each.docnos for each in lists]).take(rows), tag, record)


def _align(runs: list[Run], names: list[str]) -> list[RankedLists]:
    """Give all the runs the same topics, in the order of their ids."""
    places = [{topic_id(topic): place for place, topic in enumerate(run.topics)} for run in runs]
    topics = sorted(set().union(*places), key=topic_order)
    if all(places) and len(topics) == sum(map(len, places)):
        has = "; ".join(f"{name} has {some_of(own, 3)}" for name, own in zip(names, places, strict=True))
        raise UserError(f"the runs have no topic in common: {has}. Check that they belong together.")
    for name, own in zip(names, places, strict=True):
        if missing := [topic for topic in topics if topic not in own]:
            notes.warning(f"{name} lacks some topics, which are fused from the other runs: {some_of(missing)}")
    return [
        select_topics(run.lists, np.array([own.get(topic, -1) for topic in topics], np.int64))._replace(topics=topics)
        for run, own in zip(runs, places, strict=True)
    ]
