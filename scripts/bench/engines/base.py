"""What the harness asks of an engine."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from scripts.bench.queries import Batch, Form

K1, B = 1.2, 0.75
BUILD_THREADS = 2


class Search(NamedTuple):
    """One way to answer a batch. Of those that share a column, the fastest is reported."""

    column: str
    answer: Callable[[list[str]], Any]  # timed: from query texts to the engine's own results
    top_docnos: Callable[[Any, int], list[str]]  # not timed: the best DEPTH of the i-th query in those results
    variant: str = ""


DEPTH = 10


class Engine(ABC):
    """An opened index."""

    distribution: ClassVar[str]
    templates: ClassVar[dict[Form, str]] = {}  # the forms it has besides ranked words, in its own syntax
    build_memory_per_text_byte: ClassVar[float] = 0  # for those that build in memory

    @abstractmethod
    def __init__(self, index: Path) -> None: ...

    @abstractmethod
    def searches(self, batch: Batch, k: int) -> Iterator[Search]: ...

    @classmethod
    def build_command(cls, source: Path, index: Path) -> list[str]:
        """A peer's module builds an index when it is run."""
        return [sys.executable, "-m", cls.__module__, str(source), str(index)]

    @classmethod
    def index_files(cls, index: Path) -> list[Path]:
        """The files that count towards the index's size."""
        return [path for path in index.rglob("*") if path.is_file()]
