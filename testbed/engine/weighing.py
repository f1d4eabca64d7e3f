"""Turning a list's postings into weights, one window of documents at a time.

A list that several queries of the batch use is unpacked and weighed once a window. If it is dense, it is also
spread into a vector as long as the window, which then adds or looks up with no indirection.
"""

from typing import Any

import numpy as np

from testbed.engine.arrays import lower_bound
from testbed.models.compiler import COLUMNS, FINITE, NOT_FINITE
from testbed.native.jit import helper, inline
from testbed.native.lanes import count_below
from testbed.native.memory import Pointer, call_back, f32_at, i32_at, i64_at, record_address
from testbed.storage.postings import SLACK, Entry, probe, read_frontier, read_range, seek

WINDOW = 1 << 15
ABSENT = np.float32(-0.0)  # adding it changes nothing, and no sum of weights gives it
_DENSE, _OFTEN = 5, 4  # a list is spread if it has one document in this many, and this many queries use it
_COLUMN_COUNT = len(COLUMNS)

# Scratch space, as byte offsets. Each part holds a 32-bit value for every document of a window.
_PART = 4 * (WINDOW + SLACK)
SUMS, CANDIDATES, SCORES, HITS, DOCUMENTS, FREQUENCIES, WEIGHTS, _BLOCK, _COLUMNS, _GATHERED = (
    part * _PART for part in range(10)
)
_SHARED = _GATHERED + 3 * _PART
SCRATCH_BYTES = _SHARED + (96 << 20)

# One query term, for the whole batch.
LIST = np.dtype(
    [(name, np.float64) for name in ("cf", "df", "max_tf")]  # what the model sees
    + [("row", np.int64)]  # its row of packed entries, or -1 if it is the two arrays that follow
    + [(name, np.int64) for name in ("documents", "frequencies", "count", "uses")]
    + [(name, np.int64) for name in ("window", "block", "cursor")]  # where the current window starts in it
    + [(name, np.int64) for name in ("weighed", "weighed_documents", "weights", "spread")]  # kept for this window
    + [(name, np.float32) for name in ("bound", "density")]
)
# The model as addresses (zero for a column that it does not read), and the state of the traversal.
CONTEXT = np.dtype(
    [(name, np.int64) for name in ("loop", "constants", "lengths", "distinct", "max_tf", "scales", "addends")]
    + [(name, np.int64) for name in ("docno_ranks", "prunes", "scratch", "shared_end", "low", "high", "failed")]
)
List = Any
Context = Any


@inline
def _call_model(context: Context, term: List, frequencies: int, count: int, out: int) -> int:
    columns = i64_at(context.scratch + _COLUMNS)
    columns[0] = frequencies
    for column in range(1, _COLUMN_COUNT):  # the last ones mean nothing to a weight, but must be safe to read
        columns[column] = context.scratch + _GATHERED + (column - 1) % 3 * _PART
    return call_back(context.loop, count, context.scratch + _COLUMNS, out, record_address(term), context.constants)


@inline
def _gather(source: Pointer, indexes: Pointer, count: int, out: Pointer) -> None:
    for index in range(count):
        out[index] = source[indexes[index]]


@inline
def _to_floats(address: int, count: int) -> None:
    for index in range(count):
        f32_at(address)[index] = i32_at(address)[index]


@helper
def _weigh(context: Context, term: List, documents: int, frequencies: int, count: int, out: int) -> None:
    for column, source in enumerate((context.lengths, context.distinct, context.max_tf)):
        if source:
            _gather(i32_at(source), i32_at(documents), count, i32_at(context.scratch + _GATHERED + column * _PART))
    outcome = _call_model(context, term, frequencies, count, out)
    for index in range(0 if outcome == FINITE else count):
        if outcome != NOT_FINITE or not np.isfinite(f32_at(out)[index]):
            # The statistics leave deleted documents out, so a formula need not hold for them.
            if i32_at(context.docno_ranks)[i32_at(documents)[index]] >= 0 and not context.failed:
                context.failed = record_address(term)
            f32_at(out)[index] = 0


@helper
def open_list(context: Context, term: List, entry: Entry, documents: int) -> None:
    """Ready a list for a stretch of that many documents. Its bound is the most that it can weigh there."""
    frequencies, lengths = context.scratch + FREQUENCIES, i32_at(context.scratch + _GATHERED)
    term.window, term.bound = -1, 0
    term.density = term.count / documents if term.row < 0 else entry.df / (entry.high - entry.base)
    if not term.density or not context.prunes:
        return
    if term.row < 0:
        pairs, largest = 1, 0
        for index in range(term.count):  # positive floats order as their bits do
            largest = max(largest, i32_at(term.frequencies)[index])
        i32_at(frequencies)[0], lengths[0] = largest, 1
    else:
        pairs = read_frontier(entry, i32_at(frequencies), lengths)
        _to_floats(frequencies, pairs)
    finite = _call_model(context, term, frequencies, pairs, context.scratch + WEIGHTS) == FINITE
    for pair in range(pairs):
        term.bound = max(term.bound, f32_at(context.scratch + WEIGHTS)[pair]) if finite else np.inf


