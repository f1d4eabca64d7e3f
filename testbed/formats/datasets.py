"""`irds:NAME` stands for the documents, topics and judgments of a data set that ir_datasets knows."""

import fcntl
import os
from collections.abc import Iterator
from itertools import islice
from textwrap import shorten
from typing import Any

from testbed.errors import UserError
from testbed.inputs import is_path

_PREFIX = "irds:"
_LONGEST_REASON = 200  # A failed download lists every attempt.


def is_dataset(source: object) -> bool:
    return is_path(source) and os.fspath(source).startswith(_PREFIX)


def records(source: Any, kind: str) -> Iterator[Any]:
    """Yield its "docs", "queries" or "qrels" as named tuples. The name is checked now; fetching waits for the first."""
    try:
        import ir_datasets
    except ImportError:
        raise UserError(f"{source} needs ir_datasets: pip install '.[irds]'") from None
    name = os.fspath(source).removeprefix(_PREFIX)
    if not (dataset := _load(ir_datasets, name)):
        raise UserError(f"{source}: ir_datasets has no such data set. They are listed at https://ir-datasets.com.")
    if not dataset.has(kind):
        parts = [part for part in ir_datasets.registry if part.startswith(f"{name}/")]
        example = next((part for part in parts if ir_datasets.load(part).has(kind)), None)
        raise UserError(
            f"{source} has no {kind}; name {f'a part, such as {_PREFIX}{example}' if example else 'a file'}"
        )
    return _fetch_records(ir_datasets, getattr(dataset, f"{kind}_iter"), source)


def default_text(record: Any) -> str:
    """Return the text that ir_datasets chooses for a document or a query. A missing part would be spelt "None"."""
    if any(value is None for value in record):
        record = record._make("" if value is None else value for value in record)
    return record.default_text()


def fields_in_default_text(record: Any) -> list[str]:
    """Return the names of the fields that `default_text()` reads."""
    used: list[str] = []

    class Watched(type(record)):  # type: ignore[misc]
        def __getattribute__(self, name: str) -> Any:
            used.append(name)
            return super().__getattribute__(name)

    Watched._make("" if value is None else value for value in record).default_text()
    return [name for name in record._fields if name in used]


def _load(ir_datasets: Any, name: str) -> Any:
    try:
        return ir_datasets.load(name)
    except KeyError:
        return None


def _fetch_records(ir_datasets: Any, iterate: Any, source: Any) -> Iterator[Any]:
    try:
        # Asking for the first record may start a download, which ranks must not all do at once.
        with (ir_datasets.util.home_path() / "testbed.lock").open("a") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)  # On GPFS, flock would not reach the other nodes.
            rest = iter(iterate())
            first = list(islice(rest, 1))
        yield from first
        yield from rest
    except Exception as error:  # Each data set has its own reader, with its own exceptions.
        raise UserError(
            f"{source}: ir_datasets could not read it. Check your network, and see https://ir-datasets.com for files "
            f"that you must supply. It said: {shorten(f'{type(error).__name__}: {error}', _LONGEST_REASON)}"
        ) from None
