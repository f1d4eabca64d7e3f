"""An information retrieval test-bed over MPI that computes its weights at run time.

>>> index = testbed.build("partitions/news", ["news/"])
>>> run = index.run({"51": "airbus subsidies"}, model="bm25", k=1000)
>>> testbed.evaluate("qrels/news.txt", run)
"""

from importlib import import_module
from typing import Any

from testbed.errors import UserError
from testbed.version import __version__

# Each name is loaded on first use, so that evaluating a run does not wait for Numba.
_HOMES = {
    "Index": "api.index",
    "build": "api.index",
    "embed": "api.index",
    "open": "api.index",
    "route": "api.delivery",
    "read_profiles": "api.profile_runs",
    "fuse": "fusion.runs",
    "compare": "experiments.comparison",
    "experiment": "experiments.experiment",
    "sweep": "experiments.sweep",
    "scale": "experiments.scaling",
    "export": "ecosystem.ciff",
    "doctor": "api.diagnosis",
    "Evaluator": "experiments.evaluation",
    "weighting": "models.interface",
    "Run": "formats.run",
    "read_run": "formats.run_reader",
    "read_qrels": "formats.qrels",
    "read_topics": "formats.topics",
    "evaluate": "experiments.evaluation",
}

__all__ = ["UserError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'testbed' has no attribute {name!r}")
    return getattr(import_module(f"testbed.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
