"""The test-bed, through its command and its public API."""

import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

from xxhash import xxh3_64_hexdigest

import testbed
from scripts.bench.engines.base import BUILD_THREADS, DEPTH, K1, B, Engine, Search
from scripts.bench.queries import TITLE_WEIGHT, WINDOW, Batch, Form

PARAMETERS = f"k1={K1},b={B}"
MODELS: dict[Form, dict[str, Any]] = {
    Form.RANKED: {},
    Form.DEPENDENCE: {"model": f"sdm:base=bm25,{PARAMETERS}"},
    Form.BM25F: {"model": f"bm25f:{PARAMETERS}", "field_weights": {"title": TITLE_WEIGHT}},
}


class Testbed(Engine):
    distribution = "cm5-testbed"
    forms: ClassVar = set(Form)
    templates: ClassVar = {
        Form.PHRASE: '"{} {}"',
        Form.AND: "{} AND {}",
        Form.AND_NOT: "{} AND NOT {}",
        Form.NEAR: f"{{}} NEAR/{WINDOW} {{}}",
    }

    def __init__(self, index: Path) -> None:
        self.index = testbed.open(index)

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        yield self.search(k=k, **MODELS.get(batch.form, {"syntax": True}))

    def search(self, column: str = "testbed", **options: Any) -> Search:
        """Search with BM25 on the words as given, unless the options, which are those of `Index.run`, say otherwise."""
        options = {"model": f"bm25:{PARAMETERS}", "stop": "none"} | options
        return Search(column, partial(self.retrieve, options), top_docnos)

    def retrieve(self, options: dict[str, Any], texts: list[str]) -> "testbed.Run":
        return self.index.run({str(number): text for number, text in enumerate(texts)}, **options)

    @classmethod
    @cache
    def version(cls) -> str:
        """Add a digest of the source, so that an edit to it is timed on an index that it built."""
        sources = b"".join(path.read_bytes() for path in sorted(Path(testbed.__file__).parent.rglob("*.py")))
        return f"{cls.distribution} {testbed.__version__} (source {xxh3_64_hexdigest(sources)[:8]})"

    @classmethod
    def build_command(cls, source: Path, index: Path) -> list[str]:
        arguments = ["index", str(index), str(source), "-n", str(BUILD_THREADS), "--overwrite"]
        return [sys.executable, "-m", "testbed", *arguments]


def top_docnos(run: "testbed.Run", query: int) -> list[str]:
    return [docno for docno, _ in run.get(str(query), [])[:DEPTH]]


ENGINE = Testbed
