"""One adapter an engine. They are imported on demand, so that timing ours needs no peer installed."""

from importlib import import_module

from scripts.bench.engines.base import Engine

OURS = "testbed"
NAMES = (OURS, "pisa", "bm25s", "bm25q", "tantivy", "lucene")
SHARED_INDEXES = {"bm25q": "bm25s"}  # The first loads the index that the second builds.


def load(name: str) -> type[Engine]:
    return import_module(f"{__name__}.{name}_engine").ENGINE
