"""`route apply` with a thousand profiles: how soon it delivers a lone document, and its speed against indexing."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

import testbed
from scripts.bench.bench import Bench
from scripts.bench.corpora import one_document
from scripts.bench.engines import OURS
from scripts.bench.process import measure
from scripts.bench.rows import Row
from testbed.engine.long_queries import count_terms
from testbed.formats.documents.reader import DocumentReader
from testbed.learning.routing.profiles import Profile, Profiles
from testbed.query.tree import Node
from testbed.storage.texts import fields_of, records_of

_PROFILES, _TOPICS, _LONE, _BYTES = 1000, 25, 30, 400e6
_VARIANTS, _RELEVANT = _PROFILES // _TOPICS, 100
_MARK, _PASSES = "zzmark", 2
TITLE = "Routing a stream"
METHOD = (
    f"`route apply` on one rank, with {_PROFILES:,} different, synthetic profiles. Profiles are trained for "
    f"{_TOPICS} whole topics, with BM25's top {_RELEVANT} for each title as its relevant documents. Each is varied "
    f"{_VARIANTS} times by exchanging every word for another of nearly the same df, and delivers its top {_RELEVANT} "
    f"of the training documents. First {_LONE} documents are written to its standard input one at a time, and each is "
    "timed until its last delivery has been read; the median is given. Then it routes the corpus's first "
    f"{_BYTES / 1e6:.0f} MB, which is set against `index` on one rank. The two take turns, "
    f"each in a new process, and the better of {_PASSES} passes counts. Neither figure includes starting up."
)


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    files = sorted(path for path in bench.corpus.folder.rglob("*") if path.is_file() and path.name[0] != ".")
    files = files[: 1 + sum(size < _BYTES for size in accumulate(path.stat().st_size for path in files))]
    topic_file = bench.workloads.topic_file(bench.settings.work)
    topics = dict(islice(testbed.read_topics(topic_file, "all").items(), _TOPICS))
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as work:
        index, path = testbed.build(Path(work, "training"), files[:1]), Path(work, "profiles.json")
        start_up = min(_time_index(one_document(bench.settings.work).files, Path(work)) for _ in range(_PASSES))
        qrels = {topic: dict.fromkeys(dict(found), 1) for topic, found in index.run(topic_file, k=_RELEVANT).items()}
        for method in ("paper", "rocchio", "learned"):
            profiles = vary(index, index.train(topics, qrels, method=method))
            # The last topic takes each lone document, and so shows that all its deliveries have been written.
            replace(profiles, topics=profiles.topics | {_MARK: Profile({_MARK: 1.0}, 0.0)}).write(path)
            passes = [(*_apply(path, files), _time_index(files, Path(work)) - start_up) for _ in range(_PASSES)]
            latency, seconds, indexing = map(min, zip(*passes, strict=True))
            yield Row(f"`{method}`, ms for a lone document", {OURS: 1000 * latency})
            yield Row(f"`{method}`, seconds", {OURS: seconds, "indexing": indexing}, baseline="indexing")


def vary(index: testbed.Index, profiles: Profiles) -> Profiles:
    """Return all but one of the profiles. Training so many would take minutes."""
    terms, _, df, *_ = index.vocabulary()
    words = [terms[at][:] for at in np.argsort(-df, kind="stable")]  # The engine is quickest with plain strings.
    runs = [words[start : start + _VARIANTS] for start in range(0, len(words), _VARIANTS)]
    places = {word: (run, at) for run in runs for at, word in enumerate(run)}

    def turn(node: Node, step: int) -> Node:
        if not isinstance(node, str):
            return replace(node, parts=tuple(turn(part, step) for part in node.parts))
        run, at = places.get(node, ([node[:]], 0))
        return run[(at + step) % len(run)]

    trained, topics = list(profiles.values()), {}
    for number in range(1, _PROFILES):
        step, own = divmod(number, len(trained))
        topics[str(number)] = Profile({turn(node, step): weight for node, weight in trained[own].terms.items()})
    nodes = list(
        dict.fromkeys(node[:] if isinstance(node, str) else node for one in topics.values() for node in one.terms)
    )
    counts = map(tuple, count_terms(index.snapshot.corpus(), nodes).tolist())
    varied = replace(profiles, topics=topics, statistics=dict(zip(nodes, counts, strict=True)))
    for topic, found in index.run(profiles=varied, k=_RELEVANT).items():
        topics[topic].threshold = found[-1][1] if found else 0.0
    return varied


def _time_index(files: list[Path], work: Path) -> float:
    command = [sys.executable, "-m", "testbed", "index", str(work / "all"), *map(str, files), "--overwrite"]
    return measure(command, work / "log").seconds


def _apply(profiles: Path, files: list[Path]) -> tuple[float, float]:
    records = records_of(next(DocumentReader(files).batches(0, 1)), whole=True).tolist()[:_LONE]
    command = [sys.executable, "-m", "testbed", "route", "apply", profiles, "-", *files]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        latencies = []
        for number, record in enumerate(records):
            document = dict(fields_of(record[:-1]))
            document |= {"docno": f"lone-{number}", "text": f"{document.get('text', '')} {_MARK}"}
            started = perf_counter()
            process.stdin.write(json.dumps(document).encode() + b"\n")
            process.stdin.flush()
            next((line for line in process.stdout if line.startswith(_MARK.encode())), None)
            latencies.append(perf_counter() - started)
        started = perf_counter()
        process.stdin.close()
        while process.stdout.read(1 << 20):
            pass
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return median(latencies), perf_counter() - started
