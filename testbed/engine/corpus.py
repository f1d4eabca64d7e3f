"""A corpus is one rank's view of the collection under one analysis. It keeps the work that is done once for it."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from testbed.engine.match.block_postings import SegmentText
from testbed.engine.match.boundaries import Layout
from testbed.engine.match.list_reader import ListReader, Word
from testbed.engine.recent import Recent
from testbed.errors import UserError, some_of
from testbed.machine.world import world
from testbed.models.statistics import Collection
from testbed.storage.numbering import STRATUM
from testbed.storage.postings import PostingCursor
from testbed.storage.shard import Shard
from testbed.storage.strings import bisect, distinct
from testbed.strings import Strings, offsets_of, strings_of, strings_of_words
from testbed.text.analysis import Analysis


class SegmentTerms(NamedTuple):
    """These are a segment's sorted terms under the run's analysis. Term i is cursors[starts[i]:starts[i + 1]]."""

    terms: Strings
    cursors: np.ndarray
    starts: np.ndarray


class Corpus:
    def __init__(
        self, shard: Shard, layout: Layout, totals: tuple[int, float], built: Analysis, asked: Analysis
    ) -> None:
        """`totals` are the documents and words of all ranks."""
        self.shard = shard
        self.layout = layout
        self.analysis = asked
        self.as_built = asked == built  # A term is then one list in each segment.
        self.collection = Collection(float(totals[0]), float(totals[1]), totals[1] / max(totals[0], 1))
        self.reader = ListReader()
        # Tests set TESTBED_WINDOW, so that a small collection has many windows. It changes no run.
        self.window_size = int(os.environ.get("TESTBED_WINDOW", STRATUM))
        self.remembered = Recent(8)  # These results take a scan of the collection.
        self.prepared = Recent(32)  # These are small, and spare a call its fixed costs.
        # Routing may leave the terms out of the partitions. Each segment then has its terms and its text here.
        self.uninverted: list[SegmentText] = []

    @cached_property
    def term_lists(self) -> list[SegmentTerms]:
        assert not self.uninverted, "these partitions have no terms"
        return [self._term_list(*self.shard.lexicon(segment)) for segment in range(len(self.shard.segments))]

    def _term_list(self, terms: Strings, cursors: np.ndarray) -> SegmentTerms:
        if self.as_built:
            return SegmentTerms(terms, cursors, np.arange(terms.size + 1))
        classes, numbers = distinct(strings_of_words(self.analysis.terms(list(map(bytes.decode, terms.tolist())))))
        return SegmentTerms(classes, cursors.take(np.argsort(numbers, kind="stable")), offsets_of(np.bincount(numbers)))

    def term_ranges(self, low: list[bytes], high: list[bytes]) -> list[tuple[SegmentTerms, np.ndarray, np.ndarray]]:
        """Return, for each segment, some of its terms and the numbers of those from each `low` up to its `high`."""
        bounds = strings_of(low), strings_of(high)
        if self.as_built and "term_lists" not in vars(self):
            lists = [self._term_list(*self.shard.lexicon(number, bounds)) for number in range(len(self.shard.segments))]
        else:
            lists = self.term_lists
        return [(listed, bisect(listed.terms, bounds[0])[0], bisect(listed.terms, bounds[1])[0]) for listed in lists]

    def words_between(self, low: list[bytes], high: list[bytes]) -> list[Word]:
        """Return all the terms from each `low` up to its `high` as one word."""
        parts: list[list[np.ndarray]] = [[] for _ in low]
        for listed, firsts, ends in self.term_ranges(low, high):
            for found, start, end in zip(
                parts, listed.starts[firsts].tolist(), listed.starts[ends].tolist(), strict=True
            ):
                found.append(listed.cursors[start:end].view(np.uint8))  # NumPy joins records slowly.
        words = []
        for found in parts:
            cursors = self.shard.verify_lists(np.concatenate([np.zeros(0, np.uint8), *found]).view(PostingCursor.dtype))
            several = any(len(part) > PostingCursor.dtype.itemsize for part in found)
            words.append(Word(cursors, int(cursors["df"].sum()), int(cursors["cf"].sum()), several))
        return words


def field_names(corpus: Corpus) -> list[str]:
    """Return the field names found on any rank."""
    return corpus.remembered("fields", lambda: sorted(world().union(corpus.layout.field_names)))


def check_fields(corpus: Corpus, asked: Iterable[str]) -> None:
    for name in asked:
        if name not in field_names(corpus):
            raise UserError(f"the index has no field {name!r}; it has {some_of(field_names(corpus), 20) or 'none'}")
