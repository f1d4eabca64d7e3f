"""In score smoothing, a result that resembles high-scoring ones rises, and one that resembles none of them sinks.

Neighbours are sought among a query's top results only, so the cost does not grow with the square of the collection.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.ranking import Ranking
from testbed.errors import UserError
from testbed.learning.batching import Fetch, split_by_size
from testbed.learning.filters import cut, places_of
from testbed.learning.rescoring import reorder_top
from testbed.learning.signatures import SIGNATURES_AT_ONCE, fetch_signatures, shared_words
from testbed.learning.similarity import MEASURES, Nearest, Similarity
from testbed.learning.term_dictionary import Stop, term_dictionary
from testbed.machine.world import world
from testbed.methods import choose

_MOST = {"docs": 10_000, "neighbours": 1_000, "rounds": 100}
_LONG_LIST = 10_000  # A longer list is skipped if its term is in over a tenth of the documents, and so weighs little.
_PRIOR = 0.05  # An imaginary neighbour with the lowest score has this weight, so faint likenesses count for little.


class Smoothing(NamedTuple):
    measure: str
    docs: int = 300
    neighbours: int = 10
    weight: float = 0.5
    rounds: int = 1
    mutual: float = 0.0  # This share of a link pulls the neighbour, and the rest pulls the result that chose it.


def find_smoothing(text: Any) -> Smoothing:
    measures = {name: partial(Smoothing, name) for name in MEASURES}
    smoothing: Smoothing = choose("cosine" if text is True else str(text), measures, "--smooth")()
    for name, most in _MOST.items():
        value = getattr(smoothing, name)
        if not isinstance(value, int) or not 1 <= value <= most:
            raise UserError(f"--smooth: {name} must be a whole number from 1 to {most:,}, not {value}")
    for name in ("weight", "mutual"):
        if not 0 <= getattr(smoothing, name) <= 1:
            raise UserError(f"--smooth: {name} must be from 0 to 1, not {getattr(smoothing, name)}")
    return smoothing


def _mix_scores(scores: np.ndarray, nearest: Nearest, smoothing: Smoothing) -> np.ndarray:
    """Mix each score with its neighbours'. None falls to the last, so all stay ahead of later results at any k."""
    last, targets, mutual = scores[-1], np.maximum(nearest.targets, 0, dtype=np.intp), smoothing.mutual
    leads, pulls = scores.astype(np.float64) - last, np.square(nearest.similarities, dtype=np.float64)

    def pull(values: np.ndarray) -> np.ndarray:
        own = (pulls * values[targets]).sum(axis=1)
        if not mutual:
            return own
        return (1 - mutual) * own + mutual * np.bincount(targets.ravel(), (pulls * values[:, None]).ravel(), len(own))

    totals, changes = pull(np.ones(len(leads))) + _PRIOR, np.zeros(len(leads))
    for _ in range(smoothing.rounds):
        changes = smoothing.weight * (pull(leads + changes) / totals - leads)
    new = (scores + changes).astype(np.float32)
    return np.maximum(new, np.where(leads > 0, np.nextafter(last, np.float32(np.inf)), last))


def _own_scores(
    corpus: Corpus, ranking: Ranking, pools: list[slice], smoothing: Smoothing, stop: Stop
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield the new scores of this rank's share of the topics. All ranks fetch the signatures together."""
    dictionary = term_dictionary(corpus)
    wanted = shared_words(dictionary, stop) & (dictionary.df <= max(dictionary.documents / 10, _LONG_LIST))
    sizes = [pool.stop - pool.start for pool in pools]
    for group in split_by_size(sizes, SIGNATURES_AT_ONCE):
        fetch = Fetch(corpus, [ranking.documents[pool] for pool in pools[group]])
        joined, fetched = fetch_signatures(dictionary, fetch, wanted)
        similarity = Similarity(smoothing.measure, joined.terms.size)
        for pool, own_rows in zip(pools[group][fetch.topics], fetch.rows, strict=True):
            nearest = similarity.nearest(fetched.rows(own_rows), smoothing.neighbours)
            yield pool, _mix_scores(ranking.scores[pool], nearest, smoothing)
        del fetched  # Otherwise it would be held while the next group's are fetched.


def smooth(corpus: Corpus, ranking: Ranking, smoothing: Smoothing, stop: Stop, k: int) -> Ranking:
    """Smooth a ranking that is at least `smoothing.docs` deep, and return each query's best k."""
    starts, sizes = ranking.offsets[:-1], np.diff(ranking.offsets)
    ends = starts + np.minimum(sizes, smoothing.docs)
    pools = [slice(start, end) for start, end in zip(starts.tolist(), ends.tolist(), strict=True) if end - start > 1]
    parts = world().allgather(list(_own_scores(corpus, ranking, pools, smoothing, stop)))
    scores = ranking.scores.copy()
    for pool, new in chain.from_iterable(parts):
        scores[pool] = new
    return cut(reorder_top(ranking, smoothing.docs, scores[places_of(ranking) < smoothing.docs]), k)
