"""Every command once, doing the same job on any corpus, so that two corpora show how the times grow."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import BUILD_THREADS
from scripts.bench.process import measure
from scripts.bench.rows import Row
from scripts.bench.sections.changes import DOCNO
from scripts.bench.workloads import write_topics

TITLE = "Every command, seconds"
METHOD = (
    f"Each whole command once on {BUILD_THREADS} ranks, after a rehearsal on the corpus's first file. The topics are "
    "the first 50 long queries, or 10 for routing. Every other one of BM25's top 400 counts as relevant. "
    "The sweep has 25 points of BM25, and clustering makes 100 clusters in 3 passes. What is routed and then added is "
    "every tenth file, under new docnos. The dense vectors are random, with 32 dimensions."
)
TOPICS, ROUTED_TOPICS, DIMENSIONS = 50, 10, 32
COMMANDS = {
    "index": "index {work}/index {work}/documents",
    "run": "run {work}/index --topics {work}/topics.jsonl --out {work}/plain.run",
    "feedback": "run {work}/index --topics {work}/topics.jsonl --feedback rm3 --out {work}/run",
    "preset best": "run {work}/index --topics {work}/topics.jsonl --preset best --out {work}/run",
    "sweep": "sweep {work}/index --topics {work}/topics.jsonl --qrels {work}/qrels "
    "--grid k1=0.4:2.0:0.4 --grid b=0.2:1.0:0.2",
    "cluster": "cluster {work}/index --clusters 100 --passes 3 --out {work}/clusters.jsonl",
    "route train": "route train {work}/index --topics {work}/few.jsonl --qrels {work}/qrels --out {work}/profiles",
    "route apply": "route apply {work}/profiles {work}/new --out {work}/run",
    "add": "add {work}/index {work}/new",
    "embed": "embed {work}/index --from {work}/vectors.npy --docnos {work}/docnos.txt",
    "preset hybrid": "run {work}/index --topics {work}/topics.jsonl --preset hybrid "
    "--topic-vectors {work}/topics.npy --out {work}/run",
}


def rows(bench: Bench) -> Iterator[Row]:
    files = bench.corpus.files
    if OURS in bench.engine_names and files[0].suffix == ".sgml":
        _time_commands(bench, files[:1])  # This compiles the kernels.
        yield from _time_commands(bench, files)


def _time_commands(bench: Bench, files: list[Path]) -> list[Row]:
    texts = bench.workloads.as_written(*bench.workloads.choose("long"))[:TOPICS]
    timed = []
    with TemporaryDirectory(dir=bench.settings.work) as folder:
        work = Path(folder)
        write_topics(work / "topics.jsonl", texts)
        write_topics(work / "few.jsonl", texts[:ROUTED_TOPICS])
        _write_documents(files, work)
        for name, line in COMMANDS.items():
            arguments = [word.format(work=work) for word in line.split()]
            cost = measure([sys.executable, "-m", "testbed", *arguments, "-n", str(BUILD_THREADS)], work / "log")
            print(f"{name}, {len(files)} files: {cost.seconds:.2f} s", file=sys.stderr)
            timed.append(Row(name, {OURS: cost.seconds}))
            if name == "run":
                _write_qrels(work / "plain.run", work / "qrels")
            elif name == "add":
                _write_vectors(work, len(texts))
    return timed


def _write_documents(files: list[Path], work: Path) -> None:
    (work / "documents").mkdir()
    (work / "new").mkdir()
    for path in files:
        (work / "documents" / path.name).symlink_to(path)
    for path in files[::10]:
        (work / "new" / path.name).write_bytes(DOCNO.sub(rb"<DOCNO>\1-new", path.read_bytes()))


def _write_qrels(run: Path, qrels: Path) -> None:
    ranked = ((topic, enumerate(results[:400], 1)) for topic, results in testbed.read_run(run).items())
    qrels.write_text("".join(f"{topic} 0 {docno} {rank % 2}\n" for topic, top in ranked for rank, (docno, _) in top))


def _write_vectors(work: Path, topics: int) -> None:
    docnos, rng = testbed.open(work / "index").documents().docnos.tolist(), np.random.default_rng(0)
    (work / "docnos.txt").write_text("\n".join(docnos))
    for name, count in (("vectors", len(docnos)), ("topics", topics)):
        np.save(work / name, rng.standard_normal((count, DIMENSIONS), np.float32))
