"""In a cross-validated run, each fold's topics are searched with that fold's own settings.

Its record has the settings that all folds share under "settings". "folds" lists each fold's topics and its other ones.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from testbed.api.index import Index
from testbed.formats.ids import topic_id
from testbed.formats.run import Run
from testbed.inputs import job
from testbed.strings import Strings, join_strings, offsets_of


class FoldSettings(NamedTuple):
    topics: Collection[str] | None  # None stands for every topic that is in no other fold.
    settings: dict[str, Any]  # These are the keywords of `Index.run`.


@job()
def run_folds(index: Index, topics: Any, folds: list[FoldSettings]) -> Run:
    """Search once for each distinct choice of settings, and take each topic's results from its own fold's run."""
    fold_of = {topic: number for number, fold in enumerate(folds) for topic in fold.topics or ()}
    rest = next((number for number, fold in enumerate(folds) if fold.topics is None), None)
    results: dict[str, tuple[np.ndarray, Strings]] = {}
    order: list[str] = []
    members: dict[int, list[str]] = {}
    records: dict[int, dict[str, Any]] = {}
    for first, fold in enumerate(folds):
        alike = [number for number, other in enumerate(folds) if other.settings == fold.settings]
        if first != alike[0] or (order and all(fold_of.get(topic_id(topic), rest) not in alike for topic in order)):
            continue
        run = index.run(topics, **fold.settings)
        order = run.topics
        for place, topic in enumerate(order):
            if (number := fold_of.get(topic_id(topic), rest)) is not None and number in alike:
                rows = np.arange(*run.offsets[place : place + 2])
                results[topic] = run.scores[rows], run.lists.docnos.take(rows)
                members.setdefault(number, []).append(topic_id(topic))
                records[number] = run.record
    order = [topic for topic in order if topic in results]
    scores = [results[topic][0] for topic in order]
    docnos = join_strings([results[topic][1] for topic in order])
    offsets = offsets_of(np.array(list(map(len, scores)), np.int64))
    record = _merge_records([(members[number], records[number]) for number in sorted(records)])
    return Run(order, offsets, np.concatenate(scores), docnos, run.tag, record)


def _merge_records(folds: list[tuple[list[str], dict[str, Any]]]) -> dict[str, Any]:
    records = [record for _, record in folds]
    settings = [record["settings"] for record in records]
    shared = {
        name: value
        for name, value in settings[0].items()
        if all(name in other and other[name] == value for other in settings)
    }
    searches = list({id(record): record for record in records}.values())
    fingerprints = dict(records[0]["fingerprints"])
    for kind in ("files", "commits"):
        if named := dict(pair for record in searches for pair in record["fingerprints"].get(kind, {}).items()):
            fingerprints[kind] = named
    phases = dict.fromkeys(phase for record in searches for phase in record["seconds"])
    return records[0] | {
        "settings": shared,
        "fingerprints": fingerprints,
        "seconds": {phase: sum(record["seconds"].get(phase, 0) for record in searches) for phase in phases},
        "bytes_sent": sum(record["bytes_sent"] for record in searches),
        "folds": [
            {"topics": topics, "settings": {name: own[name] for name in own if name not in shared}}
            for (topics, _), own in zip(folds, settings, strict=True)
        ],
    }