@inline
def _enter_window(context: Context, term: List, entry: Entry) -> None:
    """Put the cursor where the window starts, wherever an earlier query left it."""
    if term.window != context.low:
        term.window, term.weighed, term.spread = context.low, -1, 0
        if term.row < 0:
            term.cursor = lower_bound(i32_at(term.documents), 0, term.count, context.low)
            term.block = lower_bound(i32_at(term.documents), term.cursor, term.count, context.high)
        else:
            seek(entry, context.low)
            term.block, term.cursor = entry.block, entry.cursor
    elif term.row >= 0:
        entry.block, entry.cursor = term.block, term.cursor


@inline
def start_window(context: Context, low: int, high: int) -> None:
    context.low, context.high, context.shared_end = low, high, context.scratch + _SHARED


@helper
def fill_absent(address: int, count: int) -> None:
    for index in range(count):
        f32_at(address)[index] = ABSENT


@helper
def weigh_window(context: Context, term: List, entry: Entry) -> tuple[int, int, int]:
    """The addresses of the list's documents in the window and of their weights, and their number."""
    _enter_window(context, term, entry)
    if term.weighed >= 0:
        return term.weighed_documents, term.weights, term.weighed
    share = term.uses > 1 and context.shared_end + 3 * _PART < context.scratch + SCRATCH_BYTES
    free = context.shared_end if share else context.scratch + DOCUMENTS
    if term.row < 0:
        count = term.block - term.cursor
        documents, frequencies = term.documents + 4 * term.cursor, term.frequencies + 4 * term.cursor
    else:
        first, end = read_range(entry, context.low, context.high, free, context.scratch + FREQUENCIES)
        count, documents, frequencies = end - first, free + 4 * first, context.scratch + FREQUENCIES + 4 * first
        _to_floats(frequencies, count)
        free += 4 * end + 63 & -64
    weights = free if share else context.scratch + WEIGHTS
    if count:
        _weigh(context, term, documents, frequencies, count, weights)
    if share:
        term.weighed_documents, term.weights, term.weighed = documents, weights, count
        context.shared_end = weights + (4 * count + 63 & -64)
        if count * _DENSE > context.high - context.low and term.uses >= _OFTEN:
            term.spread = context.shared_end
            context.shared_end += _PART
            fill_absent(term.spread, context.high - context.low)
            spread = f32_at(term.spread - 4 * context.low)
            for index in range(count):
                spread[i32_at(documents)[index]] = f32_at(weights)[index]
    return documents, weights, count


@inline
def _probe_array(term: List, wanted: Pointer, count: int, hits: Pointer, frequencies: Pointer) -> int:
    documents, at, end, found = i32_at(term.documents), term.cursor, term.block, 0
    for index in range(count if at < end else 0):
        while at + 32 < end and documents[at + 31] < wanted[index]:
            at += 32
        if at + 32 <= end:
            place = at + count_below(term.documents + 4 * at, wanted[index])
        else:
            place = lower_bound(documents, at, end, wanted[index])
        place = min(place, end - 1)
        hits[found], frequencies[found] = index, f32_at(term.frequencies)[place]
        found += documents[place] == wanted[index]
    return found


@helper
def add_to_candidates(context: Context, term: List, entry: Entry, weight: float, count: int) -> None:
    """Weigh the list in the candidates only."""
    _enter_window(context, term, entry)
    scratch = context.scratch
    wanted, scores, hits = i32_at(scratch + CANDIDATES), f32_at(scratch + SCORES), i32_at(scratch + HITS)
    if term.spread:
        spread = f32_at(term.spread - 4 * context.low)
        for index in range(count):
            scores[index] += weight * spread[wanted[index]]
        return
    if term.row < 0:
        found = _probe_array(term, wanted, count, hits, f32_at(scratch + FREQUENCIES))
    else:
        found = probe(entry, wanted, 0, count, scratch + HITS, scratch + FREQUENCIES, scratch + _BLOCK)
        _to_floats(scratch + FREQUENCIES, found)
    if found:
        _gather(wanted, hits, found, i32_at(scratch + DOCUMENTS))
        _weigh(context, term, scratch + DOCUMENTS, scratch + FREQUENCIES, found, scratch + WEIGHTS)
        for hit in range(found):
            scores[hits[hit]] += weight * f32_at(scratch + WEIGHTS)[hit]
