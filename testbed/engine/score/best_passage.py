"""Weights are added up by passage, and each document takes the score of its best one.

The sums are by passage, through the window. Each line of 64 has a flag, so only those that were touched are looked at.
"""

import numpy as np

from testbed.engine.score.state import QueryPlan, Workspace, take_bytes, take_floats
from testbed.engine.score.term_scorer import ABSENT, ZERO, add_weights, finish, finish_sums
from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Floats, Ints
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.native.lanes import floats_at_least


@inline
def open_passage_sums(space: Workspace) -> None:
    size = space.method[0].passages[0].most_in_window + 63 & -64
    space.passage_sums, space.touched = take_floats(space, size, False), take_bytes(space, size >> 6, False)
    for at in range(size):
        space.passage_sums[at] = ABSENT
    for line in range(size >> 6):
        space.touched[line] = False


@helper
def add_to_passages(space: Workspace, passages: Ints, weights: Floats, count: int, weight: float) -> None:
    index, touched = space.method[0].passages[0], space.touched
    first = index.first[space.low]
    sums, lines = space.passage_sums + -first, index.first[space.high] - first + 63 >> 6
    add_weights(sums, passages, weights, count, float32(weight))
    for at in range(count if count < lines else 0):
        touched[passages[at] - first >> 6] = True
    for line in range(0 if count < lines else lines):
        touched[line] = True


@helper
def take_best_passages(space: Workspace, query: QueryPlan, threshold: float, best: Floats) -> None:
    """Write, by document, the best score that reaches the threshold, and clear the sums."""
    index, finishing, sums = space.method[0].passages[0], space.method[0].finishing[0], space.passage_sums
    first, previous, bonus = index.first[space.low], -1, 0
    size = index.first[space.high] - first
    for start in range(0, size, 64):
        if not space.touched[start >> 6]:
            continue
        line, passage = sums + start, first + start
        if finishing.is_used:
            finish_sums(line, finishing, passage, min(size - start, 64), query.total)
        while bonus < query.bonus_count and query.bonus_documents[bonus] < passage + 64:
            place, bonus = query.bonus_documents[bonus] - passage, bonus + 1
            if place >= 0 and floats_at_least(line, -np.inf) >> place & 1:
                line[place] += query.bonuses[bonus - 1]
        enough = floats_at_least(line, threshold)
        while enough:
            place, enough = trailing_zeros(enough), enough & enough - 1
            document = index.documents[passage + place]
            if document != previous or line[place] > best[document]:
                best[document], space.best_passage, previous = line[place], passage + place, document
        for lane in range(64):
            line[lane] = ABSENT
        space.touched[start >> 6] = False


@helper
def score_with_no_match(space: Workspace, query: QueryPlan, document: int) -> float:
    """Return the score of a document that the query selects, though it has none of the terms."""
    index, finishing, best = space.method[0].passages[0], space.method[0].finishing[0], ZERO
    space.best_passage = -1
    for passage in range(index.first[document], index.first[document + 1] if finishing.is_used else 0):
        score = finish(ZERO, finishing.scales[passage], query.total, finishing.addends[passage])
        if space.best_passage < 0 or score > best:
            best, space.best_passage = score, passage
    return best
