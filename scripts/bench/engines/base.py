"""What the harness asks of an engine."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from scripts.bench.queries import Batch, Form

K1, B = 1.2, 0.75
BUILD_THREADS = 2
DEPTH = 10  # Engines' results are compared down to this rank.


class UnavailableError(Exception):
    """This machine cannot run the engine, so the benchmark goes on without it."""


class Search(NamedTuple):
    """One way to answer a batch. Of those that share a column, the fastest is reported."""

    column: str
    answer: Callable[[list[str]], Any]  # timed: from query texts to the engine's own results
    top_docnos: Callable[[Any, int], list[str]]  # not timed: the best DEPTH of the i-th query in those results
    variant: str = ""
    time: Callable[[list[str]], float] | None = None  # An engine in another process gives its own seconds.


class Engine(ABC):
    """An opened index."""

    distribution: ClassVar[str]
    forms: ClassVar[set[Form]] = {Form.RANKED}
    templates: ClassVar[dict[Form, str]] = {}  # its syntax for the forms that are not bare words
    build_memory_per_text_byte: ClassVar[float] = 0  # for those that build in memory

    @abstractmethod
    def __init__(self, index: Path) -> None: ...

    @abstractmethod
    def searches(self, batch: Batch, k: int) -> Iterator[Search]: ...

    def close(self) -> None:  # noqa: B027 (most engines hold only memory)
        """End any process that the engine has started."""

    @classmethod  # noqa: B027 (most engines need only their package)
    def prepare(cls, work: Path) -> None:
        """Find or fetch what the engine needs, or raise `UnavailableError`."""

    @classmethod
    def version(cls) -> str:
        """Name the code that builds the index. A kept index is built again when this changes."""
        return f"{cls.distribution} {metadata.version(cls.distribution)}"

    @classmethod
    def build_command(cls, source: Path, index: Path) -> list[str]:
        """A peer's module builds an index when it is run."""
        return [sys.executable, "-m", cls.__module__, str(source), str(index)]

    @classmethod
    def index_files(cls, index: Path) -> list[Path]:
        """Return the files that count towards the index's size."""
        return [path for path in index.rglob("*") if path.is_file()]
