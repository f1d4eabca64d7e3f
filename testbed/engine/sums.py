"""One query's work in one window: an array with a sum for every document, and the candidates drawn from it.

Candidates are two arrays in the scratch space, of ascending documents and of their scores so far.
"""

import numpy as np

from testbed.engine.arrays import lower_bound
from testbed.engine.weighing import (
    ABSENT,
    CANDIDATES,
    HITS,
    SCORES,
    SUMS,
    Context,
    List,
)
from testbed.native.jit import helper, inline
from testbed.native.lanes import floats_at_least, keep_lanes, places_of_ones
from testbed.native.memory import copy_bytes, count_ones, f32_at, float_bits, i32_at, shift_right

_SAMPLE = 16  # candidates are counted in one part in this many of the window
_ZERO = np.float32(0)


@inline
def scaled(context: Context, weights: int, count: int, weight: float) -> int:
    if weight == 1:
        return weights
    products = context.scratch + HITS
    for index in range(count):
        f32_at(products)[index] = weight * f32_at(weights)[index] + _ZERO
    return products


@helper
def accumulate(context: Context, term: List, weighed: tuple[int, int, int], weight: float) -> None:
    documents, weights, count = weighed
    if term.spread and weight > 0:
        sums, spread = f32_at(context.scratch + SUMS), f32_at(term.spread)
        for index in range(context.high - context.low):
            sums[index] += weight * spread[index]
    else:
        sums = f32_at(context.scratch + SUMS - 4 * context.low)
        weights = scaled(context, weights, count, weight)
        for index in range(count):
            sums[i32_at(documents)[index]] += f32_at(weights)[index]


@inline
def estimate_candidates(context: Context, needed: float) -> int:
    count = 0
    for at in range(0, context.high - context.low, 64 * _SAMPLE):
        count += count_ones(floats_at_least(context.scratch + SUMS + 4 * at, needed))
    return count * _SAMPLE


@helper
def collect(context: Context, needed: float) -> int:
    """Make candidates of the documents whose sums are enough, and clear the sums."""
    scratch, low, count = context.scratch, context.low, 0
    for at in range(0, context.high - low, 64):
        sums = scratch + SUMS + 4 * at
        enough = floats_at_least(sums, needed)
        if enough:
            places_of_ones(enough, low + at, scratch + CANDIDATES + 4 * count)
            keep_lanes(sums, enough, scratch + SCORES + 4 * count)
            count += count_ones(enough)
        for lane in range(64):
            f32_at(sums)[lane] = ABSENT
    return count


@helper
def sift(context: Context, documents: int, scores: int, count: int, needed: float) -> int:
    """Make candidates of the listed documents whose scores are enough."""
    scratch, kept = context.scratch, 0
    for at in range(0, count, 64):
        enough = floats_at_least(scores + 4 * at, needed) & shift_right(-1, max(at + 64 - count, 0))
        if enough:
            keep_lanes(documents + 4 * at, enough, scratch + CANDIDATES + 4 * kept)
            keep_lanes(scores + 4 * at, enough, scratch + SCORES + 4 * kept)
            kept += count_ones(enough)
    return kept


@inline
def _finished(score: float, scale: float, total: float, addend: float) -> float:
    return score * scale + total * addend + _ZERO  # type: ignore[return-value]


@helper
def finish_sums(context: Context, total: float) -> None:
    sums, absent, low = f32_at(context.scratch + SUMS), float_bits(ABSENT), context.low
    scales, addends = f32_at(context.scales + 4 * low), f32_at(context.addends + 4 * low)
    for index in range(context.high - low):
        score = _finished(sums[index], scales[index], total, addends[index])
        sums[index] = ABSENT if float_bits(sums[index]) == absent else score


@inline
def finish_candidates(context: Context, count: int, total: float) -> None:
    documents, scores = i32_at(context.scratch + CANDIDATES), f32_at(context.scratch + SCORES)
    for index in range(count):
        scale, addend = f32_at(context.scales)[documents[index]], f32_at(context.addends)[documents[index]]
        scores[index] = _finished(scores[index], scale, total, addend)


@inline
def selected(context: Context, address: int, size: int) -> int:
    """Make candidates, with nothing scored yet, of those listed documents that are in the window."""
    selection = i32_at(address)
    first = lower_bound(selection, 0, size, context.low)
    count = lower_bound(selection, first, size, context.high) - first
    copy_bytes(context.scratch + CANDIDATES, address + 4 * first, 4 * count)
    for index in range(count):
        f32_at(context.scratch + SCORES)[index] = _ZERO
    return count
