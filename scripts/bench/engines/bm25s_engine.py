"""bm25s on its Numba backend."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import bm25s
import numpy as np
import Stemmer

from scripts.bench.documents import read_texts
from scripts.bench.engines.base import DEPTH, K1, B, Engine, Search
from scripts.bench.queries import Batch

DOCNOS = "docnos.txt"
# Every word is kept, single letters too, so that document lengths are those of the other engines.
tokenize = partial(bm25s.tokenize, token_pattern=r"\w+", stopwords=None, show_progress=False)


class Bm25s(Engine):
    distribution = "bm25s"
    library: ClassVar[Any] = bm25s
    build_memory_per_text_byte = 4.5  # 9.8 GB on the large corpus

    def __init__(self, index: Path) -> None:
        self.retriever = self.library.BM25.load(index)
        self.docnos = (index / DOCNOS).read_text().split("\n")
        self.stemmer = Stemmer.Stemmer("english")

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        yield Search("bm25s", partial(self.retrieve, k), self.top_docnos)

    def retrieve(self, k: int, texts: list[str], **options: Any) -> bm25s.Results:
        # The texts are words and spaces already. bm25s.tokenize would only add its cost of setting up.
        terms = [self.stemmer.stemWords(text.split()) for text in texts]
        return self.retriever.retrieve(terms, k=min(k, len(self.docnos)), n_threads=1, show_progress=False, **options)

    def top_docnos(self, results: bm25s.Results, query: int) -> list[str]:
        matched = np.flatnonzero(results.scores[query, :DEPTH])  # it pads to k with documents that score nothing
        return [self.docnos[document] for document in results.documents[query, matched]]


def build(source: Path, index: Path) -> None:
    docnos = []

    def texts() -> Iterator[str]:
        for docno, text in read_texts(source):
            docnos.append(docno)
            yield text

    retriever = bm25s.BM25(k1=K1, b=B, method="lucene", backend="numba")
    retriever.index(tokenize(texts(), stemmer=Stemmer.Stemmer("english")), show_progress=False)
    retriever.save(index)
    (index / DOCNOS).write_text("\n".join(docnos))


ENGINE = Bm25s

if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
