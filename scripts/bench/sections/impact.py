"""Search by the sum of products, on synthetic term vectors."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson

import testbed
from scripts.bench import corpora, engines, learned_sparse
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import BUILD_THREADS, Search
from scripts.bench.engines.testbed_engine import top_docnos
from scripts.bench.process import measure
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race

TITLE = "Impact search on synthetic term vectors"
METHOD = (
    "The vectors are synthetic, and shaped as SPLADE's are: 30,522 terms, about 120 in a document, and whole weights "
    "up to 255. There is one for each 2,200 bytes of the corpus, up to a million. Figures are ms a query for "
    f"{learned_sparse.QUERIES} queries of {learned_sparse.QUERY_TERMS} weighted terms. PISA has the same weights, and "
    "uses its quantized scorer with the better of maxscore and block_max_maxscore. Building is the whole command on "
    f"{BUILD_THREADS} ranks, from JSON Lines."
)
_MOST_DOCUMENTS, _BYTES_A_DOCUMENT = 1_000_000, 2200


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    size, work = (
        min(int(round(bench.corpus.text_bytes / _BYTES_A_DOCUMENT, -3)) or 1000, _MOST_DOCUMENTS),
        bench.settings.work,
    )
    source = corpora.keep(work / f"vectors-{size}", partial(learned_sparse.write, size))
    folder = work / "indexes" / source.name
    folder.mkdir(parents=True, exist_ok=True)
    seconds = measure(engines.load(OURS).build_command(source.folder, folder / OURS), folder / "build.log").seconds
    index, queries = testbed.open(folder / OURS), {str(at): one for at, one in enumerate(learned_sparse.queries())}
    yield Row(f"building {size:,}, ns a posting", {OURS: 1e9 * seconds / int(index.vocabulary().df.sum())})
    pisa = _open_pisa(source, folder / "pisa") if "pisa" in bench.settings.engines else None
    for k in (1000, 10):
        searches = [Search(OURS, lambda _, k=k: index.run(queries, model="impact", k=k), top_docnos)]  # type: ignore[misc]
        searches += _pisa_searches(pisa, list(queries.values()), k) if pisa else ()
        entrants = [Entrant(search, [list(queries)]) for search in searches]
        yield race(f"{size:,} documents, k = {k}", entrants, bench.settings.repeats)


def _open_pisa(source: corpora.Corpus, folder: Path) -> Any:
    """Return PISA's context for searching. Its index takes minutes to build, and is kept."""
    from pyterrier_pisa import PisaIndex

    receipt = folder.with_suffix(".built")
    if not (receipt.exists() and receipt.read_text() == source.stamp):
        print(f"Building pisa on {source.name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        records = (orjson.loads(line) for path in source.files for line in path.read_bytes().splitlines())
        indexer = PisaIndex(str(folder), stemmer="none", threads=BUILD_THREADS).toks_indexer("toks", scale=1)
        indexer.index({"docno": record["id"], "toks": record["vector"]} for record in records)
        receipt.write_text(source.stamp)
    return PisaIndex(str(folder), stemmer="none", stops="none", threads=1).quantized()._ctxt


def _pisa_searches(context: Any, queries: list[dict[str, int]], k: int) -> Iterator[Search]:
    from scripts.bench.engines import pisa_engine

    weighted = [{term: float(weight) for term, weight in query.items()} for query in queries]
    for algorithm in pisa_engine.ALGORITHMS:
        answer = partial(pisa_engine.retrieve, context, algorithm, k, weighted, weighted=True)
        yield Search("PISA, quantised", lambda _, answer=answer: answer(), pisa_engine.top_docnos, algorithm)  # type: ignore[misc]
