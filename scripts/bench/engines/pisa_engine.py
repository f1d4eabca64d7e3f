"""PISA, plain and quantised, called below its pandas layer."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pyterrier_pisa import PisaIndex, _pisathon

from scripts.bench.documents import read_texts
from scripts.bench.engines.base import BUILD_THREADS, DEPTH, K1, B, Engine, Search
from scripts.bench.queries import Batch

ALGORITHMS = ("maxscore", "block_max_maxscore")


class Results(NamedTuple):
    queries: np.ndarray
    docnos: np.ndarray
    size: int


class Pisa(Engine):
    distribution = "pyterrier-pisa"

    def __init__(self, index: Path) -> None:
        opened = PisaIndex(str(index), stops="none", threads=1)
        self.contexts = {
            column: opened.bm25(k1=K1, b=B, precompute_impact=quantised)._ctxt
            for column, quantised in (("PISA", False), ("PISA, quantised", True))
        }

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        for column, context in self.contexts.items():
            for algorithm in ALGORITHMS:
                yield Search(column, partial(retrieve, context, algorithm, k), top_docnos, algorithm)

    @classmethod
    def index_files(cls, index: Path) -> list[Path]:
        """Return the plain index with its bounds and lexicons: the rest is quantised, or left over from building."""
        return [*index.glob("*.q0.*"), *index.glob("*lex")]


def retrieve(context: Any, algorithm: str, k: int, texts: list[Any], weighted: bool = False) -> Results:
    """If the queries are `weighted`, each is a mapping from term to float in place of a text."""
    queries, docnos, ranks, scores = (np.empty(len(texts) * k, kind) for kind in ("i4", object, "i4", "f4"))
    size = _pisathon.retrieve(
        context,
        algorithm,
        list(enumerate(texts)),
        k=k,
        threads=1,
        pretokenised=weighted,
        **({"query_weighted": 1} if weighted else {}),
        result_qidxs=queries,
        result_docnos=docnos,
        result_ranks=ranks,
        result_scores=scores,
    )
    return Results(queries, docnos, size)


def top_docnos(results: Results, query: int) -> list[str]:
    return results.docnos[np.flatnonzero(results.queries[: results.size] == query)[:DEPTH]].tolist()


def build(source: Path, index: Path) -> None:
    documents = ({"docno": docno, "text": text} for docno, text in read_texts(source))
    PisaIndex(str(index), text_field="text", stemmer="porter2", threads=BUILD_THREADS).index(documents)
    Pisa(index)  # PISA compresses, and computes its score bounds, on first opening


ENGINE = Pisa

if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
