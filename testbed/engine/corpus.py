"""One rank's view of the collection under one analysis, with the work that is done once for it."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from testbed.engine.layout import Layout
from testbed.engine.lists import ListReader, Word
from testbed.engine.recent import Recent
from testbed.errors import UserError, some_of
from testbed.machine.world import world
from testbed.models.statistics import Collection
from testbed.storage.postings import PostingCursor
from testbed.storage.shard import Shard
from testbed.storage.strings import Strings, bisect, distinct, offsets_of, strings_of, strings_of_words
from testbed.text.analysis import Analysis


class TermList(NamedTuple):
    """A segment's terms under the run's analysis, sorted. Term i is entries[starts[i]:starts[i + 1]]."""

    terms: Strings
    entries: np.ndarray
    starts: np.ndarray


class Corpus:
    def __init__(self, shard: Shard, layout: Layout, totals: tuple[int, int], built: Analysis, asked: Analysis) -> None:
        """`totals` are the documents and words of all ranks."""
        self.shard = shard
        self.layout = layout
        self.analysis = asked
        self.as_built = asked == built  # so that a term is one lexicon entry
        self.collection = Collection(float(totals[0]), float(totals[1]), totals[1] / max(totals[0], 1))
        self.reader = ListReader()
        self.remembered = Recent(8)  # These results take a scan of the collection.
        self.prepared = Recent(32)  # These are small, and spare a call its fixed costs.

    @cached_property
    def term_lists(self) -> list[TermList]:
        return [self._term_list(*self.shard.lexicon(segment)) for segment in range(len(self.shard.segments))]

    def _term_list(self, terms: Strings, entries: np.ndarray) -> TermList:
        if self.as_built:
            return TermList(terms, entries, np.arange(terms.size + 1))
        classes, numbers = distinct(strings_of_words(self.analysis.terms(list(map(bytes.decode, terms.tolist())))))
        return TermList(classes, entries.take(np.argsort(numbers, kind="stable")), offsets_of(np.bincount(numbers)))

    def term_ranges(self, low: list[bytes], high: list[bytes]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each segment, the numbers of the terms from each `low` up to its `high`."""
        bounds = strings_of(low), strings_of(high)
        return [(bisect(listed.terms, bounds[0])[0], bisect(listed.terms, bounds[1])[0]) for listed in self.term_lists]

    def words_between(self, low: list[bytes], high: list[bytes]) -> list[Word]:
        """All the terms from each `low` up to its `high`, as one word."""
        parts: list[list[np.ndarray]] = [[] for _ in low]
        for listed, (firsts, ends) in zip(self.term_lists, self.term_ranges(low, high), strict=True):
            for found, start, end in zip(
                parts, listed.starts[firsts].tolist(), listed.starts[ends].tolist(), strict=True
            ):
                found.append(listed.entries[start:end].view(np.uint8))  # NumPy joins records slowly
        words = []
        for found in parts:
            entries = self.shard.verified(np.concatenate([np.zeros(0, np.uint8), *found]).view(PostingCursor.dtype))
            several = any(len(part) > PostingCursor.dtype.itemsize for part in found)
            words.append(Word(entries, int(entries["df"].sum()), int(entries["cf"].sum()), several))
        return words


def field_names(corpus: Corpus) -> list[str]:
    """Of all ranks."""
    return corpus.remembered("fields", lambda: sorted(set().union(*world().gather(corpus.layout.field_names))))


def check_fields(corpus: Corpus, asked: Iterable[str]) -> None:
    for name in asked:
        if name not in field_names(corpus):
            raise UserError(f"the index has no field {name!r}; it has {some_of(field_names(corpus), 20)}")
