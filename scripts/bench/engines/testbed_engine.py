"""The test-bed, through its command and its public API."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import testbed
from scripts.bench.engines.base import BUILD_THREADS, DEPTH, K1, B, Engine, Search
from scripts.bench.queries import WINDOW, Batch, Form


class Testbed(Engine):
    distribution = "cm5-testbed"
    templates: ClassVar = {
        Form.PHRASE: '"{} {}"',
        Form.AND: "{} AND {}",
        Form.AND_NOT: "{} AND NOT {}",
        Form.NEAR: f"{{}} NEAR/{WINDOW} {{}}",
    }

    def __init__(self, index: Path) -> None:
        self.index = testbed.open(index)

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        yield self.search(k=k, syntax=batch.form is not Form.RANKED)

    def search(self, **options: Any) -> Search:
        """BM25 on the words as given, unless the options, which are those of `Index.run`, say otherwise."""
        options = {"model": f"bm25:k1={K1},b={B}", "stop": "none"} | options
        return Search("testbed", partial(self.retrieve, options), top_docnos)

    def retrieve(self, options: dict[str, Any], texts: list[str]) -> "testbed.Run":
        return self.index.run({str(number): text for number, text in enumerate(texts)}, **options)

    @classmethod
    def build_command(cls, source: Path, index: Path) -> list[str]:
        arguments = ["index", str(index), str(source), "-n", str(BUILD_THREADS), "--overwrite"]
        return [sys.executable, "-m", "testbed", *arguments]


def top_docnos(run: "testbed.Run", query: int) -> list[str]:
    return [docno for docno, _ in run.get(str(query), [])[:DEPTH]]


ENGINE = Testbed
