"""Documents as the index stores them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, some_of
from testbed.machine.world import world
from testbed.reader.snapshot import Snapshot
from testbed.storage.texts import fields_of, read_records

T = TypeVar("T")


class Document(NamedTuple):
    docno: str
    title: str
    length: int  # in words
    fields: list[tuple[str, str]] | None  # (name, text), the title first; None without --store-text

    @property
    def text(self) -> str | None:
        """Everything but the title."""
        return None if self.fields is None else "\n\n".join(text for name, text in self.fields if name != "title")


def numbered(corpus: Corpus, docnos: list[str]) -> np.ndarray:
    """Map docnos to document numbers, and raise if one is missing."""
    numbers = numbers_of(corpus, docnos)
    if (numbers < 0).any():
        raise UserError(f"the index has no document {some_of(docnos[at] for at in np.flatnonzero(numbers < 0))}")
    return numbers


def from_owners(corpus: Corpus, documents: Sequence[int], work: Callable[[int], T]) -> list[T]:
    """Do the work for each document on the rank that has it, by its number in the shard. All ranks get all results."""
    first, size = corpus.shard.first, corpus.shard.size
    with world().local_section():
        mine = {number: work(number - first) for number in documents if first <= number < first + size}
    found = {number: result for results in world().allgather(mine) for number, result in results.items()}
    return [found[number] for number in documents]


def local_document(snapshot: Snapshot, document: int) -> Document:
    partition, number = snapshot.shard.locate(document)
    fields = fields_of(read_records(partition.container, number, number + 1).at(0))
    title = " ".join(word for name, text in fields if name == "title" for word in text.split())
    whole = snapshot.manifests[snapshot.paths.index(partition.container.path.parent)].store_text
    return Document(
        partition.docnos_between(number, number + 1).decode()[0],
        title,
        int(partition.lengths[number]),
        fields if whole else None,
    )


def show(snapshot: Snapshot, docno: str) -> Document:
    corpus = snapshot.corpus()
    return from_owners(corpus, numbered(corpus, [docno]).tolist(), lambda number: local_document(snapshot, number))[0]
