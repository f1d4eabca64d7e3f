"""One adapter an engine. They are imported on demand, so that timing ours needs no peer installed."""

from importlib import import_module

from scripts.bench.engines.base import Engine

OURS = "testbed"
NAMES = (OURS, "pisa", "bm25s", "tantivy")


def load(name: str) -> type[Engine]:
    return import_module(f"{__name__}.{name}_engine").ENGINE
