"""The positional operators work on spans. A span is a match, from one occurrence to another of the same document."""

from typing import NamedTuple

import numpy as np

from testbed.engine.match.arrays import among, first_of_each, places_of
from testbed.engine.match.boundaries import Boundaries, Fields


class Spans(NamedTuple):
    """Spans are in order of start and then of end, and none is there twice."""

    starts: np.ndarray
    ends: np.ndarray  # An end is the last word, not the one after it.
    even: bool = False  # All are of one length, so the starts are distinct and the ends ascend too.

    def where(self, keep: np.ndarray) -> "Spans":
        starts = self.starts[keep]
        return Spans(starts, starts if self.ends is self.starts else self.ends[keep], self.even)


_NONE = np.zeros(0, np.int64)
NO_SPANS = Spans(_NONE, _NONE, True)


def union(lists: list[Spans]) -> Spans:
    starts = np.concatenate([_NONE, *(spans.starts for spans in lists)])
    if all(spans.ends is spans.starts for spans in lists):
        starts.sort()
        return Spans(starts, starts, True).where(first_of_each(starts))
    ends = np.concatenate([spans.ends for spans in lists])
    order = np.argsort(ends, kind="stable")
    order = order[np.argsort(starts[order], kind="stable")]
    starts, ends = starts[order], ends[order]
    return Spans(starts, ends).where(first_of_each(starts) | first_of_each(ends))


def phrase(words: list[Spans]) -> Spans:
    (offset, starts), *others = sorted(enumerate(spans.starts for spans in words), key=lambda word: len(word[1]))
    starts = starts - offset
    for offset, occurrences in others:
        starts = starts[among(starts + offset, occurrences)]
    return Spans(starts, starts + (len(words) - 1), True)


def _by_end(spans: Spans) -> Spans:
    if spans.even:
        return spans
    order = np.argsort(spans.ends, kind="stable")
    return Spans(spans.starts[order], spans.ends[order])


def _pair_with_nearest(first: Spans, second: Spans, width: int) -> list[Spans]:
    """Pair each span with the nearest of the other list on the proper side, so that pairs stay linear in number."""
    if not len(first.starts) or not len(second.starts):
        return []
    first = _by_end(first)
    following = np.minimum(places_of(second.starts, first.ends + 1), len(second.starts) - 1)
    preceding = np.maximum(places_of(first.ends, second.starts) - 1, 0)
    pairs = []
    for earlier, later in ((first, second.where(following)), (first.where(preceding), second)):
        distance = later.starts - earlier.ends
        pairs.append(Spans(earlier.starts, later.ends).where((distance > 0) & (distance <= width)))
    return pairs


def _within(spans: Spans, reach: int, others: Spans) -> Spans:
    if not len(others.starts):
        return NO_SPANS
    nearest = others.starts.take(places_of(others.starts, spans.starts - reach), mode="clip")
    return spans.where(np.flatnonzero(np.abs(nearest - spans.starts) <= reach))


def window(first: Spans, second: Spans, width: int, ordered: bool, fields: Fields) -> Spans:
    # Most spans are far from any partner, and a rough test drops them cheaply.
    reach = width + sum(int((side.ends - side.starts).max(initial=0)) for side in (first, second))
    first = _within(first, reach, second)
    second = _within(second, reach, first)
    spans = union(
        _pair_with_nearest(first, second, width) + ([] if ordered else _pair_with_nearest(second, first, width))
    )
    return spans.where(fields.units(spans.starts) == fields.units(spans.ends))


def same_unit(lists: list[Spans], boundaries: Boundaries) -> Spans:
    """Return one span for each unit that holds a whole span of every list. It runs from the first to the last."""
    inside = [spans.where(boundaries.units(spans.starts) == boundaries.units(spans.ends)) for spans in lists]
    units = [boundaries.units(spans.starts) for spans in inside]
    shared = units[0]
    for others in units[1:]:
        shared = shared[among(shared, others)]
    spans = union([spans.where(among(unit, shared)) for spans, unit in zip(inside, units, strict=True)])
    firsts = np.flatnonzero(first_of_each(boundaries.units(spans.starts)))
    return Spans(spans.starts[firsts], np.maximum.reduceat(spans.ends, firsts)) if len(firsts) else NO_SPANS
