"""Documents' titles and texts are read as the index stores them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple, TypeVar

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, some_of
from testbed.machine.world import world
from testbed.reader.snapshot import Snapshot
from testbed.reader.values import look_up
from testbed.storage.shard import Shard
from testbed.storage.texts import FieldTexts, join_fields
from testbed.storage.weights import plain_number, weights_of
from testbed.strings import offsets_of

T = TypeVar("T")


class Document(NamedTuple):
    docno: str
    title: str
    length: float  # This is its number of words, or the sum of its weights.
    fields: FieldTexts | None  # These are (name, text) pairs, the title first, or None without --store-text.
    values: dict[str, float | date]

    @property
    def text(self) -> str | None:
        """Return everything but the title."""
        return None if self.fields is None else "\n\n".join(text for name, text in self.fields if name != "title")


def require_numbers(corpus: Corpus, docnos: list[str]) -> np.ndarray:
    """Map docnos to document numbers, and raise if one is missing."""
    numbers = numbers_of(corpus, docnos)
    if (numbers < 0).any():
        raise UserError(f"the index has no document {some_of(docnos[at] for at in np.flatnonzero(numbers < 0))}")
    return numbers


def from_owners(corpus: Corpus, documents: Sequence[int], work: Callable[[list[int]], Iterable[T]]) -> list[T]:
    """Do some work for each document on the rank that has it, and give every rank all the results.

    `work` is given the rank's distinct documents, ascending and numbered in its shard. It gives a result for each.
    """
    first, size = corpus.shard.first, corpus.shard.size
    with world().local_section():
        own = sorted({number for number in documents if first <= number < first + size})
        mine = dict(zip(own, work([number - first for number in own]), strict=True))
    found = {number: result for results in world().allgather(mine) for number, result in results.items()}
    return [found[number] for number in documents]


def titles_and_fields(snapshot: Snapshot, documents: list[int]) -> Iterator[tuple[str, FieldTexts | None]]:
    """Yield the title of each of the shard's documents, which ascend, and its fields if its index stores text."""
    with_text = [path for path, known in zip(snapshot.paths, snapshot.manifests, strict=True) if known.store_text]
    for partition, numbers in snapshot.shard.by_partition(documents):
        is_whole = bool(with_text) and partition.folder in with_text
        for fields in partition.stored_fields(numbers):
            title = " ".join([word for name, text in fields if name == "title" for word in text.split()])
            yield title, fields if is_whole else None


def require_text(snapshot: Snapshot) -> None:
    for path, manifest in zip(snapshot.paths, snapshot.manifests, strict=True):
        if not manifest.store_text:
            raise UserError(
                f"{path} does not store its documents' text. Build it with --store-text (store_text=True in Python)."
            )


def read_texts(shard: Shard, documents: list[int]) -> Iterator[str]:
    """Yield the text of each of the shard's documents, which ascend: all its fields, the title first."""
    for partition, numbers in shard.by_partition(documents):
        yield from map(join_fields, partition.stored_fields(numbers))


def texts_of(snapshot: Snapshot, documents: np.ndarray) -> list[str]:
    """Return the texts of documents that are numbered as in a Ranking. One rank may call this by itself.

    It opens only the partitions that hold them.
    """
    require_text(snapshot)
    firsts = offsets_of(np.array([record.stored for _, record in snapshot.partitions], np.int64))
    distinct, places = np.unique(documents, return_inverse=True)
    found: list[str] = []
    for number, own in enumerate(np.split(distinct, np.searchsorted(distinct, firsts[1:-1]))):
        if len(own):
            found += map(join_fields, snapshot.partition(number).stored_fields((own - firsts[number]).tolist()))
    return [found[place] for place in places.tolist()]


def texts(snapshot: Snapshot, docnos: list[str]) -> list[str]:
    corpus = snapshot.corpus()
    documents = require_numbers(corpus, docnos).tolist()
    require_text(snapshot)
    return from_owners(corpus, documents, lambda own: read_texts(snapshot.shard, own))


def values(snapshot: Snapshot, name: str, docnos: list[str]) -> np.ndarray:
    return look_up(snapshot.values, snapshot.shard, name, require_numbers(snapshot.corpus(), docnos))


def show(snapshot: Snapshot, docno: str) -> Document:
    def read(own: list[int]) -> Iterator[Document]:
        for number, (title, fields) in zip(own, titles_and_fields(snapshot, own), strict=True):
            length = plain_number(weights_of(snapshot.shard.lengths[[number]])[0])
            yield Document(docno, title, length, fields, stored.of_document(number))

    corpus, stored = snapshot.corpus(), snapshot.values
    return from_owners(corpus, require_numbers(corpus, [docno]).tolist(), read)[0]
