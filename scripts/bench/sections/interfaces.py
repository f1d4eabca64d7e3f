"""Each feature as a whole command and as a call from Python, to show any that is slow only one way."""

import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.process import measure
from scripts.bench.rows import Row
from scripts.bench.workloads import write_topics
from testbed.ecosystem.ciff import export

TOPICS, DIMENSIONS, SAMPLE_BYTES, ENOUGH_SECONDS = 50, 64, 50e6, 10
TITLE = "Features from the command line and from Python, seconds"
METHOD = (
    f"One process runs {TOPICS} long queries at k = 1000. The command is a new process, and writes its result. Python "
    "calls an index that is open already. Cost is the command over Python's time plus `stats`, which is little more "
    f"than start-up. The better of two passes counts, unless the first takes {ENOUGH_SECONDS} s. Judgments, values and "
    f"dense vectors are made up. Whatever reads documents or CIFF has the corpus's first {SAMPLE_BYTES / 1e6:.0f} MB."
)
BASELINE = "start-up and Python"
CODE = """\
from dataclasses import dataclass
from testbed.pipeline import RankingStage

def halve(query, candidates):
    return candidates.scores / 2

@dataclass(frozen=True)
class Halve(RankingStage):
    def rerank(self, query, candidates):
        return halve(query, candidates)
"""
EXPERIMENT = """\
topics = "topics.jsonl"
qrels = "qrels"
index = "index"
variants = { bm25 = {}, rm3 = { feedback = "rm3" } }
"""
# These are options of `run`. Python is given the same ones as keywords.
RUNS = """
    --model=bm25
    --model=bm25+
    --model=bm25tp
    --model=mindist
    --model=plm
    --position=ip --proximity=sentence --phrases
    --passages=sentence
    --passages=window
    --values=share=shares --where=share<0.5
    --feedback=bo1
    --feedback=topical
    --boost
    --smooth=cosine
    --preset=best
    --rescore=sdm
    --rescore=own.py:halve
    --stage=own.py:Halve
    --dense --topic-vectors=topics.npy
    --preset=hybrid --topic-vectors=topics.npy
""".strip().splitlines()
MEASURES = ["nDCG@10", "RR@10", "Judged@10", "ERR@20", "RBP(p=0.8)", "T11SU"]
JUDGED, BUILD = "index --topics topics.jsonl --qrels qrels", "index scratch --overwrite"
build = partial(testbed.build, "scratch", overwrite=True)
# Each has the command's arguments, and the call on an open index.
OTHERS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "search --explain": (
        "search index {query} --passages paragraph --explain",
        lambda index: index.search(Path("query").read_text(), passages="paragraph", explain=True),
    ),
    "features": (
        f"features {JUDGED} --rerank first --model bm25 --model sdm --out features",
        lambda index: index.features("topics.jsonl", "first", ["bm25", "sdm"], "qrels"),
    ),
    "fuse": ("fuse first second --out fused", lambda _: testbed.fuse(["first", "second"])),
    "eval": (
        shlex.join(["eval", "qrels", "first", *(f"-m{name}" for name in MEASURES)]),
        lambda _: testbed.evaluate("qrels", "first", MEASURES),
    ),
    "compare": ("compare qrels first second", lambda _: testbed.compare("qrels", ["first", "second"])),
    "sweep --run": (
        f"sweep {JUDGED} --grid b=0.1:1:0.1 --folds 5 --run tuned",
        lambda index: testbed.sweep(index, "topics.jsonl", "qrels", {"b": "0.1:1:0.1"}, folds=5, run="tuned"),
    ),
    "experiment": (
        "experiment experiment.toml --out results --force",
        lambda _: testbed.experiment("experiment.toml", out="results", force=True),
    ),
    "route train --optimise": (
        f"route train {JUDGED} --method rocchio --optimise T11SU --out profiles",
        lambda index: index.train("topics.jsonl", "qrels", method="rocchio", optimise="T11SU"),
    ),
    "route apply": ("route apply profiles sample --out routed", lambda _: testbed.route("profiles", "sample")),
    "embed --from": (
        "embed index --from documents.npy --docnos docnos --overwrite",
        lambda index: index.embed(vectors="documents.npy", docnos="docnos", overwrite=True),
    ),
    "check": ("check index", lambda index: index.check()),
    "index --language fr": (f"{BUILD} sample --language fr", lambda _: build("sample", language="fr")),
    "index --no-positions": (f"{BUILD} sample --no-positions", lambda _: build("sample", positions=False)),
    "export": ("export scratch --out sample.ciff", lambda _: export("scratch", "sample.ciff")),
    "index from CIFF": (f"{BUILD} sample.ciff", lambda _: build("sample.ciff")),
}


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as folder, chdir(folder):
        index = _prepare(bench)
        start_up = _time_best(partial(_time_command, "stats index"))
        query = shlex.quote(Path("query").read_text())
        for work, (command, call) in (dict(map(_describe_run, RUNS)) | OTHERS).items():
            whole = _time_best(partial(_time_command, command.format(query=query)))
            python = _time_best(partial(_time_call, call, index))
            yield Row(work, {OURS: whole, "Python": python, BASELINE: start_up + python}, baseline=BASELINE)


def _describe_run(options: str) -> tuple[str, tuple[str, Callable[[Any], object]]]:
    pairs = (option.removeprefix("--").partition("=") for option in options.split())
    keywords = {name.replace("-", "_"): value or True for name, _, value in pairs}
    command = f"run index --topics topics.jsonl --out run {options}"
    return f"run {options.strip()}", (command, lambda index: index.run("topics.jsonl", **keywords))


def _prepare(bench: Bench) -> testbed.Index:
    """Write the files that the tables name into the current folder."""
    index = testbed.open(shutil.copytree(bench.index(OURS), Path("index").resolve(), copy_function=os.link))
    texts = bench.workloads.ranked(*bench.workloads.choose("long")).spell({})[:TOPICS]
    topics, random, docnos = (
        write_topics(Path("topics.jsonl"), texts),
        np.random.default_rng(0),
        index.documents().docnos,
    )
    (first := index.run(topics)).write("first")
    index.run(topics, model="dirichlet").write("second")
    judged = ((topic, docno, at % 2) for topic in first for at, (docno, _) in enumerate(first[topic][:100], 1))
    files = {
        "qrels": "".join("{} 0 {} {}\n".format(*judgment) for judgment in judged),
        "docnos": "\n".join(docnos),
        "shares": "".join(map("{}\t{:.6f}\n".format, docnos, random.random(len(docnos)))),
        "query": texts[0],
        "own.py": CODE,
        "experiment.toml": EXPERIMENT,
    }
    for name, text in files.items():
        Path(name).write_text(text)
    for name, count in ("documents", len(docnos)), ("topics", len(texts)):
        np.save(name, random.standard_normal((count, DIMENSIONS), np.float32))
    index.embed(vectors="documents.npy", docnos="docnos")
    Path("sample").mkdir()
    paths = bench.corpus.files
    for path in paths[: 1 + sum(size < SAMPLE_BYTES for size in accumulate(path.stat().st_size for path in paths))]:
        os.link(path, Path("sample", path.name))
    return index


def _time_best(time_pass: Callable[[], float]) -> float:
    first = time_pass()
    return first if first > ENOUGH_SECONDS else min(first, time_pass())


def _time_command(arguments: str) -> float:
    return measure([sys.executable, "-m", "testbed", *shlex.split(arguments)], Path("log"), Path.cwd()).seconds


def _time_call(call: Callable[[Any], object], index: testbed.Index) -> float:
    start = time.perf_counter()
    call(index)
    return time.perf_counter() - start
