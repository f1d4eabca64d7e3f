"""The Common Index File Format (Lin and others, SIGIR 2020): postings, docnos and lengths for another engine."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from testbed.api.index import Index
from testbed.ecosystem.ciff import lists, messages
from testbed.errors import UserError
from testbed.formats.outputs import Output
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords
from testbed.machine.progress import progress
from testbed.machine.world import alone, world
from testbed.reader.snapshot import Snapshot
from testbed.storage.shard import Shard
from testbed.strings import Strings

_MOST_DOCUMENTS = (1 << 31) - 1
_DOCUMENTS_AT_ONCE = 1 << 16


class Exported(NamedTuple):
    terms: int
    documents: int


@checks_keywords
def export(index: Any, out: PathLike) -> Exported:
    """Write an Index, or the indexes at some paths, to FILE.ciff or FILE.ciff.gz. Under MPI all ranks call this."""
    opened = index if isinstance(index, Index) else Index(index)

    def write() -> Exported:
        with alone():
            return _write(opened.snapshot, out)

    return world().on_root(write)


def _write(snapshot: Snapshot, out: PathLike) -> Exported:
    shard = snapshot.shard
    if shard.size > _MOST_DOCUMENTS:
        raise UserError(f"CIFF holds at most {_MOST_DOCUMENTS:,} documents; export a smaller index")
    if shard.is_fractional:
        raise UserError("CIFF holds only whole weights, and this index has fractions. Index rounded weights instead.")
    with Output(out, compression_level=1).open() as stream:
        terms = lists.vocabulary(shard)
        for message in _messages(snapshot, shard, terms):
            stream.write(message)
    return Exported(terms.size, snapshot.documents)


def _messages(snapshot: Snapshot, shard: Shard, terms: Strings) -> Iterator[bytes | memoryview]:
    options = " ".join(f"--{name} {value}" for name, value in snapshot.analysis.options().items())
    description = f"cm5-testbed, {options}; every word is indexed, and lengths are exact"
    yield messages.header(terms.size, snapshot.documents, int(snapshot.words), description)
    order = shard.by_docno[shard.live[shard.by_docno]]
    numbers = np.full(shard.size, -1, np.int32)
    numbers[order] = np.arange(len(order))
    done = 0
    with progress("Exporting", " terms") as show:
        for some, offsets, postings in lists.read_lists(shard, terms, numbers):
            yield messages.postings_lists(some, offsets, postings)
            show(done := done + some.size, terms.size)
    for first in range(0, len(order), _DOCUMENTS_AT_ONCE):
        documents = order[first : first + _DOCUMENTS_AT_ONCE]
        yield messages.document_records(first, shard.docnos.take(documents), shard.lengths[documents])
